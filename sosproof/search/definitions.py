"""Defined variables: clear a denominator, square a root, or split abs, min and max into cases."""

from collections.abc import Generator, Sequence
from functools import partial

from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.statement import Definition, Relation
from sosproof.search.context import Context
from sosproof.search.manifest import manifest_proof
from sosproof.search.problem import Known, Problem, Prover
from sosproof.search.race import Search, race, within
from sosproof.search.reductions.denominators import clear_denominator
from sosproof.search.reductions.elimination import solved_for
from sosproof.search.reductions.roots import Squaring
from sosproof.search.reductions.splits import on_factors
from sosproof.search.schedule import both_ways, lifted, search
from sosproof.search.steps import invertible, strictly

_SIGN_BUDGET = 0.3


def search_defined(
    problem: Problem, definitions: Sequence[Definition], context: Context
) -> Search[Step]:
    """A proof of a problem that may also assume the relations of the definitions."""
    if not context.bounded:
        problem, definitions = _without_bounded_extrema(problem, definitions)
    entrants = [(1.0, _Unfolding(context, set()).proof(problem, definitions))]
    if not context.bounded:
        # Each way to remove a function can help or harm, so each choice of them takes part.
        present = {_kind(d) for d in definitions}
        for removed in ({"cases"}, {"squaring"}, {"cases", "squaring"}):
            if removed <= present:
                entrants.append((0.5, _Unfolding(context, removed).proof(problem, definitions)))
    return race(entrants)


def _without_bounded_extrema(
    problem: Problem, definitions: Sequence[Definition]
) -> tuple[Problem, list[Definition]]:
    """max(p, q) ≤ r says p ≤ r and q ≤ r, with no cases. Also returns the definitions still used.

    A premise with two such terms stays, since n of them would make 2ⁿ premises.
    """
    extrema = {d.name for d in definitions if _kind(d) == "cases"}
    used: list[Definition] = []
    for definition in reversed(definitions):
        name = definition.name
        if name in extrema:
            bounds = [Known.assumed(relation) for relation in definition.relations[1:]]
            for k in problem.known:
                alone = [m for m in k.poly.terms if not extrema.isdisjoint(m)] == [(name,)]
                ratio = -k.poly.terms[name,] / bounds[0].poly.terms[name,] if alone else 0
                if k.signed and ratio > 0:
                    sums = ((k.poly + bound.poly * ratio, bound.times(ratio)) for bound in bounds)
                    parts = (Known.combined(poly, k.op, k.times(), term) for poly, term in sums)
                    problem = problem.without(k).knowing(*parts)
        if name in problem.variables or any(name in later.uses for later in used):
            used.append(definition)
    return problem, used[::-1]


def _kind(definition: Definition) -> str:
    """How a definition can be removed, if that is a matter of choice."""
    if definition.function == "root":
        return "squaring" if definition.order == 2 else ""
    return "" if definition.function == "inv" else "cases"


class _Unfolding:
    """Removes the definitions, last first. Those that stay become premises."""

    def __init__(self, context: Context, removed: set[str]) -> None:
        self.context, self.removed = context, removed

    def proof(self, problem: Problem, definitions: Sequence[Definition]) -> Search[Step]:
        while definitions:
            *definitions, last = definitions
            if last.name not in problem.variables:
                continue
            equality, *bounds = map(Known.assumed, last.relations)
            before, problem = problem, problem.knowing(*bounds, equality)
            rest = partial(self.proof, definitions=definitions)
            if self.context.bounded:
                continue
            if last.function == "inv":
                sign = yield from self._sign(before, last, definitions, equality)
                reduced = clear_denominator(problem, last.name, equality, sign)
                return (yield from lifted(reduced, rest))
            if _kind(last) not in self.removed:
                continue
            if last.function != "root":
                case = partial(_substituted, atom=last.name, prover=rest)
                f, g = (bound.poly for bound in bounds)
                return (yield from on_factors(problem, equality, f, g, case))
            if before.goal.op == "==":
                whole = partial(self.proof, definitions=[*definitions, last])
                return (yield from both_ways(before, whole))
            if before.goal.op != "!=" and not any(last.name in k.poly.atoms for k in before.known):
                return (yield from Squaring(before, last, rest).proof())
        return (yield from search(problem, self.context))

    def _sign(
        self, problem: Problem, inverse: Definition, earlier: Sequence[Definition], equality: Known
    ) -> Generator[float, None, Known]:
        """The denominator's sign if that is quick to prove, and otherwise that it is not 0."""
        (d,) = inverse.arguments
        for poly in (d, -d):
            if proof := manifest_proof(problem.asking(poly, ">")):
                return Known(Relation(poly, ">"), proof)
        plain = problem.without(*(k for k in problem.known if inverse.name in k.poly.atoms))
        nonzero = invertible(d, Poly({(inverse.name,): 1}), equality)

        def signed(poly: Poly) -> Search[Known]:
            weak = plain.asking(poly, ">=")
            proof = yield from self.proof(weak, earlier)
            return None if proof is None else strictly(Known(weak.goal, proof), nonzero)

        sign = yield from within(_SIGN_BUDGET, race([(1.0, signed(d)), (1.0, signed(-d))]))
        return sign or nonzero


def _substituted(problem: Problem, atom: str, prover: Prover) -> Search[Step]:
    """The case in which the last premise gives a defined variable's value."""
    yield 3e-4
    return (yield from lifted(solved_for(problem, problem.known[-1], atom), prover))
