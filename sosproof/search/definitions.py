"""Defined variables: denominators are cleared, and abs, min and max are split into their cases."""

from collections.abc import Generator, Sequence
from functools import partial

from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.rules import Combine, Term
from sosproof.kernel.statement import Definition, Relation
from sosproof.search.context import Context
from sosproof.search.manifest import manifest_proof
from sosproof.search.problem import Known, Problem
from sosproof.search.race import Search, race, within
from sosproof.search.reductions.denominators import clear_denominator
from sosproof.search.reductions.elimination import solved_for
from sosproof.search.schedule import lifted, search
from sosproof.search.splits import on_factors
from sosproof.search.steps import ABSURD, by_contradiction, negation

_SIGN_BUDGET = 0.3


def search_defined(
    problem: Problem, definitions: Sequence[Definition], context: Context
) -> Search[Step]:
    """A proof of a problem that may also assume the relations of the definitions."""
    functions = {d.function for d in definitions}
    entrants = [(1.0, _Unfolding(context, split=True).proof(problem, definitions))]
    if functions & {"abs", "min", "max"} and not context.bounded:
        entrants.append((1.0, _Unfolding(context, split=False).proof(problem, definitions)))
    return race(entrants)


class _Unfolding:
    """Removes the definitions, last first. Those that stay become premises."""

    def __init__(self, context: Context, split: bool) -> None:
        self.context, self.split = context, split

    def proof(self, problem: Problem, definitions: Sequence[Definition]) -> Search[Step]:
        while definitions:
            *definitions, last = definitions
            if last.name not in problem.variables:
                continue
            equality, *bounds = map(Known.assumed, last.relations)
            before, problem = problem, problem.knowing(*bounds, equality)
            if self.context.bounded or last.function == "root":
                continue
            if last.function == "inv":
                sign = yield from self._sign(before, last, definitions, equality)
                reduced = clear_denominator(problem, last.name, equality, sign)
                return (yield from lifted(reduced, partial(self.proof, definitions=definitions)))
            if self.split:
                case = partial(self._case, atom=last.name, definitions=definitions)
                f, g = (bound.poly for bound in bounds)
                return (yield from on_factors(problem, equality, f, g, case, case))
        return (yield from search(problem, self.context))

    def _case(self, problem: Problem, atom: str, definitions: Sequence[Definition]) -> Search[Step]:
        yield 3e-4
        reduced = solved_for(problem, problem.known[-1], atom)
        return (yield from lifted(reduced, partial(self.proof, definitions=definitions)))

    def _sign(
        self, problem: Problem, inverse: Definition, earlier: Sequence[Definition], equality: Known
    ) -> Generator[float, None, Known]:
        """The denominator's sign if that is quick to prove, and otherwise that it is not 0."""
        (d,) = inverse.arguments
        for poly in (d, -d):
            if proof := manifest_proof(problem.asking(poly, ">")):
                return Known(Relation(poly, ">"), proof)
        plain = problem.without(*(k for k in problem.known if inverse.name in k.poly.atoms))
        nonzero = _nonzero(d, inverse.name, equality)

        def signed(poly: Poly) -> Search[Known]:
            weak = plain.asking(poly, ">=")
            return (proof := (yield from self.proof(weak, earlier))) and _strict(
                Known(weak.goal, proof), nonzero
            )

        sign = yield from within(_SIGN_BUDGET, race([(1.0, signed(d)), (1.0, signed(-d))]))
        return sign or nonzero


def _nonzero(d: Poly, atom: str, equality: Known) -> Known:
    """d ≠ 0 from s·d = 1: otherwise 0 = 1 + (s·d − 1) − s·d > 0."""
    goal, zero = Relation(d, "!="), Known.assumed(Relation(d, "=="))
    terms = Term(), equality.times(), zero.times(-Poly({(atom,): 1}))
    return Known(goal, by_contradiction(goal, Combine(ABSURD, terms)))


def _strict(weak: Known, nonzero: Known) -> Known:
    """p > 0 from p ≥ 0 and ±p ≠ 0: otherwise 0 = p² + p·(−p) > 0."""
    goal = Relation(weak.poly, ">")
    terms = nonzero.times(), Term((weak.step, Known.assumed(negation(goal)).step))
    return Known(goal, by_contradiction(goal, Combine(ABSURD, terms)))
