"""Leaving out the factors of a goal that are plainly non-negative."""

from sosproof.algebra.mpoly import factors
from sosproof.kernel.poly import ONE, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.rules import Combine, Term
from sosproof.search.manifest import manifest_terms
from sosproof.search.problem import Known, Problem, Reduced, total_degree
from sosproof.search.steps import squared


def drop_factors(problem: Problem) -> Reduced | None:
    """h for the goal f²·m·h, with m manifest. This is a stronger goal where f·m can be 0."""
    goal = problem.goal
    if goal.op not in (">=", ">") or total_degree(goal.poly) < 2:
        return None
    unit, parts = factors(goal.poly)
    root, rest, dropped = ONE, Poly.of(unit), []
    for part, power in parts:
        if goal.op == ">=":
            root, power = root * part ** (power // 2), power % 2
        if (terms := manifest_terms(part, problem.signs, strict=goal.op == ">")) is None:
            rest *= part**power
        else:
            dropped += [Known.combined(part, goal.op, *terms).step] * power
    if root == ONE and not dropped:
        return None

    def lift(proof: Step) -> Step:
        return Combine(goal, (Term((*dropped, proof), square=squared(root)),))

    return Reduced(problem.asking(rest), lift)
