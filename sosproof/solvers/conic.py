"""Clarabel and SCS, called directly.

Both minimise q·v subject to b − M v in a cone. They are given our dual, with v = y, which has the
fewer variables; their dual point is then our x, and lies in the cone.
"""

import math
import time

import numpy as np
from scipy import sparse

from sosproof.solvers.sdp import SDP, Answer, Cone, Status, triangle

_CLARABEL_STATUS: dict[str, Status] = {
    "Solved": "optimal",
    "PrimalInfeasible": "unbounded",
    "AlmostPrimalInfeasible": "unbounded",
    "DualInfeasible": "infeasible",
    "AlmostDualInfeasible": "infeasible",
    "MaxTime": "time_limit",
}
_SCS_STATUS: dict[int, Status] = {
    1: "optimal",
    2: "inaccurate",
    -1: "infeasible",
    -6: "infeasible",
    -2: "unbounded",
    -7: "unbounded",
}
_SCS_INTERRUPTED = -5


def solve_clarabel(sdp: SDP, deadline: float, tolerance: float) -> Answer:
    """Solve by Clarabel's interior-point method."""
    import clarabel

    cone, count = sdp.cone, len(sdp.b)
    position = _by_columns(cone)
    matrix, offset, scale = _dual_form(sdp, position)
    cones = [clarabel.ZeroConeT(cone.free), clarabel.NonnegativeConeT(cone.nonneg)]
    cones += [clarabel.PSDTriangleConeT(side) for side in cone.psd]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.time_limit = max(deadline - time.monotonic(), 0.0)
    settings.tol_feas = settings.tol_gap_abs = settings.tol_gap_rel = tolerance
    settings.chordal_decomposition_enable = False  # its completion of x is not the most interior
    settings.presolve_enable = False  # it would read a large cost as infinite
    settings.max_threads = 1  # the same answer on every run
    no_quadratic = sparse.csc_array((count, count))
    found = clarabel.DefaultSolver(no_quadratic, -sdp.b, matrix, offset, cones, settings).solve()
    status = _CLARABEL_STATUS.get(str(found.status), "inaccurate")
    x = np.array(found.z)[position] * scale
    return Answer(
        sdp, status, x, np.array(found.x), "CLARABEL", found.iterations, str(found.status)
    )


def solve_scs(sdp: SDP, deadline: float, tolerance: float, iterations: int = 100_000) -> Answer:
    """Solve by SCS's first-order method."""
    import scs

    cone = sdp.cone
    matrix, offset, scale = _dual_form(sdp, np.arange(cone.size))
    remaining = max(deadline - time.monotonic(), 1e-6)
    found = scs.solve(
        {"A": sparse.csc_matrix(matrix), "b": offset, "c": -sdp.b},
        {"z": cone.free, "l": cone.nonneg, "s": list(cone.psd)},
        verbose=False,
        eps_abs=tolerance,
        eps_rel=tolerance,
        max_iters=iterations,
        time_limit_secs=remaining if math.isfinite(remaining) else 0.0,
    )
    info = found["info"]
    if info["status_val"] == _SCS_INTERRUPTED:  # SCS takes over the signal while it runs
        raise KeyboardInterrupt
    status = _SCS_STATUS.get(info["status_val"], "failed")
    if status != "optimal" and time.monotonic() >= deadline:
        status = "time_limit"
    return Answer(sdp, status, found["y"] * scale, found["x"], "SCS", info["iter"], info["status"])


def _dual_form(sdp: SDP, position: np.ndarray) -> tuple[sparse.csc_array, np.ndarray, np.ndarray]:
    """Aᵀ and c in an orthonormal basis of matrices, with entry k moved to `position[k]`."""
    scale = sdp.cone.multiplicity**-0.5
    rows = sdp.A.tocsr()
    matrix = sparse.csc_array(
        (rows.data * scale[rows.indices], position[rows.indices], rows.indptr.copy()),
        shape=rows.shape[::-1],
    )
    matrix.sum_duplicates()
    offset = np.empty(len(scale))
    offset[position] = sdp.c * scale
    return matrix, offset, scale


def _by_columns(cone: Cone) -> np.ndarray:
    """Where each entry of x goes when upper triangles are listed column by column."""
    parts = [np.arange(cone.starts[0])]
    for start, side in zip(cone.starts, cone.psd, strict=False):
        rows, columns = triangle(side)
        parts.append(start + columns * (columns + 1) // 2 + rows)
    return np.concatenate(parts)
