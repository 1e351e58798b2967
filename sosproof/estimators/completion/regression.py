"""Principal component regression on a table with gaps: the numerical part of `SemirandomPCR`."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sosproof.estimators.completion.diagnostics import Diagnostics, Names, report
from sosproof.estimators.completion.filler import Filler, fit_filler
from sosproof.estimators.completion.lowrank import principal
from sosproof.estimators.completion.observations import Observations
from sosproof.estimators.completion.options import check_rank
from sosproof.kernel.arrays import floats
from sosproof.kernel.errors import InputError

_MOST_COMPONENTS = 300  # tried when the rank is chosen from the data


@dataclass(frozen=True, eq=False)
class PrincipalRegression:
    """A linear model of filled rows.

    Attributes:
        coef: One coefficient for each column, in the data's units; 0 for an empty column.
        intercept: The intercept.
        rank: The number of components that was used.
        cv_rmse: The leave-one-out error with 0, 1, 2, ... components.
        filler: The model of the table, with its `sigma` and `completion`.
    """

    coef: np.ndarray
    intercept: float
    rank: int
    cv_rmse: np.ndarray
    filler: Filler

    @property
    def diagnostics(self) -> Diagnostics:
        """What is undetermined, and the quantities in the recovery theorem."""
        return self.filler.diagnostics

    def predict(
        self, X: Any, *, with_means: bool = False, names: Names | None = None
    ) -> np.ndarray:
        """Predict rows that may have gaps. One with no usable entry is NaN, unless `with_means`."""
        seen = Observations.read(X)
        if seen.shape[1] != len(self.coef):
            raise InputError(f"X has {seen.shape[1]} columns, but the fit has {len(self.coef)}")
        report(self.filler.problems(seen, names or Names.of(X)))
        # An unrecoverable entry at its column's mean adds nothing to a prediction.
        predictions = self.filler.fill(seen, with_means=True) @ self.coef + self.intercept
        if not with_means:
            predictions[self.filler.usable(seen).row_counts == 0] = np.nan
        return predictions


def principal_regression(
    X: Any,
    y: ArrayLike,
    *,
    rank: int | None = None,
    sigma: float | Fraction | str | None = None,
    refit: bool = True,
    tol: float = 1e-3,
    time_limit: float | None = None,
    names: Names | None = None,
) -> PrincipalRegression:
    """`SemirandomPCR.fit`, without the import of scikit-learn. `names` are for the diagnostics."""
    seen, target = Observations.read(X), floats(y, "y")
    if target.shape != seen.shape[:1]:
        raise InputError(f"X has {seen.shape[0]} rows, but y has the shape {target.shape}")
    if not np.isfinite(target).all():
        raise InputError("y contains NaN or an infinity: leave out the rows that have no target")
    rank, used = check_rank(rank, seen.shape), seen.row_counts > 0
    if used.sum() < 2:
        raise InputError(f"too few rows: 2 need an observed entry, but n_samples = {used.sum()}")
    filler = fit_filler(
        seen,
        names or Names.of(X),
        rank=None if refit else rank,
        sigma=sigma,
        refit=refit,
        tol=tol,
        time_limit=time_limit,
    )
    report(filler.diagnostics.problems)
    scores, weights, centre = _components(filler, seen, used, rank or _MOST_COMPONENTS)

    # Orthonormalising after a column of ones makes the regressions at all ranks nested.
    basis, triangle = np.linalg.qr(np.column_stack([np.ones(len(scores)), scores]))
    most = int(np.cumprod(np.abs(np.diag(triangle))[1:] > 1e-7).sum())
    unit = float(np.abs(target).max()) or 1.0  # so that squares stay in range
    errors = _leave_one_out(basis[:, : most + 1], target[used] / unit)
    r = _best_rank(errors) if rank is None else min(rank, most)
    solution = np.linalg.solve(triangle[: r + 1, : r + 1], basis[:, : r + 1].T @ target[used])
    coef = weights[:, :r] @ solution[1:]
    cv_rmse = unit * np.sqrt(errors.mean(axis=0))
    return PrincipalRegression(coef, float(solution[0] - centre @ coef), r, cv_rmse, filler)


def _components(
    filler: Filler, seen: Observations, used: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Leading unit scores, with the weights and centre that give (row − centre) @ weights."""
    if filler.completion is not None:
        answer = filler.completion.solution.primal.truncated(count)
        return answer.left[used], answer.right / answer.values, np.zeros(seen.shape[1])
    table = filler.fill(seen, with_means=True)
    table = table if used.all() else table[used]
    # Measured in its own noise, every column counts for as much as it can be trusted.
    centre, sigma = table.mean(axis=0), filler.model.sigma
    inverse = np.divide(1, sigma, out=np.zeros_like(sigma), where=sigma > 0)
    table -= centre
    table *= inverse
    top = principal(table, count)
    top = top.truncated(int(np.sum(top.values > 1e-9 * top.values[0])))
    return top.left, inverse[:, None] * top.right / top.values, centre


def _leave_one_out(basis: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's squared error when it is left out of the regression on each leading set."""
    residuals = y[:, None] - np.cumsum(basis * (y @ basis), axis=1)
    slack = 1 - np.cumsum(basis**2, axis=1)
    return np.divide(residuals, slack, out=np.full_like(slack, np.inf), where=slack > 1e-9) ** 2


def _best_rank(errors: np.ndarray) -> int:
    """The least rank whose error is within a standard error of the best, row by row."""
    best = int(np.argmin(errors.mean(axis=0)))
    worse = errors[:, : best + 1] - errors[:, [best]]
    close = worse.mean(axis=0) <= worse.std(axis=0) / np.sqrt(len(errors))
    return int(np.argmax(close))
