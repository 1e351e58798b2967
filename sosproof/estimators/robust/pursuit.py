"""Projection pursuit: directions of x along which planted rows are likely to show.

Both searches climb a sum of squared Fourier coefficients of the projection t = v·z. Sines and
cosines are bounded, so heavy tails do not attract them, and unlike kurtosis they have no share of
outliers at which they go blind.
"""

import numpy as np

_STEPS = 8
_MAX_DIRECTIONS = 24
# The waves are cos t, sin t, cos 2t and sin 2t: their factors in a derivative, and their means.
_DERIVATIVES = np.array([1, -1, 2, -2], np.float32)[:, None, None]
_GAUSSIAN_MEANS = np.array([np.exp(-0.5), 0, np.exp(-2), 0], np.float32)[:, None, None]


def thinned(A: np.ndarray) -> slice:
    """Enough of the rows to find a direction: the more columns, the more it takes."""
    return slice(None, None, max(1, len(A) // (400 + 200 * A.shape[1])))


def clumped_directions(Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Directions along which the whitened rows Z look least Gaussian."""
    Z, share = _coarse(Z), _coarse(weights) / np.float32(weights.sum() + 1e-9)
    norms = np.einsum("ij,ij->i", Z, Z)
    axes = np.linalg.eigh((Z.T * (share * norms)) @ Z)[1].T
    if len(axes) > _MAX_DIRECTIONS:
        axes = np.roll(axes, _MAX_DIRECTIONS // 2, axis=0)[:_MAX_DIRECTIONS]
    starts = np.vstack([axes, _spaced_rows(Z, norms, 10)])
    return _distinct(*_climb(Z, starts, share[:, None], _GAUSSIAN_MEANS), _MAX_DIRECTIONS)


def dependent_directions(Z: np.ndarray, weights: np.ndarray, u: np.ndarray) -> np.ndarray:
    """Directions along which the law of the standardised residuals u changes most."""
    Z, share = _coarse(Z), _coarse(weights) / np.float32(weights.sum() + 1e-9)
    angles = _coarse(np.clip(u, -3.5, 3.5))[:, None] * np.array([0.7, 1.6, 2.8], np.float32)
    features = np.hstack([np.sin(angles), np.cos(angles)])
    features -= share @ features
    features *= share[:, None]
    # Sliced inverse regression and sliced average variance estimation supply the starts.
    means = features.T @ Z
    covariances = np.hstack([(Z.T * f) @ Z for f in features.T])
    starts = [np.linalg.eigh(M @ M.T)[1].T[-3:] for M in (means.T, covariances)]
    starts.append(_spaced_rows(Z, np.einsum("ij,ij->i", Z, Z), 6))
    return _distinct(*_climb(Z, np.vstack(starts), features, np.zeros(1, np.float32)), 5)


def _climb(
    Z: np.ndarray, V: np.ndarray, features: np.ndarray, null: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From each row v of V, raise Σ |Σᵢ featureᵢ·exp(ik v·zᵢ) − null|² over k = 1, 2."""
    V, Zt, features_t = _unit(V), np.ascontiguousarray(Z.T), np.ascontiguousarray(features.T)
    step, previous = np.full((len(V), 1), 0.6, np.float32), np.zeros_like(V)
    waves = np.empty((4, len(V), len(Z)), np.float32)
    pulls = np.empty_like(waves)
    cos, sin, cos2, sin2 = waves
    for _ in range(_STEPS):
        np.matmul(V, Zt, out=sin)
        np.cos(sin, out=cos)
        np.sin(sin, out=sin)
        np.multiply(cos + sin, cos - sin, out=cos2)
        np.multiply(cos + cos, sin, out=sin2)
        moments = (waves.reshape(-1, len(Z)) @ features).reshape(4, len(V), -1) - null
        slopes = (moments[[1, 0, 3, 2]] * _DERIVATIVES).reshape(4 * len(V), -1)
        np.dot(slopes, features_t, out=pulls.reshape(-1, len(Z)))
        gradient = np.einsum("kmn,kmn->mn", pulls, waves) @ Z
        gradient = _unit(gradient - V * np.sum(gradient * V, axis=1, keepdims=True))
        step[np.sum(gradient * previous, axis=1) < 0] *= 0.4
        V, previous = _unit(V + step * gradient), gradient
    return V, np.square(moments).sum(axis=(0, 2))


def _distinct(V: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The best directions, without those nearly parallel to a better one."""
    V = V[np.argsort(-scores, kind="stable")]
    repeated = np.tril(np.abs(V @ V.T) > 0.97, -1).any(axis=1)
    return V[~repeated][:count].astype(float)


def _spaced_rows(Z: np.ndarray, norms: np.ndarray, count: int) -> np.ndarray:
    """Rows at evenly spaced ranks of length. A row of a cluster points at that cluster."""
    return Z[np.argsort(norms, kind="stable")[(2 * np.arange(count) + 1) * len(Z) // (2 * count)]]


def _unit(V: np.ndarray) -> np.ndarray:
    return V / np.sqrt(np.einsum("ij,ij->i", V, V) + np.float32(1e-30))[:, None]


def _coarse(values: np.ndarray) -> np.ndarray:
    """Round to a grid, so that rounding error in the input cannot steer the climb."""
    return (np.rint(values * 1024) / 1024).astype(np.float32)
