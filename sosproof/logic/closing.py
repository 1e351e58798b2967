"""Closing a step: from a claim and the facts that it lists to a proof that the kernel accepts.

Names given by `let` are first treated as symbols, then unfolded one at a time, so a step is as
small as the line of the paper that it stands for.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from sosproof.clock import deadline_after, seconds_left
from sosproof.kernel import atoms
from sosproof.kernel.poly import ONE, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.psd import Square
from sosproof.kernel.rules import Average, Cancel, Case, Combine, Split, Term
from sosproof.kernel.statement import Relation
from sosproof.logic import diagnosis, weights
from sosproof.logic.candidates import (
    Block,
    Candidates,
    Premise,
    Product,
    Reach,
    capped,
    generic_row,
    quotient,
)
from sosproof.logic.facts import Fact, square_term, supposed
from sosproof.logic.terms import Claim
from sosproof.logic.weights import Column, Piece

_DIVISORS = 2
NEAR = (Reach(1, 1), Reach(1, 2))
FAR = (Reach(2, 1), Reach(1, 2, indices=2), Reach(2, 2), Reach(1, 3), Reach(3, 1), Reach(2, 3))


def attempt(claim: Claim, facts: Sequence[Fact]) -> Fact | None:
    """The claim, if a short search proves it."""
    search = Search(claim, facts, None)
    return search.direct() or search.within(NEAR)


def close(claim: Claim, facts: Sequence[Fact], degree: int | None, purpose: str = "") -> Fact:
    """The claim in at most this degree, or a `ProofError` that says what is wrong."""
    search = Search(claim, facts, degree)
    if proof := search.direct() or search.within(NEAR):
        return proof
    diagnosis.refute(claim, facts, purpose)
    if proof := search.by_contradiction(NEAR) or search.within(FAR):
        return proof
    raise diagnosis.stuck(claim, facts, search.leftover(), degree, purpose, search.late)


@dataclass(frozen=True)
class View:
    """A step with some of its names unfolded. It shows `divisor` × the claim."""

    goal: Poly
    listed: tuple[Premise, ...]
    background: tuple[Premise, ...]
    divisor: Premise | None = None

    def polys(self) -> list[Poly]:
        return [self.goal, *(premise.poly for premise in self.listed)]


class Search:
    """The search for one step."""

    def __init__(self, claim: Claim, facts: Sequence[Fact], degree: float | None) -> None:
        self.claim, self.facts, self.context = claim, facts, claim.context
        self.degree = math.inf if degree is None else degree
        self.op, self.fixed = claim.relation.op, frozenset(claim.relation.poly.indices)
        self.deadline = deadline_after(self.context.time_limit)
        self.weight = cache(
            lambda atom: self.context.checker.degree(self._unfold(Poly({(atom,): 1})))
        )

    @property
    def late(self) -> bool:
        """Whether the time is up."""
        return not seconds_left(self.deadline)

    def direct(self) -> Fact | None:
        """The claim as a linear combination of the facts and the ranges, with no solver."""
        for fact in self.facts:
            if fact.claim.relation == self.claim.relation and fact.degree <= self.degree:
                return replace(fact, claim=self.claim)
        facts = [*self.facts, *self._known]
        view = View(
            self.claim.relation.poly, tuple(_premise(f, f.claim.relation) for f in facts), ()
        )
        pieces = weights.exact_pieces(view.goal, self._plain(view), self.op in (">", "!="))
        return None if pieces is None else self._assemble(view, pieces)

    def within(self, reaches: Sequence[Reach]) -> Fact | None:
        """The claim from the candidate terms, trying each reach in turn."""
        for reach in reaches:
            for view, candidates in self._problems:
                if self.late:
                    return None
                if proof := self._lowest(view, candidates, candidates.blocks(reach, self.degree)):
                    return proof
        return None

    def by_contradiction(self, reaches: Sequence[Reach]) -> Fact | None:
        """A claim of degree 0, if its opposite gives 0 > 0. A split on it costs no degree."""
        claim, zero = self.claim, self.claim.left.like(0)
        if claim.indices or self.context.checker.degree(claim.relation.poly):
            return None
        holds, fails = supposed(claim), supposed(claim.opposite)
        search = Search(zero > 0, [*self.facts, fails], self.degree)
        if (absurd := search.direct() or search.within(reaches)) is None:
            return None
        product = Combine(Relation(zero.poly, self.op), (Term((absurd.step,)),) * (self.op != "=="))
        anything = Cancel(claim.relation.poly, absurd.step, product)  # 0 > 0 and 0·q ⋈ 0
        cases = Case(claim.relation, holds.step), Case(fails.claim.relation, anything)
        return Fact(claim, Split(cases), absurd.uses)

    def leftover(self) -> Poly:
        """The least that the listed facts, taken as they stand, leave of the claim."""
        rests = [weights.leftover(view.goal, self._plain(view)) for view in self._views]
        return min(rests, key=lambda rest: len(rest.terms))

    def _plain(self, view: View) -> list[Column]:
        """The listed facts themselves, and the constant 1."""
        products = [Product((p,), tuple(sorted(p.poly.indices - self.fixed))) for p in view.listed]
        return [
            Column(product, ONE, product.times(()))
            for product in (*products, Product((), ()))
            if self.op != "==" or product.op == "=="
            if all(premise.degree <= self.degree for premise in product.premises)
        ]

    @cached_property
    def _known(self) -> list[Fact]:
        return self.context.background([self.claim, *(fact.claim for fact in self.facts)])

    @cached_property
    def _views(self) -> list[View]:
        """The step as written, and then with one name after another unfolded, latest first."""
        listed, background = (
            tuple(_premise(fact, fact.claim.short) for fact in facts)
            for facts in (self.facts, self._known)
        )
        views = [View(self.claim.short.poly, listed, background)]
        for name in reversed(self.context.lets):
            last = views[-1]
            if any(name in p.symbols for p in (*last.polys(), *(b.poly for b in last.background))):
                listed, background = (
                    tuple(replace(p, poly=self.context.unfold(p.poly, [name])) for p in premises)
                    for premises in (last.listed, last.background)
                )
                views.append(View(self.context.unfold(last.goal, [name]), listed, background))
        return views

    @cached_property
    def _problems(self) -> list[tuple[View, Candidates]]:
        views = [replace(v, background=(*v.background, *self._evident(v))) for v in self._views]
        if self.op == "!=":
            views += [replace(view, goal=-view.goal) for view in views]
        else:
            views += [divided for view in views for divided in self._divided(view)]
        if self.op == "==":
            views = [
                replace(v, listed=_equalities(v.listed), background=_equalities(v.background))
                for v in views
            ]
        return [
            (view, Candidates(view.goal, self.fixed, view.listed, view.background, self.weight))
            for view in views
        ]

    def _divided(self, view: View) -> Iterator[View]:
        """The view times the positive parameters by which a listed fact seems to be multiplied."""
        premises = (*view.listed, *view.background)
        positive = {p.poly: p for p in premises if p.op == ">" and not (p.degree or p.poly.indices)}
        present = sorted({m for premise in view.listed for m in premise.poly.terms})
        ratios = dict.fromkeys(quotient(m, own) for m in present for own in view.goal.terms)
        choices = [[p] for p in positive if len(p.terms) > 1]
        choices += [[Poly({(atom,): 1}) for atom in ratio] for ratio in ratios if ratio]

        def overlap(factors: list[Poly]) -> float:
            terms = Poly.product([view.goal, *factors]).terms
            return len(terms.keys() & present) / max(1, len(terms))

        usable = [factors for factors in choices if all(f in positive for f in factors)]
        for factors in sorted(usable, key=overlap, reverse=True)[:_DIVISORS]:
            if overlap(factors) > overlap([]):
                product, parts = Poly.product(factors), [positive[factor] for factor in factors]
                step = self._combine(product, ">", [Term(tuple(part.step for part in parts))])
                divisor = self._derived(product, step, frozenset().union(*(p.uses for p in parts)))
                yield replace(view, goal=product * view.goal, divisor=divisor)

    def _evident(self, view: View) -> Iterator[Premise]:
        """Signs that a reader takes for granted: of Booleans, of C if C ≥ 1, and of E f²."""
        for premise in (*view.listed, *view.background):
            if len(names := premise.poly.atoms) == 1:
                yield from self._signs(premise, Poly({(*names,): 1}))
        for atom in sorted(set().union(*(p.atoms for p in view.polys()))):
            row = generic_row(atom) if atoms.is_sum(atom) else None
            if row and all(power % 2 == 0 for power in Counter(row).values()):
                root = Poly({row[::2]: 1})
                step: Step = self._combine(root**2, ">=", [square_term(self._unfold(root))])
                yield self._derived(Poly({(atom,): 1}), Average(step, *root.indices))

    def _signs(self, premise: Premise, z: Poly) -> Iterator[Premise]:
        p = premise.poly
        slope, constant = p.terms.get(min(z.terms), 0), p.terms.get((), 0)
        if slope and premise.op == "==" and p == (z - z * z) * slope:
            for gap in (z, 1 - z):  # gap = gap² + z − z²
                terms = [square_term(self._unfold(gap)), Term((premise.step,), ONE / slope)]
                yield self._derived(gap, self._combine(gap, ">=", terms), premise.uses)
        elif (
            slope * constant < 0 and p == z * slope + constant and (slope > 0 or premise.op == "==")
        ):
            terms = [Term((premise.step,), ONE / slope), Term((), ONE * (-constant / slope))]
            yield self._derived(z, self._combine(z, ">", terms), premise.uses)

    def _derived(self, poly: Poly, step: Step, uses: frozenset[str] = frozenset()) -> Premise:
        fact = self.context.checker(step)
        return Premise(poly, fact.relation.op, fact.degree, step, uses)

    def _lowest(self, view: View, candidates: Candidates, blocks: list[Block]) -> Fact | None:
        """A proof from these blocks, in the lowest degree that they allow."""
        if self.op == "==":
            blocks = [block for block in blocks if block.free]
        best, floor = None, self.context.checker.degree(self.claim.relation.poly)
        while (kept := weights.pruned(view.goal, blocks)) is not None:
            if (pieces := self._weigh(view.goal, kept)) is None:
                break
            best = self._assemble(view, pieces)
            degrees = {candidates.degree(b.product, m) for b in kept for m in b.basis}
            if not (lower := [degree for degree in degrees if floor <= degree < best.degree]):
                break
            blocks = capped(candidates, kept, max(lower))
        return best

    def _weigh(self, goal: Poly, blocks: list[Block]) -> list[Piece] | None:
        strict, columns = self.op in (">", "!="), weights.columns_of(blocks)
        if (pieces := weights.linear(goal, columns, strict, self.deadline)) is not None:
            return pieces
        return weights.semidefinite(goal, blocks, strict, self.context.solver, self.deadline)

    def _assemble(self, view: View, pieces: Sequence[Piece]) -> Fact:
        """Add up the terms for a generic row or coordinate, average them, and add up the rest."""
        groups: dict[tuple[str, ...], list[Piece]] = defaultdict(list)
        for piece in pieces:
            parts = [
                piece.product.poly,
                piece.multiplier,
                *(piece.square.basis if piece.square else ()),
            ]
            present = set().union(*(part.indices for part in parts))
            over = tuple(i for i in piece.product.over if i in present or i[0] != atoms.ROWS)
            groups[over].append(piece)
        terms = [*map(self._term, groups.pop((), []))]
        for over, group in groups.items():
            ops = {">=" if piece.square else piece.product.op for piece in group}
            poly = Poly.sum(
                p.product.poly * p.multiplier * (p.square.expand() if p.square else 1)
                for p in group
            )
            op = next(op for op in (">", ">=", "==") if op in ops)
            step: Step = self._combine(poly, op, [*map(self._term, group)])
            for index in over:
                step = Average(step, index)
            terms.append(Term((step,)))
        cited = [premise for piece in pieces for premise in piece.product.premises]
        if view.divisor is None:
            step = Combine(self.claim.relation, tuple(terms))
        else:
            product = self._combine(view.goal, self.op, terms)
            step = Cancel(self.claim.relation.poly, view.divisor.step, product)
            cited.append(view.divisor)
        return Fact(self.claim, step, frozenset().union(*(premise.uses for premise in cited)))

    def _term(self, piece: Piece) -> Term:
        square = piece.square and Square(
            tuple(map(self._unfold, piece.square.basis)), piece.square.gram
        )
        premises = tuple(premise.step for premise in piece.product.premises)
        return Term(premises, self._unfold(piece.multiplier), square)

    def _combine(self, poly: Poly, op: str, terms: Sequence[Term]) -> Combine:
        return Combine(Relation(self._unfold(poly), op), tuple(terms))

    def _unfold(self, poly: Poly) -> Poly:
        return self.context.unfold(poly)


def _premise(fact: Fact, relation: Relation) -> Premise:
    """In a product, p ≠ 0 stands for p² > 0."""
    if relation.op == "!=":
        return Premise(relation.poly**2, ">", 2 * fact.degree, fact.step, fact.uses)
    return Premise(relation.poly, relation.op, fact.degree, fact.step, fact.uses)


def _equalities(premises: Sequence[Premise]) -> tuple[Premise, ...]:
    return tuple(premise for premise in premises if premise.op == "==")
