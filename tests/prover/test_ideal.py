"""Normal forms, cofactors and quotient bases, against sympy's Gröbner bases."""

import random

import pytest
import sympy
from sympy.abc import x, y, z

import sosproof as sos


def random_poly(rng, degree, terms):
    monomials = sorted(sympy.itermonomials([x, y, z], degree), key=str)
    return sum(rng.randint(1, 4) * rng.choice([-1, 1]) * m for m in rng.sample(monomials, terms))


@pytest.mark.parametrize("order", ["grevlex", "lex"])
@pytest.mark.parametrize("seed", range(6))
def test_basis_and_remainder_agree_with_sympy(order, seed):
    rng = random.Random(seed)
    generators = [random_poly(rng, 2, 3) for _ in range(2 + seed % 2)]
    ideal = sos.Ideal(generators, order=order, variables=[x, y, z], time_limit=None)
    theirs = sympy.groebner(generators, x, y, z, order=order, domain="QQ")
    assert set(ideal.basis) == set(theirs.exprs)
    poly = random_poly(rng, 4, 5)
    reduction = ideal.reduce(poly)
    assert sympy.expand(reduction.remainder - theirs.reduce(poly)[1]) == 0
    multiples = sum(q * e for q, e in zip(reduction.cofactors, generators, strict=True))
    assert sympy.expand(poly - reduction.remainder - multiples) == 0


def test_boolean_reduction_is_multilinear():
    reduction = sos.Ideal(["a**2 == a"]).reduce("a**3")
    a = sympy.Symbol("a")
    assert (reduction.remainder, reduction.cofactors) == (a, (a + 1,))
    assert str(reduction).startswith("a**3 = a + (")
    many = sos.Ideal([f"a{i}**2 == a{i}" for i in range(60)])
    assert many.reduce("a7**900*a59**2*t**2").remainder == sympy.prod(sympy.symbols("a7 a59 t t"))


def test_quotient_basis_counts_the_solutions():
    assert len(sos.Ideal(["x**2 + y**2 == 5", "x*y == 2"]).quotient_basis()) == 4
    assert sos.Ideal(["x == 1", "x == 2"]).quotient_basis() == []
    assert set(sos.Ideal("x*y == 1").quotient_basis(2)) == {1, x, y, x**2, y**2}
    with pytest.raises(sos.InputError, match="give a degree"):
        sos.Ideal("x*y == 1").quotient_basis()


def test_membership():
    ideal = sos.Ideal(["x == y == z"])
    assert "x**2 == y*z" in ideal
    assert "x" not in ideal


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"equations": ["x >= 0"]}, "not one"),
        ({"equations": ["sqrt(x) == y"]}, "not polynomial"),
        ({"equations": ["x"], "order": "other"}, "grevlex"),
        ({"equations": ["x*y - 1"], "time_limit": 0}, "time_limit"),
        (
            {
                "equations": ["a^900 - 1", "a - (x + y + z + 1)^3"],
                "order": "lex",
                "time_limit": 0.2,
            },
            "time_limit",
        ),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(sos.InputError, match=message):
        sos.Ideal(**arguments)
