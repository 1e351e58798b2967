"""Tables out: CSV that a spreadsheet cannot run, or .npy."""

import csv
import io
from pathlib import Path

import numpy as np

from sosproof.cli.tables.cells import is_number
from sosproof.cli.tables.table import Table
from sosproof.kernel.files import write_atomically


def write_table(path: Path, table: Table) -> None:
    """Write the table with its labels in their places. Every float reads back exactly."""
    if path.suffix.lower() == ".npy":
        array = io.BytesIO()
        np.save(array, table.values)
        write_atomically(path, array.getvalue())
    else:
        write_atomically(path, csv_text(table, "\t" if path.suffix.lower() == ".tsv" else ","))


def csv_text(table: Table, delimiter: str = ",") -> str:
    """The table as delimited text."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    names = [*map(inert, table.columns)]
    for column in table.labels:
        names.insert(column.position, inert(column.name))
    if table.has_header:
        writer.writerow(names)
    for row, values in enumerate(table.values):
        cells = ["NaN" if value != value else value for value in values.tolist()]
        for column in table.labels:
            cells.insert(column.position, inert(column.cells[row]))
        writer.writerow(cells)
    return text.getvalue()


def inert(label: object) -> str:
    """A label as text. One that a spreadsheet would run as a formula gets an apostrophe."""
    text = str(label).replace("\r", " ").strip()
    runs = text.startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")) and not is_number(text)
    return f"'{text}" if runs else text
