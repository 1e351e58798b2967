"""Exact solutions on the boundary of the cone: solve, find the face, and solve again inside it."""

import math
import time
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from sosproof.search.exact.lattice import Flag, cuts, subface
from sosproof.search.exact.rounding import Exact, round_point
from sosproof.search.race import Search, run
from sosproof.search.relaxations.relaxation import Relaxation
from sosproof.solvers.sdp import SDP, Answer
from sosproof.solvers.solve import default_solvers, iteration_seconds, solve

Status = Literal["solved", "infeasible", "unrounded", "time_limit", "failed"]

_ROUGH, _FINE = 1e-8, 1e-13
_TINY = 120  # entries of x, up to which a rough solve is much the cheaper
_MOST_SOLVES = 10
_PROMISING = 0.25  # the first faces of a feasible SDP usually give a proof, so they go ahead
_MOST_CUTS = 3
_LARGEST_SIDE = 130  # for lattice reduction
_MOST_COEFFICIENTS = 2500  # in one face


@dataclass
class Outcome:
    """How a search for an exact solution went. `answer` is the solver's first.

    "unrounded" means that there seems to be a solution in floats, but no exact one was found.
    """

    status: Status = "time_limit"
    exact: Exact | None = None
    answer: Answer | None = None


def solve_exactly(
    relaxation: Relaxation, solver: str | None = None, deadline: float = math.inf
) -> Outcome:
    """Any exact solution of the relaxation. Its objective is ignored."""
    search = FacialSearch(solver, deadline)
    run(search.solutions(relaxation), deadline)
    return search.outcome


def forecast(sdp: SDP, solver: str | None = None, tolerance: float = _FINE) -> float:
    """The seconds that a solve is expected to take."""
    return 3e-3 + (12 if tolerance == _ROUGH else 25) * iteration_seconds(
        sdp, solver or default_solvers(sdp, tolerance)[0]
    )


class FacialSearch:
    """A depth-first search through the faces that the solver's points suggest."""

    def __init__(self, solver: str | None, deadline: float) -> None:
        self.solver, self.deadline = solver, deadline
        self.outcome = Outcome()
        self._solves = 0

    def solutions(self, relaxation: Relaxation) -> Search[Exact]:
        """The search, as a coroutine. It keeps `outcome` up to date."""
        if relaxation.impossible:
            self._note("infeasible")
            return None
        sdp, factors = balanced(relaxation)
        rough = self.solver is None and sdp.cone.size <= _TINY
        for tolerance in [_ROUGH, _FINE] if rough else [_FINE if self.solver is None else 1e-10]:
            name = "CLARABEL" if tolerance == _ROUGH else self.solver
            yield forecast(sdp, name, tolerance) * (_PROMISING if 0 < self._solves < 3 else 1)
            answer = solve(sdp, name, self.deadline - time.monotonic(), tolerance)
            self.outcome.answer = self.outcome.answer or answer
            if answer.status == "infeasible" or (answer.x is None and tolerance != _ROUGH):
                stopped = answer.status in ("infeasible", "time_limit")
                self._note(answer.status if stopped else "failed")  # type: ignore[arg-type]
                return None
            if answer.x is not None:
                exact = round_point(relaxation, answer.x * factors, deadline=self.deadline)
                if exact is not None:
                    self.outcome.status, self.outcome.exact = "solved", exact
                    return exact
        self._solves += 1
        if np.abs(sdp.A @ answer.x - sdp.b).max(initial=0) > 1e-5:
            self._note("infeasible")
            return None
        self._note("unrounded")
        return (yield from self._descend(relaxation, answer))

    def _descend(self, relaxation: Relaxation, answer: Answer) -> Search[Exact]:
        sides = [len(face) for face in relaxation.faces]
        if not 0 < max(sides, default=0) <= _LARGEST_SIDE:
            return None
        point = answer.primal
        scalars, matrices = iter(point.nonneg.reshape(-1, 1, 1)), iter(point.psd)
        blocks = {
            n: next(matrices if side > 1 else scalars) for n, side in enumerate(sides) if side
        }
        top = max(np.linalg.norm(block, 2) for block in blocks.values()) or 1.0
        flags = {}
        for n, block in blocks.items():
            if sides[n] > 20:
                yield 2e-9 * sides[n] ** 4
            flags[n] = Flag.of(block / top)
        for _, cut in zip(range(_MOST_CUTS), cuts(list(flags.values())), strict=False):
            faces = list(relaxation.faces)
            for n, flag in flags.items():
                monomials = len(relaxation.equations.tables[n].block.basis)
                faces[n] = subface(faces[n], monomials, flag.above(cut))
            if self._solves >= _MOST_SOLVES:
                break
            if max(map(np.count_nonzero, faces)) <= _MOST_COEFFICIENTS and (
                exact := (yield from self.solutions(relaxation.restricted(faces)))
            ):
                return exact
        return None

    def _note(self, status: Status) -> None:
        """A smaller face is a guess, so only the first verdict speaks for the relaxation."""
        if self.outcome.status == "time_limit":
            self.outcome.status = status


def balanced(relaxation: Relaxation) -> tuple[SDP, np.ndarray]:
    """The feasibility problem with coefficients near 1, and the factors that take its x back."""
    sdp, tables = relaxation.sdp, relaxation.equations.tables
    units = np.ones(sdp.cone.size)
    for block, table in enumerate(tables):
        weight = max((abs(float(c)) for c in table.block.weight.terms.values()), default=0.0)
        units[relaxation.span(block)] = 1 / (weight or 1.0)
    size, rows = float(np.abs(sdp.b).max(initial=0)) or 1.0, sdp.A
    entries = rows.data * units[rows.indices], rows.indices, rows.indptr
    matrix = sparse.csr_array(entries, rows.shape)
    return SDP(sdp.cone, matrix, sdp.b / size, np.zeros(len(units))), units * size
