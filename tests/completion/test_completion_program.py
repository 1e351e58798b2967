"""The SDP: agreement with an independent solver, closed forms, invariances and bad input."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import sosproof as sos
from benchmarks.completion_peers import PATTERNS, cvxpy_optimum, problem, relative_error
from sosproof.estimators.completion import UndeterminedWarning, lowrank
from sosproof.estimators.completion.observations import Observations
from sosproof.kernel.errors import LimitExceeded

nan = np.nan


def nuclear(matrix):
    return np.linalg.svd(matrix, compute_uv=False).sum()


def as_sparse(M):
    at = np.nonzero(~np.isnan(M))
    return sparse.coo_array((M[at], at), M.shape)


@pytest.mark.parametrize(("pattern", "delta"), list(zip(PATTERNS, (0, 0.05, 0.2, 1), strict=True)))
def test_the_optimum_agrees_with_cvxpy(pattern, delta):
    M = problem(14, 11, 2, 0.55, 0.05, pattern, 1).observed
    found = sos.complete(M, delta, tol=1e-6)
    bounds, optimum = found.certify(), cvxpy_optimum(M, delta, "CLARABEL")
    assert bounds.lower - 1e-6 <= optimum <= bounds.upper + 1e-6
    assert bounds.gap <= 1e-6
    assert nuclear(found.matrix) == pytest.approx(optimum, rel=2e-6)


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("shape", [(70, 40), (30, 90)])
def test_the_matrix_is_feasible_and_inside_the_proved_bounds(pattern, shape):
    M = problem(*shape, 3, 0.35, 0.05, pattern, 2).observed
    found = sos.complete(M, 0.05)
    bounds = found.certify()
    assert found.converged
    assert np.nanmax(np.abs(found.matrix - M)) <= 0.05 + 1e-12
    assert bounds.lower <= nuclear(found.matrix) <= bounds.upper * (1 + Fraction(1, 10**6))
    assert bounds.gap <= 1e-3


@pytest.mark.parametrize(
    ("M", "delta", "optimum"),
    [
        ([[3.0]], 1, 2),
        ([[4, nan, -5]], 1, 5),  # the length of (3, 0, −4)
        ([[1, 1], [1, nan]], 0, 2),
        (np.full((40, 40), 3.0), 1, 80),
        ([[0.5, -0.25]], 0.5, 0),
        ([[0.0, 0.0]], 0, 0),
    ],
)
@pytest.mark.filterwarnings("ignore::sosproof.estimators.completion.UndeterminedWarning")
def test_closed_forms(M, delta, optimum):
    bounds = sos.complete(M, delta).certify()
    assert bounds.lower <= optimum <= bounds.upper <= optimum * Fraction(1002, 1000)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_answer_scales_with_the_data(unit):
    M = problem(20, 15, 2, 0.6, 0.05, "uniform", 3).observed
    plain, scaled = sos.complete(M, 0.05), sos.complete(M * unit, 0.05 * unit)
    assert float(scaled.certify().lower) / unit == pytest.approx(plain.nuclear_norm, rel=2e-3)


def test_with_no_noise_recovery_is_exact():
    M, truth, _, _ = problem(60, 60, 2, 0.4, 0, "corner", 4)
    found = sos.complete(M, tol=1e-9)
    assert (found.delta, found.rank) == (0, 2)
    assert relative_error(found.matrix, truth) < 1e-7
    assert found.certify().gap <= 1e-9


def test_the_default_delta_is_the_noise_and_a_decimal_is_exact():
    M = problem(80, 80, 3, 0.4, 0.1, "checker", 5).observed
    assert float(sos.complete(M).delta) == pytest.approx(0.1, rel=0.1)
    assert sos.complete(M, 0.3).delta == sos.complete(M, "3/10").delta == Fraction(3, 10)


@pytest.mark.parametrize("form", ["coo", "csr", "csc"])
def test_an_observed_zero_is_an_observation_in_dense_and_sparse_input(form):
    M = np.array([[1, 1, 1], [1, 0, 1], [1, 1, nan]])
    dense, stored = sos.complete(M, 0), sos.complete(as_sparse(M).asformat(form), 0)
    assert dense.matrix[1, 1] == stored.matrix[1, 1] == 0
    assert dense.certify().certificate.dumps() == stored.certify().certificate.dumps()


def test_masks_and_pandas_na_are_gaps():
    M = np.array([[1, 2, 3], [2, nan, 6], [3, 6, 9]])
    masked = np.ma.masked_equal(np.nan_to_num(M, nan=-1).astype(int), -1)
    for table in (masked, pd.DataFrame(M).astype("Int64"), [[1, 2, 3], [2, None, 6], [3, 6, 9]]):
        assert np.array_equal(sos.complete(table, 0).matrix, sos.complete(M, 0).matrix)


def test_an_empty_row_and_column_are_reported_and_not_invented():
    M = problem(12, 10, 1, 0.8, 0, "uniform", 6).observed
    M[3], M[:, 7] = nan, nan
    with pytest.warns(UndeterminedWarning, match="Unrecoverable.*row 3.*column 7"):
        found = sos.complete(M, 0)
    unknown = (np.arange(12)[:, None] == 3) | (np.arange(10) == 7)
    assert np.array_equal(np.isnan(found.matrix), unknown)
    assert np.array_equal(np.isnan(found.entries([3, 0, 0], [0, 7, 1])), [True, True, False])
    assert (found.diagnostics.empty_rows, found.diagnostics.empty_columns) == ((3,), (7,))


def test_a_disconnected_graph_is_named():
    M = np.array([[1.5, nan], [0, nan], [nan, 5], [nan, 8]])
    with pytest.warns(UndeterminedWarning, match="observation graph is disconnected"):
        found = sos.complete(M)
    assert np.array_equal(found.matrix, M, equal_nan=True)
    assert "disconnected" in str(found)
    assert found.diagnostics.blocks == 2


def test_a_time_limit_still_gives_true_bounds():
    M = problem(40, 40, 3, 0.5, 0.05, "uniform", 7).observed
    rushed, settled = sos.complete(M, 0.05, time_limit=0), sos.complete(M, 0.05)
    bounds = rushed.certify()
    assert not rushed.converged
    assert bounds.lower <= settled.nuclear_norm <= bounds.upper


@pytest.mark.filterwarnings("ignore::sosproof.estimators.completion.UndeterminedWarning")
def test_a_huge_sparse_matrix_is_never_formed():
    rng, side = np.random.default_rng(8), 30_000
    at = np.divmod(rng.choice(900, 500, replace=False), 30)
    M = sparse.coo_array((np.ones(500), (at[0] * 1000, at[1] * 1000)), (side, side))
    found = sos.complete(M, 0, tol=1e-2)
    assert found.entries(1000, 2000) == pytest.approx(1, abs=0.05)
    for refused in (lambda: found.matrix, found.certify):
        with pytest.raises(LimitExceeded):
            refused()


@pytest.mark.parametrize(("share", "rank"), [(0.0005, 2), (0.02, 300), (0.05, 0), (0.5, 3)])
def test_every_way_of_sampling_and_spreading_agrees(share, rank):
    rng = np.random.default_rng(9)
    left, right = rng.normal(size=(60, rank)), rng.normal(size=(900, rank))
    M = np.where(rng.random((60, 900)) < share, left @ right.T, nan)
    seen = Observations.read(M)
    assert np.allclose(seen.sample(left, right), seen.values)
    assert np.allclose(seen.spread(seen.values) @ right, np.nan_to_num(M) @ right)


def test_subspace_iteration_finds_the_principal_components():
    rng = np.random.default_rng(11)
    table = rng.normal(size=(400, 3)) @ rng.normal(size=(3, 350)) + rng.normal(size=(400, 350))
    exact = np.linalg.svd(table, compute_uv=False)[:3]
    assert lowrank.principal(table, 3).values == pytest.approx(exact)


def test_the_iterative_spectral_norm_errs_upward(monkeypatch):
    matrix = np.random.default_rng(10).normal(size=(90, 120))
    monkeypatch.setattr(lowrank, "_DENSE_SIDE", 0)
    assert 1 <= lowrank.spectral_norm(matrix, 1e-4) / np.linalg.norm(matrix, 2) <= 1 + 1e-4


@pytest.mark.parametrize(
    ("M", "options", "cause"),
    [
        ([1.0, 2.0], {}, "2 axes"),
        ([[nan, nan]], {}, "no observed entry"),
        (np.zeros((0, 3)), {}, "no observed entry"),
        ([[1, np.inf]], {}, "infinity in row 0, column 1"),
        ([["a", "b"]], {}, "real numbers"),
        ([[1j]], {}, "real numbers"),
        (sparse.coo_array(([1.0, 2.0], ([0, 0], [1, 1]))), {}, "twice"),
        (sparse.eye_array(2), {}, "DIA"),
        ([[1.0]], {"delta": -1}, "delta"),
        ([[1.0]], {"delta": nan}, "delta"),
        ([[1.0]], {"tol": 0}, "tol"),
        ([[1.0]], {"time_limit": -1}, "time_limit"),
    ],
)
def test_bad_input_names_its_cause(M, options, cause):
    with pytest.raises(sos.InputError, match=cause):
        sos.complete(M, **options)


def test_completing_imports_no_heavy_library():
    code = (
        "import sys, sosproof; sosproof.complete([[1, 2], [2, 4.5]]).certify();"
        "sys.exit(bool({'sklearn', 'sympy', 'cvxpy', 'pandas'} & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
