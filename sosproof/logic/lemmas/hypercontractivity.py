"""The trimming lemma, and hypercontractivity under subsets and under linear maps."""

from sosproof.kernel.atoms import ROWS
from sosproof.logic.errors import ScriptError
from sosproof.logic.facts import E, Fact, Facts, combined, square
from sosproof.logic.lemmas.roots import square_root
from sosproof.logic.lemmas.support import as_terms, cancelled, have, whole_power
from sosproof.logic.script import lemma
from sosproof.logic.terms import Expr, Operand
from sosproof.logic.trimming import dropped_share


@lemma
def trimming_step(
    f: Expr, b: Expr, eta: Operand, kappa: Operand, c: Operand, t: Operand, by: Facts
) -> Fact:
    """2t·m·E[bf²] ≤ (κ − 2c + c² + ηt(t + 2c))·m², where m = E f².

    `by` shows 0 ≤ b ≤ 1, E b ≤ η, E f⁴ ≤ κm², t ≥ 0 and t + 2c ≥ 0.
    """
    f, b, eta, kappa, c, t = as_terms(f, b, eta, kappa, c, t)
    m = E(f**2, ROWS)
    spread = have(t >= 0, by) * have(t + 2 * c >= 0, by)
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
        have(rho**2 == eta * (1 - eta) * (kappa - 1)),
        have(spread.claim.gap * inverse == 1),
    )
    # The best choice is t = ρ/(η(1 − η)) and c = 1 − ηt, and then the bound is 2t(η + ρ).
    t = rho * inverse
    c = 1 - eta * t
    positive = have(rho > 0) * have(inverse > 0)
    room = have(c >= 0, share * have(eta > 0, by) * have(inverse > 0), one)
    step = trimming_step(f, b, eta, kappa, c, t, [positive, room, conditions])
    simplify = [root * inverse, one * (kappa - 1), one * (rho * t)]
    claim = (1 - eta - rho) * m**2 <= m * E((1 - b) * f**2, ROWS)
    return cancelled(claim, have(t * claim.gap >= 0, step, [e * m**2 for e in simplify]), positive)


def _conditions(f: Expr, b: Expr, eta: Expr, kappa: Expr, by: Facts) -> list[Fact]:
    claims = b >= 0, b <= 1, E(b, ROWS) <= eta, E(f**4, ROWS) <= kappa * E(f**2, ROWS) ** 2
    return [have(claim, by) for claim in claims]


def _loss(eta: Expr, kappa: Expr, by: Facts) -> tuple[Expr, Fact, Fact]:
    """ρ = √(η(1 − η)(κ − 1)), with the facts η(1 − η) > 0 and ρ ≤ 1 − η."""
    positive, excess, small = have(eta > 0, by), have(kappa > 1, by), have(eta * kappa <= 1, by)
    rest = have(eta < 1, small + positive * excess)
    spread = positive * rest
    rho = eta.context.root(eta * (1 - eta) * (kappa - 1), [spread * excess])
    squared = have(rho**2 == eta * (1 - eta) * (kappa - 1))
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
    fourth = have(E(f**4, ROWS) <= kappa * m**2, by) + E(have(b >= 0, by) * square(f**2), ROWS)
    claim = lam**2 * E((1 - b) * f**4, ROWS) <= kappa * kept**2
    return have(claim, second * have(kappa >= 0, by) + fourth * square(lam))


@lemma
def hypercontractive_image(
    hyper: Fact, x: Expr, A: Expr, u: Expr, kappa: Operand, order: int = 4
) -> Fact:
    """E⟨u, Ax⟩⁴ ≤ κ·(E⟨u, Ax⟩²)², from the same for x and every v. It takes v = Aᵀu."""
    free = {name for h in hyper.hypotheses for name in h.free}
    vectors = hyper.claim.relation.poly.symbols - free - x.context.checker.constants
    if len(vectors) != 1:
        raise ScriptError(f"{hyper.claim} does not hold for all values of exactly one vector")
    if whole_power(order) % 2:
        raise ScriptError(f"the order must be even, not {order}")
    f = u @ (A @ x)
    claim = E(f**order, ROWS) <= kappa * E(f**2, ROWS) ** (order // 2)
    return have(claim, hyper.at(**{min(vectors): u @ A}))
