"""The forms in which a step is handed to the search.

Names given by `let` are first treated as symbols, then unfolded one at a time, so a step is as
small as the line of the paper that it stands for.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sosproof.algebra.rewriting import quotient
from sosproof.kernel import atoms, sums
from sosproof.kernel.poly import ONE, Monomial, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.rules import Average, Combine, Reindex, Term
from sosproof.kernel.statement import Relation
from sosproof.logic.facts import Fact, square_term
from sosproof.logic.tactic.candidates import Premise, generic_row, split_square

if TYPE_CHECKING:
    from sosproof.logic.context import Context

_DIVISORS = 3


@dataclass(frozen=True)
class View:
    """A step with some of its names unfolded.

    `goal` is `divisor` × the claim's polynomial, once the multiples of equalities in `removed`
    have been taken from that.
    """

    context: Context
    goal: Poly
    listed: tuple[Premise, ...]
    background: tuple[Premise, ...] = ()
    divisor: Premise | None = None
    removed: tuple[Term, ...] = ()

    @property
    def premises(self) -> tuple[Premise, ...]:
        return *self.listed, *self.background

    def unfoldings(self) -> Iterator[View]:
        """The view itself, and then with one name after another unfolded, latest first."""
        yield (last := self)
        for name in reversed(self.context.lets):
            if any(name in p.symbols for p in (last.goal, *(p.poly for p in last.premises))):
                listed, background = (
                    tuple(replace(p, poly=self.context.unfold(p.poly, [name])) for p in premises)
                    for premises in (last.listed, last.background)
                )
                goal = self.context.unfold(last.goal, [name])
                yield (last := View(self.context, goal, listed, background))

    def with_signs(self) -> View:
        """With the signs that a reader takes for granted: of Booleans, of C if C ≥ 1, of E f²."""
        view = self._with(sign for premise in self.premises for sign in self._signs(premise))
        signs = []
        for atom in sorted(self.goal.atoms.union(*(p.poly.atoms for p in self.listed))):
            row = generic_row(atom) if atoms.is_sum(atom) else None
            if row and (sign := view.sign(Poly({row: 1}))):
                (index,) = sign.poly.indices
                if self.generic(sign, index):
                    signs.append(self.derived(Poly({(atom,): 1}), Average(sign.step, index)))
        return view._with(signs)

    def sign(self, p: Poly) -> Premise | None:
        """p ≥ 0, if each of its terms is a square times atoms that are known to be non-negative."""
        by_degree = sorted(self.premises, key=lambda premise: -premise.degree)
        known = {premise.poly: premise.step for premise in by_degree if premise.op != "=="}
        terms = []
        for monomial, c in p.terms.items():
            odd, root = split_square(monomial)
            if c < 0 or not all(factor in known for factor in _factors(odd)):
                return None
            steps = (known[factor] for factor in _factors(odd))
            terms.append(square_term(self.context.unfold(Poly({root: 1})), *steps, weight=c))
        return self.derived(p, self.combine(p, ">=", terms))

    def generic(self, premise: Premise, index: str) -> bool:
        """Whether the premise holds for every value of the index. In a case, it may not."""
        return not any(index in h.free for h in self.context.checker(premise.step).hypotheses)

    def degree(self, monomial: Monomial) -> int:
        """The degree in the program's variables."""
        return sum(map(self.context.atom_degree, monomial))

    def _with(self, extra: Iterable[Premise]) -> View:
        old = {(p.poly, p.op, p.degree) for p in self.premises}
        new = (p for p in extra if (p.poly, p.op, p.degree) not in old)
        return replace(self, background=(*self.background, *new))

    def _signs(self, premise: Premise) -> Iterator[Premise]:
        if len(names := (p := premise.poly).atoms) != 1:
            return
        z, equality = Poly({(*names,): 1}), premise.op == "=="
        if not (slope := p.terms.get((*names,))):
            return
        own, offset = Term((premise.step,), ONE / slope), (z - p / slope).value
        if equality and p == (z - z * z) * slope:
            for gap in (z, 1 - z):  # gap = gap² + z − z²
                step = self.combine(gap, ">=", [square_term(self.context.unfold(gap)), own])
                yield self.derived(gap, step)
        elif offset is not None and offset > 0 and (slope > 0 or equality):
            yield self.derived(z, self.combine(z, ">", [own, Term((), ONE * offset)]))

    def with_second_row(self) -> View:
        """With each fact about a generic row stated for the row i1 too."""
        names, copies = {atoms.ROWS: f"{atoms.ROWS}1"}, []
        for premise in self.premises:
            rows = {index for index in premise.poly.indices if index[0] == atoms.ROWS}
            if rows == {*names} and self.generic(premise, atoms.ROWS):
                poly = sums.reindex(premise.poly, names)
                copies.append(replace(premise, poly=poly, step=Reindex(premise.step, names)))
        return self._with(copies)

    def multiples(self, doubtful: bool) -> Iterator[View]:
        """The view times the positive parameters by which a listed fact seems to be multiplied.

        With `doubtful`, also times those that occur in the goal, and times the goal's conjugate.
        """
        positive = {
            p.poly: p for p in self.premises if p.op == ">" and not (p.degree or p.poly.indices)
        }
        present = sorted({m for premise in self.listed for m in premise.poly.terms})
        ratios = dict.fromkeys(quotient(m, own) for m in present for own in self.goal.terms)
        choices = [_factors(ratio) for ratio in ratios if ratio]
        choices = [c for c in choices if all(factor in positive for factor in c)]
        choices += [(p,) for p in positive if (p,) not in choices]

        def overlap(factors: Sequence[Poly]) -> float:
            terms = Poly.product([self.goal, *factors]).terms
            return len(terms.keys() & present) / max(1, len(terms))

        likely = [c for c in choices if overlap(c) > overlap(())]
        likely.sort(key=overlap, reverse=True)
        if doubtful:
            likely += [c for c in choices if c not in likely and c[0].atoms <= self.goal.atoms]
        divisors = [[(factors, ONE)] for factors in likely[:_DIVISORS]]
        if doubtful and self.goal and all(Poly({(a,): 1}) in positive for a in self.goal.atoms):
            terms = self.goal.terms.items()  # the conjugate: both sides are squared
            divisors.append([(_factors(m), Poly.of(abs(c))) for m, c in terms])
        for summands in divisors:
            total = Poly.sum(Poly.product([c, *factors]) for factors, c in summands)
            parts = (Term(tuple(positive[f].step for f in factors), c) for factors, c in summands)
            divisor = self.derived(total, self.combine(total, ">", parts))
            yield replace(self, goal=total * self.goal, divisor=divisor)

    def equalities(self) -> View:
        """Without its inequalities."""
        listed, background = (
            tuple(p for p in premises if p.op == "==")
            for premises in (self.listed, self.background)
        )
        return replace(self, listed=listed, background=background)

    def combine(self, poly: Poly, op: str, terms: Iterable[Term]) -> Combine:
        """The kernel's step for a polynomial of this view."""
        return Combine(Relation(self.context.unfold(poly), op), tuple(terms))

    def derived(self, poly: Poly, step: Step) -> Premise:
        """A polynomial of this view, with the step that gives its sign."""
        fact = self.context.checker(step)
        return Premise(poly, fact.relation.op, fact.degree, step)


def premises(facts: Iterable[Fact], unfolded: bool) -> tuple[Premise, ...]:
    """Facts as the search takes them. In a product, p ≠ 0 stands for p² > 0."""
    found = []
    for fact in facts:
        relation = fact.claim.relation if unfolded else fact.claim.short
        power, op = (2, ">") if relation.op == "!=" else (1, relation.op)
        found.append(Premise(relation.poly**power, op, power * fact.degree, fact.step))
    return tuple(found)


def _factors(monomial: Monomial) -> tuple[Poly, ...]:
    return tuple(Poly({(atom,): 1}) for atom in monomial)
