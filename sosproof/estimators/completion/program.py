"""The entry point: `complete`."""

import time
from fractions import Fraction
from typing import Any

from sosproof.clock import deadline_after
from sosproof.estimators.completion.diagnostics import Names, report, unrecoverable
from sosproof.estimators.completion.factors import fit_factors
from sosproof.estimators.completion.graph import Blocks
from sosproof.estimators.completion.nuclear import minimize_nuclear_norm
from sosproof.estimators.completion.observations import Observations
from sosproof.estimators.completion.options import check_level, check_tol
from sosproof.estimators.completion.results import Completion
from sosproof.kernel.errors import InputError


def complete(
    M: Any,
    delta: float | Fraction | str | None = None,
    *,
    tol: float = 1e-3,
    time_limit: float | None = None,
    names: Names | None = None,
) -> Completion:
    """Minimise the nuclear norm ‖Z‖* subject to |Zᵢⱼ − Mᵢⱼ| ≤ δ on the observed entries.

    Args:
        M: An array or DataFrame in which NaN marks a gap, or a `scipy.sparse` matrix whose stored
            entries, zeros included, are the observations.
        delta: δ. The default is the noise's deviation as estimated from the data.
        tol: The relative duality gap at which to stop.
        time_limit: Seconds after which to return the best answer so far, with its true gap.
        names: What the diagnostics call rows and columns, if not a DataFrame's own labels.

    Returns:
        The optimum. Its `certify` proves bounds, and its `refit` removes the shrinkage.

    Warns:
        UndeterminedWarning: If a row or column is empty, or the observations fall into blocks.
    """
    deadline = deadline_after(time_limit)
    level = None if delta is None else check_level(delta, "delta")
    seen = Observations.read(M)
    names = names or Names.of(M)
    result = solve(seen, level, check_tol(tol), deadline, names)
    report(unrecoverable(result.blocks, names))
    return result


def solve(
    seen: Observations,
    delta: Fraction | None,
    tol: float,
    deadline: float,
    names: Names,
) -> Completion:
    """`complete`, on checked options."""
    require_observations(seen)
    if delta is None:
        pilot = fit_factors(seen, deadline=(time.monotonic() + deadline) / 2)
        # With no component found there is no telling noise from signal, so keep the entries.
        delta = Fraction(f"{pilot.typical_sigma:.2g}" if pilot.rank else 0)
    # The last twentieth of the gap is left for the certificate's rounding.
    found = minimize_nuclear_norm(seen, float(delta), 0.95 * tol, deadline)
    return Completion(seen, Blocks.of(seen), found, delta, tol, names)


def require_observations(seen: Observations) -> None:
    if not len(seen):
        raise InputError("the matrix has no observed entry, so there is nothing to complete")
