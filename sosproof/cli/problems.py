"""A JSON Lines file of statements."""

import json
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sosproof.algebra.convert import to_statement
from sosproof.cli.files import UNDECODABLE, read_bytes
from sosproof.kernel.errors import InputError

# To ignore one of these would be to decide another statement.
_MISNAMED = re.compile(r"(?i)ass?um|hyp|given|constraint|premise")


@dataclass(frozen=True)
class Problem:
    """One line. `stem` names its files: the line's `id` if that is a safe name of its own."""

    line: int
    name: str | None
    claim: str
    assume: list[str]
    stem: str


def read_problems(path: Path, assume: list[str]) -> list[Problem]:
    """Every statement, with `assume` added. A bad line is refused before any search starts."""
    try:
        lines = re.split(r"\r\n?|\n", read_bytes(path).decode("utf-8-sig"))
    except UnicodeError:
        raise InputError(f"{path}: {UNDECODABLE}") from None
    problems = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                problems.append(_problem(number, json.loads(line), assume))
        except json.JSONDecodeError as error:
            reason = f"{error.msg}, at character {error.pos + 1}"
            raise InputError(f"{path}, line {number}: not one JSON object ({reason})") from None
        except RecursionError:
            raise InputError(f"{path}, line {number}: its nesting is past the limit") from None
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    if not problems:
        raise InputError(f"{path} holds no statement")
    uses = Counter(problem.stem.lower() for problem in problems)
    return [p if uses[p.stem.lower()] == 1 else replace(p, stem=f"line-{p.line}") for p in problems]


def _problem(line: int, record: Any, shared: list[str]) -> Problem:
    claims = (
        [record[key] for key in ("goal", "claim") if key in record]
        if isinstance(record, dict)
        else []
    )
    if len(claims) != 1 or not isinstance(claims[0], str):
        raise InputError('expected an object with the text of one "goal" or "claim"')
    if misnamed := [key for key in record if key != "assume" and _MISNAMED.match(key.strip())]:
        raise InputError(f'hypotheses go under "assume", not {misnamed[0]!r}')
    assume = record.get("assume") or []
    assume = [assume] if isinstance(assume, str) else assume
    if not (isinstance(assume, list) and all(isinstance(formula, str) for formula in assume)):
        raise InputError('"assume" must be a list of formulas')
    to_statement(claims[0], assume + shared)
    name = None if record.get("id") is None else str(record["id"])
    safe = name is not None and re.fullmatch(r"(?!line-)\w[\w.-]{0,99}", name, re.ASCII | re.I)
    return Problem(line, name, claims[0], assume + shared, str(name) if safe else f"line-{line}")
