"""The optimal level of a relaxation's objective in floats, and exact levels just short of it."""

import math
from dataclasses import dataclass

import numpy as np
from flint import fmpq
from scipy import sparse

from sosproof.clock import seconds_left
from sosproof.search.facial import _scaled, _units
from sosproof.search.relaxation import Relaxation
from sosproof.solvers.sdp import SDP, Answer
from sosproof.solvers.solve import solve

_TOLERANCE = 1e-10
_USABLE = 1e-6  # the largest relative residual at which a value means something


@dataclass(frozen=True, eq=False)
class Level:
    """A solve of a relaxation with its objective.

    Attributes:
        answer: The solver's, for the problem as it was scaled. Its dual is proportional to ours.
        value: The estimated minimum, or NaN.
        x: A minimiser among the points whose blocks are at least `margin`·I, or None.
    """

    answer: Answer
    value: float = math.nan
    x: np.ndarray | None = None
    margin: float = 0.0

    @staticmethod
    def of(
        relaxation: Relaxation, solver: str | None, deadline: float, margin: float = 0.0
    ) -> "Level":
        """Solve. With a margin the point can be rounded as it is, for a small loss in value."""
        if relaxation.impossible:
            return Level(Answer(relaxation.sdp, "infeasible"))
        units, cost = _units(relaxation), relaxation.sdp.c
        sdp, size = _scaled(relaxation.sdp, units)
        weight = float(np.abs(cost).max(initial=0)) or 1.0
        shift = (2 - sdp.cone.multiplicity) * (margin / size)
        shift[: sdp.cone.free] = 0
        shifted = SDP(sdp.cone, sdp.A, sdp.b - sdp.A @ shift, cost / weight)
        answer = solve(shifted, solver, seconds_left(deadline), _TOLERANCE)
        if answer.x is None or answer.y is None or _error(answer) > _USABLE:
            again = margin and answer.status != "time_limit"
            return Level.of(relaxation, solver, deadline) if again else Level(answer)
        x = (answer.x + shift) * units * size
        loss = -(sdp.A @ shift) @ answer.y * size * weight  # to first order
        return Level(answer, float(cost @ x - loss), x, margin)


def pinned(sdp: SDP, value: float) -> SDP:
    """The feasibility problem in which the first unknown has this value."""
    rows = sparse.vstack([sdp.A, sparse.eye_array(1, sdp.cone.size)], format="csr")
    return SDP(sdp.cone, rows, np.append(sdp.b, value), np.zeros(sdp.cone.size))


def shortest_below(value: float, room: float) -> fmpq:
    """A short decimal between value − room and value."""
    step = fmpq(10) ** math.floor(math.log10(room))
    return (fmpq(*float(value).as_integer_ratio()) / step).floor() * step


def _error(answer: Answer) -> float:
    residual = np.abs(answer.sdp.A @ answer.x - answer.sdp.b).max(initial=0)
    return 0.0 if answer.status == "optimal" else residual / max(1.0, abs(answer.value))
