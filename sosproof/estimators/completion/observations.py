"""The observed entries of a table, and the two linear maps between them and full matrices."""

from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from sosproof.kernel.completion import observed_entries
from sosproof.kernel.errors import InputError

_DENSE = 0.08  # above this share of observed entries, BLAS on the whole matrix beats visiting them
_BLOCK = 1 << 17  # numbers in a temporary that should stay in cache


def numeric_frame(table: Any) -> Any:
    """Refuse a DataFrame's column of text or dates by name; write its gaps as NaN."""
    if not hasattr(table, "select_dtypes"):
        return table
    if hasattr(table, "sparse"):  # its fill value is an entry like any other
        table = table.sparse.to_dense()
    for name, column in table.select_dtypes(exclude=["floating", "integer", "bool"]).items():
        if not all(isinstance(value, Real | Decimal) for value in column.dropna()):
            raise InputError(f"column {name!r} must hold real numbers: leave it out, or encode it")
    # scikit-learn cannot read pandas' NA in a column of objects.
    return table.where(table.notna(), np.nan) if (table.dtypes == "object").any() else table


@dataclass(frozen=True, eq=False)
class Observations:
    """Entries `values` at (`rows`, `columns`), in row-major order."""

    shape: tuple[int, int]
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def read(cls, table: Any) -> Observations:
        """From an array or DataFrame with NaN gaps, or from a sparse matrix's stored entries."""
        return cls(*observed_entries(numeric_frame(table)))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def density(self) -> float:
        return len(self) / (self.shape[0] * self.shape[1])

    @cached_property
    def row_counts(self) -> np.ndarray:
        return np.bincount(self.rows, minlength=self.shape[0])

    @cached_property
    def column_counts(self) -> np.ndarray:
        return np.bincount(self.columns, minlength=self.shape[1])

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.row_counts)])

    @cached_property
    def _flat(self) -> np.ndarray:
        return self.rows * self.shape[1] + self.columns

    @cached_property
    def _runs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows cut into padded runs of one length: their rows, columns, and entries' places."""
        width = min(1 + len(self) // (3 * self.shape[0]), 64)
        runs = -(-self.row_counts // width)
        shift = (np.cumsum(runs) - runs) * width - self._starts[:-1]
        places = np.arange(len(self)) + shift[self.rows]
        columns = np.zeros((runs.sum(), width), np.intp)
        columns.ravel()[places] = self.columns
        return np.repeat(np.arange(self.shape[0]), runs), columns, places

    def with_values(self, values: np.ndarray) -> Observations:
        return replace(self, values=values)

    def where(self, keep: np.ndarray) -> Observations:
        """The entries at which `keep` holds, in a table of the same shape."""
        return Observations(self.shape, self.rows[keep], self.columns[keep], self.values[keep])

    def compact(self) -> tuple[Observations, np.ndarray, np.ndarray]:
        """The table without its empty rows and columns, and masks of those that stay."""
        rows, columns = self.row_counts > 0, self.column_counts > 0
        shape = int(rows.sum()), int(columns.sum())
        at = (np.cumsum(rows) - 1)[self.rows], (np.cumsum(columns) - 1)[self.columns]
        return Observations(shape, *at, self.values), rows, columns

    def column_sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.columns, values, self.shape[1])

    def sample(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The observed entries of `left @ right.T`, which is never formed whole."""
        (m, n), rank = self.shape, left.shape[1]
        if self.density > _DENSE:
            out, step = np.empty(len(self), left.dtype), max(128, _BLOCK // n)
            for top in range(0, m, step):
                part = slice(self._starts[top], self._starts[min(top + step, m)])
                out[part] = (left[top : top + step] @ right.T).take(self._flat[part] - top * n)
            return out
        rows, columns, places = self._runs
        out = np.empty((*columns.shape, 1), left.dtype)
        step = 1 + _BLOCK // (columns.shape[1] * rank + 1)
        for part in (slice(top, top + step) for top in range(0, len(rows), step)):
            picked = right.take(columns[part], axis=0), left.take(rows[part], axis=0)[:, :, None]
            np.matmul(*picked, out=out[part])
        return out.take(places)

    def spread(self, values: np.ndarray) -> Any:
        """The matrix with `values` on the observed entries and zero elsewhere: dense or CSR."""
        if self.density > _DENSE:
            matrix = np.zeros(self.shape, values.dtype)
            matrix.ravel()[self._flat] = values
            return matrix
        kept = np.flatnonzero(values != 0)
        starts = np.searchsorted(kept, self._starts)
        return sparse.csr_array((values[kept], self.columns[kept], starts), shape=self.shape)

    def mask(self) -> Any:
        return self.spread(np.ones(len(self)))

    def to_sparse(self) -> sparse.csr_array:
        """A matrix that stores exactly these entries, zeros included."""
        return sparse.csr_array((self.values, self.columns, self._starts), shape=self.shape)
