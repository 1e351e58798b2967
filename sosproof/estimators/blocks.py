"""Passes over the rows of NumPy or Dask arrays, with the same result for both.

Rows are cut into spans of a fixed length, and results are combined in a fixed order. So even a sum
of floats depends neither on a Dask array's chunks nor on which worker computed what.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from sosproof.algebra.cluster import SPAN, in_spans, is_dask, over_spans

T = TypeVar("T")
__all__ = ["fold", "is_dask", "map_rows", "take_rows"]


def fold(job: Callable[..., T], *arrays: Any, combine: Callable[[T, T], T] = operator.add) -> T:
    """Combine `job(*spans)` over all spans of rows. `job` sees NumPy arrays."""
    return over_spans(lambda _, *spans: job(*spans), arrays, combine)


def map_rows(job: Callable[..., np.ndarray], *arrays: Any, dtype: DTypeLike = float) -> Any:
    """The vector of `job`'s one value per row. It is a lazy Dask array if any input is one."""
    if not any(map(is_dask, arrays)):
        starts = range(0, len(arrays[0]), SPAN)
        parts = [job(*(array[i : i + SPAN] for array in arrays)) for i in starts]
        return np.concatenate(parts).astype(dtype, copy=False)
    import dask.array as da

    axes = [item for k, a in enumerate(in_spans(arrays)) for item in (a, (0, k + 1)[: a.ndim])]
    return da.blockwise(job, (0,), *axes, concatenate=True, meta=np.empty(0, dtype))


def take_rows(rows: np.ndarray, *arrays: Any) -> list[np.ndarray]:
    """The given rows of each array, in memory and in increasing order, in one pass."""
    rows = np.sort(rows)

    def pick(start: int, *spans: np.ndarray) -> list[np.ndarray]:
        first, last = np.searchsorted(rows, [start, start + SPAN])
        return [span[rows[first:last] - start] for span in spans]

    return over_spans(pick, arrays, lambda a, b: list(map(np.concatenate, zip(a, b, strict=True))))
