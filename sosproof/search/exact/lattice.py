"""Recognising the rational face on which a nearly singular Gram matrix lies.

On the central path X ⪰ X*/n for every solution X*. So a vector w in the range of some X* keeps
wᵀX⁻¹w bounded, while for any other it grows without bound. Lattice reduction in the metric X⁻¹
therefore lists the integer vectors of the face first. At an irrational zero it finds those that
vanish at all its conjugates too, as a rational certificate must.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpz_mat

from sosproof.search.relaxations.relaxation import Face

_NOISE = 1e-15  # relative to the largest eigenvalue
_REGULAR = 1e-4  # no eigenvalue above this is taken for 0
_GAP = 12.0
_LARGEST = 2**40


@dataclass(frozen=True, eq=False)
class Flag:
    """Integer vectors as rows, and how much of X lies along each once those before it are used."""

    vectors: np.ndarray
    sizes: np.ndarray

    @staticmethod
    def of(matrix: np.ndarray) -> Flag:
        """For a block, scaled so that the largest eigenvalue of any block is 1."""
        values, axes = np.linalg.eigh(matrix)
        side, values = len(values), np.maximum(values, max(_NOISE, -values[0]))
        if side == 1 or values[0] > _REGULAR:
            return Flag(np.eye(side, dtype=np.int64), values[::-1])
        embedding = axes / np.sqrt(values)
        lattice = fmpz_mat(np.rint(embedding * 2**16).astype(np.int64).tolist())
        transform = lattice.lll(transform=True)[1].tolist()
        vectors = np.array([[int(entry) for entry in row] for row in transform], dtype=float)
        lengths = np.linalg.qr((vectors @ embedding).T).R.diagonal()
        sizes = np.maximum.accumulate(lengths[::-1] ** -2.0)[::-1]
        return Flag(np.clip(vectors, -_LARGEST, _LARGEST).astype(np.int64), sizes)

    def above(self, cut: float) -> np.ndarray:
        """The vectors that span the face, if sizes under `cut` stand for 0."""
        return self.vectors[self.sizes > cut]


def cuts(flags: Sequence[Flag]) -> Iterator[float]:
    """Thresholds in the gaps between sizes, the widest gap first."""
    sizes = np.sort(np.concatenate([[1.0], *(flag.sizes for flag in flags)]))
    gaps = np.where(sizes[:-1] < _REGULAR, sizes[1:] / sizes[:-1], 0)
    for n in np.argsort(-gaps, kind="stable"):
        if gaps[n] > _GAP:
            yield float(np.sqrt(sizes[n] * sizes[n + 1]))


def subface(face: Face, monomials: int, vectors: np.ndarray) -> Face:
    """The face spanned by integer combinations of a face's polynomials, in a short basis."""
    if len(vectors) == len(face):
        return face
    used = np.flatnonzero(vectors.any(axis=0))
    if len(used) == len(vectors):
        return face[used]
    rows = np.eye(monomials, dtype=np.int64)[face] if face.ndim == 1 else face
    reduced = (fmpz_mat(vectors.tolist()) * fmpz_mat(rows.tolist())).lll().tolist()
    entries = [[max(-_LARGEST, min(int(entry), _LARGEST)) for entry in row] for row in reduced]
    return np.array(entries, dtype=np.int64)
