"""Branch and bound on the Boolean variables, with a proof at each leaf."""

import heapq
import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from flint import fmpq

from sosproof import progress
from sosproof.kernel.proof import Step
from sosproof.programs.rows.bounding import Outcome, solve_relaxation
from sosproof.programs.rows.branching import choose_split
from sosproof.programs.rows.forms import Model, Point, exact
from sosproof.programs.rows.frame import objective_unit
from sosproof.programs.rows.incumbent import LocalSearch, better
from sosproof.programs.rows.proof import LeafProof, Lemmas
from sosproof.programs.rows.relaxation import Relaxation

HEADROOM = fmpq(1, 1000)
"""How far above the best known value the first relaxation's ceiling lies, relative to it."""

OUT_OF_TIME = "the time limit was reached"

_NO_ROOM = (
    "the relaxation has no certificate that can be rounded, as happens when nothing keeps the "
    "variables bounded; a constraint such as w @ w <= 100 cures that"
)

_UNPROVED_SPLITS = 30  # keeping a few rows is often what bounds the variables
_ROOT_ACCURACY = 1e-6
_BRANCH_ACCURACY = 1e-4


def relax(
    model: Model, point: Point, degree: int, solver: str | None, deadline: float, prove: bool
) -> Outcome:
    """The relaxation with no branching, under a ceiling that `point` meets with a little room."""
    unit = objective_unit(model.objective, point)
    ceiling = decimal_below(point.value + HEADROOM * unit, unit)
    relaxation = Relaxation(model, model.allowed(), point, unit, degree, ceiling)
    return solve_relaxation(relaxation, solver, deadline, _ROOT_ACCURACY, prove)


def decimal_below(value: fmpq, unit: fmpq) -> fmpq:
    """`value` rounded down to a decimal, within about 10⁻¹⁰·unit."""
    step = fmpq(10) ** (len(str(unit.p)) - len(str(unit.q)) - 11)
    return (value / step).floor() * step


@dataclass(eq=False)
class Node:
    """A branch: some Boolean variables with their values, and what is proved under them."""

    fixed: dict[tuple[int, int], int]
    outcome: Outcome
    inherited: fmpq | None = None
    children: "tuple[Node, Node] | None" = None
    split: tuple[int, int] = field(default=(0, 0))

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
    """Always splits the branch with the lowest proved bound."""

    def __init__(self, model: Model, point: Point, root: Outcome, solver: str | None) -> None:
        self.model, self.point, self.solver = model, point, solver
        self.root = Node({}, root)
        self.size = 1
        self._search = LocalSearch.around(model, point)
        self._open: list[tuple[bool, fmpq, int, Node]] = []
        self._add(self.root)

    @property
    def bound(self) -> fmpq | None:
        """The lowest bound of any branch."""
        return self._open[0][-1].bound

    def proof(self, lemmas: Lemmas) -> tuple[fmpq, Step]:
        """The bound as a decimal, and the step that shows it."""
        lower = decimal_below(self.bound, self._search.unit)
        return lower, self.root.step(lemmas, lower)

    def target(self, tol: fmpq) -> fmpq:
        """A bound that is within `tol` of the best value, with a little to spare."""
        size = abs(self.point.value) or self._search.unit * tol
        return decimal_below(self.point.value - tol * size * fmpq(99, 100), size * tol)

    def grow(self, tol: fmpq, deadline: float, leaf_seconds: float, room: int, branch: bool) -> str:
        """Branch until the gap is within `tol`. Returns why it had to stop sooner, if it did."""
        unproved = 0
        for _ in progress.track(itertools.count(), "branching"):
            node, target = self._open[0][-1], self.target(tol)
            if node.bound is not None and node.bound >= target:
                break
            # Each leaf has yet to be checked by the kernel, and to fit in the file.
            leaves = len(self._open) + 1
            if time.monotonic() > (stop := deadline - leaves * leaf_seconds):
                return OUT_OF_TIME
            unproved += node.bound is None
            if unproved > _UNPROVED_SPLITS * branch:
                return _NO_ROOM
            if not branch:
                return "the relaxation has a gap, and branching is off"
            if leaves > room:
                return "a larger tree would not fit in a certificate"
            if (split := choose_split(node.outcome)) is None:
                return "the relaxation has a gap that branching cannot close; try a higher degree"
            heapq.heappop(self._open)
            zero, one = (self._child(node, split, value, tol, stop) for value in (0, 1))
            node.split, node.children = split, (zero, one)
        return ""

    def _child(
        self, parent: Node, split: tuple[int, int], value: int, tol: fmpq, stop: float
    ) -> Node:
        above, (row, bit) = parent.outcome.relaxation, split
        allowed = above.allowed.copy()
        allowed[row] &= np.arange(allowed.shape[1]) >> bit & 1 == value
        relaxation = Relaxation(
            above.original, allowed, self.point, self._search.unit, above.degree, self.target(tol)
        )
        outcome = solve_relaxation(relaxation, self.solver, stop, _BRANCH_ACCURACY)
        child = Node(parent.fixed | {split: value}, outcome, parent.bound)
        self.size += 1
        self._add(child)
        return child

    def _add(self, node: Node) -> None:
        bound = node.bound
        heapq.heappush(self._open, (bound is not None, bound or fmpq(0), -self.size, node))
        if node.outcome.moments is not None and bound != node.outcome.relaxation.ceiling:
            starts = map(self._search.locate, _suggestions(node.outcome))
            if better(self.point, found := self._search.descend_from(starts)) is not self.point:
                self.point, self._search = found, LocalSearch.around(self.model, found)


def _suggestions(outcome: Outcome) -> Iterator[np.ndarray]:
    """Ẽ[w], and points along the direction in which w varies most, where other optima may lie."""
    relaxation, moments = outcome.relaxation, outcome.moments
    table = relaxation.multipliers[0].blocks.table[: relaxation.variables + 1]
    second = moments[table[:, : relaxation.variables + 1]]
    mean = second[0, 1:]
    variances, directions = np.linalg.eigh(second[1:, 1:] - np.outer(mean, mean))
    reach = math.sqrt(max(variances[-1], 0)) * directions[:, -1]
    for length in (0, 1, -1, 3, -3):
        yield relaxation.frame.point(exact(mean + length * reach))
