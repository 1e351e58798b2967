"""The filter: find a direction that gives outliers away, cut them down to the envelope, repeat."""

import numpy as np

from sosproof.estimators.linear import robust_scale
from sosproof.estimators.robust import envelope
from sosproof.estimators.robust.choice import choose_rule
from sosproof.estimators.robust.envelope import Slices
from sosproof.estimators.robust.escape import first_fit
from sosproof.estimators.robust.frame import Frame
from sosproof.estimators.robust.pursuit import dependent_directions, thinned
from sosproof.estimators.robust.recovery import free_change
from sosproof.estimators.robust.rules import Cut, Filter, Rule

_ROUNDS = 3
_MAX_CUTS = 4


def large_sample_rule(A: np.ndarray, y: np.ndarray, h: int, resolution: float) -> Rule:
    """Search a whitened design, which starts with a column of ones and has h clean rows."""
    b, directions = first_fit(A, y, h, resolution)
    scale = float(robust_scale(y - A @ b))
    if scale <= resolution:
        exact = Rule(b, resolution).refitted(A, y, times=2)
        free = free_change(A, y - A @ exact.coef, resolution, len(A) - h)
        return Rule(exact.coef + free, resolution).refitted(A, y)
    count = envelope.slice_count(len(A))
    suspects = [Slices.along(A, direction, count) for direction in directions]
    weights = (np.abs(y - A @ b) < 4 * scale).astype(float)
    frame = Frame.of(A, weights)
    rows = thinned(A)
    few = A[rows]
    for done in range(_ROUNDS + 2):
        u = (y[rows] - few @ b) / scale
        V = dependent_directions(few @ frame.map, weights[rows] * frame.weights(few), u)
        suspects += [Slices.along(A, frame.map @ v, count) for v in V]
        # Each round starts again from all rows, so that an early mistake is undone.
        cuts, suspects, weights, scale = _cut_down(A, y, b, scale, suspects)
        frame = Frame.of(A, weights)
        found = Filter(b, max(scale, resolution), cuts, frame).refitted(A, y)
        free = free_change(A, y - A @ found.coef, found.scale, len(A) - h)
        moved, b = robust_scale(A @ (found.coef - b)), found.coef + free
        settled = moved < 0.1 * scale and (done or not suspects)
        if (settled or done >= _ROUNDS - 1) and np.abs(A @ free).max() < scale:
            break
    return choose_rule(A, y, found, 1 - h / len(A))


def _cut_down(
    A: np.ndarray, y: np.ndarray, b: np.ndarray, scale: float, suspects: list[Slices]
) -> tuple[tuple[Cut, ...], list[Slices], np.ndarray, float]:
    """Cut along the most telling suspects in turn, and last in the residuals as a whole.

    Returns the cuts, the suspects that were used, the weights and the noise's deviation.
    """
    weights, cuts = np.ones(len(A)), []
    used: list[Slices] = []
    # The pursuit has fitted a direction to the noise too, so more columns need more evidence.
    threshold = envelope.SIGNIFICANT + A.shape[1] / 10
    while True:
        u = (y - A @ b) / scale
        unused = [s for s in suspects if s not in used and len(used) < _MAX_CUTS]
        evidence = [envelope.dependence(slices, u, weights) for slices in unused]
        last = max(evidence, default=0) < threshold
        slices = Slices.along(A, 0 * b, 1) if last else unused[np.argmax(evidence)]
        line = envelope.best_line(slices, u, weights)
        b = b + scale * line.slope * slices.direction
        b[0] += scale * line.intercept
        table = envelope.clean_shares(slices, (y - A @ b) / scale, weights, line.sigma)
        cuts.append(Cut(slices.direction, slices.edges, b, scale, *table))
        weights = weights * np.multiply(*cuts[-1](A, y))
        if last:
            return tuple(cuts), used, weights, scale * line.sigma
        used.append(slices)
