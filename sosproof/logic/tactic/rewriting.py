"""Two moves that a reader makes unasked, and that a search would need many terms for.

One rewrites with equalities, as in E[b⁶]⁵ = E[b]⁵ for a Boolean b. The other raises an inequality
to a power, as in E[b]⁵ ≤ η⁵.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sosproof.algebra.rewriting import quotient
from sosproof.kernel import atoms
from sosproof.kernel.poly import ONE, Monomial, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.rules import Average, Term
from sosproof.kernel.sums import total
from sosproof.logic.powers import power_gap
from sosproof.logic.tactic.candidates import Premise, generic_row

if TYPE_CHECKING:
    from sosproof.logic.tactic.views import View

_MOST_TERMS = 2_000
_MOST_RAISED_TERMS = 4


@dataclass(frozen=True)
class Rule:
    """`step` proves poly = 0, which is used to get rid of its monomial `leading`."""

    leading: Monomial
    poly: Poly
    step: Step


def cofactor(p: Poly, divisor: Monomial) -> Poly:
    """The terms of p that a monomial divides, divided by it."""
    quotients = ((quotient(monomial, divisor), c) for monomial, c in p.terms.items())
    return Poly({rest: c for rest, c in quotients if rest is not None})


def divided(p: Poly, rules: Sequence[Rule]) -> tuple[list[Term], Poly]:
    """Multiples of the rules, and a remainder, that add up to p. It stops if p grows large."""
    terms: list[Term] = []
    most, count = len(p.terms) + _MOST_TERMS, -1
    while count < len(terms):
        count = len(terms)
        for rule in rules:
            if len(p.terms) <= most and (multiplier := cofactor(p, rule.leading)):
                multiplier /= rule.poly.terms[rule.leading]
                terms.append(Term((rule.step,), multiplier))
                p -= multiplier * rule.poly
    return terms, p


def simplified(view: View) -> View:
    """The view after both moves."""
    view = _rewritten(view, [*_under_sums(view)])
    view = _rewritten(view, _oriented(view, view.premises)).with_signs()
    raised = tuple(new for premise in view.listed for new in _raised(view, premise))
    return replace(view, listed=(*view.listed, *raised))


def _oriented(view: View, premises: Sequence[Premise]) -> list[Rule]:
    """Each equality, led by its largest monomial in a graded order. So no degree grows."""
    return [
        Rule(max(p.poly.terms, key=lambda m: (view.degree(m), len(m), m)), p.poly, p.step)
        for p in premises
        if p.op == "==" and p.poly.value is None
    ]


def _under_sums(view: View) -> Iterator[Rule]:
    """A rule for each sum whose generic row the equalities rewrite."""
    for atom in sorted(view.goal.atoms.union(*(p.poly.atoms for p in view.listed))):
        if not atoms.is_sum(atom) or (row := generic_row(atom)) is None:
            continue
        (index,) = Poly({row: 1}).indices
        usable = [p for p in view.premises if p.poly.indices == {index} and view.generic(p, index)]
        terms, rest = divided(Poly({row: 1}), _oriented(view, usable))
        # With no average in the result, no two of these rules undo each other.
        if terms and all(atoms.free_indices(a) or not atoms.is_sum(a) for a in rest.atoms):
            gap = Poly({row: 1}) - rest
            step = Average(view.combine(gap, "==", _unfolded(view, terms)), index)
            yield Rule((atom,), total(gap, index), step)


def _rewritten(view: View, rules: Sequence[Rule]) -> View:
    """The goal and the listed facts, each reduced by the rules that are not its own."""
    listed = []
    for premise in view.listed:
        terms, rest = divided(premise.poly, [r for r in rules if r.step is not premise.step])
        if terms:
            parts = [Term((premise.step,)), *_unfolded(view, terms, -1)]
            premise = view.derived(rest, view.combine(rest, premise.op, parts))
        listed.append(premise)
    terms, goal = divided(view.goal, rules)
    removed = (*view.removed, *_unfolded(view, terms))
    return replace(view, goal=goal, listed=tuple(listed), removed=removed)


def _unfolded(view: View, terms: Sequence[Term], sign: int = 1) -> list[Term]:
    return [Term(t.premises, view.context.unfold(t.multiplier) * sign) for t in terms]


def _raised(view: View, premise: Premise) -> Iterator[Premise]:
    """xⁿ ≤ yⁿ from x ≤ y, for each n such that the step holds the nth power of a term of theirs."""
    terms = premise.poly.terms
    y = Poly({m: c for m, c in terms.items() if c > 0})
    x = y - premise.poly
    if premise.op == "==" or not (x and y) or len(terms) > _MOST_RAISED_TERMS:
        return
    present = [Counter(m) for p in (view.goal, *(p.poly for p in view.listed)) for m in p.terms]
    orders = {
        min(powers[atom] // own for atom, own in Counter(m).items())
        for m in terms
        if m
        for powers in present
    }
    sign, unfold = view.sign(x), view.context.unfold
    both = None
    if sign is not None:
        both = view.combine(x + y, ">=", [Term((premise.step,)), Term((sign.step,), ONE * 2)])
    for n in sorted(orders):
        if n > 1 and (n % 2 or both):
            parts = power_gap(unfold(x), unfold(y), n, premise.step, both)
            yield view.derived(y**n - x**n, view.combine(y**n - x**n, ">=", parts))
