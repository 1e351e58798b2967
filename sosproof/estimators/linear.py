"""Weighted least squares, many fits at a time, in coordinates that wild rows cannot spoil."""

from functools import cached_property

import numpy as np

_MAX_PAIR_PRODUCTS = 4_000_000


def median(A: np.ndarray) -> np.ndarray:
    """The median along the first axis. On few rows `np.median` takes ten times as long."""
    ordered = np.sort(A, axis=0)
    return ordered[(len(A) - 1) // 2] / 2 + ordered[len(A) // 2] / 2


def robust_scale(r: np.ndarray) -> np.ndarray:
    """The median of |r| along the last axis, scaled to estimate a Gaussian's deviation."""
    middle = r.shape[-1] // 2
    return np.partition(np.abs(r), middle)[..., middle] / 0.6745


def column_spread(A: np.ndarray) -> np.ndarray:
    """The median size of each column's nonzero entries, or 1 when it has none."""
    sizes = np.sort(np.abs(A), axis=0)
    middle = np.minimum((len(A) + (sizes == 0).sum(axis=0)) // 2, len(A) - 1)
    spread = sizes[middle, np.arange(A.shape[1])]
    return np.where(spread > 0, spread, 1.0)


def balancing_map(A: np.ndarray) -> np.ndarray:
    """An invertible T such that the bulk of the rows of A·T has second moment near I."""
    T = np.diag(1 / column_spread(A))
    Z = A @ T
    for _ in range(4):
        size = np.abs(Z).max(axis=1)
        typical = median(size[size > 0]) if size.any() else 1.0
        excess = np.maximum(size / (4 * typical), 1)
        R = np.linalg.qr(Z / excess[:, None], mode="r")
        _, singular, Vt = np.linalg.svd(R / np.sqrt(len(A)))
        step = Vt.T / np.where(singular > 1e-14 * singular[0], singular, 1.0)
        T, Z = T @ step, Z @ step
        if excess.max() < 10:
            break
    return T


def whitening(A: np.ndarray) -> np.ndarray:
    """A map T such that A·T has orthonormal columns. A must be well conditioned."""
    return np.linalg.inv(np.linalg.cholesky(with_ridge(A.T @ A))).T


def with_ridge(grams: np.ndarray) -> np.ndarray:
    """Add, in place, a ridge at the level of rounding: what no row determines then stays put."""
    diagonal = np.einsum("...ii->...i", grams)
    diagonal += 1e-13 * (diagonal + 1)
    return grams


class WeightedFits:
    """Least squares on one design, for many rows of weights at once."""

    def __init__(self, A: np.ndarray) -> None:
        self.A = A
        self.At = np.ascontiguousarray(A.T)

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The products of all pairs of columns, and the place among them of each Gram entry."""
        i, j = np.tri(len(self.At), dtype=bool).nonzero()
        position = np.empty((len(self.At),) * 2, dtype=np.intp)
        position[i, j] = position[j, i] = np.arange(len(i))
        return self.At[i] * self.At[j], position

    def grams(self, weights: np.ndarray) -> np.ndarray:
        """Aᵀ diag(w) A for each row w, kept invertible."""
        if self.A.size * len(self.At) > 2 * _MAX_PAIR_PRODUCTS:
            scaled = (self.A[w > 0] * np.sqrt(w[w > 0])[:, None] for w in weights)
            return with_ridge(np.array([rows.T @ rows for rows in scaled]))
        if len(weights) == 1:
            return with_ridge(((self.At * weights) @ self.A)[None])
        products, position = self._pairs
        return with_ridge((weights @ products.T)[:, position])

    def solve(self, weights: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """For each row w of `weights`, the b that minimises Σ wᵢ (targetᵢ − Aᵢ·b)²."""
        moments = (weights * targets) @ self.A
        return np.linalg.solve(self.grams(weights), moments[..., None])[..., 0]


def m_estimate(
    fits: WeightedFits, y: np.ndarray, weights: np.ndarray | float, b: np.ndarray, resolution: float
) -> np.ndarray:
    """From b, descend a loss like |r| that levels off at three deviations."""
    previous = np.inf
    for step in range(100):
        r = y - fits.A @ b
        scale = float(robust_scale(r))
        if scale <= resolution or (step > 5 and scale > 0.97 * previous):
            break
        u, previous = np.abs(r) / scale, scale
        b = b + fits.solve((weights / np.maximum(u, 0.5) / np.maximum(u / 3, 1) ** 2)[None], r)[0]
    return b
