"""Closing a step: from a claim and the facts that it lists to a proof that the kernel accepts."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

from sosproof.clock import deadline_after, seconds_left
from sosproof.kernel import limits
from sosproof.kernel.atoms import ROWS
from sosproof.kernel.poly import ONE, Poly
from sosproof.kernel.proof import Step, in_order
from sosproof.kernel.psd import Square
from sosproof.kernel.rules import Average, Cancel, Case, Combine, Split, Term
from sosproof.kernel.statement import Relation
from sosproof.logic.facts import Fact, supposed
from sosproof.logic.tactic import diagnosis, rewriting, weights
from sosproof.logic.tactic.candidates import Block, Candidates, Product, Reach, capped
from sosproof.logic.tactic.views import View, premises
from sosproof.logic.tactic.weights import Column, Piece
from sosproof.logic.terms import Claim, Expr

NEAR = (Reach(rounds=1, factors=1), Reach(rounds=1, factors=2))
FAR = (Reach(2, 1), Reach(1, 2, indices=2), Reach(2, 1, indices=2), Reach(2, 2), Reach(1, 3))
FARTHEST = (Reach(3, 1), Reach(2, 3))
_DENSE_ATOMS, _DENSE_SECONDS = 8, 2.0
_MOST_TERMS = 5_000


def attempt(claim: Claim, facts: Sequence[Fact]) -> Fact | None:
    """The claim, if a short search proves it."""
    search = Search(claim, facts, None)
    return search.direct() or search.within(NEAR)


def close(claim: Claim, facts: Sequence[Fact], degree: int | None, purpose: str = "") -> Fact:
    """The claim in at most this degree, or a `ProofError` that says what is wrong."""
    # A claim about parameters is about to multiply others, so any degree in its proof would add up.
    low = [fact for fact in facts if not fact.degree]
    if len(low) < len(facts) and not claim.gap.degree and (proof := attempt(claim, low)):
        return proof
    search = Search(claim, facts, degree)
    if proof := search.direct() or search.within(NEAR):
        return proof
    diagnosis.refute(claim, facts, purpose, thorough=False)
    if proof := search.by_contradiction() or search.within(FAR):
        return proof
    diagnosis.refute(claim, facts, purpose, thorough=True)
    if proof := search.dense() or search.within(FARTHEST):
        return proof
    late = search.late
    raise diagnosis.stuck(
        claim, facts, search.leftover(), _factor(claim, facts), degree, purpose, late
    )


def _factor(claim: Claim, facts: Sequence[Fact]) -> Expr | None:
    """A side of the claim, in the program's variables, that a paper would divide by at the end."""
    if claim.op not in ("<=", ">=") or not (claim.left.poly and claim.right.poly):
        return None
    for side in (claim.right, claim.left):
        small = side.degree and len(side.poly.terms) * len(claim.relation.poly.terms) <= _MOST_TERMS
        if small and attempt(side >= 0, facts) and attempt(side * claim.gap >= 0, facts):
            return side
    return None


