"""Each reduction's lift proves the original goal, from the original premises alone."""

import math

import pytest

from sosproof.algebra.convert import to_poly, to_statement
from sosproof.kernel.proof import Checker
from sosproof.kernel.rules import Assume
from sosproof.kernel.statement import Hypothesis, Relation
from sosproof.search.context import Context
from sosproof.search.goals import derive
from sosproof.search.problem import Known, Problem, is_form
from sosproof.search.race import run, within
from sosproof.search.reductions import splits
from sosproof.search.reductions.canonical import canonical_problem
from sosproof.search.reductions.directions import drop_directions
from sosproof.search.reductions.elimination import complete_equalities, eliminate_variable
from sosproof.search.reductions.factors import drop_factors
from sosproof.search.reductions.forced import drop_repeats, find_equalities
from sosproof.search.reductions.frames import balanced_frame, box_frame, cone_frame
from sosproof.search.reductions.homogeneity import homogenise
from sosproof.search.reductions.monomials import as_ratios, deflate
from sosproof.search.reductions.perturbation import drop_perturbation
from sosproof.search.reductions.truncation import by_truncation
from sosproof.search.schedule import search

ORTHANT = ["a >= 0", "b >= 0", "c >= 0"]


def posed(claim, assume):
    statement = to_statement(claim, assume)
    return Problem(statement.claims[0], tuple(map(Known.assumed, statement.hypotheses)))


def prover(problem):
    return search(problem, Context())


def require_proof(proof, problem):
    fact = Checker()(proof)
    assert fact.relation == problem.goal
    assert fact.hypotheses <= {Hypothesis(k.relation) for k in problem.known}


def box(problem):
    return box_frame(problem.known).reduced(problem)


def cone(problem):
    return cone_frame(problem.known).reduced(problem)


def balanced(problem):
    return balanced_frame(problem).reduced(problem)


@pytest.mark.parametrize(
    ("reduction", "claim", "assume", "simpler"),
    [
        (box, "x^2 <= 25", ["3 <= x <= 5"], lambda p: p.goal.poly == to_poly("25 - (x + 4)^2")),
        (cone, "a*b >= c^2", ["a >= b >= c >= 0", "a >= 0"], lambda p: len(p.signs) == 3),
        (cone, "a > 0", ["a + b > c", "b + c > a", "c + a > b"], lambda p: len(p.signs) == 3),
        (
            balanced,
            "x^2 + 2^40 >= 2^20*x",
            [],
            lambda p: len({*map(abs, p.goal.poly.terms.values())}) == 1,
        ),
        (
            homogenise,
            "a*b + b*c + c*a <= 3",
            [*ORTHANT, "a + b + c == 3"],
            lambda p: is_form(p.goal.poly),
        ),
        (homogenise, "x*y < 2", ["x^2 + y^2 == 2", "x*y != 1"], lambda p: not p.equalities),
        (eliminate_variable, "y > x", ["y == x^2 + 1", "y != 5"], lambda p: p.variables == ["x"]),
        (
            complete_equalities,
            "y == z",
            ["x*y == 1", "x*z == 1"],
            lambda p: to_poly("z - y") in [k.poly for k in p.known],
        ),
        (find_equalities, "x == y", ["x >= y", "2*y >= 2*x"], lambda p: p.equalities),
        (
            find_equalities,
            "x == 1",
            ["(x - 1)^3 == 0"],
            lambda p: p.equalities[0].poly.degree() == 1,
        ),
        (
            drop_factors,
            "(a + b)*(a - c)^3 >= 0",
            [*ORTHANT, "a >= c"],
            lambda p: p.goal.poly.degree() == 1,
        ),
        (
            drop_directions,
            "(x - y)^2 >= (y - z)^2",
            ["x - y >= y - z", "y >= z"],
            lambda p: len(p.variables) == 2,
        ),
        (drop_directions, "(x + 2*y)^2 + z^2 >= z*(x + 2*y)", [], lambda p: len(p.variables) == 2),
        (drop_perturbation, "(x - 1/3)^2 + 10^-30 > 0", [], lambda p: p.goal.op == ">="),
        (drop_perturbation, "x^2*(1 + 2^-99) + 1 > x", [], lambda p: p.goal.poly.size()[1] == 1),
        (
            drop_repeats,
            "a*b + 1 > 0",
            [*ORTHANT, "1 + a*b > 0", "a + b > 0"],
            lambda p: len(p.known) == 4,
        ),
        (deflate, "x^4*y + y >= 2*x^2*y", ["y >= 0"], lambda p: p.goal.poly.degree() == 3),
        (as_ratios, "a + b + c > 5", [*ORTHANT, "a*b*c == 8"], lambda p: is_form(p.goal.poly)),
    ],
)
def test_a_lift_proves_the_original(reduction, claim, assume, simpler):
    problem = posed(claim, assume)
    reduced = reduction(problem)
    assert simpler(reduced.problem)
    require_proof(reduced.lift(run(prover(reduced.problem), math.inf)), problem)


