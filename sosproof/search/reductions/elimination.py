"""Solving an equality for a variable, and completing the others to a Gröbner basis."""

import math
from collections.abc import Callable
from dataclasses import replace

from sosproof.algebra.groebner import groebner
from sosproof.algebra.mpoly import Substitution
from sosproof.algebra.rewriting import Rules
from sosproof.kernel import limits
from sosproof.kernel.errors import LimitExceeded
from sosproof.kernel.poly import Poly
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
    options = []
    for n, k in enumerate(problem.equalities):
        degree = total_degree(k.poly)
        for atom in sorted(k.poly.atoms):
            if [m for m in k.poly.terms if atom in m] == [(atom,)]:
                uses = [m.count(atom) for m in monomials]
                top = max(
                    len(m) + (degree - 1) * use for m, use in zip(monomials, uses, strict=True)
                )
                if degree == 1 or math.comb(count - 1 + (top + 1) // 2, count - 1) <= 1.5 * before:
                    options.append((degree, top, len(k.poly.terms), sum(uses), atom, n))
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
