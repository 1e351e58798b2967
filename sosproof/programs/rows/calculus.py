"""Exact linear algebra and derivatives on the coefficient vectors of `forms`."""

import numpy as np
from flint import fmpq_mat

from sosproof.programs.rows.forms import derivatives, powers, products


def matrix(array: np.ndarray) -> fmpq_mat:
    return fmpq_mat(*array.shape, array.ravel().tolist())


def echelon(array: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """The non-zero rows of the reduced row echelon form, and their pivot columns."""
    reduced, rank = matrix(array).rref()
    rows = np.array(reduced.tolist(), dtype=object).reshape(array.shape)[:rank]
    return rows, [int(np.flatnonzero(row)[0]) for row in rows]


def expansion(polynomial: np.ndarray, degree: int, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the Hessian at w."""
    first = derivatives(polynomial, len(w), degree)
    second = derivatives(first, len(w), max(degree - 1, 0))
    return first @ powers(w, max(degree - 1, 0)), second @ powers(w, max(degree - 2, 0))


def solve_linear(equations: np.ndarray, w: np.ndarray) -> np.ndarray:
    """w, with as few entries changed as it takes to satisfy equations·(1, w) = 0, if any can."""
    rows, pivots = echelon(np.roll(equations, -1, axis=1))
    if not pivots or pivots[-1] == len(w):
        return w
    solved = w.copy()
    solved[pivots] -= rows[:, :-1] @ w + rows[:, -1]
    return solved


def newton_step(polynomial: np.ndarray, degree: int, w: np.ndarray) -> np.ndarray:
    """One exact Newton step."""
    gradient, hessian = expansion(polynomial, degree, w)
    return solve_linear(np.column_stack([gradient - hessian @ w, hessian]), w)


def quadratic_gram(quadratic: np.ndarray, variables: int) -> fmpq_mat:
    """G such that the quadratic is (1, w)·G·(1, w)."""
    table = products(variables, 1, 1)
    return matrix((quadratic / np.bincount(table.ravel()))[table])
