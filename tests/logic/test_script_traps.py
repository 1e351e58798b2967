"""Each way to fool a careless checker, tried in the language of scripts."""

import math

import numpy as np
import pytest

from sosproof import InvalidCertificate, hypercontractivity, verify
from sosproof.logic import E, ProofError, Script, dot, lemmas, square


@pytest.mark.parametrize(
    ("source", "message"),
    [
        pytest.param("S.have(p*q >= 0)", "counterexample", id="zero pivot"),
        pytest.param("S.have(p**2 > 0)", "p = 0", id="squares are not strict"),
        pytest.param("E(A(f != 0))", "zero sum", id="non-zero terms"),
        pytest.param(
            "S.cases(y >= 0, lambda c: E(c), lambda c: E(c))",
            "i is not arbitrary",
            id="averaging inside a case on the row",
        ),
        pytest.param(
            "S.cases(y >= 0, *[lambda c: S.have(y*E(y) >= 0, by=c)] * 2)",
            "no proof",
            id="the search inside a case on the row",
        ),
        pytest.param(
            "S.cases(y >= 0, lambda c: c['i1'], lambda c: c['i1'])",
            "i is not arbitrary",
            id="another row inside a case",
        ),
        pytest.param("S.have(E(p*f) == p*E(f)).at(p=f)", "captured", id="capture"),
        pytest.param(
            "S.have(E(p*f)**2 <= p**2*E(f**2)).at(p=h)", "captured", id="capture in a square"
        ),
        pytest.param("S.have(p >= 0, by=[A(n >= 0), A(n*p >= 0)])", "n = 0", id="zero divisor"),
        pytest.param("p/n", "n = 0", id="division by zero"),
        pytest.param("A(p >= 0) * n", "n = -1", id="a multiplier of unknown sign"),
        pytest.param("lemmas.square_root(p, n, by=A(p**2 <= n**2))", "n > 0", id="negative bound"),
        pytest.param("sqrt(n)", "n = -1", id="negative radicand"),
        pytest.param("A(p >= 0).at(p=-p)", "p is not arbitrary", id="substitution in an axiom"),
        pytest.param("S.have(g >= 0).at(g=-g)", "g is not arbitrary", id="substitution in a range"),
        pytest.param("Fact(p >= 0, square(p).step)", "the proof shows", id="a relabelled proof"),
        pytest.param(
            "S.cases(n > 0, lambda c: S.theorem('t', c), lambda c: c)",
            "only in the case",
            id="a case that escapes",
        ),
    ],
)
def test_false_step_is_rejected(names, source, message):
    with pytest.raises(ProofError, match=message):
        eval(source, names)


def test_an_absurd_axiom_is_listed_and_compared(names):
    S, p = names["S"], names["p"]
    theorem = S.theorem("anything", p**2 <= 0, by=S.axiom("absurd", S.number(-1) >= 0) * square(p))
    assert "absurd" in theorem.axioms
    assert "given (absurd) False" in str(theorem.certificate)
    with pytest.raises(InvalidCertificate, match="other hypotheses"):
        verify(theorem.certificate, "p**2 <= 0")


def test_a_premise_carries_the_degree_of_its_proof(names):
    S, p = names["S"], names["p"]
    hard = S.have(p <= 1, by=S.axiom("sixth", p**6 <= 1))
    with pytest.raises(ProofError, match="claimed in degree 1, but its proof has degree 6"):
        S.theorem("easy", p <= 2, by=hard, degree=1)


def test_a_split_on_a_variable_has_no_degree(names):
    S, p = names["S"], names["p"]
    fact = S.cases(p**2 >= 1, lambda _: square(p), lambda _: square(p))
    assert fact.degree == math.inf
    with pytest.raises(ProofError, match="has no SoS degree"):
        S.theorem("t", fact, degree=100)
    assert "over the reals only" in str(S.theorem("t", fact))


def test_motzkin_s_polynomial_is_not_called_a_sum_of_squares(names):
    S, p, q = names["S"], names["p"], names["q"]
    motzkin = p**4 * q**2 + p**2 * q**4 + 1 - 3 * p**2 * q**2
    factor = 1 + p**2 + q**2
    multiple = S.have(factor * motzkin >= 0)
    with pytest.raises(ProofError, match="no proof"):
        S.have(motzkin >= 0, by=[multiple, S.have(factor > 0)])
    with pytest.raises(ProofError, match="cannot divide"):
        multiple / factor


def test_a_schema_is_discharged_only_in_its_own_degree(names):
    S, p, q = names["S"], names["p"], names["q"]
    schema = S.axiom("schema", p**2 >= 0, forall=p)
    merely_true = S.cases(p >= 0, lambda _: square(p), lambda _: square(p))
    assert schema.at(p=q).discharge(schema, merely_true).degree == math.inf
    assert schema.at(p=q).discharge(schema, square(p)).degree == 2


def test_a_schema_is_not_discharged_for_one_vector(names):
    S, p = names["S"], names["p"]
    schema, special = S.axiom("all", p >= 0, forall=p), S.axiom("this", p >= 1)
    with pytest.raises(ProofError, match="p is not arbitrary"):
        schema.at(p=-1).discharge(schema, S.have(p >= 0, by=special))


def test_cancellation_is_refused_where_it_is_invalid(names):
    p, q, A = names["p"], names["q"], names["A"]
    with pytest.raises(ProofError, match="scaled_square_root"):
        lemmas.square_root(p, q, by=[A(p**2 <= q**2), A(q > 0)])
    with pytest.raises(ProofError, match="does not follow in SoS"):
        lemmas.cancel(p, q, by=[A(p**2 <= q * p), A(q > 0)])


def test_large_data_do_not_overflow():
    S = Script()
    y = S.data("y[i]")
    theorem = S.theorem("t", S.axiom("small", E(y**4) <= 0))
    with pytest.raises(ProofError, match=r"fails by 1\.845e\+19"):
        theorem.instantiate(y=np.array([2**16], dtype=np.int64))


def test_a_certificate_for_other_rows_discharges_nothing():
    S = Script()
    x, v = S.data("x[i,k]"), S.variables("v[k]")
    theorem = S.theorem(
        "t", S.axiom("h", E(dot(v, x) ** 4) <= 2 * E(dot(v, x) ** 2) ** 2, forall=v)
    )
    flat, spiked = np.array([[1.0], [-1], [1], [-1]]), np.array([[9.0], [0], [0], [0]])
    assert theorem.instantiate(x=flat, certificates=hypercontractivity(flat)).degree == 4
    with pytest.raises(ProofError, match="its own rows"):
        theorem.instantiate(x=spiked, certificates=hypercontractivity(flat))
    with pytest.raises(ProofError, match="is too large"):
        theorem.instantiate(x=spiked, certificates=hypercontractivity(spiked))
