"""How many rows a model explains, slice by slice along one direction of x.

Outliers can only add rows. So under the true model the residuals of every slice have a density
that lies above the noise's, scaled to the slice's clean rows. The largest curve of the noise's
shape that fits under the density is its *envelope*, and its mass counts the rows explained. A model
that is off by δ loses about δ of all its rows, while the true one loses only the outliers; and a
tight clump of outliers adds nothing to a model that passes through it.
"""

from dataclasses import dataclass
from functools import cache, partial, reduce

import numpy as np

from sosproof.estimators.linear import median
from sosproof.estimators.robust.evidence import asymmetry, dependence
from sosproof.estimators.robust.slices import (
    BANDWIDTH,
    GRID,
    SMOOTH,
    STEP,
    VARIANCE,
    Slices,
    cell,
    gaussian,
    tables,
)

_POWER = 10  # the minimum over the grid is softened to a power mean of exponent −10
_SHIFT_STEP = STEP / 2
_SHIFTS = _SHIFT_STEP * np.arange(-60, 61)
_SIGMAS = np.geomspace(0.45, 1.7, 16)
_INTERCEPTS = np.arange(-16, 17)  # in shift steps
_SLOPES = 0.3 * np.sinh(np.linspace(-2.1, 2.1, 55))
_COARSE = np.ascontiguousarray(SMOOTH[:, ::2])  # every other grid point will do for a mass
_PEAK = 1.5  # how much higher than a typical slice's a symmetric envelope may be


class Gaussian:
    """Noise of one Gaussian law in all slices."""

    sigmas = _SIGMAS
    evidence = staticmethod(dependence)

    @staticmethod
    def purities(counts: np.ndarray) -> np.ndarray:
        """The share of each slice under its envelope, for each shift and sigma."""
        return _purities(counts, _powers_within(np.inf))

    @staticmethod
    def envelopes(counts: np.ndarray, sigma: float) -> np.ndarray:
        powers = _curve_powers(np.zeros(1), np.array([sigma]))
        return (
            _sizes(counts) * _purities(counts, powers) * gaussian(GRID, np.hypot(sigma, BANDWIDTH))
        )


