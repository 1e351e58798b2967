"""The SDP behind hypercontractivity: the least top eigenvalue among a form's Gram matrices.

Douglas–Rachford splitting alternates between clipping the top of the spectrum and restoring the
form. Every iterate is a Gram matrix of the form, so stopping early still gives a bound.
"""

import time
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sosproof.estimators.hyper.sphere import SphereForm
from sosproof.progress import track
from sosproof.threads import one_thread

MAX_STEPS = 1000
CLIPPED_MASS = 8.0  # of the spectrum in one step, as a multiple of the form's maximum
OVER_RELAXATION = 1.6
REVIEW_EVERY = 10  # steps between looks at the dual side
_LARGE = 150  # the side from which SciPy's single precision and partial spectra repay its import
_HUGE = 800  # and from which its eigenvalue solver gains from threads

Status = Literal["converged", "time_limit", "stalled"]


@dataclass(frozen=True)
class Relaxed:
    """attained = p(point) ≤ floor ≤ the SDP's value ≤ λmax(gram), up to rounding."""

    point: np.ndarray
    attained: float
    floor: float
    gram: np.ndarray
    status: Status


def relax(form: SphereForm, starts: np.ndarray, tol: float, deadline: float) -> Relaxed:
    """Bring the top eigenvalue within 1 + tol of the SDP's value, or stop at the deadline."""
    side = len(form.matrix)
    with nullcontext() if side < _LARGE else one_thread("scipy" if side < _HUGE else "numpy"):
        return _split(form, starts, tol, deadline)


def _split(form: SphereForm, starts: np.ndarray, tol: float, deadline: float) -> Relaxed:
    values, points = form.peaks(starts)
    attained, point = float(values[0]), points[0]
    floor = attained
    T = form.matrix.astype(np.float32 if tol >= 2e-3 else np.float64)
    identity = np.eye(len(T), dtype=T.dtype)
    uniform = form.symmetrise(identity)  # the moments of the uniform measure, up to a factor
    # The splitting's state is gram + offset: a Gram matrix of the form plus a symmetric tensor.
    gram, offset = T + floor * (identity - uniform), np.zeros_like(T)
    best, level = gram, top_eigenvalue(gram)
    for step in track(range(1, MAX_STEPS + 1), "bounding the moments"):
        if level <= (1 + tol) * floor or time.monotonic() >= deadline:
            break
        root = _excess(gram + offset, floor)
        excess = root @ root.T
        moments = form.symmetrise(excess)
        gram = gram - OVER_RELAXATION * (excess - moments)
        offset += OVER_RELAXATION * (moments - offset)
        if (top := top_eigenvalue(gram)) < level:
            best, level = gram, top
        if step % REVIEW_EVERY == 0 and excess.any():
            values, points = form.peaks(form.unlift(root[:, -16:]))
            if values[0] > attained:
                attained, point = float(values[0]), points[0]
            floor = max(floor, attained, _dual_value(T, moments, uniform))
    late: Status = "time_limit" if time.monotonic() >= deadline else "stalled"
    status: Status = "converged" if level <= (1 + tol) * floor else late
    best = best.astype(float)
    return Relaxed(point, attained, floor, best + form.matrix - form.symmetrise(best), status)


def top_eigenvalue(matrix: np.ndarray) -> float:
    """The largest eigenvalue of a symmetric matrix."""
    if len(matrix) < _LARGE:
        return float(np.linalg.eigvalsh(matrix)[-1])
    from scipy.linalg import eigh

    # Asking LAPACK for one eigenvalue by its index can fail when many are equal.
    return float(eigh(matrix, eigvals_only=True, check_finite=False)[-1])


def _excess(matrix: np.ndarray, floor: float) -> np.ndarray:
    """R such that matrix − RRᵀ is the proximal point of max(λmax, floor)."""
    if len(matrix) < _LARGE:
        values, vectors = np.linalg.eigh(matrix)
    else:
        from scipy.linalg import eigh

        values, vectors = eigh(matrix, subset_by_value=(floor, np.inf), check_finite=False)
    cuts = (np.cumsum(values[::-1]) - CLIPPED_MASS * floor) / np.arange(1, len(values) + 1)
    cut = float(cuts.max(initial=floor))
    return vectors[:, values > cut] * np.sqrt(values[values > cut] - cut)


def _dual_value(T: np.ndarray, moments: np.ndarray, uniform: np.ndarray) -> float:
    """The form's value under `moments`, plus enough of `uniform` to be a pseudo-expectation."""
    root = np.linalg.inv(np.linalg.cholesky(uniform))
    mixed = moments + max(0, top_eigenvalue(-root @ moments @ root.T)) * uniform.astype(float)
    return float(np.vdot(mixed, T) / np.trace(mixed))
