"""Inputs that trip other tools, and input that must be refused."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from sosproof import InputError, RobustRegressor
from sosproof.estimators.inputs import kept_rows, outlier_share
from sosproof.estimators.robust import robust_fit

SIZES = pytest.mark.parametrize("n", [60, 600])  # one for each search


def least_squares(X, y):
    return np.linalg.lstsq(np.column_stack([X, np.ones(len(y))]), y)[0]


def gaussian(n, d=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, X @ np.arange(1, d + 1) + rng.normal(size=n)


@pytest.mark.parametrize("n", [16, 400])
def test_exact_line_with_one_wild_response(n):
    x = np.arange(1.0, n + 1)
    model = RobustRegressor().fit(x[:, None], np.append(x[:-1], 1000))
    assert model.coef_ == pytest.approx([1], abs=1e-12)
    assert model.objective_ == 0
    assert np.flatnonzero(~model.inliers_).tolist() == [n - 1]


@SIZES
@pytest.mark.parametrize("level", [0.0, 3.7])
def test_constant_response(n, level):
    fit = robust_fit(gaussian(n)[0], np.full(n, level))
    assert not fit.coef.any()
    assert (fit.intercept, fit.scale, fit.objective) == (level, 0, 0)
    assert fit.inliers.all()


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (-1.7e12, 1), (0, 1e-3), (5e12, 1e6)])
def test_timestamps(offset, unit):
    t = 1.7e12 + 3.6e6 * np.arange(24)
    y = 0.002 * (t - t[0]) + 5
    X = (t[:, None] + offset) * unit
    model = RobustRegressor().fit(X, y)
    assert model.coef_ * unit == pytest.approx([0.002])
    assert model.predict(X) == pytest.approx(y, abs=1e-4)
    assert model.inliers_.all()


def test_no_more_kept_rows_than_coefficients():
    with pytest.raises(InputError, match="too few rows"):
        RobustRegressor(gamma=0.2).fit(*gaussian(5))


@SIZES
@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda X: 0.0, "'extra' is all zero"),
        (lambda X: 7.0, "'extra' is constant"),
        (lambda X: 2 * X.a, "'extra' is a linear combination of 'a',"),
        (lambda X: X.a - X.c / 3 + 1e6, "'extra' is a linear combination of 'a', 'c',"),
    ],
)
def test_dependent_column_is_named(n, column, message):
    X, y = gaussian(n)
    with pytest.raises(InputError, match=message):
        RobustRegressor().fit(pd.DataFrame(X, columns=[*"abc"]).assign(extra=column), y)


@pytest.mark.parametrize("n", [60, 600, 50_000])
@pytest.mark.parametrize("effect", [4, 1000])
def test_rare_dummy_keeps_its_coefficient(n, effect):
    X, y = gaussian(n)
    X[:, 2], y = np.arange(n) < 4, y - 3 * X[:, 2] + effect * (np.arange(n) < 4)
    y[-n // 12 :] += 30
    fit = robust_fit(X, y)
    assert fit.coef == pytest.approx([1, 2, effect], abs=1.5)
    assert fit.inliers[:4].all()
    assert "Not protected: x2" in fit.summary()


def test_rare_dummy_has_no_radius_and_says_why():
    X, y = gaussian(300)
    X = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "rare": np.arange(300) < 5})
    guarantee = RobustRegressor().fit(X, y).certify(X, y)
    assert guarantee.radius is None
    assert "rare" in guarantee.reason


@SIZES
def test_same_data_same_answer(n):
    X, y = gaussian(n)
    y[: n // 10] += 3 * X[: n // 10, 0]
    first, second = robust_fit(X, y), robust_fit(X, y)
    assert np.array_equal(first.coef, second.coef)
    assert np.array_equal(first.inliers, second.inliers)


@SIZES
@pytest.mark.parametrize("size", [1e9, 1e30, 1e300])
@pytest.mark.parametrize("where", ["x", "y", "both"])
def test_sentinel_values_are_flagged(n, size, where):
    X, y = gaussian(n)
    expected = least_squares(X[5:], y[5:])
    if where != "y":
        X[:5, :2] = size
    if where != "x":
        y[:5] = -size
    fit = robust_fit(X, y)
    assert np.append(fit.coef, fit.intercept) == pytest.approx(expected, abs=0.05)
    assert not fit.inliers[:5].any()


@SIZES
def test_coarse_response_does_not_flatten_the_fit(n):
    X, y = gaussian(n)
    y = (y > 2).astype(float)
    assert robust_fit(X, y).coef == pytest.approx(least_squares(X, y)[:-1], abs=0.03)


def test_two_valued_noise_and_a_lone_dummy():
    rng = np.random.default_rng(0)
    X = gaussian(5000)[0]
    y = rng.choice([-1.0, 1.0], 5000)
    assert robust_fit(X, y).coef == pytest.approx(least_squares(X, y)[:-1], abs=0.03)
    X = (X[:, :1] > 0).astype(float)
    y = 2 * X[:, 0] + rng.exponential(size=5000)
    X[:100], y[:100] = 5, -999
    assert robust_fit(X, y, 0.05).coef == pytest.approx([2], abs=0.1)


def test_curved_relation_is_not_mistaken_for_outliers():
    X, y = gaussian(3000)
    y += 2 * np.sin(2 * X[:, 0]) + 2 * X[:, 1] * X[:, 2]
    fit = robust_fit(X, y)
    assert fit.coef == pytest.approx(least_squares(X, y)[:-1], abs=0.2)
    assert fit.inliers.mean() > 0.95


def test_skewed_noise_leaves_the_intercept_at_the_mean():
    X, _ = gaussian(3000)
    noise = np.random.default_rng(1).exponential(size=3000) - 1
    assert abs(robust_fit(X, X[:, 0] + noise).intercept) < 0.1


@pytest.mark.parametrize("gamma", [-0.1, 0.5, 1, float("nan"), "half", None])
def test_gamma_out_of_range(gamma):
    with pytest.raises(InputError, match="gamma"):
        RobustRegressor(gamma=gamma).fit(*gaussian(30))


def test_h_is_exact():
    assert kept_rows(10, outlier_share(0.3)) == 7
    assert kept_rows(100, outlier_share(0.45)) == 55  # in floats, (1 − 0.45)·100 exceeds 55
    assert kept_rows(21, outlier_share("4/21")) == kept_rows(21, Fraction(4, 21)) == 17


def test_bad_cells_and_shapes_are_named():
    X, y = gaussian(30)
    with pytest.raises(InputError, match="one number for each of the 30 rows"):
        robust_fit(X, y[1:])
    with pytest.raises(InputError, match="real numbers"):
        robust_fit(X + 1j, y)
    with pytest.raises(InputError, match="method"):
        robust_fit(X, y, method="lts")
    with pytest.raises(InputError, match="y has infinity at row index 0"):
        RobustRegressor().fit(X, np.append(np.inf, y[1:]))
    X[7, 1] = np.nan
    with pytest.raises(InputError, match="X has NaN at row index 7, column 'x1'"):
        RobustRegressor().fit(X, y)
