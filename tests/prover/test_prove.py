"""`prove`, as a user calls it. Each proof is read back from its file and checked again."""

import math
import random
import re
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import sympy

import sosproof as sos
from sosproof.kernel.rules import Combine
from sosproof.search import goals
from sosproof.search.exact import facial
from sosproof.solvers import backends
from sosproof.solvers.sdp import Answer

SLOW_MACHINE = 120
POSITIVE = ["a > 0", "b > 0", "c > 0"]
ORTHANT = ["a >= 0", "b >= 0", "c >= 0"]
MOTZKIN = "x**4*y**2 + x**2*y**4 - 3*x**2*y**2 + 1 >= 0"
SCHEIDERER = "x^4 + x*y^3 + y^4 - 3*x^2*y*z - 4*x*y^2*z + 2*x^2*z^2 + x*z^3 + y*z^3 + z^4 >= 0"

TRUE = {
    "quotient": ("x**2 + y**2 >= 2", ["x*y == 1"]),
    "normal form hides the square": ("(x**2 - 1)**2 >= 0", ["x**3 == x"]),
    "product of hypotheses": ("x**2 <= 11/10", ["1 + x >= 0", "1 - x >= 0"]),
    "linear": ("x + 2*y < 9", ["x + y <= 4", "y - x < 2", "y <= 4"]),
    "names": ("N^2 + E^2 + I^2 + S^2 + gamma^2 + beta^2 + γ^2 ≥ N*E + I*S + γ*gamma", []),
    "Motzkin": (MOTZKIN, []),
    "Motzkin's form": ("x^4*y^2 + x^2*y^4 + z^6 >= 3*x^2*y^2*z^2", []),
    "Choi and Lam": ("x^2*y^2 + y^2*z^2 + z^2*x^2 + w^4 >= 4*x*y*z*w", []),
    "no rational squares": (SCHEIDERER, []),
    "irrational zeros": ("(a^2 + b^2 + c^2)^2 >= 3*(a^3*b + b^3*c + c^3*a)", []),
    "Schur": ("a*(a - b)*(a - c) + b*(b - a)*(b - c) + c*(c - a)*(c - b) >= 0", ORTHANT),
    "simplex": ("a^2*b + b^2*c + c^2*a + a*b*c <= 4", [*ORTHANT, "a + b + c == 3"]),
    "sphere": ("a + b + c <= a*b*c + 2", ["a^2 + b^2 + c^2 == 2"]),
    "unit product": ("(a - 1 + 1/b)*(b - 1 + 1/c)*(c - 1 + 1/a) <= 1", [*POSITIVE, "a*b*c == 1"]),
    "triangle": ("a^2*b*(a-b) + b^2*c*(b-c) + c^2*a*(c-a) >= 0", ["a+b > c", "b+c > a", "c+a > b"]),
    "far box": ("x*y >= 2001*1000", ["2001 <= x <= 2002", "(y - 1000)*(1001 - y) >= 0"]),
    "pinned": ("x*y >= 1", ["(x - 1)*(1 - x) >= 0", "y >= 1", "y <= 1"]),
    "Boolean": ("x*y + y*z + z*x >= x + y + z - 1", ["x^2 == x", "y^2 == y", "z^2 == z"]),
    "strict": ("x**2 + 1/1048576 > 0", []),
    "strict with infimum 0": ("(x*y - 1)**2 + x**2 > 0", []),
    "strict from a hypothesis": ("x**3 < y**3", ["x < y"]),
    "needs division": ("y >= 0", ["x > 0", "x*y >= 0"]),
    "not equal": ("x*y != 0", ["x != 0", "y != 0"]),
    "negative": ("x - x**2 != 1", []),
    "ideal": ("a^4+b^4+c^4 == 25/6", ["a+b+c == 1", "a^2+b^2+c^2 == 2", "a^3+b^3+c^3 == 3"]),
    "real radical": ("x == y", ["x**3 == y**3"]),
    "vanishing sum": ("x == 0", ["x**2 + y**2 <= 0"]),
    "infeasible": ("False", ["x**2 + y**2 < 1", "x*y > 1"]),
    "infeasible by strictness": ("False", ["x > 0", "y > 0", "x + y <= 0"]),
    "anything follows": ("y != y", ["x**2 + 1 == 0"]),
    "chain": ("0 <= x*(1 - x) <= 1/4", ["0 <= x <= 1"]),
    "Nesbitt": ("a/(b + c) + b/(c + a) + c/(a + b) >= 3/2", POSITIVE),
    "negative denominator": ("x + 1/x <= -2", ["x < 0"]),
    "denominator of either sign": ("x**2 + 1/x**2 >= x + 1/x", ["x != 0"]),
    "reciprocal in a hypothesis": ("x != y", ["1/x != 1/y"]),
    "root": ("sqrt(a*b) <= (a + b)/2", ["a >= 0", "b >= 0"]),
    "roots": ("sqrt(a^2 + b^2) + sqrt(c^2 + d^2) >= sqrt((a + c)^2 + (b + d)^2)", []),
    "strict roots": ("sqrt(x + 1) - sqrt(x) < 1/(2*sqrt(x))", ["x > 0"]),
    "equal roots": ("sqrt(x*y) == sqrt(x)*sqrt(y)", ["x >= 0", "y >= 0"]),
    "cube root": ("x**(1/3) <= (x + 2)/3", ["x >= 0"]),
    "numbers": ("sqrt(2) + sqrt(3) < sqrt(10)", []),
    "abs": ("abs(x + y) <= abs(x) + abs(y)", []),
    "min and max": ("max(a, b) + min(a, b) == a + b", []),
    "irrational zeros on the axes": ("a^2/b + b^2/c + c^2/a >= 3", [*POSITIVE, "a^4+b^4+c^4 == 3"]),
    "denominators on a simplex": (
        "a/(1+b^2) + b/(1+c^2) + c/(1+a^2) >= 3/2",
        [*ORTHANT, "a+b+c == 3"],
    ),
    "differences": (
        " + ".join("*".join(f"({p}-{q})" for q in "abcde" if q != p) for p in "abcde") + " >= 0",
        [],
    ),
    "bounded abs": ("(x - y)^2 <= 4*e^2", ["abs(x - a) <= e", "e >= abs(y - a)"]),
    "nested extrema": ("x + y + z < 3*w", ["max(x, y, z) < 1", "2*min(w, abs(x) + 1) >= 2"]),
    "invisible margin": ("x^4 - 4*x^2 + 4 + 10^-25 > 0", []),
    "many linear premises": ("x0 <= x30", [f"x{i} <= x{i + 1}" for i in range(30)]),
    "huge coefficients": ("10^400*x^2 + y^2 >= 10^200*x*y", []),
}

