"""The fit's building blocks, each against an independent method."""

from itertools import combinations
from math import comb, log

import numpy as np
import pytest
from scipy.stats import beta

from sosproof.estimators.linear import WeightedFits
from sosproof.estimators.lts import least_trimmed_squares, trimmed_sum
from sosproof.estimators.robust import envelope
from sosproof.estimators.robust.pursuit import clumped_directions
from sosproof.estimators.robust.slices import Slices, cell
from sosproof.estimators.robust.small import log_false_alarms


@pytest.mark.parametrize("seed", range(5))
def test_least_trimmed_squares_matches_enumeration(seed):
    rng = np.random.default_rng(seed)
    A, y = np.column_stack([np.ones(12), rng.standard_t(2, (12, 2))]), rng.standard_t(2, 12)
    subsets = map(list, combinations(range(12), 8))
    best = min(np.linalg.lstsq(A[rows], y[rows])[1][0] for rows in subsets)
    coef, kept = least_trimmed_squares(A, y, 8)
    assert kept.sum() == 8
    assert trimmed_sum(y - A @ coef, 8) == pytest.approx(best)
    assert np.sum((y - A @ coef)[kept] ** 2) == pytest.approx(best)


@pytest.mark.parametrize("count", [1, 4])
def test_weighted_fits_match_lstsq(count):
    rng = np.random.default_rng(0)
    A, y, W = rng.normal(size=(30, 3)), rng.normal(size=30), rng.random((count, 30))
    expected = [np.linalg.lstsq(A * w[:, None], y * w)[0] for w in np.sqrt(W)]
    assert WeightedFits(A).solve(W, y) == pytest.approx(np.array(expected))


@pytest.mark.parametrize(("n", "h", "ratio"), [(21, 17, 0.11), (75, 65, 0.05), (30, 29, 0.6)])
def test_false_alarm_count_is_a_tight_upper_bound(n, h, ratio):
    exact = log(comb(n, h)) + beta.logcdf(ratio, (h - 4) / 2, (n - h) / 2)
    assert exact <= log_false_alarms(n, h, 4, ratio) <= exact + 0.2


def test_envelope_finds_the_line_and_cuts_the_clump():
    rng = np.random.default_rng(0)
    A, bad = np.column_stack([np.ones(8000), rng.normal(size=8000)]), np.arange(8000) < 1600
    truth = A @ [0.2, -0.3]
    u = np.where(bad, 1.5, truth + rng.normal(size=8000))
    [slices], weights = Slices.along(A, np.array([[0.0, 1]]), 16), np.ones(8000)
    line = envelope.best_line(slices, u, weights, envelope.Gaussian)
    assert (line.intercept, line.slope, line.sigma) == pytest.approx((0.2, -0.3, 1), abs=0.11)
    shares, _ = envelope.clean_shares(slices, u - truth, weights, envelope.Gaussian, line.sigma)
    kept = shares[slices.index, cell(u - truth)]
    assert kept[bad].mean() < 0.6 < 0.8 < kept[~bad].mean()


def test_pursuit_finds_a_cluster_that_kurtosis_misses():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(3000, 8))
    Z[:634, 0] += 50  # at a share of 21%, the kurtosis is a Gaussian's
    Z = (Z - Z.mean(axis=0)) / Z.std(axis=0)
    assert np.mean(Z[:, 0] ** 4) == pytest.approx(3, abs=0.05)
    assert abs(clumped_directions(Z, np.ones(3000))[0, 0]) > 0.98
