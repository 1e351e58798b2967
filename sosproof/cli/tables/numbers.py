"""Columns of cells as floats. A cell that could be read in two ways is refused, never guessed."""

import math
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosproof.cli.tables.cells import Cell, is_number, is_text, number
from sosproof.cli.tables.table import Reading, listing
from sosproof.kernel.errors import InputError

_OTHER = {".": ",", ",": "."}
_MARKS = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class Column:
    """The cells under one name, and the line of the file that each is on."""

    name: str
    cells: Sequence[Cell]
    lines: Sequence[int]

    def at(self, row: int) -> str:
        """Where a cell is, for a message."""
        return f"row {row + 1} (line {self.lines[row]}), column {self.name!r}"

    def shown(self, row: int) -> str:
        """Where a cell is, and what it holds."""
        return f"{self.at(row)} holds {str(self.cells[row]).strip()!r:.60}"

    def witness(self, mark: str) -> int | None:
        """A row that is a number only if `mark` is the decimal mark."""
        for row, cell in enumerate(self.cells):
            marked = isinstance(cell, str) and ("." in cell or "," in cell)
            if marked and number(cell, _OTHER[mark]) is None and number(cell, mark) is not None:
                return row
        return None

    def doubt(self) -> int | None:
        """A row such as 1,234, whose value depends on the decimal mark."""
        for row, cell in enumerate(self.cells):
            if isinstance(cell, str) and ("." in cell or "," in cell) and is_number(cell):
                values = {number(cell, "."), number(cell, ",")}
                if len(values - {None}) == 2:
                    return row
        return None


def to_floats(columns: Sequence[Column], reading: Reading, delimiter: str) -> np.ndarray:
    """The table of values, with NaN for a missing one if `reading` allows gaps."""
    _refuse_text(columns)
    mark = reading.decimal or _decimal_mark(columns, delimiter)
    values = np.empty((len(columns[0].cells), len(columns)))
    for position, column in enumerate(columns):
        values[:, position] = _floats(column, mark)
    bad = np.isinf(values) if reading.gaps else ~np.isfinite(values)
    if bad.any():
        row, position = np.argwhere(bad)[0].tolist()
        raise not_finite(columns[position].at(row), values[row, position])
    return values


def evident_mark(columns: Sequence[Column], delimiter: str) -> str | None:
    """The decimal mark of a table that starts with these cells, if it never uses the other."""
    for mark in _MARKS:
        if any(column.witness(mark) is not None for column in columns):
            return mark
    return None if delimiter == ";" else "."


def not_finite(place: str, value: float) -> InputError:
    """The refusal of a missing or an infinite value."""
    if math.isnan(value):
        return InputError(
            f"{place} is missing (NaN): remove that row, or fill the gaps with `sosproof complete`"
        )
    return InputError(f"{place} is infinite, or too large for a float")


def text_columns(names: Sequence[str], example: str) -> InputError:
    """The refusal of columns that hold no numbers."""
    flags = " ".join(f"--drop {shlex.quote(name[:60])}" for name in names[:12])
    subject = f"column {listing(names)} is" if len(names) == 1 else f"columns {listing(names)} are"
    return InputError(f"{subject} text ({example}): code as numbers, or leave out with {flags}")


def _refuse_text(columns: Sequence[Column]) -> None:
    wordy = [c for c in columns if not any(map(is_number, c.cells)) and any(map(is_text, c.cells))]
    if wordy:
        row = next(row for row, cell in enumerate(wordy[0].cells) if is_text(cell))
        raise text_columns(
            [column.name for column in wordy],
            f"line {wordy[0].lines[row]} has {wordy[0].cells[row]!r:.40}",
        )


def _decimal_mark(columns: Sequence[Column], delimiter: str) -> str:
    """The mark that some cell settles. Without commas, and but for semicolon files, the point."""
    texts = ["".join(map(str, column.cells)) for column in columns]
    if delimiter != ";" and not any("," in text for text in texts):
        return "."
    found: dict[str, str] = {}
    for column, text in zip(columns, texts, strict=True):
        for mark in sorted(_MARKS.keys() - found.keys()):
            may_show = mark in text or _OTHER[mark] in text
            if may_show and (row := _first_witness(column, mark, text)) is not None:
                found[mark] = column.shown(row)
    if len(found) == 2:
        raise InputError(f"{found[',']}, but {found['.']}: use one decimal mark throughout")
    settled = next(iter(found), None)
    for column, text in zip(columns, texts, strict=True):
        # Reading a mark as a separator of thousands takes evidence from the same column.
        trusted = settled and (_OTHER[settled] not in text or column.witness(settled) is not None)
        if not trusted and (row := column.doubt()) is not None:
            raise InputError(
                f"{column.shown(row)}, in which the mark may be decimal or may separate "
                "thousands: give the decimal mark with --decimal point or --decimal comma"
            )
    return settled or "."


def _first_witness(column: Column, mark: str, text: str) -> int | None:
    """Without `mark` in the column, only a number such as 1,234,567 can speak for it."""
    if mark not in text and max(str(cell).count(_OTHER[mark]) for cell in column.cells) < 2:
        return None
    return column.witness(mark)


def _floats(column: Column, mark: str) -> list[float]:
    cells, text = column.cells, "".join(map(str, column.cells))
    if text.isascii() and "_" not in text and _OTHER[mark] not in text:
        plain = cells if mark == "." else [str(cell).replace(",", ".") for cell in cells]
        try:
            return [math.nan if cell in ("", "NA") else float(cell) for cell in plain]
        except ValueError, OverflowError:
            pass  # another spelling, or an error to locate
    values = []
    for row, cell in enumerate(cells):
        if (value := number(cell, mark)) is None:
            reason = f" with a decimal {_MARKS[mark]}" if is_number(cell) else ""
            if row == 0 and not reason and re.fullmatch(r"V\d+", column.name):
                reason = f"; if that line names the columns, pass --header {column.lines[0]}"
            raise InputError(f"{column.shown(row)}, which is not a number{reason}")
        values.append(value)
    return values
