"""The lecture's theorem: what it says, what breaks it, and a data set that satisfies it."""

from fractions import Fraction

import numpy as np
import pytest
from script_support import PROOFS, holds, shipped

from sosproof import Certificate, InvalidCertificate, RobustRegressor, hypercontractivity, verify
from sosproof.logic import ProofError, Script

SOURCE = (PROOFS / "robust_regression.py").read_text("utf-8")
AXIOMS = [
    *(f"range {n}" for n in range(1, 5)),
    *("Boolean", "count", "objective"),
    *("clean Boolean", "clean count", "clean x", "clean y"),
    *("hypercontractivity", "noise variance", "noise fourth moment"),
]


@pytest.fixture(scope="module")
def theorem():
    return shipped("robust_regression").theorems["robust regression"]


@pytest.fixture(scope="module")
def values():
    """400 rows of signs, of which the first is replaced by a far point."""
    random = np.random.default_rng(0)
    x_star, w_star = np.tile([[1.0, 1], [1, -1]], (200, 1)), np.array([1.0, -2])
    y_star = x_star @ w_star + random.uniform(-1, 1, 400)
    x, y, a_star = x_star.copy(), y_star.copy(), np.ones(400)
    x[0], y[0], a_star[0] = [1, 30], 500, 0
    numbers = {"gamma": "1/400", "C": 1.5, "sigma": 0.6, "OPT": 0.36}
    clean = {"x_star": x_star, "y_star": y_star, "w_star": w_star, "a_star": a_star}
    return numbers | clean | {"x": x, "y": y}


def test_the_statement(theorem):
    assert len(SOURCE.splitlines()) <= 120
    assert [*theorem.axioms] == AXIOMS
    assert theorem.degree == 6
    assert str(theorem.certificate).splitlines()[-1] == (
        "  ⊢₆ 11*C*sigma**2*sqrt_gamma + OPT >= "
        "(1 - 11*C*sqrt_gamma)*E_i[(y_star[i] - ⟨w,x_star[i]⟩)**2]"
    )


@pytest.mark.parametrize("dropped", range(len(AXIOMS)), ids=AXIOMS)
def test_each_axiom_is_needed(monkeypatch, dropped):
    axiom, count = Script.axiom, iter(range(len(AXIOMS)))

    def without(script, name, claim, **options):
        if next(count) == dropped:
            return script.have(claim.left == claim.left)
        return axiom(script, name, claim, **options)

    monkeypatch.setattr(Script, "axiom", without)
    with pytest.raises(ProofError, match="counterexample"):
        exec(SOURCE, {})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("K = 11", "K = 10", "counterexample"),
        (".le(56 *", ".le(55 *", "counterexample"),
        (".le(8 * E(f**4)", ".le(7 * E(f**4)", "counterexample"),
        ("OPT + delta * sigma**2", "OPT + delta * sigma**2 / 2", "counterexample"),
        ("degree=6", "degree=5", "has degree 6. The first step above 5 is\n  lemma cauchy_schwarz"),
        ("scaled_square_root", "square_root", "does not follow in SoS"),
        (".le(2 * gamma * E(r**4),", ".le(sqrt(E(r**4)),", "square both sides"),
    ],
)
def test_mutant_fails(old, new, message):
    assert SOURCE.count(old) == 1
    with pytest.raises(ProofError, match=message) as failure:
        exec(compile(SOURCE.replace(old, new), "mutant.py", "exec"), {})
    assert failure.value.path == "mutant.py"


def test_on_data_only_the_program_s_axioms_are_left(theorem, values):
    moments = hypercontractivity(values["x_star"])
    text = theorem.instantiate(**values, certificates=moments).dumps()
    shown = verify(Certificate.loads(text), data=values)
    assert [h.name for h in shown.statement.hypotheses] == [*["value"] * 4, *AXIOMS[4:7]]
    assert shown.degree == 6
    with pytest.raises(InvalidCertificate, match="other data"):
        verify(Certificate.loads(text), data=values | {"y": values["y"] + 1})


def test_all_the_assumptions_hold_together_with_a_corrupted_row(theorem, values):
    solution = {"w": values["w_star"], "a": values["a_star"]}
    moments = hypercontractivity(values["x_star"]).certificate
    shown = theorem.instantiate(**values, **solution, certificates=[moments]).verified
    assert {h.name for h in shown.statement.hypotheses} == {"value"}
    assert values["y"][0] != values["y_star"][0]


@pytest.mark.parametrize(
    ("change", "axiom"),
    [
        ({"gamma": "1/401"}, "clean count"),
        ({"gamma": "1/250"}, "range 4"),
        ({"C": 1.4}, "hypercontractivity"),
        ({"sigma": 0.5}, "noise variance"),
        ({"a_star": np.ones(400)}, "clean x"),
    ],
)
def test_values_that_break_an_axiom_are_refused(theorem, values, change, axiom):
    with pytest.raises(ProofError, match=f"the axiom {axiom},"):
        theorem.instantiate(**values | change, certificates=hypercontractivity(values["x_star"]))


def test_the_second_script_covers_the_estimator_s_output(values):
    script = shipped("robust_regression_linear")
    rounding = script.theorems["rounding"]
    assert "Boolean" not in rounding.axioms
    assert rounding.claim.gap.degree == 1  # so Ẽ of it is its value at Ẽw
    model = RobustRegressor(gamma="1/400", method="sos", fit_intercept=False)
    w = model.fit(values["x"], values["y"]).coef_.tolist()
    point = {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in values.items()}
    point |= {"w": w, "w_hat": w, "tau": Fraction(36, 100)}
    assert holds(rounding.claim, point, {"i": 400, "k": 2})
