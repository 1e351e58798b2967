"""The fit for samples too small to slice: least squares, less the rows that a test rejects.

Dropping k of n rows is justified when the F-test for them stays significant after paying for all
C(n, k) ways to choose them. So clean data get least squares itself, and a masked group of outliers
is judged as a group. A group that is far out in x gets a test of its own, and an MM-estimate
guards against outliers too mild for either.
"""

from math import lgamma, log

import numpy as np

from sosproof.estimators.linear import WeightedFits, m_estimate, median, robust_scale, whitening
from sosproof.estimators.lts import trimmed_candidates
from sosproof.estimators.robust.diagnostics import noise_scale
from sosproof.estimators.robust.recovery import free_change
from sosproof.estimators.robust.rules import BISQUARE_REACH, REACH, Rule, taper

_FALSE_ALARMS = 0.05  # the expected number of groups dropped from clean data is below this
_FAR = 5.0  # the outlyingness in x of a far row
_FAR_ALARMS = 1e-3  # how often far rows are dropped from clean data
_S_STEPS = 6
_PATH = np.linspace(0, 1, 21)[:, None]
_SLACK = 1.35  # how far a trimmed sum of squares may exceed the MM-estimate's
_SCALE_REACH = 1.5476  # the bisquare scale then bears outliers in half of the rows


