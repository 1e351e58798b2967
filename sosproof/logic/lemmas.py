"""The lemma library. A lemma proposes a proof for the terms that it is given; the kernel checks it.

A lemma with conditions takes `by`: the facts from which they follow.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations

from sosproof.kernel.atoms import ROWS
from sosproof.kernel.poly import Poly
from sosproof.kernel.rules import Cancel, Term
from sosproof.logic.errors import ScriptError
from sosproof.logic.facts import E, Fact, Facts, combined, square, square_term, summed
from sosproof.logic.script import lemma
from sosproof.logic.terms import Claim, Expr, Operand
from sosproof.logic.trimming import dropped_share

MOST_FACTORS = 8


def _have(claim: Claim, *by: Facts) -> Fact:
    return claim.context.prove(claim, by)


def _terms(*values: Operand) -> list[Expr]:
    first = next(value for value in values if isinstance(value, Expr))
    return [first.like(value) for value in values]


def _even(power: int) -> int:
    if type(power) is not int or power < 2 or power % 2:
        raise ScriptError(f"the power must be 2, 4, 6, ..., not {power!r}")
    return power


# AM–GM


@lemma
def am_gm(*values: Operand, by: Facts = ()) -> Fact:
    """x₁⋯xₙ ≤ (x₁ⁿ + … + xₙⁿ)/n. For an odd n, `by` must show that each x ≥ 0."""
    xs, n = _terms(*values), len(values)
    if not 2 <= n <= MOST_FACTORS:
        raise ScriptError(f"AM–GM takes from 2 to {MOST_FACTORS} terms, not {n}")
    claim = math.prod(xs[1:], start=xs[0]) <= sum((x**n for x in xs[1:]), xs[0] ** n) / n
    if n % 2:
        signs = [_have(x >= 0, by) for x in xs]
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
    a, b, t = _terms(a, b, t)
    return _have(2 * a * b <= t * a**2 + b**2 / t, square(t * a - b) / t)


# Cauchy–Schwarz and Hölder


@lemma
def cauchy_schwarz(f: Operand, g: Operand) -> Fact:
    """E[fg]² ≤ E[f²]·E[g²]."""
    f, g = _terms(f, g)
    return _holder(f, g, 2, ROWS)


@lemma
def holder(f: Operand, g: Operand, power: int = 4) -> Fact:
    """E[fᵏ⁻¹g]ᵏ ≤ E[fᵏ]ᵏ⁻¹·E[gᵏ], for an even power k."""
    f, g = _terms(f, g)
    return _holder(f, g, power, ROWS)


@lemma
def inner_cauchy_schwarz(u: Expr, v: Expr) -> Fact:
    """⟨u,v⟩² ≤ ⟨u,u⟩·⟨v,v⟩."""
    return _have((u @ v) ** 2 <= (u @ u) * (v @ v), _holder(u, v, 2, *(u @ v).detail))


@lemma
def inner_holder(u: Expr, v: Expr, power: int = 4) -> Fact:
    """(Σ uᵏ⁻¹v)ᵏ ≤ (Σ uᵏ)ᵏ⁻¹·Σ vᵏ, summed over the coordinates, for an even power k."""
    return _holder(u, v, power, *(u @ v).detail)


def _holder(f: Expr, g: Expr, power: int, *over: str) -> Fact:
    """AM–GM for the k terms gⱼ·Π_{l≠j} f_l, summed over k independent copies of the indices."""
    k, taken, copies = _even(power), set(f.indices | g.indices), []
    for _ in range(k):
        copies.append({index: _fresh(index, taken) for index in over})
    fs = [f.renamed(names) for names in copies]
    terms = [math.prod(fs[:j] + fs[j + 1 :], start=g.renamed(copies[j])) for j in range(k)]
    mixed, left, right = (summed(p, over) for p in (f ** (k - 1) * g, f**k, g**k))
    proof = summed(am_gm(*terms), tuple(index for names in copies for index in names.values()))
    return _have(mixed**k <= left ** (k - 1) * right, proof)


def _fresh(index: str, taken: set[str]) -> str:
    new = next(name for n in range(1, len(taken) + 2) if (name := f"{index[0]}{n}") not in taken)
    taken.add(new)
    return new


# Convexity of even powers


@lemma
def tangent(x: Operand, y: Operand, power: int = 2) -> Fact:
    """xᵏ ≥ yᵏ + k·yᵏ⁻¹(x − y), for an even power k."""
    (x, y), k = _terms(x, y), _even(power)
    h, p, q = k // 2, x.poly, y.poly
    terms = [square_term(q ** (h - 1) * (p - q), weight=h)]
    for j in range(h - 1):
        terms.append(square_term((p * p - q * q) * q**j * p ** (h - 2 - j), weight=j + 1))
    return combined(x**k >= y**k + k * y ** (k - 1) * (x - y), terms)


@lemma
def jensen(f: Expr, power: int = 2) -> Fact:
    """E[f]ᵏ ≤ E[fᵏ], for an even power k."""
    return _have(E(f, ROWS) ** power <= E(f**power, ROWS), E(tangent(f, E(f, ROWS), power), ROWS))


@lemma
def triangle(*values: Operand, power: int = 2) -> Fact:
    """(x₁ + … + xₙ)ᵏ ≤ nᵏ⁻¹(x₁ᵏ + … + xₙᵏ), for an even power k: (a + b)⁴ ≤ 8(a⁴ + b⁴)."""
    (first, *others), n, k = _terms(*values), len(values), _even(power)
    whole, powers = sum(others, first), sum((x**k for x in others), first**k)
    tangents = sum((tangent(n * x, whole, k) for x in others), tangent(n * first, whole, k))
    return _have(whole**k <= n ** (k - 1) * powers, tangents)


@lemma
def weighted_triangle(a: Operand, b: Operand, t: Operand) -> Fact:
    """(a + b)² ≤ (1 + t)·a² + (1 + 1/t)·b², for a positive parameter t."""
    a, b, t = _terms(a, b, t)
    return _have((a + b) ** 2 <= (1 + t) * a**2 + (1 + 1 / t) * b**2, young(a, b, t))


@lemma
def minkowski(f: Expr, g: Expr, r: Operand, s: Operand, by: Facts) -> Fact:
    """E(f + g)² ≤ (r + s)², from E f² ≤ r² and E g² ≤ s², for positive parameters r and s."""
    r, s = f.like(r), f.like(s)
    first, second = _have(r > 0, by), _have(s > 0, by)
    bounds = _have(E(f**2, ROWS) <= r**2, by) * second + _have(E(g**2, ROWS) <= s**2, by) * first
    product = E(square(s * f - r * g), ROWS) + bounds * (first + second)
    return _cancelled(E((f + g) ** 2, ROWS) <= (r + s) ** 2, product, first * second)


# Booleans


@lemma
def boolean_bounds(b: Expr, by: Facts) -> tuple[Fact, Fact]:
    """b ≥ 0 and b ≤ 1, from b² = b."""
    boolean = _have(b**2 == b, by)
    return _have(b >= 0, square(b), boolean), _have(b <= 1, square(1 - b), boolean)


@lemma
def boolean_power(b: Expr, power: int, by: Facts) -> Fact:
    """bᵏ = b for k ≥ 1, from b² = b."""
    if type(power) is not int or power < 1:
        raise ScriptError(f"the power must be 1, 2, 3, ..., not {power!r}")
    return _have(b**power == b, _have(b**2 == b, by) * sum(b**j for j in range(power - 1)))


@lemma
def boolean_not(b: Expr, by: Facts) -> Fact:
    """1 − b is Boolean if b is."""
    return _have((1 - b) ** 2 == 1 - b, _have(b**2 == b, by))


@lemma
def boolean_and(a: Expr, b: Expr, by: Facts) -> Fact:
    """ab is Boolean if a and b are."""
    return _have((a * b) ** 2 == a * b, _have(a**2 == a, by) * b**2 + _have(b**2 == b, by) * a)


@lemma
def boolean_or(a: Expr, b: Expr, by: Facts) -> Fact:
    """a + b − ab is Boolean if a and b are."""
    neither = boolean_and(1 - a, 1 - b, [boolean_not(a, by), boolean_not(b, by)])
    return _have((a + b - a * b) ** 2 == a + b - a * b, neither)


@lemma
def union_bound(a: Expr, b: Expr, by: Facts) -> Fact:
    """1 − ab ≤ (1 − a) + (1 − b), from a ≤ 1 and b ≤ 1."""
    return _have(1 - a * b <= (1 - a) + (1 - b), _have(a <= 1, by) * _have(b <= 1, by))


# Division and square roots, in the forms that a pseudo-expectation obeys


@lemma
def cancel(M: Expr, bound: Operand, by: Facts, scale: Operand = 1) -> Fact:
    """λM ≤ τ from λM² ≤ τM, for a positive parameter τ = `bound` and λ = `scale` ≥ 0.

    M may hold program variables: τ(τ − λM) = (τ − λM)² + λ(τM − λM²).
    """
    tau, scaled = M.like(bound), scale * M
    sign = _have(M.like(scale) >= 0, by)
    product = square(tau - scaled) + _have(scaled * M <= tau * M, by) * sign
    return _divided(scaled <= tau, product, tau, by, "cancel")


@lemma
def square_root(x: Expr, bound: Operand, by: Facts) -> Fact:
    """x ≤ c from x² ≤ c², for a positive parameter c = `bound`."""
    c = x.like(bound)
    return _divided(x <= c, scaled_square_root(x, c, by), c, by, "scaled_square_root")


@lemma
def scaled_square_root(x: Expr, bound: Operand, by: Facts) -> Fact:
    """c·x ≤ c² from x² ≤ c². This is all that follows when c = `bound` holds program variables."""
    c = x.like(bound)
    return _have(c * x <= c**2, square(c - x) + _have(x**2 <= c**2, by))


def _divided(claim: Claim, product: Fact, divisor: Expr, by: Facts, instead: str) -> Fact:
    if divisor.degree:
        advice = "a bound made of parameters" if instead == "cancel" else f"lemmas.{instead}"
        raise ScriptError(
            f"{claim} does not follow in SoS, since {divisor} depends on the program's variables. "
            f"Use {advice}, and then lemmas.cancel"
        )
    return _cancelled(claim, product, _have(divisor > 0, by))


def _cancelled(claim: Claim, product: Fact, positive: Fact) -> Fact:
    """The claim, from the claim times a positive parameter."""
    multiple = _have(positive.claim.gap * claim.gap >= 0, product)
    step = Cancel(claim.relation.poly, positive.step, multiple.step)
    return Fact(claim, step, positive.uses | multiple.uses)


# Hypercontractivity


@lemma
def trimming_step(
    f: Expr, b: Expr, eta: Operand, kappa: Operand, c: Operand, t: Operand, by: Facts
) -> Fact:
    """2t·m·E[bf²] ≤ (κ − 2c + c² + ηt(t + 2c))·m², where m = E f².

    `by` shows 0 ≤ b ≤ 1, E b ≤ η, E f⁴ ≤ κm², t ≥ 0 and t + 2c ≥ 0.
    """
    f, b, eta, kappa, c, t = _terms(f, b, eta, kappa, c, t)
    m = E(f**2, ROWS)
    spread = _have(t >= 0, by) * _have(t + 2 * c >= 0, by)
    facts = [*_conditions(f, b, eta, kappa, by), spread]
    step = dropped_share(
        f.poly, b.poly, [p.step for p in facts], [p.poly for p in (eta, kappa, c, t)]
    )
    bound = kappa - 2 * c + c**2 + eta * t * (t + 2 * c)
    return combined(2 * t * m * E(b * f**2, ROWS) <= bound * m**2, step.terms, *facts)


@lemma
def trimming(f: Expr, b: Expr, eta: Operand, kappa: Operand, by: Facts) -> Fact:
    """λ·E[f²]² ≤ E[f²]·E[(1 − b)f²], with λ = 1 − η − √(η(1 − η)(κ − 1)).

    So dropping a share η of the rows keeps a share λ of E f². `by` shows 0 ≤ b ≤ 1, E b ≤ η and
    E f⁴ ≤ κ·E[f²]², for parameters η > 0 and κ > 1 with ηκ ≤ 1.
    """
    eta, kappa, m = f.like(eta), f.like(kappa), E(f**2, ROWS)
    conditions = _conditions(f, b, eta, kappa, by)
    rho, spread, share = _loss(eta, kappa, by)
    inverse = f.context.inverse(eta * (1 - eta), [spread])
    root, one = (
        _have(rho**2 == eta * (1 - eta) * (kappa - 1)),
        _have(spread.claim.gap * inverse == 1),
    )
    # The best choice is t = ρ/(η(1 − η)) and c = 1 − ηt, and then the bound is 2t(η + ρ).
    t = rho * inverse
    c = 1 - eta * t
    positive = _have(rho > 0) * _have(inverse > 0)
    room = _have(c >= 0, share * _have(eta > 0, by) * _have(inverse > 0), one)
    step = trimming_step(f, b, eta, kappa, c, t, [positive, room, conditions])
    simplify = [root * inverse, one * (kappa - 1), one * (rho * t)]
    claim = (1 - eta - rho) * m**2 <= m * E((1 - b) * f**2, ROWS)
    return _cancelled(
        claim, _have(t * claim.gap >= 0, step, [e * m**2 for e in simplify]), positive
    )


def _conditions(f: Expr, b: Expr, eta: Expr, kappa: Expr, by: Facts) -> list[Fact]:
    claims = b >= 0, b <= 1, E(b, ROWS) <= eta, E(f**4, ROWS) <= kappa * E(f**2, ROWS) ** 2
    return [_have(claim, by) for claim in claims]


def _loss(eta: Expr, kappa: Expr, by: Facts) -> tuple[Expr, Fact, Fact]:
    """ρ = √(η(1 − η)(κ − 1)), with the facts η(1 − η) > 0 and ρ ≤ 1 − η."""
    positive, excess, small = _have(eta > 0, by), _have(kappa > 1, by), _have(eta * kappa <= 1, by)
    rest = _have(eta < 1, small + positive * excess)
    spread = positive * rest
    rho = eta.context.root(eta * (1 - eta) * (kappa - 1), [spread * excess])
    squared = _have(rho**2 == eta * (1 - eta) * (kappa - 1))
    return rho, spread, square_root(rho, 1 - eta, [rest, rest * small, squared])


@lemma
def hypercontractive_subset(f: Expr, b: Expr, eta: Operand, kappa: Operand, by: Facts) -> Fact:
    """λ²·E[(1 − b)f⁴] ≤ κ·E[(1 − b)f²]², with λ and the conditions of `trimming`.

    So the rows that b does not drop are hypercontractive too.
    """
    eta, kappa, m = f.like(eta), f.like(kappa), E(f**2, ROWS)
    rho, _, share = _loss(eta, kappa, by)
    lam, kept = 1 - eta - rho, E((1 - b) * f**2, ROWS)
    second = square(kept - lam * m) + 2 * (trimming(f, b, eta, kappa, by) * share)
    fourth = _have(E(f**4, ROWS) <= kappa * m**2, by) + E(_have(b >= 0, by) * square(f**2), ROWS)
    claim = lam**2 * E((1 - b) * f**4, ROWS) <= kappa * kept**2
    return _have(claim, second * _have(kappa >= 0, by) + fourth * square(lam))


@lemma
def hypercontractive_image(
    hyper: Fact, x: Expr, A: Expr, u: Expr, kappa: Operand, order: int = 4
) -> Fact:
    """E⟨u, Ax⟩⁴ ≤ κ·(E⟨u, Ax⟩²)², from the same for x and every v. It takes v = Aᵀu."""
    free = {name for h in hyper.hypotheses for name in h.free}
    vectors = hyper.claim.relation.poly.symbols - free - x.context.checker.constants
    if len(vectors) != 1:
        raise ScriptError(f"{hyper.claim} does not hold for all values of exactly one vector")
    f = u @ (A @ x)
    claim = E(f ** _even(order), ROWS) <= kappa * E(f**2, ROWS) ** (order // 2)
    return _have(claim, hyper.at(**{min(vectors): u @ A}))
