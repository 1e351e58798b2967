"""Whether to believe the filter, whose account is a linear model, Gaussian noise and outliers.

Data often stray from that account without having outliers. The filter then throws away good rows,
so a gentler rule takes over from where it ended.
"""

from dataclasses import replace

import numpy as np

from sosproof.estimators.linear import robust_scale
from sosproof.estimators.robust import envelope
from sosproof.estimators.robust.envelope import Slices
from sosproof.estimators.robust.rules import REACH, Bisquare, Filter, Hedge, Rule

_TOLERANCE = 0.03  # how far past gamma the filter's count of outliers may go by chance
_MARGIN = 0.15  # and how far because of heavy-tailed noise, or of rows that were removed
_ALWAYS_PLAUSIBLE = 0.3


def choose_rule(A: np.ndarray, y: np.ndarray, found: Filter, gamma: float) -> Rule:
    """Least squares if it is safe, else the sharpest robust rule that the data bear out."""
    blame = 1 - found.clean_shares(A, y)
    robust = _robust_rule(A, y, found, float(blame.mean()), gamma)
    plain = _settled(A, y, Rule(robust.coef, robust.scale), 2)
    if _is_symmetric(A, y, plain, robust) or _is_skewed_noise(A, y, plain, found, blame, gamma):
        return plain
    return robust


def _robust_rule(A: np.ndarray, y: np.ndarray, found: Filter, blamed: float, gamma: float) -> Rule:
    # Chance gaps lower an envelope, so on few rows the filter blames more than there are.
    if blamed <= gamma + _TOLERANCE + 1 / np.sqrt(len(A)):
        return found
    plausible = max(gamma + _MARGIN, _ALWAYS_PLAUSIBLE)
    if rule := _without_worst_slices(A, y, found, plausible):
        return rule
    if blamed <= plausible:
        # Removing rows hollows out one tail, which moves an envelope more than a median.
        return _settled(A, y, Hedge(found.coef, found.scale, found.cuts, found.frame), 20)
    return _settled(A, y, Bisquare(found.coef, found.scale), 20)


def _without_worst_slices(A: np.ndarray, y: np.ndarray, found: Filter, most: float) -> Rule | None:
    """A bisquare fit to the better slices, if dropping a few leaves residuals that ignore x.

    It does when the noise is not Gaussian but the outliers are real.
    """
    cut = found.cuts[0]
    slices = Slices.along(A, cut.direction, len(cut.trust))
    before = envelope.dependence(slices, (y - A @ found.coef) / found.scale, np.ones(len(A)))
    for dropped in range(1, int(most * len(cut.trust)) + 1):
        trust = (cut.trust.argsort().argsort() >= dropped).astype(float)
        rule = _settled(A, y, Bisquare(found.coef, found.scale, replace(cut, trust=trust)), 4)
        u = (y - A @ rule.coef) / rule.scale
        if envelope.dependence(slices, u, trust[slices.index]) < min(
            2 * envelope.SIGNIFICANT, before / 10
        ):
            return _settled(A, y, rule, 20)
    return None


def _settled(A: np.ndarray, y: np.ndarray, rule: Rule, steps: int) -> Rule:
    """Refit, each time with the residuals' own scale, but never a smaller one than at first."""
    least = rule.scale
    for _ in range(steps):
        scale = max(least, float(robust_scale(y - A @ rule.coef)))
        before, rule = rule, replace(rule, scale=scale).refitted(A, y)
        if robust_scale(A @ (rule.coef - before.coef)) < 1e-3 * scale:
            break
    return rule


def _is_symmetric(A: np.ndarray, y: np.ndarray, plain: Rule, robust: Rule) -> bool:
    """Whether the residuals of least squares are symmetric all along its gap to the robust fit."""
    gap = plain.coef - robust.coef
    if robust_scale(A @ gap) ** 2 > (0.06 + (4 * len(gap) + 40) / len(A)) * plain.scale**2:
        return False  # further apart than chance puts them, whatever a test on few rows says
    slices = Slices.along(A, gap, max(5, envelope.slice_count(len(A)) // 2))
    u = (y - A @ plain.coef) / plain.scale
    return envelope.asymmetry(slices, np.where(np.abs(u) > REACH, 0, u)) < envelope.SIGNIFICANT


def _is_skewed_noise(
    A: np.ndarray, y: np.ndarray, plain: Rule, found: Filter, blame: np.ndarray, gamma: float
) -> bool:
    """Whether the residuals have one peak, ignore x, and are too lopsided for outliers to blame."""
    u = (y - A @ plain.coef) / plain.scale
    near = np.abs(u) <= REACH
    return (
        len(found.cuts) == 1
        and np.mean(blame * near) > gamma + _TOLERANCE
        and envelope.has_one_peak(u[near])
    )
