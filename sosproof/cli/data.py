"""From the options to a table, and from a table to the data that a certificate is about."""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sosproof.cli.arguments import parse
from sosproof.cli.report import note
from sosproof.cli.tables import Reading, Table, read_table
from sosproof.cli.tables.table import listing
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.errors import InputError
from sosproof.kernel.registry import KINDS, registered
from sosproof.kernel.statement import Dataset

_OPTIONS = ("header", "delimiter", "decimal", "sheet", "encoding")


def load(args: Namespace, gaps: bool = False) -> Table:
    """The command's table. What the reader skipped or assumed goes to standard error."""
    reading = _reading(args, gaps)
    if reading.columns and getattr(args, "target", None):
        reading = replace(reading, columns=[*reading.columns, args.target])
    return _read(args.table, reading)


def save(
    certificate: Certificate, path: Path, args: Namespace, X: Table, target: str | None = None
) -> str:
    """Save a certificate with what `check --data` needs to read the table alike, and say so."""
    options = {name: str(value) for name in _OPTIONS if (value := getattr(args, name)) is not None}
    notes = {"columns": json.dumps(X.columns, ensure_ascii=False)}
    if target is not None:
        notes["target"] = target
    certificate.with_notes(**notes, **options).save(path)
    return f"Saved the certificate in {path}."


def sources(args: Namespace) -> dict[str, Path]:
    """The files of `--data` by the name of their array; one with no name is under ""."""
    found: dict[str, Path] = {}
    for word in args.data or ():
        name, _, rest = word.partition("=")
        if not (rest and name.isidentifier()) or Path(word).exists():
            name, rest = "", word
        if name in found or (found and "" in (name, *found)):
            raise InputError("give --data once, or once as NAME=TABLE for each array")
        found[name] = Path(rest)
    return found


def bind(certificate: Certificate, wanted: dict[str, Dataset], args: Namespace) -> tuple[Any, str]:
    """The data for the kernel, and a line that says which columns they are.

    The notes only choose columns. Whether those hold the right numbers is for the digest to say.
    """
    contents = getattr(certificate.content, "parts", [certificate.content])
    gaps = any(registered(content, KINDS) == "completion" for content in contents)
    files = sources(args)
    if "" not in files:
        if unknown := files.keys() - wanted.keys():
            raise InputError(
                f"the certificate has no array {min(unknown)}, only {listing([*wanted])}"
            )
        tables = {name: _read(path, _reading(args, gaps)) for name, path in files.items()}
        arrays = {name: _shaped(table, wanted[name]) for name, table in tables.items()}
        return next(iter(arrays.values())) if gaps else arrays, ", ".join(args.data)
    target = args.target or certificate.notes.get("target")
    table = _noted_table(files[""], certificate, args, gaps, target)
    described = f"{files['']}, {len(table.values):,} rows"
    if target is not None and len(wanted) == 1 and target in table.columns:
        table = table.split(target)[0]
    if len(wanted) == 1:
        array = table.values if gaps else _shaped(table, *wanted.values())
        return array, f"{described} of {listing(table.columns)}"
    matrix, vector, *_ = sorted(wanted.values(), key=lambda dataset: -len(dataset.shape))
    if len(wanted) > 2 or len(vector.shape) != 1:
        raise InputError(
            f"the certificate is about {listing([*wanted])}: pass --data NAME=TABLE for each"
        )
    X, y = table.split(args.target or (target if target in table.columns else table.columns[-1]))
    arrays = {matrix.name: _shaped(X, matrix), vector.name: _shaped(y, vector)}
    return arrays, f"{described} of {listing(X.columns)}, with the target {y.columns[0]!r}"


def _noted_table(
    path: Path, certificate: Certificate, args: Namespace, gaps: bool, target: str | None
) -> Table:
    """The columns that the notes name; or the whole table, if it has no such columns."""
    reading = _reading(args, gaps)
    flags = [f"--{name}={value}" for name, value in certificate.notes.items() if name in _OPTIONS]
    try:
        noted, columns = (
            parse(["check", "-", *flags]),
            json.loads(certificate.notes.get("columns", "[]")),
        )
        if not (isinstance(columns, list) and all(isinstance(name, str) for name in columns)):
            raise ValueError
    except ValueError, RecursionError:
        raise InputError("the certificate's notes on its table are malformed") from None
    unset = (name for name in _OPTIONS if getattr(reading, name) is None)
    reading = replace(reading, **{name: getattr(noted, name) for name in unset})
    if reading.columns:
        return _read(path, replace(reading, columns=[*reading.columns, *filter(None, [target])]))
    preferred: Sequence[str] = [*columns, *filter(None, [target])] if columns else ()
    table = _read(path, replace(reading, preferred=preferred))
    return table.select(preferred) if {*preferred} == {*table.columns} else table


def _reading(args: Namespace, gaps: bool) -> Reading:
    options = {name: getattr(args, name) for name in _OPTIONS}
    return Reading(columns=args.columns or (), drop=args.drop or (), gaps=gaps, **options)


def _read(path: Path, reading: Reading) -> Table:
    table = read_table(path, reading)
    for line in table.notes:
        note(f"{path}: {line}")
    return table


def _shaped(table: Table, dataset: Dataset) -> Any:
    """One column is a vector, and one cell a scalar, where the statement has them so."""
    if len(dataset.shape) < 2 and len(table.columns) == 1:
        return table.values[:, 0] if dataset.shape or len(table.values) > 1 else table.values[0, 0]
    return table.values
