"""The filter: find a direction that gives outliers away, cut them down to the envelope, repeat."""

from dataclasses import dataclass

import numpy as np

from sosproof.estimators.linear import WeightedFits, robust_scale
from sosproof.estimators.robust import envelope
from sosproof.estimators.robust.envelope import Slices
from sosproof.estimators.robust.escape import first_fit
from sosproof.estimators.robust.frame import Frame
from sosproof.estimators.robust.pursuit import dependent_directions

REACH = 4.5  # the largest residual, in deviations, that least squares is given
_ROUNDS = 3
_MAX_CUTS = 4
_SIGNIFICANT = 4.0


@dataclass(frozen=True, eq=False)
class Cut:
    """Weights by slice and by residual from the model `coef`. They apply to any rows."""

    direction: np.ndarray
    edges: np.ndarray
    coef: np.ndarray
    scale: float
    shares: np.ndarray
    trust: np.ndarray

    def __call__(self, A: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The share of clean rows among those like each row, and the trust in its slice."""
        index = envelope.slice_of(A @ self.direction, self.edges)
        cells = envelope.cell((y - A @ self.coef) / self.scale)
        return self.shares[index, cells], self.trust[index]


@dataclass(frozen=True, eq=False)
class Filter:
    """A fit to a sample, and the rule by which it weighs rows.

    Without cuts, the rule is least squares on all rows within `REACH` deviations.
    """

    coef: np.ndarray
    scale: float
    cuts: tuple[Cut, ...] = ()
    frame: Frame | None = None

    def weights(self, A: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.frame is None:
            return (np.abs(y - A @ self.coef) <= REACH * self.scale).astype(float)
        return self.frame.weights(A) * np.prod([np.multiply(*c(A, y)) for c in self.cuts], axis=0)

    def rejects(self, A: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The rows that lie where at least three in four are outliers."""
        return np.prod([np.ones(len(A)), *(cut(A, y)[0] for cut in self.cuts)], axis=0) < 0.25


def find_filter(A: np.ndarray, y: np.ndarray, resolution: float) -> Filter:
    """Search a whitened design, which starts with a column of ones."""
    b, directions = first_fit(A, y, resolution)
    scale = float(robust_scale(y - A @ b))
    if scale <= resolution:
        return Filter(b, resolution)
    count = envelope.slice_count(len(A))
    suspects = [Slices.along(A, direction, count) for direction in directions]
    weights = (np.abs(y - A @ b) < 4 * scale).astype(float)
    frame = Frame.of(A, weights)
    for _ in range(_ROUNDS):
        r = y - A @ b
        V = dependent_directions(A @ frame.map, weights * frame.weights(A), r / scale)
        suspects += [Slices.along(A, frame.map @ v, count) for v in V]
        # Each round starts again from all rows, so that an early mistake is undone.
        cuts, suspects, weights, scale = _cut_down(A, y, b, scale, suspects)
        frame = Frame.of(A, weights)
        step = _least_squares(A, r, weights * frame.weights(A))
        b = b + step
        if not suspects and robust_scale(A @ step) < 0.1 * scale:
            break
    return _plain_if_symmetric(A, y, Filter(b, max(scale, resolution), cuts, frame))


def _cut_down(
    A: np.ndarray, y: np.ndarray, b: np.ndarray, scale: float, suspects: list[Slices]
) -> tuple[tuple[Cut, ...], list[Slices], np.ndarray, float]:
    """Cut along the most telling suspects in turn, and last in the residuals as a whole.

    Returns the cuts, the suspects that were used, the weights and the noise's deviation.
    """
    weights, cuts, used = np.ones(len(A)), [], []
    # The pursuit has fitted a direction to the noise too, so more columns need more evidence.
    threshold = _SIGNIFICANT + A.shape[1] / 10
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


def _plain_if_symmetric(A: np.ndarray, y: np.ndarray, robust: Filter) -> Filter:
    """Prefer least squares when its residuals are symmetric all along its gap to the robust fit.

    Noise that is symmetric but not Gaussian, or whose size varies with x, then costs no efficiency.
    """
    plain = Filter(robust.coef, max(robust.scale, float(robust_scale(y - A @ robust.coef))))
    for _ in range(2):
        step = _least_squares(A, y - A @ plain.coef, plain.weights(A, y))
        plain = Filter(plain.coef + step, plain.scale)
    slices = Slices.along(A, plain.coef - robust.coef, envelope.slice_count(len(A)) // 2)
    u = (y - A @ plain.coef) / plain.scale
    symmetric = envelope.asymmetry(slices, np.where(np.abs(u) > REACH, 0, u)) < _SIGNIFICANT
    return plain if symmetric else robust


def _least_squares(A: np.ndarray, r: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return WeightedFits(A).solve(weights[None], r)[0]
