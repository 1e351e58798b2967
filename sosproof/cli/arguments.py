"""The commands and their options. This module imports nothing heavy."""

import argparse
import codecs
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from sosproof import __version__
from sosproof.kernel.errors import InputError

_EXITS = "Exit codes: 0 success, 1 refuted or invalid, 2 bad input, 3 undecided."
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def parse(words: Sequence[str]) -> argparse.Namespace:
    """The options. `module` names the module whose `run` takes them."""
    parser = _Parser(
        prog="sosproof",
        description="Search for sum-of-squares certificates, check them exactly, run them on data.",
        epilog=_EXITS,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"sosproof {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for define in (_prove, _check, _hyper, _regress, _complete, _pcr, _export, _demo):
        name, about = define.__name__[1:], define.__doc__ or ""
        command = commands.add_parser(
            name, help=about, description=about, epilog=_EXITS, allow_abbrev=False
        )
        command.set_defaults(module=f"sosproof.cli.commands.{name}")
        define(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
    # argparse takes a word that starts with a minus for an option, unless it holds a space.
    formula = re.compile(r"-[^-].*[<>=≤≥≠]|-[0-9.]+[/eE]", re.DOTALL)
    return parser.parse_args([f" {word}" if formula.match(word) else word for word in words])


def _prove(command: argparse.ArgumentParser) -> None:
    """Prove or refute a polynomial statement, or each one in a JSON Lines file."""
    add = command.add_argument
    add("claim", nargs="?", metavar="CLAIM", help="such as 'x**2 + y**2 >= 2', or a .jsonl file")
    _assume(command)
    _path(command, "--file", "JSON Lines, with `goal` or `claim` and `assume`; - is standard input")
    _path(command, "--out", "save the proof; for many statements, this is a folder")
    _path(command, "--witness", "save the counterexample, or the evidence that no proof exists")
    add("--degree", type=_count, metavar="K", help="look only for a flat proof of this degree")
    add("--jobs", type=_count, metavar="N", help="processes for a file (default: all cores)")
    _solver(command)
    _time_limit(command, "10 for each statement")


def _check(command: argparse.ArgumentParser) -> None:
    """Check certificates exactly, with no solver."""
    add = command.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="a certificate, a script or a folder")
    add("--claim", help="what it must prove; for a minimum this may be the objective")
    _assume(command)
    add("--at-most", metavar="NUMBER", help="fail unless the proved upper bound is at most this")
    add("--at-least", metavar="NUMBER", help="fail unless the proved lower bound is at least this")
    about = "fail unless the statement records this value, such as h=90; repeat it for more"
    add("--parameter", type=_parameter, action="append", metavar="NAME=VALUE", help=about)
    add("--kind", help="fail unless it is of this kind; `counterexample` or `no_proof` then pass")
    _data(command)


def _hyper(command: argparse.ArgumentParser) -> None:
    """Prove bounds on the hypercontractivity of a table's rows."""
    add = command.add_argument
    _table(command)
    add("--order", type=int, choices=(4, 6), default=4, help="the moment (default: 4)")
    add("--center", action="store_true", help="subtract the mean row first")
    add("--tol", default="0.01", help="stop this near the best provable bound (default: 0.01)")
    _path(command, "--out", "save the certificate", "--certificate")
    _path(command, "--plot", "draw the worst direction")
    _time_limit(command, "300")


def _regress(command: argparse.ArgumentParser) -> None:
    """Fit a linear model despite outliers, and prove a guarantee for these data."""
    add = command.add_argument
    _table(command, target=True)
    add("--gamma", default="0.1", help="the share of rows that may be outliers (default: 0.1)")
    add("--method", choices=("filter", "sos"), default="filter", help="(default: filter)")
    add("--no-intercept", dest="intercept", action="store_false", help="fit through the origin")
    add("--mse", help="the error that a rival model may have (default: from the data)")
    add("--no-guarantee", dest="guarantee", action="store_false", help="only fit")
    add("--optimum", action="store_true", help="also bound the least trimmed squares optimum")
    _path(command, "--out", "save the guarantee's certificate", "--certificate")
    _path(command, "--optimum-out", "save the optimum's certificate; implies --optimum")
    _path(command, "--plot", "draw the fit with its band, and residuals against leverage")
    _solver(command)
    _time_limit(command, "that of each search")


def _complete(command: argparse.ArgumentParser) -> None:
    """Fill the gaps of a table that is close to low rank."""
    add = command.add_argument
    _table(command)
    add("--delta", help="how far the SDP may move an observed entry (default: from the data)")
    add("--tol", type=float, default=1e-3, help="the SDP's relative gap (default: 0.001)")
    _rank(command, "write the SDP's own optimum, which is shrunk")
    _path(command, "--out", "write the filled table, as .csv, .tsv or .npy")
    _path(command, "--certificate", "save the certificate of the SDP's bounds")
    _path(command, "--plot", "draw the observed entries and the spectrum")
    _time_limit(command, "none")


def _pcr(command: argparse.ArgumentParser) -> None:
    """Run principal component regression on a table with gaps."""
    _table(command, target=True)
    _rank(command, "complete, truncate and regress, with no refit in between")
    command.add_argument("--sigma", type=float, help="the noise, if all columns share a known one")
    _path(command, "--out", "write the table with a prediction for each row")
    _path(command, "--certificate", "save proved bounds on the completion SDP of the predictors")
    _path(command, "--plot", "draw the observed entries, the error at each rank, and the fit")
    _time_limit(command, "none")


def _export(command: argparse.ArgumentParser) -> None:
    """Check a certificate, and write it as text, LaTeX, Markdown or Lean 4."""
    add = command.add_argument
    add("file", type=Path, metavar="FILE", help="a certificate, or a proof script (which is run)")
    add(
        "--to",
        choices=("text", "latex", "markdown", "lean"),
        default="text",
        help="(default: text)",
    )
    _path(command, "--out", "write here, and not to standard output")
    _path(command, "--plot", "draw a script's dependency graph")
    _data(command)


def _demo(command: argparse.ArgumentParser) -> None:
    """Run a tour of the toolkit, and check each certificate again in a new process."""
    about = "where to write its files (default: demo-output)"
    command.add_argument(
        "folder", nargs="?", type=Path, default="demo-output", metavar="DIR", help=about
    )
    command.set_defaults(module="sosproof.cli.demo")


def _assume(command: argparse.ArgumentParser) -> None:
    about = "a hypothesis; repeat the option for more"
    command.add_argument("--assume", action="append", metavar="FORMULA", help=about)


def _path(command: argparse.ArgumentParser, flag: str, about: str, *aliases: str) -> None:
    command.add_argument(flag, *aliases, type=Path, metavar="FILE", help=about)


def _solver(command: argparse.ArgumentParser) -> None:
    command.add_argument("--solver", help="such as CLARABEL, SCS or MOSEK")


def _time_limit(command: argparse.ArgumentParser, default: str) -> None:
    about = f"stop the search after this long (default: {default})"
    command.add_argument("--time-limit", type=_seconds, metavar="SECONDS", help=about)


def _rank(command: argparse.ArgumentParser, plain: str) -> None:
    command.add_argument("--rank", type=_count, help="(default: from the data)")
    command.add_argument("--no-refit", dest="refit", action="store_false", help=plain)


def _table(command: argparse.ArgumentParser, target: bool = False) -> None:
    about = "delimited text, .xlsx, .npy or Parquet; - is standard input"
    command.add_argument("table", type=Path, metavar="TABLE", help=about)
    if target:
        about = "the column to predict: its name, or its position from 1"
        command.add_argument("--target", required=True, metavar="COLUMN", help=about)
    _reading(command)


def _data(command: argparse.ArgumentParser) -> None:
    about = "the table that it is about; or NAME=TABLE, once for each array of the statement"
    command.add_argument("--data", action="append", metavar="TABLE", help=about)
    about = "the column that is y, if the certificate does not say (default: the last)"
    command.add_argument("--target", metavar="COLUMN", help=about)
    _reading(command)


def _reading(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading a table").add_argument
    many: dict[str, Any] = {"action": "append", "metavar": "NAMES"}
    add("--columns", help="read only these, with commas between them", **many)
    add("--drop", help="leave out these, such as a column of text", **many)
    add("--header", type=_count, metavar="LINE", help="the line of the column names; 0 for none")
    add("--delimiter", type=_delimiter, help="comma, semicolon, tab, space, or one character")
    add("--decimal", type=_mark, metavar="{point,comma}", help="the decimal mark")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--encoding", type=_encoding, help="of a text file (default: UTF-8)")


def _count(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise argparse.ArgumentTypeError(f"expected a positive number of seconds, not {text!r}")
    return seconds


def _parameter(text: str) -> tuple[str, object]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, {"true": True, "false": False}.get(value.lower(), value)


def _delimiter(text: str) -> str:
    if len(delimiter := _DELIMITERS.get(text, text)) != 1 or delimiter in '"\r\n':
        raise argparse.ArgumentTypeError(f"expected one character, not {text!r}")
    return delimiter


def _mark(text: str) -> str:
    if text not in _MARKS:
        raise argparse.ArgumentTypeError(f"expected point or comma, not {text!r}")
    return _MARKS[text]


def _encoding(text: str) -> str:
    try:
        "".encode(text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a text encoding") from None
    return "utf-8-sig" if codecs.lookup(text).name == "utf-8" else text
