"""Good feasible points by local search: the best cases for w and the best w for them, in turn.

A point gives the upper bound, the ceiling that strengthens the relaxation, and its frame.
"""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce

import numpy as np
from flint import fmpq

from sosproof.kernel import numbers
from sosproof.kernel.errors import InputError
from sosproof.kernel.psd import is_psd
from sosproof.programs.rows.assignment import best_cases
from sosproof.programs.rows.calculus import expansion, newton_step, onto_quadric, solve_linear
from sosproof.programs.rows.forms import (
    Form,
    Model,
    Point,
    approximate,
    derivatives,
    exact,
    matrix,
    powers,
    reciprocal_scale,
    typical_scale,
    zeros,
)
from sosproof.programs.rows.frame import Frame, frame_around, frame_at

UNBOUNDED = "the objective is unbounded below; add a constraint on the variables"

_STARTS = 200
_FEW_STARTS = 30  # when each step takes a constrained solve
_ROUNDS = 30
_FEASIBLE = 1e-7
_RUNAWAY = 10**20  # a fall by this factor, with room to go as far again, is taken to be endless
_MARGIN = 1e-10  # an inequality is met with this to spare, so that it holds exactly


def find_point(model: Model, start: np.ndarray | None, deadline: float) -> Point | None:
    """The best point found from `start`, or else from many random starts."""
    if start is not None:
        return improve(model, start) or find_point(model, None, deadline)
    objective = model.objective
    blend = objective.shared + objective.rows.sum(axis=(0, 1)) / objective.rows.shape[1]
    w = newton_step(blend, objective.degree, zeros(model.variables))
    unit = abs(blend @ powers(w, objective.degree)) or fmpq(1)
    search = LocalSearch(model, frame_at(model, blend, w, unit), unit)
    if (best := search.descend_from(search.random_starts(), deadline)) is None:
        return None
    for _ in range(5):
        # Wild rows can make a frame so coarse that floats do not tell the good fits apart.
        coarse, search = search.unit, LocalSearch.around(model, best)
        if search.unit > coarse / 10**6:
            break
        best = better(best, search.descend_from(search.random_starts(), deadline))
    return better(best, search.descend_from([search.locate(best.shared)]))


def better(old: Point, new: Point | None) -> Point:
    """The point with the lower value, but an exactly feasible one before any other."""
    return min(old, new or old, key=lambda point: (not point.feasible, point.value))


def falls_forever(model: Model, point: Point) -> bool:
    """Whether w is free, and the point's cases leave a quadratic in it that has no minimum."""
    objective = model.objective
    if objective.degree > 2 or any(c.form.degree for c in model.constraints):
        return False
    polynomial = objective.at(point.cases)
    stationary = newton_step(polynomial, objective.degree, point.shared)
    gradient, hessian = expansion(polynomial, objective.degree, stationary)
    return bool(gradient.any()) or not is_psd(matrix(hessian))


def improve(model: Model, w: np.ndarray) -> Point | None:
    """The local optimum that is reached from w."""
    values = [
        (form.shared @ (at := powers(w, form.degree)), form.rows @ at) for form in model.forms
    ]
    scaled = [
        (approximate(np.array([shared * scale]))[0], approximate(rows * scale))
        for shared, rows in values
        for scale in [typical_scale(rows)]
    ]
    if (cases := best_cases(model, scaled)) is None:
        return None
    given = _exact_point(model, w, cases)
    search = LocalSearch.around(model, given)
    found = search.descend_from([search.locate(w)])
    return better(given, found) if given.feasible else found


