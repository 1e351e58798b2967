"""`hypercontractivity`, and the rule behind it."""

import itertools
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from by_the_book import constant, ratio

import sosproof as sos
from benchmarks import workloads
from benchmarks.hyper import sdp_value
from sosproof.estimators.hyper import moment_bound
from sosproof.estimators.hyper.relaxation import relax
from sosproof.estimators.hyper.sphere import SphereForm
from sosproof.kernel.data import Data
from sosproof.kernel.hyper import LinearForm, Rows
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Checker
from sosproof.kernel.sums import total

X = workloads.sample(120, 3, "laplace", 0)


@pytest.fixture(scope="module")
def result():
    return sos.hypercontractivity(X)


def check(content, data=X):
    return sos.verify(sos.Certificate.loads(sos.Certificate(content).dumps()), data=data)


@pytest.mark.parametrize(
    ("law", "d", "order"), [("gaussian", 5, 4), ("laplace", 4, 4), ("uniform", 3, 6)]
)
def test_the_upper_bound_is_within_tol_of_an_interior_point_solver(law, d, order):
    rows = workloads.sample(300, d, law, 1)
    value = sdp_value(rows, order, "CLARABEL")
    for tol in (0.01, 1e-3):
        found = sos.hypercontractivity(rows, tol, order=order)
        assert found.lower <= value * (1 + 1e-6)
        assert value <= found.upper <= value * (1 + tol)
        assert found.certificate.degree == order


@pytest.mark.parametrize(("order", "center"), [*itertools.product([4, 6], [False, True])])
def test_a_checker_written_from_the_manual_agrees(order, center):
    rows = X[:30] + 5
    found = sos.hypercontractivity(rows, order=order, center=center)
    shown = constant(rows, found.certificate.content.evidence, order, center)
    kernel_rows = Rows(Data({"x": rows}, {"x": "ik"}), LinearForm(center=center))
    assert str(shown) == str(found.certificate.content.evidence.constant(kernel_rows, order // 2))
    assert shown <= found.upper <= shown * Fraction(1_000_001, 1_000_000)
    attained = ratio(rows, found.direction, order, center)
    assert found.lower <= attained <= found.lower * (1 + 1e-8)
    assert sos.verify(found.certificate, data=rows).parameters["center"] is center


@pytest.mark.parametrize(
    ("rows", "order", "kappa"),
    [
        (np.eye(5), 4, 5),
        (np.eye(3), 6, 9),
        ([*itertools.product([-1, 1], repeat=4)], 4, Fraction(5, 2)),  # 3 − 2/d
        ([[1], [-1]], 4, 1),
        ([[2**16], [0]], 4, 2),  # the fourth power is 2⁶⁴
        ([[1, 2, 3, 4], [0, 1, 0, 5]], 4, 2),
    ],
)
def test_known_constants(rows, order, kappa):
    found = sos.hypercontractivity(rows, order=order)
    assert kappa * (1 - 1e-8) <= found.lower <= kappa <= found.upper <= kappa * 1.01


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x @ np.array([[1, 2, 0], [0, 1, 1e6], [1, 0, 1]]),
        lambda x: x * [1e-300, 1, 1e300],
        lambda x: x[::-1],
        lambda x: np.tile(x, (40, 1)),
        lambda x: np.column_stack([0 * x[:, 0], x, -2 * x[:, 1]]),
    ],
)
def test_the_constant_depends_only_on_the_span(result, change):
    found = sos.hypercontractivity(change(X))
    assert found.rank == 3
    assert float(found.lower) == pytest.approx(result.lower, rel=1e-6)
    assert found.upper <= 1.01 * result.lower


def test_centring_is_exact_far_from_the_origin():
    whole = np.round(X * 8)
    near, far = (sos.hypercontractivity(whole + c, center=True) for c in (0, 2.0**50))
    assert float(far.lower) == pytest.approx(near.lower, rel=1e-8)
    assert far.upper <= 1.01 * near.lower


def test_rounding_errors_in_a_dependent_column_count_and_are_named():
    rows = np.column_stack([X, X[:, 0] + X[:, 1]])
    found = sos.hypercontractivity(rows)
    assert found.upper >= ratio(rows, [1, 1, 0, -1])
    assert found.lower <= ratio(rows, found.certificate.content.direction)
    assert "Columns [3]" in str(found)


