"""Least trimmed squares: proved gaps on the classic sets, and the block-arrow solver at size.

The classic sets are solved at `ltsReg`'s own h, to a gap of 1% or for 60 s. The peer is the same
sparse relaxation in cvxpy, centred and whitened like ours. Our times count the search for a fit,
the rounding and the exact check; the peer's count only its model and its solver. `--full` adds
alcohol, NOxEmissions and 4,000 rows.
"""

import json
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np

from benchmarks import workloads
from benchmarks.harness import Options, Row, timed
from sosproof.estimators.trimmed import TrimmedFit, sos_fit, trimmed_optimum

SLOW_SETS = ("alcohol", "NOxEmissions")


def run(options: Options) -> Iterator[Row]:
    small = workloads.regression(20, 2, 0.25, "cluster", 4.0, 2.0, options.seed + 11)
    _optimum(small.X, small.y, 15)  # so that no row counts the imports
    if options.data is None:
        yield Row("classic sets", None, note="skipped: needs --data")
    else:
        known = json.loads((options.data / "robustbase.json").read_text())
        for name, facts in known.items():
            if options.full or name not in SLOW_SETS:
                yield _classic(options.data, name, facts)
        X, y = _load(options.data, "hbk")
        yield from _against_cvxpy("hbk", X, y, known["hbk"]["h"])
    yield from _against_cvxpy("20 rows, 3 coefficients", small.X, small.y, 15)
    for rows in (125, 250, 1000, 4000) if options.full else (125, 250, 1000):
        yield _at_size(rows, options.seed + 12)


def _load(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    table = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


def _optimum(X: np.ndarray, y: np.ndarray, h: int, **options: object) -> tuple[TrimmedFit, float]:
    return timed(lambda: trimmed_optimum(X, y, Fraction(len(y) - h, len(y)), **options))


def _classic(folder: Path, name: str, facts: dict) -> Row:
    X, y = _load(folder, name)
    fit, seconds = _optimum(X, y, facts["h"], time_limit=60)
    theirs = facts["ltsReg_sum_of_squares"] / len(y)
    note = (
        f"proved gap {fit.gap:.3%}; relaxations: {fit.nodes}; of ltsReg's objective, the fit has "
        f"{fit.upper / theirs:.4%} and the bound {fit.lower / theirs:.2%}"
    )
    case = f"trimmed_optimum, {name} ({len(y)} rows, {X.shape[1] + 1} coefficients)"
    return Row(case, seconds, note=f"{note}; {fit.reason}" if fit.reason else note)


def _against_cvxpy(name: str, X: np.ndarray, y: np.ndarray, h: int) -> Iterator[Row]:
    from benchmarks.trimmed_peer import relaxation_value

    fit, ours = _optimum(X, y, h, degree=4, branch=False)
    A, start = np.column_stack([np.ones(len(y)), X]), np.append(fit.intercept, fit.coef)
    for solver, settings in (("CLARABEL", {}), ("SCS", {"time_limit_secs": 15})):
        value, theirs = timed(lambda s=solver, o=settings: relaxation_value(A, y, h, start, s, **o))
        note = f"bound over the fit's value: {1 - fit.gap:.4f} proved, the peer's {value:.4f}"
        if theirs > settings.get("time_limit_secs", np.inf):
            note += ", stopped at its time limit"
        yield Row(f"degree-4 relaxation, {name}", ours, "s", f"cvxpy + {solver}", theirs, note)


def _at_size(rows: int, seed: int) -> Row:
    problem = workloads.regression(rows, 3, 0.1, "cluster", 4.0, 10.0, seed)
    (coef, intercept), seconds = timed(lambda: sos_fit(problem.X, problem.y, 0.1))
    note = f"{1000 * seconds / rows:.1f} ms a row; error {problem.error(coef, intercept):.3f}σ"
    return Row(f'method="sos", {rows:,} rows, 4 coefficients', seconds, note=note)
