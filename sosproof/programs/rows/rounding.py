"""From a solver's Gram matrices to exact ones that satisfy the relaxation's identity.

Each matrix is rounded to a binary grid. What the identity then misses is a polynomial in w for each
case of each row, and one more in w alone. Each has a block of its own, Ẽ[χ·m·mᵀ] or Ẽ[m·mᵀ], whose
Gram matrix takes it up; an interior point leaves the room for that.
"""

from dataclasses import dataclass

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat

from sosproof.kernel.psd import Factor
from sosproof.programs.rows.forms import zeros
from sosproof.programs.rows.relaxation import Multipliers, Relaxation
from sosproof.solvers.arrow.problem import ArrowSDP, Blocks

_integers = np.vectorize(int, otypes=[object])

# Past this side, the kernel checks a factor faster than it eliminates.
_FACTOR_SIDE = 10


@dataclass(frozen=True, eq=False)
class Rounded:
    """gain·(objective − bound) = Σ multiplier·mᵀ·G·m, with G = grid·whole + spread residual."""

    relaxation: Relaxation
    bound: fmpq
    grid: fmpq
    whole: list[np.ndarray]
    residuals: list[np.ndarray | None]

    def grams(self, index: int) -> list[tuple[fmpq_mat, Factor | None]]:
        """The exact Gram matrices of one entry of the relaxation's `multipliers`."""
        blocks, residual = self.relaxation.multipliers[index].blocks, self.residuals[index]
        side, whole = blocks.side, self.whole[index]
        exact = [fmpq_mat(fmpz_mat(rows)) * self.grid for rows in _integers(whole).tolist()]
        if residual is None:
            return [(gram, None) for gram in exact]
        spread = _spread(blocks, residual).reshape(blocks.count, -1).tolist()
        approximate = whole * float(self.grid) + _spread(blocks, residual.astype(float))
        return [
            (gram + fmpq_mat(side, side, entries), _factor(floats))
            for gram, entries, floats in zip(exact, spread, approximate, strict=True)
        ]


def round_grams(relaxation: Relaxation, sdp: ArrowSDP, grams: list[np.ndarray]) -> Rounded | None:
    """An exact identity near `grams`, or None if they are too close to the boundary for one."""
    residuals = _by_block(relaxation, sdp.cost - sdp.adjoint(grams))
    room = _room(relaxation, grams, residuals)
    if not room > 0:
        return None
    # A shared coefficient gathers the rounding errors of all the rows.
    shift = -int(np.floor(np.log2(room / (16 * sdp.blocks[0].side * len(relaxation.allowed)))))
    whole, grid = [np.round(np.ldexp(gram, shift)) for gram in grams], fmpq(2) ** -shift
    missed = relaxation.cost - grid * _adjoint(relaxation, whole)
    bound, missed[0] = missed[0] / relaxation.gain, fmpq(0)
    rounded = [np.ldexp(part, -shift) for part in whole]
    if _room(relaxation, rounded, _by_block(relaxation, missed.astype(float))) <= 0:
        return None
    return Rounded(relaxation, bound, grid, whole, _by_block(relaxation, missed))


def _by_block(relaxation: Relaxation, missed: np.ndarray) -> list[np.ndarray | None]:
    """The part of `missed` that each block takes up. Its constant term is the bound's."""

    def share(multipliers: Multipliers) -> np.ndarray | None:
        if multipliers.source != "one":
            return None
        if multipliers.rows is None:
            return (missed[: relaxation.length] * (np.arange(relaxation.length) > 0))[None]
        if multipliers.position:
            return relaxation.own(missed, multipliers.rows)[:, multipliers.position - 1]
        return None

    return [share(multipliers) for multipliers in relaxation.multipliers]


def _spread(blocks: Blocks, vectors: np.ndarray) -> np.ndarray:
    """Gram matrices of these polynomials, with each coefficient shared among its largest cells."""
    sizes = blocks.sizes.reshape(blocks.count, -1)
    cells, starts = blocks.collect.indices, blocks.collect.indptr[:-1]
    largest = np.maximum.reduceat(sizes[:, cells], starts, axis=1)
    used = sizes >= largest[:, blocks.table.ravel()]
    counts = np.add.reduceat(used[:, cells], starts, axis=1)
    return (vectors / counts)[:, blocks.table] * used.reshape(blocks.sizes.shape).astype(int)


def _room(
    relaxation: Relaxation, grams: list[np.ndarray], residuals: list[np.ndarray | None]
) -> float:
    """A safe lower bound on every scaled eigenvalue, once the residuals are taken up."""
    room = np.inf
    for multipliers, gram, residual in zip(relaxation.multipliers, grams, residuals, strict=True):
        spread = 0.0 if residual is None else _spread(multipliers.blocks, residual)
        spectra = np.linalg.eigvalsh((gram + spread) / multipliers.blocks.sizes)
        error = 2e-16 * multipliers.blocks.side * abs(spectra).max(axis=1)
        room = min(room, float((spectra[:, 0] - error).min()))
    return room


def _adjoint(relaxation: Relaxation, whole: list[np.ndarray]) -> np.ndarray:
    """`ArrowSDP.adjoint` in exact arithmetic, for Gram matrices of whole numbers."""
    total = zeros(relaxation.size)
    for multipliers, grams in zip(relaxation.multipliers, whole, strict=True):
        blocks = multipliers.blocks
        cells = _integers(grams).reshape(blocks.count, -1)[:, blocks.collect.indices]
        vectors = np.add.reduceat(cells, blocks.collect.indptr[:-1], axis=1)
        for terms in blocks.terms:
            products = terms.weights[:, :, None] * vectors[:, None, :]
            np.add.at(total, terms.positions(relaxation.length), products)
    return total


def _factor(gram: np.ndarray) -> Factor | None:
    """L such that gram − L·Lᵀ is nearly a multiple of I, if floats are good enough to find one."""
    side = len(gram)
    if side < _FACTOR_SIDE:
        return None
    lowest, highest = np.linalg.eigvalsh(gram)[[0, -1]]
    if lowest < 1e-14 * side**2 * highest:
        return None
    lower = np.linalg.cholesky(gram - lowest / 2 * np.eye(side))
    # Rounding L by δ moves each entry of L·Lᵀ by at most δ·√(side·highest).
    shift = max(0, int(np.ceil(np.log2(8 * side * np.sqrt(side * highest) / lowest))))
    return Factor(fmpz_mat(_integers(np.round(np.ldexp(lower, shift))).tolist()), shift)
