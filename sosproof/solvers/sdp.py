"""The one problem that every solver takes, and the one answer that each gives.

    primal:  minimise c·x  subject to  A x = b,  x in K
    dual:    maximise b·y  subject to  s = c − Aᵀy in K*

The vector x lists the free scalars, then the non-negative scalars, then each PSD block's upper
triangle row by row. Entries are not scaled: a coefficient multiplies X[i, j] once, so ⟨C, X⟩ has
the coefficient 2·C[i, j] off the diagonal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Literal

import numpy as np
from scipy import sparse

from sosproof.kernel.errors import InputError

Status = Literal["optimal", "inaccurate", "infeasible", "unbounded", "time_limit", "failed"]


@lru_cache(maxsize=256)
def triangle(side: int) -> tuple[np.ndarray, np.ndarray]:
    """The row and column of each entry of a block, in the order in which x lists them."""
    rows, columns = np.triu_indices(side)
    rows.flags.writeable = columns.flags.writeable = False
    return rows, columns


def symmetric(entries: np.ndarray, side: int) -> np.ndarray:
    """The symmetric matrix with this upper triangle."""
    rows, columns = triangle(side)
    matrix = np.empty((side, side))
    matrix[rows, columns] = matrix[columns, rows] = entries
    return matrix


@dataclass(frozen=True)
class Cone:
    """How many free and non-negative scalars there are, and the side of each PSD block."""

    free: int = 0
    nonneg: int = 0
    psd: tuple[int, ...] = ()

    @cached_property
    def starts(self) -> tuple[int, ...]:
        """Where each block begins in x, and last the length of x."""
        lengths = (side * (side + 1) // 2 for side in self.psd)
        return tuple(accumulate(lengths, initial=self.free + self.nonneg))

    @property
    def size(self) -> int:
        """The length of x."""
        return self.starts[-1]

    @cached_property
    def multiplicity(self) -> np.ndarray:
        """How often each entry of x occurs in its matrix: 2 off the diagonal, otherwise 1."""
        counts = [np.where(np.equal(*triangle(side)), 1.0, 2.0) for side in self.psd]
        return np.concatenate([np.ones(self.free + self.nonneg), *counts])

    def index(self, block: int, i: int, j: int) -> int:
        """The position in x of entry (i, j) of a PSD block."""
        i, j = min(i, j), max(i, j)
        return self.starts[block] + i * self.psd[block] - i * (i + 1) // 2 + j

    def unpack(self, x: np.ndarray) -> Point:
        """Cut a vector into its scalars and symmetric matrices."""
        blocks = zip(self.starts, self.starts[1:], self.psd, strict=False)
        return Point(
            x[: self.free],
            x[self.free : self.starts[0]],
            tuple(symmetric(x[start:end], side) for start, end, side in blocks),
        )

    def pack(self, free: np.ndarray, nonneg: np.ndarray, psd: Sequence[np.ndarray]) -> np.ndarray:
        """The inverse of `unpack`."""
        return np.concatenate([free, nonneg, *(block[triangle(len(block))] for block in psd)])


@dataclass(frozen=True, eq=False)
class Point:
    """A vector laid out by a cone, as scalars and full symmetric matrices."""

    free: np.ndarray
    nonneg: np.ndarray
    psd: tuple[np.ndarray, ...]


@dataclass(frozen=True, eq=False)
class SDP:
    """Minimise c·x subject to A x = b and x in the cone. `A` is any SciPy sparse matrix."""

    cone: Cone
    A: sparse.sparray
    b: np.ndarray
    c: np.ndarray

    def __post_init__(self) -> None:
        if self.A.shape != (len(self.b), self.cone.size) or len(self.c) != self.cone.size:
            raise InputError(
                f"the cone has {self.cone.size} entries and b has {len(self.b)}, "
                f"but A has shape {self.A.shape} and c has {len(self.c)} entries"
            )

    def __str__(self) -> str:
        cone = self.cone
        return (
            f"SDP with {len(self.b)} equalities, {cone.free} free and {cone.nonneg} non-negative "
            f"scalars, and {len(cone.psd)} PSD blocks of side at most {max(cone.psd, default=0)}"
        )


@dataclass(frozen=True, eq=False)
class Answer:
    """What a solver found. It is a proposal in floats, never a proof.

    - "optimal": x and y meet the tolerance.
    - "inaccurate": the solver stopped short of it; x and y are its best finite iterate.
    - "infeasible": y is a ray with b·y > 0 and −Aᵀy in K*; x is None.
    - "unbounded": x is a ray in K with A x = 0 and c·x < 0; y is None.
    - "time_limit", "failed": there is no x and no y; `detail` says what happened.

    A solver reached through cvxpy may give no ray.
    """

    sdp: SDP
    status: Status
    x: np.ndarray | None = None
    y: np.ndarray | None = None
    solver: str = ""
    iterations: int = 0
    detail: str = ""

    @property
    def solved(self) -> bool:
        """Whether there is a primal and a dual point worth rounding."""
        return self.status in ("optimal", "inaccurate")

    @cached_property
    def primal(self) -> Point:
        """x as scalars and matrices."""
        return self.sdp.cone.unpack(self._present(self.x))

    @cached_property
    def slack(self) -> Point:
        """c − Aᵀy as scalars and matrices (−Aᵀy for a ray): the dual's PSD matrices."""
        cost = 0.0 if self.status == "infeasible" else self.sdp.c
        slack = cost - self.sdp.A.T @ self._present(self.y)
        return self.sdp.cone.unpack(slack / self.sdp.cone.multiplicity)

    @property
    def value(self) -> float:
        """The primal objective c·x."""
        return float(self.sdp.c @ self._present(self.x))

    @property
    def dual_value(self) -> float:
        """The dual objective b·y."""
        return float(self.sdp.b @ self._present(self.y))

    def _present(self, vector: np.ndarray | None) -> np.ndarray:
        if vector is None:
            raise ValueError(f"an answer with status {self.status!r} has no such point")
        return vector

    def __str__(self) -> str:
        outcome = f"value {self.value:.9g}" if self.solved else self.detail
        return f"{self.solver}: {self.status}" + (f" ({outcome})" if outcome else "")
