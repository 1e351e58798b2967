"""What the lemmas share."""

from collections.abc import Sequence
from functools import reduce
from operator import mul

from sosproof.kernel.rules import Cancel
from sosproof.logic.errors import ScriptError
from sosproof.logic.facts import Fact, Facts
from sosproof.logic.terms import Claim, Expr, Operand

MOST_POWER = 16


def have(claim: Claim, *by: Facts) -> Fact:
    """The claim, by a search."""
    return claim.context.prove(claim, by)


def as_terms(*values: Operand) -> list[Expr]:
    """The values, of which one is a term already."""
    first = next((value for value in values if isinstance(value, Expr)), None)
    if first is None:
        raise ScriptError("a lemma must be applied to a term: write S.number(1) for a number")
    return [first.like(value) for value in values]


def whole_power(power: int) -> int:
    """`power`, if a lemma can take it."""
    if type(power) is not int or not 2 <= power <= MOST_POWER:
        raise ScriptError(f"the power must be from 2 to {MOST_POWER}, not {power!r:.60}")
    return power


def signs_for(power: int, values: Sequence[Expr], by: Facts) -> list[Fact]:
    """What an inequality with this power needs: each value ≥ 0 if it is odd, and else nothing."""
    return [have(value >= 0, by) for value in values] if whole_power(power) % 2 else []


def product[T: (Expr, Fact)](factors: Sequence[T]) -> T:
    """The product of one or more terms, or of facts."""
    return reduce(mul, factors)


def cancelled(claim: Claim, scaled: Fact, positive: Fact) -> Fact:
    """The claim, from the claim times a positive parameter."""
    multiple = have(positive.claim.gap * claim.gap >= 0, scaled)
    step = Cancel(claim.relation.poly, positive.step, multiple.step)
    return Fact(claim, step, positive.uses | multiple.uses)


def positive_parameter(value: Expr, by: Facts, instead: str) -> Fact:
    """value > 0, for a term that a lemma divides by."""
    if value.degree:
        raise ScriptError(
            f"the conclusion does not follow in SoS, since {value} depends on the program's "
            f"variables and cannot be divided by. Use {instead}"
        )
    return have(value > 0, by)
