"""One relaxation of a minimum: the largest λ for which objective − λ has a flat certificate."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from flint import fmpq

from sosproof.clock import seconds_left
from sosproof.kernel.poly import ONE, Monomial, Poly
from sosproof.kernel.proof import Step
from sosproof.search.exact.facial import forecast, solve_exactly
from sosproof.search.exact.rounding import Exact, round_point
from sosproof.search.levels import LARGE, Level, dual_of, pinned, shortest_below
from sosproof.search.minimum.chart import Chart
from sosproof.search.minimum.division import round_by_degree
from sosproof.search.minimum.shapes import Shape
from sosproof.search.minimum.tight import Vanishing, null_spaces
from sosproof.search.points.snap import Point
from sosproof.search.problem import Known
from sosproof.search.pseudo import PseudoExpectation
from sosproof.search.relaxations.ansatz import ansatz
from sosproof.search.relaxations.identity import Block, Identity
from sosproof.search.relaxations.relaxation import Relaxation
from sosproof.solvers.reflection import inside_face, way_inside
from sosproof.solvers.solve import solve

_FEW_ENTRIES = 1500  # up to here the general rounding is quick, and its numbers are shorter
_FEW_ROWS = 200
_REFLECTIONS = 200
_SMALL_BLOCK = 15  # up to this side, an interior-point step costs no more than a few reflections


@dataclass(frozen=True, eq=False)
class Bound:
    """A lower bound, and a proof of it that the kernel has yet to check."""

    value: fmpq
    proof: Step


class Rung:
    """The relaxation of one shape in one chart. Points and proofs are in the user's variables."""

    def __init__(self, chart: Chart, shape: Shape, solver: str | None, deadline: float) -> None:
        self.chart, self.shape, self.solver, self.deadline = chart, shape, solver, deadline
        self.identity = self._ansatz(chart.objective, (-ONE,))

    @property
    def layout(self) -> Hashable:
        """Equal for equal relaxations. Pruning can undo a rise in degree."""
        sdp = self.relaxation.sdp
        return self.chart, sdp.cone, sdp.A.shape, sdp.A.indices.tobytes(), sdp.A.data.tobytes()

    @cached_property
    def relaxation(self) -> Relaxation:
        """The SDP, whose first unknown is λ."""
        return Relaxation([self.identity], [-1.0])

    @cached_property
    def seconds(self) -> float:
        """A forecast of one solve."""
        return forecast(self.relaxation.sdp, self.solver, 1e-8)

    def solve(self, points: np.ndarray, loss: float) -> Level:
        """Maximise λ. A large problem is solved once, kept inside the cone at about this loss."""
        margin = 0.0
        if self.seconds > LARGE:
            radius = self.chart.radius(points)
            margin = loss / (sum(map(len, self.relaxation.faces)) * radius**self.shape.degree)
        return Level.of(self.relaxation, self.solver, self.deadline, margin)

    def from_minimisers(
        self, points: np.ndarray, zeros: Sequence[Point], value: fmpq, loss: float
    ) -> Bound | None:
        """If `points` are all the minimisers: their value if they are exact, else a little less."""
        relaxation = self.relaxation
        if max(relaxation.sdp.cone.psd, default=0) <= _SMALL_BLOCK:
            return self.at_zeros(value, zeros) if zeros else None
        spaces = null_spaces(relaxation, self.chart.variables, self.chart.floats(points))
        x = inside_face(pinned(relaxation.sdp, float(value)), spaces, _REFLECTIONS, self.deadline)
        if x is None:
            return None
        if zeros:
            face = Vanishing(relaxation, [*map(self.chart.exact, zeros)])
            if (inner := face.restrict(x)) is not None and (
                exact := self._rounded(face.relaxation, inner, value, 34)
            ):
                return self._bound(value, exact)
        inward = way_inside(relaxation.sdp, spaces)
        if inward is None or inward[0] >= 0:
            return None
        lower = shortest_below(float(value) - loss, loss / 2)
        x += inward * (float(lower) - x[0]) / inward[0]
        return self._bound(lower, self._rounded(relaxation, x, lower, 46))

    def at_zeros(self, value: fmpq, zeros: Sequence[Point]) -> Bound | None:
        """The bound `value`, on the face where these points attain it."""
        face = Vanishing(self.relaxation, [*map(self.chart.exact, zeros)]).relaxation
        size = float(np.abs(face.sdp.b).max(initial=0)) or 1.0
        sdp = pinned(face.sdp, float(value))
        answer = solve(
            replace(sdp, b=sdp.b / size), self.solver, seconds_left(self.deadline), 1e-10
        )
        if answer.x is None or not answer.solved:
            return None
        # The coarse grid also finds a solution that lies on the boundary of this face.
        return self._bound(value, self._rounded(face, answer.x * size, value, 16, 34))

    def at(self, value: fmpq) -> Bound | None:
        """The bound `value`, on whatever face it needs."""
        relaxation = Relaxation([self._ansatz(self.chart.objective - value, ())])
        return self._bound(value, solve_exactly(relaxation, self.solver, self.deadline).exact)

    def below(self, level: Level, loss: float) -> Bound | None:
        """A bound within `loss` of the level, or failing that a looser one."""
        if level.margin and level.x is not None:
            lower = shortest_below(level.x[0], loss / 2)
            if bound := self._bound(
                lower, round_point(self.relaxation, level.x, [lower], self.deadline)
            ):
                return bound
        factors = (1, 30, 1e3, 1e5) if self.seconds <= LARGE else (1, 1e3)
        for slack in (max(loss, level.error) * factor for factor in factors):
            if seconds_left(self.deadline) and (
                bound := self.at(shortest_below(-level.value - slack / 2, slack))
            ):
                return bound
        return None

    def dual(self, level: Level) -> PseudoExpectation | None:
        """The solver's pseudo-expectation, in the user's variables."""
        inner = dual_of(self.relaxation, level.answer, 0, self.shape.degree)
        return inner and self.chart.pulled_back(inner, self.monomials())

    def monomials(self) -> Iterator[Monomial]:
        """Those up to the degree whose variables all lie in one block, or are one variable."""
        groups = [self.chart.variables]
        if self.shape.sparsity:
            groups = [sorted(set().union(*b.basis, b.weight.atoms)) for b in self.identity.blocks]
            groups += [[name] for name in self.chart.variables]
        sizes = range(self.shape.degree + 1)
        found = (
            m for group in groups for n in sizes for m in combinations_with_replacement(group, n)
        )
        yield from dict.fromkeys(found)

    def distribution(self, points: np.ndarray) -> PseudoExpectation:
        """The uniform distribution on minimisers, which is optimal when the relaxation is tight."""
        columns = dict(zip(self.chart.variables, points.T, strict=True))
        moments = {
            m: float(np.mean(math.prod(map(columns.__getitem__, m)))) for m in self.monomials()
        }
        return PseudoExpectation(moments, self.shape.degree)

    def _ansatz(self, target: Poly, parts: Sequence[Poly]) -> Identity:
        shape, known = self.shape, self.chart.known
        identity = ansatz(
            target,
            known,
            shape.degree,
            parts=parts,
            products=shape.products,
            sparsity=shape.sparsity,
        )
        return replace(identity, blocks=_maximal(identity.blocks)) if shape.sparsity else identity

    def _rounded(
        self, relaxation: Relaxation, x: np.ndarray, value: fmpq, *grids: int
    ) -> Exact | None:
        if len(x) > _FEW_ENTRIES or len(relaxation.rows) > _FEW_ROWS:
            for bits in grids:
                if exact := round_by_degree(relaxation, x, value, bits):
                    return exact
        return round_point(relaxation, x, [value], self.deadline)

    def _bound(self, value: fmpq, exact: Exact | None) -> Bound | None:
        return None if exact is None else Bound(value, self.chart.lift(exact.proofs[0]))


def _maximal(blocks: Sequence[Block]) -> tuple[Block, ...]:
    """The blocks that lie inside no other. Overlapping cliques give many that do."""
    holders: dict[tuple[tuple[Known, ...], Monomial], set[int]] = {}
    kept = []
    for n, block in enumerate(sorted(blocks, key=lambda block: -len(block.basis))):
        sets = [holders.setdefault((block.factors, m), set()) for m in block.basis]
        if sets and not set.intersection(*sets):
            kept.append(block)
            for holding in sets:
                holding.add(n)
    return tuple(kept)
