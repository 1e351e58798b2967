"""Steps that the search must close, in the degree that a careful author would find."""

import pytest

from sosproof import Certificate
from sosproof.logic import ProofError

BOOLEANS = "A(a**2 == a), A(b**2 == b)"
STEPS = [
    ("E(f)**2 <= E(f**2)", "", 2),
    ("E(f*h)**2 <= E(f**2) * E(h**2)", "", 4),
    ("dot(u, v)**2 <= dot(u, u) * dot(v, v)", "", 4),
    ("dot(u + v, u + v) <= 2*dot(u, u) + 2*dot(v, v)", "", 2),
    ("E(dot(w, x)**2) <= dot(w, w) * E(dot(x, x))", "", 2),
    ("E((f - E(f))**2) <= E((f - p)**2)", "", 2),
    ("E(f**2)**3 <= E(f**6)", "", 6),
    ("E((y - w@x)**4) <= 8*E((y - u@x)**4) + 8*E(((u - w)@x)**4)", "", 4),
    ("(p + q + r)**4 <= 27*(p**4 + q**4 + r**4)", "", 4),
    ("2*p**4 + 2*p**3*q - p**2*q**2 + 5*q**4 >= 0", "", 4),
    ("p**2 - 3*p + 3 > 0", "", 2),
    ("10**6*p**2 + q**2/10**6 >= 2*p*q", "", 2),
    ("p**3 + q**3 + r**3 >= 3*p*q*r", "A(p >= 0), A(q >= 0), A(r >= 0)", 3),
    ("p*p + q*q >= 2", "A(p*q == 1)", 2),
    ("p <= t", "A(p**4 <= t**4)", 4),
    ("p <= sqrt(g)", "A(p**2 <= g)", 2),
    ("p <= q/(1 - eps)", "A(p <= q + eps*p)", 1),
    ("(p + q)**2 <= (1 + eps)*p**2 + (1 + 1/eps)*q**2", "", 2),
    ("sqrt(g + t) <= sqrt(g) + sqrt(t)", "", 0),
    ("sqrt(g*t) == sqrt(g) * sqrt(t)", "", 0),
    ("eps**0.25 >= eps", "", 0),
    ("sqrt(S.number(2)) < 1.5", "", 0),
    ("1/n < 0", "", 0),
    ("t == C", "A(t <= C), A(t >= C)", 0),
    ("p == 0", "A(g*p == 0)", 1),
    ("p**2 > 0", "A(p != 0)", 2),
    ("p != 0", "A(p < -1)", 1),
    ("(1 - a*b)**4 == 1 - a*b", BOOLEANS, 8),
    ("E((1 - a*b)**2) <= 2*eps", BOOLEANS + ", A(E(a) >= 1 - eps), A(E(b) >= 1 - eps)", 4),
    ("E(a*f)**2 <= E(a) * E(a * f**2)", "A(a >= 0)", 4),
    ("E(b**6 * f)**3 == E(b * f)**3", BOOLEANS, 21),
    ("E(b**6)**5 * E(f**6) <= eps**5 * E(f**6)", BOOLEANS + ", A(E(b) <= eps)", 36),
    ("E(a)**7 * E(f**2) == eps**7 * E(f**2)", "A(E(a) == eps)", 9),
    ("E(f**2)**6 >= t**6", "A(E(f**2) >= t)", 12),
    ("p**7 <= (q + 1)**7", "A(p <= q + 1)", 7),
    ("E(a**3)**2 == a**3 * E(a**3)", "A(a**3 == E(a**3))", 6),
    ("eps**(1/3) * eps**(2/3) == eps", "", 0),
    ("eps <= eps**(2/3)", "", 0),
    ("f * E(a) <= f", "A(f >= 0), A(a <= 1)", 2),
    ("E(a*(y - w@x)**2) <= E(a*(y - u@x)**2)", "A(E(a*(y - w@x)*x) == 0), A(a >= 0)", 3),
]


@pytest.mark.parametrize(("claim", "by", "degree"), STEPS, ids=[step[0] for step in STEPS])
def test_step_is_closed_and_its_file_is_accepted(names, claim, by, degree):
    if "/n" in claim:
        names["S"].ranges(names["n"] < 0)
    theorem = names["S"].theorem("step", eval(claim, names), by=eval(f"[{by}]", names))
    assert Certificate.loads(theorem.certificate.dumps()).check().degree == degree


def test_a_theorem_rests_only_on_the_axioms_that_it_uses(names):
    S, p, q = names["S"], names["p"], names["q"]
    needed, spare = S.axiom("needed", p >= 1), S.axiom("spare", q >= 1)
    assert [*S.theorem("t", p**2 >= 1, by=[needed, spare]).axioms] == ["needed"]


def test_a_claim_about_parameters_takes_no_degree_from_listed_facts(names):
    S, b, eps = names["S"], names["b"], names["eps"]
    facts = [S.axiom("low", b >= 0), S.axiom("share", names["E"](b) <= eps)]
    assert S.have(eps >= 0, by=facts).degree == 0


def test_the_degree_of_a_step_is_a_limit_on_the_search(names):
    S, p = names["S"], names["p"]
    small = S.axiom("small", p**4 <= 1)
    with pytest.raises(ProofError, match=r"(?s)in degree 2.*has a proof of degree 4"):
        S.have(p <= 1, by=small, degree=2)


def test_time_limit_ends_the_search():
    from sosproof import Script

    S = Script(time_limit=0)
    p, q = S.variables("p q")
    with pytest.raises(ProofError, match="within 0 s"):
        S.have(p**2 + q**2 >= p * q)
