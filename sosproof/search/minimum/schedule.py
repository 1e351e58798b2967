"""`minimize`: local search from above, and relaxations of rising degree from below."""

import math
import os
import time
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
from flint import fmpq

from sosproof.algebra.convert import Formula, is_term, to_objective
from sosproof.clock import deadline_after, seconds_left
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.errors import InputError, LimitExceeded
from sosproof.kernel.kinds import Inequality, Minimum
from sosproof.kernel.numbers import fraction
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.statement import FALSE, Relation, Statement
from sosproof.search.levels import LARGE, Level, checked_products, checked_tolerance, shortest_below
from sosproof.search.minimum.chart import Chart
from sosproof.search.minimum.crossing import Crossing, crossing
from sosproof.search.minimum.incumbent import Incumbent
from sosproof.search.minimum.result import Optimum, Status
from sosproof.search.minimum.rung import Bound, Rung
from sosproof.search.minimum.shapes import Shape, Sparsity, shapes
from sosproof.search.minimum.shor import Shor
from sosproof.search.points.numeric import scale
from sosproof.search.points.snap import recognised
from sosproof.search.problem import Known
from sosproof.search.pseudo import PseudoExpectation, UnknownMoment
from sosproof.solvers.sdpa import write_sdpa
from sosproof.solvers.solve import solver_name

_FLOOR = 1e-3  # the tolerance is relative to at least this share of the largest coefficient
_PROVER_VARIABLES = 8  # multipliers and case splits are out of reach with more
_PROVER_SECONDS = 5.0


def minimize(
    objective: Formula,
    assume: Formula | Iterable[Formula] = (),
    *,
    degree: int | None = None,
    sparsity: Sparsity = "auto",
    tolerance: float = 1e-6,
    solver: str | None = None,
    time_limit: float | None = 30,
) -> Optimum:
    """Proved bounds on the least value of `objective` where the hypotheses hold.

    Args:
        objective: Text or a sympy expression. It may use division, sqrt, abs, min and max.
        assume: The hypotheses.
        degree: Use only relaxations of this degree. By default it rises until the bounds meet.
        sparsity: "auto", "dense", "correlative" or "term".
        tolerance: The relative gap between the bounds at which to stop.
        solver: A solver's name, such as "MOSEK". The default depends on the problem alone.
        time_limit: Seconds, after which the best bounds so far are returned; None for no limit.
    """
    deadline = deadline_after(time_limit)
    setting, poly = _read(objective, assume)
    search = _Search(setting, poly, checked_tolerance(tolerance), solver_name(solver), deadline)
    return search.run(degree, sparsity)


def write_relaxation(
    path: str | os.PathLike[str],
    objective: Formula,
    assume: Formula | Iterable[Formula] = (),
    *,
    degree: int | None = None,
    products: int = 1,
    sparsity: Sparsity = "dense",
) -> None:
    """Write a relaxation in SDPA format. The file's optimal value is its lower bound.

    For a claim p ≥ 0, give p as the objective. The default degree is the least possible.
    `products` is the most hypotheses that a certificate multiplies together.
    """
    setting, poly = _read(objective, assume)
    variables = sorted(poly.atoms.union(*(h.relation.poly.atoms for h in setting.given)))
    chart = Chart(poly, [*map(Known.assumed, setting.given)], variables)
    shape = next(shapes(chart, degree, sparsity, math.inf))
    rung = Rung(chart, replace(shape, products=checked_products(products)), None, math.inf)
    write_sdpa(rung.relaxation.sdp, path)


def _read(objective: Formula, assume: Formula | Iterable[Formula]) -> tuple[Statement, Poly]:
    if isinstance(objective, str) and not is_term(objective):
        raise InputError(
            "the objective is an expression such as 'x**2 + y'; to prove a claim, use prove"
        )
    setting, poly = to_objective(objective, assume)
    for p in (poly, *(h.relation.poly for h in setting.given)):
        if p.size()[1] > 300 and not fmpq(10) ** -100 < scale(p) < fmpq(10) ** 100:
            raise LimitExceeded(
                "a formula's largest coefficient is outside 1e-100 to 1e100: rescale it"
            )
    return setting, poly


