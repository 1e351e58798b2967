import inspect
import math
import pickle
import re
from fractions import Fraction

import numpy as np
import pytest
from script_support import holds

from sosproof import Certificate, InputError, Script, verify
from sosproof.logic import E, ProofError, ScriptError, Sum, dot, lemma, lemmas, sqrt, square
from sosproof.logic.outline import Outline


@pytest.mark.parametrize(
    ("source", "text", "latex"),
    [
        ("p - (q - r)", "p - (q - r)", r"p - \left(q - r\right)"),
        ("-(p + q)*r", "-(p + q)*r", r"-\left(p + q\right)\,r"),
        ("p + -2*q", "p - 2*q", r"p - 2\,q"),
        ("(-p)**2 * 3", "(-p)**2*3", r"\left(-p\right)^{2} \cdot 3"),
        ("p/(2*g)", "p/(2*g)", r"\frac{p}{2\,g}"),
        ("0.1*sqrt(g)", "1/10*sqrt(g)", r"\frac{1}{10}\,\sqrt{g}"),
        (
            "E(a*(w@x))",
            "E[a*⟨w, x⟩]",
            r"\mathbb{E}_{i}\left[a_{i}\,\langle w, x_{i} \rangle\right]",
        ),
        ("eps**(2/3)", "eps**(2/3)", r"\mathrm{eps}^{2/3}"),
        ("dot(u*v['k1'], u*v['k1'])", "Σ_k Σ_k1[u[k]*v[k1]*u[k]*v[k1]]", None),
        ("dot(x*dot(u, v), x['i1'])", "⟨x*⟨u, v⟩, x[i1]⟩", None),
        ("f * f['i1']", "f*f[i1]", r"f_{i}\,f_{i_{1}}"),
        ("Sum(u*v['k1'], 'k1')['k1']", "Σ_k1'[u[k1]*v[k1']]", None),
    ],
)
def test_terms_print_as_written(names, source, text, latex):
    expr = eval(source, names)
    assert str(expr) == text
    assert latex is None or expr._repr_latex_() == f"${latex}$"


def test_a_matrix_shows_which_index_is_summed():
    S = Script()
    M, v, W = S.variables("M[k,k1] v[k] W[i,i1]")
    terms = [dot(M, M), dot(M, M["k1", "k"]), dot(M, v), dot(M, v["k1"]), W - W["i1", "i"]]
    assert [*map(str, terms)] == [
        "⟨M, M⟩",
        "Σ_k Σ_k1[M[k,k1]*M[k1,k]]",
        "Σ_k[M[k,k1]*v[k]]",
        "Σ_k1[M[k,k1]*v[k1]]",
        "W[i,i1] - W[i1,i]",
    ]


def test_names_in_latex_are_letters_and_marks_only():
    symbols = Script().data("w_star[k] σ mu_hat_0 input é")
    assert [symbol._repr_latex_().strip("$") for symbol in symbols] == [
        "{w^{*}_{k}}",
        r"\sigma",
        r"\hat{\mu}_{0}",
        r"\mathrm{input}",
        r"\mathrm{ue9}",
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("sqrt(E(f**2))", "variable f. Instead square both sides"),
        ("E(f**2)**0.5", "square both sides"),
        ("p/q", "variable q. Instead multiply both sides"),
        ("1/dot(w, w)", "multiply both sides"),
        ("p**-1", "multiply both sides"),
        ("p**(1/3)", "square both sides"),
        ("g**0.123", "denominator of at most 100"),
        ("p^2", "write (p)**2"),
        ("p * 3**0.5", "rounded float"),
        ("__import__('numpy').dot(u, v)", "numpy.dot takes no terms"),
        ("S.let('z', p >= 0)", "is a claim"),
        ("S.have(p <= p, by=S.calc(p).le(p))", ".qed()"),
        ("S.theorem('t', square(p), by=A(p >= 0))", "already proved"),
        ("S.ranges(n > C, n*g < g)", "no value has g > 0, C >= 1, n > C, n*g < g"),
        ("A(p >= 0, forall=q)", "q, which does not occur"),
        ("A(dot(v, v) <= 1).at(v=w)", "state it with forall=v"),
        ("E(Script().data('z[n]'))", "their index is i"),
        ("p**n", "whole number"),
        ("p/y", "varies with an index"),
        ("p/(g - g)", "division by zero"),
        ("abs(p)", "Bound its square"),
        ("0 <= p <= 1", "two claims"),
        ("dot(u, f)", "not vectors"),
        ("u[0]", "not an index"),
        ("E(u, 'k')", "E averages over the rows"),
        ("Sum(f)", "no coordinates"),
        ("p + float('nan')", "finite number"),
        ("sqrt(2)", "S.number"),
        ("S.have(True)", "expected a comparison"),
        ("S.have(p >= 0, by=[p >= 1])", "prove it with `have`"),
        ("S.have(p >= 0, by=lemmas.cauchy_schwarz)", "apply the lemma"),
        ("S.have(p**2 >= 0, degree='2')", "whole number"),
        ("S.have(p**2 >= 0, name='two\\nlines')", "one line"),
        ("S.variables('p')", "already declared"),
        ("S.let('g', p)", "already declared"),
        ("S.data('x[i')", "declare names"),
        ("S.data('M[k,k]')", "one index twice"),
        ("S.ranges(p >= 0)", "not a parameter"),
        ("A(n**2 >= 0, forall=n)", "declare n with `variables`"),
        ("A(p**4 >= 0, forall=p, degree=2)", "has degree 4"),
        ("A(p**4 >= 0, forall=2*p)", "not a declared"),
        ("A(p >= 0).at(q=1)", "not a declared symbol that occurs"),
        ("S.calc(p).le(p + 1).ge(p)", "both directions"),
        ("S.calc(p).gt(p - 1).eq(p - 1).lt(p)", "both directions"),
        ("S.calc(p).qed()", "no step"),
        ("S.certificate", "no theorem"),
        ("p + Script().variables('z')", "another script"),
    ],
)
def test_refusals_say_what_to_write(names, source, message):
    with pytest.raises(ScriptError, match=re.escape(message)) as refusal:
        eval(source, names)
    assert isinstance(refusal.value, InputError)


