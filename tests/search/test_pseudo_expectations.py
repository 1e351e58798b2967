"""Pseudo-expectations agree with real distributions, and witness that no proof exists."""

import math
from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np
import pytest

import sosproof as sos
from sosproof.algebra.convert import to_statement
from sosproof.search.no_proof import no_proof
from sosproof.search.pseudo import PseudoExpectation

MOTZKIN = "x**4*y**2 + x**2*y**4 - 3*x**2*y**2 + 1"
CUT = " + ".join(f"(1 - x{i}*x{(i + 1) % 5})/2" for i in range(5))
SPINS = [f"x{i}**2 == 1" for i in range(5)]


def expectation(points, degree, number=Fraction):
    """The moments of the uniform distribution on points (x, y, ...)."""
    names = "xyz"[: len(points[0])]
    monomials = (m for d in range(degree + 1) for m in combinations_with_replacement(names, d))
    moments = {
        m: number(sum(math.prod(p[names.index(v)] for v in m) for p in points)) / len(points)
        for m in monomials
    }
    return PseudoExpectation(moments, degree)


def knapsack(n):
    names = [f"a{i}" for i in range(n)]
    return [*(f"{a}**2 == {a}" for a in names), f"{' + '.join(names)} == {n}/2"]


@pytest.mark.parametrize("number", [Fraction, float])
def test_values_keep_their_kind(number):
    E = expectation([(1, 2), (3, -1)], 4, number)
    assert (E("x*y + 1/2"), type(E("x"))) == (0, number)
    assert E.exact == (number is Fraction) == ("exact" in str(E)) != ("numerical" in str(E))
    assert E.moment_matrix(1).tolist() == [[1, 2, 0.5], [2, 5, -0.5], [0.5, -0.5, 2.5]]
    assert E.moment_matrix(["x - 1"], weight="y").tolist() == [[-2]]


@pytest.mark.parametrize(("formula", "cause"), [("x**3", "degree 2"), ("w", "not a variable")])
def test_an_unknown_moment_is_refused(formula, cause):
    with pytest.raises(sos.InputError, match=cause):
        expectation([(1, 2)], 2)(formula)


@pytest.mark.parametrize("low", [0, -1])
def test_conditioning_is_that_of_probability(low):
    points = [(1, 2), (1, 5), (low, 3), (low, -4), (low, 7)]
    E = expectation(points, 6)
    assert E.condition("x", 1).moments == expectation(points[:2], 4).moments
    assert E.condition("x", low).moments == expectation(points[2:], 4).moments
    with pytest.raises(sos.InputError, match="not a Boolean"):
        E.condition("y")
    with pytest.raises(sos.InputError, match="nothing is left"):
        E.condition("x", 1).condition("x", low)


def test_reweighting_by_a_square():
    E = expectation([(1,), (2,), (0,)], 4)
    assert E.reweight("x").moments == expectation([(1,), *[(2,)] * 4], 2).moments
    with pytest.raises(sos.InputError, match="above the degree"):
        E.reweight("x**3")


@pytest.mark.parametrize("missing", [None, ("x", "z")])
def test_samples_match_the_known_second_moments(missing):
    moments = dict(expectation([(1, 2, 0), (0, -1, 1), (2, 2, 2), (-1, 0, 1)], 2).moments)
    moments.pop(missing, None)
    rows = dict(zip("xyz", PseudoExpectation(moments, 2).sample(40_000).T, strict=True))
    for monomial, value in moments.items():
        assert np.mean(math.prod(rows[v] for v in monomial)) == pytest.approx(value, abs=0.06)


def test_the_points_of_a_flat_extension_are_recovered():
    points = [(10, 20), (10, 20), (30, -10), (0, 5)]
    found = [tuple(p.values()) for p in expectation(points, 4).minimizers()]
    np.testing.assert_allclose(
        [found[0], *sorted(found[1:])], [(10, 20), (0, 5), (30, -10)], atol=1e-8
    )
    assert expectation(points, 2).minimizers() == []


@pytest.mark.parametrize(
    ("claim", "assume", "degree"),
    [
        (f"{MOTZKIN} >= 0", [], 6),
        (f"{MOTZKIN} >= 0", [], 8),
        ("False", knapsack(5), 5),
        ("False", knapsack(7), 7),
        (f"{CUT} <= 4.52", SPINS, 2),
        ("x**4 >= 0", [], 2),
        ("x*y == 1", ["x == y", "x >= 2"], 2),
        ("x >= 1", ["x + y >= 0", "x + y <= 0", "y**2 <= 4"], 4),
        ("z**2 >= 1/2", ["(x - 2*y)**2 + (y - 1)**2 == 0"], 4),
        ("sqrt(x) >= x", ["x >= 0"], 4),
    ],
)
def test_no_proof_exists(claim, assume, degree):
    E = no_proof(to_statement(claim, assume), degree)
    assert E.exact
    assert sos.verify(sos.Certificate.loads(E.certificate.dumps())).kind == "no_proof"


def test_the_knapsack_witness_is_grigorievs():
    E = no_proof(to_statement("False", knapsack(5)), 5)
    assert E("(a0 + a1 + a2 + a3 + a4)**2") == Fraction(25, 4)
    assert E("a0*a1") == Fraction(5, 2) * Fraction(3, 2) / (5 * 4)


@pytest.mark.parametrize(
    ("claim", "assume", "degree"),
    [
        ("(x - y)**2 >= 0", [], 2),
        ("False", knapsack(5), 6),
        (f"{CUT} <= 4.53", SPINS, 2),
        (f"{CUT} <= 4", SPINS, 4),
        ("x*y >= 0", ["x >= 0", "y >= 0"], 2),
        ("x >= 0", ["1 == 0"], 2),
        ("0 >= 0", [], 2),
        (
            "x**4 + x*y**3 + y**4 - 3*x**2*y*z - 4*x*y**2*z + 2*x**2*z**2"
            " + x*z**3 + y*z**3 + z**4 >= 0",
            [],
            4,
        ),
    ],
)
def test_no_witness_where_a_real_proof_exists(claim, assume, degree):
    assert no_proof(to_statement(claim, assume), degree) is None
