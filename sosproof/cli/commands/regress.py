"""`sosproof regress`."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from sosproof.cli import data
from sosproof.cli.commands import given
from sosproof.cli.files import guard
from sosproof.cli.report import Exit, Report, bounds, outward
from sosproof.cli.tables import Table
from sosproof.kernel.display import bound
from sosproof.kernel.errors import InputError

if TYPE_CHECKING:
    from sosproof.estimators.guarantee import Guarantee
    from sosproof.estimators.robust import RobustFit


def run(args: Namespace) -> Report:
    """Fit, flag the outliers, and prove what can be proved."""
    if not args.guarantee and (args.out or args.mse):
        raise InputError("--out and --mse are about the guarantee, so leave out --no-guarantee")
    guard([args.table], args.out, args.optimum_out, plot=args.plot)
    table, response = data.load(args).split(args.target)
    X, y, target = table.values, response.values[:, 0], response.columns[0]
    from sosproof.estimators.robust import robust_fit

    options = given(args, "method", "solver", "time_limit")
    fit = robust_fit(X, y, args.gamma, fit_intercept=args.intercept, names=table.columns, **options)
    guarantee = None
    if args.guarantee:
        guarantee = fit.certify(X, y, args.mse, time_limit=args.time_limit, first_row=1)
    summary = fit.summary(guarantee, first_row=1)
    if guarantee is None:
        summary = summary.rpartition("\n\n")[0]  # its last words are about Python's `certify`
    lines, code = [summary, *_intervals(guarantee)], Exit.SUCCESS
    fields = {"status": "fitted", "target": target, **_fit(fit), **_guarantee(guarantee)}
    if args.out and guarantee and guarantee.certificate:
        lines.append(data.save(guarantee.certificate, args.out, args, table, target))
        fields["certificate"] = args.out
    elif args.out:
        lines.append(f"So there is no certificate for {args.out}.")
        fields["status"], code = "undecided", Exit.UNDECIDED
    if args.optimum or args.optimum_out:
        text, fields["optimum"], _ = _optimum(fit, table, y, target, args)
        lines += ["", text]
    if args.plot:
        from sosproof.export import plots

        plots.save(plots.plot_regression(fit, X, y, guarantee, target), args.plot)
    return Report("\n".join(lines), fields, code)


def _fit(fit: RobustFit) -> dict[str, Any]:
    return {
        "rows": len(fit.inliers),
        "gamma": fit.gamma,
        "h": fit.h,
        "method": fit.method,
        "intercept": fit.intercept,
        "coefficients": dict(zip(fit.names, fit.coef, strict=True)),
        "flagged_rows": fit.flagged + 1,
        "scale": fit.scale,
        "objective": fit.objective,
        "unprotected": fit.rare_columns,
    }


def _guarantee(guarantee: Guarantee | None) -> dict[str, Any]:
    intervals = guarantee and guarantee.intervals
    return {
        **bounds(radius=guarantee.radius if guarantee else None),
        "mse": guarantee and guarantee.mse,
        "reason": guarantee and guarantee.reason,
        "intervals": intervals
        and {name: [outward(a, False), outward(b, True)] for name, (a, b) in intervals.items()},
        "certificate": None,
    }


def _intervals(guarantee: Guarantee | None) -> list[str]:
    if guarantee is None or not guarantee.intervals:
        return []
    width = max(map(len, guarantee.intervals))
    return ["Each such model has its coefficients in these proved intervals:"] + [
        f"  {name:<{width}}  [{bound(low, False, 6)}, {bound(high, True, 6)}]"
        for name, (low, high) in guarantee.intervals.items()
    ]


def _optimum(fit: RobustFit, table: Table, y: Any, target: str, args: Namespace) -> Report:
    """The least trimmed sum of squares. Its own fit may differ from the robust one."""
    from sosproof.estimators.trimmed import trimmed_optimum

    options = given(args, "solver", "time_limit")
    best = trimmed_optimum(table.values, y, fit.gamma, fit_intercept=args.intercept, **options)
    coefficients = dict(zip(table.columns, best.coef, strict=True))
    terms = [f"intercept {best.intercept:.6g}"] * args.intercept
    terms += [f"{name} {value:.6g}" for name, value in coefficients.items()]
    lower, upper = bound(best.lower, False, 6), bound(best.upper, True, 6)
    lines = [
        f"It is proved that no linear model has a trimmed objective below {lower}.",
        f"The fit above has {fit.objective:.6g}. The best found has {upper}, "
        f"which is within {best.gap + 0.00005:.2%} of optimal:",
        f"  {', '.join(terms)}",
        *filter(None, [best.reason]),
    ]
    if args.optimum_out:
        lines.append(data.save(best.certificate, args.optimum_out, args, table, target))
    fields = {
        **bounds(lower=best.lower, upper=best.upper),
        "gap": best.gap,
        "intercept": best.intercept,
        "coefficients": coefficients,
        "reason": best.reason or None,
        "certificate": args.optimum_out,
    }
    return Report("\n".join(lines), fields)
