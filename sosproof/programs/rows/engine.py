"""One run on a per-row program: a point, the relaxations by rising degree, then branching."""

import time
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from flint import fmpq

from sosproof.kernel import limits
from sosproof.kernel.errors import InputError, LimitExceeded
from sosproof.kernel.proof import Step
from sosproof.programs.rows.bounding import Outcome
from sosproof.programs.rows.forms import dimension
from sosproof.programs.rows.incumbent import find_point
from sosproof.programs.rows.proof import Lemmas
from sosproof.programs.rows.results import RowPseudoExpectation
from sosproof.programs.rows.structure import Structure
from sosproof.programs.rows.tree import OUT_OF_TIME, Tree, relax
from sosproof.solvers.solve import solver_name
from sosproof.estimators.completion.options import deadline_after

MAX_FLOATS = 500_000_000
"""How many numbers the solver may hold: 4 GB."""

# The exact work on one Gram entry, in rounding, in the proof's steps and in the kernel.
_SECONDS_PER_ENTRY = 1e-5
_BYTES_PER_ENTRY = 30


@dataclass(frozen=True, eq=False)
class Bound:
    """A lower bound with the steps that should prove it, and why the gap is open, if it is."""

    lower: fmpq | None
    steps: tuple[Step, ...]
    reason: str
    nodes: int
    pseudo_expectation: RowPseudoExpectation | None


class Engine:
    """Checks the options, puts the data into the program, and finds a first point."""

    def __init__(
        self,
        structure: Structure,
        degree: int | None,
        start: np.ndarray | None,
        solver: str | None,
        time_limit: float | None,
    ) -> None:
        began, self.deadline = time.monotonic(), deadline_after(time_limit)
        self.structure, self.solver = structure, solver_name(solver)
        self.degrees = _degrees(structure, degree)
        self._require_room(self.degrees[0])
        self.model = structure.model
        # The kernel puts the data in twice more: for the proof, and for the point.
        self._expansion_seconds = 2 * (time.monotonic() - began)
        if (stuck := np.flatnonzero(~self.model.allowed().any(axis=1))).size:
            raise InputError(
                f"no values satisfy the constraints on row {stuck[0]}, counting from 0"
            )
        point = find_point(self.model, start, (3 * began + self.deadline) / 4)
        if point is None:
            raise InputError(
                "no point was found that satisfies the constraints; "
                "check that they agree with each other, or pass one as start"
            )
        self.point = point

    def relax(self) -> RowPseudoExpectation:
        """The pseudo-expectation of the highest degree."""
        self._require_room(degree := self.degrees[-1])
        if self.point.value == 0 and Lemmas(self.structure).termwise():
            return RowPseudoExpectation.at(self.structure, self.point, degree)
        outcome = relax(self.model, self.point, degree, self.solver, self.deadline, prove=False)
        if (pseudo_expectation := self._pseudo_expectation(outcome)) is not None:
            return pseudo_expectation
        if time.monotonic() > self.deadline:
            raise TimeoutError("the relaxation was not solved in time; raise time_limit")
        raise InputError(
            f"the solver found no pseudo-expectation of degree {degree}; "
            "check that the objective is bounded below, or try another degree or solver"
        )

    def bound(self, tol: fmpq, branch: bool) -> Bound:
        """The best lower bound that can be proved in time."""
        lemmas = Lemmas(self.structure)
        if self.point.value == 0 and (step := lemmas.termwise()):
            exact_fit = RowPseudoExpectation.at(self.structure, self.point, self.degrees[-1])
            return Bound(fmpq(0), (step,), "", 0, exact_fit)
        trees: list[Tree] = []
        degrees = [d for d in self.degrees if _floats(self.structure, d) <= MAX_FLOATS]
        for degree in degrees:
            entries = _gram_entries(self.structure, degree)
            deadline, seconds = (
                self.deadline - self._expansion_seconds,
                entries * _SECONDS_PER_ENTRY,
            )
            if time.monotonic() > deadline - seconds:
                reason = OUT_OF_TIME
                break
            root = relax(
                self.model, self.point, degree, self.solver, deadline - seconds, prove=True
            )
            trees.append(tree := Tree(self.model, self.point, root, self.solver))
            room = limits.FILE_BYTES // (entries * _BYTES_PER_ENTRY)
            reason = tree.grow(tol, deadline, seconds, room, branch and degree == degrees[-1])
            self.point = tree.point
            if not reason:
                break
        outcomes = (self._pseudo_expectation(tree.root.outcome) for tree in reversed(trees))
        pseudo_expectation = next((found for found in outcomes if found is not None), None)
        lower, steps = self._best_proof(lemmas, trees)
        if not reason and not self.point.feasible:
            reason = "the point meets the constraints only to rounding error"
        return Bound(lower, steps, reason, sum(tree.size for tree in trees), pseudo_expectation)

    @staticmethod
    def _best_proof(lemmas: Lemmas, trees: list[Tree]) -> tuple[fmpq | None, tuple[Step, ...]]:
        proved = [tree for tree in trees if tree.bound is not None]
        best = max(proved, key=lambda tree: tree.bound, default=None)
        if (best is None or best.bound < 0) and (step := lemmas.termwise()):
            return fmpq(0), (step,)
        if best is None:
            return None, ()
        lower, step = best.proof(lemmas)
        return lower, (step,)

    def _pseudo_expectation(self, outcome: Outcome) -> RowPseudoExpectation | None:
        if outcome.moments is None or not outcome.feasible:
            return None
        relaxation = outcome.relaxation
        return RowPseudoExpectation(
            self.structure,
            relaxation.frame.outward,
            relaxation.case_moments(outcome.moments),
            relaxation.degree,
            relaxation.ceiling,
        )

    def _require_room(self, degree: int) -> None:
        if (size := _floats(self.structure, degree)) > MAX_FLOATS:
            raise LimitExceeded(
                f"the relaxation of degree {degree} on {self.structure.count:,} rows and "
                f"{len(self.structure.shared)} variables needs {size * 8e-9:,.0f} GB, past the limit "
                f"of {MAX_FLOATS * 8e-9:.0f} GB; use fewer rows or variables"
            )


def _degrees(structure: Structure, degree: int | None) -> list[int]:
    """The degrees to try. The second is the first in which the ceiling multiplies squares."""
    lowest = max(2, *(d + d % 2 for d in structure.degrees))
    if degree is None:
        return [lowest, lowest + 2]
    if not isinstance(degree, Integral) or degree < lowest or degree % 2:
        raise InputError(f"degree must be even and at least {lowest} here, not {degree!r}")
    return [int(degree)]


def _floats(structure: Structure, degree: int) -> int:
    """The size of the solver's factors and of its copies of the linking blocks."""
    length = dimension(len(structure.shared), degree)
    own = (structure.cases - 1) * length
    links = sum(1 + (h.relation.op == "==") for h in structure.constraints if not h.forall)
    return (structure.count + 4) * (own + 1) * (own + length * (2 + 3 * links)) + 8 * length**2


def _gram_entries(structure: Structure, degree: int) -> int:
    """About how many numbers a leaf's proof has, with each block's fixed cost counted as 100."""
    per_case = 1 + sum(1 + (h.relation.op == "==") for h in structure.constraints if h.forall)
    side = dimension(len(structure.shared), degree // 2)
    return (structure.count * structure.cases * per_case + 3) * (side**2 + 100)
