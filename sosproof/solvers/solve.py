"""Solve an SDP: choose a solver, keep the time limit, and turn every failure into a status."""

import math
import time
from functools import cache

import numpy as np

from sosproof.kernel.errors import InputError
from sosproof.solvers.backends import DIRECT, run
from sosproof.solvers.schur.dualise import fewest_equalities
from sosproof.solvers.sdp import SDP, Answer

_PROMPT = 0.6  # an iteration that is expected to take longer, in seconds, runs in its own process
_FIRST_ORDER = 20.0  # and past this, only SCS has a chance
_CLARABEL_REACH = 1e-9  # the finest tolerance that Clarabel usually meets


def solve(
    sdp: SDP,
    solver: str | None = None,
    time_limit: float | None = None,
    tolerance: float = 1e-8,
    *,
    central: bool = True,
) -> Answer:
    """Solve `sdp` within `time_limit` seconds, to a relative `tolerance`.

    `solver` is "CLARABEL", "SCS", "SCHUR" or the name of any cvxpy solver, such as "MOSEK". The
    default depends on the problem alone. A solver that cannot be used raises `InputError`; any
    other trouble is reported in the answer's status.

    Rounding needs the `central` optimum, of the largest rank, that an interior-point method gives.
    If any optimum will do, a large problem goes to SCS first, which is quicker where it converges.
    """
    named = solver_name(solver)
    deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
    if not all(np.isfinite(part).all() for part in (sdp.A.tocsr().data, sdp.b, sdp.c)):
        return Answer(sdp, "failed", detail="a coefficient is not a finite float")
    if not (named or central) and (iterations := _first_order_budget(sdp)):
        answer = run(sdp, "SCS", deadline, tolerance, iterations=iterations)
        if answer.status == "optimal":
            return answer
    first, *others = [named] if named else default_solvers(sdp, tolerance)
    answer = _attempt(sdp, first, deadline, tolerance)
    for name in others:
        if answer.status in ("inaccurate", "failed"):
            answer = min(answer, _attempt(sdp, name, deadline, tolerance), key=_shortfall)
    return answer


def default_solvers(sdp: SDP, tolerance: float = 1e-8) -> list[str]:
    """The solver for this problem, and then the one to try if it falls short of the tolerance."""
    clarabel, schur = iteration_seconds(sdp, "CLARABEL"), iteration_seconds(sdp, "SCHUR")
    if min(clarabel, schur) > _FIRST_ORDER:
        return ["SCS"]
    if 3 * schur <= clarabel:
        return ["SCHUR"]
    if schur > max(10 * clarabel, 0.02):
        return ["CLARABEL"]
    return ["SCHUR"] if tolerance < _CLARABEL_REACH else ["CLARABEL", "SCHUR"]


def iteration_seconds(sdp: SDP, name: str) -> float:
    """A rough forecast, from sizes alone, of the time between a solver's looks at the clock."""
    sides = sdp.cone.psd
    spectral = sum(3e-7 * side**2 + 1e-9 * side**3 for side in sides)
    if name == "SCS":
        return 5 * spectral + 1e-6 * sdp.A.nnz
    if name == "SCHUR":
        count = fewest_equalities(sdp)
        overhead = 5e-4 + 3e-4 * len(set(sides)) + 7e-5 * len(sides)
        products = sum(2e-9 * side**2 * min(count, 2 * side**2) for side in sides)
        return overhead + spectral + products + 1.5e-8 * count**2 + 1e-11 * count**3
    # A general solver factors a dense matrix with a row for each entry of a block.
    entries = [side * (side + 1) / 2 for side in sides]
    dense = sum(4.5e-8 * count**2 + 1e-11 * count**3 for count in entries)
    fill = sum(4e-10 * count * min(len(sdp.b), 2 * count) ** 2 for count in sorted(entries)[:-1])
    return dense + fill + 2e-7 * sdp.A.nnz


def _first_order_budget(sdp: SDP) -> int:
    """The iterations of SCS that cost about half an interior-point solve, or 0 if that is quick."""
    interior = 15 * min(iteration_seconds(sdp, name) for name in ("CLARABEL", "SCHUR"))
    each = sum(1e-7 * side**2 + 4e-10 * side**3 for side in sdp.cone.psd) + 3e-8 * sdp.A.nnz
    if interior < max(0.1, 300 * each) or iteration_seconds(sdp, "SCS") > _PROMPT:
        return 0
    return int(np.clip(interior / 2 / (each + 1e-9), 500, 20_000))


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


def _attempt(sdp: SDP, name: str, deadline: float, tolerance: float) -> Answer:
    if time.monotonic() >= deadline:
        return Answer(sdp, "time_limit", solver=name)
    if not sdp.cone.size or not sdp.A.nnz:  # the other solvers refuse an empty problem
        return run(sdp, "SCHUR", deadline, tolerance)
    # cvxpy has no time limit of its own, so there the whole solve is one step.
    if iteration_seconds(sdp, name) * (1 if name in DIRECT else 20) > _PROMPT:
        from sosproof.solvers.isolated import solve_isolated

        return solve_isolated(sdp, name, deadline, tolerance)
    return run(sdp, name, deadline, tolerance)


def _shortfall(answer: Answer) -> float:
    """Zero for a definite answer; otherwise the error of the point, if there is one."""
    if answer.status != "inaccurate":
        return math.inf if answer.status in ("failed", "time_limit") else 0.0
    residual = np.abs(answer.sdp.A @ answer.x - answer.sdp.b).max(initial=0.0)
    return max(float(residual), abs(answer.value - answer.dual_value))
