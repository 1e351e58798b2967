"""`sosproof prove`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from sosproof.cli.commands import given
from sosproof.cli.files import guard
from sosproof.cli.problems import Problem, read_problems
from sosproof.cli.report import Exit, Report, combined
from sosproof.kernel.errors import InputError

_EXITS = {"proved": Exit.SUCCESS, "refuted": Exit.FALSE, "undecided": Exit.UNDECIDED}


def run(args: Namespace) -> Report:
    """Decide one claim, or every claim of a file."""
    if (args.claim is None) == (args.file is None):
        raise InputError("give one claim, such as 'x**2 >= 0', or one file with --file")
    if args.file is not None or args.claim.lower().endswith((".jsonl", ".ndjson")):
        return _many(args.file or Path(args.claim), args)
    guard([], args.out, args.witness)
    from sosproof.search.prover import prove

    result = prove(args.claim, args.assume or (), **given(args, "degree", "solver", "time_limit"))
    fields = _saved(result, args.out, args.witness)
    lines = [str(result)]
    for flag, path in (("certificate", args.out), ("witness", args.witness)):
        if path is not None:
            lines.append(
                f"Saved the {flag} in {path}." if fields[flag] else f"No {flag} for {path}."
            )
    return Report("\n".join(lines), fields, _EXITS[result.status])


def _many(path: Path, args: Namespace) -> Report:
    problems = read_problems(path, args.assume or [])
    places = [
        [folder and folder / f"{problem.stem}.{suffix}.json" for problem in problems]
        for folder, suffix in ((args.out, "cert"), (args.witness, "witness"))
    ]
    for folder in filter(None, (args.out, args.witness)):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, but many certificates need a folder")
        folder.mkdir(parents=True, exist_ok=True)
    for out, witness in zip(*places, strict=True):
        guard([path], out, witness)
    from sosproof.search.batch import prove_many

    options = given(args, "jobs", "degree", "solver", "time_limit")
    results = prove_many([(problem.claim, problem.assume) for problem in problems], **options)
    return combined(map(_line, problems, results, *places, strict=True), "statement")


def _line(problem: Problem, result: Any, out: Path | None, witness: Path | None) -> Report:
    fields = {"line": problem.line, "id": problem.name} | _saved(result, out, witness)
    point = ", ".join(f"{name} = {value}" for name, value in (result.counterexample or {}).items())
    name = f"line {problem.line}" if problem.name is None else problem.name
    return Report(
        f"{result.status:<9}  {name}{f' at {point}' * bool(point)}", fields, _EXITS[result.status]
    )


def _saved(result: Any, out: Path | None, witness: Path | None) -> dict[str, Any]:
    """Save what there is to save, and describe the result. Only a proof ever goes to `out`."""
    against = result.refutation or getattr(result.pseudo_expectation, "certificate", None)
    files: dict[str, Path | None] = {"certificate": None, "witness": None}
    for key, certificate, path in (
        ("certificate", result.certificate, out),
        ("witness", against, witness),
    ):
        if certificate is not None and path is not None:
            certificate.save(path)
            files[key] = path
    return {
        "status": result.status,
        "statement": str(result.statement),
        "degree": result.certificate and result.certificate.degree,
        "counterexample": result.counterexample,
        "no_proof": against is not None and against.kind == "no_proof",
        "reason": result.reason or None,
    } | files
