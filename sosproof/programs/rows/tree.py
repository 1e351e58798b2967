"""Branch and bound on the Boolean variables, with a proof at each leaf."""

import heapq
import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq

from sosproof import progress
from sosproof.kernel.proof import Step
from sosproof.programs.rows.bounding import Outcome, solve_relaxation
from sosproof.programs.rows.branching import choose_split
from sosproof.programs.rows.forms import Model, Point, exact, products
from sosproof.programs.rows.frame import objective_unit
from sosproof.programs.rows.incumbent import LocalSearch, better, improve
from sosproof.programs.rows.minorants import damp_wild_rows
from sosproof.programs.rows.proof import Fixed, LeafProof, Lemmas
from sosproof.programs.rows.relaxation import Relaxation

HEADROOM = fmpq(1, 1000)
"""How far above the best known value the first relaxation's ceiling lies, relative to it."""

OUT_OF_TIME = "the time limit was reached"
_NO_ROOM = (
    "the relaxation has no certificate that can be rounded, as happens when the kept rows need not "
    "keep every variable bounded; in a RowProgram, a constraint such as w @ w <= 100 cures that"
)

ROOT_ACCURACY = 1e-6
_BRANCH_ACCURACY = 1e-4
_UNPROVED_SPLITS = 30  # before an objective with no floor is given up
_STEEPEST = 10**6  # how many times a typical row's cost still rounds


@dataclass(frozen=True)
class Plan:
    """How to search. Each leaf has yet to be checked by the kernel, and to fit in the file."""

    degree: int
    solver: str | None
    tol: fmpq
    branch: bool
    deadline: float
    leaf_seconds: float
    most_leaves: int

    def stop(self, leaves: int) -> float:
        """When to stop solving, so that this many leaves are checked by the deadline."""
        return self.deadline - leaves * self.leaf_seconds


def root_relaxation(model: Model, point: Point, degree: int) -> Relaxation:
    """The relaxation with no branching, under a ceiling that `point` meets with a little room."""
    unit = objective_unit(model.objective, point)
    ceiling = decimal_below(point.value + HEADROOM * unit, unit)
    return Relaxation(model, point, unit, degree, ceiling)


def decimal_below(value: fmpq, unit: fmpq) -> fmpq:
    """`value` rounded down to a decimal, within about 10⁻¹⁰·unit."""
    step = fmpq(10) ** (len(str(unit.p)) - len(str(unit.q)) - 11)
    return (value / step).floor() * step


@dataclass(eq=False)
class Node:
    """A branch: some Boolean variables with their values, and what is proved under them."""

    fixed: Fixed
    outcome: Outcome
    inherited: fmpq | None = None
    children: tuple[Node, Node] | None = None
    split: tuple[int, int] = (0, 0)

    @property
    def bound(self) -> fmpq | None:
        return max((b for b in (self.outcome.bound, self.inherited) if b is not None), default=None)

    def step(self, lemmas: Lemmas, bound: fmpq) -> Step:
        """objective ≥ bound on this branch."""
        proof, own = self.outcome.proof, self.outcome.bound
        if proof is not None and own >= bound:
            return LeafProof(lemmas, proof, self.fixed).step(bound)
        zero, one = (child.step(lemmas, bound) for child in self.children or ())
        return lemmas.branch(*self.split, zero, one)


