"""`sosproof complete`."""

from __future__ import annotations

import warnings
from argparse import Namespace
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sosproof.cli import data
from sosproof.cli.commands import given
from sosproof.cli.files import guard
from sosproof.cli.report import Exit, Report, bounds
from sosproof.cli.tables.writer import write_table
from sosproof.kernel.display import between
from sosproof.kernel.errors import InputError

if TYPE_CHECKING:
    from sosproof.estimators.completion import Diagnostics, Names


def run(args: Namespace) -> Report:
    """Solve the SDP, prove bounds on its optimum, and fill the gaps."""
    if args.rank is not None and not args.refit:
        raise InputError("--rank is the rank of the refit, so leave out --no-refit")
    guard([args.table], args.certificate, table=args.out, plot=args.plot)
    table = data.load(args, gaps=True)
    from sosproof.estimators.completion import Names, UndeterminedWarning, complete

    warnings.simplefilter("ignore", UndeterminedWarning)  # the report has the same sentences
    names = Names(range(1, len(table.values) + 1), table.columns)
    completion = complete(table.values, args.delta, names=names, **given(args, "tol", "time_limit"))
    proved, refit = completion.certify(), completion.refit(args.rank, time_limit=args.time_limit)
    filled = refit.filled if args.refit else completion.matrix
    gaps, left = int(np.isnan(table.values).sum()), int(np.isnan(filled).sum())
    source = f"least squares at rank {refit.rank}" if args.refit else "the SDP's optimum"
    lines = [
        str(completion).splitlines()[0],
        f"Proved: {between(proved.lower, 'least nuclear norm', proved.upper)}",
        f"Estimated {gaps - left:,} of {gaps:,} gaps by {source}; the estimates are not proved.",
        f"Diagnostics: {refit.diagnostics}",
    ]
    if args.out:
        write_table(args.out, replace(table, values=filled))
    lines.append(f"Wrote the table to {args.out}." if args.out else "--out FILE writes the table.")
    if args.certificate:
        lines.append(data.save(proved.certificate, args.certificate, args, table))
    if args.plot:
        from sosproof.export import plots

        plots.save(plots.plot_completion(completion, table.values, refit.rank), args.plot)
    fields = {
        "status": "completed" if completion.converged else "undecided",
        "shape": completion.shape,
        "gaps": gaps,
        "unrecoverable": left,
        "delta": completion.delta,
        **bounds(lower=proved.lower, upper=proved.upper),
        "gap": completion.gap,
        "rank": refit.rank,
        "diagnostics": described(refit.diagnostics, names),
        "out": args.out,
        "certificate": args.certificate,
    }
    return Report(
        "\n".join(lines), fields, Exit.SUCCESS if completion.converged else Exit.UNDECIDED
    )


def described(diagnostics: Diagnostics, names: Names) -> dict[str, Any]:
    """Diagnostics for JSON, with columns by name and rows numbered from 1."""
    fields = asdict(diagnostics)
    for kind in ("empty", "thin"):
        for axis in ("rows", "columns"):
            key = f"{kind}_{axis}"
            fields[key] = [getattr(names, axis)[at] for at in fields[key]]
    return fields
