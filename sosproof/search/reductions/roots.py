"""Squaring away a square root s = √r from a goal A + B·s ≥ 0, or > 0."""

from sosproof.algebra.rewriting import Rules
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.rules import Cancel, Term
from sosproof.kernel.statement import Definition, Relation
from sosproof.search.problem import Known, Problem, Prover
from sosproof.search.race import Search, race
from sosproof.search.steps import congruent, either, negation


class Squaring:
    """With C = A − B·s, the goal times C is A² − B²·r, which has no s."""

    def __init__(self, problem: Problem, root: Definition, prover: Prover) -> None:
        self.problem, self.prover = problem, prover
        self.equality, self.positive = map(Known.assumed, root.relations)
        rules = Rules([self.equality.poly], lambda m: (m.count(root.name), len(m), m))
        self.goal, (self.cofactor,) = rules.divide(problem.goal.poly)
        self.a = Poly({m: c for m, c in self.goal.terms.items() if root.name not in m})
        with_root = ((m, c) for m, c in self.goal.terms.items() if root.name in m)
        self.b = Poly({tuple(a for a in m if a != root.name): c for m, c in with_root})
        self.norm = self.a * self.a - self.b * self.b * root.arguments[0]

    def proof(self) -> Search[Step]:
        """By the sign of B, with a split if that is not quick to prove."""
        op = self.problem.goal.op
        yield 3e-4 + 2e-6 * len(self.norm.terms)
        if not self.b:
            proof = yield from self.prover(self.problem.asking(self.a))
        else:
            entrants = [(1.0, self._signed(1)), (1.0, self._signed(-1))]
            proof = yield from race(entrants if self.b.value else [*entrants, (2.0, self._split())])
        if proof is None:
            return None
        shown = Known(Relation(self.goal, op), proof)
        return congruent(shown, self.problem.goal.poly, self.equality, self.cofactor).step

    def _signed(self, sign: int) -> Search[Step]:
        problem = self.problem.asking(self.b * sign, ">=")
        if (proof := (yield from self.prover(problem))) is None:
            return None
        case = self._added if sign > 0 else self._subtracted
        return (yield from case(self.problem, Known(problem.goal, proof)))

    def _split(self) -> Search[Step]:
        above = Known.assumed(Relation(self.b))
        below = Known.assumed(negation(above.relation))
        first = yield from self._added(self.problem.knowing(above), above)
        second = first and (yield from self._subtracted(self.problem.knowing(below), below))
        return first and second and either(above.relation, first, second)

    def _added(self, problem: Problem, sign: Known) -> Search[Step]:
        """B ≥ 0: either A is enough by itself, or B²r must exceed A²."""
        op, term = problem.goal.op, Term((sign.step, self.positive.step))
        enough = Known.assumed(Relation(self.a, op))
        short = Known.assumed(negation(enough.relation))
        norm = yield from self.prover(problem.knowing(short).asking(-self.norm))
        if norm is None:
            return None
        conjugate = Known.combined(self.goal - 2 * self.a, ">=", term, short.times())
        direct = Known.combined(self.goal, op, term, enough.times()).step
        return either(enough.relation, direct, self._cancelled(conjugate, norm, -1, term))

    def _subtracted(self, problem: Problem, sign: Known) -> Search[Step]:
        """B ≤ 0: A must be non-negative, and A² must exceed B²r."""
        norm = yield from self.prover(problem.asking(self.norm))
        a = norm and (yield from self.prover(problem.asking(self.a, ">=")))
        if norm is None or a is None:
            return None
        term = Term((sign.step, self.positive.step))
        conjugate = Known.combined(2 * self.a - self.goal, ">=", term, Term((a,)))
        return self._cancelled(conjugate, norm, 1, Term((a,)))

    def _cancelled(self, conjugate: Known, norm: Step, sign: int, half: Term) -> Step:
        """The goal from C·goal ⋈ 0, for C = ±(A − B·s) ≥ 0 with C + goal = 2·half."""
        op = self.problem.goal.op
        multiple = self.equality.times(self.b * self.b * -sign)
        product = Known.combined(conjugate.poly * self.goal, op, Term((norm,)), multiple)
        positive = Known.assumed(Relation(conjugate.poly, ">"))
        zero = Known.assumed(negation(positive.relation))
        weak = Known.combined(self.goal, ">=", Term(half.premises, Poly.of(2)), zero.times())
        # If C ≤ 0 then goal ≥ 0; and a strict product adds to 0 with (−C)·goal ≥ 0.
        extra = () if op == ">=" else (product.times(), Term((zero.step, weak.step)))
        at_zero = Known.combined(self.goal, op, weak.times(), *extra)
        return either(
            positive.relation, Cancel(self.goal, positive.step, product.step), at_zero.step
        )
