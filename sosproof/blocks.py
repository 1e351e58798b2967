"""Where the blocks of a data set are processed: in turn in this process, or by Dask."""

from __future__ import annotations

import math
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from sosproof.kernel.errors import InputError
from sosproof.progress import track

if TYPE_CHECKING:
    from sosproof.kernel.data import Runner

type Job[T] = Callable[[int, Mapping[str, Any]], T]
_FIRST_BATCH = 32  # blocks
_BATCH_BYTES = 1 << 26  # of results that wait to be added up


def is_dask(array: object) -> bool:
    """Whether `array` is a Dask collection. This does not import Dask."""
    return hasattr(array, "__dask_graph__")


def runner_for(data: Any) -> Runner:
    """The kernel's `Runner` for an array, or for a tuple or a mapping of arrays."""
    if isinstance(data, Mapping):
        data = tuple(data.values())
    for array in filter(is_dask, data if isinstance(data, tuple | list) else [data]):
        if not hasattr(array, "chunks") or any(map(math.isnan, array.shape)):
            raise InputError(
                "Dask data must be an array of known shape: call `.to_dask_array(lengths=True)` on "
                "a table, or `.compute_chunk_sizes()` on an array"
            )
    return run


def run[T](job: Job[T], arrays: Mapping[str, Any]) -> Iterable[T]:
    """job(first row, those rows of each array) for each of the kernel's blocks, in order."""
    from sosproof.kernel.data import BLOCK, in_turn

    results = (_on_dask if any(map(is_dask, arrays.values())) else in_turn)(job, arrays)
    rows = max((array.shape[0] for array in arrays.values()), default=0)
    return track(results, "reading rows", -(-rows // BLOCK))


def in_blocks(array: Any) -> Any:
    """`array` as a Dask array whose chunks are the kernel's blocks."""
    import dask.array as da

    from sosproof.kernel.data import BLOCK

    # A peer-to-peer rechunk starts again from nothing when a worker is lost; plain tasks do not.
    return da.asarray(array).rechunk((BLOCK,) + (-1,) * (array.ndim - 1), method="tasks")


def _on_dask[T](job: Job[T], arrays: Mapping[str, Any]) -> Iterator[T]:
    """Blocks go to the scheduler in batches, so that their results never pile up here."""
    import dask

    from sosproof.kernel.data import BLOCK

    blocks = [in_blocks(array).to_delayed().ravel() for array in arrays.values()]
    shared = dask.delayed([job], traverse=False)  # one copy in the graph, not one for each task
    start, size = 0, _FIRST_BATCH
    while batch := range(start, min(start + size, len(blocks[0]))):
        call = dask.delayed(_call)
        tasks = [call(shared, n * BLOCK, [*arrays], *(b[n] for b in blocks)) for n in batch]
        results = dask.compute(*tasks)
        yield from results
        start, size = batch.stop, max(8, min(2048, _BATCH_BYTES // len(pickle.dumps(results[0]))))


def _call[T](shared: list[Job[T]], start: int, names: list[str], *parts: Any) -> T:
    return shared[0](start, dict(zip(names, parts, strict=True)))
