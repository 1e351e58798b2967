"""A point inside a known face of the cone, by Douglas–Rachford reflections.

When the minimisers of a problem are known, so is the null space Z of each optimal block. What is
left is a feasibility problem with an interior: A x = b, X Z = 0, and X ≻ 0 across Z. Reflections
end on it after some tens of eigendecompositions, with no Schur complement to form.
"""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack
from scipy.sparse.linalg import splu

from sosproof.solvers.sdp import SDP, symmetric
from sosproof.threads import one_thread

_MARGIN = 3e-3  # the least eigenvalue aimed for, relative to a typical one
_ROUND = 50  # iterations, after which the margin is lowered
_MEMORY = 6  # of Anderson's acceleration
_CONSISTENT = 1e-9


class NullSpace(NamedTuple):
    """The block that begins at `start` in x must vanish on these orthonormal columns."""

    start: int
    vectors: np.ndarray

    @property
    def positions(self) -> np.ndarray:
        """Where each entry of the block's matrix lies in x."""
        side = len(self.vectors)
        return symmetric(self.start + np.arange(side * (side + 1) // 2), side).astype(np.intp)


@one_thread("scipy")
def inside_face(
    sdp: SDP, blocks: Sequence[NullSpace], iterations: int, deadline: float
) -> np.ndarray | None:
    """A feasible x whose blocks have exactly these null spaces, or None if none is found soon.

    `blocks` lists every block, the non-negative scalars too. The objective is ignored.
    """
    annihilated = _products(blocks, sdp.cone.size)
    affine = _Affine(sdp, annihilated, np.concatenate([sdp.b, np.zeros(annihilated.shape[0])]))
    point = affine.solution(np.zeros(sdp.cone.size))
    if point is None:
        return None
    stacks = _stacks(blocks)
    weights = sdp.cone.multiplicity
    margin = _MARGIN * np.sqrt(weights @ point**2 / sum(len(block.vectors) for block in blocks))
    for iteration in range(iterations):
        if not iteration % _ROUND:
            accelerator = _Anderson(weights)
            margin /= 5 if iteration else 1
        feasible = affine.project(point)
        if _is_inside(feasible, stacks, margin / 10):
            return affine.solution(feasible)
        if time.monotonic() > deadline:
            break
        step = _clipped(2 * feasible - point, stacks, margin) - feasible
        point = accelerator.next(point, step)
    return None


@one_thread("scipy")
def way_inside(sdp: SDP, blocks: Sequence[NullSpace]) -> np.ndarray | None:
    """A direction d with A d = 0 and Zᵀ D Z = I: a short step along it leaves the face inwards."""
    transposed = sparse.block_diag(
        [sparse.coo_array(np.kron(b.vectors.T, np.eye(b.vectors.shape[1]))) for b in blocks]
    )
    identities = [np.eye(block.vectors.shape[1]).ravel() for block in blocks]
    target = np.concatenate([0 * sdp.b, *identities])
    affine = _Affine(sdp, transposed @ _products(blocks, sdp.cone.size), target)
    return affine.solution(np.zeros(sdp.cone.size))


class _Affine:
    """Projection, in the Frobenius norm, onto the SDP's equalities and some more."""

    def __init__(self, sdp: SDP, more: sparse.sparray, target: np.ndarray) -> None:
        rows = sparse.vstack([sdp.A, more], format="csr")
        lengths = np.sqrt(rows.power(2) @ (1 / sdp.cone.multiplicity))
        lengths[lengths == 0] = 1.0
        self.rows, self.target = sparse.diags_array(1 / lengths) @ rows, target / lengths
        self.adjoint = sparse.diags_array(1 / sdp.cone.multiplicity) @ self.rows.T.tocsr()
        # Rows that share no column with another of the SDP's are orthonormal, and need no solve.
        own = self.rows[: len(sdp.b)]
        shared = np.bincount(own.indices, minlength=own.shape[1]) > 1
        self.simple = np.flatnonzero((abs(own) @ shared == 0) & (np.diff(own.indptr) > 0))
        self.others = np.setdiff1d(np.arange(len(target)), self.simple)
        self.coupling = self.rows[self.simple] @ (adjoint := self.adjoint[:, self.others])
        self.back = self.coupling.T.tocsr()
        self.solve = _factorised(self.rows[self.others] @ adjoint - self.back @ self.coupling)

    def project(self, x: np.ndarray) -> np.ndarray:
        """The nearest solution."""
        y = self.target - self.rows @ x
        y[self.others] = self.solve(y[self.others] - self.back @ y[self.simple])
        y[self.simple] -= self.coupling @ y[self.others]
        return x + self.adjoint @ y

    def solution(self, x: np.ndarray) -> np.ndarray | None:
        """The nearest solution to full accuracy, or None if the equations contradict each other."""
        x = self.project(self.project(x))
        error = np.abs(self.target - self.rows @ x).max(initial=0)
        return x if error <= _CONSISTENT * np.abs(x).max(initial=0) else None


def _factorised(gram: sparse.sparray) -> Callable[[np.ndarray], np.ndarray]:
    """A solver for dependent rows, hence the ridge. Refinement removes the error that it makes."""
    side = gram.shape[0]
    gram = gram + 1e-11 * sparse.eye_array(side)
    if gram.nnz > 0.05 * side**2:
        lower, failed = lapack.dpotrf(gram.toarray(order="F"), lower=True, overwrite_a=True)
        if not failed:
            return lambda y: blas.dtrsv(lower, blas.dtrsv(lower, y, lower=1), lower=1, trans=1)
    options = {"SymmetricMode": True}
    return splu(gram.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options).solve


class _Anderson:
    """Combines the last few iterates so that their steps nearly cancel."""

    def __init__(self, weights: np.ndarray) -> None:
        self.weights, self.count = weights, 0
        self.steps, self.images = np.zeros((2, _MEMORY, len(weights)))
        self.gram = np.zeros((_MEMORY, _MEMORY))

    def next(self, point: np.ndarray, step: np.ndarray) -> np.ndarray:
        """The next iterate, given that the plain method would go to point + step."""
        slot, used = self.count % _MEMORY, min(self.count + 1, _MEMORY)
        self.count += 1
        self.steps[slot], self.images[slot] = step, point + step
        self.gram[slot] = self.gram[:, slot] = self.steps @ (self.weights * step)
        ridge = (1e-10 * self.gram[slot, slot] + 1e-300) * np.eye(used)
        mix = np.linalg.solve(self.gram[:used, :used] + ridge, np.ones(used))
        return mix / mix.sum() @ self.images[:used]


class _Stack(NamedTuple):
    """The blocks of one side."""

    positions: np.ndarray
    projectors: np.ndarray  # onto the null spaces


def _stacks(blocks: Sequence[NullSpace]) -> list[_Stack]:
    by_side: dict[int, list[NullSpace]] = {}
    for block in blocks:
        by_side.setdefault(len(block.vectors), []).append(block)
    return [
        _Stack(
            np.array([b.positions for b in alike]),
            np.array([b.vectors @ b.vectors.T for b in alike]),
        )
        for alike in by_side.values()
    ]


def _products(blocks: Sequence[NullSpace], size: int) -> sparse.csr_array:
    """The map from x to the entries of every X Z."""
    columns, values, lengths = [], [], []
    for block in blocks:
        side, count = block.vectors.shape
        columns.append(np.repeat(block.positions, count, axis=0).ravel())
        values.append(np.tile(block.vectors.T.ravel(), side))
        lengths += [side] * (side * count)
    entries = np.concatenate(values), np.concatenate(columns), np.cumsum([0, *lengths])
    return sparse.csr_array(entries, shape=(len(lengths), size))


def _is_inside(x: np.ndarray, stacks: Sequence[_Stack], margin: float) -> bool:
    try:
        for positions, projectors in stacks:
            np.linalg.cholesky(
                x[positions] + margin * (2 * projectors - np.eye(positions.shape[1]))
            )
    except np.linalg.LinAlgError:
        return False
    return True


def _clipped(x: np.ndarray, stacks: Sequence[_Stack], margin: float) -> np.ndarray:
    """The nearest point with eigenvalues of at least `margin` across the null spaces."""
    for positions, projectors in stacks:
        matrices = x[positions]
        values, vectors = _rough_eigh(matrices + margin * projectors)
        low = np.count_nonzero(values < margin, axis=1).max()
        raised = vectors[:, :, :low] * np.sqrt(np.maximum(margin - values[:, None, :low], 0))
        x[positions] = matrices + raised @ raised.mT
    return x


def _rough_eigh(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Single precision is ample beside the margin, and pays from a moderate side."""
    if matrices.shape[1] < 40:
        spectra = np.linalg.eigh(matrices)
        return spectra.eigenvalues, spectra.eigenvectors
    size = np.abs(matrices).max() or 1.0
    single = (matrices / size).astype(np.float32)
    values, vectors, _ = zip(*map(lapack.ssyevd, single), strict=True)
    return np.array(values, float) * size, np.array(vectors, float)
