"""Exact arithmetic on float arrays. A float stands for its exact binary value."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.kernel.errors import InputError

LIMB = 20
RUN = 4096  # 4096 · (2²⁰)² = 2⁵², so every partial sum in a product of limbs is an exact float


def floats(values: Any, name: str = "the data") -> np.ndarray:
    """`values` as float64, refused if that would change an integer or a fraction."""
    try:
        if hasattr(values, "toarray"):
            raise TypeError("it is sparse, so pass its .toarray()")
        if hasattr(values, "recordmask") and values.mask.any():
            raise TypeError("some of its entries are masked")
        source = np.asarray(values)
        if source.dtype.kind not in "biufO":
            raise TypeError(f"its type is {source.dtype}")
        if source.dtype.kind == "O" and any(isinstance(entry, str) for entry in source.flat):
            raise TypeError("it holds text")
        array = source.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None
    if source.dtype.kind == "O" or (source.dtype.itemsize > 4 and source.dtype != np.float64):
        doubtful = np.abs(array) >= (2.0**53 if source.dtype.kind in "iu" else 0)
        if (source[doubtful].astype(object) != array[doubtful].astype(object)).any():
            raise InputError(f"{name} holds a number that is not exactly a float: round it first")
    return array


def integers(column: np.ndarray) -> tuple[np.ndarray, fmpq]:
    """Python integers n and a power of two u with column = n · u exactly."""
    mantissa, exponent = np.frexp(column)
    lowest = int(exponent.min(initial=0))
    whole = np.ldexp(mantissa, 53).astype(np.int64).astype(object)
    return whole << (exponent - lowest).astype(object), fmpq(2) ** (lowest - 53)


def exact_product(a: np.ndarray, b: np.ndarray) -> fmpq_mat:
    """AᵀB, exactly, for finite float64 matrices.

    Each column is cut into 20-bit integer limbs, whose products BLAS sums without rounding.
    """
    if any(m.dtype != np.float64 or not np.isfinite(m).all() for m in (a, b)):
        raise InputError("the data must be finite float64 numbers")
    above_a, above_b = (np.frexp(np.abs(m).max(axis=0, initial=0))[1] for m in (a, b))
    places: dict[int, Any] = {}  # for each s + t, the products of the limbs s and t
    for start in range(0, len(a), RUN):
        left = [*limbs(a[start : start + RUN], above_a)]
        right = left if b is a else [*limbs(b[start : start + RUN], above_b)]
        stacked = np.hstack([b[start : start + RUN, :0], *right]).T
        # A float has at most 105 limbs, so these sums fit in an int64.
        sums = np.zeros((len(left) + len(right), b.shape[1], a.shape[1]), np.int64)
        for s, limb in enumerate(left):
            products = (stacked @ limb).astype(np.int64)
            sums[s : s + len(right)] += products.reshape(len(right), *sums.shape[1:])
        for place, part in enumerate(sums[:-1]):
            places[place] = places.get(place, 0) + part.T.astype(object)
    total = np.zeros((a.shape[1], b.shape[1]), object)
    for place in range(len(places)):
        total = (total << LIMB) + places[place]
    units_a = [fmpq(2) ** (int(e) - LIMB * (len(places) + 1)) for e in above_a]
    units_b = [fmpq(2) ** int(e) for e in above_b]
    rows = zip(total.tolist(), units_a, strict=True)
    return fmpq_mat([[n * x * y for n, y in zip(row, units_b, strict=True)] for row, x in rows])


def limbs(a: np.ndarray, exponent: np.ndarray) -> Iterator[np.ndarray]:
    """The signed digits of a / 2^exponent in base 2²⁰, until none is left, if |a| < 2^exponent."""
    rest = a.copy(order="F")
    while rest.any():
        exponent = exponent - LIMB
        yield (limb := np.trunc(np.ldexp(rest, -exponent)))
        rest -= np.ldexp(limb, exponent)  # the leading bits of `rest`, so this is exact
