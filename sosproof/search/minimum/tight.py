"""Certificates of a bound that is attained, from the points that attain it.

At such a point every summand vanishes. So the vector of a block's monomials there is in the null
space of its Gram matrix, unless the block's weight is zero.
"""

import math
from collections.abc import Sequence

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.search.points.numeric import Polynomials
from sosproof.search.points.snap import Point, value_at
from sosproof.search.relaxations.relaxation import Face, Relaxation
from sosproof.solvers.reflection import NullSpace
from sosproof.solvers.sdp import triangle


def null_spaces(
    relaxation: Relaxation, variables: Sequence[str], points: np.ndarray
) -> list[NullSpace]:
    """For each block that is not empty, what its Gram matrix must annihilate, in floats."""
    blocks = [n for n, face in enumerate(relaxation.faces) if len(face)]
    tables = relaxation.equations.tables
    weights = Polynomials.of([tables[n].block.weight for n in blocks], variables)
    values, sizes = weights.with_magnitudes(points)
    positive = values > 1e-7 * (sizes + 1)
    columns = dict(zip(variables, points.T, strict=True))
    spaces, ones = [], np.ones(len(points))
    for n, counted in zip(blocks, positive.T, strict=True):
        basis = [tables[n].block.basis[a] for a in relaxation.faces[n]]
        vectors = np.array([math.prod(map(columns.__getitem__, m), start=ones) for m in basis])
        axes, lengths, _ = np.linalg.svd(vectors * counted, full_matrices=False)
        spaces.append(NullSpace(relaxation.starts[n], axes[:, lengths > 1e-7 * max(lengths[0], 1)]))
    return spaces


class Vanishing:
    """A relaxation restricted to squares of polynomials that vanish at some exact points.

    Each such polynomial is one monomial less a combination of a few lower ones. So the Gram matrix
    on the face is a principal submatrix of the whole.
    """

    def __init__(self, whole: Relaxation, zeros: Sequence[Point]) -> None:
        self._whole = whole
        found = [self._face(block, zeros) for block in range(len(whole.faces))]
        self._leading = [leading for _, leading in found]
        self._sides = [len(face) for face, _ in found]
        self.relaxation = whole.restricted([face for face, _ in found])

    def restrict(self, x: np.ndarray) -> np.ndarray | None:
        """A point of the whole relaxation that lies on the face, in the face's coordinates."""
        small = self.relaxation
        if [len(face) for face in small.faces] != self._sides:
            return None
        restricted = np.empty(small.sdp.cone.size)
        restricted[: small.equations.free] = x[: small.equations.free]
        for block, leading in enumerate(self._leading):
            if len(leading):
                side = len(self._whole.faces[block])
                grid = NullSpace(self._whole.starts[block], np.empty((side, 0))).positions
                i, j = triangle(len(leading))
                restricted[small.span(block)] = x[grid[leading[i], leading[j]]]
        return restricted

    def _face(self, n: int, zeros: Sequence[Point]) -> tuple[Face, np.ndarray]:
        block, face = self._whole.equations.tables[n].block, self._whole.faces[n]
        monomials = [block.basis[a] for a in face.tolist()]
        counted = [zero for zero in zeros if value_at(block.weight, zero)]
        values = [[math.prod((z[v] for v in m), start=fmpq(1)) for m in monomials] for z in counted]
        echelon, rank = fmpq_mat(values).rref()
        if not rank:
            return face, np.arange(len(face))
        rows = echelon.tolist()[:rank]
        pivots = [next(a for a, c in enumerate(row) if c) for row in rows]
        leading = [a for a in range(len(face)) if a not in pivots]
        vanishing = np.zeros((len(leading), len(block.basis)), object)
        for polynomial, a in zip(vanishing, leading, strict=True):
            polynomial[face[a]] = 1
            for pivot, row in zip(pivots, rows, strict=True):
                polynomial[face[pivot]] = -row[a]
        return vanishing, np.array(leading, int)
