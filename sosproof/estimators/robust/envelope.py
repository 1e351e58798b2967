"""How many rows a model explains, slice by slice along one direction of x.

Outliers can only add rows. So under the true model the residuals of every slice have a density
that lies above one Gaussian curve, scaled to the slice's clean rows. The largest curve that fits
under the density is its *envelope*, and its mass counts the rows explained. A model that is off by
δ loses about δ of all its rows, while the true one loses only the outliers; and a tight clump of
outliers adds nothing to a model that passes through it.

Residuals here are in units of a rough scale, which need only be right within a factor of two.
"""

from dataclasses import dataclass

import numpy as np

from sosproof.estimators.linear import robust_scale

_STEP = 0.1
_GRID = _STEP * np.arange(-70, 71)
_BANDWIDTH = 0.25
_POWER = 6  # the minimum over the grid is softened to a power mean of exponent −6
_CONSENSUS = 5
_SHIFT_STEP = 0.05
_SHIFTS = _SHIFT_STEP * np.arange(-60, 61)
_SIGMAS = np.geomspace(0.45, 1.7, 16)


def _gaussian(x: np.ndarray, sigma: np.ndarray | float) -> np.ndarray:
    return np.exp(-0.5 * np.minimum(np.square(x / sigma), 100)) / (np.sqrt(2 * np.pi) * sigma)


_SMOOTH = _gaussian(_GRID[:, None] - _GRID, _BANDWIDTH)
_CURVES = _gaussian(_GRID[:, None, None] - _SHIFTS[:, None], np.hypot(_SIGMAS, _BANDWIDTH))
_POWERS = _STEP * _CURVES.reshape(len(_GRID), -1) ** (_POWER + 1)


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
    """The model u = intercept + slope·t + sigma·noise, and the rows that it explains."""

    intercept: float
    slope: float
    sigma: float
    score: float


def _masses(density: np.ndarray, powers: np.ndarray) -> np.ndarray:
    # The 2 keeps chance gaps in a thin tail from deciding the minimum.
    return ((density + 2) ** -_POWER @ powers) ** (-1 / _POWER)


def best_line(slices: Slices, u: np.ndarray, weights: np.ndarray | None = None) -> Line:
    """The nearby line that explains most rows, by trying all on a grid."""
    counts = slices.counts(u, weights)
    sizes = counts.sum(axis=1, keepdims=True) + 1
    masses = _masses(counts @ _SMOOTH, _POWERS)
    masses = (sizes * np.minimum(masses / sizes, 1) ** _CONSENSUS).astype(np.float32)
    masses = masses.reshape(-1, len(_SHIFTS), len(_SIGMAS))
    masses[:, [0, -1]] = 0
    intercepts = _SHIFT_STEP * np.arange(-16, 17)
    slopes = 0.03 * np.arange(-27, 28) if len(masses) > 1 else np.zeros(1)
    shifts = intercepts[:, None] + slices.middles[:, None, None] * slopes
    at = np.rint((np.clip(shifts, _SHIFTS[0], _SHIFTS[-1]) - _SHIFTS[0]) / _SHIFT_STEP).astype(int)
    total = sum(table.take(where, axis=0) for table, where in zip(masses, at, strict=True))
    i, j, k = np.unravel_index(total.argmax(), total.shape)
    return Line(intercepts[i], slopes[j], _SIGMAS[k], float(total[i, j, k]))


def clean_shares(
    slices: Slices, u: np.ndarray, weights: np.ndarray, sigma: float
) -> tuple[np.ndarray, np.ndarray]:
    """The share of each cell that lies under the envelope, and the trust in each slice."""
    counts = slices.counts(u, weights)
    density = counts @ _SMOOTH
    curve = _gaussian(_GRID, np.hypot(sigma, _BANDWIDTH))
    expected = _masses(density, _STEP * curve ** (_POWER + 1))[:, None] * curve
    # An excess within sampling error is left alone, so that clean rows keep their full weight.
    excess = (density - expected) / np.sqrt(1.13 * expected + 0.01)
    shares = 1 - np.clip((excess - 2.5) / 2, 0, 1) * (1 - expected / (density + 1e-9))
    shares[:, np.abs(_GRID) > 4 * sigma] = 0
    # What is left of a slice that was mostly outliers is not to be trusted either.
    near = np.abs(_GRID) <= 4 * sigma
    purity = (np.sum(shares * counts, axis=1) + 1e-9) / (counts[:, near].sum(axis=1) + 1e-9)
    return shares, np.square(purity / purity.max())


def dependence(slices: Slices, u: np.ndarray, weights: np.ndarray) -> float:
    """The G-test of independence between slice and residual, in standard deviations."""
    groups = cell(np.array([-7, -2.6, -1.7, -1.1, -0.65, -0.2, 0.3, 0.75, 1.2, 1.8, 2.7]))
    observed = np.add.reduceat(slices.counts(u, weights), groups, axis=1)
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
    statistic = 2 * np.sum(observed * np.log((observed + 1e-9) / (expected + 1e-9)))
    freedom = (len(observed) - 1) * (len(groups) - 1)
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
