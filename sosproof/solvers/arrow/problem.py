"""The block-arrow SDP, in moment form.

The variables are `shared` moments, the first of them fixed at 1, then each row's own moments. Every
block is a localising matrix: its entry (j, k) is entry `table[j, k]` of a vector that is linear in
the variables. A row's block reads the shared moments and that row's own; a linking block reads all.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Group:
    """`count` rows of one shape, with `width` variables each, stored from index `start` on."""

    start: int
    count: int
    width: int


@dataclass(frozen=True)
class Terms:
    """For row i of a group, the vector Σₜ weights[i, t] · v[columns[t]].

    Here v is the shared variables followed by the row's own. No `columns[t]` repeats an index.
    """

    group: Group
    columns: np.ndarray
    weights: np.ndarray

    def positions(self, shared: int) -> np.ndarray:
        """`columns` for every row, as indices into the vector of all variables."""
        shift = self.group.start - shared + self.group.width * np.arange(self.group.count)
        return self.columns + shift[:, None, None] * (self.columns >= shared)


@dataclass(frozen=True)
class Blocks:
    """One block for each row of a single `Terms`; or, if `linking`, one block for their sum.

    `scales` has the expected square root of each diagonal entry of each Gram matrix. Errors
    are measured against it, so rows that differ by many orders of magnitude are solved alike.
    """

    table: np.ndarray
    terms: tuple[Terms, ...]
    linking: bool
    scales: np.ndarray

    @property
    def count(self) -> int:
        return 1 if self.linking else self.terms[0].group.count

    @property
    def side(self) -> int:
        return len(self.table)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The expected size of each entry of each Gram matrix."""
        return self.scales[:, :, None] * self.scales[:, None, :]

    @cached_property
    def length(self) -> int:
        """How many different entries a block has."""
        return int(self.table.max()) + 1

    @cached_property
    def collect(self) -> sparse.csr_array:
        """Sums the entries of a flattened matrix by their place in `table`."""
        cells = np.arange(self.table.size)
        return sparse.csr_array((np.ones(len(cells)), (self.table.ravel(), cells)))

    def matrix(self, shared: int, size: int) -> sparse.csr_array:
        """The map from all variables to the blocks' vectors, one after another."""
        total = sparse.csr_array((self.count * self.length, size))
        for part in self.terms:
            block = np.arange(part.group.count)[:, None, None] * (not self.linking)
            values, rows, columns = np.broadcast_arrays(
                part.weights[:, :, None],
                block * self.length + np.arange(self.length),
                part.positions(shared),
            )
            total += sparse.csr_array(
                (values.ravel(), (rows.ravel(), columns.ravel())), shape=total.shape
            )
        return total


@dataclass(frozen=True)
class ArrowSDP:
    """Minimise cost · y over y with y[0] = 1 and every block positive semidefinite."""

    shared: int
    groups: tuple[Group, ...]
    cost: np.ndarray
    blocks: tuple[Blocks, ...]

    @cached_property
    def matrices(self) -> list[sparse.csr_array]:
        return [blocks.matrix(self.shared, len(self.cost)) for blocks in self.blocks]

    @cached_property
    def _transposes(self) -> list[sparse.csc_array]:
        return [matrix.T for matrix in self.matrices]

    def identities(self) -> list[np.ndarray]:
        """For each block, the diagonal Gram matrix of the expected size."""
        return [blocks.sizes * np.eye(blocks.side) for blocks in self.blocks]

    @cached_property
    def cost_sizes(self) -> np.ndarray:
        """The expected size of each entry of `adjoint`."""
        return np.maximum(1.0, abs(self.adjoint([blocks.sizes for blocks in self.blocks])))

    def apply(self, y: np.ndarray) -> list[np.ndarray]:
        """The blocks at y, as one stack of matrices for each entry of `blocks`."""
        return [
            (matrix @ y).reshape(blocks.count, -1).take(blocks.table, axis=1)
            for blocks, matrix in zip(self.blocks, self.matrices, strict=True)
        ]

    def adjoint(self, grams: list[np.ndarray]) -> np.ndarray:
        """The vector g with g · y = Σ ⟨Gram matrix, block at y⟩."""
        total = np.zeros(len(self.cost))
        for blocks, matrix, gram in zip(self.blocks, self._transposes, grams, strict=True):
            total += matrix @ (blocks.collect @ gram.reshape(blocks.count, -1).T).T.ravel()
        return total
