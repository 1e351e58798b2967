"""Repairs for the two ways in which discrete data can mislead a search."""

import numpy as np

from sosproof.estimators.linear import WeightedFits, m_estimate, median, whitening
from sosproof.estimators.robust.rules import REACH, Rule

_WEAK = 0.02  # a direction is weak when the kept rows hold less than this share of it


def free_change(A: np.ndarray, r: np.ndarray, scale: float, outliers: int) -> np.ndarray:
    """A change of coefficients that wins back dropped rows, and leaves most kept ones alone.

    Dropping every row on which a dummy is 1 leaves its coefficient to chance, or to an attacker.
    """
    kept = np.abs(r) <= REACH * scale
    weak = _weak_directions(A, kept)
    # Far outliers weaken a direction too, but less: so also try the weakest on their own.
    for count in range(weak.shape[1], 0, -1):
        Z = A @ weak[:, :count]
        lengths = np.einsum("ij,ij->i", Z, Z)
        rows = ~kept & (lengths >= 0.01 * lengths[~kept].mean())
        start = np.linalg.lstsq(Z[rows], r[rows])[0]
        step = m_estimate(WeightedFits(Z[rows]), r[rows], 1.0, start, 1e-6 * scale)
        after = r - Z @ step
        fitted = np.abs(after) <= REACH * scale
        harmless = median(np.abs(Z[kept] @ step)) < 0.05 * scale and fitted.sum() > kept.sum()
        # Rows that could all be outliers are not worth a wilder coefficient.
        if harmless and (
            np.sum(fitted & ~kept) > outliers or np.sum(np.abs(after) - np.abs(r)) < 0
        ):
            return weak[:, :count] @ step
    return np.zeros(A.shape[1])


def _weak_directions(A: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Columns v, weakest first, such that a·v is almost 0 on the bulk of the kept rows."""
    whiten = whitening(A)
    held = A[kept] @ whiten
    shares, axes = np.linalg.eigh(held.T @ held)
    if shares[0] > 0.5:
        return whiten[:, :0]
    # A few kept outliers may hold such a direction up. Weighing them down makes them let go.
    for _ in range(4):
        lengths = np.square(held @ axes[:, 0])
        cap = 4 * median(lengths) + 1e-30
        shares, axes = np.linalg.eigh((held.T * (cap / np.maximum(lengths, cap)) ** 2) @ held)
    return whiten @ axes[:, shares < _WEAK]


def unlocked(A: np.ndarray, y: np.ndarray, rule: Rule, h: int) -> Rule:
    """Widen a fit that has locked on to one level of a coarse response, or of a coarse noise.

    Such a fit explains fewer than h rows, and those are a bare half or all have one response.
    """
    r = np.abs(y - A @ rule.coef)
    near = r <= REACH * rule.scale
    bare_half = near.mean() < min(0.53 + 2 / np.sqrt(len(y)), 0.6, h / len(y) - 0.15)
    if near.sum() >= min(h, len(y) - 10) or not (bare_half or np.ptp(y[near]) == 0):
        return rule
    return Rule(rule.coef, float(np.quantile(r[~near], 0.25))).refitted(A, y, times=3)
