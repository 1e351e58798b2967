"""The cone as stacks of equal blocks, and the equalities as they act on it.

A point is one flat vector of whole matrices, so that inner products are plain dot products.
A non-negative scalar is a block of side 1.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np
from scipy import sparse

from sosproof.solvers.sdp import SDP, symmetric, triangle

_CACHED_FLOATS = 2**16  # how many intermediate numbers stay in the processor's cache


class Blocks:
    """The layout of a point, and the operator A in that layout. The SDP has no free scalars."""

    def __init__(self, sdp: SDP) -> None:
        cone = sdp.cone
        by_side = {1: [np.arange(cone.nonneg)]} if cone.nonneg else {}
        for start, end, side in zip(cone.starts, cone.starts[1:], cone.psd, strict=False):
            if side:
                entries = symmetric(np.arange(start, end), side).astype(np.intp)
                by_side.setdefault(side, []).append(entries.ravel())
        stacks = {side: np.concatenate(parts) for side, parts in by_side.items()}
        self.sides = list(stacks)
        self.starts = list(accumulate(map(len, stacks.values()), initial=0))
        self.source = np.concatenate(list(stacks.values()))  # each entry's position in x
        self.multiplicity = cone.multiplicity[self.source]
        self.columns = sparse.csc_array(sdp.A)[:, self.source]
        self.columns.data /= np.repeat(self.multiplicity, np.diff(self.columns.indptr))
        self.transposed = self.columns.T
        self.identity = self.diagonal(
            [np.ones(stack.shape[:2]) for stack in self.split(self.source)]
        )

    def split(self, point: np.ndarray) -> list[np.ndarray]:
        """Views of a point, one of shape (count, side, side) for each side."""
        spans = zip(self.starts, self.starts[1:], self.sides, strict=False)
        return [point[start:end].reshape(-1, side, side) for start, end, side in spans]

    def diagonal(self, values: Sequence[np.ndarray]) -> np.ndarray:
        """The point whose matrices have these diagonals."""
        return joined([stack[:, :, None] * np.eye(stack.shape[1]) for stack in values])

    def congruent(self, factors: Sequence[np.ndarray], point: np.ndarray) -> np.ndarray:
        """R X Rᵀ for each block."""
        images = [r @ x @ r.mT for r, x in zip(factors, self.split(point), strict=True)]
        return joined([image + image.mT for image in images]) / 2

    def packed(self, point: np.ndarray) -> np.ndarray:
        """The point as the SDP lists it."""
        x = np.empty(self.source.max() + 1)
        x[self.source] = point
        return x

    def schur_complement(self, factors: Sequence[np.ndarray]) -> np.ndarray:
        """The matrix of ⟨Aᵢ, W Aⱼ W⟩ with W = R Rᵀ."""
        count = self.columns.shape[0]
        total = np.zeros((count, count))
        for parts, stack in zip(self._parts, factors, strict=True):
            weights = stack @ stack.mT
            if isinstance(parts, sparse.sparray):
                total += (parts.multiply(weights.ravel() ** 2) @ parts.T).toarray()
                continue
            for part, weight in zip(parts, weights, strict=True):
                if len(part.rows) == count:
                    total += part.products(weight)
                elif len(part.rows):
                    total[np.ix_(part.rows, part.rows)] += part.products(weight)
        return total

    def scaled_rows(self, factors: Sequence[np.ndarray]) -> np.ndarray:
        """The dense matrix whose row i is Rᵀ Aᵢ R, in the SDP's order and an orthonormal basis."""
        rows = np.zeros((self.columns.shape[0], self.source.max() + 1))
        places = self.split(self.source)
        for parts, stack, place in zip(self._parts, factors, places, strict=True):
            if isinstance(parts, sparse.sparray):
                rows[:, place.ravel()] = parts.toarray() * stack.ravel() ** 2
                continue
            i, j = triangle(stack.shape[1])
            weight = np.where(i == j, 1.0, np.sqrt(2))
            for part, factor, first in zip(parts, stack, place[:, 0, 0], strict=True):
                for members, images in part.images(factor):
                    rows[part.rows[members], first : first + len(i)] = images[:, i, j] * weight
        return rows

    @cached_property
    def _parts(self) -> list[sparse.sparray | list[_Block]]:
        """For each side, the columns of A that belong to each block; all at once for scalars."""
        return [
            self.columns[:, start:end]
            if side == 1
            else [
                _Block(self.columns[:, first : first + side * side].tocsr(), side)
                for first in range(start, end, side * side)
            ]
            for start, end, side in zip(self.starts, self.starts[1:], self.sides, strict=False)
        ]


class _Block:
    """The symmetric matrices Aᵢ of one block, for the rows i that touch it."""

    def __init__(self, matrices: sparse.csr_array, side: int) -> None:
        self.side = side
        self.rows = np.flatnonzero(np.diff(matrices.indptr))
        self.matrices = matrices[self.rows]
        used = np.unique(matrices.indices)
        self.used = used[used // side <= used % side]
        self.i, self.j = np.divmod(self.used, side)
        self.upper = self.matrices[:, self.used]
        self.upper.data *= np.where(self.i == self.j, 1.0, 2.0)[self.upper.indices]
        if self.upper.nnz > 0.05 * np.prod(self.upper.shape):
            self.upper = self.upper.toarray()

    def products(self, weight: np.ndarray) -> np.ndarray:
        """⟨Aᵢ, W Aⱼ W⟩ for every pair of rows."""
        count = len(self.rows)
        if len(self.used) ** 2 < max(count * self.side**2 / 4, 2**14):
            left, right = weight[self.i], weight[self.j]
            pairs = left[:, self.i] * right[:, self.j] + left[:, self.j] * right[:, self.i]
            return self.upper @ (self.upper @ pairs).T / 2
        products = np.empty((count, count))
        for members, images in self.images(weight):
            products[members] = (self.upper @ images.reshape(len(members), -1).T[self.used]).T
        return products

    def images(self, factor: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Rᵀ Aᵢ R for a few rows at a time."""
        for members, i, j, values in self._batches:
            if i is None:
                yield members, factor.T @ values @ factor
            else:
                yield members, (factor[i] * values).mT @ factor[j]

    @cached_property
    def _batches(self) -> list[tuple[np.ndarray, np.ndarray | None, np.ndarray | None, np.ndarray]]:
        """Rows of like length, as padded lists of entries or, when long, as dense matrices."""
        side, matrices = self.side, self.matrices
        lengths = np.diff(matrices.indptr)
        order = np.argsort(lengths, kind="stable")
        step = max(_CACHED_FLOATS // side**2, 8)
        batches: list[tuple[np.ndarray, np.ndarray | None, np.ndarray | None, np.ndarray]] = []
        for members in np.split(order, range(step, len(order), step)) if len(order) else []:
            if lengths[members[-1]] > 2 * side:
                dense = matrices[members].toarray().reshape(-1, side, side)
                batches.append((members, None, None, dense))
                continue
            offsets = np.arange(max(lengths[members[-1]], 2))  # BLAS is not used for length 1
            real = offsets < lengths[members, None]
            entries = matrices.indptr[members, None] + offsets * real
            i, j = np.divmod(matrices.indices[entries], side)
            batches.append((members, i, j, (matrices.data[entries] * real)[:, :, None]))
        return batches


def joined(stacks: Sequence[np.ndarray]) -> np.ndarray:
    """The inverse of `Blocks.split`."""
    return np.concatenate([stack.ravel() for stack in stacks])
