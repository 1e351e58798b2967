"""The Newton system of a block-arrow SDP, solved in time linear in the number of rows.

With a scaling matrix W for each block, the system is H·d = r, where H sums Bᵀ·hessian(W)·B over the
blocks and B maps the variables to a block's vector. The rows' blocks give H an arrow shape, and
each linking block adds a term of low rank. So each row's own variables are eliminated by a small
Cholesky factor, which leaves a dense system in the shared variables and the linking vectors.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import block_diag, lapack

from sosproof.solvers.arrow.problem import ArrowSDP, Blocks, Group
from sosproof.threads import one_thread

_CACHED_FLOATS = 70_000  # rows are handled in batches whose work arrays stay in the cache


def hessians(blocks: Blocks, scalings: np.ndarray) -> np.ndarray:
    """For each W, the matrix of tr(Aᵢ·W·Aⱼ·W), where Aᵢ marks the cells of `table` that hold i."""
    count, side, length = len(scalings), blocks.side, blocks.length
    spread = np.zeros((count, side, side * length))  # [·, b, (c, j)] = (W·Aⱼ)[b, c]
    spread[:, :, blocks.table + length * np.arange(side)[:, None]] = scalings[:, :, None]
    products = np.empty((side, side, count, length))  # [b, a, ·, j] = (W·Aⱼ·W)[b, a]
    np.matmul(
        scalings[:, None],
        spread.reshape(count, side, side, length),
        out=products.transpose(2, 0, 1, 3),
    )
    summed = blocks.collect @ products.reshape(side * side, -1)
    return np.ascontiguousarray(summed.reshape(length, count, length).transpose(1, 0, 2))


@one_thread("scipy")
def _inverse_factor(matrix: np.ndarray) -> np.ndarray:
    """L⁻¹ for matrix = L·Lᵀ. Where rounding has cost definiteness, the diagonal is lifted."""
    if not matrix.size:
        return matrix
    for lift in (0.0, 1e-14, 1e-12, 1e-9):
        lifted = matrix + np.diag(lift * matrix.diagonal()) if lift else matrix
        factor, failed = lapack.dpotrf(lifted, lower=True)
        if not failed:
            return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    raise np.linalg.LinAlgError("the Newton system is not positive definite")


def _cells(rows: np.ndarray, columns: np.ndarray) -> tuple:
    """An index for rows × columns in a stack of matrices: a view, when both are ranges."""
    if all((np.diff(indices) == 1).all() for indices in (rows, columns)):
        return np.s_[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return np.s_[:, rows[:, None], columns]


class _Rows:
    """The elimination of one group's own variables."""

    def __init__(self, problem: ArrowSDP, group: Group, links: np.ndarray) -> None:
        self.group, self.shared = group, problem.shared
        self.span = slice(group.start, group.start + group.count * group.width)
        self.links = links[:, self.span].T.reshape(group.count, group.width, len(links)).copy()
        self.blocks = [
            (index, blocks, self._placements(blocks.terms[0].columns))
            for index, blocks in enumerate(problem.blocks)
            if not blocks.linking and blocks.terms[0].group is group
        ]
        largest = max((b.table.size * b.length for _, b, _ in self.blocks), default=1)
        self.batch = max(1, _CACHED_FLOATS // max(largest, (self.shared + group.width) ** 2))
        self.inverse = np.empty((group.count, group.width, group.width))
        self.border = np.empty((group.count, group.width, self.shared + len(links)))

    def _placements(self, columns: np.ndarray) -> list[tuple[int, int, tuple]]:
        """Where each pair of terms lands. The shared rows of the own columns are never read."""
        return [
            (s, t, _cells(first, second))
            for s, first in enumerate(columns)
            for t, second in enumerate(columns)
            if first.max() >= self.shared or second.min() < self.shared
        ]

    def factor(self, scalings: list[np.ndarray], corner: np.ndarray) -> Iterator[None]:
        """Add this group's Schur complement to `corner`, pausing after each batch of rows."""
        shared, size = self.shared, self.shared + self.group.width
        for first in range(0, self.group.count, self.batch):
            rows = slice(first, first + self.batch)
            inverse, border = self.inverse[rows], self.border[rows]
            local = np.zeros((len(inverse), size, size))
            for index, blocks, placements in self.blocks:
                hessian, weights = hessians(blocks, scalings[index][rows]), blocks.terms[0].weights
                for s, t, cells in placements:
                    local[cells] += (weights[rows, s] * weights[rows, t])[:, None, None] * hessian
            corner[:shared, :shared] += local[:, :shared, :shared].sum(axis=0)
            if self.group.width:
                for row, own in enumerate(local[:, shared:, shared:]):
                    inverse[row] = _inverse_factor(own)
                np.matmul(inverse, local[:, shared:, :shared], out=border[:, :, :shared])
                np.matmul(inverse, self.links[rows], out=border[:, :, shared:])
                flat = border.reshape(-1, len(corner))
                corner -= flat.T @ flat
            yield

    def forward(self, right: np.ndarray, reduced: np.ndarray) -> np.ndarray:
        """Eliminate these rows from the right-hand side `reduced`."""
        own = self.inverse @ right[self.span].reshape(self.group.count, self.group.width, 1)
        reduced -= own.ravel() @ self.border.reshape(-1, len(reduced))
        return own

    def backward(self, own: np.ndarray, solved: np.ndarray) -> np.ndarray:
        """These rows' variables, once the dense system is solved."""
        rest = own - (self.border.reshape(-1, len(solved)) @ solved).reshape(own.shape)
        return (rest.mT @ self.inverse).ravel()


class NewtonSystem:
    """Factors H once an iteration, then solves for any right-hand side with d[0] = 0."""

    def __init__(self, problem: ArrowSDP) -> None:
        self._problem = problem
        self._linking = [index for index, blocks in enumerate(problem.blocks) if blocks.linking]
        nothing = np.empty((0, len(problem.cost)))
        links = np.vstack([nothing, *(problem.matrices[k].toarray() for k in self._linking)])
        self._shared_links = links[:, : problem.shared].copy()
        self._rows = [_Rows(problem, group, links) for group in problem.groups]

    def factor(self, scalings: list[np.ndarray], check_time: Callable[[], None]) -> None:
        """Reduce to [[P, Cᵀ], [C, −Q]] in the shared variables and λ = hessian · linking vector."""
        shared = self._problem.shared
        corner = np.zeros((shared + len(self._shared_links),) * 2)
        corner[shared:, :shared] = self._shared_links
        for rows in self._rows:
            for _ in rows.factor(scalings, corner):
                check_time()
        roots = [
            _inverse_factor(hessians(self._problem.blocks[index], scalings[index])[0])
            for index in self._linking
        ]
        inverses = block_diag(np.empty((0, 0)), *(root.T @ root for root in roots))
        self._link_root = _inverse_factor(inverses - corner[shared:, shared:])
        self._coupling = self._link_root @ corner[shared:, 1:shared]
        self._shared_root = _inverse_factor(
            corner[1:shared, 1:shared] + self._coupling.T @ self._coupling
        )

    def solve(self, right: np.ndarray) -> np.ndarray:
        shared = self._problem.shared
        reduced = np.concatenate([right[:shared], np.zeros(len(self._shared_links))])
        eliminated = [rows.forward(right, reduced) for rows in self._rows]
        linked = self._link_root @ reduced[shared:]
        step = self._shared_root.T @ (
            self._shared_root @ (reduced[1:shared] + self._coupling.T @ linked)
        )
        solved = np.concatenate([[0.0], step, self._link_root.T @ (self._coupling @ step - linked)])
        direction = np.empty(len(right))
        direction[:shared] = solved[:shared]
        for rows, own in zip(self._rows, eliminated, strict=True):
            direction[rows.span] = rows.backward(own, solved)
        return direction
