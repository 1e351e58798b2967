"""Running a pass over rows where the rows are: in this process, or on a Dask cluster."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
SPAN = 1 << 16  # rows in one task
FAN_IN = 8  # results that one task combines


def is_dask(array: object) -> bool:
    """Whether `array` is a Dask collection. This does not import Dask."""
    return hasattr(array, "__dask_graph__")


def in_spans(arrays: Sequence[Any]) -> list[Any]:
    """The arrays as Dask arrays whose chunks are whole spans of rows."""
    import dask.array as da

    # A peer-to-peer rechunk restarts from nothing when a worker is lost; plain tasks do not.
    return [da.asarray(array).rechunk((SPAN, -1)[: array.ndim], method="tasks") for array in arrays]


def over_spans(job: Callable[..., T], arrays: Sequence[Any], combine: Callable[[T, T], T]) -> T:
    """Combine `job(first row, *spans)` over all spans, in a tree that the row count fixes."""

    def run(start: int, *spans: Any) -> T:
        return job(start, *map(np.asarray, spans))

    def merge(*results: T) -> T:
        return reduce(combine, results)

    starts = range(0, len(arrays[0]), SPAN)
    if not any(map(is_dask, arrays)):
        return _tree(lambda i: run(i, *(array[i : i + SPAN] for array in arrays)), merge, starts)
    from dask import delayed

    spans = [array.to_delayed().ravel() for array in in_spans(arrays)]
    task = delayed(run)
    return _tree(
        lambda i: task(i, *(s[i // SPAN] for s in spans)), delayed(merge), starts
    ).compute()


def _tree(leaf: Callable[[int], Any], merge: Callable[..., Any], starts: range) -> Any:
    if len(starts) == 1:
        return leaf(starts[0])
    step = -(-len(starts) // FAN_IN)
    return merge(*(_tree(leaf, merge, starts[i : i + step]) for i in range(0, len(starts), step)))
