"""From a floating-point solution inside the cone to an exact one.

Every entry is rounded to a dyadic grid, coarse grids first. A few pivot entries, one for each
independent equation, then absorb the residual exactly.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import linalg, sparse

from sosproof.kernel.proof import Step
from sosproof.kernel.psd import Square
from sosproof.search.exact.squares import least_eigenvalue, square_of
from sosproof.search.relaxations.relaxation import Relaxation
from sosproof.solvers.sdp import Cone, triangle
from sosproof.threads import one_thread

_BITS = (1, 3, 6, 10, 15, 21, 28, 36, 46)
_SMALL = 1500  # entries of x, up to which every grid is worth a try
_DENSE_ENTRIES = 2e7
_RANK = 1e-10


@dataclass(frozen=True, eq=False)
class Exact:
    """An exact solution: the free scalars, and each block's square or None for 0."""

    relaxation: Relaxation
    free: list[fmpq]
    squares: list[Square | None]

    @property
    def unknowns(self) -> list[fmpq]:
        """The values of u."""
        return self.free[: self.relaxation.equations.unknowns]

    @cached_property
    def proofs(self) -> tuple[Step, ...]:
        """A step for each identity, which the kernel has yet to check."""
        free, squares = iter(self.free[len(self.unknowns) :]), iter(self.squares)
        return tuple(
            identity.proof(
                self.unknowns,
                [next(free) for _ in identity.multiples],
                [next(squares) for _ in identity.blocks],
            )
            for identity in self.relaxation.equations.identities
        )


@one_thread("scipy")
def round_point(
    relaxation: Relaxation,
    x: np.ndarray,
    unknowns: Sequence[fmpq] | None = None,
    deadline: float = math.inf,
) -> Exact | None:
    """An exact solution near x, if one is found. The first of u can be held at `unknowns`."""
    sdp, held = relaxation.sdp, list(unknowns or ())
    x = np.concatenate([[float(u) for u in held], x[len(held) :]])
    margin = _margin(sdp.cone, x)
    scale = _scales(sdp.cone, x)
    preference = scale.copy()
    preference[: sdp.cone.free] *= 16
    preference[: len(held)] = 0
    pivots = _Pivots.of(sdp.A, preference, deadline)
    if pivots is None:
        return None
    failures = 0
    for bits in _grids(sdp.cone, margin):
        grid = np.ldexp(scale, -bits)
        rounded = np.rint(x / grid) * grid
        if bits < 15:  # entries that are noise beside the rest are meant to be 0
            rounded[scale < 1e-7 * scale.max(initial=0)] = 0
        rounded[: len(held)] = x[: len(held)]
        corrected = pivots.corrected(rounded, sdp.b)
        if corrected is None or _margin(sdp.cone, corrected, stop=True) < -1e-9:
            continue
        if failures >= 2 or time.monotonic() >= deadline:
            break
        exact = [
            *held,
            *(fmpq(*value.as_integer_ratio()) for value in rounded[len(held) :].tolist()),
        ]
        if pivots.correct(exact, relaxation) and (found := accepted(relaxation, exact)):
            return found
        failures += 1
    return None


def _grids(cone: Cone, margin: float) -> Sequence[int]:
    """How many bits to keep. In a large problem only grids near the margin have a chance."""
    if cone.size <= _SMALL:
        return _BITS
    least = math.ceil(-math.log2(margin)) + 2 if margin > 0 else 52
    return [bits for bits in (least, least + 4, least + 10) if bits < 52] + [52]


def _margin(cone: Cone, x: np.ndarray, stop: bool = False) -> float:
    """How far x is inside the cone, whatever the scale of each row of a block."""
    x = np.where(np.abs(x) < 1e-15 * np.abs(x).max(initial=0), 0.0, x)
    point = cone.unpack(x)
    margin = -1.0 if (point.nonneg < 0).any() else 1.0
    for matrix in point.psd:
        if stop and margin < -1e-9:
            break
        margin = min(margin, least_eigenvalue(matrix))
    return margin


def _scales(cone: Cone, x: np.ndarray) -> np.ndarray:
    """A power of two for each entry: for Xᵢⱼ, about √(Xᵢᵢ·Xⱼⱼ)."""
    size = np.maximum(np.abs(x), 1e-30 * np.abs(x).max(initial=0) or 1.0)
    size[: cone.free] = np.maximum(size[: cone.free], np.median(size) if cone.free else 0)
    for start, side in zip(cone.starts, cone.psd, strict=False):
        i, j = triangle(side)
        span = slice(start, start + len(i))
        roots = np.sqrt(size[span][i == j])
        size[span] = roots[i] * roots[j]
    return np.exp2(np.floor(np.log2(size) + 0.01))