FALSE = [
    ("x + x*y + x*y**2 >= 0", []),
    ("x**2 > 0", []),
    ("x**4*y**2 + x**2*y**4 - 3.001*x**2*y**2 + 1 >= 0", []),
    ("a/(b + c) + b/(c + a) + c/(a + b) > 3/2", POSITIVE),
    ("x == y", ["x**2 == y**2"]),
    ("False", ["x**2 + y**2 == 1", "x > y"]),
    ("abs(x) + abs(y) <= abs(x + y)", []),
    ("x >= 1", ["abs(x) >= 1"]),
    ("x <= 1", ["min(x, y) <= 1"]),
    ("x**4 - 4*x**2 + 4 >= 1/100000000000000000000", []),
    ("1 > 2", []),
]


def prove(claim, assume=(), **options):
    return sos.prove(claim, assume, time_limit=SLOW_MACHINE, **options)


@pytest.mark.parametrize("name", TRUE)
def test_true_statements_are_proved(name):
    claim, assume = TRUE[name]
    result = prove(claim, assume)
    assert result.status == "proved", result.reason
    assert result
    assert result.counterexample is None
    stored = sos.Certificate.loads(result.certificate.dumps())
    assert sos.verify(stored, claim=claim, assume=assume).kind == "inequality"


@pytest.mark.parametrize(("claim", "assume"), FALSE)
def test_false_statements_are_refuted_at_a_point(claim, assume):
    result = prove(claim, assume)
    assert result.status == "refuted"
    assert not result
    assert result.certificate is None

    def holds(formula):
        exact = re.sub(r"(?<![\w*])[\d.]+", lambda number: f"Fraction('{number[0]}')", formula)
        return eval(exact, {"Fraction": Fraction}, result.counterexample)

    assert all(map(holds, assume))
    assert not holds(claim)


@pytest.mark.parametrize("seed", range(8))
def test_quadratic_forms_follow_their_eigenvalues(seed):
    rng = np.random.default_rng(seed)
    root = rng.integers(-3, 4, (4, 2 + seed % 3))
    matrix = 50 * root @ root.T - (seed % 2) * np.eye(4, dtype=int)
    form = " + ".join(f"({matrix[i, j]})*x{i}*x{j}" for i in range(4) for j in range(4))
    expected = "proved" if np.linalg.eigvalsh(matrix)[0] > -1e-6 else "refuted"
    assert prove(f"{form} >= 0").status == expected


@pytest.mark.parametrize("name", ["simplex", "triangle", "Boolean", "roots", "Nesbitt"])
def test_names_and_order_do_not_change_the_search(name):
    claim, assume = TRUE[name]
    rng, sizes = random.Random(0), set()
    for _ in range(3):
        names = dict(zip("abcdxyz", rng.sample("pqrstuv", 7), strict=True))
        formulas = [claim, *rng.sample(assume, len(assume))]
        first, *rest = (re.sub(r"\b[a-z]\b", lambda m, n=names: n[m[0]], f) for f in formulas)
        sizes.add(prove(first, rest).certificate.dumps().count("\n"))
    assert len(sizes) == 1


def test_the_same_call_gives_the_same_file():
    assert len({prove(*TRUE["sphere"]).certificate.dumps() for _ in range(2)}) == 1


def test_a_plain_certificate_has_small_numbers():
    text = prove("a^3 + b^3 + c^3 >= 3*a*b*c", ORTHANT).certificate.dumps()
    assert max(map(int, re.findall(r"\d+", text))) < 100


