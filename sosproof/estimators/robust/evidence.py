"""Tests on standardised residuals u. A statistic is in standard deviations of its null law."""

import numpy as np

from sosproof.estimators.robust.slices import GRID, SMOOTH, VARIANCE, Slices, cell, tables

SIGNIFICANT = 4.0
_GROUPS = np.searchsorted([-2.65, -1.75, -1.15, -0.65, -0.25, 0.25, 0.65, 1.15, 1.75, 2.65], GRID)
_ODD = np.sin(GRID[:, None] * np.array([0.7, 1.5, 2.5]))
_ODD[[0, -1]] = 0


def threshold(A: np.ndarray) -> float:
    """The evidence needed along a pursued direction, which is fitted to the noise too."""
    return SIGNIFICANT + A.shape[1] / 10


def dependence(slicings: list[Slices], u: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each slicing, the G-test of independence between slice and residual."""
    observed = tables(slicings, _GROUPS[cell(u)], int(_GROUPS[-1]) + 1, weights)
    sizes = observed.sum(axis=2, keepdims=True)
    expected = sizes * observed[0].sum(axis=0) / (weights.sum() + 1e-9)
    statistic = 2 * (observed * np.log((observed + 1e-9) / (expected + 1e-9))).sum(axis=(1, 2))
    freedom = np.maximum((sizes > 0).sum(axis=(1, 2)) - 1, 1) * _GROUPS[-1]
    return (statistic - freedom) / np.sqrt(2 * freedom)


def asymmetry(slicings: list[Slices], u: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each slicing, a χ² test that u is symmetric about 0 in every slice."""
    counts = tables(slicings, cell(u), len(GRID), weights)
    sums = (counts @ _ODD)[..., None]
    variances = (counts[..., None, :] * _ODD.T) @ _ODD + np.eye(3)
    statistic = (sums * np.linalg.solve(variances, sums)).sum(axis=(1, 2, 3))
    return (statistic - sums[0].size) / np.sqrt(2 * sums[0].size)


def has_one_peak(u: np.ndarray) -> bool:
    """Whether the density of u has no dip deeper than sampling error."""
    density = np.bincount(cell(u), minlength=len(GRID)) @ SMOOTH
    left, right = np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]
    rim = np.minimum(left, right)
    return bool(np.all(rim - density <= 3 * np.sqrt(VARIANCE * (rim + density) + 1)))
