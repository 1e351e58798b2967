"""Case splits: trees of signs to branch on, and the factors of an equality."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sosproof.algebra.mpoly import factors
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.rules import Cancel, Case, Split
from sosproof.kernel.statement import Relation
from sosproof.search.problem import Known, Problem, Prover, total_degree
from sosproof.search.race import Search
from sosproof.search.reductions.frames import intervals
from sosproof.search.reductions.monomials import even_variables
from sosproof.search.relaxations.symmetry import Symmetry
from sosproof.search.steps import either, negation

_MOST_TERMS = 12_000  # in all the cases together


@dataclass(frozen=True)
class Branch:
    """The cases p ≥ 0 and −p ≥ 0, and how each is split further."""

    poly: Poly
    above: Branch | None = None
    below: Branch | None = None


def by_cases(problem: Problem, tree: Branch | None, prover: Prover) -> Search[Step]:
    """A proof in every case of the tree."""
    if tree is None:
        return (yield from prover(problem))
    cases = []
    for poly, subtree in ((tree.poly, tree.above), (-tree.poly, tree.below)):
        case = Known.assumed(Relation(poly))
        if (proof := (yield from by_cases(problem.knowing(case), subtree, prover))) is None:
            return None
        cases.append(Case(case.relation, proof))
    return Split(tuple(cases))


def orderings(problem: Problem) -> Branch | None:
    """Every ordering of the non-negative variables, or of those that a symmetry exchanges.

    In each case the differences become the coordinates, which often leaves no negative term.
    """
    variables = sorted(problem.signs)
    if len(variables) > 3 and (symmetry := Symmetry.of(problem.goal.poly, problem.known)):
        orbits = ({g.get(atom, atom) for g, _ in symmetry.elements} for atom in variables)
        variables = sorted(largest) if len(largest := max(orbits, key=len)) > 2 else variables
    count = len(problem.variables)
    dense = math.comb(max(count - 1, 0) + total_degree(problem.goal.poly), max(count - 1, 0))
    if not 2 <= len(variables) <= 5 or math.factorial(len(variables)) * dense > _MOST_TERMS:
        return None
    return _insertions([], [Poly({(atom,): 1}) for atom in variables], 0)


def _insertions(chain: list[Poly], rest: Sequence[Poly], place: int) -> Branch | None:
    """Insertion sort: the next variable is known to be below the chain's first `place` members."""
    if not rest:
        return None
    inserted = _insertions([*chain[:place], rest[0], *chain[place:]], rest[1:], 0)
    if place == len(chain):
        return inserted
    return Branch(rest[0] - chain[place], inserted, _insertions(chain, rest, place + 1))


def orthants(problem: Problem) -> Branch | None:
    """Every sign of the variables that have an odd power, and no sign or interval."""
    placed = {*problem.signs, *intervals(problem.known), *even_variables(problem)}
    free = [atom for atom in problem.variables if atom not in placed]
    tree = None
    for atom in free if len(free) <= 4 else ():
        tree = Branch(Poly({(atom,): 1}), tree, tree)
    return tree


def bisection(problem: Problem) -> Branch | None:
    """The halves of the interval, by now [−1, 1], along which the problem is least linear."""
    curvature = dict.fromkeys(intervals(problem.known), 0.0)
    for poly in (problem.goal.poly, *(k.poly for k in problem.known if len(k.poly.atoms) > 1)):
        size = sum(map(abs, poly.terms.values()))
        for monomial, c in poly.terms.items():
            for atom in monomial if len(monomial) > 1 else ():
                if atom in curvature:
                    curvature[atom] += float(abs(c) / size)
    if not any(curvature.values()):
        return None
    return Branch(Poly({(max(curvature, key=curvature.__getitem__),): 1}))


def by_factors(problem: Problem, prover: Prover) -> Search[Step]:
    """For the first equality f·g = 0, a proof with f = 0 and a proof with g = 0."""
    for equality in problem.equalities:
        unit, parts = factors(equality.poly)
        if len(parts) > 1:
            rest = Poly.product(part**power for part, power in parts[1:]) * unit
            first = parts[0][0] ** parts[0][1]
            return (yield from on_factors(problem, equality, first, rest, prover))
    return None


def on_factors(problem: Problem, equality: Known, f: Poly, g: Poly, prover: Prover) -> Search[Step]:
    """The cases of f·g = 0. The prover finds each case's equality last among the premises."""
    zero = Known.assumed(Relation(f, "=="))
    other = Known(
        Relation(g, "=="), Cancel(g, Known.assumed(negation(zero.relation)).step, equality.step)
    )
    rest = problem.without(equality)
    first = yield from prover(rest.knowing(zero))
    second = first and (yield from prover(rest.knowing(other)))
    return first and second and either(zero.relation, first, second)