class LocalSearch:
    """The program in floats, in one frame."""

    def __init__(self, model: Model, frame: Frame, unit: fmpq) -> None:
        self.model, self.frame, self.unit = model, frame, unit
        self.forms: list[Form] = []
        for form in model.substitute(frame.outward).forms:
            scale = typical_scale(form.rows if form.rows.any() else form.shared[None])
            scale = scale if self.forms else reciprocal_scale(unit)
            shared, rows = approximate(form.shared * scale), approximate(form.rows * scale)
            self.forms.append(replace(form, shared=shared, rows=rows))
        self.limits = [
            (constraint, form)
            for constraint, form in zip(model.constraints, self.forms[1:], strict=True)
            if form.shared[1:].any() or form.rows[..., 1:].any()
        ]

    @staticmethod
    def around(model: Model, point: Point) -> LocalSearch:
        return LocalSearch(model, *frame_around(model, point))

    def locate(self, w: np.ndarray) -> np.ndarray:
        return approximate(self.frame.coordinates(w))

    def random_starts(self) -> Iterator[np.ndarray]:
        """The centre, then the best w for each of many handfuls of rows, or any w."""
        objective, rng = self.forms[0], np.random.default_rng(0)
        count, origin = len(objective.rows), np.zeros(objective.variables)
        yield origin
        # With an objective that ignores w, a row is suited by a w that satisfies its constraints.
        guides = [(1, objective), *((-1, form) for _, form in self.limits)]
        sign, guide = next((g for g in guides if g[1].rows[..., 1:].any()), guides[0])
        pool = sign * (guide.rows + guide.shared / count)[guide.rows[..., 1:].any(axis=2)]
        simple = objective.degree <= 2 and len(self.forms) <= 2 and not self.limits
        for n in range((_STARTS if simple else _FEW_STARTS) * bool(len(pool))):
            if not simple and n % 3 == 2:
                yield rng.normal(size=len(origin))  # a loss such as ⟨w, x⟩² is stationary only at 0
                continue
            handful = rng.choice(pool, min(len(pool), len(origin)), replace=False).sum(axis=0)
            yield _stationary(handful, guide.degree, rng.normal(size=len(origin)))

    def descend_from(self, starts: Iterable[np.ndarray], deadline: float = np.inf) -> Point | None:
        """The best local optimum. The first start is tried even when there is no time left."""
        found = []
        with np.errstate(all="ignore"):
            for u in starts:
                found += self._alternate(u)
                if time.monotonic() > deadline:
                    break
        if not found:
            return None
        _, u, cases = min(found, key=lambda candidate: candidate[0])
        point = _polished(self.model, self.frame.point(exact(u)), cases)
        if point.value < -_RUNAWAY * self.unit:
            further = _exact_point(self.model, self.frame.point(exact(u) * _RUNAWAY), cases)
            if further.feasible and further.value < 2 * point.value:
                raise InputError(UNBOUNDED)
        return point

    def _alternate(self, u: np.ndarray) -> list[tuple[float, np.ndarray, np.ndarray]]:
        """The feasible points on the way down."""
        found, seen = [], set()
        for _ in range(_ROUNDS):
            values = [(f.shared @ (at := powers(u, f.degree)), f.rows @ at) for f in self.forms]
            if not np.isfinite(u).all() or (cases := best_cases(self.model, values)) is None:
                break
            if cases.tobytes() in seen:
                break
            seen.add(cases.tobytes())
            u = self._best_w(cases, u)
            value = self.forms[0].at(cases) @ powers(u, self.forms[0].degree)
            if np.isfinite(value) and self._violation(cases, u) <= _FEASIBLE:
                found.append((value, u, cases))
        return found

    def _conditions(self, cases: np.ndarray) -> Iterator[tuple[np.ndarray, int, bool]]:
        """What the constraints ask of w: polynomials, their degree, and whether they must be 0."""
        for constraint, form in self.limits:
            polynomials = _instances(form, constraint.per_row, cases)
            yield polynomials, form.degree, constraint.equality

    def _violation(self, cases: np.ndarray, u: np.ndarray) -> float:
        worst = 0.0
        for polynomials, degree, equality in self._conditions(cases):
            values = polynomials @ powers(u, degree)
            worst = max(worst, (abs(values) if equality else -values).max())
        return worst

    def _best_w(self, cases: np.ndarray, u: np.ndarray) -> np.ndarray:
        polynomial, degree = self.forms[0].at(cases), self.forms[0].degree
        if degree <= 2 and not self.limits:
            return _stationary(polynomial, degree, u)
        from scipy.optimize import minimize

        conditions = []
        for polynomials, order, equality in self._conditions(cases):
            varying = polynomials[polynomials[:, 1:].any(axis=1)]
            varying[:, 0] -= 0 if equality else _MARGIN
            if len(varying):
                kind = "eq" if equality else "ineq"
                conditions.append({"type": kind, **_callbacks(varying, order, len(u))})
        trail = [u]
        last = minimize(
            x0=u,
            callback=lambda u: trail.append(u.copy()),
            method="SLSQP",
            constraints=conditions,
            options={"ftol": 1e-12},
            **_callbacks(polynomial, degree, len(u)),
        ).x
        # On an objective that falls forever, floats overflow. The steps before that show the fall.
        return next((v for v in (*trail[1:], last) if polynomial @ powers(v, degree) < -1e30), last)


def _instances(form: Form, per_row: bool, cases: np.ndarray) -> np.ndarray:
    """A constraint's polynomials in w: one for each row, or a single one."""
    return form.rows[np.arange(len(cases)), cases] if per_row else form.at(cases)[None]


def _callbacks(polynomials: np.ndarray, degree: int, variables: int) -> dict:
    slopes = derivatives(polynomials, variables, degree)
    return {
        "fun": lambda u: polynomials @ powers(u, degree),
        "jac": lambda u: slopes @ powers(u, max(degree - 1, 0)),
    }


def _stationary(polynomial: np.ndarray, degree: int, u: np.ndarray) -> np.ndarray:
    """Newton's method in floats. One step is enough for a quadratic."""
    for _ in range(1 if degree <= 2 else 10):
        gradient, hessian = expansion(polynomial, degree, u)
        if not np.isfinite(hessian + gradient).all():
            break
        u = u - np.linalg.lstsq(hessian, gradient)[0]
    return u


def _exact_point(model: Model, w: np.ndarray, cases: np.ndarray) -> Point:
    feasible = not any(
        c.violated(_instances(c.form, c.per_row, cases) @ powers(w, c.form.degree)).any()
        for c in model.constraints
    )
    value = model.objective.at(cases) @ powers(w, model.objective.degree)
    return Point(w, cases, value, feasible)


def _polished(model: Model, w: np.ndarray, cases: np.ndarray) -> Point:
    """The best of a few exact points near w, since floats miss equalities and minima."""
    simple = (numbers.fraction(entry).limit_denominator(10**4) for entry in w)
    candidates = [w, np.array([numbers.exact(entry) for entry in simple])]
    if model.objective.degree == 2:
        candidates.append(newton_step(model.objective.at(cases), 2, w))
    tight = [
        polynomial
        for c in model.constraints
        if c.form.degree == 1
        for polynomial in _instances(c.form, c.per_row, cases)
        if c.equality or polynomial @ powers(w, 1) < 0
    ]
    if tight:
        candidates.append(solve_linear(np.array(tight), w))
    for constraint in model.constraints:
        if constraint.equality and constraint.form.degree == 2 and not constraint.per_row:
            candidates += onto_quadric(constraint.form.at(cases), w)
    first, *others = (_exact_point(model, candidate, cases) for candidate in candidates)
    return reduce(better, (point for point in others if point.feasible), first)
