"""A first fit that no group of far rows has captured.

Rows of high leverage can pull an M-estimate through themselves, and then look like the best rows
of all. So refit without each side of each suspicious direction, and let every refit that differs
challenge the current one to explain more rows along the direction in which they differ.
"""

import numpy as np

from sosproof.estimators.linear import WeightedFits, m_estimate, robust_scale
from sosproof.estimators.lts import trimmed_candidates
from sosproof.estimators.robust.envelope import Slices, explained, pooled_purities, slice_count
from sosproof.estimators.robust.frame import Frame
from sosproof.estimators.robust.pursuit import clumped_directions, dependent_directions, thinned
from sosproof.estimators.robust.recovery import free_change
from sosproof.progress import track

_ROUNDS = 6
_CHALLENGERS = 12
_KEPT_SHARE = 0.55
_DISTINCT = 0.25  # in deviations; the filter makes up smaller differences


def first_fit(
    A: np.ndarray, y: np.ndarray, h: int, resolution: float
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The coefficients, and the directions along which it was in dispute."""
    rows = thinned(A)
    few = WeightedFits(np.ascontiguousarray(A[rows]))
    trust = np.ones(len(A))
    frame = Frame.of(A, trust, rounds=3)
    b = m_estimate(WeightedFits(A), y, frame.weights(A), A.T @ y / len(A), resolution)
    overturned: list[np.ndarray] = []
    for done in track(range(_ROUNDS), "searching for outliers"):
        start, r = b, y - A @ b
        if robust_scale(r) <= resolution:
            break
        refits = _refits(few, r[rows], frame, trust[rows])
        changes = _shortlist(few.A, r[rows], refits if done else np.vstack([refits, _halves(A, r)]))
        b = _champion(A, y, [start, *(start + change for change in changes)], resolution)
        if b is start:
            return b, overturned + changes
        overturned.append(b - start)
        r = y - A @ b
        scale = float(robust_scale(r)) + resolution
        b = b + free_change(A, r, scale, len(A) - h)
        trust = (np.abs(y - A @ b) <= 3.5 * scale).astype(float)
        frame = Frame.of(A, trust)
    return b, overturned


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


def _halves(A: np.ndarray, r: np.ndarray) -> np.ndarray:
    """Least trimmed squares on half of a few rows, for outliers too many for a Huber fit."""
    rows = slice(None, None, max(1, len(A) // (200 + 15 * A.shape[1])))
    A, r = A[rows], r[rows]
    return trimmed_candidates(A, r, (sum(A.shape) + 1) // 2, starts=30, keep=2)


def _windows(T: np.ndarray) -> np.ndarray:
    """Masks of the low, high and middle rows of each projection, and of those central in all."""
    n = T.shape[1]
    k = int(_KEPT_SHARE * n)
    ordered = np.sort(T)
    distance = np.abs(T - (ordered[:, [n // 2]] + ordered[:, [(n - 1) // 2]]) / 2)
    distance /= np.partition(distance, k)[:, [k]] + 1e-9
    furthest = distance.max(axis=0)
    sides = [ordered[:, [k]] >= T, ordered[:, [n - 1 - k]] <= T]
    return np.vstack([*sides, distance <= 1, furthest <= np.partition(furthest, k)[k]])


def _shortlist(A: np.ndarray, r: np.ndarray, B: np.ndarray) -> list[np.ndarray]:
    """Changes in B that differ from each other, favouring small and Gaussian-looking residuals."""
    R = np.vstack([r, r - B @ A.T])
    scales = robust_scale(R)
    purity = pooled_purities(R / (scales[:, None] + 1e-12 * scales[0]))
    R = R[:, :: max(1, len(A) // 300)]

    def far_from(j: int) -> np.ndarray:
        return np.minimum(np.abs(R - R[j]), scales[j]).mean(axis=1) > _DISTINCT * scales[j]

    waiting = far_from(0)
    chosen: list[np.ndarray] = []
    while waiting.any() and len(chosen) < _CHALLENGERS:
        j = int(np.where(waiting, purity if len(chosen) % 3 else -scales, -np.inf).argmax())
        chosen.append(B[j - 1])
        waiting &= far_from(j)
    return chosen


def _champion(
    A: np.ndarray, y: np.ndarray, models: list[np.ndarray], resolution: float
) -> np.ndarray:
    """The model that is left when each has challenged the holder since the holder last changed."""
    holder, unbeaten = 0, 0
    for turn in range(1, 2 * len(models)):
        r = y - A @ models[holder]
        if unbeaten == len(models) - 1 or robust_scale(r) <= resolution:
            break
        challenger, unbeaten = turn % len(models), unbeaten + 1
        if _wins(A, r, models[challenger] - models[holder]):
            holder, unbeaten = challenger, 0
    return models[holder]


def _wins(A: np.ndarray, r: np.ndarray, change: np.ndarray) -> bool:
    """Whether the change explains clearly more rows, along its own direction, than no change."""
    slices, changed = Slices.along(A, change, slice_count(len(A))), r - A @ change
    before, after = robust_scale(r), robust_scale(changed)
    if min(before, after) < 1e-3 * max(before, after):
        return bool(after < before)
    gain = explained(slices, changed / after) - explained(slices, r / before)
    return gain > 0.01 * len(A) + 0.7 * np.sqrt(len(A))
