"""Projection pursuit: directions of x along which planted rows are likely to show.

Both searches climb a sum of squared Fourier coefficients of the projection t = v·z. Sines and
cosines are bounded, so heavy tails do not attract them, and unlike kurtosis they have no share of
outliers at which they go blind.
"""

import numpy as np

_STEPS = 8
_MAX_DIRECTIONS = 24


def clumped_directions(Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Directions along which the whitened rows Z look least Gaussian."""
    Z, share = _coarse(Z), _coarse(weights) / np.float32(weights.sum())
    norms = np.einsum("ij,ij->i", Z, Z)
    axes = np.linalg.eigh((Z.T * (share * norms)) @ Z)[1].T
    if len(axes) > _MAX_DIRECTIONS:
        axes = np.roll(axes, _MAX_DIRECTIONS // 2, axis=0)[:_MAX_DIRECTIONS]
    starts = np.vstack([axes, _spaced_rows(Z, norms, 10)])
    gaussian = np.array([np.exp(-0.5), 0, np.exp(-2), 0], np.float32)[:, None, None]
    return _distinct(*_climb(Z, starts, share[:, None], gaussian), _MAX_DIRECTIONS)


def dependent_directions(Z: np.ndarray, weights: np.ndarray, u: np.ndarray) -> np.ndarray:
    """Directions along which the law of the standardised residuals u changes most."""
    Z, share = _coarse(Z), _coarse(weights) / np.float32(weights.sum())
    angles = _coarse(np.clip(u, -3.5, 3.5))[:, None] * np.array([0.7, 1.6, 2.8], np.float32)
    features = np.hstack([np.sin(angles), np.cos(angles)])
    features -= share @ features
    features *= share[:, None]
    # Sliced inverse regression and sliced average variance estimation supply the starts.
    means = features.T @ Z
    covariances = np.hstack([(Z.T * f) @ Z for f in features.T])
    starts = [np.linalg.eigh(M @ M.T)[1].T[-3:] for M in (means.T, covariances)]
    starts.append(_spaced_rows(Z, np.einsum("ij,ij->i", Z, Z), 6))
    return _distinct(*_climb(Z, np.vstack(starts), features, np.float32(0)), 5)


def _climb(
    Z: np.ndarray, V: np.ndarray, features: np.ndarray, null: np.ndarray | np.float32
) -> tuple[np.ndarray, np.ndarray]:
    """From each row v of V, raise Σ |Σᵢ featureᵢ·exp(ik v·zᵢ) − null|² over k = 1, 2."""
    V, Zt = _unit(V), np.ascontiguousarray(Z.T)
    step, previous = np.full((len(V), 1), 0.6, np.float32), np.zeros_like(V)
    waves = np.empty((4, len(V), len(Z)), np.float32)
    for _ in range(_STEPS):
        T = V @ Zt
        cos, sin = np.cos(T, out=waves[0]), np.sin(T, out=waves[1])
        waves[2], waves[3] = 2 * cos * cos - 1, 2 * sin * cos
        moments = waves @ features - null
        slopes = moments[[1, 0, 3, 2]] * np.array([1, -1, 2, -2], np.float32)[:, None, None]
        gradient = (
            np.einsum(
                "kmn,kmn->mn",
                np.dot(slopes.reshape(4 * len(V), -1), features.T).reshape(waves.shape),
                waves,
            )
            @ Z
        )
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
    return V / (np.linalg.norm(V, axis=1, keepdims=True) + np.float32(1e-30))


def _coarse(values: np.ndarray) -> np.ndarray:
    """Round to a grid, so that rounding error in the input cannot steer the climb."""
    return (np.rint(values * 1024) / 1024).astype(np.float32)
