"""What one cell holds: a number in either convention, a missing value, or text."""

import math
import re
from typing import NamedTuple

type Cell = str | int | float
"""Text, or a number that a workbook stores as one."""

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "#n/a", "#na", "<na>", "null", "none", "nil"}
    | {"missing", r"\n", "?", ".", "..", "-", "--", "–", "—"}
)
_TRUTHS = {"true": 1.0, "false": 0.0}


def _spelling(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{other} '’\u00a0\u202f\u2009])\d{{3}}(?:(?P=gap)\d{{3}})*"
    mantissa = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[-+]?(?:{mantissa})(?:[eE][-+]?\d+)?", re.ASCII)


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


class Row(NamedTuple):
    """The cells on one line of a file, which is numbered from 1."""

    line: int
    cells: list[Cell]


def number(cell: Cell, mark: str) -> float | None:
    """The value with `mark` as the decimal mark: NaN if it is missing, None if it is no number."""
    if not isinstance(cell, str):
        return float(cell)
    text = cell.strip().replace("−", "-")
    if spelt := _SPELLINGS[mark].fullmatch(text):
        return float(text.replace(spelt["gap"] or " ", "").replace(",", "."))
    return math.nan if text.lower() in MISSING else _TRUTHS.get(text.lower())


def is_blank(cell: Cell) -> bool:
    """Whether the cell is empty, or holds only spaces."""
    return isinstance(cell, str) and not cell.strip()


def is_text(cell: Cell) -> bool:
    """Whether the cell is neither a number, in any convention, nor a missing value."""
    return number(cell, ".") is None and number(cell, ",") is None


def is_number(cell: Cell) -> bool:
    """Whether the cell is a number in some convention."""
    return not is_text(cell) and str(cell).strip().lower() not in MISSING
