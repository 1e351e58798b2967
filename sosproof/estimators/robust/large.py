"""The fit for samples large enough to slice: the sharpest account of the noise that they bear out.

A filter for Gaussian noise throws away good rows when the noise is otherwise. So when it blames
more rows than may be outliers, one for any symmetric noise takes over, and then a bisquare fit.
Each gives way to least squares if that leaves nothing to suspect.
"""

from dataclasses import replace

import numpy as np

from sosproof.estimators.linear import robust_scale
from sosproof.estimators.robust.envelope import Gaussian, Symmetric
from sosproof.estimators.robust.escape import first_fit
from sosproof.estimators.robust.evidence import (
    SIGNIFICANT,
    asymmetry,
    dependence,
    has_one_peak,
    threshold,
)
from sosproof.estimators.robust.filtering import filtered
from sosproof.estimators.robust.recovery import free_change
from sosproof.estimators.robust.rules import REACH, Bisquare, Rule
from sosproof.estimators.robust.slices import Slices, slice_count

_TOLERANCE = 0.03  # how far past gamma a filter's count of outliers may go by chance
_MARGIN = 0.15  # and how far because of skewed noise, or of rows that were removed
_ALWAYS_PLAUSIBLE = 0.3


def large_sample_rule(A: np.ndarray, y: np.ndarray, h: int, resolution: float) -> Rule:
    """Search a whitened design, which starts with a column of ones and has h clean rows."""
    b, directions = first_fit(A, y, h, resolution)
    if robust_scale(y - A @ b) <= resolution:
        exact = Rule(b, resolution).refitted(A, y, times=2)
        free = free_change(A, y - A @ exact.coef, resolution, len(A) - h)
        return Rule(exact.coef + free, resolution).refitted(A, y)
    gamma = 1 - h / len(A)
    sharp = filtered(A, y, b, directions, Gaussian, h)
    # Chance gaps lower an envelope, so on few rows the filter blames more than there are.
    if 1 - sharp.clean_shares(A, y).mean() <= gamma + _TOLERANCE + 1 / np.sqrt(len(A)):
        return _plain_or(A, y, sharp)
    directions = np.vstack([directions, *(cut.direction for cut in sharp.cuts[:-1])])
    spread = max(sharp.scale, float(robust_scale(y - A @ sharp.coef)))
    plain = _settled(A, y, Rule(sharp.coef, spread))
    if _is_symmetric(A, y, plain, sharp) or _is_noise(A, y, plain, directions):
        return plain
    mild = filtered(A, y, b, directions, Symmetric, h)
    if 1 - mild.clean_shares(A, y).mean() <= max(gamma + _MARGIN, _ALWAYS_PLAUSIBLE):
        return _plain_or(A, y, mild)
    return _plain_or(A, y, _settled(A, y, Bisquare(mild.coef, mild.scale)))


def _plain_or(A: np.ndarray, y: np.ndarray, robust: Rule) -> Rule:
    """Least squares on the rows in reach of the robust fit, if that is safe."""
    plain = _settled(A, y, Rule(robust.coef, robust.scale))
    return plain if _is_symmetric(A, y, plain, robust) else robust


def _settled(A: np.ndarray, y: np.ndarray, rule: Rule) -> Rule:
    """Refit, each time with the scale of the residuals in reach, but never with a smaller one."""
    for _ in range(20):
        r = y - A @ rule.coef
        near = r[np.abs(r) <= REACH * rule.scale]
        scale = max(rule.scale, float(robust_scale(near if near.size else r)))
        before, rule = rule, replace(rule, scale=scale).refitted(A, y)
        if robust_scale(A @ (rule.coef - before.coef)) < 5e-3 * scale:
            break
    return rule


def _is_symmetric(A: np.ndarray, y: np.ndarray, plain: Rule, robust: Rule) -> bool:
    """Whether the residuals of least squares are symmetric all along its gap to the robust fit."""
    gap = plain.coef - robust.coef
    if robust_scale(A @ gap) ** 2 > (0.06 + (4 * len(gap) + 40) / len(A)) * plain.scale**2:
        return False  # further apart than chance puts them, whatever a test on few rows says
    slicings = Slices.along(A, gap[None], max(5, slice_count(len(A)) // 2))
    u = (y - A @ plain.coef) / plain.scale
    return bool(asymmetry(slicings, u, np.abs(u) <= REACH)[0] < SIGNIFICANT)


def _is_noise(A: np.ndarray, y: np.ndarray, plain: Rule, directions: np.ndarray) -> bool:
    """Whether the residuals in reach have one peak and ignore x, as skewed noise does."""
    u = (y - A @ plain.coef) / plain.scale
    near = np.abs(u) <= REACH
    slicings = Slices.along(A, directions, slice_count(len(A)))
    return has_one_peak(u[near]) and dependence(slicings, u, near).max() < threshold(A)
