"""Swap primal and dual when the equalities leave fewer degrees of freedom than they number.

The Gram matrix of a quadratic form is fixed but for its diagonal, for example. If each row has a
column to itself, the solutions of A x = b are x₀ − N z with N as sparse as A, and z is the dual
point of an SDP with one equality for each column of N.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sosproof.solvers.sdp import SDP, Answer, Status

_SWAPPED: dict[Status, Status] = {"infeasible": "unbounded", "unbounded": "infeasible"}


@dataclass(frozen=True, eq=False)
class Dualised:
    """The SDP whose primal point is the original's dual slack."""

    original: SDP
    sdp: SDP
    particular: np.ndarray  # x₀
    null_space: sparse.csr_array  # N
    right_inverse: sparse.csr_array  # of A

    def lift(self, answer: Answer) -> Answer:
        """The same answer, about the original problem."""
        status = _SWAPPED.get(answer.status, answer.status)
        x = y = None
        weight = 1.0 if answer.solved else 0.0  # a ray has no constant part
        if answer.y is not None:
            x = weight * self.particular - self.null_space @ answer.y
        if answer.x is not None:
            slack = self.sdp.cone.multiplicity * answer.x
            y = self.right_inverse.T @ (weight * self.original.c - slack)
        return Answer(self.original, status, x, y, answer.solver, answer.iterations)


def fewest_equalities(sdp: SDP) -> int:
    """How many equalities the method will work with."""
    count, free = len(sdp.b), sdp.cone.free
    direct, swapped = max(count - free, 0), max(sdp.cone.size - count, 0)
    if direct < 150 or swapped > 0.6 * direct:
        return direct
    return swapped if len(_own_columns(sparse.csr_array(sdp.A)[:, free:])[0]) >= direct else direct


def dualise(sdp: SDP) -> Dualised | None:
    """The swapped problem, if that is the smaller. The SDP has no free scalars."""
    if fewest_equalities(sdp) == len(sdp.b):
        return None
    matrix, cone = sparse.csr_array(sdp.A), sdp.cone
    rows, columns, values = _own_columns(matrix)
    inverse = sparse.csr_array((1 / values, (columns, rows)), shape=matrix.shape[::-1])
    others = np.setdiff1d(np.arange(cone.size), columns)
    null_space = (sparse.eye_array(cone.size, format="csr") - inverse @ matrix)[:, others]
    particular = inverse @ sdp.b
    equalities = null_space.T @ sparse.diags_array(cone.multiplicity)
    swapped = SDP(cone, equalities, null_space.T @ sdp.c, cone.multiplicity * particular)
    return Dualised(sdp, swapped, particular, null_space, inverse)


def _own_columns(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row that has one, a sizeable entry that is alone in its column."""
    entries = matrix.tocoo()
    alone = np.bincount(entries.col, minlength=matrix.shape[1])[entries.col] == 1
    largest = abs(matrix).max(axis=1).toarray().ravel()
    usable = np.flatnonzero(alone & (np.abs(entries.data) > 1e-2 * largest[entries.row]))
    rows, first = np.unique(entries.row[usable], return_index=True)
    return rows, entries.col[usable[first]], entries.data[usable[first]]
