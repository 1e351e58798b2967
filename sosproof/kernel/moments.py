"""Integer arithmetic on blocks of rows: a linear map, and the coefficients of a sum of squares.

A float here only ever holds an integer below 2⁵³ or a part of a datum's binary digits, so every
operation on floats is exact.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations_with_replacement, islice
from math import comb, factorial, prod
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz

from sosproof.kernel import limits
from sosproof.kernel.arrays import LIMB, RUN, limbs
from sosproof.kernel.errors import require

MAP_ERROR = 2  # `RoundedMap` is off by less than this in each coordinate
COLUMN_BITS = 26  # the Euclidean length of a column that `Forms.squares` accepts
MAX_SIDE = 2500  # monomials of degree k: 70 columns at order 4, 23 at order 6


def below(values: np.ndarray, bits: int) -> bool:
    """Whether every entry lies strictly between −2^bits and 2^bits."""
    return bool(-(1 << bits) < values.min() and values.max() < 1 << bits)


def root_above(value: int, order: int) -> int:
    """An integer above the root of a non-negative integer."""
    return int(fmpz(value).root(order)) + 1


class RoundedMap:
    """The map a ↦ aW, rounded to integers, for rows with |aⱼ| < 2^exponents[j].

    Write aⱼWⱼₖ = αⱼωⱼₖ with |αⱼ| < 1. Cut ω one digit after the point, and multiply its n-th digit
    from the right by the first n digits of α only. Each of these cuts, of which a coordinate has at
    most 2¹⁴, moves it by less than 2⁻²⁰. The floor moves it by less than 1.
    """

    def __init__(self, W: fmpq_mat, exponents: Sequence[int]) -> None:
        scales = [fmpq(2) ** (e + LIMB) for e in exponents]
        rows = zip(W.tolist(), scales, strict=True)
        omega: Any = np.array(
            [[int((w * s).floor()) for w in row] for row, s in rows], dtype=object
        )
        self.depth = max(2, abs(omega).max().bit_length() // LIMB + 1)
        require(self.depth * len(omega) <= 2 * RUN, "the linear map is too large")
        digits = (abs(omega) >> LIMB * n & (1 << LIMB) - 1 for n in range(self.depth))
        self.digits = np.vstack([(np.sign(omega) * digit).astype(float) for digit in digits]).T
        self.exponents = np.array(exponents, dtype=np.int32)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """The image of each row, as a column."""
        cut = islice(limbs(rows, self.exponents), self.depth)
        alpha, width = np.vstack([rows.T[:0], *(limb.T for limb in cut)]), rows.shape[1]

        def level(n: int) -> np.ndarray:
            """The sum of the products of two digits that count units of 2^(20·(n − 2))."""
            omega = self.digits[:, n * width :][:, : len(alpha)]
            return (omega @ alpha[: omega.shape[1]]).astype(np.int64)

        whole = np.zeros(1, np.int64)
        for n in reversed(range(2, self.depth)):
            require(below(whole, 62 - LIMB), "a mapped row is out of range")
            whole = (whole << LIMB) + level(n)
        return whole + (level(1) + (level(0) >> LIMB) >> LIMB)


class Forms:
    """Forms of degree k and 2k in u, with k = 2 or 3.

    A vector f over the monomials α of degree k stands for Σ cα·fα·u^α, where c is the multinomial
    coefficient. So fα = q^α stands for ⟨u, q⟩^k. A form of degree 2k is its list of coefficients.
    """

    def __init__(self, dimension: int, k: int) -> None:
        limits.within(comb(dimension + k - 1, k), MAX_SIDE, "the side of the moment matrix")
        self.bits = 63 // k  # of a coordinate, so that a product of k fits in an int64
        self.shift = k * self.bits - COLUMN_BITS
        self.monomials = list(combinations_with_replacement(range(dimension), k))
        self.counts = np.array(
            [factorial(k) // prod(factorial(m.count(j)) for j in set(m)) for m in self.monomials]
        )
        # place[α, β] numbers the monomial α + β: sorted s has the rank Σₙ C(sₙ + n, n + 1).
        indices = np.array(self.monomials, dtype=np.int16)
        merged = np.sort(np.dstack(np.broadcast_arrays(indices[:, None], indices[None])))
        self.place: Any = sum(
            np.array([comb(s + n, n + 1) for s in range(dimension)])[merged[..., n]]
            for n in range(2 * k)
        )
        self.multinomials = self._collect(np.outer(self.counts, self.counts))
        self.sphere = self._collect(np.diag(self.counts))  # |u|^2k

    def _collect(self, matrix: np.ndarray) -> np.ndarray:
        form = np.zeros(self.place.max() + 1, dtype=np.int64)
        np.add.at(form, self.place.ravel(), matrix.ravel())
        return form.astype(object)

    def squares(self, vectors: np.ndarray) -> np.ndarray:
        """The sum of the squares of the forms in the columns of `vectors`, which hold integers."""
        gram = vectors @ vectors.T
        # Rounding is monotone, so a computed sum of squares below 2⁵² was never rounded. By
        # Cauchy–Schwarz no partial sum off the diagonal is larger. Multinomials are below 2¹⁰.
        require(below(gram.diagonal(), 2 * COLUMN_BITS), "a sum of squares is out of range")
        return self._collect(gram.astype(np.int64) * self.counts * self.counts[:, None])

    def powers(self, q: np.ndarray) -> np.ndarray:
        """Σ ⟨u, q⟩^2k / 4^shift over the columns q, but with each q^α / 2^shift rounded down."""
        require(below(q, self.bits), "a whitened row is out of range")
        vectors = np.empty((len(self.monomials), q.shape[1]))
        for n, (first, *others) in enumerate(self.monomials):
            vectors[n] = prod((q[j] for j in others), start=q[first]) >> self.shift
        return self.squares(vectors)


forms = lru_cache(maxsize=2)(Forms)