class Symmetric:
    """Noise of any symmetric law, which may differ from slice to slice.

    The envelope is the lesser of the density and its mirror image.
    """

    sigmas = np.ones(1)
    evidence = staticmethod(asymmetry)

    @staticmethod
    def purities(counts: np.ndarray) -> np.ndarray:
        """The share of each slice under its envelope, for each shift."""
        density = _without_clumps(counts).astype(np.float32)
        mirror = np.pad(density[:, ::-1], [(0, 0), (len(_SHIFTS) // 2,) * 2])
        images = np.lib.stride_tricks.sliding_window_view(mirror, len(GRID), axis=1)[:, ::-1]
        return STEP * np.minimum(density[:, None], images).sum(axis=2) / _sizes(counts)

    @staticmethod
    def envelopes(counts: np.ndarray, sigma: float) -> np.ndarray:
        density = _without_clumps(counts)
        return np.minimum(density, density[:, ::-1])


Noise = type[Gaussian] | type[Symmetric]


def _sizes(counts: np.ndarray) -> np.ndarray:
    return counts.sum(axis=-1, keepdims=True) + 1


def _without_clumps(counts: np.ndarray) -> np.ndarray:
    """The densities, cut off well above a typical peak: a tight clump is symmetric too."""
    density = counts[:, 1:-1] @ SMOOTH[1:-1]
    sizes = _sizes(counts)
    peaks = density.max(axis=1, keepdims=True) / sizes  # 0 in a slice that ties left empty
    return np.minimum(density, _PEAK * sizes * median(peaks[peaks >= min(0.01, peaks.max())]))


def _curve_powers(shifts: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """The Gaussians' part of the power mean, a column for each."""
    curves = gaussian(GRID[::2, None, None] - shifts[:, None], np.hypot(sigmas, BANDWIDTH))
    return 2 * STEP * curves.reshape(len(curves), -1) ** (_POWER + 1)


@cache
def _powers_within(reach: float) -> np.ndarray:
    return _curve_powers(_SHIFTS[np.abs(_SHIFTS) <= reach], _SIGMAS)


def _purities(counts: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """A Gaussian envelope's share of each slice: the soft minimum of density/curve."""
    # The 2 keeps chance gaps in a thin tail from deciding the minimum.
    means = (_sizes(counts) / (counts @ _COARSE + 2)) ** _POWER @ powers
    return np.exp(np.log(means.clip(1, 1e30).astype(np.float32)) * np.float32(-1 / _POWER))


def pooled_purities(U: np.ndarray) -> np.ndarray:
    """For each row of residuals, the share under its Gaussian envelope, without regard to x."""
    cells = cell(U) + len(GRID) * np.arange(len(U))[:, None]
    counts = np.bincount(cells.ravel(), minlength=len(U) * len(GRID)).reshape(len(U), -1)
    return _purities(counts, _powers_within(0.6)).max(axis=1)


def explained(slicings: list[Slices], U: np.ndarray) -> np.ndarray:
    """For each slicing, the rows under Gaussian envelopes, at the best common shift and sigma."""
    counts = tables(slicings, cell(U), len(GRID))
    purities = _purities(counts.reshape(-1, len(GRID)), _powers_within(0.32))
    masses = _sizes(counts).transpose(0, 2, 1) @ purities.reshape(*counts.shape[:2], -1)
    return masses.max(axis=(1, 2))


@dataclass(frozen=True)
class Line:
    """The model u = intercept + slope·t + sigma·noise."""

    intercept: float
    slope: float
    sigma: float


def best_line(slices: Slices, u: np.ndarray, weights: np.ndarray, noise: Noise) -> Line:
    """The nearby line that fits most slices wholly, by trying all on a grid."""
    counts = slices.counts(u, weights)
    purities = noise.purities(counts)
    # A slice scores size·(purity + purity⁶). The second term breaks near ties in favour of a model
    # that fits most slices wholly, since planted rows do most harm when they sit together.
    masses = _sizes(counts).astype(np.float32) * (purities + np.square(purities**2 * purities))
    masses = masses.reshape(len(counts), len(_SHIFTS), -1)
    masses[:, [0, -1]] = 0
    slopes = _SLOPES if len(masses) > 1 else np.zeros(1)
    tilts = np.rint((slices.middles[:, None] * slopes).clip(-9, 9) / _SHIFT_STEP).astype(np.intp)
    at = tilts[:, None] + (_INTERCEPTS[:, None] + len(_SHIFTS) // 2)
    total = reduce(
        np.add, map(partial(np.ndarray.take, axis=0, mode="clip"), masses, at, strict=True)
    )
    i, j, k = np.unravel_index(total.argmax(), total.shape)
    return Line(_SHIFT_STEP * int(_INTERCEPTS[i]), float(slopes[j]), float(noise.sigmas[k]))


def clean_shares(
    slices: Slices, u: np.ndarray, weights: np.ndarray, noise: Noise, sigma: float
) -> tuple[np.ndarray, np.ndarray]:
    """The share of each cell that lies under the envelope, and the trust in each slice."""
    counts = slices.counts(u, weights)
    density, expected = counts @ SMOOTH, noise.envelopes(counts, sigma)
    # An excess within sampling error is left alone, so that clean rows keep their full weight.
    excess = (density - expected) / np.sqrt(VARIANCE * expected + 0.01)
    shares = 1 - ((excess - 2.5) / 2).clip(0, 1) * (1 - expected / (density + 1e-9))
    shares[:, np.abs(GRID) > 4 * sigma] = 0
    # What is left of a slice that was mostly outliers is not to be trusted either.
    purity = (shares * counts).sum(axis=1) / _sizes(counts)[:, 0]
    usual = np.sort(purity)[3 * len(purity) // 4]
    return shares, np.square(np.minimum(purity / (usual + 1e-9), 1))
