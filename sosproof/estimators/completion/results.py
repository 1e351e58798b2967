"""The SDP's answer, and its refit. Both keep factors, and form a dense matrix only when asked."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sosproof.clock import deadline_after
from sosproof.estimators.completion.diagnostics import (
    Diagnostics,
    Names,
    diagnose,
    report,
    unrecoverable,
)
from sosproof.estimators.completion.factors import fit_factors
from sosproof.estimators.completion.graph import Blocks
from sosproof.estimators.completion.model import FactorModel
from sosproof.estimators.completion.nuclear import Solution
from sosproof.estimators.completion.observations import Observations
from sosproof.estimators.completion.options import check_rank
from sosproof.kernel import limits

if TYPE_CHECKING:
    from sosproof.estimators.completion.bounds import CompletionBounds

MAX_DENSE = 500_000_000


def require_room(shape: tuple[int, int]) -> None:
    """Refuse to form a dense matrix that is past the limit."""
    limits.within(shape[0] * shape[1], MAX_DENSE, "the count of entries in a dense matrix")


@dataclass(frozen=True, eq=False, repr=False)
class _Factored:
    """A matrix `left @ right.T` of which only the entries inside a block mean anything."""

    seen: Observations
    blocks: Blocks

    @property
    def shape(self) -> tuple[int, int]:
        return self.seen.shape

    @property
    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def entries(self, rows: ArrayLike, columns: ArrayLike) -> np.ndarray:
        """The entries of `left @ right.T` at these places; NaN where they are unrecoverable."""
        (left, right), rows, columns = self.factors, np.asarray(rows), np.asarray(columns)
        linked = self.blocks.linked(rows, columns)
        return np.where(linked, np.vecdot(left[rows], right[columns]), np.nan)

    def _dense(self) -> np.ndarray:
        require_room(self.shape)
        (left, right), (m, n) = self.factors, self.shape
        matrix = left @ right.T
        matrix[~self.blocks.linked(np.arange(m)[:, None], np.arange(n))] = np.nan
        return matrix

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {str(self).splitlines()[0]}>"


@dataclass(frozen=True, eq=False, repr=False)
class Refit(_Factored):
    """Least squares at rank r, started from the SDP's answer: the estimate without shrinkage."""

    model: FactorModel
    names: Names
    deadline: float

    @property
    def rank(self) -> int:
        """The rank, not counting the column offsets."""
        return self.model.rank

    @property
    def sigma(self) -> np.ndarray:
        """The estimated deviation of the noise in each column; NaN for an empty column."""
        return np.where(self.blocks.columns < 0, np.nan, self.model.sigma)

    @cached_property
    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """`left` and `right`, for the estimate `left @ right.T`. The last columns add offsets."""
        left = np.column_stack([self.model.scores(self.seen), np.ones(self.shape[0])])
        return left, np.column_stack([self.model.loadings, self.model.offsets])

    @cached_property
    def matrix(self) -> np.ndarray:
        """The estimate of every entry without its noise; NaN where that is unrecoverable."""
        return self._dense()

    @cached_property
    def filled(self) -> np.ndarray:
        """The observed entries as they were given, and `matrix` in the gaps."""
        filled = self._dense()
        filled[self.seen.rows, self.seen.columns] = self.seen.values
        return filled

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """What is undetermined at this rank, and the quantities in the recovery theorem."""
        scores = self.factors[0][:, :-1]
        return diagnose(self.seen, self.blocks, self.model, scores, self.names, self.deadline)

    def __str__(self) -> str:
        size = f"{self.shape[0]} × {self.shape[1]}"
        return f"{size} refit with noise σ ≈ {self.model.typical_sigma:.3g}\n{self.diagnostics}"


@dataclass(frozen=True, eq=False, repr=False)
class Completion(_Factored):
    """The optimum of min ‖Z‖* with |Zᵢⱼ − Mᵢⱼ| ≤ δ on the observed entries.

    Attributes:
        delta: The δ that was used.
        tol: The relative gap that was asked for.
    """

    solution: Solution
    delta: Fraction
    tol: float
    names: Names
    _refits: dict[int | None, Refit] = field(default_factory=dict)

    @property
    def nuclear_norm(self) -> float:
        """An upper bound on the nuclear norm of `matrix`, within `gap` of the optimum."""
        return self.solution.upper

    @property
    def gap(self) -> float:
        """The relative gap between a feasible primal and a feasible dual point, in floats."""
        return self.solution.gap

    @property
    def converged(self) -> bool:
        """Whether the gap reached `tol`. If not, time ran out or rounding stopped progress."""
        return self.gap <= self.tol

    @property
    def singular_values(self) -> np.ndarray:
        """Those of `left @ right.T`, largest first."""
        return self.solution.primal.values

    @property
    def rank(self) -> int:
        """The rank of the factors. With noise it exceeds that of the signal: see `refit`."""
        return self.solution.primal.rank

    @cached_property
    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """`left` and `right`. In the gaps, `matrix` is `left @ right.T`."""
        return self.solution.primal.balanced()

    @cached_property
    def matrix(self) -> np.ndarray:
        """The SDP's own optimum, feasible; NaN where no observations link row and column."""
        matrix, seen, delta = self._dense(), self.seen, float(self.delta)
        at = seen.rows, seen.columns
        matrix[at] = np.clip(matrix[at], seen.values - delta, seen.values + delta)
        return matrix

    @property
    def diagnostics(self) -> Diagnostics:
        """The diagnostics of `refit()`, which finds the rank at which to judge."""
        return self._refit(None, np.inf).diagnostics

    def certify(self) -> CompletionBounds:
        """Prove a lower and an upper bound on the optimum, in exact arithmetic."""
        from sosproof.estimators.completion.bounds import prove_bounds

        return prove_bounds(self.seen, self.delta, self.solution, self.tol)

    def refit(self, rank: int | None = None, *, time_limit: float | None = None) -> Refit:
        """Remove the SDP's shrinkage by least squares at `rank`, chosen from the data if None."""
        refit = self._refit(check_rank(rank, self.shape), deadline_after(time_limit))
        report(refit.diagnostics.problems)
        return refit

    def _refit(self, rank: int | None, deadline: float) -> Refit:
        if rank in self._refits:
            return self._refits[rank]
        model = fit_factors(self.seen, start=self.solution.primal, rank=rank, deadline=deadline)
        refit = Refit(self.seen, self.blocks, model, self.names, deadline)
        if deadline == np.inf:
            self._refits[rank] = refit
        return refit

    def __str__(self) -> str:
        (m, n), short = self.shape, "" if self.converged else f", short of {self.tol:.2g}"
        summary = (
            f"{m} × {n} from {len(self.seen):,} entries, δ = {float(self.delta):.6g}: nuclear norm "
            f"{self.nuclear_norm:.6g} at rank {self.rank}, gap {self.gap:.2g}{short}"
        )
        return "\n".join([summary, *unrecoverable(self.blocks, self.names)])
