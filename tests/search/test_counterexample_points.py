"""False statements get exact points, and true ones get none."""

import math

import numpy as np
import pytest

from sosproof.algebra.convert import to_poly, to_statement
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.kinds import Counterexample
from sosproof.search.points.counterexample import counterexamples
from sosproof.search.points.numeric import Polynomials


def refute(statement, pieces=12):
    search = counterexamples(statement, math.inf, [])
    try:
        for _ in range(pieces):
            next(search)
    except StopIteration as end:
        return end.value
    return None


@pytest.mark.parametrize(
    ("claim", "assume"),
    [
        ("x + x*y + x*y**2 >= 0", []),
        ("-1 >= 0", []),
        ("x**2 > 0", []),
        ("(7*x - 3)**2 + (y - 11*x)**2 > 0", []),
        ("13*x*y != 5", ["x > 4"]),
        ("x**3 == x", ["0 <= x <= 1/3"]),
        ("False", ["x > 1000", "y > x**2", "y < x**2 + 1/1000"]),
        ("(x - 12345)**2 + (y + 1/777)**2 >= 1/100", []),
        ("x*(x - 1/10**9) >= 0", []),
        ("x + y + z >= 3.001", ["x*y*z == 1", "x > 0", "y > 0", "z > 0", "x != 1"]),
        ("x + 2*y <= 2.236", ["x**2 + y**2 == 1"]),
        ("x + 3*y <= 3.055", ["x**2 + y**2 + z**2 == 2", "x + y + z == 0"]),
        ("x + y <= 1.41421", ["x**2 + y**2 <= 1"]),
        ("sqrt(x) + sqrt(y) <= 1.414*sqrt(x + y)", ["x >= 0", "y >= 0", "x != y"]),
        ("1/x + x/7 >= 0.756", ["x > 0"]),
        ("max(x, 3*y) + abs(x - 5.3) >= 5.31", ["y > 1.7", "x > 4.1"]),
        ("x**4 + 3*y**4 + 5*z**4 >= 8.33*x*y*z**2", []),
        ("a + b + c != 2", ["a**2 == a", "b**2 == b", "c**2 == c"]),
        ("10**400*x**2 >= 10**399", ["x > 0"]),
    ],
)
def test_a_false_statement_is_refuted(claim, assume):
    statement = to_statement(claim, assume)
    point = refute(statement)
    assert point is not None
    assert Certificate.checked(Counterexample(statement, point)).kind == "counterexample"


@pytest.mark.parametrize(
    ("claim", "assume"),
    [
        ("x**4*y**2 + x**2*y**4 + 1 >= 3*x**2*y**2", []),
        ("x + y >= 2", ["x*y == 1", "x > 0"]),
        ("x > 0", ["x**3 > 0"]),
        ("False", ["x**2 + 1 == 0"]),
        ("1 > 0", []),
    ],
)
def test_a_true_statement_is_not(claim, assume):
    assert refute(to_statement(claim, assume), pieces=4) is None


def test_derivatives_match_differences():
    polys = Polynomials.of([to_poly("x**3*y - 2*y*z**2 + 5"), to_poly("z - x")], "xyz")
    point, steps = np.array([[0.3, -1.2, 0.7]]), 1e-6 * np.eye(3)
    slopes = (polys(point + steps) - polys(point - steps)) / 2e-6
    np.testing.assert_allclose(polys.jacobian(point)[0], slopes.T, atol=1e-8)
    bends = (polys.jacobian(point + steps) - polys.jacobian(point - steps)) / 2e-6
    hessian = polys.hessian(point, np.array([[2.0, 3.0]]))[0]
    np.testing.assert_allclose(hessian, 2 * bends[:, 0] + 3 * bends[:, 1], atol=1e-8)
