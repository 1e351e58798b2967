"""The refit, its diagnostics, and the two scikit-learn estimators."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import KNNImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import sosproof as sos
from benchmarks.completion_peers import PATTERNS, from_truth, problem, relative_error, spectral
from sosproof.estimators.completion import Names, UndeterminedWarning, principal_regression

nan = np.nan
quiet = pytest.mark.filterwarnings("ignore::sosproof.estimators.completion.UndeterminedWarning")


def gap_error(filled, M, truth):
    return relative_error(filled[np.isnan(M)], truth[np.isnan(M)])


def imputed_error(M, truth, **options):
    return gap_error(sos.LowRankImputer(**options).fit_transform(M), M, truth)


@quiet
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", ["LowRankImputer", "SemirandomPCR"])
def test_scikit_learn_accepts_it(name):
    results = check_estimator(getattr(sos, name)())
    assert {result["status"] for result in results} <= {"passed", "skipped"}


@pytest.mark.parametrize("pattern", [*PATTERNS, "adaptive"])
def test_defaults_find_rank_and_noise_and_reach_the_floor(pattern):
    M, truth, _, _ = problem(120, 100, 4, 0.25, 0.05, pattern, 11)
    imputer = sos.LowRankImputer()
    filled = imputer.fit_transform(M)
    assert imputer.rank_ == 4
    assert np.median(imputer.sigma_) == pytest.approx(0.05, rel=0.1)
    assert gap_error(filled, M, truth) < 1.1 * gap_error(from_truth(M, truth, 4), M, truth)
    assert np.array_equal(filled[~np.isnan(M)], M[~np.isnan(M)])
    assert not imputer.diagnostics_.problems


def test_more_entries_help_the_refit_and_hurt_the_spectral_estimate():
    def errors(pattern):
        M, truth, _, _ = problem(120, 120, 3, 0.2, 0.05, pattern, 12)
        refit = sos.complete(M, 0.2).refit().matrix
        return np.array([relative_error(refit, truth), relative_error(spectral(M, 3), truth)])

    random = errors("uniform")
    for pattern in ("corner", "adaptive"):
        ours, theirs = errors(pattern) / random
        assert ours < 1 < theirs


def test_the_refit_removes_the_shrinkage():
    M, truth, _, _ = problem(80, 80, 3, 0.3, 0.05, "corner", 13)
    found = sos.complete(M, 0.2)
    assert relative_error(found.refit(3).matrix, truth) < relative_error(found.matrix, truth) / 3


@pytest.mark.parametrize("refit", [True, False])
def test_errors_vanish_with_the_noise_as_the_bounds_say(refit):
    def errors(sigma):
        M, truth, _, signal = problem(70, 70, 2, 0.4, sigma, "corner", 14)
        options = {"rank": 2, "sigma": sigma, "refit": refit, "tol": 1e-4 if sigma else 1e-9}
        model = sos.SemirandomPCR(**options).fit(M, signal)
        excess = np.mean((model.predict(truth) - signal) ** 2)
        return np.array([imputed_error(M, truth, **options), excess])

    assert (errors(0) < [1e-7, 1e-14]).all()
    assert np.log10(errors(0.1) / errors(0.01)) == pytest.approx([1, 2], rel=0.2)


@pytest.mark.parametrize(("shape", "rank", "p"), [((600, 12), 2, 0.6), ((200, 10), 6, 0.9)])
@quiet
def test_a_narrow_table_keeps_no_spurious_component(shape, rank, p):
    imputer = sos.LowRankImputer().fit(problem(*shape, rank, p, 0.05, "heavy", 28).observed)
    assert imputer.rank_ == rank
    assert np.median(imputer.sigma_) == pytest.approx(0.05, rel=0.2)


@quiet
def test_on_a_real_table_it_beats_nearest_neighbours():
    X = load_wine().data
    truth = (X - X.mean(axis=0)) / X.std(axis=0)
    M = np.where(np.random.default_rng(29).random(X.shape) < 0.35, nan, truth)
    assert imputed_error(M, truth) < gap_error(KNNImputer().fit_transform(M), M, truth)


def test_a_faint_component_is_recovered_in_every_column():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(120, 4)) * np.geomspace(1, 1e-3, 4) @ rng.normal(size=(4, 120))
    assert imputed_error(np.where(rng.random(truth.shape) < 0.25, truth, nan), truth) < 1e-6


@pytest.mark.parametrize(
    ("table", "rank", "gaps"),
    [
        ([[1, 2], [2, nan]], 1, [4]),
        ([[1, 2, 3], [2, 4, nan], [3, 6, 9], [nan, 8, 12]], None, [6, 4]),
        ([[1, 2, 3], [4, 5, 6], [7, nan, 9], [nan, 11, 12]], None, [8, 10]),
        ([[1, 7], [2, 7], [4, 7], [3, nan]], None, [7]),
    ],
)
@quiet
def test_small_exact_tables(table, rank, gaps):
    filled = sos.LowRankImputer(rank).fit_transform(table)
    assert filled[np.isnan(table)] == pytest.approx(gaps, abs=1e-4)


def test_units_and_offsets_of_columns_do_not_matter():
    M, _, y, _ = problem(90, 30, 3, 0.5, 0.05, "uniform", 15)
    rng = np.random.default_rng(15)
    M, unit = M + rng.normal(size=30), 10 ** rng.uniform(-6, 6, 30)
    offset = unit * rng.uniform(-1e4, 1e4, 30)
    moved = sos.LowRankImputer().fit_transform(M * unit + offset)
    assert (moved - offset) / unit == pytest.approx(sos.LowRankImputer().fit_transform(M), abs=1e-4)
    plain, other = (sos.SemirandomPCR().fit(X, y).predict(X) for X in (M, M * unit + offset))
    assert other == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize("shape", [(200, 40), (60, 600)])
def test_new_rows_may_have_gaps_of_their_own(shape):
    M, truth, y, signal = problem(*shape, 3, 0.5, 0.05, "uniform", 16)
    old, new = slice(None, -20), slice(-20, None)
    imputer = pickle.loads(pickle.dumps(sos.LowRankImputer().fit(M[old])))
    assert gap_error(imputer.transform(M[new]), M[new], truth[new]) < 0.06
    assert imputer.transform(M[-1:]) == pytest.approx(imputer.transform(M[new])[-1:])
    assert np.std(sos.SemirandomPCR().fit(M[old], y[old]).predict(M[new]) - signal[new]) < 0.05


def test_the_rank_is_chosen_for_prediction():
    rng = np.random.default_rng(17)
    scores = rng.normal(size=(150, 4))
    X = scores * [100, 10, 1, 0.1] @ rng.normal(size=(4, 40)) + 1e-3 * rng.normal(size=(150, 40))
    X[rng.random(X.shape) < 0.3] = nan
    faint = sos.SemirandomPCR().fit(X, scores[:, 3] + 0.05 * rng.normal(size=150))
    loud = sos.SemirandomPCR().fit(X, scores[:, 0] + 0.5 * rng.normal(size=150))
    assert (faint.rank_, loud.rank_) == (4, 1)
    assert faint.score(X, scores[:, 3]) > 0.99


def test_with_every_component_and_no_gaps_it_is_least_squares():
    rng = np.random.default_rng(18)
    X, y = rng.normal(size=(25, 4)), rng.normal(size=25)
    model, least = sos.SemirandomPCR(rank=4).fit(X, y), LinearRegression().fit(X, y)
    assert [*model.coef_, model.intercept_] == pytest.approx([*least.coef_, least.intercept_])
    others = (np.arange(25) != row for row in range(25))
    left_out = [LinearRegression().fit(X[at], y[at]).predict(X[~at]) - y[~at] for at in others]
    assert model.cv_rmse_[4] == pytest.approx(np.sqrt(np.mean(np.square(left_out))))


def test_without_the_refit_it_is_the_three_plain_steps():
    M, _, y, _ = problem(50, 40, 3, 0.5, 0.05, "checker", 19)
    left, values, right = np.linalg.svd(sos.complete(M, 0.05).matrix, full_matrices=False)
    truncated = left[:, :3] * values[:3] @ right[:3]
    least = LinearRegression().fit(left[:, :3] * values[:3], y)
    model = sos.SemirandomPCR(3, 0.05, refit=False).fit(M, y)
    assert model.coef_ == pytest.approx(least.coef_ @ right[:3], abs=1e-4)
    assert model.completion_.certify().gap < 1e-3
    filled = sos.LowRankImputer(3, 0.05, refit=False).fit_transform(M)
    assert filled[np.isnan(M)] == pytest.approx(truncated[np.isnan(M)], abs=1e-3)


def test_pipelines_searches_and_labels():
    M, _, y, _ = problem(80, 20, 3, 0.7, 0.05, "uniform", 20)
    frame = pd.DataFrame(M, index=range(100, 180), columns=[f"c{j}" for j in range(20)])
    filled = sos.LowRankImputer().fit_transform(frame)
    assert filled.index.equals(frame.index)
    assert filled.columns.equals(frame.columns)
    pipeline = make_pipeline(sos.LowRankImputer(), LinearRegression())
    search = GridSearchCV(pipeline, {"lowrankimputer__rank": [1, 3]}, cv=2).fit(frame, y)
    assert search.best_params_ == {"lowrankimputer__rank": 3}
    search = GridSearchCV(sos.SemirandomPCR(), {"rank": [1, 3]}, cv=2).fit(frame, y)
    assert search.best_params_ == {"rank": 3}
    with pytest.raises(sos.InputError, match="order"):
        search.predict(frame.iloc[:, ::-1])


def test_sentences_use_the_labels_of_rows_and_columns():
    M, _, y, _ = problem(30, 8, 1, 0.9, 0.05, "uniform", 30)
    M[4] = nan
    with pytest.warns(UndeterminedWarning, match="row 'r4'"):
        sos.LowRankImputer().fit(pd.DataFrame(M, index=[f"r{i}" for i in range(30)]))
    with pytest.warns(UndeterminedWarning, match=r"row 5\."):
        principal_regression(M, y, names=Names(rows=range(1, 31)))


@pytest.mark.parametrize("dtype", ["Float64", object, pd.SparseDtype(float, 0), "Sparse[float]"])
def test_the_storage_of_a_dataframe_does_not_matter(dtype):
    frame = pd.DataFrame(problem(40, 12, 2, 0.7, 0.05, "uniform", 31).observed.round())
    filled = sos.LowRankImputer().fit_transform(frame.astype(dtype))
    assert filled.equals(sos.LowRankImputer().fit_transform(frame))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_units_of_the_target_do_not_matter(unit):
    M, _, y, _ = problem(50, 15, 2, 0.7, 0.05, "uniform", 32)
    assert principal_regression(M, y * unit).coef / unit == pytest.approx(
        principal_regression(M, y).coef
    )


def test_the_plain_function_needs_no_scikit_learn():
    code = (
        "import sys; from sosproof.estimators.completion import principal_regression as fit;"
        "line = fit([[1, 2], [2, 4], [3, 6], [4, 8]], [1, 2, 3, 4]);"
        "sys.exit('sklearn' in sys.modules or abs(line.predict([[5, None]]).item() - 5) > 1e-4)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_sparse_input_is_its_stored_entries():
    M = problem(40, 20, 2, 0.6, 0.05, "uniform", 21).observed.round()
    at = np.nonzero(~np.isnan(M))
    dense, stored = (
        sos.LowRankImputer().fit_transform(X) for X in (M, sparse.csr_array((M[at], at), M.shape))
    )
    assert np.array_equal(dense, stored)


def test_empty_rows_and_columns_keep_their_place_and_stay_unknown():
    M, _, y, _ = problem(40, 12, 2, 0.8, 0.05, "uniform", 22)
    M[5], M[:, 2] = nan, nan
    frame = pd.DataFrame(M, columns=list("abcdefghijkl"))
    with pytest.warns(UndeterminedWarning, match="Unrecoverable.*row 5.*column 'c'"):
        filled = sos.LowRankImputer().fit_transform(frame).to_numpy()
    assert np.array_equal(np.isnan(filled), (np.arange(40)[:, None] == 5) | (np.arange(12) == 2))
    with pytest.warns(UndeterminedWarning):
        means = sos.LowRankImputer(unrecoverable="mean").fit_transform(M)
    assert means[5, :2] == pytest.approx(np.nanmean(M[:, :2], axis=0))
    with pytest.warns(UndeterminedWarning):
        model = sos.SemirandomPCR().fit(M, y)
    with pytest.warns(UndeterminedWarning, match="row 5"):
        assert np.flatnonzero(np.isnan(model.predict(M))).tolist() == [5]
    assert model.coef_[2] == 0


def two_blocks():
    M, truth, _, _ = problem(60, 40, 2, 0.8, 0.01, "uniform", 23)
    M[:30, 20:] = M[30:, :20] = nan
    return M, truth


def test_blocks_are_filled_inside_and_never_across():
    M, truth = two_blocks()
    with pytest.warns(UndeterminedWarning, match="disconnected"):
        imputer = sos.LowRankImputer().fit(M)
    with pytest.warns(UndeterminedWarning, match="unrecoverable"):
        filled = imputer.transform(M)
    assert np.isnan(filled[:30, 20:]).all()
    assert np.isnan(filled[30:, :20]).all()
    assert relative_error(filled[:30, :20], truth[:30, :20]) < 0.03
    bridge = np.where(np.arange(40) % 4, truth[:1], nan)
    assert relative_error(imputer.transform(bridge), truth[:1]) < 0.03


@pytest.mark.parametrize(("bridges", "loose"), [(1, 0.5), (4, 0)])
@quiet
def test_blocks_that_share_fewer_rows_than_the_rank_are_loose(bridges, loose):
    M, truth = two_blocks()
    M[:bridges] = truth[:bridges]
    found = sos.LowRankImputer(rank=2).fit(M).diagnostics_
    assert (found.blocks, bool(found.problems)) == (1, bool(loose))
    assert found.loose_share == pytest.approx(loose, abs=0.05)


def test_rows_and_columns_with_too_few_entries_are_reported():
    M, truth, _, _ = problem(60, 40, 3, 0.6, 0.01, "uniform", 24)
    M[7], M[:, 9] = nan, nan
    M[7, :2], M[:2, 9] = truth[7, :2], truth[:2, 9]
    with pytest.warns(UndeterminedWarning, match="rank 3.*row 7.*column 9"):
        imputer = sos.LowRankImputer().fit(M)
    assert (imputer.diagnostics_.thin_rows, imputer.diagnostics_.thin_columns) == ((7,), (9,))
    with pytest.warns(UndeterminedWarning, match="row 1"):
        imputer.transform(M[6:8])


def test_pure_noise_is_said_to_have_no_structure():
    rng = np.random.default_rng(25)
    M = np.where(rng.random((80, 40)) < 0.7, rng.normal(size=(80, 40)), nan)
    with pytest.warns(UndeterminedWarning, match="No low-rank structure"):
        assert sos.LowRankImputer().fit(M).rank_ == 0


def test_the_diagnostics_estimate_the_quantities_of_the_theorem():
    M, truth, _, _ = problem(150, 120, 3, 0.4, 0.05, "heavy", 26)
    found = sos.complete(M, 0.1).diagnostics
    left, values, right = np.linalg.svd(truth - truth.mean(axis=0), full_matrices=False)
    leverage = max(150 * (left[:, :3] ** 2).sum(1).max(), 120 * (right[:3] ** 2).sum(0).max())
    rate = min((~np.isnan(M)).mean(axis=axis).min() for axis in (0, 1))
    assert found.lowest_sampling_rate == pytest.approx(rate)
    assert [found.incoherence, found.condition_number, found.noise_ratio] == pytest.approx(
        [leverage / 3, values[0] / values[2], 0.05 / values[2]], rel=0.05
    )


@quiet
def test_running_out_of_time_is_said():
    M = problem(30, 30, 2, 0.6, 0.05, "uniform", 27).observed
    with pytest.warns(ConvergenceWarning, match="time_limit"):
        assert np.isfinite(sos.LowRankImputer(time_limit=0).fit_transform(M)).all()
    found = sos.complete(M, 0.05)
    with pytest.warns(UndeterminedWarning, match="Time ran out"):
        assert found.refit(time_limit=0).diagnostics.timed_out
    assert not found.refit().diagnostics.timed_out


@pytest.mark.parametrize(
    ("options", "X", "y", "cause"),
    [
        ({"rank": 0}, np.eye(3), [1, 2, 3], "rank"),
        ({"rank": 4}, np.eye(3), [1, 2, 3], "from 1 to 3"),
        ({"sigma": -1}, np.eye(3), [1, 2, 3], "sigma"),
        ({"unrecoverable": "zero"}, np.eye(3), [1, 2, 3], "unrecoverable"),
        ({"refit": "no"}, np.eye(3), [1, 2, 3], "refit"),
        ({}, np.eye(3), [1, nan, 3], "y contains NaN"),
        ({}, np.eye(3), [1, 2], "3 rows"),
        ({}, [[1, np.inf], [2, 3]], [1, 2], "infinity"),
        ({}, pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), [1, 2], "column 'b'"),
        ({}, pd.DataFrame({"a": [1, 2], "b": pd.date_range("2020", periods=2)}), [1, 2], "'b'"),
        ({}, [[1, 2], [nan, nan]], [1, 2], "too few rows"),
    ],
)
def test_bad_input_to_an_estimator_names_its_cause(options, X, y, cause):
    with pytest.raises(sos.InputError, match=cause):
        sos.SemirandomPCR(**options).fit(X, y)
