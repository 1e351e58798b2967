"""Facts about Booleans, from b² = b."""

from sosproof.logic.errors import ScriptError
from sosproof.logic.facts import Fact, Facts, square
from sosproof.logic.lemmas.support import have
from sosproof.logic.script import lemma
from sosproof.logic.terms import Expr


@lemma
def boolean_bounds(b: Expr, by: Facts) -> tuple[Fact, Fact]:
    """b ≥ 0 and b ≤ 1, from b² = b."""
    boolean = have(b**2 == b, by)
    return have(b >= 0, square(b), boolean), have(b <= 1, square(1 - b), boolean)


@lemma
def boolean_power(b: Expr, power: int, by: Facts) -> Fact:
    """bᵏ = b for k ≥ 1, from b² = b."""
    if type(power) is not int or power < 1:
        raise ScriptError(f"the power must be 1, 2, 3, ..., not {power!r}")
    return have(b**power == b, have(b**2 == b, by) * sum(b**j for j in range(power - 1)))


@lemma
def boolean_not(b: Expr, by: Facts) -> Fact:
    """1 − b is Boolean if b is."""
    return have((1 - b) ** 2 == 1 - b, have(b**2 == b, by))


@lemma
def boolean_and(a: Expr, b: Expr, by: Facts) -> Fact:
    """ab is Boolean if a and b are."""
    return have((a * b) ** 2 == a * b, have(a**2 == a, by) * b**2 + have(b**2 == b, by) * a)


@lemma
def boolean_or(a: Expr, b: Expr, by: Facts) -> Fact:
    """a + b − ab is Boolean if a and b are."""
    neither = boolean_and(1 - a, 1 - b, [boolean_not(a, by), boolean_not(b, by)])
    return have((a + b - a * b) ** 2 == a + b - a * b, neither)


@lemma
def union_bound(a: Expr, b: Expr, by: Facts) -> Fact:
    """1 − ab ≤ (1 − a) + (1 − b), from a ≤ 1 and b ≤ 1."""
    return have(1 - a * b <= (1 - a) + (1 - b), have(a <= 1, by) * have(b <= 1, by))
