"""`sosproof check`. It loads no solver, and NumPy only for a certificate about data."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sosproof.algebra.verify import verify
from sosproof.cli.commands import given
from sosproof.cli.report import Exit, Report, bounds, combined
from sosproof.cli.subjects import data_for
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.errors import InputError, InvalidCertificate, UnreadableCertificate
from sosproof.kernel.registry import KINDS
from sosproof.kernel.verified import Verified

_EXPECTATIONS = ("claim", "assume", "at_most", "at_least", "kind")
# These certificates are valid when their statement is false, or has no proof.
_AGAINST = {"counterexample": ("refuted", Exit.FALSE), "no_proof": ("no-proof", Exit.UNDECIDED)}


def run(args: Namespace) -> Report:
    """Check each certificate, and compare it with what the options say that it shows."""
    if args.kind not in (None, *KINDS):
        raise InputError(f"there is no kind {args.kind!r}; the kinds are {', '.join(KINDS)}")
    single = len(args.paths) == 1 and not args.paths[0].is_dir()
    reports = [report for path in args.paths for report in _under(path, args, single)]
    if not single:
        return combined(reports, "certificate")
    if reports[0].code == Exit.BAD_INPUT:
        raise InputError(f"{args.paths[0]}: {reports[0].fields['reason']}")
    return reports[0]


def _under(path: Path, args: Namespace, single: bool) -> Iterator[Report]:
    """A script's certificate must also still match the script."""
    script = path.with_name(path.name.removesuffix(".cert.json") + ".py") if path.name else path
    if not (path.is_dir() or path.suffix == ".py" or script.is_file()):
        yield _check(path, args, single)
        return
    from sosproof.logic.stored import replay

    for stored in replay(path):
        if stored.needs_data and args.data and stored.script:
            stored = replay(stored.path, data_for(Certificate.load(stored.path), args)[0])[0]
        if stored.needs_data or (stored.ok and given(args, *_EXPECTATIONS, "parameter", "data")):
            yield _check(stored.path, args, single)
        elif stored.ok and stored.verified is not None:
            yield _accepted(stored.path, stored.verified, args.kind)
        else:
            yield _rejected(stored.path, stored.status, stored.reason)


def _check(path: Path, args: Namespace, single: bool) -> Report:
    try:
        certificate = Certificate.load(path)
        data, about = data_for(certificate, args, insist=single)
        parameters = dict(args.parameter or ())
        shown = verify(certificate, data=data, parameters=parameters, **given(args, *_EXPECTATIONS))
    except UnreadableCertificate as error:
        return _rejected(path, "unreadable", str(error))
    except InvalidCertificate as error:
        return _rejected(path, "invalid", str(error))
    except OSError as error:
        if error.filename != str(path):
            raise
        return _rejected(path, "unreadable", str(error.strerror))
    return _accepted(path, shown, args.kind, about)


def _accepted(path: Path, shown: Verified, wanted: str | None, about: str = "") -> Report:
    kinds = {part.kind for part in shown.parts or [shown]}
    against = next((kind for kind in _AGAINST if kind in kinds), "")
    status, code = _AGAINST.get(against, ("valid", Exit.SUCCESS))
    lines = [f"{path}: {status} ({shown.kind})", *shown.text.splitlines()]
    lines += [f"checked against {about}"] * bool(about)
    fields = {"path": path, "status": status, **_described(shown)}
    return Report("\n  ".join(lines), fields, Exit.SUCCESS if against == wanted else code)


def _rejected(path: Path, status: str, reason: str) -> Report:
    code = Exit.BAD_INPUT if status == "unreadable" else Exit.FALSE
    fields = {"path": path, "status": status, "reason": reason}
    return Report(f"{path}: {status}: {reason}", fields, code)


def _described(shown: Verified) -> dict[str, Any]:
    hypotheses = shown.statement.hypotheses if shown.statement else ()
    return {
        "kind": shown.kind,
        "statement": shown.text,
        "hypotheses": [*map(str, hypotheses)],
        "degree": shown.degree,
        **bounds(lower=shown.lower, upper=shown.upper),
        "parameters": shown.parameters,
        "parts": [*map(_described, shown.parts)],
    }
