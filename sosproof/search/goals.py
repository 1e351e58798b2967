"""Settling a parsed statement: the proofs of its goals race the search for a counterexample."""

import math
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from sosproof.algebra.mpoly import Substitution
from sosproof.clock import deadline_after
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Fact, Step
from sosproof.kernel.statement import Definition, Hypothesis, Relation, Statement
from sosproof.search.context import Context
from sosproof.search.definitions import search_defined
from sosproof.search.manifest import manifest_proof
from sosproof.search.points.counterexample import counterexamples
from sosproof.search.problem import Known, Problem, variables_of
from sosproof.search.race import Search, race, run, within
from sosproof.search.reductions.canonical import canonical_statement
from sosproof.search.relaxations.ansatz import Bound
from sosproof.search.report import summary
from sosproof.search.steps import mapped
from sosproof.solvers.solve import solver_name

Point = dict[str, Fraction]

_REFUTER_HANDICAP = 7.0
_BRIEFLY = 0.15  # forecast seconds for a counterexample, where none is expected


@dataclass(frozen=True)
class Undefined:
    """At `point` the hypotheses hold, and a definition's value does not exist."""

    definition: Definition
    point: Point


class Inquiry:
    """The searches for one statement. They see it under canonical names, and answer in its own.

    Attributes:
        stuck: The definition whose domain is still to be proved, if there is one.
    """

    def __init__(
        self,
        statement: Statement,
        context: Context,
        premises: Mapping[Relation, Known] | None = None,
    ) -> None:
        """`premises` proves some of the hypotheses, which are otherwise assumed."""
        self.statement, self.context = statement, context
        self.stuck: Definition | None = None
        self._near_misses: list[dict[str, float]] = []
        weights = context.bound.weights
        self._canonical, self._names = canonical_statement(statement, weights)
        if weights:
            renamed = {new: weights[old] for old, new in self._names.items()}
            context.bound = replace(context.bound, weights=renamed)
        self._old = {new: old for old, new in self._names.items()}
        forward = Substitution.renaming(self._names)
        given = {h.relation: Known.assumed(h) for h in statement.hypotheses} | dict(premises or {})
        sources = {Relation(forward(old.poly), old.op): k for old, k in given.items()}
        self._lemmas = {new: k.step for new, k in sources.items()}
        self._known = tuple(
            replace(Known.assumed(h), degree=sources[h.relation].degree)
            for h in self._canonical.hypotheses
        )

    @property
    def near_miss(self) -> dict[str, float] | None:
        """A counterexample in floats, near which no exact one was found."""
        if not self._near_misses:
            return None
        return dict(sorted((self._old[a], value) for a, value in self._near_misses[0].items()))

    def settle(self) -> tuple[Step, ...] | Point | Undefined | None:
        """Proofs of the goals, a counterexample, a point at which a claim is undefined, or None."""
        refuter = self._refutation(self._canonical)
        refuter = within(_BRIEFLY, refuter) if self.context.bounded else refuter
        entrants: list[tuple[float, Search]] = [(1.0, self.proofs()), (_REFUTER_HANDICAP, refuter)]
        found = run(race(entrants), self.context.deadline)
        if isinstance(found, Undefined):
            point = run(within(_BRIEFLY, self._refutation(self._canonical)), self.context.deadline)
            return found if point is None else point
        return found

    def proofs(self) -> Search[tuple[Step, ...] | Undefined]:
        """A proof of each of `statement.goals()`."""
        originals, renamed = self.statement.definitions, self._canonical.definitions
        place = {self._names[d.name]: n for n, d in enumerate(originals)}
        domains: dict[int, Step] = {}
        unbounded = replace(self.context, bound=Bound())
        for definition in renamed:
            if definition.domain is not None:
                n = place[definition.name]
                self.stuck, earlier = originals[n], [d for d in renamed if place[d.name] < n]
                entrants: list[tuple[float, Search]] = [
                    (1.0, self._proof(definition.domain, earlier, unbounded)),
                    (_REFUTER_HANDICAP, self._refutation(self._domain(definition.domain))),
                ]
                if not isinstance(found := (yield from race(entrants)), Step):
                    return None if found is None else Undefined(originals[n], found)
                domains[n] = found
        self.stuck, proofs = None, [domains[n] for n in sorted(domains)]
        for claim in self._canonical.claims:
            if (proof := (yield from self._proof(claim, renamed, self.context))) is None:
                return None
            proofs.append(proof)
        return tuple(proofs)

    def _proof(
        self, goal: Relation, definitions: Sequence[Definition], context: Context
    ) -> Search[Step]:
        origin = {atom: Poly({(atom,): 1}) for atom in self._canonical.variables}
        problem = Problem(goal, self._known, origin)
        proof = None if context.bounded else manifest_proof(problem)
        proof = proof or (yield from search_defined(problem, definitions, context))
        return proof and mapped(proof, Substitution.renaming(self._old), self._lemmas)

    def _refutation(self, statement: Statement) -> Search[Point]:
        context = self.context
        misses = self._near_misses if statement is self._canonical else None
        try:
            point = yield from counterexamples(statement, context.deadline, context.hints, misses)
        except OverflowError:
            return None
        return None if point is None else dict(sorted((self._old[a], v) for a, v in point.items()))

    def _domain(self, domain: Relation) -> Statement:
        """The claim that a value exists, with only the definitions that this needs."""
        statement = self._canonical
        needed = set(variables_of([domain.poly, *(k.poly for k in self._known)]))
        for definition in reversed(statement.definitions):
            if definition.name in needed:
                needed.update(variables_of(definition.arguments))
        definitions = tuple(d for d in statement.definitions if d.name in needed)
        return replace(statement, claims=(domain,), definitions=definitions)


