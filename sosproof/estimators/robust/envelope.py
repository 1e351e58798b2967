"""How many rows a model explains, slice by slice along one direction of x.

Outliers can only add rows. So under the true model the residuals of every slice have a density
that lies above one Gaussian curve, scaled to the slice's clean rows. The largest curve that fits
under the density is its *envelope*, and its mass counts the rows explained. A model that is off by
δ loses about δ of all its rows, while the true one loses only the outliers; and a tight clump of
outliers adds nothing to a model that passes through it.

Residuals here are in units of a rough scale, which need only be right within a factor of two.
"""

from dataclasses import dataclass
from functools import cache, partial, reduce

import numpy as np

from sosproof.estimators.linear import robust_scale

SIGNIFICANT = 4.0  # standard deviations of a test's statistic
_STEP = 0.1
_GRID = _STEP * np.arange(-70, 71)
_BANDWIDTH = 0.25
_VARIANCE = 1 / (2 * np.sqrt(np.pi) * _BANDWIDTH)  # of the smoothed density, over its mean
_POWER = 10  # the minimum over the grid is softened to a power mean of exponent −10
# A slice scores size·(purity + purity⁶). The second term breaks near ties in favour of a model that
# fits most slices wholly, since planted rows do most harm when they sit together.
_CONSENSUS = 6
_SHIFT_STEP = 0.05
_SHIFTS = _SHIFT_STEP * np.arange(-60, 61)
_SIGMAS = np.geomspace(0.45, 1.7, 16)


def _gaussian(x: np.ndarray, sigma: np.ndarray | float) -> np.ndarray:
    return np.exp(-0.5 * np.minimum(np.square(x / sigma), 100)) / (np.sqrt(2 * np.pi) * sigma)


_SMOOTH = _gaussian(_GRID[:, None] - _GRID, _BANDWIDTH)


