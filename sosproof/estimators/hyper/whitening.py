"""Whitening from an exact Gram matrix, to whatever precision its conditioning needs."""

import numpy as np
from flint import fmpq, fmpq_mat

_ACCURACY = 1e-9
_RIDGE = 1e-13
_BITS = 40  # that each entry keeps, relative to the length of its column of data


def to_exact(matrix: np.ndarray) -> fmpq_mat:
    """A float matrix's exact value."""
    return fmpq_mat([[fmpq(*entry.as_integer_ratio()) for entry in row] for row in matrix.tolist()])


def to_float(matrix: fmpq_mat) -> np.ndarray:
    """The nearest float matrix."""
    return np.array([[int(entry.p) / int(entry.q) for entry in row] for row in matrix.tolist()])


def log2(value: fmpq) -> int:
    """The binary logarithm of |value|, give or take 1."""
    return value.p.bit_length() - value.q.bit_length()


def diagonal(entries: list[fmpq]) -> fmpq_mat:
    """The diagonal matrix with these entries."""
    matrix = fmpq_mat(len(entries), len(entries))
    for n, entry in enumerate(entries):
        matrix[n, n] = entry
    return matrix


def independent_columns(gram: fmpq_mat) -> list[int]:
    """The columns that are not exactly a linear combination of earlier ones."""
    reduced, rank = gram.rref()
    return [next(j for j, entry in enumerate(row) if entry) for row in reduced.tolist()[:rank]]


def whiten(gram: fmpq_mat) -> fmpq_mat:
    """An upper triangular W, with a column for each independent one, such that WᵀGW ≈ I.

    A round of Cholesky in floats gains up to 13 digits of conditioning, and the next round starts
    from the exact result. So columns that differ only in their last bits still come apart.
    """
    columns, size = independent_columns(gram), gram.nrows()
    W = to_exact(np.eye(size)[:, columns])
    units = [fmpq(2) ** (-_BITS - log2(gram[j, j]) // 2) for j in range(size)]
    identity = np.eye(len(columns))
    while True:
        S = W.transpose() * gram * W
        scale = diagonal([fmpq(2) ** -int(log2(S[n, n]) / 2) for n in range(len(columns))])
        balanced = to_float(scale * S * scale)
        if scale == to_exact(identity) and np.abs(balanced - identity).max() < _ACCURACY:
            return W
        root = np.linalg.cholesky(balanced + _RIDGE * len(columns) * identity, upper=True)
        rows = zip((W * scale * to_exact(np.linalg.inv(root))).tolist(), units, strict=True)
        W = fmpq_mat([[(entry / unit).floor() * unit for entry in row] for row, unit in rows])