def test_python_s_own_square_root_is_refused(names):
    with pytest.raises(ScriptError, match="square both sides"):
        math.sqrt(names["p"])


def test_numbers_are_exact(names):
    p, S = names["p"], names["S"]
    assert S.have(0.1 * p + np.float64(0.2) * p == Fraction(3, 10) * p).degree == 0
    assert S.have(1 / 3 * p + (1 - 1 / 3) * p == p).degree == 0
    assert sqrt(2.25) == Fraction(3, 2)
    assert (S.number("8/27") ** (-2 / 3)).poly.value == S.number("9/4").poly.value


def test_a_false_step_names_its_line_and_a_counterexample():
    S = Script()
    f, a = S.variables("f[i] a[i]")
    boolean = S.axiom("Boolean", a**2 == a)
    claim = E(a * f) ** 2 >= E(a * f**2)
    with pytest.raises(ProofError) as failure:
        S.have(claim, by=boolean)
    error = failure.value
    assert (error.path, error.line) == (__file__, inspect.currentframe().f_lineno - 2)
    assert str(error).startswith(f"{__file__}:{error.line}: {claim} does not follow from Boolean")
    sizes = {"i": len(error.counterexample["f"])}
    assert holds(boolean.claim, error.counterexample, sizes)
    assert not holds(claim, error.counterexample, sizes)
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


@pytest.mark.parametrize(
    ("claim", "by"),
    [
        ("E(f**4) <= 100 * E(f**2)**2", "[]"),
        ("E(f) <= 0.001", "[A(f**2 == f), A(E(f) <= 0.01)]"),
        ("dot(u, u)**2 <= 9 * Sum(u**4)", "[]"),
        ("g**(1/3) <= g**(1/2)", "[]"),
    ],
)
def test_a_counterexample_may_need_many_rows_or_a_root(names, claim, by):
    claim, by = eval(claim, names), eval(by, names)
    with pytest.raises(ProofError) as failure:
        names["S"].have(claim, by)
    point = failure.value.counterexample
    sizes = {"i": len(point.get("f", [0])), "k": len(point.get("u", [0]))}
    assert all(holds(fact.claim, point, sizes) for fact in by)
    assert not holds(claim, point, sizes)


def test_a_step_that_divides_by_a_variable_is_told_so(names):
    with pytest.raises(ProofError, match="with both sides times q, but SoS cannot divide"):
        eval("S.have(p <= q, by=[A(p**2 <= q**2), A(q >= 0)])", names)


def test_a_counterexample_points_to_the_axiom_that_was_not_listed(names):
    names["S"].axiom("Boolean", names["a"] ** 2 == names["a"])
    with pytest.raises(ProofError, match="it breaks Boolean"):
        eval("S.have(E(a * f**2) <= E(f**2))", names)


def test_a_true_step_with_no_proof_shows_the_leftover(names):
    with pytest.raises(
        ProofError, match=r"left over after subtracting the facts: .*p\*\*4\*q\*\*2"
    ):
        eval("S.have(p**4*q**2 + p**2*q**4 + r >= 3*p**2*q**2, by=A(r >= 1))", names)