def accepted(relaxation: Relaxation, x: list[fmpq]) -> Exact | None:
    """The solution x, if it is in the cone and has a strict term where one is needed."""
    squares: list[Square | None] = []
    for block in range(len(relaxation.faces)):
        square = None
        if any(x[relaxation.span(block)]):
            square = square_of(relaxation.basis(block), relaxation.gram(block, x))
            if square is None:
                return None
        squares.append(square)
    pairs = zip(relaxation.equations.tables, squares, strict=True)
    strict = [square for table, square in pairs if table.block.strict]
    if strict and not any(strict):
        return None
    return Exact(relaxation, x[: relaxation.equations.free], squares)


@dataclass(frozen=True, eq=False)
class _Pivots:
    """Entries of x that can absorb any residual.

    A row that has a column to itself is settled last, by that column. The other rows share a dense
    square system.
    """

    matrix: sparse.csr_array
    own_rows: np.ndarray
    own_columns: np.ndarray
    own_values: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    inverse: np.ndarray

    @staticmethod
    def of(matrix: sparse.csr_array, preference: np.ndarray, deadline: float) -> _Pivots | None:
        """Pivots among the entries of largest `preference`, or None if that takes too long."""
        count, columns = matrix.shape[0], matrix.indices
        rows = np.repeat(np.arange(count), np.diff(matrix.indptr))
        size = np.abs(matrix.data) * preference[columns]
        largest = np.zeros(count)
        np.maximum.at(largest, rows, size)
        alone = np.bincount(columns, minlength=matrix.shape[1])[columns] == 1
        usable = np.flatnonzero(alone & (size > 1e-3 * largest[rows]))
        usable = usable[np.argsort(-size[usable], kind="stable")]
        own_rows, first = np.unique(rows[usable], return_index=True)
        own = usable[first]

        others = np.setdiff1d(np.flatnonzero(largest), own_rows)
        chosen, inverse = others, np.zeros((0, 0))
        if len(others):
            part = matrix[others]
            used = np.unique(part.indices)
            work = len(others) * len(used)
            seconds = 1e-9 * work * len(others) + 2e-8 * len(others) ** 3
            if work > _DENSE_ENTRIES or time.monotonic() + seconds > deadline:
                return None
            dense = part[:, used].toarray()
            across, down = _independent(dense * preference[used] / largest[others, None])
            others, chosen = others[down], used[across]
            inverse = np.linalg.pinv(dense[np.ix_(down, across)], rcond=0)
        return _Pivots(matrix, own_rows, columns[own], matrix.data[own], others, chosen, inverse)

    def corrected(self, x: np.ndarray, b: np.ndarray) -> np.ndarray | None:
        """What `correct` would give, in floats; None if the pivots cannot meet every row."""
        x = x.copy()
        for _ in range(2 if len(self.rows) else 0):
            x[self.columns] += self.inverse @ (b - self.matrix @ x)[self.rows]
        x[self.own_columns] += (b - self.matrix @ x)[self.own_rows] / self.own_values
        error = np.abs(b - self.matrix @ x).max(initial=0)
        return (
            x if error <= 1e-10 * max(np.abs(b).max(initial=0), np.abs(x).max(initial=0)) else None
        )

    def correct(self, x: list[fmpq], relaxation: Relaxation) -> bool:
        """Change the pivots of x so that A x = b. Returns whether that holds exactly."""
        left = relaxation.residual(x)

        def move(position: int, column: dict[int, fmpq], change: fmpq) -> None:
            x[position] += change
            for row, c in column.items():
                left[row] -= change * c

        rows = relaxation.rows[self.rows].tolist()
        if any(left[row] for row in rows):
            positions = self.columns.tolist()
            columns = [relaxation.column(position) for position in positions]
            system = fmpq_mat([[column.get(row, 0) for column in columns] for row in rows])
            try:
                changes = system.solve(fmpq_mat([[left[row]] for row in rows])).entries()
            except ZeroDivisionError:
                return False
            for position, column, change in zip(positions, columns, changes, strict=True):
                move(position, column, change)
        own = zip(relaxation.rows[self.own_rows].tolist(), self.own_columns.tolist(), strict=True)
        for row, position in own:
            if left[row] and (column := relaxation.column(position)).get(row):
                move(position, column, left[row] / column[row])
        return not any(left)


def _independent(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns and rows of a well-conditioned square submatrix of full rank."""
    triangular, order = linalg.qr(matrix, mode="r", pivoting=True, check_finite=False)
    columns = order[: np.count_nonzero(np.abs(triangular.diagonal()) > _RANK)]
    _, order = linalg.qr(matrix[:, columns].T, mode="r", pivoting=True, check_finite=False)
    return columns, order[: len(columns)]
