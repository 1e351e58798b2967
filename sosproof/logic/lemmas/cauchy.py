"""Cauchy–Schwarz and Hölder. For an odd power, `by` must show that the terms are ≥ 0."""

from sosproof.kernel.atoms import ROWS
from sosproof.kernel.poly import ONE
from sosproof.kernel.rules import Combine, Term
from sosproof.kernel.statement import Relation
from sosproof.logic.errors import ScriptError
from sosproof.logic.facts import E, Fact, Facts, combined, square, square_term, summed
from sosproof.logic.lemmas.means import am_gm, tangent
from sosproof.logic.lemmas.support import (
    as_terms,
    cancelled,
    have,
    positive_parameter,
    product,
    signs_for,
)
from sosproof.logic.powers import power_gap
from sosproof.logic.script import lemma
from sosproof.logic.terms import Expr, Operand


@lemma
def cauchy_schwarz(f: Operand, g: Operand, *, weight: Operand = 1, by: Facts = ()) -> Fact:
    """E[wfg]² ≤ E[wf²]·E[wg²], where `by` shows that the weight w ≥ 0."""
    return holder(f, g, 2, weight=weight, by=by)


@lemma
def holder(f: Operand, g: Operand, power: int = 4, *, weight: Operand = 1, by: Facts = ()) -> Fact:
    """E[wfᵏ⁻¹g]ᵏ ≤ E[wfᵏ]ᵏ⁻¹·E[wgᵏ], where `by` shows that the weight w ≥ 0."""
    f, g, w = as_terms(f, g, weight)
    if f.indices & g.indices and not any(i[0] == ROWS for i in f.indices | g.indices | w.indices):
        raise ScriptError(
            f"{f} and {g} are not families over the rows: for vectors, use "
            "lemmas.inner_cauchy_schwarz or lemmas.inner_holder"
        )
    weights = [] if w.poly == ONE else [have(w >= 0, by)]
    return _holder(f, g, power, (ROWS,), signs_for(power, (f, g), by), weights)


@lemma
def inner_cauchy_schwarz(u: Operand, v: Operand) -> Fact:
    """⟨u,v⟩² ≤ ⟨u,u⟩·⟨v,v⟩, with the sums of `inner_holder`."""
    u, v = as_terms(u, v)
    proof = inner_holder(u, v, 2)
    if u.coordinates != v.coordinates:
        return proof
    return have((u @ v) ** 2 <= (u @ u) * (v @ v), proof)


@lemma
def inner_holder(u: Operand, v: Operand, power: int = 4, by: Facts = ()) -> Fact:
    """(Σ uᵏ⁻¹v)ᵏ ≤ (Σ uᵏ)ᵏ⁻¹·Σ vᵏ, over the shared coordinates. One may be a scalar."""
    u, v = as_terms(u, v)
    scalar = bool(u.coordinates) != bool(v.coordinates)
    over = u.coordinates + v.coordinates if scalar else (u @ v).detail
    return _holder(u, v, power, over, signs_for(power, (u, v), by), [])


@lemma
def small_set(f: Operand, b: Operand, eta: Operand, power: int, by: Facts) -> Fact:
    """E[bf]ᵏ ≤ ηᵏ⁻¹·E[bfᵏ], from b ≥ 0 and E b ≤ η, for a positive parameter η.

    It is Hölder's inequality in a lower degree: average b times the tangent of (ηf)ᵏ at E[bf].
    """
    (f, b, eta), k = as_terms(f, b, eta), power
    signs, low, mean = signs_for(k, [f], by), have(b >= 0, by), E(b * f, ROWS)
    positive = positive_parameter(eta, by, "lemmas.holder with a weight")
    signs = [fact for sign in signs for fact in (sign * positive, E(low * sign, ROWS))]
    power_sign = product([signs[1]] * k) if signs else square(mean ** (k // 2))
    above = E(low * tangent(eta * f, mean, k, signs), ROWS)
    spare = have(E(b, ROWS) <= eta, by) * power_sign
    claim = mean**k <= eta ** (k - 1) * E(b * f**k, ROWS)
    return cancelled(claim, above + (k - 1) * spare, positive)


def _holder(
    f: Expr, g: Expr, k: int, over: tuple[str, ...], signs: list[Fact], weights: list[Fact]
) -> Fact:
    """Summed over `over`, with at most one fact w ≥ 0 in `weights`."""

    def total(term: Expr) -> Expr:
        return summed(product([*(w.claim.gap for w in weights), term]), over)

    mixed, left = total(f ** (k - 1) * g), total(f**k)
    claim = mixed**k <= left ** (k - 1) * total(g**k)
    if k == 2 or k % 2:
        proof = _by_copies(f, g, k, over, signs, weights)
        return Fact(claim, proof.step, proof.uses)
    # mixed² ≤ E[fᵏ]·E[fᵏ⁻²g²]. Raise that to the power h, and use Hölder for f², g² and h.
    h = k // 2
    first = _holder(f**h, f ** (h - 1) * g, 2, over, [], weights)
    second = _holder(f**2, g**2, h, over, [square(f), square(g)] * (h % 2), weights)
    sign = summed(product([*weights, square(f**h)]), over)
    x, y = first.claim.left.poly, first.claim.right.poly
    both = Combine(Relation(x + y), (Term((first.step,)), square_term(mixed.poly, weight=2)))
    terms = [*power_gap(x, y, h, first.step, both), Term((second.step, *[sign.step] * h))]
    return combined(claim, terms, first, second)


def _by_copies(
    f: Expr, g: Expr, k: int, over: tuple[str, ...], signs: list[Fact], weights: list[Fact]
) -> Fact:
    """AM–GM for the k terms gⱼ·Π_{l≠j} f_l, summed over k independent copies of the indices."""
    taken = set().union(f.indices, g.indices, *(w.indices for w in weights))
    copies = [{index: _fresh(index, taken) for index in over} for _ in range(k)]

    def terms[T: (Expr, Fact)](f: T, g: T) -> list[T]:
        return [
            product([(g if names is own else f).renamed(names) for names in copies])
            for own in copies
        ]

    mean = am_gm(*terms(f, g), by=terms(*signs) if signs else ())
    weighted = product([mean, *(w.renamed(names) for w in weights for names in copies)])
    return summed(weighted, tuple(index for names in copies for index in names.values()))


def _fresh(index: str, taken: set[str]) -> str:
    new = next(name for n in range(1, len(taken) + 2) if (name := f"{index[0]}{n}") not in taken)
    taken.add(new)
    return new
