"""`RobustRegressor` with scikit-learn, pandas and Dask."""

import pickle
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import sosproof as sos
from benchmarks import workloads


@parametrize_with_checks([sos.RobustRegressor()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_pipeline_predicts_as_the_bare_estimator():
    X, y, *_ = workloads.regression(300, 3, 0.1, "cluster", 4, 2, seed=0)
    pipeline = make_pipeline(StandardScaler(), sos.RobustRegressor())
    assert pipeline.fit(X, y).predict(X) == pytest.approx(pipeline[-1].fit(X, y).predict(X))
    assert cross_val_score(pipeline, X, y, cv=3).min() > 0.5


def test_summary_names_columns_rows_and_the_guarantee():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 2)), columns=["dose", "age"])
    y = 2 * X.dose + rng.uniform(-1, 1, 400) + 50 * X.index.isin([3, 9])
    model = sos.RobustRegressor(gamma=0.05).fit(X, y)
    assert model.feature_names_in_.tolist() == ["dose", "age"]
    assert all(part in model.summary() for part in ("dose", ": 3, 9\n", "Nothing is proved"))
    guarantee = model.certify(X, y)
    assert guarantee.intervals["dose"][0] < 2 < guarantee.intervals["dose"][1]
    assert sos.verify(guarantee.certificate, data=(X, y)).upper == guarantee.radius
    assert str(guarantee) in model.summary()
    assert pickle.loads(pickle.dumps(model)).summary() == model.summary()
    assert "Nothing is proved" in model.fit(X, y).summary()
    with pytest.raises(ValueError, match="feature names"):
        model.certify(X[["age", "dose"]], y)


def test_certify_on_the_rows_in_another_order():
    X, y, *_ = workloads.regression(1000, 2, 0.05, "cluster", 4, 10, seed=0)
    model = sos.RobustRegressor().fit(X, y)
    assert model.certify(X[::-1], y[::-1]).radius < 1.2 * model.certify(X, y).radius


@pytest.mark.filterwarnings("error")
def test_dask_frame_keeps_column_names():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "y"])
    lazy = dd.from_pandas(X, npartitions=2)
    model = sos.RobustRegressor().fit(lazy[["a", "b"]], lazy.y)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert model.predict(X[["a", "b"]]) == pytest.approx(model.predict(lazy[["a", "b"]]).compute())
    with pytest.raises(ValueError, match="feature names"):
        model.predict(lazy[["b", "a"]])


def test_sos_method_resists_outliers():
    problem = workloads.regression(24, 1, 0.2, "cluster", 4, 10, seed=0)
    model = sos.RobustRegressor(gamma=0.2, method="sos").fit(problem.X, problem.y)
    clean_fit = np.polyfit(problem.X[problem.clean, 0], problem.y[problem.clean], 1)
    assert [*model.coef_, model.intercept_] == pytest.approx(clean_fit, abs=0.05)
    assert not model.inliers_[~problem.clean].any()


def test_dask_result_does_not_depend_on_the_chunks():
    problem = workloads.regression(70_000, 3, 0.1, "cluster", 2, 0.8, seed=0)
    X, y = problem.X, problem.y
    local = sos.RobustRegressor().fit(X, y)
    assert problem.error(local.coef_, local.intercept_) < 0.05
    for rows, columns in (9_999, 2), (70_000, 3):
        lazy = da.from_array(X, chunks=(rows, columns))
        model = sos.RobustRegressor().fit(lazy, da.from_array(y, chunks=31_000))
        assert np.array_equal(model.coef_, local.coef_)
        assert np.array_equal(model.inliers_.compute(), local.inliers_)
        assert model.objective_ == pytest.approx(local.objective_, rel=1e-3)
        assert np.allclose(model.predict(lazy).compute(), local.predict(X))


def test_nan_outside_the_sample_is_named():
    X = np.random.default_rng(0).normal(size=(70_000, 1))
    X[69_998] = np.nan
    with pytest.raises(sos.InputError, match="NaN at row index 69998"):
        sos.RobustRegressor().fit(da.from_array(X, chunks=10_000), np.ones(70_000))


def test_plain_function_needs_no_heavy_library():
    code = (
        "import sys; from sosproof.estimators.robust import robust_fit;"
        "robust_fit([[i] for i in range(300)], [i % 7 for i in range(300)]).summary();"
        "print([name for name in ('sklearn', 'scipy', 'sympy', 'dask') if name in sys.modules])"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.strip() == "[]"
