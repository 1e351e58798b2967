"""Run one command, and turn whatever stops it into one message and an exit code."""

import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

from sosproof.cli.arguments import parse
from sosproof.cli.report import Exit, Report, note, show
from sosproof.cli.waiting import waiting
from sosproof.kernel.errors import InputError, InvalidCertificate


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit code."""
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        with _stoppable():
            report = _run(words)
            show(report, as_json="--json" in words)
    except KeyboardInterrupt:
        note("interrupted")
        return Exit.INTERRUPTED
    except OSError as error:
        # Without this, Python fails again when it flushes standard output at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return report.code
        note(f"cannot write the output: {error.strerror}")
        return Exit.BAD_INPUT
    return report.code


def _run(words: list[str]) -> Report:
    try:
        args = parse(words)
        with waiting(args.command), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            return import_module(args.module).run(args)
    except InputError as error:
        return _failure(str(error), Exit.BAD_INPUT)
    except InvalidCertificate as error:
        return _failure(f"the certificate is invalid: {error}", Exit.FALSE, "invalid")
    except OSError as error:
        named = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return _failure(named, Exit.BAD_INPUT)
    except MemoryError:
        return _failure("the input needs more memory than there is", Exit.BAD_INPUT)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        # Python's own exit code for a crash is 1, which here would say that a claim is false.
        trace = "`python -X dev -m sosproof ...` shows where"
        return _failure(f"internal error, {type(error).__name__}: {error} ({trace})", Exit.CRASH)


def _failure(message: str, code: Exit, status: str = "error") -> Report:
    note(message)
    return Report("", {"status": status, "message": message}, code)


@contextmanager
def _stoppable() -> Iterator[None]:
    """A request to terminate cleans up as Ctrl-C does."""
    previous = None
    with suppress(ValueError):  # only the main thread handles signals
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        if previous is not None:
            signal.signal(signal.SIGTERM, previous)
