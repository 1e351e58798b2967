"""`minimize` against known optima, enumeration, eigenvalues and another solver."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import sosproof as sos
from benchmarks.problems import dense_quartic, max_cut, names, rosenbrock
from sosproof.algebra.convert import to_poly, to_statement
from sosproof.kernel.poly import Poly
from sosproof.search.minimum import write_relaxation
from sosproof.search.points.numeric import Polynomials

GOLDSTEIN_PRICE = (
    "(1 + (x + y + 1)**2*(19 - 14*x + 3*x**2 - 14*y + 6*x*y + 3*y**2))"
    " * (30 + (2*x - 3*y)**2*(18 - 32*x + 12*x**2 + 48*y - 36*x*y + 27*y**2))"
)


def checked(objective, assume=(), **options):
    """The result, once its saved certificate is seen to prove the same bounds."""
    found = sos.minimize(objective, assume, time_limit=None, **options)
    shown = sos.verify(sos.Certificate.loads(found.certificate.dumps()))
    assert (shown.lower, shown.upper) == (found.lower, found.upper)
    return found


@pytest.mark.parametrize(
    ("objective", "assume", "value"),
    [
        ("x**2 + x*y + y**2 + x + 9", [], "26/3"),
        ("(x*y)**2", [], 0),
        ("x**4*y**2 + x**2*y**4 - 3*x**2*y**2 + 1", [], 0),
        ("3", [], 3),
        ("2*x + 3*y", ["x + y >= 1", "x >= 0", "y >= 0"], 2),
        ("-x*y*z", ["x >= 0", "y >= 0", "z >= 0", "x + y + z == 1"], "-1/27"),
        ("3*x + 4*y", ["x**2 + y**2 == 1"], -5),
        ("x + 1/x", ["x > 0"], 2),
        ("abs(x - 1) + abs(y) + (x - y)**2", [], "3/4"),
        ("x**3 - x*y", ["1000 <= x <= 1001", "-50 <= y <= 3000"], 997_000_000),
        ("1234567*x**2 - 7654321*x", [], Fraction(-(7654321**2), 4 * 1234567)),
        ("-3*a - 4*b - 5*c", ["a**2 == a", "b**2 == b", "c**2 == c", "2*a + 3*b + 4*c <= 5"], -7),
        ("(x**2 + x + 1)/(x**2 + 1)", [], "1/2"),
        ("a + b + c", ["a*b*c == 8", "a > 0", "b > 0", "c > 0"], 6),
        (GOLDSTEIN_PRICE, [], 3),
    ],
)
def test_a_rational_optimum_is_exact(objective, assume, value):
    found = checked(objective, assume)
    assert (found.status, found.lower, found.upper) == ("exact", Fraction(value), Fraction(value))


@pytest.mark.parametrize(
    ("objective", "assume", "value"),
    [
        ("x**4 - x", [], -0.75 * 4 ** (-1 / 3)),
        ("(x**4 - x)/10**9", [], -0.75e-9 * 4 ** (-1 / 3)),
        ("(x/1000)**4 - x/1000", [], -0.75 * 4 ** (-1 / 3)),
        ("x + y", ["x**2 + y**2 == 1"], -math.sqrt(2)),
        ("x + y", ["x**2 + y**2 <= 1"], -math.sqrt(2)),
        ("x", ["x**2 == 2"], -math.sqrt(2)),
        ("x + 2*y", ["x**2 + y**2 == 3"], -math.sqrt(15)),
        ("x + y", ["x**2 + y**2 == 3", "x >= -1"], -1 - math.sqrt(2)),
        ("-a - b", ["a**4 + b**4 == 1"], -(2**0.75)),
        (
            "a + 2*b + 3*c + 5*d",
            ["a**2 + c**2 == 1", "b**2 + d**2 == 1", "a*b + c*d == 0"],
            -(41**0.5),
        ),
        ("sqrt(x**2 + 1) - x/2", [], math.sqrt(3) / 2),
    ],
)
def test_an_irrational_optimum_is_enclosed(objective, assume, value):
    found = checked(objective, assume)
    assert found.status == "tight"
    assert found.lower < value <= found.upper + 1e-15 * abs(value)
    assert found.upper - found.lower <= 1e-6 * abs(value)


def test_a_rational_value_at_irrational_minimisers():
    found = checked("x**4 - 4*x**2")
    assert found.lower == -4
    for points in (found.minimizers, found.pseudo_expectation.minimizers()):
        assert sorted(p["x"] for p in points) == pytest.approx([-(2**0.5), 2**0.5], abs=1e-4)


def test_all_four_minimisers_of_himmelblau():
    assert len(checked("(x**2 + y - 11)**2 + (x + y**2 - 7)**2").minimizers) == 4


@pytest.mark.parametrize("low", [Fraction(3, 2), Fraction(3001, 2)])
def test_multipliers_and_the_dual_on_a_box(low):
    box = [f"{low} <= x <= {low} + 0.8", "0 <= y <= 0.5"]
    found = checked("(x + y)**2", box)
    assert (found.lower, found.point) == (low**2, {"x": low, "y": 0})
    assert found.pseudo_expectation.mean == pytest.approx({"x": low, "y": 0}, abs=1e-4)
    total = Poly.sum(
        Poly.product([multiplier, *(to_statement(name).claims[0].poly for name in key)])
        for key, multiplier in found.multipliers.items()
    )
    assert total == to_poly("(x + y)**2") - low**2


def test_what_cannot_be_settled_is_said():
    assert sos.minimize("x", ["x >= 1", "x <= 0"]).status == "infeasible"
    for objective, options, cause in [
        ("x**3 + y**2", {}, "no lower bound"),
        ("x**4*y**2 + x**2*y**4 - 3*x**2*y**2 + 1", {"degree": 6}, "degree 6"),
        ("x**4 - x", {"time_limit": 0}, "time limit"),
        ("sqrt(x)", {"time_limit": 0.3}, "undefined"),
    ]:
        found = sos.minimize(objective, **options)
        assert (found.status, found.lower) == ("undecided", None)
        assert cause in str(found)
    dependent = checked("x", ["x**2 == 2", "x**4 == 4"])
    assert (dependent.status, dependent.upper) == ("bounded", None)
    assert "near x = -1.414" in str(dependent)


@pytest.mark.parametrize(
    ("objective", "options"),
    [
        ("x >= 0", {}),
        ("x", {"degree": 2.5}),
        ("x", {"sparsity": "chordal"}),
        ("x", {"tolerance": 0}),
        ("x", {"solver": "nonesuch"}),
        ("a + b + c + d + e + f + g + h", {"degree": 40, "sparsity": "dense"}),
    ],
)
def test_bad_input_is_refused(objective, options):
    with pytest.raises(sos.InputError):
        sos.minimize(objective, **options)


@pytest.mark.parametrize("seed", range(2))
def test_reflections_agree_with_the_interior_point_method(seed):
    quartic = dense_quartic(7, seed)
    quick, solved = checked(quartic), checked(quartic, solver="SCHUR")
    assert quick.status == solved.status == "tight"
    assert quick.lower == pytest.approx(solved.lower, rel=1e-6)
    assert quick.pseudo_expectation.mean == pytest.approx(solved.pseudo_expectation.mean, abs=1e-3)


def test_max_cut_at_degree_four_matches_enumeration():
    objective, spins = max_cut(10, 0)
    corners = np.array(list(product((-1.0, 1.0), repeat=10)))
    unit = float(max(map(abs, objective.terms.values())))
    least = round(Polynomials.of([objective], names(10))(corners).min() * unit)
    assert checked(objective, spins, degree=4).lower == least


def test_many_optimal_cuts_are_still_exact():
    found = checked(*max_cut(15, 22), degree=4)
    assert found.status == "exact"
    assert len(found.minimizers) > 10


def test_the_low_rank_method_agrees_with_the_interior_point_method():
    problem = max_cut(32, 0)
    quick, solved = checked(*problem, degree=2), checked(*problem, degree=2, solver="SCHUR")
    assert quick.lower == pytest.approx(solved.lower, rel=1e-6)
    assert quick.pseudo_expectation(problem[0]) == pytest.approx(quick.lower, rel=1e-6)


def test_a_quadratic_form_on_the_ball_gives_its_least_eigenvalue():
    x, matrix = names(30), np.random.default_rng(0).integers(-5, 6, (30, 30))
    form = " + ".join(f"{c}*{x[i]}*{x[j]}" for (i, j), c in np.ndenumerate(matrix))
    found = checked(form, " + ".join(f"{v}**2" for v in x) + " <= 1")
    assert found.status == "tight"
    assert found.lower == pytest.approx(np.linalg.eigvalsh(matrix + matrix.T)[0] / 2, rel=1e-6)


def ring(count):
    x = names(count)
    links = zip(x, x[1:] + x[:1], strict=True)
    return " + ".join(f"{a}**4 - {a}**2 + {a}*{b} + {a}/3" for a, b in links)


def test_sparse_chains():
    assert checked(rosenbrock(30)).lower == 0
    assert checked(ring(24)).status == "tight"


def test_a_gap_that_sparsity_leaves_is_closed_by_larger_blocks():
    """Signs cannot alternate around an odd ring, and blocks of three variables cannot see why."""
    sparse, closed = checked(ring(11), degree=4, sparsity="correlative"), checked(ring(11))
    assert (sparse.status, closed.status) == ("bounded", "tight")
    assert sparse.lower + Fraction(1, 10) < closed.lower


def test_a_relaxation_is_written_in_sdpa_format(tmp_path):
    write_relaxation(tmp_path / "quartic.dat-s", "x**4 - x")
    assert (tmp_path / "quartic.dat-s").read_text().splitlines()[:3] == ["5", "2", "3 -2"]
