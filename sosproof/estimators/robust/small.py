"""The fit for samples too small to slice: least squares, less the rows that a test rejects.

Dropping k of n rows is justified when the F-test for them stays significant after paying for all
C(n, k) ways to choose them. So clean data get least squares itself, and a masked group of outliers
is judged as a group. An MM-estimate then guards against outliers too mild for that test.
"""

from math import lgamma, log

import numpy as np

from sosproof.estimators.linear import WeightedFits, robust_scale
from sosproof.estimators.lts import trimmed_candidates
from sosproof.estimators.robust.diagnostics import noise_scale
from sosproof.estimators.robust.rules import BISQUARE_REACH, Rule, taper

_FALSE_ALARMS = 0.2  # the expected number of groups dropped from clean data is below this
_SLACK = 1.35  # how far a trimmed sum of squares may exceed the MM-estimate's
_SCALE_REACH = 1.5476  # the bisquare scale then bears outliers in half of the rows


def small_sample_rule(A: np.ndarray, y: np.ndarray, h: int, resolution: float) -> Rule:
    """The fit for a well-conditioned design A, of which h rows are said to be clean."""
    n, p = A.shape
    fits = WeightedFits(A)
    half = (n + p + 1) // 2
    starts = trimmed_candidates(A, y, half, starts=int(min(500, 20 * 1.5 ** min(p, 10))), keep=4)
    resistant, efficient = _mm_estimate(fits, y, starts, resolution)
    tested = _drop_rejected_rows(fits, y, np.array([resistant, efficient]), half, resolution)
    path = tested + np.linspace(0, 1, 41)[:, None] * (efficient - tested)
    squares = np.sort(np.square(y - path @ fits.At)).cumsum(axis=1)
    losses = squares[:, [(n + half) // 2 - 1, h - 1]]
    b = path[np.all(losses <= _SLACK * losses[-1] + n * resolution**2, axis=1).argmax()]
    return Rule(b, max(noise_scale(y - A @ b, p), resolution))


def _drop_rejected_rows(
    fits: WeightedFits, y: np.ndarray, guides: np.ndarray, fewest: int, resolution: float
) -> np.ndarray:
    """Least squares after dropping, group by group, the rows that the guides fit worst."""
    n, p = fits.A.shape
    sizes = n - np.unique(np.geomspace(1, n - fewest + 1, 40).round().astype(int) - 1)
    models, losses = _best_subsets(fits, y, guides, sizes)
    losses += sizes * resolution**2
    at = 0
    while at + 1 < len(sizes):
        later = range(at + 1, len(sizes))
        alarms = [log_false_alarms(sizes[at], sizes[k], p, losses[k] / losses[at]) for k in later]
        if min(alarms) > log(_FALSE_ALARMS):
            break
        at = later[np.argmin(alarms)]
    return models[at]


def _best_subsets(
    fits: WeightedFits, y: np.ndarray, guides: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each size, the better fit to a guide's best rows, and its sum of squares."""
    ranks = np.abs(y - guides @ fits.At).argsort().argsort()
    kept = (ranks[:, None] < sizes[:, None]).reshape(-1, len(y)).astype(float)
    B = np.repeat(guides, len(sizes), axis=0)
    B += fits.solve(kept, y - B @ fits.At)
    losses = np.square(kept * (y - B @ fits.At)).sum(axis=1)
    best = losses.reshape(len(guides), -1).argmin(axis=0) * len(sizes) + np.arange(len(sizes))
    return B[best], losses[best]


def log_false_alarms(n: int, h: int, p: int, ratio: float) -> float:
    """log of C(n, h)·P(Beta(a, b) ≤ ratio), the law of RSS_h/RSS_n for a fixed subset."""
    a, b = (h - p) / 2, (n - h) / 2
    # The incomplete beta function is at most a geometric series with this quotient.
    quotient = ratio * max((a + b) / (a + 1), 1)
    if quotient >= 1:
        return np.inf
    beta = lgamma(a) + lgamma(b) - lgamma(a + b)
    tail = a * log(ratio) + b * log(1 - ratio) - log(a * (1 - quotient)) - beta
    return lgamma(n + 1) - lgamma(h + 1) - lgamma(n - h + 1) + tail


def _mm_estimate(
    fits: WeightedFits, y: np.ndarray, B: np.ndarray, resolution: float
) -> tuple[np.ndarray, np.ndarray]:
    """Yohai's two stages: the fit of least bisquare scale, then a bisquare fit at that scale."""
    n, p = fits.A.shape
    scale = robust_scale(y - B @ fits.At)[:, None] + resolution
    for _ in range(12):
        r = y - B @ fits.At
        for _ in range(2):
            loss = n - (taper(r, _SCALE_REACH * scale) ** 3).sum(axis=1, keepdims=True)
            scale = np.maximum(scale * 2 * loss / (n - p), resolution)
        B = B + fits.solve(taper(r, _SCALE_REACH * scale) ** 2, r)
    b = B[scale.argmin()]
    for _ in range(30):
        r = y - fits.A @ b
        step = fits.solve(taper(r[None], BISQUARE_REACH * scale.min()) ** 2, r)[0]
        b = b + step
        if np.abs(fits.A @ step).mean() < 1e-3 * scale.min():
            break
    return B[scale.argmin()], b