def test_sympy_input():
    x, y = sympy.symbols("x y")
    assert prove(x**2 + y**2 >= 2, [sympy.Eq(x * y, 1)]).certificate.degree == 2


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS", "SCHUR"])
def test_named_solvers(solver):
    assert prove("x**4 + y**4 + 1 >= x*y**2 + x", solver=solver)


@pytest.mark.parametrize(
    ("claim", "assume", "least"),
    [
        ("x**2 + y**2 >= 2", ["x*y == 1"], 2),
        ("x**2 <= 1", ["1 + x >= 0", "1 - x >= 0"], 2),
        ("x*y*z >= 0", ["x >= 0", "y >= 0", "z >= 0"], 3),
        ("y == z", ["x*y == 1", "x*z == 1"], 3),
        ("False", ["a^2 == a", "b^2 == b", "c^2 == c", "a + b + c == 3/2"], 4),
    ],
)
def test_a_degree_is_kept_and_is_enough(claim, assume, least):
    assert prove(claim, assume, degree=least).certificate.degree <= least
    assert prove(claim, assume, degree=least - 1).status == "undecided"


def test_motzkin_has_a_witness_in_bounded_degree_and_a_proof_without():
    result = prove(MOTZKIN, degree=6)
    assert result.status == "undecided"
    assert not result
    assert result.pseudo_expectation(MOTZKIN.removesuffix(">= 0")) < 0
    assert prove(MOTZKIN).certificate.degree == math.inf


def test_real_squares_that_are_not_rational_are_never_called_impossible():
    result = prove(SCHEIDERER, degree=4)
    assert (result.status, result.pseudo_expectation) == ("undecided", None)
    assert "floating point" in result.reason
    assert "Tried" in result.reason
    assert "Next, try" in result.reason


@pytest.mark.parametrize(
    ("claim", "named"),
    [("1/(x - 3)**2 > 0", "denominator x**2 - 6*x + 9"), ("sqrt(y - 1) >= 0", "radicand y - 1")],
)
def test_a_claim_that_is_undefined_somewhere_is_undecided(claim, named):
    result = prove(claim)
    assert result.status == "undecided"
    assert named in str(result)


def test_an_irrational_counterexample_is_reported_in_floats():
    result = prove("x**2 != 2", "x > 0", degree=2)
    assert result.status == "undecided"
    assert "seems false near x = 1.41421," in result.reason


def test_no_time_gives_undecided():
    result = sos.prove(MOTZKIN, time_limit=0)
    assert result.status == "undecided"
    assert "time_limit" in result.reason


@pytest.mark.parametrize("fault", ["failed", "wrong point"])
def test_a_bad_solver_proves_nothing(monkeypatch, fault):
    def solve(sdp, *_):
        if fault == "failed":
            return Answer(sdp, "failed", detail="out of memory")
        return Answer(sdp, "optimal", np.ones(sdp.cone.size), np.zeros(len(sdp.b)))

    monkeypatch.setattr(facial, "solve", solve)
    result = prove(MOTZKIN, degree=6)
    assert result.status == "undecided"


@pytest.mark.parametrize("fault", ["crash", "NaN"])
def test_a_solver_that_crashes_or_returns_nan_is_named(monkeypatch, fault):
    def solver(sdp, *_):
        if fault == "crash":
            raise MemoryError
        return Answer(sdp, "optimal", np.full(sdp.cone.size, np.nan), np.full(len(sdp.b), np.nan))

    for name in backends.DIRECT:
        monkeypatch.setitem(backends.DIRECT, name, solver)
    result = prove("x^4 + y^4 + 1 >= x*y^2 + x", degree=4)
    assert result.status == "undecided"
    assert "The solver failed" in result.reason
    assert "another solver" in result.reason


@pytest.mark.parametrize(
    ("claim", "assume"),
    [
        ("x^2 + y^2 >= 1/100", ["x^720 - y^720 + x^360 == 1"]),
        ("x^200 + a^200 + b^200 + c^200 >= 1/10^200", ["x == a + b + c + 1"]),
    ],
    ids=["factoring", "division"],
)
def test_algebra_that_would_take_minutes_is_cut_short(claim, assume):
    assert "before the time ran out" in sos.prove(claim, assume, time_limit=0.3).reason


def test_a_wrong_proof_from_the_search_is_not_called_proved(monkeypatch):
    monkeypatch.setattr(goals.Inquiry, "settle", lambda self: (Combine(self.statement.claims[0]),))
    result = prove("x >= 1")
    assert result.status == "undecided"
    assert "kernel did not accept" in result.reason


@pytest.mark.parametrize(
    "options", [{"degree": -1}, {"degree": 2.5}, {"time_limit": -1}, {"solver": 3}, {"claim": None}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(sos.InputError):
        sos.prove(**{"claim": "x**2 >= 0", **options})


def test_a_small_proof_imports_no_heavy_library():
    script = (
        "import sys, sosproof; assert sosproof.prove('x*x + y*y >= x*y', time_limit=None);"
        "print(*{'sympy', 'cvxpy', 'networkx', 'sklearn', 'scipy.optimize'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
