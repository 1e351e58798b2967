"""An accepted statement means what its print says, and says what the caller asked for."""

from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from flint import fmpq_mat
from scipy import sparse

import sosproof as sos
from sosproof import Certificate, InputError, InvalidCertificate
from sosproof.kernel.arrays import exact_product, floats
from sosproof.kernel.data import Data
from sosproof.kernel.hyper import Evidence, LinearForm, MomentBound, Rows
from sosproof.kernel.kinds import All, Counterexample, Inequality, Minimum
from sosproof.kernel.moments import RoundedMap
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Checker
from sosproof.kernel.rules import Evaluate, Inspect
from sosproof.kernel.statement import FALSE, Definition, Hypothesis, Relation, Statement
from tests.fixtures.stored import DATA, FIXTURES
from tests.kernel.steps import E, V, dot
from tests.kernel.test_kinds import check, rejected

SIGNS = np.array([[1.0], [-1.0]] * 32)
SPIKE = np.eye(64)[0]
TABLE = Data({"x": SIGNS, "y": SPIKE}, {"x": "ik", "y": "i"})


@pytest.mark.parametrize(
    "form",
    [LinearForm({"x": "v"}, "y[i]"), LinearForm({"x": "v"}, "c[i]"), LinearForm({"y": "#k"})],
)
def test_a_coefficient_of_a_moment_bound_is_the_same_on_every_row(form):
    whitening = ((Fraction(2**28), Fraction(0)), (Fraction(0), Fraction(2**28)))
    evidence = Evidence(whitening, Fraction(0), np.zeros((3, 3), np.int64), 0)
    honest = MomentBound(Fraction(4), evidence, 4, LinearForm({"x": "v"}, "c"))
    assert Checker((), TABLE)(honest).degree == 4
    with pytest.raises(InvalidCertificate, match="must be symbols"):
        Checker((), TABLE)(replace(honest, form=form))


def test_the_sorts_of_data_are_printed():
    mean = Relation(E(V("x[i,0]")), "==")
    content = Inequality(Statement((mean,), data=TABLE.datasets), (Inspect(mean),))
    assert "x[i,k] is the 64 × 1 array" in str(check(content, data=(SIGNS, SPIKE)))


def test_a_sum_cannot_run_over_part_of_a_family():
    with pytest.raises(InvalidCertificate, match="two sorts"):
        Statement((Relation(dot("y[k]", "y[k]")),), data=TABLE.datasets)
    with pytest.raises(InvalidCertificate, match="two sorts"):
        Statement((Relation(V("v[k]") - V("v[j]")),))
    partial = Minimum(Statement(data=TABLE.datasets), dot("y[k]", "y[k]"), point={})
    rejected(partial, "two sorts", data=(SIGNS, SPIKE))


@pytest.mark.parametrize("name", ["v", "s"])
def test_a_definition_does_not_follow_a_quantifier(name):
    every = Hypothesis(Relation(V("s") - V("v")), (name,))
    with pytest.raises(InvalidCertificate, match="quantified"):
        Statement((FALSE,), (every,), (Definition("s", "abs", (V("v"),)),))


def test_free_text_cannot_pose_as_part_of_the_statement():
    assert str(Hypothesis(FALSE, name="a) x >= 0 (or")) == "('a) x >= 0 (or') False"
    posing = Counterexample(Statement((FALSE,)), {"x = 3: x**2 >= 0 (": Fraction(1)})
    rejected(posing, "not a variable")


def test_parameters_are_compared_exactly():
    path, data = FIXTURES / "completion.json", DATA["completion"]
    delta = sos.verify(path, data=data).parameters["delta"]
    assert sos.verify(path, data=data, parameters={"delta": str(delta), "shape": (4, 3)})
    for wrong in ({"delta": delta + Fraction(1, 10**30)}, {"shape": (3, 4)}, {"h": 1}):
        with pytest.raises(InvalidCertificate, match="the certificate has"):
            sos.verify(path, data=data, parameters=wrong)


def test_a_radius_is_not_about_an_impossible_error_or_an_empty_box():
    content = Certificate.load(FIXTURES / "radius.json").content
    for change in (
        {"rivals": replace(content.rivals, mse=Fraction(-1, 10**9))},
        {"lows": content.highs, "highs": content.lows},
        {"lows": (content.highs[0] + 1, content.lows[1])},
        {"radius": -content.radius},
    ):
        rejected(replace(content, **change), "negative", data=DATA["radius"])
    none = replace(content, rivals=replace(content.rivals, h=0))
    rejected(none, "does not fit", data=DATA["radius"])
    rejected(replace(content, data=content.data[::-1]), "must be x", data=DATA["radius"][::-1])


