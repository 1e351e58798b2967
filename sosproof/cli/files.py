"""Reading an input, and refusing an output that would destroy something, before any work."""

import os
import sys
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

from sosproof.cli.extras import require_extra
from sosproof.kernel.errors import InputError

UNDECODABLE = "it cannot be read as text: save it as UTF-8"
PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
TABLES = (".csv", ".tsv", ".txt", ".npy")


def read_bytes(path: Path) -> bytes:
    """A file, or standard input for "-"."""
    return sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()


def guard(
    inputs: Iterable[Path],
    *others: Path | None,
    table: Path | None = None,
    plot: Path | None = None,
) -> None:
    """Refuse unless each output can be written, and is neither an input nor another output."""
    for what, path, suffixes in (("table", table, TABLES), ("picture", plot, PICTURES)):
        if path is not None and path.suffix.lower() not in suffixes:
            raise InputError(f"{path}: a {what}'s name must end in one of {', '.join(suffixes)}")
    if plot is not None:
        require_extra("plot", "a picture")
    inputs, outputs = list(inputs), [path for path in (*others, table, plot) if path is not None]
    for path in outputs:
        folder = path.resolve().parent
        if str(path) == "-" or (path.exists() and not path.is_file()):
            raise InputError(f"{path} is not an ordinary file: give the name of one to write")
        if any(_same(path, source) for source in inputs):
            raise InputError(f"{path} is the input, which is never overwritten: use another name")
        if not folder.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"cannot write {path}: permission denied")
    for first, second in combinations(outputs, 2):
        if _same(first, second):
            raise InputError(f"two outputs would both be written to {first}: rename one")


def _same(output: Path, other: Path) -> bool:
    if not output.exists():
        return output.resolve() == other.resolve()
    if str(other) == "-":
        return not sys.stdin.isatty() and os.path.samestat(output.stat(), os.fstat(0))
    if other.is_dir():
        return other.resolve() in output.resolve().parents and output.suffix == ".parquet"
    return other.exists() and output.samefile(other)
