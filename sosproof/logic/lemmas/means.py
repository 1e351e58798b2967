"""AM–GM, and the convexity of powers. For an odd power, `by` must show that the terms are ≥ 0."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations

from sosproof.kernel.atoms import ROWS
from sosproof.kernel.poly import Poly
from sosproof.kernel.rules import Term
from sosproof.logic.errors import ScriptError
from sosproof.logic.facts import E, Fact, Facts, combined, square, square_term
from sosproof.logic.lemmas.support import as_terms, cancelled, have, product, signs_for
from sosproof.logic.script import lemma
from sosproof.logic.terms import Expr, Operand

MOST_FACTORS = 8


@lemma
def am_gm(*values: Operand, by: Facts = ()) -> Fact:
    """x₁⋯xₙ ≤ (x₁ⁿ + … + xₙⁿ)/n. For an odd n, `by` must show that each x ≥ 0."""
    xs, n = as_terms(*values), len(values)
    if not 2 <= n <= MOST_FACTORS:
        raise ScriptError(f"AM–GM takes from 2 to {MOST_FACTORS} terms, not {n}")
    claim = product(xs) <= sum((x**n for x in xs[1:]), xs[0] ** n) / n
    if n % 2:
        signs = [have(x >= 0, by) for x in xs]
        return combined(claim, _hurwitz(signs, Fraction(1)), *signs)
    # With P and Q the products of the two halves, PQ ≤ (P² + Q²)/2.
    halves = xs[: n // 2], xs[n // 2 :]
    P, Q = (Poly.product(x.poly for x in half) for half in halves)
    terms = [square_term(P - Q, weight=Fraction(1, 2))]
    for half in halves:
        terms += _hurwitz([square(x) for x in half], Fraction(1, 2))
    return combined(claim, terms)


def _hurwitz(signs: Sequence[Fact], scale: Fraction) -> list[Term]:
    """scale·(Σ yⁿ/n − Π y) for y ≥ 0, as a sum of (y − y′)² times products of the y.

    Let mᵣ be the mean of yⁿ⁻ʳ times r of the others. Then mᵣ − mᵣ₊₁ is half the mean of
    (yⁿ⁻ʳ⁻¹ − y′ⁿ⁻ʳ⁻¹)(y − y′) times r of the others.
    """
    n, terms = len(signs), []
    for y, z in combinations(range(n), 2):
        gap = signs[y].claim.relation.poly - signs[z].claim.relation.poly
        others = [sign.step for place, sign in enumerate(signs) if place not in (y, z)]
        for r in range(n - 1):
            weight = scale / (n * (n - 1) * math.comb(n - 2, r))
            for chosen in combinations(others, r):
                for a in range(n - r - 1):
                    powers = [signs[y].step] * a + [signs[z].step] * (n - r - 2 - a)
                    terms.append(square_term(gap, *chosen, *powers, weight=weight))
    return terms


@lemma
def young(a: Operand, b: Operand, t: Operand) -> Fact:
    """2ab ≤ t·a² + b²/t, for a positive parameter t."""
    a, b, t = as_terms(a, b, t)
    return have(2 * a * b <= t * a**2 + b**2 / t, square(t * a - b) / t)


@lemma
def tangent(x: Operand, y: Operand, power: int = 2, by: Facts = ()) -> Fact:
    """xᵏ ≥ yᵏ + k·yᵏ⁻¹(x − y)."""
    (x, y), k = as_terms(x, y), power
    signs = signs_for(k, (x, y), by)
    h, p, q = k // 2, x.poly, y.poly
    if signs:  # the gap is (x − y)²·Σ (j + 1)·yʲxᵏ⁻²⁻ʲ
        steps = ([signs[1].step] * j + [signs[0].step] * (k - 2 - j) for j in range(k - 1))
        terms = [square_term(p - q, *factors, weight=j + 1) for j, factors in enumerate(steps)]
    else:
        terms = [square_term(q ** (h - 1) * (p - q), weight=h)]
        for j in range(h - 1):
            terms.append(square_term((p * p - q * q) * q**j * p ** (h - 2 - j), weight=j + 1))
    return combined(x**k >= y**k + k * y ** (k - 1) * (x - y), terms, *signs)


@lemma
def jensen(f: Expr, power: int = 2, by: Facts = ()) -> Fact:
    """E[f]ᵏ ≤ E[fᵏ]."""
    signs = signs_for(power, [f], by)
    below = tangent(f, E(f, ROWS), power, [signs, [E(sign, ROWS) for sign in signs]])
    return have(E(f, ROWS) ** power <= E(f**power, ROWS), E(below, ROWS))


@lemma
def triangle(*values: Operand, power: int = 2, by: Facts = ()) -> Fact:
    """(x₁ + … + xₙ)ᵏ ≤ nᵏ⁻¹(x₁ᵏ + … + xₙᵏ), such as (a + b)⁴ ≤ 8(a⁴ + b⁴)."""
    xs, n, k = as_terms(*values), len(values), power
    signs = signs_for(k, xs, by)
    whole, powers = sum(xs[1:], xs[0]), sum((x**k for x in xs[1:]), xs[0] ** k)
    first, *others = (tangent(n * x, whole, k, signs) for x in xs)
    return have(whole**k <= n ** (k - 1) * powers, sum(others, first))


@lemma
def weighted_triangle(a: Operand, b: Operand, t: Operand) -> Fact:
    """(a + b)² ≤ (1 + t)·a² + (1 + 1/t)·b², for a positive parameter t."""
    a, b, t = as_terms(a, b, t)
    return have((a + b) ** 2 <= (1 + t) * a**2 + (1 + 1 / t) * b**2, young(a, b, t))


@lemma
def minkowski(f: Expr, g: Expr, r: Operand, s: Operand, by: Facts) -> Fact:
    """E(f + g)² ≤ (r + s)², from E f² ≤ r² and E g² ≤ s², for positive parameters r and s."""
    r, s = f.like(r), f.like(s)
    first, second = have(r > 0, by), have(s > 0, by)
    bounds = have(E(f**2, ROWS) <= r**2, by) * second + have(E(g**2, ROWS) <= s**2, by) * first
    scaled = E(square(s * f - r * g), ROWS) + bounds * (first + second)
    return cancelled(E((f + g) ** 2, ROWS) <= (r + s) ** 2, scaled, first * second)
