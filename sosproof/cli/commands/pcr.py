"""`sosproof pcr`."""

import warnings
from argparse import Namespace
from dataclasses import replace

import numpy as np

from sosproof.cli import data
from sosproof.cli.commands import given
from sosproof.cli.commands.complete import described
from sosproof.cli.files import guard
from sosproof.cli.report import Report
from sosproof.cli.tables.writer import write_table
from sosproof.kernel.errors import InputError

_LISTED_COLUMNS = 20


def run(args: Namespace) -> Report:
    """Fit on the rows that have a target, and predict every row."""
    guard([args.table], args.certificate, table=args.out, plot=args.plot)
    whole = data.load(args, gaps=True)
    table, response = whole.split(args.target)
    X, y, target = table.values, response.values[:, 0], response.columns[0]
    if not (known := ~np.isnan(y)).any():
        raise InputError(f"{args.table}: the target {target!r} is missing in every row")
    from sosproof.estimators.completion import UndeterminedWarning, complete
    from sosproof.estimators.pcr import SemirandomPCR

    warnings.simplefilter("ignore", UndeterminedWarning)  # the report has the same sentences
    model = SemirandomPCR(**given(args, "rank", "sigma", "refit", "time_limit"))
    predictions = model.fit(X[known], y[known]).predict(X)
    coefficients = dict(zip(table.columns, model.coef_, strict=True))
    error, unknown = model.cv_rmse_[model.rank_], int((~known & ~np.isnan(predictions)).sum())
    lines = [
        f"PCR of {target} on {len(coefficients):,} columns and {known.sum():,} rows, "
        f"with {np.isnan(X[known]).mean():.1%} of the entries missing",
        *_coefficients(model.intercept_, coefficients),
        f"Leave-one-out RMSE {error:.4g} at rank {model.rank_}, against {model.cv_rmse_[0]:.4g} "
        "for the mean. The fit is not proved.",
        f"Diagnostics: {model.diagnostics_}",
    ]
    if unknown:
        lines.append(f"Predicted the target in {unknown:,} more rows, where it is missing.")
    if args.out:
        values, names = (
            np.column_stack([whole.values, predictions]),
            (*whole.columns, f"predicted {target}"),
        )
        write_table(args.out, replace(whole, columns=names, values=values))
        lines.append(f"Wrote the table to {args.out}, with the predictions as its last column.")
    if args.certificate:
        proved = complete(X, args.sigma, time_limit=args.time_limit).certify()
        lines += [
            f"Proved: {proved.certificate}",
            data.save(proved.certificate, args.certificate, args, table, target),
        ]
    if args.plot:
        from sosproof.export import plots

        plots.save(plots.plot_pcr(model, X[known], y[known], target), args.plot)
    fields = {
        "status": "fitted",
        "target": target,
        "rows": known.sum(),
        "rank": model.rank_,
        "intercept": model.intercept_,
        "coefficients": coefficients,
        "loo_rmse": error,
        "predictions": predictions,
        "diagnostics": described(model.diagnostics_, table),
        "out": args.out,
        "certificate": args.certificate,
    }
    return Report("\n".join(lines), fields)


def _coefficients(intercept: float, coefficients: dict[str, float]) -> list[str]:
    terms = [("intercept", intercept), *coefficients.items()]
    shown = terms if len(coefficients) <= _LISTED_COLUMNS else terms[:6]
    width = max(len(name) for name, _ in shown)
    lines = [f"  {name:<{width}}  {value:>12.6g}" for name, value in shown]
    return lines + [f"  ... --json gives all {len(coefficients):,}"] * (shown is not terms)
