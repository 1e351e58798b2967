"""Local minimisation of a polynomial on a semialgebraic set, from many starts at once.

Iterates stay feasible. Each takes a damped Newton step along the active constraints and is then
projected back, so nothing depends on how the constraints are scaled.
"""

import math
import time
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from flint import fmpq

from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import Relation, Statement
from sosproof.search.points.numeric import Polynomials, scale
from sosproof.search.problem import is_form

_FEASIBLE = 1e-11  # a violation, relative to the size of a constraint's terms
_ROUNDING = 1e-14
_FAR = 1e12
_SMALL = np.array([0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, 10, -10, 0.25])
_FUNCTIONS: dict[str, np.ufunc] = {
    "inv": np.reciprocal,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
}
MAX_VARIABLES = 1500  # Newton's method is dense


class Landscape:
    """An objective under a setting's hypotheses, in floats. A strict inequality counts as weak.

    A point lists the free variables, then the defined ones. When everything is homogeneous and
    `projective` is set, points stay on a sphere, away from the trivial zero.
    """

    def __init__(self, setting: Statement, objective: Poly, projective: bool = False) -> None:
        self.setting, self.objective = setting, objective
        defined = [definition.name for definition in setting.definitions]
        self.free = sorted({*setting.variables, *objective.atoms} - {*defined})
        self.variables = self.free + defined
        relations = [h.relation for h in setting.given if h.relation.op != "!="]
        forms = (objective, *(relation.poly for relation in relations))
        self.projective = projective and bool(self.free) and all(map(is_form, forms))
        if self.projective:
            sphere = Poly({(name, name): 1 for name in self.variables}) - len(self.variables)
            relations.append(Relation(sphere, "=="))
        self.equal = np.array([relation.op == "==" for relation in relations], bool)
        self.constraints = Polynomials.of([r.poly for r in relations], self.variables)
        self.cost = Polynomials.of([objective], self.variables)

    def completed(self, free_values: np.ndarray) -> np.ndarray:
        """The points with their defined variables computed; NaN where one does not exist."""
        points = np.zeros((len(free_values), len(self.variables)))
        points[:, : len(self.free)] = free_values
        for column, definition in enumerate(self.setting.definitions, len(self.free)):
            first, *rest = self._arguments[column - len(self.free)](np.nan_to_num(points)).T * [
                [float(min(scale(p), fmpq(10) ** 300))] for p in definition.arguments
            ]
            with np.errstate(all="ignore"):
                if definition.function == "root":
                    points[:, column] = first ** (1 / definition.order)
                else:
                    points[:, column] = _FUNCTIONS[definition.function](first, *rest)
        return points

    def restored(self, points: np.ndarray, steps: int, margin: float = 0.0) -> np.ndarray:
        """Points moved onto the set by Gauss–Newton, and a relative `margin` inside it."""
        points, moving = points.copy(), np.arange(len(points))
        held = np.tile(self.equal, (len(points), 1))
        for _ in range(steps if len(self.equal) else 0):
            state = self._state(points[moving])
            values = state.values - margin * state.sizes * ~self.equal
            violated = np.where(self.equal, np.abs(values), -values) > _ROUNDING * 30 * state.sizes
            # What was met a step ago stays met, or a corner is approached in a slow zigzag.
            rows = violated | held[moving]
            held[moving] = violated | self.equal
            go = violated.any(axis=1) & np.isfinite(values).all(axis=1)
            if not go.any():
                break
            moving, normals = moving[go], (state.normals * rows[:, :, None])[go]
            points[moving] -= np.matvec(_inverse(normals), (values * rows)[go])
        return points

    def feasible(self, points: np.ndarray, tolerance: float = _FEASIBLE) -> np.ndarray:
        """Whether each point meets the constraints, up to rounding."""
        if not len(self.equal):
            return np.isfinite(points).all(axis=1)
        values, _, sizes, _ = self._state(points)
        return (np.where(self.equal, np.abs(values), -values) <= tolerance * sizes).all(axis=1)

    def descend(
        self,
        starts: np.ndarray,
        deadline: float,
        steps: int = 40,
        enough: float = -math.inf,
        far: float = _FAR,
    ) -> np.ndarray:
        """Local minimisers, lowest first. Stops once a value is clearly below `enough`.

        No step leads to a coordinate larger than `far`.
        """
        if not 0 < len(self.variables) <= MAX_VARIABLES:
            return starts
        with np.errstate(all="ignore"):
            points = self.restored(starts, 25)
            near = np.abs(points).max(axis=1) <= far * np.abs(starts).max(axis=1, initial=1.0)
            points = points[self.feasible(points) & near]
            values, sizes = (part[:, 0] for part in self.cost.with_magnitudes(points))
            radii = np.abs(points).max(axis=1, initial=0.0) + 1e-3
            moving = np.flatnonzero(np.isfinite(values))
            for _ in range(steps):
                done = (values + 1e-9 * sizes < enough).any()
                if done or not len(moving) or time.monotonic() > deadline:
                    break
                step = self._newton_step(points[moving], radii[moving])
                trial = self.restored(points[moving] + step, 6)
                new, size = (part[:, 0] for part in self.cost.with_magnitudes(trial))
                better = self.feasible(trial) & (new <= values[moving] + _ROUNDING * size)
                better &= np.abs(trial).max(axis=1) <= far
                length, reach = np.linalg.norm(step, axis=1), np.abs(points[moving]).max(axis=1)
                radii[moving] = np.where(better, np.minimum(3 * radii[moving], far), length / 3)
                moved = moving[better]
                points[moved], values[moved], sizes[moved] = (
                    trial[better],
                    new[better],
                    size[better],
                )
                moving = moving[(length > 1e-10 * reach + 1e-30) & (reach < 0.9 * far)]
        return points[np.argsort(values, kind="stable")]

    def seconds(self, count: int, steps: int = 25) -> float:
        """A forecast, from sizes alone, of `descend` on `count` starts."""
        width, rows = len(self.variables), len(self.equal)
        polys = (self.objective, *(h.relation.poly for h in self.setting.given))
        terms = sum(len(m) + 1 for poly in polys for m in poly.terms)
        each = 1e-8 * terms + 2e-7 * width * (width + 2 * rows) + 1e-9 * width**2 * (width + rows)
        return steps * ((8e-4 if rows else 2e-4) + count * each)

    def _newton_step(self, points: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """A step of at most the radius, which treats negative curvature as positive."""
        gradient = self.cost.jacobian(points)[:, 0]
        hessian = self.cost.hessian(points, np.ones((len(points), 1)))
        if len(self.equal):
            values, normals, sizes, lengths = self._state(points)
            active = self.equal | (values <= 1e-8 * sizes)
            for attempt in range(3):
                rows = normals * active[:, :, None]
                inverse = _inverse(rows)
                multipliers = np.vecmat(gradient, inverse)
                released = active & ~self.equal & (multipliers < 0)
                if attempt == 2 or not released.any():
                    break
                active &= ~released
            tangent = np.eye(points.shape[1]) - inverse @ rows
            hessian -= self.constraints.hessian(points, multipliers / lengths)
            across = np.abs(hessian).max(axis=(1, 2)) + np.abs(gradient).max(axis=1) / radii
            hessian = tangent @ hessian @ tangent + across[:, None, None] * (inverse @ rows)
            gradient = np.matvec(tangent, np.matvec(tangent, gradient))
        curvatures, axes = np.linalg.eigh(np.nan_to_num(hessian, posinf=0.0, neginf=0.0))
        damping = np.linalg.norm(gradient, axis=1) / radii + 1e-300
        return -np.matvec(axes, np.vecmat(gradient, axes) / (np.abs(curvatures) + damping[:, None]))

    def _state(self, points: np.ndarray) -> _State:
        values, magnitudes = self.constraints.with_magnitudes(points)
        jacobian = self.constraints.jacobian(points)
        lengths = np.sqrt(np.square(jacobian).sum(axis=2)) + 1e-100
        sizes = magnitudes / lengths + np.abs(points).max(axis=1, initial=1e-6)[:, None]
        return _State(values / lengths, jacobian / lengths[:, :, None], sizes, lengths)

    @cached_property
    def _arguments(self) -> list[Polynomials]:
        return [Polynomials.of(d.arguments, self.variables) for d in self.setting.definitions]


class _State(NamedTuple):
    """The constraints at some points, each divided by the length of its gradient."""

    values: np.ndarray
    normals: np.ndarray
    sizes: np.ndarray
    lengths: np.ndarray


def random_starts(landscape: Landscape, count: int, seed: int, spread: float = 1.0) -> np.ndarray:
    """Points whose coordinates vary in size by factors of about e^spread. Half are positive."""
    rng = np.random.default_rng(seed)
    shape = count, len(landscape.free)
    sizes = np.exp(spread * (rng.normal(size=(count, 1)) + rng.normal(size=shape)) / 2)
    values = rng.normal(size=shape) * sizes
    values[::2] = np.abs(values[::2])
    return np.nan_to_num(landscape.completed(values), nan=1.0, posinf=1.0, neginf=-1.0)


@lru_cache(maxsize=32)
def small_points(width: int, entries: int = 80_000) -> np.ndarray:
    """Constant points and a seeded sample of a grid of small numbers, simplest first."""
    rng, rows = np.random.default_rng(0), min(100, entries // (4 * width + 1))
    choices = [np.repeat(np.arange(len(_SMALL))[:, None], width, axis=1)]
    choices += [rng.integers(top, size=(rows, width)) for top in (2, 3, 5, len(_SMALL))]
    grid = sorted(dict.fromkeys(map(tuple, np.vstack(choices).tolist())), key=sum)
    return _SMALL[np.array(grid, int)]


def distinct(points: np.ndarray, tolerance: float) -> np.ndarray:
    """The points without those that repeat an earlier one, within a relative tolerance."""
    kept: list[int] = []
    for n, point in enumerate(points):
        distances = np.abs(points[kept] - point).max(axis=1, initial=0.0)
        if not (distances <= tolerance * np.abs(point).max(initial=1.0)).any():
            kept.append(n)
    return points[kept]


def _inverse(rows: np.ndarray) -> np.ndarray:
    """The pseudo-inverse of each matrix of unit or zero rows, slightly damped."""
    count, width = rows.shape[1:]
    if count > width:
        return _inverse(rows.mT).mT
    return np.linalg.solve(rows @ rows.mT + 1e-13 * np.eye(count), rows).mT