def small_sample_rule(A: np.ndarray, y: np.ndarray, h: int, resolution: float) -> Rule:
    """The fit for a well-conditioned design A, of which h rows are said to be clean."""
    n, p = A.shape
    fits = WeightedFits(A)
    half = (n + p + 1) // 2
    count = 20 + int(5 / 0.65 ** min(p, 10))  # so that five miss outliers in 35% of the rows
    starts = trimmed_candidates(A, y, half, starts=count, keep=4, steps=2)
    resistant, efficient = _mm_estimate(fits, y, starts, resolution)
    b, kept = _drop_rejected_rows(fits, y, np.array([resistant, efficient]), half, resolution)
    if (central := _drop_far_group(fits, y, b, kept, n - h, resolution)) is not None:
        scale = max(noise_scale(y - A @ central, p), resolution)
        return Rule(central + free_change(A, y - A @ central, scale, n - h), scale)
    path = b + _PATH * (efficient - b)
    squares = np.sort(np.square(y - path @ fits.At)).cumsum(axis=1)
    losses = squares[:, [(n + half) // 2 - 1, h - 1]]
    b = path[(losses <= _SLACK * losses[-1] + n * resolution**2).all(axis=1).argmax()]
    return Rule(b, max(noise_scale(y - A @ b, p), resolution))


def _drop_rejected_rows(
    fits: WeightedFits, y: np.ndarray, guides: np.ndarray, fewest: int, resolution: float
) -> tuple[np.ndarray, np.ndarray]:
    """Least squares after dropping, group by group, the rows that the guides fit worst.

    Returns the coefficients and the mask of the rows that are left.
    """
    n, p = fits.A.shape
    sizes = sorted({n + 1 - round((n - fewest + 1) ** (k / 39)) for k in range(40)}, reverse=True)
    models, masks, sums = _best_subsets(fits, y, guides, np.array(sizes))
    losses = (sums + np.array(sizes) * resolution**2).tolist()
    at = 0
    while later := range(at + 1, len(sizes)):
        alarms, k = min(
            (log_false_alarms(sizes[at], sizes[k], p, losses[k] / losses[at]), k) for k in later
        )
        if alarms > log(_FALSE_ALARMS):
            break
        at = k
    return models[at], masks[at]


def _best_subsets(
    fits: WeightedFits, y: np.ndarray, guides: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each size, the better fit to a guide's best rows, those rows, and its sum of squares."""
    ranks = np.abs(y - guides @ fits.At).argsort().argsort()
    kept = (ranks[:, None] < sizes[:, None]).reshape(-1, len(y))
    B = guides.repeat(len(sizes), axis=0)
    B += fits.solve(kept.astype(float), y - B @ fits.At)
    losses = np.square(kept * (y - B @ fits.At)).sum(axis=1)
    best = losses.reshape(len(guides), -1).argmin(axis=0) * len(sizes) + np.arange(len(sizes))
    return B[best], kept[best], losses[best]


def _drop_far_group(
    fits: WeightedFits, y: np.ndarray, b: np.ndarray, kept: np.ndarray, most: int, resolution: float
) -> np.ndarray | None:
    """The fit to the rows that are central in x, if they contradict the far rows that were kept.

    A far group can tilt any fit through itself, and so have small residuals. But x alone selects
    it, so its F-test pays for no choice among subsets. It may cost `most` rows.
    """
    A, (n, p) = fits.A, fits.A.shape
    central = _outlyingness(A) < _FAR
    far = kept & ~central
    if not far.any() or 2 * central.sum() <= n + p:
        return None
    own = m_estimate(WeightedFits(A[central]), y[central], 1.0, b, resolution)
    r = y - A @ own
    reach = REACH * max(noise_scale(r[central], p), resolution)
    central &= np.abs(r) <= reach
    masks = np.array([central, central | far], dtype=float)
    steps = fits.solve(masks, r)
    h, total = int(central.sum()), int(masks[1].sum())
    without, within = (masks * np.square(r - steps @ fits.At)).sum(axis=1) + h * resolution**2
    if h <= p or _log_beta_tail(total, h, p, without / within) > log(_FAR_ALARMS):
        return None
    # When a column is mostly 0, the central rows may leave its coefficient to a few of them.
    leverage = np.square(A[central] @ whitening(A[central])).sum(axis=1).max()
    lost = np.sum(np.abs(r - A @ steps[0]) > reach)
    return own + steps[0] if lost <= most and leverage < 0.15 + 4 * p / h else None


def _outlyingness(A: np.ndarray) -> np.ndarray:
    """Stahel and Donoho's: each row's largest distance from the median of a projection, in MADs.

    The directions are the whitened rows themselves, and the axes of the shorter half of them.
    """
    Q = A @ whitening(A)
    lengths = np.einsum("ij,ij->i", Q, Q)
    ordered = Q[lengths.round(10).argsort(kind="stable")]
    shorter = ordered[: len(A) // 2 + 1]
    axes = np.linalg.eigh(shorter.T @ shorter)[1].T
    T = Q @ np.vstack([axes, ordered[:: -max(1, len(A) // 30)]]).T
    T = np.abs(T - median(T))
    return (T / (robust_scale(T.T) + 0.02 * T.mean(axis=0) + 1e-9)).max(axis=1)


def log_false_alarms(n: int, h: int, p: int, ratio: float) -> float:
    """log of how many of the C(n, h) subsets are expected to have RSS_h/RSS_n ≤ ratio."""
    return lgamma(n + 1) - lgamma(h + 1) - lgamma(n - h + 1) + _log_beta_tail(n, h, p, ratio)


def _log_beta_tail(n: int, h: int, p: int, ratio: float) -> float:
    """A tight bound on log P(Beta(a, b) ≤ ratio), the law of RSS_h/RSS_n for a fixed subset."""
    a, b = (h - p) / 2, (n - h) / 2
    # The incomplete beta function is at most a geometric series with this quotient.
    quotient = ratio * max((a + b) / (a + 1), 1)
    if quotient >= 1:
        return np.inf
    beta = lgamma(a) + lgamma(b) - lgamma(a + b)
    return a * log(ratio) + b * log(1 - ratio) - log(a * (1 - quotient)) - beta


def _mm_estimate(
    fits: WeightedFits, y: np.ndarray, B: np.ndarray, resolution: float
) -> tuple[np.ndarray, np.ndarray]:
    """Yohai's two stages: the fit of least bisquare scale, then a bisquare fit at that scale."""
    n, p = fits.A.shape
    r = y - B @ fits.At
    scale = robust_scale(r)[:, None] + resolution
    for _ in range(_S_STEPS):
        tapered = taper(r, _SCALE_REACH * scale)
        weights = tapered * tapered
        B = B + fits.solve(weights, r)
        r = y - B @ fits.At
        # A Newton step on log scale for Σ (1 − taper³) = (n − p)/2.
        cubes = (weights * tapered).sum(axis=1, keepdims=True)
        slope = 6 * (weights.sum(axis=1, keepdims=True) - cubes) + 0.01
        scale = np.maximum(scale * np.exp((((n + p) / 2 - cubes) / slope).clip(-2, 1)), resolution)
    b, reach = B[scale.argmin()], BISQUARE_REACH * scale.min()
    for _ in range(30):
        r = y - fits.A @ b
        step = fits.solve(taper(r[None], reach) ** 2, r)[0]
        b = b + step
        if np.abs(fits.A @ step).sum() < 1e-3 * n * reach:
            break
    return B[scale.argmin()], b
