"""A few preconditioned L-BFGS steps, from gradients alone.

SciPy's L-BFGS takes no preconditioner and no single precision, and it compares function values,
whose rounding hides the last digits of progress.
"""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg.blas import get_blas_funcs

_MEMORY = 5
_BACKTRACKS = 20


def descend(
    gradient: Callable[[np.ndarray], np.ndarray], point: np.ndarray, curvature: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield iterates until none improves. `curvature` estimates the Hessian's diagonal."""
    axpy, dot = get_blas_funcs(("axpy", "dot"), (point,))
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)
    slope, inverse, gain = gradient(point), 1 / curvature, 1.0
    while True:
        step, weights = -slope, []
        for moved, turned, product in reversed(history):
            weights.append(dot(moved, step) / product)
            axpy(turned, step, a=-weights[-1])
        step *= gain * inverse
        for (moved, turned, product), weight in zip(history, reversed(weights), strict=True):
            axpy(moved, step, a=weight - dot(turned, step) / product)

        for _ in range(_BACKTRACKS):
            fall = -dot(slope, step)
            if not fall > 0:
                return
            trial = point + step
            new_slope = gradient(trial)
            rise = dot(new_slope, step)
            if rise <= 0.9 * fall:  # on a parabola, this is Armijo's condition
                break
            step *= max(0.1, fall / (fall + rise))
        else:
            return

        turned = new_slope - slope
        product, length = dot(step, turned), dot(turned, turned * inverse)
        if product > 0 and length > 0:
            history.append((step, turned, product))
            gain = product / length
        point, slope = trial, new_slope
        yield point
