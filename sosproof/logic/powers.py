"""The identities behind inequalities between powers, as terms of the kernel."""

from fractions import Fraction

from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.rules import Term
from sosproof.logic.facts import square_term


def _geometric(x: Poly, y: Poly, h: int, *premises: Step) -> list[Term]:
    """The premises times Σ xᵃyᵇ over a + b = 2h, which is ½(x²ʰ + y²ʰ + Σ (xʲyʰ⁻¹⁻ʲ(x + y))²)."""
    roots = [x**h, y**h, *(x**j * y ** (h - 1 - j) * (x + y) for j in range(h))]
    return [square_term(root, *premises, weight=Fraction(1, 2)) for root in roots]


def power_gap(x: Poly, y: Poly, n: int, gap: Step, both: Step | None = None) -> list[Term]:
    """yⁿ − xⁿ, from the proof `gap` of y − x ≥ 0 and, for an even n, `both` of x + y ≥ 0."""
    if n % 2 or both is None:
        return _geometric(x, y, n // 2, gap)
    return [square_term(x**a * y ** (n // 2 - 1 - a), gap, both) for a in range(n // 2)]
