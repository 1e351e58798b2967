"""`trimmed_optimum` against enumeration, and its certificate against false uses."""

from dataclasses import replace
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

import sosproof as sos
from benchmarks import workloads
from benchmarks.trimmed_peer import relaxation_value
from sosproof.estimators.trimmed import sos_fit
from sosproof.kernel.errors import LimitExceeded
from sosproof.kernel.proof import in_order
from sosproof.kernel.rules import Split


def line(rows=12, seed=0, bad=2):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 1))
    y = 1 + 2 * X[:, 0] + 0.3 * rng.normal(size=rows)
    y[:bad] += 8
    return X, y


def optimum(X, y, gamma, **options):
    return sos.trimmed_optimum(X, y, gamma, time_limit=None, **options)


def by_enumeration(X, y, h, intercept=True):
    A = np.column_stack([np.ones(len(y)), X]) if intercept else X
    subsets = map(list, combinations(range(len(y)), h))
    errors = (y[s] - A[s] @ np.linalg.lstsq(A[s], y[s])[0] for s in subsets)
    return min(error @ error for error in errors) / len(y)


@pytest.fixture(scope="module")
def branched():
    problem = workloads.regression(14, 1, 0.43, "cluster", 4.0, 2.0, seed=1)
    return problem.X, problem.y, optimum(problem.X, problem.y, Fraction(6, 14))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("seed", "gamma"), [(0, 0), (1, 0.1), (2, 0.25), (3, 0.45)])
def test_bounds_enclose_the_optimum_found_by_enumeration(seed, gamma, intercept):
    X, y = line(11, seed)
    fit = optimum(X, y, gamma, fit_intercept=intercept)
    best = by_enumeration(X, y, fit.h, intercept)
    assert fit.optimal
    assert 0.99 * best <= fit.lower <= best * (1 + 1e-12)
    assert float(fit.upper) == pytest.approx(best)
    residuals = (y - X @ fit.coef - fit.intercept)[fit.inliers]
    assert (len(residuals), residuals @ residuals / 11) == (fit.h, pytest.approx(best))


def test_branching_closes_a_gap_that_the_relaxation_leaves(branched):
    X, y, fit = branched
    root = optimum(X, y, Fraction(6, 14), branch=False)
    assert root.gap > 0.01 >= fit.gap
    assert "branching is off" in str(root)
    assert fit.lower <= by_enumeration(X, y, 8)
    splits = [s for s in in_order(fit.certificate.content.minimum.proofs) if isinstance(s, Split)]
    assert any(split.cases[0].relation.op == "==" for split in splits)


def test_relaxation_has_the_value_of_an_independent_model(branched):
    X, y, _ = branched
    root = optimum(X, y, Fraction(6, 14), branch=False, degree=4)
    A, start = np.column_stack([np.ones(14), X]), np.append(root.intercept, root.coef)
    assert 1 - root.gap == pytest.approx(relaxation_value(A, y, 8, start, "CLARABEL"), abs=1e-3)


def test_saved_tree_is_checked_against_the_data(branched, tmp_path):
    X, y, fit = branched
    fit.certificate.save(path := tmp_path / "fit.json")
    shown = sos.verify(path, data=(X, y), at_least=fit.lower)
    assert (shown.kind, shown.lower, shown.upper) == ("trimmed_optimum", fit.lower, fit.upper)
    with pytest.raises(sos.InvalidCertificate, match="other data"):
        sos.verify(path, data=(X, np.append(np.nextafter(y[0], 9), y[1:])))


@pytest.mark.parametrize(
    ("forge", "reason"),
    [
        (lambda c: replace(c, h=c.h - 1), "not least trimmed squares"),
        (lambda c: replace(c, intercept=False), "not least trimmed squares"),
        (lambda c: replace(c, minimum=replace(c.minimum, lower=2 * c.minimum.lower)), "shows"),
        (
            lambda c: replace(
                c, minimum=replace(c.minimum, proofs=(c.minimum.proofs[0].cases[0].proof,))
            ),
            "not a hypothesis",
        ),
        (
            lambda c: replace(
                c, minimum=replace(c.minimum, point=dict.fromkeys(c.minimum.point, Fraction(0)))
            ),
            "does not satisfy",
        ),
    ],
    ids=["smaller h", "no intercept", "higher bound", "one branch only", "no row kept"],
)
def test_false_statements_are_rejected(branched, forge, reason):
    X, y, fit = branched
    with pytest.raises(sos.InvalidCertificate, match=reason):
        sos.Certificate(forge(fit.certificate.content)).check((X, y))


