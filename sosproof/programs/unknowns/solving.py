"""From a program's constraints to an exact solution: optimise in floats, pin, and round."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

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
from sosproof.search.points.snap import recognised
from sosproof.search.relaxations.identity import Identity
from sosproof.search.relaxations.relaxation import Relaxation

_FLOOR = 1e-3  # the tolerance is relative to at least this
_REASONS = {
    "infeasible": "No values give certificates of these degrees: "
    "raise a degree, or relax a constraint.",
    "unrounded": "There seems to be a solution in floats, but no rational one was found: "
    "give a constraint some slack, or raise its degree.",
    "time_limit": "The time limit stopped the search: raise time_limit.",
    "failed": "The solver failed: scale the variables to about 1, or name another solver.",
}


@dataclass(frozen=True, eq=False)
class Compiled:
    """A program at one moment. It minimises `sense` × `objective`."""

    unknowns: Mapping[str, int]
    named: Mapping[str, Poly]
    constraints: tuple[Constraint, ...]
    objective: Affine | None
    sense: int

    @cached_property
    def identities(self) -> list[Identity]:
        """One for each constraint."""
        return [constraint.identity(len(self.unknowns)) for constraint in self.constraints]

    @cached_property
    def relaxation(self) -> Relaxation:
        """The SDP, whose first entries are the unknowns."""
        if self.objective is None:
            return Relaxation(self.identities)
        costs = self.objective.coefficients(len(self.unknowns))
        return Relaxation(self.identities, [self.sense * c for c in costs])

    def solve(self, solver: str | None, deadline: float, tolerance: float) -> Solution:
        """An exact solution within the tolerance of the optimum, or the best that can be had."""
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
            return self._any(solve_exactly(relaxation, solver, deadline), status)
        estimate = self.sense * level.value + float(objective.constant.terms.get((), 0))
        allowed = tolerance * max(abs(estimate), _FLOOR)
        exact = next(filter(None, self._attempts(level, estimate, allowed, solver, deadline)), None)
        outcome = Outcome("solved", exact) if exact else solve_exactly(relaxation, solver, deadline)
        solution = self._any(outcome, "feasible")
        if solution.value is not None and self.sense * (solution.value - estimate) <= allowed:
            solution = replace(solution, status="optimal", reason="")
        duals = {
            constraint: partial(dual_of, relaxation, level.answer, j, constraint.degree)
            for j, constraint in enumerate(self.constraints)
        }
        return replace(solution, estimate=estimate, _duals=duals)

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
        more = [constraint.identity(len(self.unknowns)) for constraint in extra]
        return solve_exactly(Relaxation([*self.identities, *more]), solver, deadline)

    def _value(self, values: Sequence[fmpq]) -> fmpq | None:
        return None if self.objective is None else self.objective.at(values).value

    def _any(self, outcome: Outcome, status: Status) -> Solution:
        """Have the kernel check an exact solution, or say why there is none."""
        if outcome.exact is None:
            verdict: Status = "infeasible" if outcome.status == "infeasible" else "undecided"
            return Solution(verdict, reason=_REASONS[outcome.status])
        values = outcome.exact.unknowns
        pairs = zip(self.constraints, outcome.exact.proofs, strict=False)
        parts = tuple(Inequality(c.statement(values), (proof,)) for c, proof in pairs)
        images = {atom: Poly.of(values[k]) for atom, k in self.unknowns.items()}
        images |= {name: poly.map(images.get) for name, poly in self.named.items()}
        found = {
            name: fraction(values[self.unknowns[name]])
            if name in self.unknowns
            else Polynomial(images[name])
            for name in self.named
        }
        value = self._value(values)
        return Solution(
            status,
            found,
            None if value is None else fraction(value),
            certificate=Certificate.checked(All(parts)),
            _images=images,
        )
