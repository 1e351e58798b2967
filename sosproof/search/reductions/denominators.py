"""Clearing a denominator: with s·d = 1, a polynomial of degree k in s, times dᵏ, has no s."""

from dataclasses import replace

from sosproof.kernel.poly import ONE, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.rules import Cancel, Term
from sosproof.kernel.statement import Relation
from sosproof.search.problem import Known, Problem, Reduced
from sosproof.search.steps import congruent


def clear_denominator(problem: Problem, atom: str, equality: Known, sign: Known) -> Reduced:
    """The problem without s, from s·d − 1 = 0 and one of d > 0, −d > 0 and d ≠ 0.

    With no more than d ≠ 0, the power of d is even.
    """
    s = Poly({(atom,): 1})
    denominator = _coefficients(equality.poly, atom)[1]
    unit = denominator * denominator if sign.op == "!=" else sign.poly

    def cleared(poly: Poly) -> tuple[Known, Poly, Poly]:
        """A positive m, and r and q with m·poly = r + q·(s·d − 1)."""
        coefficients = _coefficients(poly, atom)
        top = len(coefficients) - 1
        count = (top + 1) // 2 if sign.op == "!=" else top
        multiplier = Known.combined(unit**count, ">", Term((sign.step,) * count))
        spare = (denominator ** (top % 2)) if sign.op == "!=" else ONE
        spare = -spare if top % 2 and sign.poly != denominator else spare
        remainder, cofactor, geometric = Poly(), Poly(), Poly()
        for coefficient in coefficients:  # sᵏdᵏ − 1 = (sd − 1)(1 + sd + ...)
            remainder = remainder * denominator + coefficient
            cofactor = cofactor * denominator + coefficient * geometric
            geometric = geometric * s * denominator + 1
        return multiplier, remainder * spare, cofactor * spare

    known = [] if any(k.relation == sign.relation for k in problem.known) else [sign]
    for k in problem.without(equality).known:
        if atom in k.poly.atoms:
            multiplier, remainder, cofactor = cleared(k.poly)
            k = congruent(_scaled(k, multiplier), remainder, equality, -cofactor)
        known.append(k)
    if atom not in problem.goal.poly.atoms:
        return Reduced(replace(problem, known=tuple(known)))
    multiplier, remainder, cofactor = cleared(problem.goal.poly)
    goal = Relation(remainder, problem.goal.op)

    def lift(proof: Step) -> Step:
        product = multiplier.poly * problem.goal.poly
        scaled = congruent(Known(goal, proof), product, equality, cofactor)
        return Cancel(problem.goal.poly, multiplier.step, scaled.step)

    return Reduced(replace(problem, goal=goal, known=tuple(known)), lift)


def _scaled(known: Known, positive: Known) -> Known:
    """m·p ⋈ 0 from p ⋈ 0 and m > 0."""
    product = positive.poly * known.poly
    if known.op != "!=":
        return Known.combined(product, known.op, Term((known.step, positive.step)))
    # m·p² > 0 is p times m·p, and p ≠ 0 may be cancelled.
    square = Known.combined(product * known.poly, "!=", Term((known.step, positive.step)))
    return Known(Relation(product, "!="), Cancel(product, known.step, square.step))


def _coefficients(poly: Poly, atom: str) -> list[Poly]:
    """The coefficient of each power of one variable."""
    parts: list[dict] = [{} for _ in range(1 + max(m.count(atom) for m in poly.terms))]
    for monomial, c in poly.terms.items():
        parts[monomial.count(atom)][tuple(a for a in monomial if a != atom)] = c
    return [Poly(part) for part in parts]