def test_pseudo_expectation_obeys_the_program(branched):
    X, y, fit = branched
    E = fit.pseudo_expectation
    basis = ["1", "b", "w[0]", "b**2", "b*w[0]", "w[0]**2"]
    count = " + ".join(f"a[{i}]" for i in range(14)) + " - 8"
    for weight in ("a[0]", "1 - a[0]", "a[7]", count):
        spectrum = np.linalg.eigvalsh(E.moment_matrix(basis, weight))
        assert spectrum[0] >= -1e-4 * max(1, spectrum[-1])
    assert E("a[3]**2") == E("a[3]")
    losses = [E(f"a[{i}]*({y[i]} - b - {X[i, 0]}*w[0])**2") for i in range(14)]
    assert np.mean(losses) <= E.ceiling <= fit.upper * Fraction(1001, 1000)
    with pytest.raises(sos.InputError, match="open"):
        E("a[0]*a[1]")


@pytest.mark.parametrize(
    ("x_scale", "x_shift", "y_scale"), [(1e3, 1.7e12, 1), (1e-80, 0, 1e60), (1, 0, 1e-9)]
)
def test_units_and_offsets_do_not_matter(x_scale, x_shift, y_scale):
    X, y = line()
    plain, moved = optimum(X, y, 0.25), optimum(X * x_scale + x_shift, y * y_scale, 0.25)
    assert moved.optimal
    assert float(moved.upper) == pytest.approx(float(plain.upper) * y_scale**2, rel=1e-4, abs=0)


@pytest.mark.parametrize("wild", [1e6, 1e12, 1e100])
@pytest.mark.parametrize("column", ["x", "y"])
def test_gross_errors_of_any_size_are_proved_away(wild, column):
    X, y = line(16)
    (X if column == "x" else y)[:2] = wild
    fit = optimum(X, y, 0.125)
    assert fit.optimal
    assert np.flatnonzero(~fit.inliers).tolist() == [0, 1]
    assert sos_fit(X, y, 0.125)[0] == pytest.approx(fit.coef, rel=1e-3)


def test_exact_fit_has_the_bounds_zero():
    x = np.arange(1.0, 17)
    fit = optimum(x[:, None], np.append(x[:-1], 1000), 0.1)
    assert (fit.lower, fit.upper, fit.gap, fit.coef[0], fit.inliers[-1]) == (0, 0, 0, 1, False)
    assert fit.pseudo_expectation("w[0]**4 + a[15]") == 1


def test_a_dummy_that_trimming_could_remove_is_branched_on():
    X, y = line(12)
    X = np.column_stack([X, np.arange(12) >= 10])
    fit = optimum(X, y, 0.25)
    assert fit.optimal
    assert fit.lower <= by_enumeration(X, y, 9)


def test_a_branch_that_keeps_a_gross_outlier_is_closed():
    # Only the last two rows see the slope, and they disagree about it.
    X, y = np.array([[0.0]] * 6 + [[1], [2]]), np.array([0, 1, 0, 0, 1, 0, 5, 1e5])
    fit = optimum(X, y, 0.25)
    assert fit.optimal
    assert fit.nodes > 2
    assert float(fit.upper) == pytest.approx(by_enumeration(X, y, 6))


def test_with_no_time_the_fit_comes_with_the_trivial_bound():
    X, y = line()
    fit = sos.trimmed_optimum(X, y, 0.25, time_limit=0)
    assert (fit.lower, fit.optimal, fit.pseudo_expectation) == (0, False, None)
    assert "time limit" in fit.reason
    assert sos.verify(fit.certificate, data=(X, y)).upper == fit.upper
    with pytest.raises(TimeoutError, match="time_limit"):
        sos_fit(X, y, 0.25, time_limit=0)


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
def test_a_general_solver_proves_the_same(solver):
    X, y = line()
    fit = optimum(X, y, 0.2, solver=solver)
    assert fit.optimal
    assert fit.upper == optimum(X, y, 0.2).upper


def test_a_general_solver_closes_branches_too(branched):
    X, y, fit = branched
    assert optimum(X, y, Fraction(6, 14), solver="CLARABEL").lower == fit.lower


def test_the_same_data_give_the_same_file():
    X, y = line()
    assert optimum(X, y, 0.25).certificate.dumps() == optimum(X, y, 0.25).certificate.dumps()


def test_sos_estimate_survives_where_the_relaxation_without_a_ceiling_collapses():
    problem = workloads.regression(50, 2, 0.3, "response", 1.0, 50.0, seed=3)
    A = np.column_stack([np.ones(50), problem.X])
    least_squares = np.linalg.lstsq(A, problem.y)[0]
    assert problem.error(least_squares[1:], least_squares[0]) > 10
    assert problem.error(*sos_fit(problem.X, problem.y, 0.3)) < 0.6


def test_a_relaxation_past_the_memory_limit_is_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(LimitExceeded, match="GB"):
        sos_fit(rng.normal(size=(40, 14)), rng.normal(size=40), 0.1)
