"""This package's own solvers beside Clarabel and SCS, where the default chooses them.

Every solver gets the same SDP and the same tolerance, and the peers get 5 s. A peer that stops
short of the tolerance is marked, and its time is then a lower bound. The time of the reflections
includes the local search that tells them the face.
"""

import math
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse

from benchmarks.harness import Options, Row, timed
from benchmarks.problems import dense_quartic, max_cut, names, rosenbrock
from sosproof.algebra.convert import to_objective
from sosproof.kernel.poly import Poly
from sosproof.search.levels import pinned
from sosproof.search.minimum.incumbent import Incumbent
from sosproof.search.minimum.tight import null_spaces
from sosproof.search.relaxations.ansatz import ansatz
from sosproof.search.relaxations.relaxation import Relaxation
from sosproof.solvers.backends import run as run_solver
from sosproof.solvers.reflection import inside_face
from sosproof.solvers.sdp import SDP, Cone
from sosproof.solvers.solve import iteration_seconds
from sosproof.solvers.unit_diagonal import solve_unit_diagonal

_PEER_SECONDS = 5
_TOLERANCE = 1e-9


def run(options: Options) -> Iterator[Row]:
    """The Schur solver on singular and ill-scaled problems, the reflections, and Max-Cut."""
    seed = options.seed
    for case, objective in [
        ("a sum of 3 squares in 3 variables", _few_squares(3, seed)),
        ("a sum of 6 squares in 6 variables", _few_squares(6, seed)),
        ("Rosenbrock in 8 variables, dense", rosenbrock(8)),
        ("Rosenbrock in 10 variables, dense", rosenbrock(10)),
    ]:
        sdp = _relaxation(objective).sdp
        answer, seconds = timed(partial(run_solver, sdp, "SCHUR", math.inf, _TOLERANCE), repeat=3)
        yield from _beside_peers(f"Schur, {case}", seconds, sdp, _TOLERANCE, answer.status)

    quartic = dense_quartic(10, seed)
    relaxation = _relaxation(quartic)
    found, seconds = timed(partial(_reflected, quartic, relaxation), repeat=3)
    status = "failed" if found is None else "optimal"
    case = "reflections, dense quartic in 10 variables"
    yield from _beside_peers(case, seconds, relaxation.sdp, _TOLERANCE, status)

    for count in (60, 100):
        cost, sdp = _cut(count, seed)
        pair, seconds = timed(partial(solve_unit_diagonal, cost, 1e-7 * count, math.inf), repeat=3)
        status = "failed" if pair is None else "optimal"
        yield from _beside_peers(
            f"low rank, Max-Cut on {count} vertices", seconds, sdp, 1e-7, status
        )


def _beside_peers(case: str, ours: float, sdp: SDP, tolerance: float, status: str) -> Iterator[Row]:
    for name in ("CLARABEL", "SCS"):
        if iteration_seconds(sdp, name) > 1:
            yield Row(case, ours, "s", name, None, "not run: a step would take over a second")
            continue
        deadline = time.monotonic() + _PEER_SECONDS
        answer, seconds = timed(partial(run_solver, sdp, name, deadline, tolerance))
        short = "" if answer.status == "optimal" else f"; the peer did not reach {tolerance:g}"
        yield Row(case, ours, "s", name, seconds, status + short)


def _relaxation(objective: Poly) -> Relaxation:
    return Relaxation([ansatz(objective, (), 4, parts=[Poly.of(-1)])], [-1.0])


def _few_squares(count: int, seed: int) -> Poly:
    """The squares of `count` random quadratics: every optimal Gram matrix is very singular."""
    rng, x = np.random.default_rng(seed), [Poly.of(1), *map(Poly.var, names(count))]
    terms = [a * b for n, a in enumerate(x) for b in x[n:]]
    rows = rng.integers(-5, 6, (count, len(terms))).tolist()
    return Poly.sum(Poly.sum(map(Poly.__mul__, terms, row, strict=True)) ** 2 for row in rows)


def _reflected(objective: Poly, relaxation: Relaxation) -> np.ndarray | None:
    best = Incumbent(to_objective(objective)[0], objective, math.inf)
    best.explore(0.01)
    spaces = null_spaces(relaxation, best.landscape.variables, best.points)
    return inside_face(pinned(relaxation.sdp, best.estimate), spaces, 200, math.inf)


def _cut(count: int, seed: int) -> tuple[np.ndarray, SDP]:
    """The cost matrix, and the SDP over matrices with a unit diagonal."""
    cost, cone = np.zeros((count, count)), Cone(psd=(count,))
    for edge, c in max_cut(count, seed)[0].terms.items():
        if edge:
            i, j = map(names(count).index, edge)
            cost[i, j] = cost[j, i] = float(c) / 2
    diagonal = sparse.eye_array(cone.size, format="csr")[np.flatnonzero(cone.multiplicity == 1)]
    entries = cone.pack(np.zeros(0), np.zeros(0), [cost]) * cone.multiplicity
    return cost, SDP(cone, diagonal, np.ones(count), entries)
