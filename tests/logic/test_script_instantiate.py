import numpy as np
import pytest
from script_support import shipped

from sosproof import Certificate, hypercontractivity, verify
from sosproof.logic import E, ProofError, Script, ScriptError, dot, sqrt

X = np.random.default_rng(1).standard_normal((60, 3))


def names_left(certificate, data=None):
    shown = verify(Certificate.loads(certificate.dumps()), data=data)
    return [h.name for h in shown.statement.hypotheses if h.name != "value"]


def test_sixth_moments_are_discharged():
    (theorem,) = shipped("sixth_moment").theorems.values()
    sixth = hypercontractivity(X, order=6)
    given = [hypercontractivity(X), sixth]
    certificate = theorem.instantiate(x=X, kappa=sixth.upper, certificates=given)
    assert names_left(certificate, X) == ["range", "low", "high", "share"]
    assert certificate.degree == 7
    with pytest.raises(ProofError, match="its own order"):
        theorem.instantiate(x=X, kappa=sixth.upper, certificates=given[0])


def test_the_guarantee_holds_with_an_irrational_root():
    theorem, moments = shipped("trimming").theorems["error on all kept rows"], hypercontractivity(X)
    certificate = theorem.instantiate(
        z=X, kappa=moments.upper, eta=0.1, tau=1, certificates=moments
    )
    assert names_left(certificate, X) == ["low", "high", "share", "fit"]


def test_a_covariance_bound_is_decided_at_the_largest_eigenvalue():
    (theorem,) = shipped("robust_mean").theorems.values()
    points = np.random.default_rng(2).integers(-9, 9, (64, 3))
    values = {"x_star": points, "mu_star": points.mean(axis=0)}
    sigma = np.linalg.eigvalsh(np.cov(points.T, bias=True))[-1] ** 0.5
    left = names_left(theorem.instantiate(**values, sigma=sigma + 1e-9), values)
    assert {"covariance", "true covariance", "true mean"} & {*left} == {"covariance"}
    with pytest.raises(ProofError, match=r"the axiom true covariance.*some direction"):
        theorem.instantiate(**values, sigma=sigma - 1e-9)


def test_centred_moments_are_discharged():
    S = Script()
    x, v = S.data("x[i,k]"), S.variables("v[k]")
    f = dot(v, x - E(x))
    theorem = S.theorem("t", S.axiom("h", E(f**4) / 10 <= E(f**2) ** 2, forall=v))
    certificate = theorem.instantiate(x=X + 5, certificates=hypercontractivity(X + 5, center=True))
    assert names_left(certificate, X + 5) == []


@pytest.mark.parametrize(
    ("claim", "true", "false"),
    [
        ("sqrt(g) <= n", 1.41422, 1.41421),
        ("sqrt(g) > n", 1.41421, 1.41422),
        ("sqrt(sqrt(g)) / sqrt(t) <= n", 0.59461, 0.59460),
        ("sqrt(t) + 1/g == n", 2.5, 2.4),
        ("sqrt((g - 2)**2) == n", 0, 1),
        ("g**(2/3) <= n", 1.58741, 1.58740),
        ("(g*t)**(1/3) + (g - 2)**2 == n", 2, 3),
        ("((g - 2)**2)**(1/3) == n", 0, 1),
        ("1/(1 + sqrt(g)) != n", 1, None),
        ("E(y**2) <= n*sqrt(g)", 1.77, 1.76),
        ("y*t <= n", 8, 7),
        ("(y - n)**2 > 0", 0, 2),
    ],
)
def test_an_axiom_is_decided_exactly(names, claim, true, false):
    theorem = names["S"].theorem("t", names["A"](eval(claim, names)))
    values = {"g": 2, "t": 4, "y": [1, 2]}
    certificate = theorem.instantiate(**values, n=true)
    assert names_left(certificate, values if "y" in claim else None) == []
    if false is not None:
        with pytest.raises(ProofError, match="the axiom given"):
            theorem.instantiate(**values, n=false)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"z": 1}, "z is not a declared"),
        ({"c": "much"}, "finite number"),
        ({"y": X}, "must have 1 axes"),
        ({"y": [1, np.nan]}, "NaN"),
        ({"certificates": "file.json"}, "results of hypercontractivity"),
    ],
)
def test_bad_values_are_named(values, message):
    S = Script()
    c, y = S.parameters("c"), S.data("y[i]")
    theorem = S.theorem("t", E(y) <= sqrt(c**2 + 1), by=S.axiom("a", y <= 0))
    with pytest.raises(ScriptError, match=message):
        theorem.instantiate(**values)
