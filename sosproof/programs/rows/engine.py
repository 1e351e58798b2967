"""One run on a per-row program: a point, the relaxations by rising degree, then branching."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
from flint import fmpq

from sosproof.clock import deadline_after
from sosproof.kernel import limits
from sosproof.kernel.errors import InputError, LimitExceeded
from sosproof.kernel.proof import Step
from sosproof.programs.rows.bounding import solve_relaxation
from sosproof.programs.rows.forms import dimension
from sosproof.programs.rows.incumbent import UNBOUNDED, falls_forever, find_point
from sosproof.programs.rows.minorants import damp_wild_rows, floor_of
from sosproof.programs.rows.proof import Lemmas
from sosproof.programs.rows.relaxation import Relaxation
from sosproof.programs.rows.results import RowPseudoExpectation
from sosproof.programs.rows.structure import Structure
from sosproof.programs.rows.tree import OUT_OF_TIME, ROOT_ACCURACY, Plan, Tree, root_relaxation
from sosproof.solvers.solve import solver_name

MAX_FLOATS = 500_000_000
"""How many numbers the solver may hold: 4 GB."""

_STEEPEST = 10**12  # how many times a typical row's cost floats still solve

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
    """Checks the options, puts the data into the program, and finds a first point.

    `start` is called only once the program is known to be within the limits, and on the clock.
    """

    def __init__(
        self,
        structure: Structure,
        degree: int | None,
        start: Callable[[], np.ndarray | None],
        solver: str | None,
        time_limit: float | None,
    ) -> None:
        began, self.deadline = time.monotonic(), deadline_after(time_limit)
        self.structure, self.solver = structure, solver_name(solver)
        self.degrees = _degrees(structure, degree)
        self._require_room(self.degrees[0])
        self.model = replace(structure.model, floor=floor_of(structure.model.objective))
        # The kernel goes over these polynomials twice more: for the proof, and for the point.
        self._expansion_seconds = 2 * (time.monotonic() - began)
        if (stuck := np.flatnonzero(~self.model.allowed().any(axis=1))).size:
            raise InputError(
                f"no values satisfy the constraints on row {stuck[0]}, counting from 0"
            )
        point = find_point(self.model, start(), (3 * began + self.deadline) / 4)
        if point is None:
            raise InputError(
                "no point was found that satisfies the constraints; "
                "check that they agree with each other, or pass one as start"
            )
        if falls_forever(self.model, point):
            raise InputError(UNBOUNDED)
        self.point = point

    def relaxation(self) -> Relaxation:
        """The relaxation of the highest degree, with no branching."""
        self._require_room(degree := self.degrees[-1])
        model = damp_wild_rows(self.model, self.point, _STEEPEST)
        return root_relaxation(model, self.point, degree)

    def relax(self) -> RowPseudoExpectation:
        """The pseudo-expectation of the highest degree."""
        degree = self.degrees[-1]
        if self._on_floor():
            return RowPseudoExpectation.at(self.structure, self.point, degree)
        relaxation = self.relaxation()
        outcome = solve_relaxation(relaxation, self.solver, self.deadline, ROOT_ACCURACY, False)
        if (pseudo_expectation := RowPseudoExpectation.of(self.structure, outcome)) is not None:
            return pseudo_expectation
        if time.monotonic() > self.deadline:
            raise TimeoutError("the relaxation was not solved in time; raise time_limit")
        raise InputError(
            f"the solver found no pseudo-expectation of degree {degree}; "
            "check that the objective is bounded below, or try another degree or solver"
        )

    def bound(self, tol: fmpq, branch: bool) -> Bound:
        """The best lower bound that can be proved in time."""
        if self._on_floor():
            exact_fit = RowPseudoExpectation.at(self.structure, self.point, self.degrees[-1])
            return Bound(*self._best_proof([]), "", 0, exact_fit)
        trees, reason = self._search(tol, branch)
        if not reason and not self.point.feasible:
            reason = "the point meets the constraints only to rounding error"
        roots = (RowPseudoExpectation.of(self.structure, t.root.outcome) for t in reversed(trees))
        nodes = sum(tree.size for tree in trees)
        return Bound(*self._best_proof(trees), reason, nodes, next(filter(None, roots), None))

    def _search(self, tol: fmpq, branch: bool) -> tuple[list[Tree], str]:
        """A tree for each degree, until one closes the gap. Only the last degree's branches."""
        trees: list[Tree] = []
        deadline = self.deadline - self._expansion_seconds
        degrees = [d for d in self.degrees if _floats(self.structure, d) <= MAX_FLOATS]
        for degree in degrees:
            entries = _gram_entries(self.structure, degree)
            seconds = entries * _SECONDS_PER_ENTRY
            leaves = limits.FILE_BYTES // (entries * _BYTES_PER_ENTRY)
            last = degree == degrees[-1]
            plan = Plan(degree, self.solver, tol, branch and last, deadline, seconds, leaves)
            # Building the relaxation and rounding its answer take about as long as a leaf's check.
            if time.monotonic() > plan.stop(2):
                return trees, OUT_OF_TIME
            trees.append(tree := Tree(self.model, self.point, plan))
            reason, self.point = tree.grow(), tree.point
            if not reason:
                break
        return trees, reason

    def _on_floor(self) -> bool:
        """Whether the point is as low as the terms allow one by one, as an exact fit is."""
        floor = self.model.floor
        return floor is not None and self.point.feasible and self.point.value == floor.least()

    def _best_proof(self, trees: list[Tree]) -> tuple[fmpq | None, tuple[Step, ...]]:
        lemmas, floor = Lemmas(self.structure), self.model.floor
        proved = {bound: tree for tree in trees if (bound := tree.bound) is not None}
        if floor is not None and all(bound < floor.least() for bound in proved):
            lower, step = lemmas.floor_bound(floor)
        elif proved:
            lower, step = proved[max(proved)].proof(lemmas)
        else:
            return None, ()
        return lower, (step,)

    def _require_room(self, degree: int) -> None:
        if (size := _floats(self.structure, degree)) > MAX_FLOATS:
            raise LimitExceeded(
                f"the relaxation of degree {degree} on {self.structure.count:,} rows and "
                f"{len(self.structure.shared)} variables needs {size * 8e-9:,.0f} GB, past the "
                f"limit of {MAX_FLOATS * 8e-9:.0f} GB; use fewer rows or variables"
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