@pytest.mark.parametrize(
    ("chain", "result"),
    [
        ("S.calc(p).eq(p).le(p + q**2).lt(p + q**2 + g)", "p < p + q**2 + g"),
        ("S.calc(p + 1).ge(p).eq(q, by=A(q == p))", "p + 1 >= q"),
        ("S.calc(p).eq(q, by=A(p == q)).le(q + 1)", "p <= q + 1"),
        ("S.calc(2*p).eq(p + p).eq(p*2)", "2*p == p*2"),
    ],
)
def test_a_calculation_compares_its_ends(names, chain, result):
    assert str(eval(chain, names).qed().claim) == result


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("A(p <= 1) + A(q > 2)", "⊢₁ p + 2 < 1 + q"),
        ("A(p == 1) + A(q <= 2)", "⊢₁ p + q <= 1 + 2"),
        ("A(p <= 1) * A(q >= 0)", "⊢₂ (1 - p)*q >= 0"),
        ("A(p < 1) * g", "⊢₁ g*p < g*1"),
        ("q**2 * A(p < 1)", "⊢₃ q**2*p <= q**2*1"),
        ("A(p == 1) * q", "⊢₂ q*p == q*1"),
        ("E(A(f > 0))", "⊢₁ E[f] > 0"),
        ("Sum(square(u))", "⊢₂ Σ_k[u[k]**2] >= 0"),
        ("A(f >= 0)['i1']", "⊢₁ f[i1] >= 0"),
        ("square(p).at(p=q*r)", "⊢₄ (q*r)**2 >= 0"),
    ],
)
def test_facts_combine(names, source, result):
    assert repr(eval(source, names)) == result


def test_a_lemma_is_replayed_in_the_degree_of_its_terms():
    S = Script()
    w, f, g = S.variables("w f[i] g[i]")
    y = S.data("y[i]")

    @lemma
    def variance(z):
        return S.have(E(z) ** 2 <= E(z**2), by=square(z - E(z)))

    assert (variance(y).degree, variance(y * w**2).degree) == (0, 4)
    assert [entry.name for entry in S.outline.entries] == ["variance", "variance 2"]
    assert lemmas.cauchy_schwarz(f, g).at(f=y * w, g=w**2).degree == 8
    assert lemmas.cauchy_schwarz(y * w, w**2).degree == 6


def test_a_schema_is_instantiated_through_names_and_can_be_discharged():
    S = Script()
    x = S.data("x[i,k]")
    v, w = S.variables("v[k] w[k]")
    f = S.let("f", dot(v, x))
    schema = S.axiom("Jensen", E(f**2) ** 2 <= E(f**4), forall=v)
    with pytest.raises(ProofError, match=re.escape(".at(v=...)")):
        S.have(E(dot(w, x) ** 2) ** 2 >= 1, by=schema)
    used = schema.at(v=2 * w)
    assert str(used.claim) == "E[⟨2*w, x⟩**2]**2 <= E[⟨2*w, x⟩**4]"
    theorem = S.theorem("free", used.discharge(schema, lemmas.jensen(f**2)), degree=4)
    assert not theorem.axioms


def test_cases_on_a_parameter_keep_the_degree(names):
    S, n, p = names["S"], names["n"], names["p"]
    goal = (n**2 + n + 1) * p**2 >= 0
    fact = S.cases(n >= 0, lambda case: S.have(goal, by=case), lambda case: S.have(goal, by=case))
    assert not S.theorem("both", fact, degree=2).axioms


def test_degree_in_one_variable(names):
    S, a, f = names["S"], names["a"], names["f"]
    fact = S.axiom("low", a >= 0) * square(f**2)
    assert (fact.degree, fact.degree_in(a), fact.degree_in(f)) == (5, 1, 4)
    with pytest.raises(ProofError, match="degree 2 in a, not 1"):
        S.theorem("t", S.have(a >= 0, by=S.axiom("Boolean", a**2 == a)), degree_in={a: 1})


def test_a_theorem_prints_as_axioms_and_a_conclusion():
    S = Script("Example")
    eta = S.parameters("eta")
    x, y = S.data("x[i,k] y[i]")
    w = S.variables("w[k]")
    S.ranges(eta > 0)
    r = S.let("r", y - dot(w, x))
    theorem = S.theorem("mean", E(r) <= sqrt(eta), by=S.axiom("fit", E(r**2) <= eta))
    assert str(theorem).splitlines() == [
        "theorem mean",
        "  range 1: eta > 0",
        "  fit:     E[r**2] <= eta",
        "  ⊢₂ E[r] <= sqrt(eta)",
        "  where r = y - ⟨w, x⟩",
    ]
    assert str(verify(Certificate.loads(S.certificate.dumps()))).splitlines() == [
        "theorem mean",
        "  given (range) eta > 0",
        "  given (fit) eta >= E_i[(y[i] - ⟨w,x[i]⟩)**2]",
        "  where sqrt_eta = sqrt(eta)",
        "  where eta, sqrt_eta, x, y have degree 0",
        "  ⊢₂ sqrt_eta >= E_i[y[i] - ⟨w,x[i]⟩]",
    ]


def test_the_outline_survives_the_file_and_a_malformed_one_is_refused(names):
    S, u = names["S"], names["u"]
    S.theorem("norm", Sum(u**2) >= 0, by=S.have(u**2 >= 0, name="coordinate"))
    outline = Outline.of(Certificate.loads(S.certificate.dumps()))
    assert outline == S.outline
    assert outline.entries[-1].uses == ("coordinate",)
    assert Outline.of(S.theorems["norm"].certificate) is None
    for note in ("{", "[1, 2]", '["t", [["step", "s", "", "", 0, ["later"]]]]'):
        with pytest.raises(InputError, match="malformed"):
            Outline.of(S.certificate.with_notes(outline=note))
