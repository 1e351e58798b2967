"""Bounds on min ‖Z‖* with |Zᵢⱼ − Mᵢⱼ| ≤ δ on the observed entries: the kind "completion"."""

from dataclasses import dataclass
from fractions import Fraction
from math import isqrt, lcm
from typing import Any

import numpy as np
from flint import fmpq_mat, fmpz_mat

from sosproof.kernel import limits
from sosproof.kernel.arrays import exact_product, floats, integers
from sosproof.kernel.display import between
from sosproof.kernel.errors import InputError, require
from sosproof.kernel.numbers import exact, fraction
from sosproof.kernel.psd import Factor, is_psd
from sosproof.kernel.statement import Dataset
from sosproof.kernel.verified import Content, Given, Verified

_BLOCK = 1 << 22


def observed_entries(table: Any) -> tuple[tuple[int, int], np.ndarray, np.ndarray, np.ndarray]:
    """The shape, and the rows, columns and values of the observed entries in row-major order.

    NaN, a mask and pandas' NA mark gaps. A sparse matrix observes what it stores, zeros included.
    """
    if sparse := hasattr(table, "tocoo"):
        if table.format == "dia":
            raise InputError("the DIA format drops observed zeros: use COO, CSR or CSC")
    elif np.ma.isMaskedArray(table):
        table = np.where(table.mask, np.nan, floats(table.filled(0), "M"))
    elif hasattr(table, "isna") and np.asarray(table).dtype == object:
        table = floats(np.where(table.isna(), np.nan, table), "M")
    else:
        table = floats(table, "M")
    if table.ndim != 2:
        raise InputError(f"M must be a matrix with 2 axes, not {table.ndim}")
    if sparse:
        stored = table.tocoo()
        order = np.lexsort((stored.col, stored.row))
        rows, columns = stored.row[order].astype(np.int64), stored.col[order].astype(np.int64)
        values = floats(stored.data, "M")[order]
        if ((rows[1:] == rows[:-1]) & (columns[1:] == columns[:-1])).any():
            raise InputError("M stores one entry twice: keep one observation of each entry")
        rows, columns, values = (a[~np.isnan(values)] for a in (rows, columns, values))
    else:
        rows, columns = np.nonzero(~np.isnan(table))
        values = table[rows, columns]
    if (bad := np.flatnonzero(np.isinf(values))).size:
        at = f"row {rows[bad[0]]}, column {columns[bad[0]]}, counting from 0"
        raise InputError(f"M has an infinity in {at}: mark a gap with NaN")
    return (int(table.shape[0]), int(table.shape[1])), rows, columns, values


