"""`hypercontractivity` and its result."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from sosproof.blocks import is_dask, runner_for
from sosproof.clock import deadline_after
from sosproof.estimators.hyper.evidence import MAX_RANK, Found, check_rank, moment_bound
from sosproof.estimators.hyper.whitening import log2
from sosproof.kernel import hyper as kernel
from sosproof.kernel import limits
from sosproof.kernel.arrays import floats
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.data import Data
from sosproof.kernel.display import bound
from sosproof.kernel.errors import InputError
from sosproof.kernel.numbers import fraction, rational

MAX_COLUMNS = 500
_ROUNDING_BITS = 47  # a column with no more than its last few bits to itself is rounding error


@dataclass(frozen=True, eq=False)
class Hypercontractivity:
    """Proved bounds on the least κ with E⟨v,x⟩^order ≤ κ·(E⟨v,x⟩²)^(order/2) for every v.

    At order 4, κ is the square of the hypercontractivity constant C.

    Attributes:
        lower: The ratio along `direction` is at least this.
        upper: The inequality with this κ has an SoS proof of degree `order`.
        direction: The worst direction found, as a unit vector over the columns of X.
        certificate: The proof of both bounds, bound to X by its digest.
        order: 4 or 6.
        center: Whether x is each row less the mean row.
        rank: The dimension of the span of the rows.
        notes: Sentences on a gap between the bounds, or on dependent columns.
    """

    lower: Fraction
    upper: Fraction
    direction: np.ndarray
    certificate: Certificate = field(repr=False)
    order: int
    center: bool
    rank: int
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "\n".join([str(self.certificate), *self.notes])


def hypercontractivity(
    X: Any,
    tol: float = 0.01,
    *,
    order: int = 4,
    center: bool = False,
    time_limit: float | None = 300,
) -> Hypercontractivity:
    """Prove how far a high moment of the rows can exceed their variance, in any direction.

    Args:
        X: A table with one row for each point, or a Dask array. Columns may be dependent.
        tol: Stop when the upper bound is within this share of the best that SoS can prove.
        order: The moment, 4 or 6.
        center: Subtract the mean row first, exactly. The certificate records this.
        time_limit: Seconds after which the search stops and the best bound so far is checked.

    Raises:
        InputError: If X is not a finite table, is all zero, or spans too many dimensions.
    """
    deadline = deadline_after(time_limit)
    if order not in tuple(MAX_RANK):
        raise InputError(f"order must be 4 or 6, not {order!r}")
    if not rational(tol, "tol") > 0:
        raise InputError(f"tol must be positive, such as 0.01 for 1%, not {tol!r}")
    order, center, tol = int(order), bool(center), float(rational(tol))
    runner, X = runner_for([X]), X if is_dask(X) else floats(X, "X")
    _check_size(X, order, center)
    data, form = Data({"x": X}, {"x": "ik"}, runner), kernel.LinearForm(center=center)
    found = moment_bound(data, form, order=order, tol=tol, deadline=deadline)
    direction = tuple(map(fraction, found.direction.entries()))
    content = kernel.Hypercontractivity(
        data.datasets[0], order, center, found.step.kappa, found.step.evidence, direction
    )
    certificate = Certificate.checked(content, data)
    lower, upper = (rational(b) for b in (certificate.verified.lower, certificate.verified.upper))
    notes = (*_on_columns(found, data), *_on_gap(found, lower, upper, tol))
    rank = found.whitening.ncols()
    return Hypercontractivity(
        lower, upper, _unit(direction), certificate, order, center, rank, notes
    )


def _check_size(X: Any, order: int, center: bool) -> None:
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(
            f"X must be a table with rows and columns, but has shape {X.shape}; "
            "for a single column use X.reshape(-1, 1)"
        )
    limits.within(X.shape[1], MAX_COLUMNS, "the count of columns")
    if X.shape[1] > MAX_RANK[order]:  # the first rows often show the excess, before a full pass
        head = np.nan_to_num(floats(X[: 2 * MAX_COLUMNS], "X"))
        size = np.abs(head).max(axis=0)
        check_rank(np.linalg.matrix_rank(head / np.where(size, size, 1)) - center, order)


def _unit(direction: tuple[Fraction, ...]) -> np.ndarray:
    largest = max(direction, key=abs)
    vector = np.array([float(entry / largest) for entry in direction])
    return vector / np.linalg.norm(vector)


def _on_columns(found: Found, data: Data) -> Iterator[str]:
    W, moments = found.whitening, data.second_moments[1]
    if W.ncols() < W.nrows():
        yield f"The rows span {W.ncols()} of {W.nrows()} dimensions; the bounds hold on all."
    # A column of W ends at the column of X that it separates from the earlier ones.
    noise = []
    for column in W.transpose().tolist():
        j = max(j for j, entry in enumerate(column) if entry)
        if log2(column[j] ** 2 * moments[j + 1, j + 1]) > 2 * _ROUNDING_BITS:
            noise.append(j)
    if noise:
        yield (
            f"Columns {noise} (counting from 0) depend on earlier ones up to rounding, unless a "
            "few huge rows make it seem so. Floats are exact here, so rounding errors count as "
            "data. Drop the columns to ignore them."
        )


def _on_gap(found: Found, lower: Fraction, upper: Fraction, tol: float) -> Iterator[str]:
    if upper <= (1 + tol) * lower:
        return
    if found.status == "time_limit":
        yield "The search reached its time limit. More time may lower the upper bound."
    elif upper > (1 + tol) * found.floor:
        yield f"The bounds did not come within tol = {tol:g} of each other. Both still hold."
    else:
        floor = bound(Fraction(found.floor), upward=False, digits=5)
        yield (
            f"Numerically, no SoS proof of degree {found.step.order} gives less than {floor}. "
            "Either that relaxation has a gap, or a worse direction was missed."
        )