def _curve_powers(shifts: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """The Gaussians' part of the power mean, a column for each. Every other grid point will do."""
    curves = _gaussian(_GRID[::2, None, None] - shifts[:, None], np.hypot(sigmas, _BANDWIDTH))
    return 2 * _STEP * curves.reshape(len(curves), -1) ** (_POWER + 1)


@cache
def _powers_within(reach: float) -> np.ndarray:
    return _curve_powers(_SHIFTS[np.abs(_SHIFTS) <= reach], _SIGMAS)


def slice_count(rows: int) -> int:
    """More slices place outliers better, but each must have rows enough to show its density."""
    return int(np.clip(np.sqrt(rows) / 4.4, 4, 24))


@dataclass(frozen=True, eq=False)
class Slices:
    """Equally many rows to a slice, along a projection a·direction of median 0 and spread 1."""

    direction: np.ndarray
    edges: np.ndarray
    middles: np.ndarray
    index: np.ndarray

    @classmethod
    def along(cls, A: np.ndarray, direction: np.ndarray, count: int) -> "Slices":
        """Slice the rows of A, which starts with a column of ones."""
        ordered = np.sort(A @ direction)
        ranks = np.arange(1, 2 * count) * (len(A) - 1) / (2 * count)
        cuts = (ordered[np.floor(ranks).astype(int)] + ordered[np.ceil(ranks).astype(int)]) / 2
        centre = cuts[count - 1]
        width = max(robust_scale(ordered - centre), 1e-4 * np.abs(ordered - centre).mean(), 1e-100)
        direction, cuts = direction / width, (cuts - centre) / width
        direction[0] -= centre / width
        # The margin keeps equal rows in one slice, whatever their rounding errors.
        edges = cuts[1::2] + 1e-7
        return cls(direction, edges, cuts[::2], slice_of(A @ direction, edges))

    def counts(self, u: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The weight of each slice at each grid point of the residual."""
        size = len(self.middles) * len(_GRID)
        return np.bincount(self.index * len(_GRID) + cell(u), weights, size).reshape(-1, len(_GRID))


def slice_of(t: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How many edges lie below each t. With so few edges this beats a binary search."""
    return (t > edges[:, None]).sum(axis=0, dtype=np.uint8).astype(np.intp)


def cell(u: np.ndarray) -> np.ndarray:
    """The nearest grid point. The two ends take everything beyond them."""
    return np.rint((np.clip(u, _GRID[0], _GRID[-1]) - _GRID[0]) / _STEP).astype(np.intp)


@dataclass(frozen=True)
class Line:
    """The model u = intercept + slope·t + sigma·noise."""

    intercept: float
    slope: float
    sigma: float


def _purities(density: np.ndarray, sizes: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """The envelope's share of each slice: the soft minimum of density/curve, over the size."""
    # The 2 keeps chance gaps in a thin tail from deciding the minimum.
    means = (sizes / (density[:, ::2] + 2)) ** _POWER @ powers
    return np.clip(means, 1, 1e30).astype(np.float32) ** np.float32(-1 / _POWER)


def pooled_purities(U: np.ndarray) -> np.ndarray:
    """For each row of residuals, the share under its envelope, without regard to x."""
    cells = cell(U) + len(_GRID) * np.arange(len(U))[:, None]
    counts = np.bincount(cells.ravel(), minlength=len(U) * len(_GRID)).reshape(len(U), -1)
    return _purities(counts @ _SMOOTH, np.full((1, 1), U.shape[1]), _powers_within(0.6)).max(axis=1)


def explained(slices: Slices, u: np.ndarray) -> float:
    """The rows under the envelopes of all slices, at the best common shift and sigma."""
    counts = slices.counts(u)
    sizes = counts.sum(axis=1, keepdims=True) + 1
    return float(np.max(sizes.T @ _purities(counts @ _SMOOTH, sizes, _powers_within(0.32))))


def best_line(slices: Slices, u: np.ndarray, weights: np.ndarray) -> Line:
    """The nearby line that fits most slices wholly, by trying all on a grid."""
    counts = slices.counts(u, weights)
    sizes = counts.sum(axis=1, keepdims=True) + 1
    purities = _purities(counts @ _SMOOTH, sizes, _powers_within(np.inf))
    masses = sizes.astype(np.float32) * (purities + purities**_CONSENSUS)
    masses = masses.reshape(-1, len(_SHIFTS), len(_SIGMAS))
    masses[:, [0, -1]] = 0
    intercepts = _SHIFT_STEP * np.arange(-16, 17)
    slopes = 0.3 * np.sinh(np.linspace(-2.1, 2.1, 55)) if len(masses) > 1 else np.zeros(1)
    shifts = intercepts[:, None] + slices.middles[:, None, None] * slopes
    at = np.rint((np.clip(shifts, _SHIFTS[0], _SHIFTS[-1]) - _SHIFTS[0]) / _SHIFT_STEP).astype(int)
    total = reduce(np.add, map(partial(np.take, axis=0), masses, at))
    i, j, k = np.unravel_index(total.argmax(), total.shape)
    return Line(float(intercepts[i]), float(slopes[j]), float(_SIGMAS[k]))


def clean_shares(
    slices: Slices, u: np.ndarray, weights: np.ndarray, sigma: float
) -> tuple[np.ndarray, np.ndarray]:
    """The share of each cell that lies under the envelope, and the trust in each slice."""
    counts = slices.counts(u, weights)
    density = counts @ _SMOOTH
    curve = _gaussian(_GRID, np.hypot(sigma, _BANDWIDTH))
    sizes = counts.sum(axis=1, keepdims=True) + 1
    expected = (
        sizes * _purities(density, sizes, _curve_powers(np.zeros(1), np.array([sigma]))) * curve
    )
    # An excess within sampling error is left alone, so that clean rows keep their full weight.
    excess = (density - expected) / np.sqrt(_VARIANCE * expected + 0.01)
    shares = 1 - np.clip((excess - 2.5) / 2, 0, 1) * (1 - expected / (density + 1e-9))
    shares[:, np.abs(_GRID) > 4 * sigma] = 0
    # What is left of a slice that was mostly outliers is not to be trusted either.
    purity = np.sum(shares * counts, axis=1) / sizes[:, 0]
    return shares, np.square(np.minimum(purity / (np.quantile(purity, 0.75) + 1e-9), 1))


def dependence(slices: Slices, u: np.ndarray, weights: np.ndarray) -> float:
    """The G-test of independence between slice and residual, in standard deviations."""
    groups = cell(np.array([-7, -2.6, -1.7, -1.1, -0.65, -0.2, 0.3, 0.75, 1.2, 1.8, 2.7]))
    observed = np.add.reduceat(slices.counts(u, weights), groups, axis=1)
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
    statistic = 2 * np.sum(observed * np.log((observed + 1e-9) / (expected + 1e-9)))
    freedom = max(int(observed.any(axis=1).sum()) - 1, 1) * (len(groups) - 1)
    return float((statistic - freedom) / np.sqrt(2 * freedom))


def asymmetry(slices: Slices, u: np.ndarray) -> float:
    """A χ² test that u is symmetric about 0 in every slice, in standard deviations."""
    odd = np.sin(_GRID[:, None] * np.array([0.7, 1.5, 2.5]))
    odd[[0, -1]] = 0
    counts = slices.counts(u)
    sums = (counts @ odd)[..., None]
    variances = (counts[:, None, :] * odd.T) @ odd + np.eye(3)
    statistic = np.sum(sums * np.linalg.solve(variances, sums))
    return float((statistic - sums.size) / np.sqrt(2 * sums.size))


def has_one_peak(u: np.ndarray) -> bool:
    """Whether the density of u has no dip deeper than sampling error."""
    density = np.bincount(cell(u), minlength=len(_GRID)) @ _SMOOTH
    left, right = np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]
    rim = np.minimum(left, right)
    return bool(np.all(rim - density <= 3 * np.sqrt(_VARIANCE * (rim + density) + 1)))
