"""The trimming lemma as steps of the kernel, for scripts and for certificates about data.

Let 0 ≤ b ≤ 1, E b ≤ η, m = E f² and E f⁴ ≤ κm². The average of

    b·(f² − (c + t)m)² + (1 − b)·(f² − cm)² ≥ 0

is E f⁴ − (2c − c²)m² + t(t + 2c)m²·E b − 2t·m·E[bf²] ≥ 0.
"""

from collections.abc import Sequence
from fractions import Fraction

from sosproof.kernel.atoms import ROWS
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.rules import Average, Combine, Term
from sosproof.kernel.statement import Relation
from sosproof.kernel.sums import total
from sosproof.logic.facts import square_term


def dropped_share(f: Poly, b: Poly, premises: Sequence[Step], constants: Sequence[Poly]) -> Combine:
    """(κ − 2c + c² + ηt(t + 2c))·m² − 2t·m·E[bf²] ≥ 0, for the `constants` η, κ, c and t.

    The premises are b ≥ 0, 1 − b ≥ 0, η − E b ≥ 0, κm² − E f⁴ ≥ 0 and t(t + 2c) ≥ 0.
    """
    (low, high, share, fourth, spread), (eta, kappa, c, t) = premises, constants
    m = total(f**2, ROWS)
    far, near = f**2 - (c + t) * m, f**2 - c * m
    row = Combine(
        Relation(b * far**2 + (1 - b) * near**2), (square_term(far, low), square_term(near, high))
    )
    bound = kappa - 2 * c + c**2 + eta * t * (t + 2 * c)
    return Combine(
        Relation(bound * m**2 - 2 * t * m * total(b * f**2, ROWS)),
        (Term((Average(row),)), square_term(m, share, spread), Term((fourth,))),
    )


def trimming(
    f: Poly,
    b: Poly,
    low: Step,
    high: Step,
    share: Step,
    fourth: Step,
    *,
    eta: Fraction,
    kappa: Fraction,
    c: Fraction,
    t: Fraction,
) -> Combine:
    """m·E[(1 − b)f²] − λm² ≥ 0, where λ = 1 − (κ − 2c + c² + ηt(t + 2c))/2t.

    It is `dropped_share` divided by 2t, for numbers with t > 0 and t + 2c ≥ 0.
    """
    size = Poly.of(t * (t + 2 * c))
    premises = low, high, share, fourth, Combine(Relation(size), (Term((), size),))
    step = dropped_share(f, b, premises, [*map(Poly.of, (eta, kappa, c, t))])
    scale = 1 / Fraction(2 * t)
    return Combine(Relation(step.goal.poly * scale), (Term((step,), Poly.of(scale)),))
