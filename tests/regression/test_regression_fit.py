"""The default fit: resistance, efficiency and invariance."""

import numpy as np
import pytest

from benchmarks import attacks, workloads
from benchmarks.attacks import Attack
from sosproof.estimators.robust import robust_fit


def model(X, y, gamma=0.1, **options):
    fit = robust_fit(X, y, gamma, **options)
    return np.append(fit.coef, fit.intercept)


def least_squares(X, y):
    return np.linalg.lstsq(np.column_stack([X, np.ones(len(y))]), y)[0]


@pytest.mark.parametrize(("seed", "attack"), list(enumerate(workloads.attacks()))[::2])
def test_standard_attacks_move_the_fit_little(seed, attack):
    problem = workloads.regression(3000, 5, 0.25, *attack, seed)
    fit = robust_fit(problem.X, problem.y, 0.25)
    assert problem.error(fit.coef, fit.intercept) < 0.2


@pytest.mark.parametrize("law", attacks.LAWS)
@pytest.mark.parametrize(
    "attack",
    [Attack("cluster", 8, 9.6, 1), Attack("clouds", 3, 3.6, 0.1), Attack("half", 1, 1.5, 0.1)],
)
def test_further_attacks_move_the_fit_little(law, attack):
    problem = attacks.attacked(3000, 6, 0.2, attack, seed=1, law=law)
    fit = robust_fit(problem.X, problem.y, 0.2)
    assert problem.error(fit.coef, fit.intercept) < 0.3


@pytest.mark.parametrize(
    "attack",
    [Attack("cluster", 4, 4.8, 0.1), Attack("spread", 2, 2.4, 0.1), Attack("half", 1, 5, 1)],
)
@pytest.mark.parametrize("noise", ["uniform", "laplace", "heteroscedastic"])
def test_attacks_under_other_symmetric_noise(noise, attack):
    problem = attacks.attacked(3000, 4, 0.2, attack, seed=2, noise=noise)
    fit = robust_fit(problem.X, problem.y, 0.2)
    assert problem.error(fit.coef, fit.intercept) < 0.2


@pytest.mark.parametrize("n", [16, 50, 150, 400])
def test_masked_leverage_group_is_flagged(n):
    problem = workloads.regression(n, 2, 0.2, "cluster", 10, 10, seed=n)
    fit = robust_fit(problem.X, problem.y, 0.2)
    assert not fit.inliers[~problem.clean].any()
    assert fit.inliers[problem.clean].mean() > 0.9


@pytest.mark.parametrize("kind", ["cluster", "spread"])
@pytest.mark.parametrize("n", [60, 150])
def test_far_group_does_not_tilt_a_small_fit_through_itself(n, kind):
    problem = workloads.regression(n, 3, 0.15, kind, 100, 1.2, seed=n)
    fit = robust_fit(problem.X, problem.y, 0.15)
    expected = least_squares(problem.X[problem.clean], problem.y[problem.clean])
    assert (
        problem.error(fit.coef, fit.intercept) < problem.error(expected[:-1], expected[-1]) + 0.15
    )
    assert not fit.inliers[~problem.clean].any()


def test_gross_outliers_beyond_gamma_are_still_found():
    problem = workloads.regression(1000, 3, 0.35, "cluster", 4, 10, seed=0)
    fit = robust_fit(problem.X, problem.y, 0.1)
    assert problem.error(fit.coef, fit.intercept) < 0.3
    assert "more than the 100 outliers that gamma allows" in fit.summary()


@pytest.mark.parametrize("law", attacks.LAWS)
@pytest.mark.parametrize("noise", ["normal", "uniform"])
def test_clean_data_get_least_squares(law, noise):
    rng = np.random.default_rng(0)
    X = attacks.LAWS[law](rng, (1500, 6))
    y = X.sum(axis=1) + getattr(rng, noise)(size=1500)
    assert model(X, y) == pytest.approx(least_squares(X, y), abs=1e-9)


def test_small_clean_samples_lose_little_to_least_squares():
    samples = [np.random.default_rng(seed).normal(size=(30, 4)) for seed in range(100)]
    ours, theirs = (
        np.linalg.norm([fit(M[:, 1:], M[:, 0]) for M in samples]) for fit in (model, least_squares)
    )
    assert ours < 1.1 * theirs


@pytest.mark.parametrize("n", [40, 2000])
def test_gamma_zero_is_least_squares(n):
    X, y, *_ = workloads.regression(n, 3, 0.2, "cluster", 4, 10, seed=0)
    assert model(X, y, 0) == pytest.approx(least_squares(X, y))
    assert robust_fit(X, y, 0).inliers.all()


@pytest.mark.parametrize("n", [40, 2000])
@pytest.mark.parametrize("attack", [("cluster", 2, 0.8), ("spread", 100, 2), ("response", 1, 2)])
def test_equivariant_under_affine_maps_and_shuffles(n, attack):
    X, y, *_ = workloads.regression(n, 4, 0.2, *attack, seed=3)
    rng = np.random.default_rng(0)
    M, shift, tilt, order = rng.normal(size=(4, 4)), 50, rng.normal(size=4), rng.permutation(n)
    X2, y2 = X @ M + shift, -3 * y + X @ tilt + 7
    fit, fit2 = robust_fit(X, y, 0.2), robust_fit(X2[order], y2[order], 0.2)
    expected = -3 * (X @ fit.coef + fit.intercept) + X @ tilt + 7
    assert X2 @ fit2.coef + fit2.intercept == pytest.approx(expected, abs=1e-6)
    assert np.array_equal(fit2.inliers, fit.inliers[order])


@pytest.mark.parametrize("n", [50, 1000])
def test_without_intercept(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 2)) + 3
    y = X @ [1, 2] + rng.normal(size=n) + 40 * (np.arange(n) < 5)
    expected = np.append(np.linalg.lstsq(X[5:], y[5:])[0], 0)
    assert model(X, y, fit_intercept=False) == pytest.approx(expected)


@pytest.mark.parametrize("n", [50, 1000])
def test_own_constant_column_equals_an_intercept(n):
    X, y, *_ = workloads.regression(n, 2, 0.1, "cluster", 4, 2, seed=0)
    with_ones = np.column_stack([X, np.ones(n)])
    assert model(with_ones, y, fit_intercept=False)[:-1] == pytest.approx(model(X, y), abs=1e-6)
    assert model(with_ones[:, 2:], y, fit_intercept=False)[0] == pytest.approx(np.median(y), abs=2)


def test_objective_and_scale():
    X, y, *_ = workloads.regression(1000, 3, 0.1, "cluster", 4, 10, seed=0)
    fit = robust_fit(X, y, 0.15)
    squares = np.sort((y - X @ fit.coef - fit.intercept) ** 2)
    assert (fit.h, fit.objective) == (850, pytest.approx(squares[:850].sum() / 1000))
    assert fit.scale == pytest.approx(1, abs=0.08)
