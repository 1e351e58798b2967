"""Minimise ⟨C, X⟩ over correlation matrices, in the factored form of Burer and Monteiro.

With X = VVᵀ and unit rows, a step is one thin product. The multipliers y that make V stationary
are dual feasible once the least eigenvalue of C − Diag(y) is added to them, so the gap is known.
"""

import math
import time

import numpy as np

_ROUNDS, _STEPS = 80, 40


def solve_unit_diagonal(
    cost: np.ndarray, gap: float, deadline: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """V and y with C ⪰ Diag(y) and ⟨C, VVᵀ⟩ − Σy ≤ `gap`; None if that is not reached soon."""
    side = len(cost)
    diagonal = cost.diagonal()
    coupling = cost - np.diag(diagonal)
    # Some optimum has a rank r with r(r + 1)/2 ≤ side, and above that local minima are global.
    factor = _unit_rows(np.random.default_rng(0).normal(size=(side, math.isqrt(2 * side) + 2)))
    spectrum = np.linalg.eigvalsh(coupling)
    rate = 1 / max(spectrum[-1] - spectrum[0], 1e-300)  # the reciprocal of the largest curvature
    ahead, run = factor, 0
    for _ in range(_ROUNDS):
        for _ in range(_STEPS):
            pull = coupling @ ahead
            gradient = pull - np.vecdot(pull, ahead)[:, None] * ahead
            moved = _unit_rows(ahead - rate * gradient)
            velocity = moved - factor
            run = 0 if np.vdot(gradient, velocity) > 0 else run + 1  # Nesterov's, with restarts
            factor, ahead = moved, _unit_rows(moved + run / (run + 3) * velocity)
        y = np.vecdot(coupling @ factor, factor)
        least = np.linalg.eigvalsh(coupling - np.diag(y))[0]
        if -side * least <= gap:
            return factor, y + least + diagonal
        if time.monotonic() > deadline:
            break
    return None


def _unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.sqrt(np.vecdot(matrix, matrix))[:, None]
