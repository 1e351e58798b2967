"""The filter: find a direction that gives outliers away, cut them down to the envelope, repeat."""

import numpy as np

from sosproof.estimators.linear import robust_scale
from sosproof.estimators.robust import envelope
from sosproof.estimators.robust.envelope import Noise
from sosproof.estimators.robust.evidence import threshold
from sosproof.estimators.robust.frame import Frame
from sosproof.estimators.robust.pursuit import dependent_directions, thinned
from sosproof.estimators.robust.recovery import free_change
from sosproof.estimators.robust.rules import Cut, Filter
from sosproof.estimators.robust.slices import Slices, slice_count

_ROUNDS = 3
_MAX_CUTS = 4


def filtered(
    A: np.ndarray, y: np.ndarray, b: np.ndarray, directions: np.ndarray, noise: Noise, h: int
) -> Filter:
    """Filter from the model b, which must not fit exactly, starting with the given directions."""
    scale, count, rows = float(robust_scale(y - A @ b)), slice_count(len(A)), thinned(A)
    suspects = Slices.along(A, directions, count)
    for done in range(_ROUNDS + 2):
        # Each round starts again from all rows, so that an early mistake is undone.
        cuts, suspects, weights, scale = _cut_down(A, y, b, scale, suspects, noise)
        frame = Frame.of(A, weights)
        found = Filter(b, scale, cuts, frame).refitted(A, y)
        free = free_change(A, y - A @ found.coef, scale, len(A) - h)
        moved, b = robust_scale(A @ (found.coef - b)), found.coef + free
        settled = moved < 0.1 * scale and (done or not suspects)
        if (settled or done >= _ROUNDS - 1) and np.abs(A @ free).max() < scale:
            break
        few, u = A[rows], (y[rows] - A[rows] @ b) / scale
        V = dependent_directions(few @ frame.map, weights[rows] * frame.weights(few), u)
        suspects += Slices.along(A, V @ frame.map.T, count)
    return found


def _cut_down(
    A: np.ndarray, y: np.ndarray, b: np.ndarray, scale: float, suspects: list[Slices], noise: Noise
) -> tuple[tuple[Cut, ...], list[Slices], np.ndarray, float]:
    """Cut along the most telling suspects in turn, and last in the residuals as a whole.

    Returns the cuts, the suspects that were used, the weights and the noise's deviation.
    """
    weights, cuts = np.ones(len(A)), []
    used: list[Slices] = []
    u = (y - A @ b) / scale
    while True:
        unused = [s for s in suspects if s not in used and len(used) < _MAX_CUTS]
        evidence = noise.evidence(unused, u, weights) if unused else np.zeros(1)
        last = evidence.max() < threshold(A)
        slices = Slices.whole(A) if last else unused[evidence.argmax()]
        line = envelope.best_line(slices, u, weights, noise)
        b = b + scale * line.slope * slices.direction
        b[0] += scale * line.intercept
        u = (y - A @ b) / scale
        shares, trust = envelope.clean_shares(slices, u, weights, noise, line.sigma)
        cuts.append(Cut(slices.direction, slices.edges, b, scale, shares, trust))
        weights = weights * np.multiply(*cuts[-1](A, y))
        if last:
            return tuple(cuts), used, weights, scale * line.sigma
        used.append(slices)
