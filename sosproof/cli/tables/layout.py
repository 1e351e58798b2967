"""Where a table is among the first rows of a file: its titles, its header and its row names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from sosproof.cli.tables.cells import Cell, Row, is_blank, is_number, is_text, number
from sosproof.cli.tables.table import default_name
from sosproof.kernel.errors import InputError

HEAD = 200
"""How many rows are enough to find the layout."""

_ROW_NAMES = ("", "unnamed: 0", "...1", "rownames", "row.names", "rowname")
_WHICH = "give the line of the column names with --header LINE, or --header 0 if there are none"


@dataclass(frozen=True)
class Layout:
    """The data are the rows after the line `start`. A column that has no heading is named ""."""

    start: int
    names: tuple[str, ...]
    has_header: bool
    notes: tuple[str, ...]


def find_layout(head: Sequence[Row], header: int | None, delimiter: str = "") -> Layout:
    """The layout, given the first rows and the header's line if the user knows it."""
    rows = [row for row in head if _filled(row)]
    if not rows:
        raise InputError("it holds no table")
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    if header is None:
        titles, heading = _titles_and_heading(rows, width)
    else:
        titles = [row for row in rows if row.line < header]
        heading = next((row for row in rows if row.line == header), None)
        if header and heading is None:
            raise InputError(f"line {header} holds no column names")
    notes = [f"skipped the title on line {row.line}: {_shown(row)}" for row in titles[:3]]
    if len(titles) > 3:
        notes.append(f"skipped {len(titles) - 3} more lines above the table")
    if heading is None:
        notes.append(
            f"no header, so the columns are named {default_name(0)}, {default_name(1)}, ..."
        )
        start = titles[-1].line if titles else 0
        return Layout(start, ("",) * width, False, tuple(notes))
    body = [row for row in rows if row.line > heading.line]
    return Layout(heading.line, _names(heading, body, width, delimiter), True, tuple(notes))


def are_row_names(name: str, cells: Sequence[Cell]) -> bool:
    """Whether a first column is what R or pandas writes before the data."""
    if name.lower() not in _ROW_NAMES:
        return False
    return all(str(cell).strip().isdecimal() for cell in cells) or any(map(is_text, cells))


def _titles_and_heading(rows: list[Row], width: int) -> tuple[list[Row], Row | None]:
    """The header is the last row of words above the numbers. What is above it must be narrower."""
    full = max(map(_filled, rows[len(rows) // 2 :]))
    words = [n for n, row in enumerate(rows) if _is_words(row)]
    wide = [n for n in words if _filled(rows[n]) >= max(full - 1, min(full, 2))]
    # A title may hold a number, as in "Year, 2024", if it is narrow and above the header.
    first = next(
        (
            n
            for n, row in enumerate(rows)
            if n not in words and not (wide and n < wide[0] and _may_be_title(row, full))
        ),
        len(rows),
    )
    if first == 0 or (width > 2 and all(_filled(row) == 1 for row in rows[:first]) and full > 2):
        return rows[:first], _numbered_heading(rows[first:])
    *titles, heading = rows[:first]
    for row in titles:
        apart = titles[-1].line + 1 < heading.line
        if not (apart or _may_be_title(row, _filled(heading)) or len(row.cells) > width):
            raise InputError(
                f"line {row.line} ({_shown(row)}) and line {heading.line} ({_shown(heading)}) "
                "could both be the header: keep one, or give the last with --header LINE"
            )
    return titles, heading


def _numbered_heading(rows: list[Row]) -> Row | None:
    """A first row such as 0, 1, 2 or 1970, 1971, 1972 may name the columns, or may be data."""
    if len(rows) < 2:
        return None
    first = rows[0]
    corner = is_blank(first.cells[0]) and are_row_names("", [row.cells[0] for row in rows[1:]])
    values = [number(cell, ".") for cell in first.cells[1:]]
    if corner and (values == [*range(len(values))] or is_text(rows[1].cells[0])):
        return first
    counts = [str(cell).strip() for cell in first.cells] == [*map(str, range(len(first.cells)))]
    spaced = _is_evenly_spaced(first, 3) or (counts and values)
    years = _is_rising(first) and not any(map(_is_whole, rows[1:]))
    if years or (spaced and not _is_evenly_spaced(rows[1], 2)):
        raise InputError(f"line {first.line} ({_shown(first)}) may be names or data: {_WHICH}")
    return None


def _is_evenly_spaced(row: Row, least: int) -> bool:
    values = [(at, number(cell, ".")) for at, cell in enumerate(row.cells) if is_number(cell)]
    points = [(at, value) for at, value in values if value is not None]
    slopes = {(b - a) / (j - i) for (i, a), (j, b) in pairwise(points)}
    whole = all(value.is_integer() for _, value in points)
    return len(points) >= least and whole and len(slopes) == 1 and min(slopes) > 0


def _is_whole(row: Row) -> bool:
    return all(str(cell).strip().lstrip("-").isdecimal() for cell in row.cells if is_number(cell))


def _is_rising(row: Row) -> bool:
    """Whether the row is three or more whole numbers in order, as years are."""
    values = [float(cell) for cell in row.cells if str(cell).strip().isdecimal()]
    return _is_whole(row) and len(values) > 2 and all(a < b for a, b in pairwise(values))


def _names(heading: Row, body: list[Row], width: int, delimiter: str) -> tuple[str, ...]:
    names = [" ".join(str(cell).split()) for cell in heading.cells]
    if names[0] == "#" and len(names) > width:  # NumPy writes its header as a comment
        del names[0]
    names[0] = names[0].removeprefix("# ")
    while len(names) > width and not names[-1]:
        names.pop()
    full = [row for row in body if len(row.cells) == width]
    if len(names) == width - 1 and not all(is_blank(row.cells[-1]) for row in full):
        first = [row.cells[0] for row in full]
        cells = (str(cell).strip() for row in full for cell in row.cells)
        if delimiter == "," and all(cell.lstrip("-+").isdecimal() for cell in cells):
            fix = "pass --delimiter ';'" if width == 2 else "save the file with semicolons"
            raise InputError(
                f"line {full[0].line} has one more cell than line {heading.line} has names. "
                f"If that is a decimal comma, {fix}; if not, name every column"
            )
        # R's write.table has no heading for its row names, which are all different.
        if are_row_names("", first) and len({*first}) == len(first):
            return ("", *names)
        raise InputError(f"line {heading.line} has {len(names)} names, but rows have {width} cells")
    if len(names) < width and any(not is_blank(c) for row in full for c in row.cells[len(names) :]):
        raise InputError(
            f"line {heading.line} has {len(names)} names, but line {full[0].line} has {width} "
            "cells; a comma inside a number needs quotes, or semicolons between the cells"
        )
    return tuple(names)


def _filled(row: Row) -> int:
    return sum(not is_blank(cell) for cell in row.cells)


def _is_words(row: Row) -> bool:
    comment = str(row.cells[0]).startswith("# ") or row.cells[0] == "#"
    return comment or (not any(map(is_number, row.cells)) and any(map(is_text, row.cells)))


def _may_be_title(row: Row, width: int) -> bool:
    opening = next(cell for cell in row.cells if not is_blank(cell))
    narrow = _filled(row) < width and (is_text(opening) or _filled(row) == 1)
    return narrow or str(opening).startswith("#")


def _shown(row: Row) -> str:
    text = ", ".join(str(cell).strip() for cell in row.cells if not is_blank(cell))
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
