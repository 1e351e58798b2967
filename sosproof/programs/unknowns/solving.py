"""From a program's constraints to an exact solution: optimise in floats, pin, and round."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import repeat

import numpy as np
from flint import fmpq

from sosproof.clock import seconds_left
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.kinds import All, Inequality
from sosproof.kernel.numbers import fraction
from sosproof.kernel.poly import ONE, Poly
from sosproof.programs.unknowns.constraint import Affine, Constraint
from sosproof.programs.unknowns.polynomial import Polynomial
from sosproof.programs.unknowns.solution import Solution, Status
from sosproof.search.exact.facial import Outcome, forecast, solve_exactly
from sosproof.search.exact.rounding import Exact, round_point
from sosproof.search.levels import LARGE, Level, dual_of, shortest_below
from sosproof.search.minimum.chart import Chart
from sosproof.search.points.snap import recognised
from sosproof.search.pseudo import PseudoExpectation
from sosproof.search.relaxations.identity import Identity
from sosproof.search.relaxations.relaxation import Relaxation

_FLOOR = 1e-3  # the tolerance is relative to at least this, or less if all the numbers are small
_REASONS = {
    "infeasible": "No values give certificates of these degrees: "
    "raise a degree, or relax a constraint.",
    "unrounded": "There seems to be a solution in floats, but no rational one was found: "
    "give a constraint some slack, or raise its degree.",
    "gap": "No exact solution nearer to the solver's estimate was found: the optimum may not be "
    "attained, or the variables may need scaling.",
    "unbounded": "The solver finds that the objective has no bound. This is one exact solution.",
    "time_limit": "The time limit stopped the search: raise time_limit.",
    "failed": "The solver failed: scale the variables to about 1, or name another solver.",
}


@dataclass(frozen=True, eq=False)
class Compiled:
    """A program at one moment. It minimises `sense` × `objective`."""

    unknowns: Mapping[str, int]
    named: Mapping[str, Polynomial | np.ndarray]
    constraints: tuple[Constraint, ...]
    objective: Affine | None
    sense: int
    scaled: bool = False  # whether each constraint is written in variables of about unit size

    @cached_property
    def charts(self) -> list[Chart]:
        """The variables of each constraint."""
        return [c.scaled if self.scaled else c.plain for c in self.constraints]

    @cached_property
    def identities(self) -> list[Identity]:
        """One for each constraint."""
        return [
            *map(Constraint.identity, self.constraints, repeat(len(self.unknowns)), self.charts)
        ]

    @cached_property
    def relaxation(self) -> Relaxation:
        """The SDP, whose first entries are the unknowns."""
        if self.objective is None:
            return Relaxation(self.identities)
        costs = self.objective.coefficients(len(self.unknowns))
        return Relaxation(self.identities, [self.sense * c for c in costs])

    def solve(self, solver: str | None, deadline: float, tolerance: float) -> Solution:
        """An exact solution within the tolerance of the optimum, or the best that can be had."""
        found = []
        if any(c.scaled is not c.plain for c in self.constraints):
            found.append(replace(self, scaled=True)._solve(solver, deadline, tolerance))
            if found[0].certificate and not found[0].reason:
                return found[0]
        found.append(self._solve(solver, deadline, tolerance))
        return min(found, key=lambda s: (s.certificate is None, self.sense * (s.value or 0)))

    def _solve(self, solver: str | None, deadline: float, tolerance: float) -> Solution:
        objective, relaxation = self.objective, self.relaxation
        if objective is None or not objective.parts:
            return self._any(solve_exactly(relaxation, solver, deadline), "feasible")
        large = forecast(relaxation.sdp, solver, 1e-8) > LARGE
        margin = (
            tolerance / 30 / sum(map(len, relaxation.faces)) if large and relaxation.faces else 0.0
        )
        level = Level.of(relaxation, solver, deadline, margin)
        if level.x is None:
            if level.answer.status == "infeasible":
                return self._any(Outcome("infeasible"), "feasible")
            status: Status = "unbounded" if level.answer.status == "unbounded" else "feasible"
            outcome = solve_exactly(relaxation, solver, deadline)
            return self._any(outcome, status, _REASONS.get(status, _REASONS["failed"]))
        estimate = self.sense * level.value + float(objective.constant.terms.get((), 0))
        unit = np.abs(relaxation.sdp.b).max(initial=0) * np.abs(relaxation.sdp.c).max()
        allowed = tolerance * max(abs(estimate), _FLOOR * min(unit or 1.0, 1.0))
        exact = next(filter(None, self._attempts(level, estimate, allowed, solver, deadline)), None)
        outcome = Outcome("solved", exact) if exact else solve_exactly(relaxation, solver, deadline)
        solution = self._any(outcome, "feasible", _REASONS["gap"])
        if solution.value is not None and self.sense * (solution.value - estimate) <= allowed:
            solution = replace(solution, status="optimal", reason="")
        duals = {c: partial(self._dual, level, j) for j, c in enumerate(self.constraints)}
        return replace(solution, estimate=estimate, _duals=duals)

    def _dual(self, level: Level, j: int) -> tuple[float, PseudoExpectation | None]:
        """The dual of constraint j: its value on 1, and the functional divided by that."""
        degree, chart = self.constraints[j].degree, self.charts[j]
        mass = self.relaxation.moments(level.answer, j).get((), 0.0) * level.price
        inner = dual_of(self.relaxation, level.answer, j, degree)
        return mass, inner and chart.pulled_back(inner, inner.monomials(degree))

    def near(
        self, values: np.ndarray, reach: float, solver: str | None, deadline: float
    ) -> Solution:
        """An exact solution whose unknowns are within a relative `reach` of these floats."""
        size = float(np.abs(values).max(initial=1.0))
        simple = [recognised(value, min(reach, 1e-6) * size) for value in values.tolist()]
        pins = [self._compared(k, v, "==") for k, v in enumerate(simple) if v is not None]
        outcome = Outcome()
        for radius in [size * reach * share for share in (1e-3, 1e-2, 1e-1, 1)]:
            box = [
                self._compared(k, shortest_below(value - sign * radius / 2, radius / 2), ">=", sign)
                for k, value in enumerate(values.tolist())
                for sign in (1, -1)
            ]
            loose = [bound for n, bound in enumerate(box) if simple[n // 2] is None]
            for extra in ([*pins, *loose], box) if pins else (box,):
                if (outcome := self._with(extra, solver, deadline)).exact:
                    return self._any(outcome, "feasible")
        if outcome.status != "infeasible":
            return self._any(outcome, "feasible")
        return Solution(
            "undecided",
            reason="No solution lies that near: solve more accurately, or raise `reach`.",
        )

    def _attempts(
        self, level: Level, estimate: float, allowed: float, solver: str | None, deadline: float
    ) -> Iterator[Exact | None]:
        """The optimum itself if it is a simple fraction, then values ever further from it."""
        guess = recognised(estimate, max(1e-9 * max(abs(estimate), 1.0), 3 * level.error))
        if guess is not None:
            yield self._with([self._objective_at(guess)], solver, deadline).exact
        if level.margin and level.x is not None:
            exact = round_point(self.relaxation, level.x, deadline=deadline)
            if exact and abs(float(self._value(exact.unknowns) or 0) - estimate) <= allowed:
                yield exact
        for slack in (max(allowed, 3 * level.error) * factor for factor in (1, 30, 1e3, 1e5)):
            if seconds_left(deadline):
                target = -self.sense * shortest_below(-self.sense * estimate - slack / 2, slack / 2)
                yield self._with([self._objective_at(target)], solver, deadline).exact

    def _objective_at(self, value: fmpq) -> Constraint:
        objective = self.objective or Affine(Poly(), {})
        return Constraint(replace(objective, constant=objective.constant - value), "==")

    def _compared(self, unknown: int, value: fmpq, op: str, sign: int = 1) -> Constraint:
        return Constraint(Affine(Poly.of(-sign * value), {unknown: ONE * sign}), op)

    def _with(self, extra: Sequence[Constraint], solver: str | None, deadline: float) -> Outcome:
        more = [c.identity(len(self.unknowns), c.plain) for c in extra]
        return solve_exactly(Relaxation([*self.identities, *more]), solver, deadline)

    def _value(self, values: Sequence[fmpq]) -> fmpq | None:
        return None if self.objective is None else self.objective.at(values).value

    def _any(self, outcome: Outcome, status: Status, reason: str = "") -> Solution:
        """Have the kernel check an exact solution, or say why there is none."""
        if outcome.exact is None:
            verdict: Status = "infeasible" if outcome.status == "infeasible" else "undecided"
            return Solution(verdict, reason=_REASONS[outcome.status])
        values = outcome.exact.unknowns
        proofs = map(Chart.lift, self.charts, outcome.exact.proofs, strict=False)
        steps = dict(zip(self.constraints, proofs, strict=True))
        parts = tuple(Inequality(c.statement(values), (step,)) for c, step in steps.items())
        images = {atom: Poly.of(values[k]) for atom, k in self.unknowns.items()}
        singles = {name: p.poly for name, p in self.named.items() if isinstance(p, Polynomial)}
        images |= {name: poly.map(images.get) for name, poly in singles.items()}
        value = self._value(values)
        solution = Solution(
            status,
            value=None if value is None else fraction(value),
            certificate=Certificate.checked(All(parts)),
            reason=reason,
            _images=images,
            _proofs=steps,
        )
        found = {name: solution[p] for name, p in self.named.items()}
        found |= {name: Polynomial(images[name]) for name in singles.keys() - self.unknowns.keys()}
        return replace(solution, values=found)
