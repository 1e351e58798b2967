"""`sosproof hyper`."""

from argparse import Namespace

from sosproof.cli import data
from sosproof.cli.commands import given
from sosproof.cli.files import guard
from sosproof.cli.report import Report, bounds

_NAMED_WEIGHTS = 8


def run(args: Namespace) -> Report:
    """Bound the hypercontractivity of the table's rows."""
    guard([args.table], args.out, plot=args.plot)
    table = data.load(args)
    from sosproof.estimators.hyper import hypercontractivity

    result = hypercontractivity(table.values, **given(args, "tol", "order", "center", "time_limit"))
    direction = dict(zip(table.columns, result.direction.tolist(), strict=True))
    largest = sorted(direction, key=lambda name: -abs(direction[name]))[:_NAMED_WEIGHTS]
    weights = ", ".join(f"{name} {direction[name]:+.4g}" for name in largest)
    lines = [str(result), f"Worst direction: {weights}{', ...' * (len(direction) > len(largest))}"]
    if args.out:
        lines.append(data.save(result.certificate, args.out, args, table))
    if args.plot:
        from sosproof.export import plots

        plots.save(plots.plot_direction(result, table.values, table.columns), args.plot)
    fields = {
        "status": "proved",
        **bounds(lower=result.lower, upper=result.upper),
        "order": result.order,
        "center": result.center,
        "rows": len(table.values),
        "rank": result.rank,
        "direction": direction,
        "notes": result.notes,
        "certificate": args.out,
    }
    return Report("\n".join(lines), fields)