def bound_for(
    degree: int | None, atoms: Iterable[str] = (), constants: Container[str] = ()
) -> Bound:
    """The limit on a proof's degree, with the weights of the atoms if any is not 1."""
    if degree is None:
        return Bound()
    weights = {atom: Poly({(atom,): 1}).degree(constants) for atom in atoms}
    return Bound(degree, weights if set(weights.values()) - {1} else None)


def prove_goals(
    statement: Statement,
    degree: int | None = None,
    solver: str | None = None,
    deadline: float = math.inf,
) -> tuple[Step, ...] | None:
    """A proof of each of `statement.goals()`, for the kernel to check."""
    bound = bound_for(degree, statement.variables, statement.constants)
    found = run(
        Inquiry(statement, Context(bound, solver_name(solver), deadline)).proofs(), deadline
    )
    return found if isinstance(found, tuple) else None


@dataclass(frozen=True)
class Derivation:
    """A step that shows the goal, or else a counterexample, or else the reason for neither."""

    step: Step | None = None
    counterexample: Point | None = None
    reason: str = ""


def derive(
    goal: Relation,
    premises: Sequence[tuple[Step, Fact]],
    *,
    constants: Container[str] = (),
    degree: int | None = None,
    solver: str | None = None,
    time_limit: float | None = 10,
) -> Derivation:
    """A goal from proved premises, with every atom taken as a variable of its own.

    With `degree`, each premise counts at its proof's degree, and symbols in `constants` count as 0.
    """
    by_degree = sorted(premises, key=lambda premise: -premise[1].degree)
    known = {fact.relation: Known(fact.relation, step, fact.degree) for step, fact in by_degree}
    statement = Statement((goal,), tuple(map(Hypothesis, known)))
    bound = bound_for(degree, statement.variables, constants)
    context = Context(bound, solver_name(solver), deadline_after(time_limit))
    found = Inquiry(statement, context, known).settle()
    if isinstance(found, tuple):
        return Derivation(step=found[0])
    if isinstance(found, dict):
        return Derivation(
            counterexample=found, reason="The goal does not follow from the premises."
        )
    return Derivation(reason=" ".join(summary(context)))
