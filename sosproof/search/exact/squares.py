"""An exact Gram matrix as the kernel's `Square`, with a factor when that makes its check faster."""

import math
from collections.abc import Sequence

import numpy as np
from flint import fmpq_mat, fmpz_mat

from sosproof.kernel.poly import Poly
from sosproof.kernel.psd import Factor, Square, is_psd

_FACTOR_FROM = 17  # the side from which elimination is the slower test
_CLEARLY = 1e-11  # an eigenvalue, at unit diagonal, whose sign floats cannot mistake
_SURELY = 1e-9  # and one so far above their errors that the kernel is bound to accept the factor


def square_of(basis: Sequence[Poly], gram: fmpq_mat) -> Square | None:
    """zᵀGz without its zero rows, or None if G is zero or not positive semidefinite."""
    rows = gram.tolist()
    used = [n for n, row in enumerate(rows) if any(row)]
    if not used or any(rows[n][n] <= 0 for n in used):
        return None
    if len(used) < len(rows):
        gram = fmpq_mat([[rows[i][j] for j in used] for i in used])
    square = Square(tuple(basis[n] for n in used), gram)
    if len(used) >= _FACTOR_FROM:
        matrix = np.array([float(entry) for entry in gram.entries()]).reshape(len(used), -1)
        least = least_eigenvalue(matrix)
        if least < -_CLEARLY:
            return None
        if least > 0 and (factor := _factor(matrix, least)):
            spread = matrix.diagonal().max() / matrix.diagonal().min()
            if least > _SURELY * math.sqrt(spread) or is_psd(gram, factor):
                return Square(square.basis, gram, factor)
    return square if is_psd(gram) else None


def least_eigenvalue(matrix: np.ndarray) -> float:
    """The least eigenvalue once the diagonal is scaled to ±1."""
    size = np.sqrt(np.abs(matrix.diagonal()))
    size[size == 0] = size.max() or 1.0
    return float(np.linalg.eigvalsh(matrix / size / size[:, None])[0])


def _factor(matrix: np.ndarray, least: float) -> Factor | None:
    """L with G − LLᵀ near (least/2)·diag(G), on a grid fine enough to keep that dominant."""
    diagonal = matrix.diagonal()
    try:
        lower = np.linalg.cholesky(matrix - np.diag(least / 2 * diagonal))
    except np.linalg.LinAlgError:
        return None
    grid = least * diagonal.min() / (4 * len(matrix) * math.sqrt(diagonal.max()))
    shift = max(0, math.ceil(-math.log2(grid)))
    rows = np.rint(np.ldexp(lower, shift)).tolist()
    return Factor(fmpz_mat([[int(entry) for entry in row] for row in rows]), shift)
