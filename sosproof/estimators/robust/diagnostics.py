"""What a fit's residuals say: the noise's size, the outlying rows, and the trimmed objective."""

from statistics import NormalDist
from typing import Any

import numpy as np

from sosproof.estimators.blocks import fold, is_dask
from sosproof.estimators.linear import median

_NORMAL = NormalDist()


def noise_scale(r: np.ndarray, coefficients: int) -> float:
    """The deviation of the residuals that lie within the flagging limit of that same deviation."""
    squares = _sorted_squares(r)
    n, limit = len(r), min(flagging_limit(len(r)), 3.0)
    truncation = 1 - 2 * limit * _NORMAL.pdf(limit) / (2 * _NORMAL.cdf(limit) - 1)
    # The first guess is a median, with Rousseeuw and Leroy's correction for few rows.
    freedom = max(n - coefficients, 1)
    variance = squares[min((n + coefficients) // 2, n - 1)] * ((1 + 5 / freedom) / 0.6745) ** 2
    for _ in range(5):
        near = squares[squares <= limit**2 * variance]
        variance = near.sum() / max(len(near) - coefficients, 1) / truncation
    return float(np.sqrt(variance))


def flagging_limit(rows: int) -> float:
    """Chauvenet's limit in deviations, which half a row of Gaussian noise passes; at least 2.5."""
    return max(2.5, -_NORMAL.inv_cdf(0.25 / rows))


def trimmed_objective(residuals: Any, sample: np.ndarray, h: int) -> float:
    """The sum of the h smallest squares, over the number of rows.

    That sum is the largest value over τ of Σ_{r² < τ} r² + (h − #{r² < τ})·τ. For a Dask array the
    sample proposes each τ, which takes one pass and gives about four digits.
    """
    if not is_dask(residuals) or len(sample) == len(residuals):
        held = sample if len(sample) == len(residuals) else residuals
        return float(_sorted_squares(held)[:h].sum() / len(residuals))
    limits = _sorted_squares(sample)[:: -(len(sample) // 1000)]

    def below(r: np.ndarray) -> np.ndarray:
        squares = _sorted_squares(r)
        counts = np.searchsorted(squares, limits)
        return np.array([np.append(0, squares.cumsum())[counts], counts])

    sums, counts = fold(below, residuals)
    return float(np.max(sums + (h - counts) * limits) / len(residuals))


def rare_columns(X: Any, sample: np.ndarray, outliers: int) -> np.ndarray:
    """The columns that leave their usual value on so few rows that half could be outliers."""
    usual = median(sample[:: max(1, len(sample) // 500)])
    suspects = np.flatnonzero(np.mean(sample == usual, axis=0) > 0.5)
    if not suspects.size:
        return suspects
    unusual = fold(lambda X: np.sum(X[:, suspects] != usual[suspects], axis=0), X)
    return suspects[(unusual > 0) & (unusual <= 2 * outliers)]


def _sorted_squares(r: np.ndarray) -> np.ndarray:
    return np.sort(np.square(np.minimum(np.abs(r), 1e140)))
