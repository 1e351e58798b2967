"""Polynomials against sympy; sums and substitution against direct evaluation."""

import random
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from sosproof import InputError
from sosproof.algebra.convert import to_poly, to_sympy
from sosproof.kernel.data import Data
from sosproof.kernel.numbers import rational
from sosproof.kernel.poly import Poly
from sosproof.kernel.sums import Binding, reindex, substitute, total
from tests.kernel.steps import E, V, dot

monomials = st.lists(st.sampled_from("xyz"), max_size=3).map(lambda m: tuple(sorted(m)))
polys = st.dictionaries(monomials, st.fractions(-9, 9, max_denominator=6), max_size=4).map(Poly)


@given(polys, polys, st.integers(0, 3))
def test_arithmetic_agrees_with_sympy(p, q, n):
    a, b = to_sympy(p), to_sympy(q)
    assert to_sympy(p * q - p**n + (1 - q) / 3) == sympy.expand(a * b - a**n + (1 - b) / 3)


@given(polys)
def test_text_and_sympy_read_back(p):
    assert to_poly(str(p)) == to_poly(to_sympy(p)) == p
    assert hash(to_poly(str(p))) == hash(p)


def test_degree_counts_variables_only():
    term = V("c") * V("#k") * E(V("a[i]") * dot("w[k]", "x[i,k]") ** 2)
    assert (term.degree(), term.degree({"c", "x"}), Poly().degree()) == (6, 3, 0)


def test_the_order_and_the_names_of_sums_do_not_matter():
    body = V("x[i,k]") * V("x[i1,k]") * V("x[i,k1]") * V("x[i1,k1]") * V("a[i]")
    results = set()
    for seed in range(12):
        term, indices = body, random.Random(seed).sample(["i", "i1", "k", "k1"], 4)
        if seed % 2:
            term = reindex(term, {"i": "i1", "i1": "i"})
        for index in indices:
            term = total(term, index)
        results.add(term)
    assert len(results) == 1


@pytest.mark.parametrize("seed", range(40))
def test_sums_and_substitution_agree_with_arrays(seed):
    rng = np.random.default_rng(seed)
    arrays = {
        "x": rng.integers(-3, 4, (4, 3)),
        "f": rng.integers(-3, 4, 4),
        "v": rng.integers(-3, 4, 3),
    }
    axes = ["i", "i1", "k", "k1"]

    def leaf(name, *indices):
        grid = dict(zip(axes, np.indices((4, 4, 3, 3)), strict=True))
        return V(f"{name}[{','.join(indices)}]"), arrays[name][*map(grid.get, indices)].astype(
            float
        )

    def summed(pair, index):
        reduce = np.mean if index[0] == "i" else np.sum
        values = reduce(pair[1], axis=axes.index(index), keepdims=True)
        return total(pair[0], index), np.broadcast_to(values, (4, 4, 3, 3))

    def term(depth):
        i, k = rng.choice(axes[:2]), rng.choice(axes[2:])
        if depth == 0:
            return leaf(*[("x", i, k), ("f", i), ("v", k)][rng.integers(3)])
        (p, a), (q, b) = term(depth - 1), term(depth - 1)
        pair = (p * q, a * b) if rng.random() < 0.6 else (p + q + 1, a + b + 1)
        return summed(pair, rng.choice(axes)) if rng.random() < 0.7 else pair

    original = dict(arrays)
    arrays["v"] = arrays["f"] @ arrays["x"] / 4 - arrays["v"]
    pair = term(2)
    for index in axes:
        pair = summed(pair, index)
    image = Binding("v", E(V("f[i]") * V("x[i,k]")) - V("v[k]"), ("k",))
    data = Data(original, {"x": "ik", "f": "i", "v": "k"})
    assert rational(data.expand(substitute(pair[0], [image])).value) == pair[1].flat[0]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (0.1, "1/10"),
        ("4/21", "4/21"),
        (" -1.5e-2 ", "-3/200"),
        (np.float32(0.1), "1/10"),
        (np.int64(3), 3),
        (1e22, 10**22),
        (Fraction(1, 3), "1/3"),
        ("1e+2/.5", 200),
    ],
)
def test_parameters_are_read_as_written(value, expected):
    assert rational(value) == Fraction(expected)


@pytest.mark.parametrize(
    "value", [float("nan"), float("inf"), "1/0", "x", None, True, 1j, "1e999999999"]
)
def test_what_is_not_a_parameter(value):
    with pytest.raises(InputError, match=r"gamma must be|past the limit"):
        rational(value, "gamma")


@pytest.mark.parametrize("atom", ["", "2x", "x y", "x[i'0]", "x[01]", "x*y", "{x[k~0]}", "x\n"])
def test_what_is_not_an_atom(atom):
    with pytest.raises(InputError, match="not a variable"):
        V(atom)
