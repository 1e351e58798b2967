"""Passes over the rows of NumPy or Dask arrays, with the same result for both.

Rows are cut into the kernel's blocks, and results are combined in order. So even a sum of floats
depends neither on a Dask array's chunks nor on which worker computed what.
"""

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sosproof.blocks import in_blocks, is_dask, runner_for

__all__ = ["each_block", "fold", "is_dask", "map_rows", "take_rows"]


def each_block[T](job: Callable[..., T], *arrays: Any) -> Iterable[T]:
    """`job(first row, *blocks)` for each block of rows, in order. `job` sees NumPy arrays."""
    named = {str(n): array for n, array in enumerate(arrays)}
    return runner_for(arrays)(lambda row, block: job(row, *map(np.asarray, block.values())), named)


def fold[T](job: Callable[..., T], *arrays: Any, combine: Callable[[T, T], T] = operator.add) -> T:
    """Combine `job(*blocks)` over all blocks of rows."""
    return reduce(combine, each_block(lambda _, *blocks: job(*blocks), *arrays))


def map_rows(job: Callable[..., np.ndarray], *arrays: Any, dtype: DTypeLike = float) -> Any:
    """The vector of `job`'s one value per row. It is a lazy Dask array if any input is one."""
    if not any(map(is_dask, arrays)):
        parts = each_block(lambda _, *blocks: job(*blocks), *arrays)
        return np.concatenate(list(parts)).astype(dtype, copy=False)
    import dask.array as da

    axes = [item for k, a in enumerate(arrays) for item in (in_blocks(a), (0, k + 1)[: a.ndim])]
    return da.blockwise(job, (0,), *axes, concatenate=True, meta=np.empty(0, dtype))


def take_rows(rows: np.ndarray, *arrays: Any) -> list[np.ndarray]:
    """The given rows of each array, in memory and in increasing order, in one pass."""
    rows = np.sort(rows)

    def pick(start: int, *blocks: np.ndarray) -> list[np.ndarray]:
        first, last = np.searchsorted(rows, [start, start + len(blocks[0])])
        return [block[rows[first:last] - start] for block in blocks]

    return list(map(np.concatenate, zip(*each_block(pick, *arrays), strict=True)))
