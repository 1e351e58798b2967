"""Rounding a large interior point without a large linear system.

The residual is divided by the columns as by a Gröbner basis: its highest monomial is cancelled with
a column that leads with it. Only the few monomials that lead no column need a dense system.
"""

import math
from functools import cache

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import linalg, sparse
from scipy.sparse.linalg import spsolve_triangular

from sosproof.algebra.rewriting import graded
from sosproof.search.exact.rounding import Exact, accepted
from sosproof.search.points.snap import simplest
from sosproof.search.relaxations.relaxation import Relaxation
from sosproof.threads import one_thread

_MOST_ENTRIES = 5_000_000  # in the dense system, before its columns are chosen


@one_thread("scipy")
def round_by_degree(relaxation: Relaxation, x: np.ndarray, bound: fmpq, bits: int) -> Exact | None:
    """An exact solution near a well interior x, with the first unknown held at `bound`."""
    monomials = [m or () for _, m in relaxation.equations.rows]
    keys = [graded(monomials[row]) for row in relaxation.rows.tolist()]
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__), int)
    matrix, rows = relaxation.sdp.A[order][:, 1:].tocsc(), relaxation.rows[order]
    leads, leading = _leading_columns(matrix)

    shift = bits - math.frexp(np.abs(x[1:]).max(initial=0))[1]
    unit = fmpq(2) ** -shift
    exact = [bound, *(unit * n for n in np.rint(np.ldexp(x[1:], shift)).astype(int).tolist())]
    left, column = relaxation.residual(exact), cache(relaxation.column)

    def move(position: int, change: fmpq) -> None:
        exact[position] += change
        for row, c in column(position).items():
            left[row] -= change * c

    def divide() -> None:
        for row, n in zip(rows[leads][::-1].tolist(), leading[::-1].tolist(), strict=True):
            if left[row] and (c := column(n + 1).get(row)):
                move(n + 1, left[row] / c)

    divide()
    if any(left):
        for n, change in _cancelling(matrix, leads, leading, [left[row] for row in rows.tolist()]):
            move(n + 1, change)
        divide()
    return None if any(left) else accepted(relaxation, exact)


def _leading_columns(matrix: sparse.csc_array) -> tuple[np.ndarray, np.ndarray]:
    """The rows in which some column ends, and for each the column that it dominates most."""
    matrix.sort_indices()
    used = np.flatnonzero(np.diff(matrix.indptr))
    last = matrix.indptr[used + 1] - 1
    merits = np.abs(matrix.data[last]) / abs(matrix).sum(axis=0)[used]
    by_merit = np.argsort(-merits, kind="stable")
    leads, first = np.unique(matrix.indices[last][by_merit], return_index=True)
    return leads, used[by_merit[first]]


def _cancelling(
    matrix: sparse.csc_array, leads: np.ndarray, leading: np.ndarray, left: list[fmpq]
) -> list[tuple[int, fmpq]]:
    """Multiples of columns whose remainders add up to the remainder `left`.

    The remainders are found in floats and read as fractions. A misreading only leaves a residual.
    """
    others = np.setdiff1d(np.arange(matrix.shape[0]), leads)
    if not 0 < len(others) * matrix.shape[1] <= _MOST_ENTRIES:
        return []
    above, below = matrix[leads], matrix[others]
    weights = spsolve_triangular(above[:, leading].T, below[:, leading].T.toarray())
    remainders = below.T.toarray() - above.T @ weights
    _, ranked, rank, _ = linalg.lapack.dpstrf(remainders.T @ remainders, tol=1e-7)
    if not rank:
        return []
    kept = ranked[:rank] - 1
    # Pivoting prefers short columns, since a long one disturbs many entries.
    lengths = np.diff(matrix.indptr)[:, None] + 1.0
    places = linalg.lu(remainders[:, kept] / lengths**2, p_indices=True, check_finite=False)[0]
    chosen = np.argsort(places)[:rank]
    values, inverse = np.unique(remainders[np.ix_(chosen, kept)].T.round(11), return_inverse=True)
    read = [simplest(value, 1e-9) for value in values.tolist()]
    system = fmpq_mat(rank, rank, [read[n] for n in inverse.ravel().tolist()])
    try:
        changes = system.solve(fmpq_mat([[left[row]] for row in others[kept].tolist()]))
    except ZeroDivisionError:
        return []
    return [*zip(chosen.tolist(), changes.entries(), strict=True)]
