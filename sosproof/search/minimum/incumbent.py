"""The best points found so far: the upper bound, and the guess at where the minimum is."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import Statement
from sosproof.kernel.witness import Witness
from sosproof.search.minimum.flips import Cube
from sosproof.search.points.descent import Landscape, distinct, random_starts, small_points
from sosproof.search.points.numeric import scale
from sosproof.search.points.snap import Point, Snapper, recognised, simplest, value_at

_MOST_MINIMISERS = 32
_SAME_VALUE = 1e-11  # relative to the size of the objective's terms
_FAR = 1e9
_SCREENING_STEPS = 25


class Incumbent:
    """Local search from random points, and from whatever the relaxations suggest.

    Attributes:
        points: The best local minimisers, in floats, with their defined variables.
        estimate: Their value, in floats.
        point: The best exact point, and `upper` its value.
        unit: The objective's largest coefficient, other than its constant.
        zeros: Simple exact points that attain `upper`, and are as good as `points`.
    """

    def __init__(self, setting: Statement, objective: Poly, deadline: float) -> None:
        self.landscape, self.deadline = Landscape(setting, objective), deadline
        self.points = np.zeros((0, len(self.landscape.variables)))
        self.estimate, self.noise = np.inf, 0.0
        self.point: Point | None = None
        self.upper: fmpq | None = None
        self.zeros: list[Point] = []
        self._cube = Cube(self.landscape)
        self._snapper = Snapper(self.landscape)
        self.unit = float(scale(Poly({m: c for m, c in objective.terms.items() if m})))
        constant = abs(float(objective.terms.get((), 0)))
        self._scale = max(self.unit, constant) if objective.atoms else constant or 1.0

    @property
    def discrete(self) -> bool:
        """Whether every variable has two values."""
        return self._cube.applies

    @property
    def runs_off(self) -> bool:
        """Whether descent suggests that the objective has no lower bound."""
        far = np.abs(self.points).max(initial=0) > _FAR / 10
        return bool(
            far and self.estimate < -1e7 * self._scale and self.noise < -self.estimate / 100
        )

    @property
    def _blur(self) -> float:
        """The error of `estimate`. A point in floats can gain by missing a constraint slightly."""
        return self.noise / (3 if len(self.landscape.equal) else 300)

    def explore(self, seconds: float, seed: int = 0) -> None:
        """Search from small and random points, for a forecast time."""
        landscape = self.landscape
        width = len(landscape.variables)
        if self.discrete:
            count = int(np.clip(seconds * 2e7 / (width + 5) ** 2, 4, 128))
            corners = np.random.default_rng(seed).integers(2, size=(count, width))
            self.improve(self._cube.values[np.arange(width), corners])
            return
        with np.errstate(all="ignore"):
            entries = min(2000, 200_000 // len(landscape.objective.terms or [0]))
            small = landscape.completed(small_points(len(landscape.free), entries))
            small = small[landscape.feasible(small)]
            small = small[np.argsort(landscape.cost(small)[:, 0], kind="stable")[:1]]
        each = landscape.seconds(1) - landscape.seconds(0)
        count = int(min(seconds / (each + 1e-9), 16 << seed))
        if count >= 16 << seed or len(landscape.equal):
            starts = random_starts(landscape, count, seed, 1.0 + seed)
        else:
            starts = _screened(landscape, random_starts(landscape, 12 * count, seed, 0.5), count)
        self.improve(np.vstack([small, starts]))

    def follow(self, hints: Sequence[Mapping[str, float]]) -> None:
        """Search from these points."""
        if hints:
            names = self.landscape.variables
            self.improve(np.array([[hint.get(name, 0.0) for name in names] for hint in hints]))

    def improve(self, starts: np.ndarray) -> None:
        """Descend from the starts, and keep what is no worse than before."""
        landscape = self.landscape
        with np.errstate(all="ignore"):
            if self.discrete:
                found = self._cube.search(starts, self.deadline)
            else:
                found = landscape.descend(starts, self.deadline, steps=60, far=_FAR)
                found = landscape.completed(found[:, : len(landscape.free)])
            found = np.vstack([self.points, found[self._feasible(found)]])
            values, sizes = (
                part[:, 0] * self._scale for part in landscape.cost.with_magnitudes(found)
            )
        if not np.isfinite(values).any():
            return
        best = np.nanargmin(values + 1e-15 * sizes)
        noise = _SAME_VALUE * float(sizes[best]) + 1e-20 * self._scale
        points = found[values + 1e-15 * sizes <= values[best] + noise]
        points = distinct(points, 1e-3)[
            : 2 * _MOST_MINIMISERS if self.discrete else _MOST_MINIMISERS
        ]
        if not np.array_equal(points, self.points):
            self.points, self.estimate, self.noise = points, float(values[best]), noise
            self._snap()

    def rational_values(self) -> Iterator[fmpq]:
        """What the minimum may be exactly, if the best points are the minimisers."""
        if self.zeros and self.upper is not None:
            yield self.upper
        elif len(self.points) and (guess := recognised(self.estimate, self._blur)) is not None:
            yield guess

    def _feasible(self, points: np.ndarray) -> np.ndarray:
        """Far out, a point can be close to the set and yet miss a constraint by its whole size."""
        landscape = self.landscape
        if not len(landscape.equal):
            return landscape.feasible(points)
        values, sizes = landscape.constraints.with_magnitudes(points)
        met = np.where(landscape.equal, np.abs(values), -values) <= 1e-8 * (sizes + 1)
        return met.all(axis=1) & (self.discrete or landscape.feasible(points))

    def _snap(self) -> None:
        """Find exact points: the minimisers that are rational, or else one close to the first."""
        landscape, first = self.landscape, self.points[0]
        self.zeros = []
        if self.discrete and self._cube.unconstrained:
            vertices = [*map(self._cube.vertex, self.points)]
            self._note(vertices[0], is_minimiser=False)
            self.zeros = vertices  # a tie in floats alone would only make a certificate fail
            return
        for point in self.points:
            if time.monotonic() > self.deadline and self.point is not None:
                return
            if (exact := self._rational(point)) is not None:
                self._note(exact, is_minimiser=True)
        if (
            not self.zeros
            and (solved := _stationary(landscape, first))
            and self._snapper.feasible(solved)
        ):
            self._note(solved, is_minimiser=True)
        for exact in () if self.zeros else self._near(first):
            if float(self._note(exact, is_minimiser=False)) <= self.estimate + self.noise:
                break

    def _near(self, point: np.ndarray) -> Iterator[Point]:
        """Exact points ever further away. Decimals come first, as the cheapest to check."""
        free = self.landscape.free
        digits = 12 - math.ceil(math.log10(np.abs(point).max(initial=1e-30)))
        step = fmpq(10) ** -digits
        counts = np.rint(point / float(step)).astype(int).tolist()
        if decimal := self._snapper.feasible(
            {v: n * step for v, n in zip(free, counts, strict=False)}
        ):
            yield decimal
        yield from self._snapper.near(point, (1e-12, 1e-9, 1e-6, 1e-3))

    def _rational(self, point: np.ndarray) -> Point | None:
        """A point so simple that it is taken for the minimiser itself, not for a neighbour."""
        tolerances = (1e-13,) if self.discrete else (0.3, 0.03, 1e-3, 1e-5, 1e-8, 1e-11)
        for exact in self._snapper.near(point, tolerances, push=False):
            floats = self._snapper.floats(exact)
            value = self.landscape.cost(floats[None])[0, 0] * self._scale
            height = max((int(x.q) for x in exact.values()), default=1)
            distance = np.abs(floats - point).max(initial=0)
            simple = height <= 30 or (height < 10**7 and height**2 * distance < 1e-4)
            if self.discrete or (simple and value <= self.estimate + self._blur):
                return exact
        return None

    def _note(self, point: Point, is_minimiser: bool) -> fmpq:
        value = self._value(point)
        if self.upper is None or value < self.upper:
            self.upper, self.point, self.zeros = value, point, []
        if is_minimiser and value == self.upper and point not in self.zeros:
            self.zeros.append(point)
            self.point = self.zeros[0]
        return value

    def _value(self, point: Point) -> fmpq:
        setting, objective = self.landscape.setting, self.landscape.objective
        if setting.definitions:
            return Witness(setting, point).enclose(objective)[1]
        return value_at(objective, point)


def _screened(landscape: Landscape, starts: np.ndarray, count: int) -> np.ndarray:
    """The most promising of many starts, after gradient steps, which cost far less than Newton's.

    The step lengths are Barzilai and Borwein's, kept within a share of the point's size.
    """
    if not len(starts):
        return starts
    with np.errstate(all="ignore"):
        points, slopes = starts, landscape.cost.jacobian(starts)[:, 0]
        rates = np.full(len(points), np.inf)
        for _ in range(_SCREENING_STEPS):
            reach = (0.1 + 0.4 * np.linalg.norm(points, axis=1)) / np.linalg.norm(slopes, axis=1)
            step = np.nan_to_num(-np.fmin(rates, reach)[:, None] * slopes)
            points, before = points + step, slopes
            slopes = landscape.cost.jacobian(points)[:, 0]
            rates = np.vecdot(step, step) / np.maximum(np.vecdot(step, slopes - before), 0)
        values = landscape.cost(points)[:, 0]
    return distinct(points[np.argsort(values, kind="stable")], 0.05)[:count]


def _stationary(landscape: Landscape, point: np.ndarray) -> Point | None:
    """For a quadratic program: the exact solution of the optimality conditions near the point."""
    objective, names = landscape.objective, landscape.variables
    relations = [h.relation for h in landscape.setting.given if h.relation.op != "!="]
    if objective.size()[0] > 2 or any(r.poly.size()[0] > 1 for r in relations) or len(names) > 200:
        return None
    values, sizes = (part[0] for part in landscape.constraints.with_magnitudes(point[None]))
    active = [
        r.poly for r, gap in zip(relations, values - 1e-9 * (1 + sizes), strict=True) if gap <= 0
    ]
    # The Lagrangian is a quadratic in the variables and the multipliers; its gradient is linear.
    lagrangian = objective + Poly.sum(g * Poly({(f"~{n}",): 1}) for n, g in enumerate(active))
    unknowns = [*names, *(f"~{n}" for n in range(len(active)))]
    index = {name: n for n, name in enumerate(unknowns)}
    system = fmpq_mat(len(index), len(index) + 1)
    for monomial, c in lagrangian.terms.items():
        for n, name in enumerate(monomial):
            system[index[name], index[monomial[1 - n]] if len(monomial) == 2 else len(index)] += c
    echelon, rank = system.rref()
    solution = [*(simplest(value, 1e-6) for value in point), *[fmpq()] * len(active), fmpq(1)]
    for row in echelon.tolist()[:rank]:
        (pivot, _), *rest = ((n, c) for n, c in enumerate(row) if c)
        solution[pivot] = -sum((c * solution[n] for n, c in rest), fmpq())
    return dict(zip(names, solution, strict=False))