class Tree:
    """Solves the root at once, and then always splits the branch with the lowest proved bound."""

    def __init__(self, model: Model, point: Point, plan: Plan) -> None:
        self.model, self.plan, self.size = model, plan, 0
        self._open: list[tuple[bool, fmpq, int, Node]] = []
        self._move_to(point)
        relaxation = root_relaxation(damp_wild_rows(model, point, _STEEPEST), point, plan.degree)
        self.root = self._add({}, relaxation, None, ROOT_ACCURACY)

    @property
    def bound(self) -> fmpq | None:
        """The lowest bound of any branch."""
        return self._open[0][-1].bound

    def proof(self, lemmas: Lemmas) -> tuple[fmpq, Step]:
        """The bound as a decimal, and the step that shows it."""
        lower = decimal_below(self.bound, self._search.unit)
        return lower, self.root.step(lemmas, lower)

    def grow(self) -> str:
        """Branch until the gap is within tolerance. Returns why it stopped sooner, if it did."""
        for _ in progress.track(itertools.count(), "branching"):
            node = self._open[0][-1]
            if node.bound is not None and node.bound >= self._target():
                break
            if obstacle := self._obstacle():
                return obstacle
            if (split := choose_split(node.outcome)) is None:
                return "the relaxation has a gap that branching cannot close; try a higher degree"
            heapq.heappop(self._open)
            node.split = split
            node.children = self._child(node, 0), self._child(node, 1)
        return ""

    def _obstacle(self) -> str:
        plan, leaves = self.plan, len(self._open) + 1
        if time.monotonic() > plan.stop(leaves if plan.branch else 1):
            stuck = self.bound is None and leaves > 2
            return f"{OUT_OF_TIME}, and {_NO_ROOM}" if stuck else OUT_OF_TIME
        hopeless = self.model.floor is None and leaves > _UNPROVED_SPLITS
        if self.bound is None and (hopeless or not plan.branch):
            return _NO_ROOM
        if not plan.branch:
            return "the relaxation has a gap, and branching is off"
        return "a larger tree would not fit in a certificate" if leaves > plan.most_leaves else ""

    def _target(self) -> fmpq:
        """A bound that is within tolerance of the best value, with a little to spare."""
        allowance = self.plan.tol * (abs(self.point.value) or self._search.unit * self.plan.tol)
        return decimal_below(self.point.value - allowance * fmpq(99, 100), allowance)

    def _move_to(self, point: Point) -> None:
        self.point, self._search = point, LocalSearch.around(self.model, point)

    def _child(self, parent: Node, value: int) -> Node:
        """Its ceiling is the target itself: all that is asked is to rule out anything lower."""
        row, bit = parent.split
        allowed = parent.outcome.relaxation.allowed.copy()
        allowed[row] &= np.arange(allowed.shape[1]) >> bit & 1 == value
        # The best point overall may be far from this branch, and would make a poor frame for it.
        model = replace(self.model, branch=allowed)
        centre = improve(model, self.point.shared) or self.point
        unit = max(self._search.unit, objective_unit(model.objective, centre))
        damped = damp_wild_rows(model, centre, _STEEPEST)
        relaxation = Relaxation(damped, centre, unit, self.plan.degree, self._target())
        fixed = {**parent.fixed, parent.split: value}
        return self._add(fixed, relaxation, parent.bound, _BRANCH_ACCURACY)

    def _add(
        self, fixed: Fixed, relaxation: Relaxation, inherited: fmpq | None, accuracy: float
    ) -> Node:
        """Solve a branch, and search for a better point from its moments."""
        stop, accuracy = (
            self.plan.stop(len(self._open) + 1),
            min(accuracy, float(self.plan.tol / 20)),
        )
        outcome = solve_relaxation(relaxation, self.plan.solver, stop, accuracy)
        node = Node(fixed, outcome, inherited)
        self.size += 1
        heapq.heappush(self._open, (node.bound is not None, node.bound or fmpq(), -self.size, node))
        if outcome.moments is not None and outcome.bound != relaxation.ceiling:
            starts = map(self._search.locate, _suggestions(relaxation, outcome.moments))
            found = self._search.descend_from(starts, stop)
            if found is not None and better(self.point, found) is found:
                self._move_to(found)
        return node


def _suggestions(relaxation: Relaxation, moments: np.ndarray) -> Iterator[np.ndarray]:
    """Ẽ[w], and points along the direction in which w varies most, where other optima may lie."""
    second = moments[products(relaxation.variables, 1, 1)]
    mean = second[0, 1:]
    variances, directions = np.linalg.eigh(second[1:, 1:] - np.outer(mean, mean))
    reach = math.sqrt(max(variances[-1], 0)) * directions[:, -1]
    for length in (0, 1, -1, 3, -3):
        yield relaxation.frame.point(exact(mean + length * reach))
