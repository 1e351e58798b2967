"""One solver, by name, in this process. Whatever goes wrong inside it becomes a status."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sosproof.solvers.conic import solve_clarabel, solve_scs
from sosproof.solvers.schur import solve_schur
from sosproof.solvers.sdp import SDP, Answer

DIRECT: dict[str, Callable[..., Answer]] = {
    "CLARABEL": solve_clarabel,
    "SCS": solve_scs,
    "SCHUR": solve_schur,
}


def run(sdp: SDP, name: str, deadline: float, tolerance: float, **options: int) -> Answer:
    """The named solver's answer, holding only the points that its status promises."""
    try:
        if name in DIRECT:
            answer = DIRECT[name](sdp, deadline, tolerance, **options)
        else:
            from sosproof.solvers.modelling import solve_cvxpy

            answer = solve_cvxpy(sdp, name, deadline, tolerance)
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # a panic in Rust is not an Exception
        return Answer(sdp, "failed", solver=name, detail=f"{type(error).__name__}: {error}")
    x = answer.x if answer.solved or answer.status == "unbounded" else None
    y = answer.y if answer.solved or answer.status == "infeasible" else None
    missing = answer.solved and (x is None or y is None)
    if missing or not all(np.isfinite(point).all() for point in (x, y) if point is not None):
        return Answer(sdp, "failed", solver=name, detail="the solver's point is not finite")
    return replace(answer, x=x, y=y)
