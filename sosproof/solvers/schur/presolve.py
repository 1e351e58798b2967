"""Bring an SDP to the form that the method needs: no free scalars, and independent unit rows."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from sosproof.solvers.sdp import SDP, Answer, Cone

_NEGLIGIBLE = 1e-13  # relative to the terms that cancelled
_INCONSISTENT = 1e-9


@dataclass(frozen=True, eq=False)
class Presolved:
    """A smaller SDP, and the linear maps that lift its points back."""

    original: SDP
    sdp: SDP
    combination: sparse.csr_array  # each new row as a combination of the original rows
    shift: np.ndarray  # a dual point that prices the free scalars
    pivot_rows: np.ndarray
    pivot_columns: np.ndarray
    inverse: np.ndarray  # of A[pivot_rows, pivot_columns]

    def lift(self, answer: Answer) -> Answer:
        """The same answer about the original problem. The pivot rows determine the free scalars."""
        original, x, y = self.original, None, None
        weight = 1.0 if answer.solved else 0.0  # a ray has no constant part
        if answer.x is not None:
            x = np.concatenate([np.zeros(original.cone.free), answer.x])
            missing = weight * original.b - original.A @ x
            x[self.pivot_columns] = self.inverse @ missing[self.pivot_rows]
        if answer.y is not None:
            y = self.combination.T @ answer.y + weight * self.shift
        return Answer(original, answer.status, x, y, answer.solver, answer.iterations)


def presolve(sdp: SDP) -> Presolved | Answer:
    """The reduced problem, or the answer if linear algebra alone finds a ray."""
    free, count = sdp.cone.free, len(sdp.b)
    matrix = sparse.csr_array(sdp.A, dtype=float)
    unit = sparse.diags_array(1 / _nonzero(_row_norms(matrix)), format="csr")
    rows, columns = _pivots(unit @ matrix[:, :free])
    inverse = np.linalg.inv(matrix[rows][:, columns].toarray())
    shift = np.zeros(count)
    shift[rows] = inverse.T @ sdp.c[columns]
    cost = sdp.c - matrix.T @ shift

    others = np.setdiff1d(np.arange(count), rows)
    identity = sparse.eye_array(count, format="csr")
    multiples = matrix[others][:, columns] @ sparse.csr_array(_cleaned(inverse))
    combination = unit[others][:, others] @ (identity[others] - multiples @ identity[rows])
    reduced = combination @ matrix[:, free:]
    reduced.data[np.abs(reduced.data) < _NEGLIGIBLE] = 0.0
    reduced.eliminate_zeros()
    unit = sparse.diags_array(1 / _nonzero(_row_norms(reduced)), format="csr")
    reduced, combination = unit @ reduced, unit @ combination

    kept, relations = _independent_rows(reduced)
    b = combination @ sdp.b
    clash = relations @ b
    if np.abs(clash).max(initial=0) > _INCONSISTENT * np.abs(sdp.b).max(initial=0) and (
        np.abs(clash).max() > _INCONSISTENT * np.abs(b).max()
    ):
        return Answer(sdp, "infeasible", y=combination.T @ (relations.T @ clash), solver="SCHUR")
    smaller = SDP(Cone(0, sdp.cone.nonneg, sdp.cone.psd), reduced[kept], b[kept], cost[free:])
    if np.abs(cost[:free]).max(initial=0) > _INCONSISTENT * np.abs(sdp.c).max(initial=0):
        ray = np.concatenate([-cost[:free], np.zeros(smaller.cone.size)])
        ray[columns] -= inverse @ (matrix @ ray)[rows]
        return Answer(sdp, "unbounded", x=ray, solver="SCHUR")
    return Presolved(sdp, smaller, combination[kept], shift, rows, columns, inverse)


def _pivots(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of a well-conditioned square submatrix of full rank."""
    # A row with a single, sizeable entry settles its column at no cost in sparsity.
    single = np.flatnonzero(np.diff(matrix.indptr) == 1)
    single = single[np.abs(matrix.data[matrix.indptr[single]]) > 0.03]
    settled, first = np.unique(matrix.indices[matrix.indptr[single]], return_index=True)
    rest = np.setdiff1d(np.arange(matrix.shape[1]), settled)
    rows, columns = _dense_pivots(matrix[:, rest])
    return np.concatenate([single[first], rows]), np.concatenate([settled, rest[columns]])


def _dense_pivots(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    used = np.flatnonzero(np.diff(matrix.indptr))
    if not len(used):
        return used, used
    dense = matrix[used].toarray()
    dense /= _nonzero(np.linalg.norm(dense, axis=0))
    triangular, order = linalg.qr(dense, mode="r", pivoting=True, check_finite=False)
    columns = order[: np.count_nonzero(np.abs(triangular.diagonal()) > 1e-11)]
    _, order = linalg.qr(dense[:, columns].T, mode="r", pivoting=True, check_finite=False)
    return used[order[: len(columns)]], columns


def _independent_rows(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """A basis among unit rows, and the combinations of rows that vanish."""
    count = matrix.shape[0]
    # A row that has a column to itself takes part in no relation.
    alone = np.bincount(matrix.indices, minlength=matrix.shape[1]) == 1
    doubtful = np.flatnonzero(abs(matrix) @ alone < 1e-6)
    if not len(doubtful):
        return np.arange(count), np.zeros((0, count))
    rows = matrix[doubtful]
    rows = rows.toarray() if rows.nnz > 0.05 * np.prod(rows.shape) else rows
    gram = rows @ rows.T
    gram = gram.toarray() if sparse.issparse(gram) else gram
    factor, order, rank, _ = linalg.lapack.dpstrf(gram, tol=_NEGLIGIBLE)
    basis, spare = np.split(doubtful[order - 1], [rank])
    relations = np.zeros((len(spare), count))
    relations[np.arange(len(spare)), spare] = 1.0
    if rank and len(spare):
        relations[:, basis] = -linalg.solve_triangular(factor[:rank, :rank], factor[:rank, rank:]).T
    return np.setdiff1d(np.arange(count), spare), relations


def _cleaned(matrix: np.ndarray) -> np.ndarray:
    """Zeros in place of rounding noise, so that products stay sparse."""
    size = np.abs(matrix)
    return np.where(size > 1e-15 * size.max(axis=0, initial=0), matrix, 0.0)


def _row_norms(matrix: sparse.csr_array) -> np.ndarray:
    return np.sqrt(matrix.power(2).sum(axis=1))


def _nonzero(norms: np.ndarray) -> np.ndarray:
    return np.where(norms > 0, norms, 1.0)
