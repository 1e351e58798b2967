"""Solve an SDP: choose a solver, keep the time limit, and turn every failure into a status."""

import math
import time
from functools import cache

import numpy as np

from sosproof.kernel.errors import InputError
from sosproof.solvers.backends import DIRECT, run
from sosproof.solvers.sdp import SDP, Answer

# Above this many operations an iteration, a compiled solver could not be stopped promptly.
_PROMPT_WORK = 2e9


def solve(
    sdp: SDP,
    solver: str | None = None,
    time_limit: float | None = None,
    tolerance: float = 1e-8,
) -> Answer:
    """Solve `sdp` within `time_limit` seconds, to a relative `tolerance`.

    `solver` is "CLARABEL", "SCS", "SCHUR" or the name of any cvxpy solver, such as "MOSEK". The
    default depends on the problem alone. A solver that cannot be used raises `InputError`; any
    other trouble is reported in the answer's status.
    """
    name = solver_name(solver) or "CLARABEL"
    deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
    if time_limit is not None and time_limit <= 0:
        return Answer(sdp, "time_limit", solver=name)
    if not all(np.isfinite(part).all() for part in (sdp.A.tocsr().data, sdp.b, sdp.c)):
        return Answer(sdp, "failed", solver=name, detail="a coefficient is too large for a float")
    if _compiled_work(sdp) > _PROMPT_WORK:
        from sosproof.solvers.isolated import solve_isolated

        return solve_isolated(sdp, name, deadline, tolerance)
    return run(sdp, name, deadline, tolerance)


def solver_name(solver: str | None) -> str | None:
    """The solver's name in capitals. Raises `InputError` at once if it cannot be used."""
    if solver is None:
        return None
    if not isinstance(solver, str):
        raise InputError(f'a solver is given by name, such as "SCS", not as {solver!r}')
    return _usable(solver.upper())


@cache
def _usable(name: str) -> str:
    if name not in DIRECT:
        from sosproof.solvers.modelling import require_usable

        require_usable(name)
    return name


def _compiled_work(sdp: SDP) -> float:
    """Operations in one of Clarabel's iterations, which factors a dense matrix for each block."""
    return sum((side * (side + 1) / 2) ** 3 for side in sdp.cone.psd) / 3
