"""A table from rows of cells."""

from collections.abc import Callable, Iterable, Sequence
from itertools import compress, islice

import numpy as np

from sosproof.cli.tables.cells import Cell, Row, is_blank
from sosproof.cli.tables.layout import HEAD, Layout, are_row_names, find_layout
from sosproof.cli.tables.numbers import Column, evident_mark, to_floats
from sosproof.cli.tables.sources import Delimited
from sosproof.cli.tables.table import Labels, Reading, Table, default_name, listing
from sosproof.kernel.errors import InputError

_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")


def from_text(text: Delimited, reading: Reading) -> Table:
    """A delimited file. A long one that is regular goes through NumPy's faster reader."""
    head = list(islice(text.rows(), HEAD))
    layout = find_layout(head, reading.header, text.delimiter)
    if len(head) == HEAD and (table := _regular(text, head, layout, reading)) is not None:
        return table
    return _table(text.rows(), layout, reading, text.delimiter)


def from_rows(rows: Sequence[Row], reading: Reading) -> Table:
    """The rows of a sheet."""
    return _table(rows, find_layout(rows[:HEAD], reading.header), reading, "")


def _table(rows: Iterable[Row], layout: Layout, reading: Reading, delimiter: str) -> Table:
    lines, columns = _body(rows, layout, reading.gaps)
    names = _names(layout, columns, reading.gaps)
    chosen = reading.chosen(names)
    if reading.gaps and any(not all(map(is_blank, columns[n])) for n in _rest(names, chosen)):
        # Where rows have labels, an empty row is a spacer, and not a row that nobody observed.
        real = [not all(map(is_blank, cells)) for cells in zip(*columns, strict=True)]
        lines, columns = [*compress(lines, real)], [[*compress(c, real)] for c in columns]
    values = to_floats([Column(names[n], columns[n], lines) for n in chosen], reading, delimiter)
    return _assemble(layout, names, chosen, values, dict(enumerate(columns)))


def _regular(text: Delimited, head: list[Row], layout: Layout, reading: Reading) -> Table | None:
    """None unless every row is whole and every number plain. NumPy converts as `float` does."""
    lines, columns = _body(head, layout, reading.gaps)
    names = _names(layout, columns, reading.gaps)
    chosen = reading.chosen(names)
    sample = [Column(names[n], columns[n], lines) for n in chosen]
    mark = reading.decimal or evident_mark(sample, text.delimiter)
    if mark is None:
        return None
    # With the two marks exchanged, NumPy reads decimal commas, and fails on any point.
    swap = str.maketrans(",.", ".,") if mark == "," else {}
    others: dict[int, list[Cell]] = {n: [] for n in _rest(names, chosen)}
    try:
        values = np.loadtxt(
            (line.translate(swap) for line in text.lines()) if swap else text.lines(),
            delimiter=None if text.delimiter == " " else text.delimiter.translate(swap),
            comments=None,
            quotechar='"',
            skiprows=layout.start,
            converters={n: _keeper(cells, swap) for n, cells in others.items()},
            ndmin=2,
        )
    except ValueError:
        return None
    unusable = np.isinf(values).any() if reading.gaps else not np.isfinite(values).all()
    if unusable or values.shape[1] != len(names):
        return None
    whole = [others.get(n, columns[n]) for n in range(len(names))]
    if _names(layout, whole, reading.gaps) != names:
        return None
    return _assemble(layout, names, chosen, values[:, chosen] if others else values, others)


def _rest(names: list[str], chosen: list[int]) -> list[int]:
    return sorted({*range(len(names))} - {*chosen})


def _keeper(cells: list[Cell], swap: dict[int, int]) -> Callable[[str], float]:
    def keep(cell: str) -> float:
        cells.append(cell.translate(swap))
        return 0.0

    return keep


def _body(rows: Iterable[Row], layout: Layout, gaps: bool) -> tuple[list[int], list[list[Cell]]]:
    """The line of each row of data, and the columns of cells."""
    width = len(layout.names)
    lines: list[int] = []
    flat: list[Cell] = []
    named = max((n + 1 for n, name in enumerate(layout.names) if name), default=width)
    for line, cells in rows:
        empty = is_blank(cells[0]) and all(map(is_blank, cells))
        if line <= layout.start or (empty and not (gaps and len(cells) >= named)):
            continue
        if len(cells) != width:
            if len(cells) < named or not all(map(is_blank, cells[width:])):
                count = f"{len(cells)} cell{'s' * (len(cells) > 1)}"
                raise InputError(
                    f"row {len(lines) + 1} (line {line}), which starts {cells[0]!r:.40}, has "
                    f"{count}, but the table has {width} columns"
                )
            cells = (cells + [""] * width)[:width]
        lines.append(line)
        flat += cells
    if not lines:
        raise InputError("it has a header, but no rows")
    return lines, [flat[n::width] for n in range(width)]


def _names(layout: Layout, columns: Sequence[Sequence[Cell]], gaps: bool) -> list[str]:
    """A name for each column of data, and "" for row names and for a margin of empty cells."""
    margin = [
        not name and (layout.has_header or not gaps) and all(map(is_blank, cells))
        for name, cells in zip(layout.names, columns, strict=True)
    ]
    names = ["" if margin[n] else name or default_name(n) for n, name in enumerate(layout.names)]
    first = margin.index(False) if False in margin else 0
    if layout.has_header and are_row_names(layout.names[first], columns[first]):
        names[first] = ""
    return names


def _assemble(
    layout: Layout,
    names: list[str],
    chosen: list[int],
    values: np.ndarray,
    columns: dict[int, list[Cell]],
) -> Table:
    others = _rest(names, chosen)
    kept = sorted([*chosen, *(n for n in others if names[n] or not all(map(is_blank, columns[n])))])
    labels = [Labels(at, layout.names[n], columns[n]) for at, n in enumerate(kept) if n in others]
    notes = [*layout.notes]
    if not all(names[n] for n in kept):
        notes.append("the first column is read as row names")
    if unnamed := [names[n] for n in chosen if layout.has_header and not layout.names[n]]:
        notes.append(f"a column with no name is read as data: {listing(unnamed)}")
    for column in labels:
        if (last := str(column.cells[-1]).strip()).lower() in _SUMMARIES:
            raise InputError(f"row {len(values)} is labelled {last!r}, so it is no data: remove it")
    return Table(tuple(names[n] for n in chosen), values, (*labels,), (*notes,), layout.has_header)
