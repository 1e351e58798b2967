"""Identities as one SDP, on a face of the cone."""

from collections.abc import Hashable, Sequence
from copy import copy
from functools import lru_cache
from itertools import chain

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import sparse

from sosproof.kernel.poly import Monomial, Poly
from sosproof.search.relaxations.equations import Equations
from sosproof.search.relaxations.identity import Identity
from sosproof.solvers.sdp import SDP, Answer, Cone, triangle

type Face = np.ndarray
"""The polynomials that a block may square: their integer coefficients on its monomials, as rows.
A vector of positions stands for those monomials themselves."""

_CANCELLED = 1e-13  # relative to the terms of a sum


class Relaxation:
    """The SDP of some identities that share the unknowns u, minimising `objective`·u.

    x holds u, the multipliers of equalities, and then a Gram matrix for each block over its face.
    Monomials that would have a zero diagonal entry are left out from the start.

    Attributes:
        sdp: The problem. Its rows are `rows` of the equations.
        faces: The face of each block.
        starts: Where each block begins in x.
        impossible: Whether signs alone show that there is no solution.
    """

    def __init__(
        self, identities: Sequence[Identity], objective: Sequence[float] | None = None
    ) -> None:
        self.equations = Equations(identities)
        self._objective = np.array([] if objective is None else objective, dtype=float)
        self._settle([np.arange(len(table.block.basis)) for table in self.equations.tables])

    def restricted(self, faces: Sequence[Face]) -> Relaxation:
        """The same equations on other faces."""
        other = copy(self)
        other._settle(list(faces))
        return other

    def moments(self, answer: Answer, j: int = 0) -> dict[Monomial, float]:
        """The dual's functional on the standard monomials of identity j, not normalised."""
        if answer.y is None:
            return {}
        keys = list(self.equations.rows)
        pairs = zip((keys[row] for row in self.rows), answer.y.tolist(), strict=True)
        return {m: -value for (owner, m), value in pairs if owner == j and m is not None}

    def span(self, block: int) -> slice:
        """Where a block's triangle lies in x."""
        side = len(self.faces[block])
        return slice(self.starts[block], self.starts[block] + side * (side + 1) // 2)

    def basis(self, block: int) -> list[Poly]:
        """The polynomials of a block's face."""
        monomials = self.equations.tables[block].block.basis
        return [Poly({monomials[a]: c for a, c in row}) for row in _sparse_rows(self.faces[block])]

    def column(self, position: int) -> dict[int, fmpq]:
        """The exact column of one entry of x."""
        if position < self.equations.free:
            return dict(self.equations.columns[position])
        block = self._owners.item(position)
        face, grid = self.faces[block], self.equations.tables[block].grid
        rows, columns = triangle(len(face))
        i, j = rows.item(entry := position - self.starts[block]), columns.item(entry)
        if face.ndim == 1:
            own = self.equations.columns[grid[face.item(i)][face.item(j)]]
            return dict(own) if i == j else {row: 2 * c for row, c in own}
        left, right = _sparse_rows(face[[i, j]])
        counts: dict[int, int] = {}
        for a, p in left:
            for b, q in right:
                counts[grid[a][b]] = counts.get(grid[a][b], 0) + p * q * (1 if i == j else 2)
        total: dict[int, fmpq] = {}
        for place, count in counts.items():
            for row, c in self.equations.columns[place]:
                total[row] = total.get(row, 0) + c * count
        return total

    def residual(self, x: Sequence[fmpq]) -> list[fmpq]:
        """b − A x, exactly, on every row of the equations."""
        equations = self.equations
        amounts = [*x[: equations.free], *[fmpq()] * (len(equations.columns) - equations.free)]
        for block, (table, face) in enumerate(zip(equations.tables, self.faces, strict=True)):
            if not len(face):
                continue
            grid, gram = table.grid, self.gram(block, x)
            if face.ndim == 1:
                kept = face.tolist()
                grid = [[row[b] for b in kept] for row in map(grid.__getitem__, kept)]
            else:
                change = fmpq_mat(face.tolist())
                gram = change.transpose() * gram * change
            for place, entry in zip(chain.from_iterable(grid), gram.entries(), strict=True):
                amounts[place] += entry
        left = [fmpq()] * len(equations.rows)
        for amount, column in zip(
            [-1, *amounts], [equations.target, *equations.columns], strict=True
        ):
            if amount:
                for row, c in column:
                    left[row] -= amount * c
        return left

    def gram(self, block: int, x: Sequence[fmpq]) -> fmpq_mat:
        """A block of an exact x, as a matrix."""
        side = len(self.faces[block])
        own = x[self.span(block)]
        return fmpq_mat(side, side, [own[n] for n in _square(side)])

    def _settle(self, faces: list[Face]) -> None:
        """Lay out the faces, less the rows whose diagonal entries are forced to be zero."""
        self._assemble(faces)
        alive = self._possible_diagonal()
        if not all(keep.all() for keep in alive):
            self._assemble([face[keep] for face, keep in zip(faces, alive, strict=True)])
        tables = self.equations.tables
        strict = [len(face) for face, t in zip(self.faces, tables, strict=True) if t.block.strict]
        self.impossible |= bool(strict) and not any(strict)

    def _assemble(self, faces: list[Face]) -> None:
        equations, free = self.equations, self.equations.free
        sides = [len(face) for face in faces]
        order = sorted(range(len(faces)), key=lambda block: sides[block] > 1)
        cone = Cone(free, sides.count(1), tuple(side for side in sides if side > 1))
        self.faces, self.starts = faces, [0] * len(faces)
        self._owners = np.full(cone.size, -1)
        spreads: dict[Hashable, tuple[np.ndarray, ...]] = {}  # sparse problems repeat a few faces
        pieces, position = [(np.arange(free), np.arange(free), np.ones(free))], free
        for block in order:
            self.starts[block] = position
            if sides[block]:
                table, face = equations.tables[block], faces[block]
                key = len(table.block.basis), face.shape, *face.ravel().tolist()
                if key not in spreads:
                    spreads[key] = _spread(face, len(table.block.basis))
                entries, own, values = spreads[key]
                pieces.append((table.places[entries], position + own, values))
                self._owners[self.span(block)] = block
                position = self.span(block).stop
        places, positions, values = map(np.concatenate, zip(*pieces, strict=True))
        columns, b = equations.floats
        spread = sparse.csc_array((values, (places, positions)), (columns.shape[1], cone.size))
        matrix = (columns @ spread).tocsr()
        if any(face.ndim == 2 for face in faces):
            matrix = matrix.multiply(
                abs(matrix) > _CANCELLED * (abs(columns) @ abs(spread))
            ).tocsr()
        matrix.eliminate_zeros()
        self.rows = np.flatnonzero((np.diff(matrix.indptr) > 0) | (b != 0))
        cost = np.zeros(cone.size)
        cost[: len(self._objective)] = self._objective
        self.sdp = SDP(cone, matrix[self.rows], b[self.rows], cost)

    def _possible_diagonal(self) -> list[np.ndarray]:
        """Which diagonal entries can be positive: those that alone must sum to 0 cannot."""
        sdp, free = self.sdp, self.equations.free
        # Each entry of x, by the positions of the two diagonal entries in its row and column.
        first, second = np.arange(sdp.cone.size), np.arange(sdp.cone.size)
        for start, side in zip(sdp.cone.starts, sdp.cone.psd, strict=False):
            row, column = _diagonals(side)
            first[start : start + len(row)] = start + row
            second[start : start + len(row)] = start + column
        diagonal = first == second
        diagonal[:free] = False
        count, columns, values = len(sdp.b), sdp.A.indices, sdp.A.data
        rows = np.repeat(np.arange(count), np.diff(sdp.A.indptr))
        raises, lowers = ~diagonal[columns] | (values > 0), ~diagonal[columns] | (values < 0)
        alive = np.ones(sdp.cone.size, dtype=bool)
        while True:
            present = (alive[first] & alive[second])[columns]
            up, down = (
                np.bincount(rows[present & way], minlength=count) > 0 for way in (raises, lowers)
            )
            forced = present & ((sdp.b == 0) & ~(up & down))[rows]
            if not forced.any():
                break
            alive[columns[forced]] = False
        self.impossible = bool((((sdp.b > 0) & ~up) | ((sdp.b < 0) & ~down)).any())
        spans = map(self.span, range(len(self.faces)))
        return [alive[span][diagonal[span]] for span in spans]


def _packed(i: np.ndarray, j: np.ndarray, side: int) -> np.ndarray:
    """The position of entry (i, j) in a triangle."""
    low, high = np.minimum(i, j), np.maximum(i, j)
    return low * side - low * (low + 1) // 2 + high


@lru_cache(maxsize=32)
def _square(side: int) -> list[int]:
    """The position in a triangle of each entry of the full matrix."""
    return _packed(np.arange(side)[:, None], np.arange(side), side).ravel().tolist()


@lru_cache(maxsize=32)
def _diagonals(side: int) -> tuple[np.ndarray, np.ndarray]:
    """For each entry (i, j) of a triangle, the positions of (i, i) and (j, j)."""
    i, j = triangle(side)
    return _packed(i, i, side), _packed(j, j, side)


def _spread(face: Face, monomials: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """zᵀXz on monomials: entries of their triangle, entries of X's, and the coefficients."""
    if face.ndim == 1:
        i, j = triangle(len(face))
        return _packed(face[i], face[j], monomials), np.arange(len(i)), np.where(i == j, 1.0, 2.0)
    rows, columns = np.nonzero(face)
    p, q = triangle(len(rows)) if len(rows) < 64 else np.triu_indices(len(rows))
    values = face[rows, columns].astype(float)
    return (
        _packed(columns[p], columns[q], monomials),
        _packed(rows[p], rows[q], len(face)),
        values[p] * values[q] * np.where(p == q, 1.0, 2.0),
    )


def _sparse_rows(face: Face) -> list[list[tuple[int, int]]]:
    if face.ndim == 1:
        return [[(a, 1)] for a in face.tolist()]
    return [[(a, c) for a, c in enumerate(row) if c] for row in face.tolist()]
