"""Solving an equality for a variable, and completing the others to a Gröbner basis."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from sosproof.algebra.groebner import groebner
from sosproof.algebra.mpoly import Substitution
from sosproof.algebra.rewriting import Rules
from sosproof.kernel import limits
from sosproof.kernel.errors import LimitExceeded
from sosproof.kernel.poly import ZERO, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.statement import Relation
from sosproof.search.problem import Known, Problem, Reduced, total_degree
from sosproof.search.steps import congruent

_GROEBNER_WORK = 60_000


def rewritten(
    problem: Problem, equality: Known, divide: Callable[[Poly], tuple[Poly, Poly]]
) -> Reduced:
    """The problem without an equality e, and with each p = r + q·e replaced by r.

    `divide` gives r and q.
    """
    known = []
    for k in problem.without(equality).known:
        remainder, cofactor = divide(k.poly)
        known.append(congruent(k, remainder, equality, -cofactor))
    remainder, cofactor = divide(problem.goal.poly)
    goal = Relation(remainder, problem.goal.op)

    def lift(proof: Step) -> Step:
        return congruent(Known(goal, proof), problem.goal.poly, equality, cofactor).step

    return Reduced(replace(problem, goal=goal, known=tuple(known)), lift)


def solved_for(problem: Problem, equality: Known, atom: str) -> Reduced:
    """The problem without a variable x, given an equality c·x − f = 0 with f free of x."""
    rules = Rules([equality.poly], lambda m: (m.count(atom), len(m), m))

    def divide(poly: Poly) -> tuple[Poly, Poly]:
        if atom not in poly.atoms:
            return poly, ZERO
        remainder, (cofactor,) = rules.divide(poly)
        return remainder, cofactor

    reduced = rewritten(problem, equality, divide)
    value = Substitution({atom: rules.normal_form(Poly({(atom,): 1}))})
    origin = {name: value(poly) for name, poly in problem.origin.items()}
    return Reduced(replace(reduced.problem, origin=origin), reduced.lift)


def eliminate_variable(problem: Problem) -> Reduced | None:
    """Solve an equality for a variable, unless the higher degree outweighs the lost variable."""
    count = len(problem.variables)
    monomials = [m for poly in problem.polys for m in poly.terms]
    before = math.comb(count + (max(map(len, monomials), default=0) + 1) // 2, count)
    uses, options = Counter(atom for m in monomials for atom in m), []
    for n, k in enumerate(problem.equalities):
        degree, own = total_degree(k.poly), Counter(atom for m in k.poly.terms for atom in m)
        for atom in (atom for atom in own if own[atom] == 1 and (atom,) in k.poly.terms):
            top = (
                0 if degree == 1 else max(len(m) + (degree - 1) * m.count(atom) for m in monomials)
            )
            if degree == 1 or math.comb(count - 1 + (top + 1) // 2, count - 1) <= 1.5 * before:
                options.append((degree, top, len(k.poly.terms), uses[atom], atom, n))
    if not options:
        return None
    *_, atom, n = min(options)
    return solved_for(problem, problem.equalities[n], atom)


def complete_equalities(problem: Problem) -> Reduced | None:
    """Replace the equalities by their Gröbner basis, if that is cheap to find."""
    equalities = problem.equalities
    rules = Rules(k.poly for k in equalities)
    if rules.coprime:
        return None
    try:
        with limits.budget(_GROEBNER_WORK):
            members = groebner(rules.divisors)
    except LimitExceeded:
        return None
    if sorted(Rules(member.poly for member in members).leads) == sorted(rules.leads):
        return None
    basis = []
    for member in members:
        terms = [k.times(q) for k, q in zip(equalities, member.cofactors, strict=True)]
        basis.append(Known.combined(member.poly, "==", *terms))
    return Reduced(problem.without(*equalities).knowing(*basis))
