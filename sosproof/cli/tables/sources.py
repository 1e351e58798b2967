"""The rows of cells in delimited text and in a workbook."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sosproof.cli.extras import require_extra
from sosproof.cli.tables.cells import Cell, Row, is_blank, is_number, is_text
from sosproof.cli.tables.table import Reading, listing
from sosproof.kernel import limits
from sosproof.kernel.errors import InputError

SHEET_CELLS = 30_000_000


@dataclass(frozen=True)
class Delimited:
    """A text file, which can be read more than once even if it came through a pipe."""

    raw: bytes
    reading: Reading

    def lines(self) -> io.TextIOWrapper:
        """The text, from its start."""
        return io.TextIOWrapper(io.BytesIO(self.raw), self.reading.encoding or "utf-8-sig")

    @cached_property
    def delimiter(self) -> str:
        """The one under which most cells are numbers; of equals, the one that gives most cells."""
        if self.reading.delimiter is not None:
            return self.reading.delimiter
        head = self.lines().readlines(1 << 16)[:100]
        if head and (declared := re.fullmatch(r'"?sep=(.)"?\n', head[0])):
            return declared[1]
        # Titles are at the top, and say nothing about the table.
        filled = [line for line in head if line.strip()]
        body = filled[len(filled) // 2 :]
        # Between tabs or semicolons, a blank is part of a cell: "Site 4", or "1 200".
        parted = any(all(mark in line.strip() for line in body) for mark in ";\t|")
        return max(",;\t|" + " " * (not parted), key=lambda delimiter: _score(body, delimiter))

    def rows(self) -> Iterator[Row]:
        """Each line that is not blank."""
        reader, line = _reader(self.lines(), self.delimiter, strict=True), 1
        try:
            for cells in reader:
                if len(cells) > 1 or (cells and cells[0].strip()):
                    yield Row(line, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"line {line} cannot be split into cells: {error}") from None


def _reader(lines: Any, delimiter: str, strict: bool) -> Any:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _score(lines: list[str], delimiter: str) -> tuple[float, int]:
    try:
        cells = [cell for row in _reader(lines, delimiter, strict=False) for cell in row[:50]]
    except csv.Error:
        return 0, 0
    return sum(not is_text(cell) for cell in cells) / max(len(cells), 1), len(cells)


def workbook_rows(raw: bytes, sheet: str | None) -> list[Row]:
    """The rows of the named sheet, or of the only one that holds numbers."""
    require_extra("excel", "reading .xlsx")
    sheets = _sheets(raw, values=True)
    if sheet is None:
        used = [name for name, rows in sheets.items() if any(map(_holds_something, rows))]
        used = [name for name in used if any(map(_holds_numbers, sheets[name]))] or used
        if len(used) > 1:
            raise InputError(f"the workbook has the sheets {listing(used)}: name one with --sheet")
        if not used:
            return []
        sheet = used[0]
    if sheet not in sheets:
        raise InputError(f"there is no sheet {sheet!r}; the sheets are {listing([*sheets])}")
    grid = sheets[sheet]
    while grid and not _holds_something(grid[-1]):
        grid.pop()
    rows = [[*map(_cell, cells)] for cells in grid]
    filled = {n for cells in rows for n, cell in enumerate(cells) if not is_blank(cell)} or {0}
    span = range(min(filled), max(filled) + 1)
    extent = f"the sheet, with cells as far as row {len(rows):,} and column {span.stop:,},"
    limits.within(len(rows) * len(span), SHEET_CELLS, extent)
    if any(None in cells for cells in grid):
        _require_values(grid, _sheets(raw, values=False)[sheet])
    return [
        Row(line, [cells[n] if n < len(cells) else "" for n in span])
        for line, cells in enumerate(rows, 1)
    ]


def _sheets(raw: bytes, values: bool) -> dict[str, list[tuple[Any, ...]]]:
    """Each sheet's cells: the stored value of a formula, or else its text."""
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not know
            book = load_workbook(io.BytesIO(raw), read_only=True, data_only=values)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs write a wrong size
            return {sheet.title: [*map(tuple, sheet.values)] for sheet in book.worksheets}
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"it is not a readable .xlsx workbook ({error})") from None


def _require_values(values: list[tuple[Any, ...]], formulas: list[tuple[Any, ...]]) -> None:
    """A script that writes formulas stores no results. Such a column must not pass as gaps."""
    computed = False
    lacking = None
    for line, (found, written) in enumerate(zip(values, formulas, strict=False), 1):
        for column, (value, formula) in enumerate(zip(found, written, strict=False), 1):
            computed |= value is not None and value != formula
            if value is None and formula is not None:
                lacking = lacking or (line, column)
    if lacking and not computed:
        raise InputError(
            "row {}, column {} of the sheet is a formula with no stored value: open the workbook "
            "in a spreadsheet program and save it".format(*lacking)
        )


def _holds_something(cells: tuple[Any, ...]) -> bool:
    return not all(is_blank(_cell(value)) for value in cells)


def _holds_numbers(cells: tuple[Any, ...]) -> bool:
    return any(is_number(_cell(value)) for value in cells)


def _cell(value: object) -> Cell:
    return value if isinstance(value, str | int | float) else "" if value is None else str(value)
