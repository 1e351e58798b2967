"""`sosproof pcr`."""

import warnings
from argparse import Namespace
from dataclasses import replace

import numpy as np

from sosproof.cli import data
from sosproof.cli.commands import given
from sosproof.cli.commands.complete import described
from sosproof.cli.files import guard
from sosproof.cli.report import Exit, Report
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
    from sosproof.estimators import completion

    # The report has the same sentences.
    warnings.simplefilter("ignore", completion.UndeterminedWarning)
    names = completion.Names((np.flatnonzero(known) + 1).tolist(), table.columns)
    options = given(args, "rank", "sigma", "refit", "time_limit")
    model = completion.principal_regression(X[known], y[known], names=names, **options)
    predictions = model.predict(X)
    coefficients = dict(zip(table.columns, model.coef, strict=True))
    error, lacking = model.cv_rmse[model.rank], np.isnan(predictions)
    lines = [
        f"PCR of {target} on {len(coefficients):,} columns and {known.sum():,} rows, "
        f"with {np.isnan(X[known]).mean():.1%} of the entries missing",
        *_coefficients(model.intercept, coefficients),
        f"Leave-one-out RMSE {error:.4g} at rank {model.rank}, against {model.cv_rmse[0]:.4g} "
        "for the mean. The fit is not proved.",
        f"Diagnostics: {model.diagnostics}",
    ]
    if more := (~known & ~lacking).sum():
        lines.append(f"Rows with no target that are predicted: {more:,}.")
    if lacking.any():
        lines.append(f"Rows with no usable entry, and so no prediction: {lacking.sum():,}.")
    if stopped := model.filler.timed_out:
        lines.append("The fit stopped at the time limit, before it had converged.")
    if args.out:
        columns = (*whole.columns, f"predicted {target}")
        values = np.column_stack([whole.values, predictions])
        write_table(args.out, replace(whole, columns=columns, values=values))
        lines.append(f"Wrote the table to {args.out}, with the predictions as its last column.")
    if args.certificate:
        proved = completion.complete(X, args.sigma, time_limit=args.time_limit).certify()
        lines += [
            f"Proved: {proved.certificate}",
            data.save(proved.certificate, args.certificate, args, table, target),
        ]
    if args.plot:
        from sosproof.export import plots

        plots.save(plots.plot_pcr(model, X[known], y[known], target), args.plot)
    fields = {
        "status": "undecided" if stopped else "fitted",
        "target": target,
        "rows": known.sum(),
        "rank": model.rank,
        "intercept": model.intercept,
        "coefficients": coefficients,
        "loo_rmse": error,
        "predictions": predictions,
        "diagnostics": described(model.diagnostics, names),
        "out": args.out,
        "certificate": args.certificate,
    }
    return Report("\n".join(lines), fields, Exit.UNDECIDED if stopped else Exit.SUCCESS)


def _coefficients(intercept: float, coefficients: dict[str, float]) -> list[str]:
    terms = [("intercept", intercept), *coefficients.items()]
    shown = terms if len(coefficients) <= _LISTED_COLUMNS else terms[:6]
    width = max(len(name) for name, _ in shown)
    lines = [f"  {name:<{width}}  {value:>12.6g}" for name, value in shown]
    return lines + [f"  ... --json gives all {len(coefficients):,}"] * (shown is not terms)
