"""A positive semidefinite Gram matrix as an explicit sum of squares."""

from dataclasses import dataclass
from math import isqrt

from flint import fmpq, fmpq_mat, fmpz

SHORT_SIDE = 12
"""Up to this side, exact elimination gives numbers short enough to read."""

_EXTRA_BITS = (0, 16, 64, 256)


@dataclass(frozen=True)
class Row:
    """Row i of a decomposition of zᵀGz. It stands for

    weight · (Σⱼ linear[j] z[i+j])² + unit · Σⱼ |pairs[j]| (z[i] + sign(pairs[j]) z[i+j])²,

    where `unit` is shared by all the rows.
    """

    weight: fmpq
    linear: tuple[fmpz, ...] = ()
    pairs: tuple[int, ...] = ()


def eliminate(gram: fmpq_mat) -> list[Row]:
    """G = LDLᵀ exactly: one square for each non-zero pivot, with coprime integer coefficients."""
    upper = [row[i:] for i, row in enumerate(gram.tolist())]
    rows = []
    while upper:
        first, *upper = upper
        if not first[0]:
            rows.append(Row(fmpq()))
            continue
        ratios = [entry / first[0] for entry in first]
        linear, denominator = fmpq_mat([ratios]).numer_denom()
        rows.append(Row(first[0] / denominator**2, tuple(linear.entries())))
        upper = [
            [entry - ratios[i] * other for entry, other in zip(row, first[i:], strict=True)]
            for i, row in enumerate(upper, 1)
        ]
    return rows


def decompose(gram: fmpq_mat) -> tuple[list[Row], fmpq]:
    """Rows with short numbers, and their unit.

    The numbers of an exact elimination grow with the side. A definite matrix avoids that as an
    integer Cholesky factor plus a diagonally dominant rest.
    """
    if gram.nrows() > SHORT_SIDE:
        whole, denominator = gram.numer_denom()
        for bits in _EXTRA_BITS:
            matrix = [[int(entry) << bits for entry in row] for row in whole.tolist()]
            unit = fmpq(1, 4 * denominator << bits)
            if rows := _cholesky(matrix, 4 * unit):
                return rows, unit
    return eliminate(gram), fmpq(1)


def _cholesky(matrix: list[list[int]], weight: fmpq) -> list[Row] | None:
    """Each pivot is lowered by enough to pay for the remainders of its row's divisions."""
    upper = [row[i:] for i, row in enumerate(matrix)]
    rows = []
    while upper:
        (pivot, *others), *upper = upper
        root = isqrt(max(pivot, 0)) - (len(others) + 1) // 2
        if root <= 0:
            return None
        linear = [(2 * entry + root) // (2 * root) for entry in others]
        rest = [entry - root * quotient for entry, quotient in zip(others, linear, strict=True)]
        spare = pivot - root**2 - sum(map(abs, rest))
        # The pair of z[i] with itself is 4 z[i]², so the other pairs count four units.
        rows.append(Row(weight, tuple(map(fmpz, (root, *linear))), (spare, *(4 * r for r in rest))))
        for i, row in enumerate(upper):
            row[:] = [entry - linear[i] * b for entry, b in zip(row, linear[i:], strict=True)]
            row[0] -= abs(rest[i])
    return rows
