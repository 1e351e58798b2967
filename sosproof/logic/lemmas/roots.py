"""Powers, roots and division, in the forms that a pseudo-expectation obeys."""

from sosproof.kernel.rules import Term
from sosproof.logic.facts import Fact, Facts, combined, square
from sosproof.logic.lemmas.means import tangent
from sosproof.logic.lemmas.support import (
    as_terms,
    cancelled,
    have,
    positive_parameter,
    product,
    signs_for,
    whole_power,
)
from sosproof.logic.powers import power_gap
from sosproof.logic.script import lemma
from sosproof.logic.terms import Expr, Operand


@lemma
def monotone(x: Operand, y: Operand, power: int, by: Facts) -> Fact:
    """xᵏ ≤ yᵏ from x ≤ y and, for an even power k, x + y ≥ 0."""
    x, y = as_terms(x, y)
    gap = have(x <= y, by)
    both = [] if whole_power(power) % 2 else [have(x + y >= 0, by)]
    terms = power_gap(x.poly, y.poly, power, gap.step, *(fact.step for fact in both))
    return combined(x**power <= y**power, terms, gap, *both)


@lemma
def cancel(M: Expr, bound: Operand, by: Facts, scale: Operand = 1, power: int = 2) -> Fact:
    """λM ≤ τ from λMᵏ ≤ τMᵏ⁻¹, for a positive parameter τ = `bound` and λ = `scale` ≥ 0.

    M may hold program variables, and for an odd k it must be ≥ 0. With u = λM,
    τᵏ⁻¹(τ − u) = uᵏ⁻¹(τ − u) + (τ − u)·(τᵏ⁻¹ − uᵏ⁻¹).
    """
    (M, tau, lam), k = as_terms(M, bound, scale), power
    positive = positive_parameter(tau, by, "a bound made of parameters")
    u, sign = scale * M, have(lam >= 0, by)
    both = [positive + sign * fact for fact in signs_for(k, [M], by)]
    given = have(scale * M**k <= tau * M ** (k - 1), by)
    terms = power_gap(u.poly, tau.poly, k - 1, square(tau - u).step, *(fact.step for fact in both))
    terms.append(Term((given.step, *[sign.step] * (k - 1))))
    scaled = combined(tau ** (k - 1) * (tau - u) >= 0, terms, given, sign, *both)
    return cancelled(u <= tau, scaled, product([positive] * (k - 1)))


@lemma
def root(x: Operand, bound: Operand, power: int, by: Facts) -> Fact:
    """x ≤ c from xᵏ ≤ cᵏ, for a positive parameter c = `bound`. For an odd k, x must be ≥ 0."""
    x, c = as_terms(x, bound)
    positive = positive_parameter(c, by, "lemmas.scaled_square_root, and then lemmas.cancel")
    scaled = tangent(x, c, power, [by, positive]) + have(x**power <= c**power, by)
    return cancelled(x <= c, scaled, product([positive] * (power - 1)))


@lemma
def square_root(x: Operand, bound: Operand, by: Facts) -> Fact:
    """x ≤ c from x² ≤ c², for a positive parameter c = `bound`."""
    return root(x, bound, 2, by)


@lemma
def scaled_square_root(x: Expr, bound: Operand, by: Facts) -> Fact:
    """c·x ≤ c² from x² ≤ c². This is all that follows when c = `bound` holds program variables."""
    c = x.like(bound)
    return have(c * x <= c**2, square(c - x) + have(x**2 <= c**2, by))
