"""A first fit that no group of far rows has captured.

Rows of high leverage can pull an M-estimate through themselves, and then look like the best rows
of all. So refit without each side of each suspicious direction, and let every refit that differs
challenge the current one to explain more rows along the direction in which they differ.
"""

import numpy as np

from sosproof.estimators.linear import WeightedFits, m_estimate, robust_scale
from sosproof.estimators.lts import trimmed_candidates
from sosproof.estimators.robust.envelope import explained, pooled_purities
from sosproof.estimators.robust.frame import Frame
from sosproof.estimators.robust.pursuit import clumped_directions, dependent_directions, thinned
from sosproof.estimators.robust.recovery import free_change
from sosproof.estimators.robust.slices import Slices, slice_count
from sosproof.progress import track

_ROUNDS = 6
_CHALLENGERS = 12
_KEPT_SHARE = 0.55
_DISTINCT = 0.25  # in deviations; the filter makes up smaller differences


def first_fit(
    A: np.ndarray, y: np.ndarray, h: int, resolution: float
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, and the directions along which they were in dispute or are in doubt."""
    rows = thinned(A)
    few = WeightedFits(np.ascontiguousarray(A[rows]))
    trust = np.ones(len(A))
    frame = Frame.of(A, trust, rounds=3)
    b = m_estimate(WeightedFits(A), y, frame.weights(A), A.T @ y / len(A), resolution)
    overturned, doubtful = [], np.empty((0, len(b)))
    for done in track(range(_ROUNDS), "searching for outliers"):
        r = y - A @ b
        if (scale := float(robust_scale(r))) <= resolution:
            break
        u, Z, weights = r[rows] / scale, few.A @ frame.map, trust[rows] * frame.weights(few.A)
        V = dependent_directions(Z, weights, u)
        refits = _refits(few, u, weights, np.vstack([clumped_directions(Z, weights), V]) @ Z.T)
        if not done:
            refits = np.vstack([refits, _halves(A, r / scale)])
        changes = scale * _shortlist(few.A, u, refits)
        doubtful = np.vstack([changes, V @ frame.map.T])
        if (change := _champion(A, r, changes, resolution)) is None:
            break
        overturned.append(change)
        b = b + change
        r = y - A @ b
        scale = float(robust_scale(r)) + resolution
        b = b + free_change(A, r, scale, len(A) - h)
        trust = (np.abs(y - A @ b) <= 3.5 * scale).astype(float)
        frame = Frame.of(A, trust)
    return b, np.vstack([*overturned, doubtful])


def _refits(fits: WeightedFits, u: np.ndarray, weights: np.ndarray, T: np.ndarray) -> np.ndarray:
    """Huber fits to the standardised residuals, each on one window of a projection in T."""
    A = fits.A
    W = _windows(T) * weights
    # One Hessian a window serves every step, which then costs two thin products.
    inverse, total = np.linalg.inv(fits.grams(W)), W.sum(axis=1, keepdims=True) + 1e-9
    B, scales = np.zeros((len(W), A.shape[1])), np.ones((len(W), 1))
    At, U = np.vstack([-fits.At, u]), np.empty_like(W)
    for _ in range(5):
        np.matmul(np.column_stack([B, np.ones(len(B))]) / scales, At, out=U)
        U.clip(-1, 1, out=U)
        U *= W
        # For Gaussian u, clip(u) has mean slope 1/1.4 and mean size 0.63.
        B += 1.4 * scales * (inverse @ (U @ A)[..., None])[..., 0]
        scales *= (np.abs(U, out=U).sum(axis=1, keepdims=True) / (0.63 * total) + 1e-9) ** 1.5
    return B


def _halves(A: np.ndarray, r: np.ndarray) -> np.ndarray:
    """Least trimmed squares on half of a few rows, for outliers too many for a Huber fit."""
    rows = slice(None, None, max(1, len(A) // (200 + 15 * A.shape[1])))
    A, r = A[rows], r[rows]
    return trimmed_candidates(A, r, (sum(A.shape) + 1) // 2, starts=30, keep=2, steps=3)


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


def _shortlist(A: np.ndarray, r: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Changes in B that differ from each other, favouring small and Gaussian-looking residuals."""
    R = np.vstack([r, r - B @ A.T])
    scales = robust_scale(R) + 1e-12
    purity = pooled_purities(R / scales[:, None])
    R = R[:, :: max(1, len(A) // 300)]

    def far_from(j: int) -> np.ndarray:
        return np.minimum(np.abs(R - R[j]), scales[j]).mean(axis=1) > _DISTINCT * scales[j]

    waiting = far_from(0)
    chosen: list[int] = []
    while waiting.any() and len(chosen) < _CHALLENGERS:
        j = int(np.where(waiting, purity if len(chosen) % 3 else -scales, -np.inf).argmax())
        chosen.append(j - 1)
        waiting &= far_from(j)
    return B[chosen]


def _champion(
    A: np.ndarray, r: np.ndarray, changes: np.ndarray, resolution: float
) -> np.ndarray | None:
    """The change that gains most, once it has met the others that gain too. None if none does."""
    champion = None
    while len(changes) and robust_scale(r) > resolution:
        gains = _gains(A, r, changes)
        if gains.max() <= 0:
            break
        best, *others = np.argsort(-gains, kind="stable")[: np.sum(gains > 0)]
        champion = changes[best] if champion is None else champion + changes[best]
        r, changes = r - A @ changes[best], changes[others] - changes[best]
    return champion


def _gains(A: np.ndarray, r: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """How many more rows each change explains along its own direction, less a margin for chance."""
    R = r - changes @ A.T
    before, after = robust_scale(r), robust_scale(R)
    if after.min() < 1e-3 * before:  # an all but exact fit
        return np.eye(len(R))[after.argmin()]
    slicings = Slices.along(A, changes, slice_count(len(A)))
    gains = explained(slicings, R / after[:, None]) - explained(slicings, r / before)
    return np.where(before < 1e-3 * after, 0, gains) - 0.01 * len(A) - 0.7 * np.sqrt(len(A))
