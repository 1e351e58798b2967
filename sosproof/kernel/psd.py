"""Sums of squares as Gram matrices, and the exact test that a matrix is positive semidefinite."""

from dataclasses import dataclass
from functools import lru_cache

from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

from sosproof.kernel import limits
from sosproof.kernel.errors import require
from sosproof.kernel.poly import Monomial, Poly


@dataclass(frozen=True, eq=False)
class Factor:
    """An approximate Cholesky factor, L = `matrix` / 2^`shift`."""

    matrix: fmpz_mat
    shift: int = 0


def is_psd(matrix: fmpq_mat | fmpz_mat, factor: Factor | None = None) -> bool:
    """Whether a matrix G is symmetric and positive semidefinite.

    With a factor L the test is that G − LLᵀ is diagonally dominant, which is sufficient and takes
    one product. Without one it is elimination, which also decides singular matrices.
    """
    if matrix.nrows() != matrix.ncols() or matrix != matrix.transpose():
        return False
    gram, denominator = matrix.numer_denom() if isinstance(matrix, fmpq_mat) else (matrix, 1)
    if factor is None:
        return _eliminates([row[: n + 1] for n, row in enumerate(gram.tolist())])
    if factor.matrix.nrows() != gram.nrows() or not 0 <= factor.shift <= limits.BITS:
        return False
    limits.spend(gram.nrows() ** 2 * (1 + (factor.shift + denominator.bit_length()) // 256))
    rest = gram * 4**factor.shift - factor.matrix * factor.matrix.transpose() * denominator
    return all(2 * row[n] >= sum(map(abs, row)) for n, row in enumerate(rest.tolist()))


def _eliminates(lower: list[list[fmpz]]) -> bool:
    """Fraction-free Schur complements (Bareiss) of a lower triangle, last row first."""
    previous = fmpz(1)
    while lower:
        *last, pivot = lower.pop()
        if pivot < 0 or (pivot == 0 and any(last)):
            return False
        if pivot:
            bits = max(pivot.bit_length(), max(map(fmpz.bit_length, last), default=0))
            limits.spend(len(last) ** 2 * (1 + bits // 1024) // 4)
            lower = [
                [(pivot * entry - a * b) // previous for entry, b in zip(row, last, strict=False)]
                for row, a in zip(lower, last, strict=True)
            ]
            previous = pivot
    return True


@dataclass(frozen=True, eq=False)
class Square:
    """The polynomial zᵀGz, for a basis z of polynomials and a Gram matrix G."""

    basis: tuple[Poly, ...]
    gram: fmpq_mat
    factor: Factor | None = None

    def expand(self) -> Poly:
        """zᵀGz, whether or not G is positive semidefinite."""
        fits = self.gram.nrows() == self.gram.ncols() == len(self.basis) > 0
        require(fits, "a Gram matrix and its basis differ in size")
        change, products, places = _layout(tuple(self.basis))
        gram = self.gram if change is None else change.transpose() * self.gram * change
        numerators, denominator = gram.numer_denom()
        limits.spend(len(places) * (1 + denominator.bit_length() // 512) // 4)
        sums = [fmpz()] * len(products)
        for place, entry in zip(places, numerators.entries(), strict=True):
            sums[place] += entry
        return Poly({m: fmpq(c, denominator) for m, c in zip(products, sums, strict=True)})


@lru_cache(maxsize=64)
def _layout(basis: tuple[Poly, ...]) -> tuple[fmpq_mat | None, list[Monomial], list[int]]:
    """For z = Bm with m monomials: B (None for I), the monomials of mmᵀ, and each entry's own."""
    monomials = list(dict.fromkeys(m for z in basis for m in z.terms))
    length, bits = map(max, zip(*(z.size() for z in basis), strict=True))
    limits.within(2 * length, limits.DEGREE, "the degree")
    limits.spend(
        len(monomials) * max(len(monomials), len(basis)) * (1 + length // 12 + bits // 256)
    )
    change = None
    if [z.terms for z in basis] != [{m: 1} for m in monomials]:
        entries = [z.terms.get(m, 0) for z in basis for m in monomials]
        change = fmpq_mat(len(basis), len(monomials), entries)
    place: dict[Monomial, int] = {}
    pairs = (tuple(sorted(left + right)) for left in monomials for right in monomials)
    places = [place.setdefault(product, len(place)) for product in pairs]
    return change, list(place), places
