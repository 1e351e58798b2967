"""Checks on the input of a regression, shared by every estimator that trims rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from sosproof.estimators.blocks import is_dask
from sosproof.estimators.linear import column_spread, median
from sosproof.kernel.errors import InputError
from sosproof.kernel.numbers import rational

_EPS = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class RegressionInput:
    """Finite data with independent columns, of which `h` rows are to be kept."""

    X: np.ndarray
    y: np.ndarray
    gamma: Fraction
    h: int
    fit_intercept: bool
    names: tuple[str, ...]

    @property
    def design(self) -> np.ndarray:
        """X, after a column of ones when there is an intercept."""
        return np.column_stack([np.ones(len(self.X)), self.X]) if self.fit_intercept else self.X


def regression_input(
    X: Any, y: Any, gamma: Any, *, fit_intercept: bool = True, names: Sequence[str] | None = None
) -> RegressionInput:
    """Check a regression's input. `InputError` names what is wrong with it."""
    share = outlier_share(gamma)
    X, y, labels = labelled_arrays(X, y, names)
    X, y = np.asarray(X), np.asarray(y)
    h = kept_rows(len(X), share)
    check_enough_rows(len(X), h, X.shape[1] + fit_intercept)
    check_finite(X, y, labels)
    check_independent(X, labels, fit_intercept)
    return RegressionInput(X, y, share, h, bool(fit_intercept), labels)


def labelled_arrays(
    X: Any, y: Any, names: Sequence[str] | None
) -> tuple[Any, Any, tuple[str, ...]]:
    """X and y as float arrays of matching shapes, and the columns' names. Dask input stays lazy."""
    if names is None and hasattr(X, "columns"):
        names = list(X.columns)
    X, y = real_array(X, "X"), real_array(y, "y")
    check_shapes(X.shape, y.shape)
    return X, y, column_names(names, X.shape[1])


def outlier_share(gamma: Any) -> Fraction:
    """gamma as an exact fraction in [0, 1/2)."""
    share = rational(gamma, "gamma")
    if not 0 <= share < Fraction(1, 2):
        raise InputError(
            f"gamma is the share of rows that may be outliers, so it must be at least 0 and "
            f"below 1/2; got {gamma}"
        )
    return share


def kept_rows(rows: int, gamma: Fraction) -> int:
    """h = ⌈(1 − gamma) · rows⌉, exactly."""
    return math.ceil((1 - gamma) * rows)


def column_names(names: Sequence[str] | None, columns: int) -> tuple[str, ...]:
    """The given names, or x0, x1, ... as scikit-learn writes them."""
    if names is None:
        return tuple(f"x{j}" for j in range(columns))
    if len(names) != columns:
        raise InputError(f"got {len(names)} names for {columns} columns")
    return tuple(map(str, names))


def check_shapes(X: tuple[int, ...], y: tuple[int, ...]) -> None:
    """Refuse unless the shapes are (N, d) and (N,)."""
    if len(X) != 2 or X[1] == 0:
        raise InputError(
            f"X must be a table with at least one column, but has shape {X}; "
            "for a single feature use X.reshape(-1, 1)"
        )
    if y != X[:1]:
        raise InputError(f"y must hold one number for each of the {X[0]} rows, but has shape {y}")


def check_enough_rows(rows: int, h: int, coefficients: int) -> None:
    """Refuse when any h rows can be fitted exactly, since no fit is then better than another."""
    if h <= coefficients:
        raise InputError(
            f"too few rows: gamma keeps {h} of n_samples={rows}, and {coefficients} coefficients "
            f"need at least {coefficients + 1}; add rows, drop columns or lower gamma"
        )


def check_finite(X: np.ndarray, y: np.ndarray, names: Sequence[str], first_row: int = 0) -> None:
    """Refuse NaN and infinity, naming the first cell that holds one."""
    for label, values in (("X", X), ("y", y)):
        if not np.isfinite(values).all():
            cell = tuple(np.argwhere(~np.isfinite(values))[0].tolist())
            column = f", column {names[cell[1]]!r}" if label == "X" else ""
            raise InputError(
                f"{label} has {'NaN' if np.isnan(values[cell]) else 'infinity'} at row index "
                f"{first_row + cell[0]}{column}; drop that row or fill it in"
            )


def check_independent(X: np.ndarray, names: Sequence[str], fit_intercept: bool) -> None:
    """Refuse a column that is a linear combination of those before it, and name it."""
    # Columns that are independent on some rows are independent on all.
    stride = max(1, len(X) // (2000 + 10 * X.shape[1]))
    if dependent_column(X[::stride], fit_intercept) is None:
        return
    if (found := dependent_column(X, fit_intercept)) is None:
        return
    column, others = found
    if others:
        cause = "is a linear combination of " + ", ".join(repr(names[j]) for j in others)
    else:
        cause = "is constant" if X[:, column].any() else "is all zero"
    raise InputError(
        f"column {names[column]!r} {cause}, so its coefficient is not determined; drop it"
    )


def dependent_column(X: np.ndarray, fit_intercept: bool) -> tuple[int, list[int]] | None:
    """The first dependent column, and the earlier columns of X that it depends on."""
    centre = median(X) if fit_intercept else np.zeros(X.shape[1])
    spread = column_spread(X - centre)
    A = np.column_stack([np.full(len(X), float(fit_intercept)), (X - centre) / spread])
    # One wild row must not make the columns look parallel.
    A /= np.maximum(np.abs(A).max(axis=1, keepdims=True), 1)
    R = np.linalg.qr(A if fit_intercept else A[:, 1:], mode="r")
    R = R / np.maximum(np.linalg.norm(R, axis=0), np.finfo(float).tiny)
    # A column far from 0 carries the rounding error of its offset.
    tolerance = 1e-11 + np.minimum(4 * _EPS * np.maximum.accumulate(np.abs(centre) / spread), 1e-6)
    skip = int(fit_intercept)
    dependent = np.flatnonzero(np.abs(R.diagonal()[skip:]) <= tolerance)
    if not dependent.size:
        return None
    k = int(dependent[0]) + skip
    weights = np.linalg.solve(R[:k, :k], R[:k, k])[skip:]
    return k - skip, np.flatnonzero(np.abs(weights) > 1e-6).tolist()


def real_array(values: Any, label: str) -> Any:
    """A NumPy array of floats, or a Dask array of floats whose shape is known."""
    if hasattr(values, "to_dask_array"):
        values = values.to_dask_array(lengths=True)
    elif is_dask(values) and np.isnan(values.shape).any():
        values = values.copy().compute_chunk_sizes()
    try:
        array = values if is_dask(values) else np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("it is complex")
        return array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{label} must be a dense array of real numbers: {error}") from error