class Search:
    """The ways to close one step, from the cheapest on. Each gives None if it finds no proof."""

    def __init__(self, claim: Claim, facts: Sequence[Fact], degree: float | None) -> None:
        self.claim, self.facts, self.context = claim, facts, claim.context
        self.degree = math.inf if degree is None else degree
        self.goal, self.op = claim.relation.poly, claim.relation.op
        self.fixed, self.strict = frozenset(self.goal.indices), self.op in (">", "!=")
        self.known = self.context.background([claim, *(fact.claim for fact in facts)])
        self.deadline = deadline_after(self.context.time_limit)
        self._made: list[list[View]] = []

    @property
    def late(self) -> bool:
        """Whether the time is up."""
        return not seconds_left(self.deadline)

    def direct(self) -> Fact | None:
        """The claim as a linear combination of the facts and the ranges, with no solver."""
        for fact in self.facts:
            if fact.claim.relation == self.claim.relation and fact.degree <= self.degree:
                return Fact(self.claim, fact.step, fact.uses)
        view = View(self.context, self.goal, premises([*self.facts, *self.known], unfolded=True))
        pieces = weights.exact_pieces(view.goal, self._plain(view), self.strict)
        return None if pieces is None else self._assemble(view, pieces)

    def within(self, reaches: Sequence[Reach]) -> Fact | None:
        """The claim from the candidate terms, trying each reach in turn."""
        for reach in reaches:
            for form in self._forms(reach):
                view = form.equalities() if self.op == "==" else form
                if self.late:
                    return None
                found = Candidates(
                    view.goal, self.fixed, view.listed, view.background, self.context.atom_degree
                )
                proof = self._lowest(view, found, found.blocks(reach, self.degree))
                if proof and proof.degree <= self.degree:
                    return proof
        return None

    def by_contradiction(self) -> Fact | None:
        """A claim of degree 0, if its opposite gives 0 > 0. A split on it costs no degree."""
        claim, zero = self.claim, self.claim.left.like(0)
        if claim.indices or self.context.checker.degree(self.goal):
            return None
        holds, fails = supposed(claim), supposed(claim.opposite)
        search = Search(zero > 0, [*self.facts, fails], self.degree)
        search.deadline = self.deadline
        if (absurd := search.direct() or search.within(NEAR)) is None:
            return None
        product = Combine(Relation(zero.poly, self.op), (Term((absurd.step,)),) * (self.op != "=="))
        anything = Cancel(self.goal, absurd.step, product)  # from 0 > 0 and 0·q ⋈ 0
        cases = Case(claim.relation, holds.step), Case(fails.claim.relation, anything)
        return Fact(claim, Split(cases), absurd.uses)

    def dense(self) -> Fact | None:
        """The claim by the general prover, with each atom as a variable, if there are few."""
        from sosproof.search.goals import derive

        checker, most = self.context.checker, min(self.degree, limits.DEGREE)
        facts = [
            f for f in (*self.facts, *self.known) if f.indices <= self.fixed and f.degree <= most
        ]
        if len(self.goal.atoms.union(*(f.claim.relation.poly.atoms for f in facts))) > _DENSE_ATOMS:
            return None
        least = max([checker.degree(self.goal), *(fact.degree for fact in facts)])
        step = derive(
            self.claim.relation,
            [(fact.step, checker(fact.step)) for fact in facts],
            constants=checker.constants,
            degree=int(min(self.degree, least and least + 2)),
            solver=self.context.solver,
            time_limit=min(_DENSE_SECONDS, seconds_left(self.deadline)),
        ).step
        return None if step is None else self._proved(step)

    def leftover(self) -> Poly:
        """The least that the listed facts, taken as they stand, leave of the claim."""
        rests = [weights.leftover(view.goal, self._plain(view)) for *_, view in self._views()]
        return min(rests, key=lambda rest: len(rest.terms))

    @cached_property
    def _unfoldings(self) -> Iterator[View]:
        listed, known = (premises(facts, unfolded=False) for facts in (self.facts, self.known))
        return View(self.context, self.claim.short.poly, listed, known).unfoldings()

    def _views(self) -> Iterator[list[View]]:
        """Each unfolding, after its simplified form if it has one. Few steps need them all."""
        yield from self._made
        for unfolded in self._unfoldings:
            view = unfolded.with_signs()
            simple = view if self.op == "!=" else rewriting.simplified(view)
            same = (simple.goal, simple.listed) == (view.goal, view.listed)
            self._made.append([view] if same else [simple, view])
            yield self._made[-1]

    def _forms(self, reach: Reach) -> Iterator[View]:
        views = []
        for view in chain.from_iterable(self._views()):
            if reach.indices > 1 or ROWS in self.fixed:
                view = view.with_second_row()
            views.append(view)
            yield view
        for view in views:
            if self.op == "!=":
                yield replace(view, goal=-view.goal)
            else:
                yield from view.multiples(reach not in NEAR)

    def _plain(self, view: View) -> list[Column]:
        """The listed facts themselves, and the constant 1."""
        products = [Product((p,), tuple(sorted(p.poly.indices - self.fixed))) for p in view.listed]
        return [
            Column(product, ONE, product.times(()))
            for product in (*products, Product((), ()))
            if self.op != "==" or product.op == "=="
            if all(premise.degree <= self.degree for premise in product.premises)
        ]

    def _lowest(self, view: View, candidates: Candidates, blocks: list[Block]) -> Fact | None:
        """A proof from these blocks, in the lowest degree that they allow."""
        if self.op == "==":
            blocks = [block for block in blocks if block.free]
        best, floor = None, self.context.checker.degree(self.goal)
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
        pieces = weights.linear(goal, weights.columns_of(blocks), self.strict, self.deadline)
        if pieces is not None:
            return pieces
        return weights.semidefinite(goal, blocks, self.strict, self.context.solver, self.deadline)

    def _assemble(self, view: View, pieces: Sequence[Piece]) -> Fact:
        """Add up the terms for a generic row or coordinate, average them, and add up the rest."""
        groups: dict[tuple[str, ...], list[Piece]] = defaultdict(list)
        for piece in pieces:
            over = (i for i in piece.product.over if i[0] != ROWS or i in piece.poly.indices)
            groups[tuple(over)].append(piece)
        terms = [*map(self._term, groups.pop((), []))]
        for indices, group in groups.items():
            ops = {piece.op for piece in group}
            op = next(op for op in (">", ">=", "==") if op in ops)
            step: Step = view.combine(Poly.sum(p.poly for p in group), op, map(self._term, group))
            for index in indices:
                step = Average(step, index)
            terms.append(Term((step,)))
        if view.divisor is None:
            return self._proved(Combine(self.claim.relation, (*terms, *view.removed)))
        divisor = self.context.unfold(view.divisor.poly)
        terms += (Term(t.premises, t.multiplier * divisor) for t in view.removed)
        product = Combine(Relation(divisor * self.goal, self.op), tuple(terms))
        return self._proved(Cancel(self.goal, view.divisor.step, product))

    def _proved(self, step: Step) -> Fact:
        """The claim, citing the facts that the step draws on."""
        facts = {fact.step: fact for fact in (*self.known, *self.facts)}
        own = in_order([step], facts)
        used = {step, *(premise for new in own for premise in new.premises)} & facts.keys()
        return Fact(self.claim, step, frozenset().union(*(facts[s].uses for s in used)))

    def _term(self, piece: Piece) -> Term:
        unfold, square = self.context.unfold, piece.square
        if square is not None:
            square = Square(tuple(map(unfold, square.basis)), square.gram, square.factor)
        steps = tuple(premise.step for premise in piece.product.premises)
        return Term(steps, unfold(piece.multiplier), square)