@pytest.mark.parametrize(
    ("split", "assume", "cases"),
    [(splits.orderings, ORTHANT, 6), (splits.orthants, [], 8), (splits.bisection, ["a^2 <= 1"], 2)],
)
def test_cases_cover_everything(split, assume, cases):
    problem, seen = posed("a^2 + b^2 + c^2 >= a*b + b*c + c*a", assume), []

    def counted(case):
        seen.append(case)
        return prover(case)

    require_proof(run(splits.by_cases(problem, split(problem), counted), math.inf), problem)
    assert len(seen) == cases


@pytest.mark.parametrize(
    ("claim", "degree", "enough"),
    [
        ("6 + x*y*z - 2*x^5 + 3*y*z^2 + 9*x^4*y^2 >= 0", 0, True),
        ("6 + x*y*z - 2*x^5 + 3*y*z^2 > 0", 0, False),
        ("(x - y)^2 + 1/9 + x^3*y^4/10 > 0", 2, True),
        ("(x - y)^2 + 1/9 + x^3*y^4/10 > 0", 0, False),
        ("9 + x*w^3 >= 0", 2, False),
    ],
)
def test_truncation_charges_each_term_its_size(claim, degree, enough):
    problem = posed(claim, ["-1 <= x <= 1", "y^2 <= 1", "-3 <= 3*z <= 3"])
    proof = run(within(0.3, by_truncation(problem, degree, prover)), math.inf)
    assert (proof is not None) == enough
    if enough:
        require_proof(proof, problem)


def test_renamed_problems_have_one_canonical_form():
    def form(claim, assume):
        problem = canonical_problem(posed(claim, assume)).problem
        return problem.goal, [k.relation for k in problem.known]

    first = form("a^2*b + b^2*c + c^2*a >= t", [*ORTHANT, "t <= 0"])
    assert first == form("z^2*y + y^2*x + x^2*z >= b", ["b <= 0", "y >= 0", "x >= 0", "z >= 0"])
    assert first != form("a^2*b + b^2*c + c^2*a >= t", [*ORTHANT, "t >= 0"])


def test_derive_counts_constants_as_degree_zero():
    checker = Checker(["t"])
    step = Assume(Hypothesis(Relation(to_poly("t"))))
    goal = Relation(to_poly("t^3*x^2 + t*y^2 - 2*t^2*x*y"))
    found = derive(goal, [(step, checker(step))], constants={"t"}, degree=2, time_limit=None)
    assert (checker(found.step).relation, checker(found.step).degree) == (goal, 2)
    assert derive(goal, [], constants={"t"}, degree=2, time_limit=None).counterexample["t"] < 0


def test_derive_counts_a_premise_at_its_proofs_degree():
    step = Assume(Hypothesis(Relation(to_poly("x")), degree=4))
    goal, premises = Relation(to_poly("x*y^2")), [(step, Checker()(step))]
    assert derive(goal, premises, degree=5, time_limit=None).step is None
    assert Checker()(derive(goal, premises, degree=6, time_limit=None).step).degree == 6
