"""A table of numbers, and the options that say how to read one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sosproof.kernel.errors import InputError


@dataclass(frozen=True)
class Reading:
    """How to read a file. What is None is worked out from the file, if that is unambiguous.

    Attributes:
        columns: Read only these columns, each a name or a position from 1.
        preferred: Read only these columns if the file has them all.
        drop: Leave out these columns.
        header: The line that holds the column names, or 0 if there is none.
        delimiter: The character between cells; " " is any run of blanks.
        decimal: The decimal mark, "." or ",".
        sheet: The name of a workbook's sheet.
        encoding: The encoding of a text file.
        gaps: Read a missing value as NaN, and a row or column of empty cells as unobserved.
    """

    columns: Sequence[str] = ()
    preferred: Sequence[str] = ()
    drop: Sequence[str] = ()
    header: int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    gaps: bool = False

    def chosen(self, names: Sequence[str]) -> list[int]:
        """The positions of the columns to read, in the file's order."""
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise InputError(f"two columns are named {repeated[0]!r}: rename one")
        named = [position for position, name in enumerate(names) if name]
        columns = self.columns or (self.preferred if {*self.preferred} <= {*names} else ())
        kept = {*_positions(columns, names)} if columns else {*named}
        if not (kept := kept - {*_positions(self.drop, names)}):
            raise InputError("no column is left to read")
        return sorted(kept)


@dataclass(frozen=True, eq=False)
class Labels:
    """A column that was not read as numbers: row names, or one that was left out."""

    position: int
    name: str
    cells: Sequence[object]


@dataclass(frozen=True, eq=False)
class Table:
    """The numbers of a file.

    Attributes:
        values: A float array with a column for each name. From large Parquet it is a Dask array.
        labels: The other columns, so that a written table can have them again.
        notes: What was skipped or assumed, in sentences for the user.
        has_header: Whether the names are the file's own.
    """

    columns: tuple[str, ...]
    values: Any
    labels: tuple[Labels, ...] = ()
    notes: tuple[str, ...] = ()
    has_header: bool = True

    def select(self, names: Sequence[str]) -> Table:
        """The named columns, in the given order."""
        if tuple(names) == self.columns:
            return self
        at = [position_of(name, self.columns) for name in names]
        return replace(self, columns=tuple(self.columns[n] for n in at), values=self.values[:, at])

    def split(self, target: str) -> tuple[Table, Table]:
        """The other columns, and the target's."""
        name = self.columns[position_of(target, self.columns)]
        if len(self.columns) == 1:
            raise InputError(f"the table has no column besides the target {name!r}")
        return self.select([other for other in self.columns if other != name]), self.select([name])


def default_name(position: int) -> str:
    """The name of a column that has none, as R gives it."""
    return f"V{position + 1}"


def position_of(column: str, names: Sequence[str]) -> int:
    """Where a column is, given its name, in any case that is unambiguous, or its position."""
    if (column := column.strip()) and column in names:
        return names.index(column)
    alike = [n for n, name in enumerate(names) if name and name.casefold() == column.casefold()]
    if len(alike) == 1:
        return alike[0]
    if column.isdecimal() and len(column) < 10 and 1 <= int(column) <= len(names):
        return int(column) - 1
    raise InputError(f"there is no column {column!r}; the columns are {listing(names)}")


def listing(names: Sequence[str], most: int = 12) -> str:
    """Some quoted names, and how many more there are."""
    names = [name for name in names if name]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name[:60]) for name in names[:most]) + more


def _positions(columns: Sequence[str], names: Sequence[str]) -> list[int]:
    """An entry that is not a name may be several, with commas between them."""
    parts = (
        part for entry in columns for part in ([entry] if entry in names else entry.split(","))
    )
    return [position_of(part, names) for part in parts]
