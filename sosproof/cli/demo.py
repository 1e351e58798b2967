"""`sosproof demo`: a tour in which each stop is a command that a user can type.

stackloss.csv is from K. A. Brownlee, *Statistical Theory and Methodology in Science and
Engineering* (2nd edition, Wiley, 1965), and is in the public domain.
"""

import json
import shlex
import subprocess
import sys
from argparse import Namespace
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sosproof.cli.arguments import parse
from sosproof.cli.report import Exit, Report, show
from sosproof.cli.tables import Table
from sosproof.cli.tables.writer import csv_text
from sosproof.kernel.errors import InputError
from sosproof.kernel.files import write_atomically

_ROWS, _COLUMNS, _RANK, _NOISE, _RATE = 120, 40, 3, 0.05, 0.3
_CLAIM = "a*b + b*c + a*c >= a + b + c - 1"
_BOOLEAN = [word for name in "abc" for word in ("--assume", f"{name}**2 == {name}")]


class Stop(NamedTuple):
    """A command, and the arguments with which `check` checks its certificate again."""

    title: str
    command: list[str]
    check: list[str]


def run(args: Namespace) -> Report:
    """Run each stop, and then check each certificate in a process of its own."""
    if args.folder.exists() and not args.folder.is_dir():
        raise InputError(f"{args.folder} is a file, but the demo writes to a folder")
    args.folder.mkdir(parents=True, exist_ok=True)
    stops, results = _tour(args.folder), []
    for number, stop in enumerate(stops, 1):
        _say(f"== {number}. {stop.title}\n$ sosproof {shlex.join(stop.command)}", args)
        options = parse(stop.command)
        results.append(import_module(options.module).run(options))
        _say(f"{results[-1].text}\n ", args)
    _say(f"== {len(stops) + 1}. Check each certificate in a new process, with no solver", args)
    checks = [_check_again(stop.check, args) for stop in stops if stop.check]
    code = max(report.code for report in results + checks)
    fields = {
        "status": "failed" if code else "valid",
        "results": [report.fields for report in results],
        "checks": [report.fields for report in checks],
    }
    verdict = "A step failed." if code else f"All {len(checks)} certificates are valid."
    return Report(f"\n{verdict} The files are in {args.folder}.", fields, code)


def _tour(folder: Path) -> list[Stop]:
    def at(name: str) -> str:
        return str(folder / name) if str(folder)[0] != "-" else f"./{folder / name}"

    stackloss, gaps = at("stackloss.csv"), at("semirandom.csv")
    proof, hyper, best, nuclear = (
        at(f"{name}.cert.json") for name in ("boolean", "hyper", "optimum", "completion")
    )
    _provide(Path(stackloss), files(__package__).joinpath("stackloss.csv").read_bytes())
    _provide(Path(gaps), csv_text(_semirandom()).encode())
    fit = ["--target", "stack.loss", "--gamma", "4/21", "--no-guarantee"]
    return [
        Stop(
            "Prove an inequality under Boolean constraints",
            ["prove", _CLAIM, *_BOOLEAN, "--out", proof],
            [proof, "--claim", _CLAIM, *_BOOLEAN],
        ),
        Stop(
            "Certify the hypercontractivity of the stack-loss data (Brownlee, 1965)",
            ["hyper", stackloss, "--drop", "stack.loss", "--center", "--out", hyper],
            [hyper, "--data", stackloss],
        ),
        Stop(
            "Fit them robustly, name the outlying rows, and prove how near optimal a fit is",
            ["regress", stackloss, *fit, "--optimum-out", best],
            [best, "--data", stackloss],
        ),
        Stop(
            f"Complete a semirandomly observed matrix of rank {_RANK} with noise {_NOISE}",
            ["complete", gaps, "--drop", "y", "--out", at("filled.csv"), "--certificate", nuclear],
            [nuclear, "--data", gaps],
        ),
        Stop("Run principal component regression on it", ["pcr", gaps, "--target", "y"], []),
    ]


def _semirandom() -> Table:
    """Each entry is seen at a fixed rate, and then an adversary reveals one whole quadrant."""
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(_ROWS, _RANK))
    X = scores @ rng.normal(size=(_RANK, _COLUMNS)) + _NOISE * rng.normal(size=(_ROWS, _COLUMNS))
    y = scores @ rng.normal(size=_RANK) + _NOISE * rng.normal(size=_ROWS)
    seen = rng.random(X.shape) < _RATE
    seen[: _ROWS // 2, : _COLUMNS // 2] = True
    names = (*(f"x{n}" for n in range(1, _COLUMNS + 1)), "y")
    return Table(names, np.column_stack([np.where(seen, X, np.nan), y]).round(4))


def _provide(path: Path, content: bytes) -> None:
    """Write an input of the tour, unless a user's own file has its name."""
    if path.exists() and path.read_bytes() != content:
        raise InputError(f"{path} is not the demo's own file: remove it, or name another folder")
    write_atomically(path, content)


def _check_again(words: list[str], args: Namespace) -> Report:
    _say(f"$ sosproof check {shlex.join(words)}", args)
    command = [sys.executable, "-m", "sosproof", "check", *words, *["--json"] * args.json]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    _say(done.stdout + done.stderr, args)
    fields: dict[str, Any] = json.loads(done.stdout or "{}") if args.json else {}
    return Report("", fields, Exit.FALSE if done.returncode else Exit.SUCCESS)


def _say(text: str, args: Namespace) -> None:
    if not args.json:
        show(Report(text, {}), as_json=False)
