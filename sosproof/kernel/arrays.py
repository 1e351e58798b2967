"""Exact arithmetic on float arrays. A float stands for its exact binary value."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat

from sosproof.kernel.errors import InputError

LIMB = 20
RUN = 4096  # 4096 · (2²⁰)² = 2⁵², so every partial sum in a product of limbs is an exact float


def floats(values: Any, name: str = "the data") -> np.ndarray:
    """`values` as float64, refused if that would change an integer or a fraction."""
    try:
        source = np.asarray(values)
        if source.dtype.kind not in "biufO":
            raise TypeError(f"its type is {source.dtype}")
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
    left, left_units = _limbs(a)
    right, right_units = (left, left_units) if b is a else _limbs(b)
    total = fmpz_mat(a.shape[1], b.shape[1])
    for s, u in enumerate(reversed(left)):
        for t, v in enumerate(reversed(right)):
            for start in range(0, len(a), RUN << 10):  # 2¹⁰ · 2⁵² fits in int64
                runs = range(start, min(len(a), start + (RUN << 10)), RUN)
                part: Any = sum((u[n : n + RUN].T @ v[n : n + RUN]).astype(np.int64) for n in runs)
                total += fmpz_mat(part.tolist()) * (1 << LIMB * (s + t))
    rows = zip(total.tolist(), left_units, strict=True)
    return fmpq_mat([[n * x * y for n, y in zip(row, right_units, strict=True)] for row, x in rows])


def _limbs(a: np.ndarray) -> tuple[list[np.ndarray], list[fmpq]]:
    """Integer matrices below 2²⁰, most significant first, and each column's last unit."""
    if a.dtype != np.float64 or not np.isfinite(a).all():
        raise InputError("the data must be finite float64 numbers")
    exponent = np.frexp(np.abs(a).max(axis=0, initial=0))[1]
    cut = list(limbs(a, exponent))
    return cut, [fmpq(2) ** (int(e) - LIMB * len(cut)) for e in exponent]


def limbs(a: np.ndarray, exponent: np.ndarray) -> Iterator[np.ndarray]:
    """The signed digits of a / 2^exponent in base 2²⁰, until none is left, if |a| < 2^exponent."""
    rest = a.copy()
    while rest.any():
        exponent = exponent - LIMB
        yield (limb := np.trunc(np.ldexp(rest, -exponent)))
        rest -= np.ldexp(limb, exponent)  # the leading bits of `rest`, so this is exact