def test_data_extend_the_budget_once():
    rows = np.ones((600, 2))
    claim = Relation(E(V("x[i,0]")))
    easy = Inequality(
        Statement((claim,), data=Data({"x": rows}, {"x": "ik"}).datasets), (Inspect(claim),)
    )
    hard = replace(easy, proofs=(Evaluate(V("{a[i'0] b[i'1]}")),))
    rejected(All((easy,) * 9 + (hard,)), "limit of work", data=rows)


def test_a_runner_that_drops_rows_is_noticed():
    lossy = Data({"y": SPIKE}, {"y": "i"}, lambda job, arrays: [job(0, {"y": SPIKE[1:]})])
    with pytest.raises(InvalidCertificate, match="every row"):
        lossy.expand(E(V("y[i]")))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.ma.masked_greater([1.0, 5.0], 3), "masked"),
        (sparse.eye_array(2), "toarray"),
        (np.array(["1", "5"], object), "text"),
        (np.array([1, "5"], object), "text"),
        (np.array([1j]), "complex"),
        (np.array([2**53 + 1]), "not exactly a float"),
        (np.array([Fraction(1, 3)]), "not exactly a float"),
    ],
)
def test_data_are_never_changed_on_the_way_in(values, cause):
    with pytest.raises(InputError, match=cause):
        floats(values)


def test_an_average_of_small_cubes_is_exact():
    values = [0.1, -1e-9, 3.0]
    mean = Data({"y": values}, {"y": "i"}).expand(E(V("y[i]") ** 3))
    assert mean == Poly.of(sum(Fraction(value) ** 3 for value in values) / 3)


@pytest.mark.parametrize("other", [np.ones((1, 1), np.float32), np.full((1, 1), np.inf)])
def test_exact_products_take_only_finite_doubles(other):
    with pytest.raises(InputError, match="finite float64"):
        exact_product(np.ones((1, 1)), other)


def test_a_linear_map_with_too_many_digits_is_rejected():
    assert RoundedMap(fmpq_mat([[2**81_880]] * 2), [0, 0]).depth == 4096
    with pytest.raises(InvalidCertificate, match="too large"):
        RoundedMap(fmpq_mat([[2**81_900]] * 2), [0, 0])


def test_a_centred_form_has_mean_zero():
    f = LinearForm({"y": "v"}, center=True).poly(TABLE)
    assert f == V("v") * (V("y[i]") - E(V("y[i]")))


@pytest.mark.parametrize(
    ("array", "sorts"), [(SPIKE, "k"), (np.ones((2, 2)), "ii"), (np.ones((2, 2, 2)), "ijk")]
)
def test_a_linear_form_takes_only_columns_and_tables(array, sorts):
    data = SimpleNamespace(arrays={"x": array}, sorts={"x": sorts})
    with pytest.raises(InvalidCertificate, match="not a column or a table"):
        LinearForm().poly(data)


@pytest.mark.parametrize("size", [1e-30, 0.3, 1.0, 1.9, 7.0, 1e30])
def test_the_exponents_bound_every_entry(size):
    rows = Rows(Data({"y": size * SPIKE}, {"y": "i"}), LinearForm({"y": "v"}))
    assert size < 2.0 ** rows.exponents[1] <= 4 * size


def test_a_moment_bound_holds_up_to_its_evidence_and_in_its_own_order():
    evidence = Evidence(((Fraction(2**28),),), Fraction(0), np.zeros((1, 1), np.int64), 0)
    shown = Fraction(str(evidence.constant(Rows(TABLE, LinearForm()), 2)))
    assert Checker((), TABLE)(MomentBound(shown, evidence)).degree == 4
    for step, cause in (
        (MomentBound(shown - Fraction(1, 10**40), evidence), "so small"),
        (MomentBound(shown, evidence, 5), "4 or 6"),
    ):
        with pytest.raises(InvalidCertificate, match=cause):
            Checker((), TABLE)(step)


def test_hypercontractivity_is_about_a_table():
    content = Certificate.load(FIXTURES / "hypercontractivity.json").content
    rejected(replace(content, data=TABLE.datasets[1]), "must be x", data=SPIKE)
