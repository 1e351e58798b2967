"""The sparse degree-4 relaxation of least trimmed squares, written directly in cvxpy."""

from itertools import combinations_with_replacement

import cvxpy as cp
import numpy as np
from scipy import sparse


def relaxation_value(
    A: np.ndarray, y: np.ndarray, h: int, fit: np.ndarray, solver: str, **options: float
) -> float:
    """The relaxation's value as a share of the objective at `fit`, which sets the ceiling.

    It has the same help as sosproof's own solver: it is centred on the fit, and whitened.
    """
    rows, width = A.shape
    residuals = y - A @ fit
    kept = np.argsort(abs(residuals))[:h]
    unit = residuals[kept] @ residuals[kept]
    whitened = A @ np.linalg.inv(np.linalg.qr(A[kept], mode="r"))
    lines = np.column_stack([residuals / np.sqrt(unit), -whitened]) * np.sqrt(rows)

    # A monomial of degree at most d is a d-tuple over (1, u₁, ..., uₚ).
    place = {m: n for n, m in enumerate(combinations_with_replacement(range(width + 1), 4))}
    pairs = list(combinations_with_replacement(range(width + 1), 2))
    cells = np.array([[place[tuple(sorted(m + n))] for n in pairs] for m in pairs])
    shared, own = cp.Variable(len(place)), cp.Variable((rows, len(place)))

    # Entry (j, k) of Ẽ[objective·ℓ·ℓᵀ], as a linear map of the rows' moments.
    costs = np.zeros((width + 1, width + 1, rows, len(place)))
    for j, k, s, t in np.ndindex((width + 1,) * 4):
        costs[j, k, :, place[tuple(sorted((j, k, s, t)))]] += lines[:, s] * lines[:, t]
    flat = sparse.csr_array(costs.reshape((width + 1) ** 2, -1)) @ cp.vec(own, order="C")
    objective = cp.reshape(flat, (width + 1, width + 1), order="C")

    constraints = [
        shared[0] == 1,
        (cp.sum(own, axis=0) - h * shared)[cells] >> 0,
        1.001 * rows * shared[cells[: width + 1, : width + 1]] - objective >> 0,
    ]
    for row in range(rows):
        constraints += [own[row][cells] >> 0, (shared - own[row])[cells] >> 0]
    return cp.Problem(cp.Minimize(objective[0, 0]), constraints).solve(solver, **options) / rows
