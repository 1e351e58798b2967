"""Choosing the rows to certify on: cut the tails along the worst fourth-moment directions.

Everything here is floating point and only proposes. A poor choice costs radius, never soundness.
"""

import math
import time
from dataclasses import dataclass

import numpy as np

from sosproof.estimators.hyper.sphere import SphereForm
from sosproof.progress import track

MAX_ROUNDS = 80
PATIENCE = 4  # rounds without a better radius
DIRECTIONS = 48  # tails looked at in one round


def retained_share(eta: float, kappa: float) -> float:
    """The trimming lemma's λ: the share of a mean square left after any η of the rows are lost."""
    return 1 - eta - math.sqrt(eta * (1 - eta) * max(kappa - 1, 0)) if eta * kappa < 1 else 0.0


@dataclass(frozen=True)
class Trial:
    """Some kept rows, and what a certificate on them would give."""

    kept: np.ndarray  # a mask
    whitening: np.ndarray
    slabs: np.ndarray  # columns v; every kept row a has |⟨v, a⟩| ≤ 1
    load: float  # η·κ, which must be below 1
    radius: float

    def reach(self, joint: np.ndarray) -> np.ndarray:
        """The largest size of each column among the kept rows, and last their largest length."""
        return self._sizes(joint[self.kept]).max(axis=0)

    def admits(self, joint: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """Which further rows to keep: those in every slab and within `reach`."""
        inside = (np.abs(joint @ self.slabs) <= 1).all(axis=1)
        return inside & (self._sizes(joint) <= reach).all(axis=1)

    def _sizes(self, joint: np.ndarray) -> np.ndarray:
        return np.column_stack([np.abs(joint), np.linalg.norm(joint @ self.whitening, axis=1)])


def select(
    joint: np.ndarray, kept: np.ndarray, lost: float, mse: float, deadline: float
) -> Trial | None:
    """The best subset of `kept` found, or None if these rows do not determine the coefficients.

    `joint` holds the design and, last, the residuals. A model may ignore `lost` of its rows.
    """
    best, stale = None, 0
    slabs = np.empty((joint.shape[1], 0))
    for _ in track(range(MAX_ROUNDS), "choosing rows"):
        rows = joint[kept]
        whitening, determined = _whitening(rows)
        # A far row can hide the rank at first. Later, a lost rank is lost for good.
        if not whitening.size or (best is not None and not determined):
            break
        Z = rows @ whitening
        values, points = _tails(Z)
        if determined:
            eta = lost / len(Z)
            radius = _radius(rows, Z, mse * (len(joint) - lost) / len(Z), eta, values[0])
            trial = Trial(kept, whitening, slabs, eta * values[0], radius)
            if best is None or (trial.radius, trial.load) < (best.radius, best.load):
                best, stale = trial, 0
            stale += math.isfinite(best.radius)
        if stale > PATIENCE or time.monotonic() >= deadline:
            break
        cuts = _cuts(Z, values, points)
        kept = kept.copy()
        kept[kept] = (np.abs(Z @ cuts) <= 1).all(axis=1)
        slabs = np.column_stack([slabs, whitening @ cuts])
        if not _smallest(len(joint), lost) <= kept.sum() < len(Z):
            break
    return best


def _smallest(rows: int, lost: float) -> float:
    """A guarantee speaks of the kept rows, so they stay a majority, and most of those it trusts."""
    return max(rows / 2, 0.9 * rows - 2 * lost)


def _whitening(rows: np.ndarray) -> tuple[np.ndarray, bool]:
    """A map that whitens the rows on their span, and whether the design has full rank there."""
    size = np.abs(rows).max(axis=0)
    size[size == 0] = 1
    R = np.asarray(np.linalg.qr(rows / size, mode="r"))
    _, singular, Vt = np.linalg.svd(R, full_matrices=False)
    span = singular > 1e-13 * singular[0]
    determined = np.linalg.matrix_rank(R[:, :-1], rtol=1e-13) == rows.shape[1] - 1
    return Vt[span].T / singular[span] / size[:, None] * math.sqrt(len(rows)), bool(determined)


def _tails(Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Kurtoses and directions of whitened rows, the worst first."""
    form = SphereForm.of_rows(Z.astype(np.float32), 2)
    far = Z[np.argsort(-np.einsum("ij,ij->i", Z, Z))[:DIRECTIONS]]
    starts = np.vstack([far[far.any(axis=1)], np.eye(Z.shape[1])])
    values, points = form.climb(starts, 20)
    return values.astype(float), points.astype(float)


def _radius(rows: np.ndarray, Z: np.ndarray, budget: float, eta: float, kappa: float) -> float:
    """The radius on these rows, if they may hold `budget` of a model's mean squared residual."""
    share = retained_share(eta, 1.01 * kappa)
    if share <= 0:
        return math.inf
    reduced = Z.T @ rows / len(rows)
    size = np.abs(reduced[:, :-1]).max(axis=0)
    basis = np.linalg.qr(reduced[:, :-1] / size)[0]
    offset = math.hypot(*(basis.T @ reduced[:, -1]))  # from the fit to least squares
    total = math.hypot(*reduced[:, -1])
    room = budget / share - (total - offset) * (total + offset)
    return offset + math.sqrt(room) if room >= 0 else 0.0


def _cuts(Z: np.ndarray, values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Slabs that bring each direction's kurtosis a step below the worst, losing few rows."""
    target = 0.95 * values[0] if values[0] < 8 else 0.5 * values[0]
    cuts, left = np.empty((Z.shape[1], 0)), np.ones(len(Z), bool)
    steep = points[values > target]
    for point, along in zip(steep, np.square(steep @ Z.T), strict=True):
        squares = along[left]
        if len(squares) * (squares @ squares) <= target * squares.sum() ** 2:
            continue  # many starts reach one direction, and an earlier cut has dealt with it
        squares.sort()
        count = np.arange(1, len(squares))
        mild = count * np.cumsum(squares[:-1] ** 2) <= target * np.cumsum(squares[:-1]) ** 2
        mild &= squares[1:] > squares[:-1] * (1 + 1e-9) + 1e-18  # equal rows stay together
        if mild.any():
            edge = squares[np.flatnonzero(mild)[-1] :][:2].mean()
            cuts = np.column_stack([cuts, point / math.sqrt(edge)])
            left &= along <= edge
    return cuts
