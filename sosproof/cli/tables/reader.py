"""`read_table`: choose the format by the file's name, and say which file a message is about."""

import os
from pathlib import Path

from sosproof.cli.files import UNDECODABLE, read_bytes
from sosproof.cli.tables.arrays import from_npy, from_parquet
from sosproof.cli.tables.grid import from_rows, from_text
from sosproof.cli.tables.sources import Delimited, workbook_rows
from sosproof.cli.tables.table import Reading, Table
from sosproof.kernel.errors import InputError

_NOT_READ = (".xls", ".ods", ".numbers", ".npz", ".gz", ".zip", ".json", ".pkl", ".rds", ".mat")


def read_table(path: str | os.PathLike[str], reading: Reading | None = None) -> Table:
    """The numbers in a file, or in standard input for "-". Each is what `float` makes of its cell.

    Raises:
        InputError: If a cell is not a number, or the file can be read in more than one way.
    """
    try:
        return _read(Path(path), reading or Reading())
    except UnicodeError:
        reason = (
            f"{UNDECODABLE}, or name its encoding, as in --encoding cp1252 or --encoding utf-16"
        )
        raise InputError(f"{path}: {reason}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read(path: Path, reading: Reading) -> Table:
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq") or path.is_dir():
        path.stat()
        return from_parquet(path, reading)
    if suffix in _NOT_READ:
        raise InputError(f"{suffix} is not read: save the table as .csv, .xlsx, .npy or .parquet")
    raw = read_bytes(path)
    if suffix == ".npy":
        return from_npy(raw, reading)
    if suffix in (".xlsx", ".xlsm"):
        return from_rows(workbook_rows(raw, reading.sheet), reading)
    return from_text(Delimited(raw, reading), reading)