@pytest.mark.parametrize("order", [4, 6])
def test_one_far_row_gives_the_largest_constant(order):
    found = sos.hypercontractivity(np.vstack([X, [1e200, 1e200, -1e200]]), order=order)
    assert 0.999 <= found.lower / 121 ** (order // 2 - 1) <= 1
    assert found.upper <= 1.01 * found.lower


def test_the_search_recovers_from_a_poor_local_maximum():
    Z = np.vstack([np.eye(4) * [1, 1, 1, 1.3], -np.eye(4)])
    found = relax(SphereForm.of_rows(Z, 2), np.eye(4)[:1], 0.01, np.inf)
    assert found.status == "converged"
    assert found.attained == pytest.approx((1 + 1.3**4) / 8)


def test_the_search_stops_at_the_value_of_a_relaxation_with_a_gap():
    # |u|⁴ less the Choi–Lam form, which is non-negative and no sum of squares, is at most 1.
    form = SphereForm.of_rows(np.zeros((1, 4)), 2)
    at = {tuple(m): n for n, m in enumerate(form.monomials)}
    gram = np.diag([float(m in [(0, 1), (0, 2), (1, 2)]) / 2 + (m == (3, 3)) for m in at])
    gram[at[0, 1], at[2, 3]] = gram[at[2, 3], at[0, 1]] = -1
    form.matrix = form.symmetrise(10 * np.eye(10) - gram) / 10
    found = relax(form, np.random.default_rng(0).normal(size=(20, 4)), 1e-4, np.inf)
    assert found.status == "converged"
    assert found.attained <= 1 + 1e-9 < 1.001 < found.floor


def test_with_no_time_a_bound_is_still_proved():
    rows = workloads.sample(400, 8, "laplace", 2)
    rushed = sos.hypercontractivity(rows, time_limit=0)
    assert rushed.upper > sos.hypercontractivity(rows).upper
    assert sos.verify(rushed.certificate, data=rows).upper == rushed.upper
    assert "time limit" in str(rushed)


def test_the_file_is_stable_and_bound_to_the_data(result):
    assert sos.hypercontractivity(X.tolist()).certificate.dumps() == result.certificate.dumps()
    shown = check(result.certificate.content)
    assert (shown.lower, shown.upper) == (result.lower, result.upper)
    other = X.copy()
    other[7, 1] = np.nextafter(other[7, 1], 0)
    with pytest.raises(sos.InvalidCertificate, match="other data"):
        check(result.certificate.content, other)


def test_the_rule_gives_an_ordinary_fact_about_any_linear_form():
    data = Data({"t": X[:, 0], "p": X[:, 1:]}, {"t": "i", "p": "ij"})
    step = moment_bound(data, LinearForm({"p": "w", "t": "s"}, "c")).step
    V = Poly.var
    f = V("c") + total(V("w[j]") * V("p[i,j]"), "j") + V("s") * V("t[i]")
    fact = Checker((), data)(step)
    assert fact.relation.poly == total(f**2, "i") ** 2 * step.kappa - total(f**4, "i")
    assert (fact.degree, fact.hypotheses) == (4, frozenset())
    lower = sos.hypercontractivity(np.column_stack([np.ones(len(X)), X])).lower
    assert lower <= step.kappa <= 1.01 * lower
    for form in (LinearForm({"p": "t"}), LinearForm({"q": "w"}), LinearForm({})):
        with pytest.raises(sos.InvalidCertificate):
            Checker((), data)(replace(step, form=form))


def scaled(whitening, factor):
    return tuple(tuple(entry * factor for entry in row) for row in whitening)


FORGERIES = {
    "nothing": lambda e: e,
    "a lower level": lambda e: replace(e, level=e.level * Fraction(9, 10)),
    "a negative level": lambda e: replace(e, level=-e.level),
    "no factor": lambda e: replace(e, factor=0 * e.factor, level=Fraction(0)),
    "a huge factor": lambda e: replace(e, factor=e.factor << 32),
    "a short factor": lambda e: replace(e, factor=e.factor[1:]),
    "a negative shift": lambda e: replace(e, shift=-2),
    "a zero whitening": lambda e: replace(e, whitening=scaled(e.whitening, 0)),
    "a ragged whitening": lambda e: replace(e, whitening=(e.whitening[0][1:], *e.whitening[1:])),
    "no whitening": lambda e: replace(e, whitening=()),
    "rows that overflow": lambda e: replace(e, whitening=scaled(e.whitening, 2**64)),
    **{
        f"rows that round away by 2^{bits}": lambda e, bits=bits: replace(
            e,
            whitening=scaled(e.whitening, Fraction(1, 2**bits)),
            factor=0 * e.factor,
            level=Fraction(0),
        )
        for bits in (12, 40)
    },
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_no_evidence_proves_a_false_constant(result, forgery):
    content = result.certificate.content
    evidence = FORGERIES[forgery](content.evidence)
    with pytest.raises(sos.InvalidCertificate):
        check(replace(content, upper=result.lower - Fraction(1, 10**9), evidence=evidence))


def test_a_whitening_cannot_hide_a_column():
    rows = np.column_stack([X[:, 0], np.arange(120) == 0])
    mild, real = (sos.hypercontractivity(r).certificate.content for r in (rows[:, :1], rows))
    evidence = replace(mild.evidence, whitening=(*mild.evidence.whitening, (Fraction(0),)))
    with pytest.raises(sos.InvalidCertificate, match="span"):
        check(replace(real, upper=mild.upper, evidence=evidence), rows)


@pytest.mark.parametrize(
    "change",
    [
        {"order": 6},
        {"order": 2},
        {"center": True},
        {"direction": (Fraction(0),) * 3},
        {"direction": (Fraction(1),)},
        {"direction": ()},
    ],
)
def test_a_changed_statement_is_rejected(result, change):
    with pytest.raises(sos.InvalidCertificate):
        check(replace(result.certificate.content, **change))


@pytest.mark.parametrize("scale", [Fraction(1, 1000), Fraction(1, 3), 1, 30, 10**9])
def test_the_lower_bound_never_exceeds_what_its_direction_attains(result, scale):
    direction = (Fraction(scale), Fraction(-scale), Fraction(0))
    shown = check(replace(result.certificate.content, direction=direction))
    assert 1 <= shown.lower <= ratio(X, direction)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([[1, np.nan]], {}, "NaN"),
        ([1, 2, 3], {}, "reshape"),
        (np.empty((0, 2)), {}, "shape"),
        ([["a"]], {}, "real numbers"),
        (np.zeros((3, 2)), {}, "every row is zero"),
        (np.ones((3, 2)), {"center": True}, "every row is the same"),
        (X, {"order": 5}, "4 or 6"),
        (X, {"tol": 0}, "positive"),
        (X, {"time_limit": -1}, "time_limit"),
        (np.eye(71), {}, "limit of 70"),
        (np.eye(24), {"order": 6}, "limit of 23"),
        (np.ones((2, 5000)), {}, "limit of"),
    ],
)
def test_bad_input_is_named(rows, options, message):
    with pytest.raises(sos.InputError, match=message):
        sos.hypercontractivity(rows, **options)
