"""Tables that are already numbers: .npy, and Parquet."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from sosproof.cli.extras import require_extra
from sosproof.cli.tables.numbers import not_finite, text_columns
from sosproof.cli.tables.table import Reading, Table, default_name
from sosproof.kernel.errors import InputError

LAZY_CELLS = 1 << 24
"""A Parquet table with more cells stays on disk, as a Dask array."""


def from_npy(raw: bytes, reading: Reading) -> Table:
    """A vector, a matrix, or a record array whose fields name the columns."""
    try:
        array = np.lib.format.read_array(io.BytesIO(raw), allow_pickle=False)
    except (ValueError, EOFError, SyntaxError) as error:
        raise InputError(f"it is not a readable .npy array of numbers ({error})") from None
    fields = array.dtype.names
    if array.ndim not in ((1,) if fields else (1, 2)) or not array.size:
        raise InputError(f"the array has shape {array.shape}, but a table has rows and columns")
    columns = [array[name] for name in fields] if fields else [*array.reshape(len(array), -1).T]
    names = [*(fields or map(default_name, range(len(columns))))]
    chosen = reading.chosen(names)
    if wordy := [n for n in chosen if columns[n].dtype.kind not in "biuf" or columns[n].ndim > 1]:
        raise text_columns([names[n] for n in wordy], f"of type {columns[wordy[0]].dtype}")
    names = [names[n] for n in chosen]
    values = _checked(np.column_stack([columns[n] for n in chosen]), names, 0, reading.gaps)
    return Table(tuple(names), values, has_header=bool(fields))


def from_parquet(path: Path, reading: Reading) -> Table:
    """A file, or a folder of them in natural order. Each row group is one chunk."""
    require_extra("dask", "reading Parquet")
    import pyarrow as pa
    import pyarrow.parquet as pq

    files = sorted(path.rglob("*.parquet"), key=_natural) if path.is_dir() else [path]
    if not files:
        raise InputError("it is a folder with no .parquet file")
    try:
        footers = [pq.read_metadata(file) for file in files]
        schema = pq.read_schema(files[0])
    except pa.ArrowException as error:
        raise InputError(f"it is not readable Parquet ({error})") from None
    index = (schema.pandas_metadata or {}).get("index_columns", ())
    names = ["" if name in index else name for name in schema.names]
    names = [names[n] for n in reading.chosen(names)]
    kinds = pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal
    if wordy := [n for n in names if not any(kind(schema.field(n).type) for kind in kinds)]:
        raise text_columns(wordy, f"of type {schema.field(wordy[0]).type}")
    groups, rows = [], 0
    for file, footer in zip(files, footers, strict=True):
        for group in range(footer.num_row_groups):
            if count := footer.row_group(group).num_rows:
                groups.append((count, (str(file.resolve()), group, names, rows, reading.gaps)))
                rows += count
    if not rows:
        raise InputError("it has no rows")
    notes = tuple(f"{name!r} is read as row names" for name in schema.names if name in index)
    if reading.gaps or rows * len(names) <= LAZY_CELLS:
        values, start = np.empty((rows, len(names))), 0
        for count, task in groups:
            values[start : start + count] = _row_group(*task)
            start += count
        return Table(tuple(names), values, (), notes)
    return Table(tuple(names), _lazy(groups, len(names)), (), notes)


def _lazy(groups: list[tuple[int, tuple[Any, ...]]], width: int) -> Any:
    import dask
    import dask.array as da

    read = dask.delayed(_row_group, pure=True)
    return da.concatenate([da.from_delayed(read(*task), (n, width), float) for n, task in groups])


def _row_group(file: str, group: int, names: list[str], first: int, gaps: bool) -> np.ndarray:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(file) as source:
            table = source.read_row_group(group, columns=names, use_threads=False)
        # A decimal goes through its text, so that it rounds as `float` rounds it.
        columns = [
            c.cast(pa.string()) if pa.types.is_decimal(c.type) else c for c in table.select(names)
        ]
        floats = [c.cast(pa.float64(), safe=False).combine_chunks() for c in columns]
        # Through a tensor, since a column's own `to_numpy` would import pandas.
        values = pa.RecordBatch.from_arrays(floats, names).to_tensor(null_to_nan=True).to_numpy()
    except (pa.ArrowException, KeyError) as error:
        raise InputError(f"cannot read row group {group} of {file}: {error}") from None
    return _checked(values, names, first, gaps)


def _checked(array: np.ndarray, names: list[str], first: int, gaps: bool) -> np.ndarray:
    values = array.astype(float, copy=False)
    if (bad := np.isinf(values) if gaps else ~np.isfinite(values)).any():
        row, column = np.argwhere(bad)[0]
        raise not_finite(f"row {first + row + 1}, column {names[column]!r}", values[row, column])
    return values


def _natural(path: Path) -> list[str]:
    """part.2 before part.10, as Dask wrote them."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]
