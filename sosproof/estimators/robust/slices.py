"""Rows cut into slices along a direction of x, and the histogram of the residuals in each slice.

Residuals here are in units of a rough scale, which need only be right within a factor of two.
Functions take many slicings at once, since on few rows a NumPy call costs more than its work.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sosproof.estimators.linear import robust_scale

STEP = 0.1
GRID = STEP * np.arange(-70, 71)
BANDWIDTH = 0.25
VARIANCE = 1 / (2 * np.sqrt(np.pi) * BANDWIDTH)  # of the smoothed density, over its mean


def gaussian(x: np.ndarray, sigma: np.ndarray | float) -> np.ndarray:
    return np.exp(-0.5 * np.minimum(np.square(x / sigma), 100)) / (np.sqrt(2 * np.pi) * sigma)


SMOOTH = gaussian(GRID[:, None] - GRID, BANDWIDTH)  # counts @ SMOOTH is a density


def slice_count(rows: int) -> int:
    """More slices place outliers better, but each must have rows enough to show its density."""
    return min(max(int(rows**0.5 / 4.4), 4), 24)


@dataclass(frozen=True, eq=False)
class Slices:
    """Equally many rows to a slice, along a projection a·direction of median 0 and spread 1."""

    direction: np.ndarray
    edges: np.ndarray
    middles: np.ndarray
    index: np.ndarray

    @classmethod
    def along(cls, A: np.ndarray, directions: np.ndarray, count: int) -> list[Self]:
        """Slice the rows of A, which starts with a column of ones, along each of the directions."""
        T = directions @ A.T
        ordered = np.sort(T)
        ranks = np.arange(1, 2 * count) * (len(A) - 1) // (2 * count)
        cuts = (ordered[:, ranks] + ordered[:, len(A) - 1 - ranks[::-1]]) / 2
        centre = cuts[:, [count - 1]]
        T -= centre
        width = np.maximum(robust_scale(T), 1e-4 * np.abs(T).mean(axis=1) + 1e-100)[:, None]
        directions, cuts = directions / width, (cuts - centre) / width
        directions[:, :1] -= centre / width
        # The margin keeps equal rows in one slice, whatever their rounding errors.
        edges = cuts[:, 1::2] + 1e-7
        return list(
            map(cls, directions, edges, cuts[:, ::2], slice_of(T / width, edges), strict=True)
        )

    @classmethod
    def whole(cls, A: np.ndarray) -> Self:
        """All rows in one slice."""
        return cls(np.zeros(A.shape[1]), np.empty(0), np.zeros(1), np.zeros(len(A), np.intp))

    def counts(self, u: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The weight of each slice at each grid point of the residual."""
        size = len(self.middles) * len(GRID)
        return np.bincount(self.index * len(GRID) + cell(u), weights, size).reshape(-1, len(GRID))


def slice_of(t: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How many edges lie below each t. With so few edges this beats a binary search."""
    below = (t[..., None, :] > edges[..., None]).view(np.uint8)
    return below.sum(axis=-2, dtype=np.uint8).astype(np.intp)


def cell(u: np.ndarray) -> np.ndarray:
    """The nearest grid point. The two ends take everything beyond them."""
    return (u.clip(GRID[0], GRID[-1]) * (1 / STEP) + len(GRID) / 2).astype(np.intp)


def tables(
    slicings: list[Slices], cells: np.ndarray, width: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """For each slicing, the weight in each slice and cell. `cells` may have a row for each."""
    size = len(slicings[0].middles) * width
    rows = cells if cells.ndim == 2 else [cells] * len(slicings)
    counts = [
        np.bincount(slices.index * width + row, weights, size)
        for slices, row in zip(slicings, rows, strict=True)
    ]
    return np.array(counts, dtype=float).reshape(len(slicings), -1, width)
