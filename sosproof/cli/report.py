"""What a command returns, and how that is printed as text or as JSON."""

import json
import math
import re
import sys
from collections.abc import Iterable, Mapping
from enum import IntEnum
from fractions import Fraction
from typing import Any, NamedTuple, TextIO

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Exit(IntEnum):
    """The exit codes."""

    SUCCESS = 0
    FALSE = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    CRASH = 70
    INTERRUPTED = 130


class Report(NamedTuple):
    """A result for people, the same for programs, and the exit code."""

    text: str
    fields: Mapping[str, Any]
    code: Exit = Exit.SUCCESS


def combined(reports: Iterable[Report], noun: str) -> Report:
    """Many results and their tally. The exit code is the least of those that are not 0."""
    reports = list(reports)
    worst = min(reports, key=lambda report: report.code or math.inf)
    statuses = [report.fields["status"] for report in reports]
    counts = {status: statuses.count(status) for status in dict.fromkeys(statuses)}
    tally = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    total = f"{len(reports):,} {noun}{'s' * (len(reports) > 1)}: {tally}"
    results = [report.fields for report in reports]
    fields = {"status": worst.fields["status"], "counts": counts, "results": results}
    return Report("\n".join([*(report.text for report in reports), total]), fields, worst.code)


def bounds(**values: Fraction | None) -> dict[str, Any]:
    """Each bound exactly, and as a float that is still a bound. Only `lower` rounds down."""
    fields: dict[str, Any] = {}
    for name, value in values.items():
        rounded = None if value is None else outward(value, upward=name != "lower")
        fields |= {name: value, f"{name}_float": rounded}
    return fields


def outward(value: Fraction, upward: bool) -> float | None:
    """The nearest float on one side of `value`, if floats reach that far."""
    if abs(value) > sys.float_info.max:
        return None
    near = float(value)
    inward = near < value if upward else near > value
    return math.nextafter(near, math.inf if upward else -math.inf) if inward else near


def show(report: Report, as_json: bool) -> None:
    """Print a report on standard output."""
    if as_json:
        _write(json.dumps(_plain(report.fields), allow_nan=False), sys.stdout)
    elif report.text:
        _write(report.text.rstrip("\n"), sys.stdout)


def note(message: str) -> None:
    """Tell the user something that is not the result."""
    _write(f"sosproof: {message}", sys.stderr)


def _write(text: str, stream: TextIO) -> None:
    """Text from a stranger's file must not steer the terminal."""
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    text = _CONTROLS.sub(lambda sign: ascii(sign[0])[1:-1], text)
    if "tqdm" in sys.modules:
        from tqdm import tqdm

        tqdm.write(text, file=stream)  # above any progress bar
    else:
        print(text, file=stream)
    stream.flush()


def _plain(value: Any) -> Any:
    """A value in JSON's types. An exact number is a string, and NaN or infinity is null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Fraction):
        from sosproof.kernel.numbers import exact

        return str(exact(value))  # Python's own str refuses more than 4,300 digits
    return value if isinstance(value, int | str | None) else str(value)
