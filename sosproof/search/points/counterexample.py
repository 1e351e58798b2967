"""The search for a point at which the hypotheses hold and a claim fails."""

import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import count

import numpy as np

from sosproof.kernel.errors import InvalidCertificate
from sosproof.kernel.numbers import fraction
from sosproof.kernel.poly import ONE, Poly
from sosproof.kernel.statement import SIGNS, Hypothesis, Relation, Statement
from sosproof.kernel.witness import Witness
from sosproof.search.points.descent import Landscape, distinct, random_starts, small_points
from sosproof.search.points.numeric import Polynomials
from sosproof.search.points.snap import TOLERANCES, Point, Snapper

_EFFORT = 3.0  # forecast seconds, in all
_SPREADS = (1.0, 2.0, 0.5, 5.0, 1.0, 12.0)


def counterexamples(
    statement: Statement,
    deadline: float,
    hints: list[dict[str, float]],
    near_misses: list[dict[str, float]] | None = None,
) -> Generator[float, None, dict[str, Fraction] | None]:
    """Return an exact counterexample, or None. Before each piece of work, yield its forecast time.

    `hints` are points to start from; the caller may add to them between pieces. `near_misses`
    receives the points that are counterexamples in floats, with no exact one found near them.
    """
    yield 5e-4
    hunts = [_Hunt(statement, *way) for claim in statement.claims for way in _ways_to_fail(claim)]
    for hunt in hunts:
        if (point := hunt.among_small_points(deadline)) is not None:
            return point
    spent, hints_used = 0.0, 0
    for seed in count():
        for hunt in hunts:
            size = hunt.batch_size(seed)
            spent += (seconds := hunt.landscape.seconds(size))
            if not hunt.landscape.free or (seed and spent > _EFFORT):
                return None
            yield seconds
            if time.monotonic() > deadline:
                return None
            if (point := hunt.by_descent(size, seed, hints[hints_used:], deadline)) is not None:
                return point
            if near_misses is not None and hunt.near_miss:
                near_misses.append(hunt.near_miss)
        hints_used = len(hints)
    return None


def _ways_to_fail(claim: Relation) -> Iterator[tuple[Poly, tuple[Hypothesis, ...], bool]]:
    """What to minimise, under which further hypotheses, and whether reaching 0 is enough."""
    if claim.op in (">=", ">", "=="):
        yield claim.poly, (), claim.op == ">"
    if claim.op == "==":
        yield -claim.poly, (), False
    if claim.op in (">", "!="):
        yield Poly(), (Hypothesis(Relation(claim.poly, "==")),), True


class _Hunt:
    """One way for the statement to fail."""

    def __init__(
        self, statement: Statement, objective: Poly, extra: tuple[Hypothesis, ...], weak: bool
    ) -> None:
        # A claim with long coefficients may fail by less than floats can see.
        self.statement, self.weak = statement, weak or objective.size()[1] > 40
        self.setting = replace(statement, hypotheses=statement.hypotheses + extra)
        self.landscape = Landscape(self.setting, objective, projective=True)
        self.snapper = Snapper(self.landscape)
        self.near_miss: dict[str, float] | None = None

    def batch_size(self, seed: int) -> int:
        """More starts each round, while a round stays short."""
        size = min(12 << seed, 400)
        while size > 1 and self.landscape.seconds(size) > 0.25:
            size //= 2
        return size

    def among_small_points(self, deadline: float) -> dict[str, Fraction] | None:
        """Try small integers and halves, as they are."""
        landscape = self.landscape
        with np.errstate(all="ignore"):
            points = landscape.completed(small_points(len(landscape.free)))
            points = points[self._promising(points)]
            if not len(points):
                return None
            values, sizes = landscape.constraints.with_magnitudes(points)
        met = np.where(landscape.equal, np.abs(values), -values) <= 1e-12 * sizes
        own = met[:, :-1] if landscape.projective else met  # the last one is the sphere
        for values in points[own.all(axis=1)][:8]:
            point = dict(zip(landscape.free, map(Fraction, values.tolist()), strict=False))
            if time.monotonic() < deadline and self._refutes(point):
                return point
        return None

    @np.errstate(all="ignore")
    def by_descent(
        self, size: int, seed: int, hints: list[dict[str, float]], deadline: float
    ) -> dict[str, Fraction] | None:
        """Descend from the hints and from random points, and round what comes out below zero."""
        landscape = self.landscape
        starts = random_starts(landscape, size, seed, _SPREADS[seed % len(_SPREADS)])
        if hints:
            given = np.array([[hint.get(v, 0.0) for v in landscape.variables] for hint in hints])
            starts = np.vstack([given, given + 1e-2 * starts[0], starts])
        # Early rounds stay near the origin, since small counterexamples read better.
        steps, far = (25, 10.0 ** (1 + 3 * seed)) if seed < 4 else (50, 1e15)
        points = landscape.descend(starts, deadline, steps, enough=0.0, far=far)
        points = points[self._promising(points, 1e-9)]
        for point in distinct(points[:40], 1e-3)[:3]:
            for exact in self.snapper.near(point, (*TOLERANCES, 1e-15)):
                if self._refutes(exact):
                    return {name: fraction(value) for name, value in exact.items()}
                if time.monotonic() > deadline:
                    return None
            if self._fails_clearly(point):
                self.near_miss = dict(zip(landscape.free, point.tolist(), strict=False))
        return None

    def _fails_clearly(self, point: np.ndarray) -> bool:
        """Whether all that must be non-zero at a feasible point is too large to be rounding."""
        strict = [h.relation.poly for h in self.setting.given if h.relation.op in (">", "!=")]
        polys = Polynomials.of([*strict, self.landscape.objective or ONE], self.landscape.variables)
        values, sizes = polys.with_magnitudes(point[None])
        return bool(np.abs(point).max() < 1e4 and (np.abs(values) > 1e-4 * (1 + sizes)).all())

    def _promising(self, points: np.ndarray, slack: float = 1e-13) -> np.ndarray:
        values, sizes = (part[:, 0] for part in self.landscape.cost.with_magnitudes(points))
        return values <= slack * sizes if self.weak else values < -1e-15 * sizes

    def _refutes(self, point: Point) -> bool:
        try:
            witness = Witness(self.statement, point)
        except InvalidCertificate:
            return False
        return any(witness.signs(c.poly).isdisjoint(SIGNS[c.op]) for c in self.statement.claims)
