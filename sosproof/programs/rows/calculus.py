"""Exact linear algebra and derivatives on the coefficient vectors of `forms`."""

from itertools import product

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.programs.rows.forms import array, derivatives, matrix, powers, products, zeros


def echelon(table: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """The non-zero rows of the reduced row echelon form, and their pivot columns."""
    reduced, rank = matrix(table).rref()
    rows = array(reduced)[:rank]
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


def onto_quadric(quadratic: np.ndarray, w: np.ndarray) -> list[np.ndarray]:
    """Exact zeros near w, an approximate one, if the quadratic has a zero on an axis.

    The line from a rational zero p through w meets the quadric again at a rational point.
    """
    gram, found = array(quadratic_gram(quadratic, len(w))), []
    for j, sign in product(range(1, len(gram)), (1, -1)):
        a, b, c = gram[j, j], gram[0, j], gram[0, 0]
        if not a or (square := b * b - a * c) < 0 or not (square.p * square.q).is_square():
            continue
        p = zeros(len(gram))
        p[0], p[j] = fmpq(1), (sign * fmpq((square.p * square.q).isqrt(), square.q) - b) / a
        step = np.append(1, w) - p
        if curvature := step @ gram @ step:
            found.append((p - 2 * (p @ gram @ step) / curvature * step)[1:])
    return found


def quadratic_gram(quadratic: np.ndarray, variables: int) -> fmpq_mat:
    """G such that the quadratic is (1, w)·G·(1, w)."""
    table = products(variables, 1, 1)
    return matrix((quadratic / np.bincount(table.ravel()))[table])
