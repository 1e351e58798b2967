"""Lemmas at terms other than the generic ones of proofs/library.py, and false uses of them."""

import inspect
from random import Random

import pytest
from script_support import assumed, draw, holds, shipped

from sosproof.logic import ProofError, lemmas

KURTOSIS = "A(E(f**4) <= 3*E(f**2)**2)"
MARKS = "A(b >= 0), A(b <= 1), A(E(b) <= 0.25)"


def test_each_lemma_has_a_stored_proof():
    public = {name for name, f in inspect.getmembers(lemmas) if hasattr(f, "__wrapped__")}
    cited = {e.name.split()[0] for e in shipped("library").outline.entries if e.kind == "lemma"}
    assert public == cited


@pytest.mark.parametrize(
    ("call", "degree"),
    [
        ("am_gm(p, 2, q - r, y)", 4),
        ("am_gm(p**2, g, 1, 2, q**2)", 10),
        ("am_gm(p, p, p, q, q, 0)", 6),
        ("cauchy_schwarz(1 - a, (y - w@x)**2)", 6),
        ("cauchy_schwarz(f, 1)", 2),
        ("cauchy_schwarz(f * f['i1'], x)", 4),
        ("holder(y, f, power=6)", 6),
        ("holder(f, h, power=8)", 64),
        ("holder(a, 1, power=3, by=A(a >= 0))", 6),
        ("holder(y, f, weight=b, by=A(b**2 == b))", 12),
        ("holder(1, f, power=6, weight=y**2)", 6),
        ("cauchy_schwarz(f, y, weight=1 - a, by=A(a <= 1))", 4),
        (f"small_set(y - w@x, b, 0.25, 6, by=[{MARKS}])", 13),
        (f"small_set(f**2, b, 0.25, 3, by=[{MARKS}])", 10),
        ("inner_cauchy_schwarz(u * v['k1'], w)", 6),
        ("inner_holder(u**2, v, power=3, by=A(v >= 0))", 15),
        ("jensen(f, power=3, by=A(f >= 0))", 3),
        ("tangent(p**2, g, power=5)", 10),
        ("triangle(p**2, q, 1, power=3, by=A(q >= 0))", 6),
        ("monotone(p, q, 4, by=[A(p <= q), A(p >= 0)])", 4),
        ("monotone(p, y, 5, by=A(p <= y))", 5),
        ("root(p, eps**(3/4), 4, by=A(p**4 <= eps**3))", 4),
        ("root(p**2, 2, 3, by=A(p**6 <= 8))", 6),
        ("cancel(p, t, by=A(g*p**4 <= t*p**3), scale=g, power=4)", 4),
        ("cancel(p**2, 2, by=A(p**6 <= 2*p**4), power=3)", 6),
        ("inner_cauchy_schwarz(u - w, x)", 2),
        ("inner_cauchy_schwarz(u - u, E(x))", 0),
        ("inner_holder(x, u)", 4),
        ("inner_cauchy_schwarz(u, 1)", 2),
        ("jensen(y - w@x, power=6)", 6),
        ("tangent(p, 1, power=8)", 8),
        ("triangle(f, -y, 3, power=4)", 4),
        ("young(p, f, sqrt(g))", 2),
        ("young(p, q, 3)", 2),
        ("weighted_triangle(p, y, eps/(1 - eps))", 2),
        ("boolean_power(1 - a, 3, by=A(a*(1 - a) == 0))", 3),
        ("boolean_power(a, 1, by=A(a**2 == a))", 0),
        ("cancel(E(f**2), 2, by=A(E(f**2)**2 <= 2*E(f**2)))", 4),
        (f"trimming(f, b, 0.25, 3, by=[{MARKS}, {KURTOSIS}])", 5),
        (f"hypercontractive_subset(f, b, 0.25, 3, by=[{MARKS}, {KURTOSIS}])", 6),
    ],
)
def test_lemma_holds_at_other_terms(names, call, degree):
    theorem = names["S"].theorem("t", eval(f"lemmas.{call}", names))
    assert theorem.degree == degree
    random, sizes, found = Random(0), {"i": 2, "k": 2}, 0
    while found < 3:
        point = draw(names["S"], random, sizes)
        if assumed(theorem, point, sizes):
            assert holds(theorem.claim, point, sizes)
            found += 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("am_gm(p, q, r)", "p >= 0 does not follow"),
        ("am_gm(p)", "from 2 to 8"),
        ("holder(f, h, power=3)", "f >= 0 does not follow"),
        ("holder(f, h, power=18)", "from 2 to 16"),
        ("holder(f, h, weight=a)", "a >= 0 does not follow"),
        ("cauchy_schwarz(u, v)", "use lemmas.inner_cauchy_schwarz"),
        ("small_set(f, b, E(b), 4, by=A(b >= 0))", "cannot be divided by"),
        ("triangle(p, q, power=3)", "p >= 0 does not follow"),
        ("monotone(p, q, 2, by=A(p <= q))", "counterexample"),
        ("cancel(p, 1, by=A(p**3 <= p**2), power=3)", "p >= 0 does not follow"),
        ("triangle(1, 2)", "applied to a term"),
        ("young(p, q, -g)", "does not follow"),
        ("boolean_and(a, b, by=A(a**2 == a))", "does not follow"),
        ("union_bound(a, b, by=A(a <= 1))", "b <= 1 does not follow"),
        ("cancel(p, 0, by=A(p**2 <= 0))", "0 > 0"),
        (f"trimming(f, b, 0.25, 5, by=[{MARKS}, {KURTOSIS}])", "<= 1"),
        (f"trimming(f, b, 0.25, 3, by=[{MARKS}])", "does not follow"),
        ("hypercontractive_image(A(E((v@x)**4) <= 1), x, x, u, 1)", "for all values"),
    ],
)
def test_false_use_is_rejected(names, call, message):
    with pytest.raises(ProofError, match=message):
        eval(f"lemmas.{call}", names)