@dataclass(frozen=True, eq=False)
class Completion(Content):
    """A dual point Y = `dual` / `scale`, and a primal point Z = `unit` · `left` · `right`ᵀ.

    `entries` describes the table of (row, column, value) of the observed entries. `factor` is an
    approximate Cholesky factor of scale²·(I − YᵀY), or of scale²·(I − YYᵀ) if that is smaller.
    """

    entries: Dataset
    delta: Fraction
    dual: np.ndarray
    scale: int
    factor: np.ndarray
    unit: Fraction
    left: np.ndarray
    right: np.ndarray

    def check(self, given: Given) -> Verified:
        (m, n), rows, columns, values = observed_entries(given.take("M, with NaN for its gaps"))
        given.bind([self.entries], np.column_stack([rows, columns, values]))
        matrices, rank = (self.dual, self.factor, self.left, self.right), self.left.shape[-1]
        shapes = [(1, len(values)), (min(m, n),) * 2, (m, rank), (n, rank)]
        require([a.shape for a in matrices] == shapes, "the certificate is for another shape")
        require(all(a.dtype == np.int64 for a in matrices), "the matrices must hold integers")
        delta, unit, scale = Fraction(self.delta), Fraction(self.unit), int(self.scale)
        require(delta >= 0 and unit > 0 and scale > 0, "δ must be ≥ 0, the unit and the scale > 0")

        # From here M, Z and δ are integers over one denominator.
        whole, ulp = integers(values)
        steps = fraction(ulp), unit, delta
        denominator = lcm(*(step.denominator for step in steps))
        of_m, of_z, slack = (int(step * denominator) for step in steps)
        limits.spend(len(values) * (rank + (max(of_m, of_z, slack).bit_length() // 64) ** 2) // 8)
        observed, y = whole * of_m, self.dual[0].astype(object)

        # ‖Z‖* ≥ ⟨Y, Z⟩ ≥ ⟨Y, M⟩ − δ‖Y‖₁ for every feasible Z, when ‖Y‖₂ ≤ 1.
        long, short = (rows, columns) if m >= n else (columns, rows)
        require(self._contracts(long, short), "the dual matrix is not shown to have norm at most 1")
        lower = Fraction(max(0, y @ observed - slack * abs(y).sum()), denominator * scale)

        # Z + R is feasible, for R the amount by which each entry misses. ‖UVᵀ‖* is at most
        # (‖U‖² + ‖V‖²)/2, and ‖R‖* at most the sum of the lengths of its rows, or of its columns.
        misses = abs(observed - _dots(self.left, rows, self.right, columns) * of_z) - slack
        missed = np.flatnonzero(misses > 0)
        repair = min(_sum_of_lengths(misses[missed], at[missed]) for at in (rows, columns))
        both, every = np.vstack([self.left, self.right]), np.arange(m + n)
        upper = unit * _dots(both, every, both, every).sum() / 2 + Fraction(repair, denominator)

        text = (
            f"{between(lower, 'min ‖Z‖*', upper)}\n"
            f"  over {m} × {n} matrices Z with |Z[i,j] - M[i,j]| <= {exact(delta)} "
            "where M is observed\n"
            f"  where M has {len(values)} observed entries, with digest {self.entries.digest[:16]}"
        )
        parameters = {"delta": delta, "shape": (m, n), "observed": len(values)}
        return Verified("completion", (text,), lower, upper, parameters)

    def _contracts(self, long: np.ndarray, short: np.ndarray) -> bool:
        """Whether scale²·I − YᵀY − LLᵀ is diagonally dominant, for the integer Y made tall."""
        side, y, bound = len(self.factor), floats(self.dual[0]), int(self.scale) ** 2
        small = bound < 2**53
        factor = floats(self.factor)
        gram = factor @ factor.T if small else fmpq_mat(side, side)
        used, long = np.unique(long, return_inverse=True)
        limits.spend(len(used) * side // 64)
        for top in range(0, len(used), step := 1 + _BLOCK // side):
            block = np.zeros((min(step, len(used) - top), side))
            inside = (top <= long) & (long < top + step)
            block[long[inside] - top, short[inside]] = y[inside]
            gram += block.T @ block if small else exact_product(block, block)
        if small:
            # Floats add integers exactly below 2⁵³, and a sum of non-negative terms that reaches
            # 2⁵³ stays there. So a diagonal that passes is exact; by Cauchy–Schwarz it bounds
            # every partial sum off the diagonal, so those and the passing row sums are exact too.
            return bool(np.abs(gram).sum(axis=1).max() <= bound)
        ceiling = fmpq_mat(np.diag(np.full(side, bound, object)).tolist())
        return is_psd(ceiling - gram, Factor(fmpz_mat(self.factor.tolist())))


def _dots(a: np.ndarray, i: np.ndarray, b: np.ndarray, j: np.ndarray) -> np.ndarray:
    """⟨a[i], b[j]⟩ for each pair, as Python integers."""
    top = max(max(int(x.max(initial=0)), -int(x.min(initial=0))) for x in (a, b))
    if top**2 * a.shape[1] >= 2**63:
        a, b = a.astype(object), b.astype(object)
    parts = np.array_split(np.arange(len(i)), 1 + 64 * len(i) * a.shape[1] // _BLOCK)
    return np.concatenate([(a[i[p]] * b[j[p]]).sum(axis=1) for p in parts]).astype(object)


def _sum_of_lengths(values: np.ndarray, line: np.ndarray) -> int:
    """The sum over lines of the Euclidean length of a line's values, each rounded up."""
    squares = np.zeros(line.max(initial=0) + 1, object)
    np.add.at(squares, line, values * values)
    return sum(isqrt(square - 1) + 1 for square in squares if square)
