"""A first fit that no group of far rows has captured.

Rows of high leverage can pull an M-estimate through themselves, and then look like the best rows
of all. So refit without each side of each suspicious direction, and let every refit that differs
challenge the current one to explain more rows along the direction in which they differ.
"""

import numpy as np

from sosproof.estimators.linear import WeightedFits, robust_scale
from sosproof.estimators.robust.envelope import Slices, best_line, slice_count
from sosproof.estimators.robust.frame import Frame
from sosproof.estimators.robust.pursuit import clumped_directions, dependent_directions

_ROUNDS = 6
_CHALLENGERS = 6
_KEPT_SHARE = 0.55


def first_fit(
    A: np.ndarray, y: np.ndarray, resolution: float
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The coefficients, and the directions along which a captured fit was overturned."""
    fits = WeightedFits(A)
    trust = np.ones(len(A))
    frame = Frame.of(A, trust, rounds=3)
    b = m_estimate(fits, y, frame.weights(A), A.T @ y / len(A), resolution)
    overturned = []
    for _ in range(_ROUNDS):
        r = y - A @ b
        if robust_scale(r) <= resolution:
            break
        change = _best_challenger(A, r, _refits(fits, r, frame, trust))
        if change is None:
            break
        b = b + change
        overturned.append(change)
        r = y - A @ b
        trust = (np.abs(r) <= 3.5 * robust_scale(r) + resolution).astype(float)
        frame = Frame.of(A, trust)
    return b, overturned


def m_estimate(
    fits: WeightedFits, y: np.ndarray, weights: np.ndarray, b: np.ndarray, resolution: float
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


def _refits(fits: WeightedFits, r: np.ndarray, frame: Frame, trust: np.ndarray) -> np.ndarray:
    """Huber fits to the residuals, each on one window of rows."""
    A, scale = fits.A, float(robust_scale(r))
    Z, weights = A @ frame.map, trust * frame.weights(A)
    V = np.vstack([clumped_directions(Z, weights), dependent_directions(Z, weights, r / scale)])
    W = _windows(V @ Z.T) * weights
    # One Hessian a window serves every step, which then costs two thin products.
    inverse, total = np.linalg.inv(fits.grams(W)), W.sum(axis=1, keepdims=True) + 1e-9
    B, scales = np.zeros((len(W), A.shape[1])), np.full((len(W), 1), scale)
    At, U = np.vstack([-fits.At, r]), np.empty_like(W)
    for _ in range(5):
        np.matmul(np.column_stack([B, np.ones(len(B))]) / scales, At, out=U)
        np.clip(U, -1, 1, out=U)
        U *= W
        # For Gaussian u, clip(u) has mean slope 1/1.4 and mean size 0.63.
        B += 1.4 * scales * (inverse @ (U @ A)[..., None])[..., 0]
        scales *= (np.abs(U, out=U).sum(axis=1, keepdims=True) / (0.63 * total) + 1e-9) ** 1.5
    return B


def _windows(T: np.ndarray) -> np.ndarray:
    """Masks of the low, high and middle rows of each projection, and of those central in all."""
    n = T.shape[1]
    k = int(_KEPT_SHARE * n)
    ordered = np.sort(T)
    distance = np.abs(T - (ordered[:, [n // 2]] + ordered[:, [(n - 1) // 2]]) / 2)
    distance /= np.partition(distance, k)[:, [k]] + 1e-9
    furthest = distance.max(axis=0)
    sides = [T <= ordered[:, [k]], T >= ordered[:, [n - 1 - k]]]
    return np.vstack([*sides, distance <= 1, furthest <= np.partition(furthest, k)[k]])


def _best_challenger(A: np.ndarray, r: np.ndarray, B: np.ndarray) -> np.ndarray | None:
    """The change in B that gains most rows, if any gains clearly."""
    scale = robust_scale(r)
    moves = B @ A[:: max(1, len(A) // 500)].T
    distance = robust_scale(moves)
    winner, lead = None, 0.02 * len(A)
    for _ in range(_CHALLENGERS):
        # Take the refit furthest from all that were tried, so that near copies count once.
        j = distance.argmax()
        if distance[j] < 0.3 * scale:
            break
        distance = np.minimum(distance, robust_scale(moves - moves[j]))
        slices, changed = Slices.along(A, B[j], slice_count(len(A))), r - A @ B[j]
        theirs = best_line(slices, changed / (robust_scale(changed) + 1e-12 * scale)).score
        gain = theirs - best_line(slices, r / scale).score
        if gain > lead:
            winner, lead = B[j], gain
    return winner