class _Search:
    """The two bounds of one problem, as they improve."""

    def __init__(
        self,
        setting: Statement,
        objective: Poly,
        tolerance: float,
        solver: str | None,
        deadline: float,
    ) -> None:
        self.setting, self.objective = setting, objective
        self.tolerance, self.solver, self.deadline = tolerance, solver, deadline
        self.best = Incumbent(setting, objective, deadline)
        self.bound: Bound | None = None
        self.dual: Callable[[], PseudoExpectation | None] | None = None
        self.level = -math.inf  # the best value of a relaxation, in floats
        self.degree = 0  # the highest that was tried
        self.sparse = False  # whether the last one was
        self.tried: set[Hashable] = set()
        self.unproved: list[tuple[Rung, Level]] = []
        self.explored = self.seems_empty = False

    def run(self, degree: int | None, sparsity: Sparsity) -> Optimum:
        """Climb until the bounds meet, and have the kernel check them."""
        best = self.best
        chart = Chart(
            self.objective, [*map(Known.assumed, self.setting.given)], best.landscape.variables
        )
        ladder = shapes(chart, degree, sparsity, self.deadline)
        domains = self._prove(None, math.inf) if self.setting.definitions else ()
        best.explore(0.01)
        if domains is None:
            return self._result(
                (),
                "The objective or a hypothesis may be undefined: assume that "
                "each divisor is not zero and each radicand is non-negative.",
            )
        centred = None if best.runs_off else chart.centred(best.points)
        for shape in ladder:
            for view in (centred, chart):
                if view is not None and not self._closed():
                    with suppress(*(LimitExceeded,) if self.degree else ()):
                        if self._by_shor(view, shape) or self._climb(
                            Rung(view, shape, self.solver, self.deadline)
                        ):
                            break
            if self.seems_empty and (proofs := self._prove(FALSE, _PROVER_SECONDS)):
                claim = replace(self.setting, claims=(FALSE,))
                return Optimum(
                    "infeasible", certificate=Certificate.checked(Inequality(claim, proofs))
                )
            if (
                self._closed()
                or best.runs_off
                or self.seems_empty
                or not seconds_left(self.deadline)
            ):
                break
        self._certify_best()
        if degree is None and len(chart.variables) <= _PROVER_VARIABLES and not best.runs_off:
            self._ask_prover()
        return self._result(domains, self._reason(degree))

    def _by_shor(self, chart: Chart, shape: Shape) -> bool:
        """The direct route for large quadratic problems. False if the general one may do better."""
        best = self.best
        if not (Shor.applies(chart, shape) and len(best.points)):
            return False
        shor, loss = Shor(chart), self._loss(best.estimate)
        if not (
            bound := shor.bound(chart.radius(best.points), 2 * loss, self.solver, self.deadline)
        ):
            return False
        self._offer(bound)
        self.degree, self.level, self.dual = 2, float(bound.value), shor.dual
        if not best.discrete:
            self._follow(self.level)
        return not (self._closed() and best.zeros)

    def _climb(self, rung: Rung) -> bool:
        """Improve both bounds with one relaxation. False if another chart may do better."""
        best, first = self.best, not self.degree
        if (layout := rung.layout) in self.tried:
            return True
        self.tried.add(layout)
        if 30 * rung.seconds + 1 > min(seconds_left(self.deadline), 10):
            self._certify_best()
        if self._is_tight(rung):
            return True
        if not first and rung.seconds > min(seconds_left(self.deadline) / 2, 60):
            return True
        self.degree, self.sparse = max(self.degree, rung.shape.degree), bool(rung.shape.sparsity)
        level = rung.solve(best.points, self._loss(best.estimate if len(best.points) else 0.0) / 2)
        if level.x is None:
            self.seems_empty = level.answer.status == "unbounded" and best.point is None
            return level.answer.status in ("infeasible", "time_limit") or self.seems_empty
        value = -level.value
        if self.bound and value <= self.level + self._loss(value):
            return True
        self.level, self.dual = value, partial(rung.dual, level)
        self._follow(value)
        if self.bound and rung.seconds <= LARGE and value < best.estimate - 10 * self._loss(value):
            self.unproved.append((rung, level))  # the next relaxation may well do better
            return True
        return self._certify(rung, level)

    def _certify_best(self) -> None:
        """Prove the best of the levels that were put off."""
        while self.unproved:
            rung, level = self.unproved.pop()
            if (self.bound and float(self.bound.value) >= -level.value) or self._certify(
                rung, level
            ):
                self.unproved.clear()

    def _certify(self, rung: Rung, level: Level) -> bool:
        """Prove a bound from a level in floats. False if it falls clearly short of the level."""
        value = -level.value
        self._offer(bound := self._exactly(rung, level) or rung.below(level, self._loss(value)))
        return bound is not None and value - float(bound.value) <= 3 * self._loss(value)

    def _is_tight(self, rung: Rung) -> bool:
        """Try to prove that the best points are the minimisers, which is cheaper than a solve."""
        best = self.best
        hopeless = best.discrete and rung.shape.degree <= 2
        if hopeless or self.solver or not (rung.seconds > LARGE or rung.shape.sparsity):
            return False
        while len(points := best.points):
            value = next(best.rational_values(), fmpq(*best.estimate.as_integer_ratio()))
            zeros = best.zeros if not self.setting.definitions else []
            if bound := rung.from_minimisers(points, zeros, value, self._loss(best.estimate)):
                self.degree, self.dual = rung.shape.degree, partial(rung.distribution, points)
                self._offer(bound)
                return True
            before = best.estimate
            if rung.seconds > 5 * LARGE:
                self._explore()
            if len(best.points) <= len(points) and best.estimate >= before - best.noise:
                break
        return False

    def _explore(self) -> None:
        """A second and longer local search, once."""
        if not self.explored:
            self.explored = True
            self.best.explore(0.05, seed=1)

    def _follow(self, value: float) -> None:
        """Search from the moments: their atoms if they have any, and Gaussian samples."""
        best = self.best
        if self.dual is None or (moments := self.dual()) is None:
            return
        hints = moments.minimizers()
        with suppress(UnknownMoment):
            if not hints or best.estimate > value + self._loss(value):
                hints.append({name: float(mean) for name, mean in moments.mean.items()})
                count = 16 if best.landscape.seconds(16) < 0.2 else 1
                hints += [
                    dict(zip(moments.variables, row, strict=True)) for row in moments.sample(count)
                ]
        best.follow(hints)
        if best.estimate > value + self._loss(value):
            self._explore()

    def _exactly(self, rung: Rung, level: Level) -> Bound | None:
        """The relaxation's own value, if it is recognised as a rational and has a certificate."""
        value, loss = -level.value, max(self._loss(level.value), level.error)
        attained = [v for v in self.best.rational_values() if abs(float(v) - value) <= 10 * loss]
        zeros = [] if self.setting.definitions else self.best.zeros
        if attained and zeros and (bound := rung.at_zeros(attained[0], zeros)):
            return bound
        exact = (
            attained[0] if attained else recognised(value, 1e-8 * max(abs(value), self.best.unit))
        )
        return rung.at(exact) if exact is not None and rung.seconds < 1 else None

    def _ask_prover(self) -> None:
        """A multiplier or a case split can prove what no flat relaxation does."""
        best, closed = self.best, self._closed()
        targets = list(best.rational_values())
        if len(best.points) and not closed:
            loss = self._loss(best.estimate)
            targets.append(shortest_below(best.estimate - loss, loss))
        for value in targets:
            if self.bound is None or value > self.bound.value:
                seconds = _PROVER_SECONDS / (10 if closed else 1)
                if proofs := self._prove(Relation(self.objective - value), seconds):
                    self._offer(Bound(value, proofs[-1]))
                    return

    def _prove(self, claim: Relation | None, seconds: float) -> tuple[Step, ...] | None:
        """Proofs that the definitions exist, and then of the claim."""
        from sosproof.search.goals import prove_goals

        statement = replace(self.setting, claims=() if claim is None else (claim,))
        deadline = min(self.deadline, time.monotonic() + (seconds if claim else _PROVER_SECONDS))
        return prove_goals(statement, solver=self.solver, deadline=deadline)

    def _offer(self, bound: Bound | None) -> None:
        if bound is not None and (self.bound is None or bound.value > self.bound.value):
            self.bound = bound

    def _loss(self, value: float) -> float:
        """How much a bound near this value may give up in order to be rounded."""
        return self.tolerance / 4 * max(abs(value), _FLOOR * min(self.best.unit, 1.0))

    def _closed(self) -> bool:
        """Whether the lower bound has reached the best point, which need not be rational."""
        if self.bound is None or not len(self.best.points):
            return False
        upper = min(
            self.best.estimate, math.inf if self.best.upper is None else float(self.best.upper)
        )
        return upper - float(self.bound.value) <= 4 * self._loss(upper)

    def _reason(self, degree: int | None) -> str:
        if self._closed():
            return (
                "The lower bound is attained in floats, at `minimizers`, but no point there was "
                "proved to meet the hypotheses: remove any equality that the others imply."
            )
        if self.best.runs_off:
            return "The objective seems to have no lower bound."
        if not seconds_left(self.deadline) or not self.degree:
            return "The time limit stopped the search: raise time_limit."
        found = "leave this gap" if self.bound else "give no lower bound"
        advice = "a higher degree" if degree is not None else "a higher degree or time_limit"
        other = 'sparsity="dense"' if self.sparse else "bounds on the variables"
        return f"Relaxations up to degree {self.degree} {found}: try {advice}, or {other}."

    def _result(self, domains: tuple[Step, ...], reason: str) -> Optimum:
        best, bound = self.best, self.bound
        point = None if best.point is None else {v: fraction(x) for v, x in best.point.items()}
        content = Minimum(self.setting, self.objective, point=point)
        if box := self._crossing():
            content, point = replace(content, point=box.centre, directions=box.directions), None
        if bound is None and content.point is None:
            return Optimum("undecided", reason=reason, _dual=self.dual)
        if bound is not None:
            content = replace(content, lower=fraction(bound.value), proofs=(*domains, bound.proof))
        certificate = Certificate.checked(content)
        lower, upper = certificate.verified.lower, certificate.verified.upper
        status = self._status(lower, upper)
        rows = best.points.tolist() if self._closed() else []
        minimizers = tuple(dict(zip(best.landscape.free, row, strict=False)) for row in rows)
        reason = "" if status in ("exact", "tight") else reason
        return Optimum(status, lower, upper, point, minimizers, certificate, reason, self.dual)

    def _crossing(self) -> Crossing | None:
        """A box around the best point, if no rational point is nearly as good."""
        best = self.best
        attained = math.inf if best.upper is None else float(best.upper)
        if not len(best.points) or attained <= best.estimate + self._loss(best.estimate):
            return None
        with np.errstate(all="ignore"):
            box = crossing(best.landscape, best.points[0])
        return box if box and float(box.upper) < attained else None

    def _status(self, lower: Fraction | None, upper: Fraction | None) -> Status:
        if lower is None:
            return "undecided"
        if upper is None or upper - lower > 4 * self._loss(float(upper)):
            return "bounded"
        return "exact" if lower == upper else "tight"
