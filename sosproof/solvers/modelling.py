"""The door to cvxpy: its solvers by name, MOSEK among them, and an SDP as cvxpy constraints."""

import time
import warnings
from typing import Any

import cvxpy as cp
import numpy as np

from sosproof.kernel.errors import InputError
from sosproof.solvers.sdp import SDP, Answer, Cone, Status, triangle

_STATUS: dict[str, Status] = {
    cp.OPTIMAL: "optimal",
    cp.OPTIMAL_INACCURATE: "inaccurate",
    cp.INFEASIBLE: "infeasible",
    cp.INFEASIBLE_INACCURATE: "infeasible",
    cp.UNBOUNDED: "unbounded",
    cp.UNBOUNDED_INACCURATE: "unbounded",
    cp.USER_LIMIT: "time_limit",
}
_WAY_OUT = "or leave `solver` out to use the built-in solvers"


def cone_variable(cone: Cone) -> Any:
    """A cvxpy expression for a vector x that ranges over the cone."""
    parts = []
    if cone.free:
        parts.append(cp.Variable(cone.free))
    if cone.nonneg:
        parts.append(cp.Variable(cone.nonneg, nonneg=True))
    parts += [cp.Variable((side, side), PSD=True)[triangle(side)] for side in cone.psd]
    return cp.hstack(parts)


def require_usable(name: str) -> None:
    """Refuse a solver that is missing, that takes no PSD cone, or that has no licence."""
    if name == "MOSEK":
        _require_mosek()
    if name not in cp.installed_solvers():
        raise InputError(f"no solver named {name!r} is installed: install it for cvxpy, {_WAY_OUT}")
    try:
        cp.Problem(cp.Minimize(cp.sum(cone_variable(Cone(psd=(3,)))))).get_problem_data(name)
    except cp.SolverError:
        raise InputError(
            f"{name} cannot solve semidefinite programs: name one that can, {_WAY_OUT}"
        ) from None


def solve_cvxpy(sdp: SDP, name: str, deadline: float, tolerance: float) -> Answer:
    """Solve with the cvxpy solver of that name."""
    x = cone_variable(sdp.cone)
    equalities = sdp.A @ x == sdp.b
    problem = cp.Problem(cp.Minimize(sdp.c @ x), [equalities])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the status already says "inaccurate"
        problem.solve(solver=name, **_options(name, deadline - time.monotonic(), tolerance))
    y = None if equalities.dual_value is None else -np.asarray(equalities.dual_value)
    iterations = problem.solver_stats.num_iters or 0
    status = _STATUS.get(problem.status, "failed")
    return Answer(sdp, status, x.value, y, name, iterations, problem.status)


def _options(name: str, seconds: float, tolerance: float) -> dict[str, Any]:
    if name == "MOSEK":
        parameters = {
            f"MSK_DPAR_INTPNT_CO_TOL_{measure}": tolerance
            for measure in ("PFEAS", "DFEAS", "REL_GAP")
        }
        if np.isfinite(seconds):
            parameters["MSK_DPAR_OPTIMIZER_MAX_TIME"] = max(seconds, 0.0)
        return {"mosek_params": parameters, "accept_unknown": True}
    return {}


def _require_mosek() -> None:
    try:
        import mosek
    except ImportError:
        raise InputError(
            f"MOSEK is not installed: run `pip install 'sosproof[mosek]'`, {_WAY_OUT}"
        ) from None
    try:
        with mosek.Env() as environment:
            environment.checkoutlicense(mosek.feature.pts)
    except mosek.Error as error:
        raise InputError(
            f"MOSEK has no valid licence (error {int(error.errno)}): put mosek.lic in ~/mosek, "
            f"point MOSEKLM_LICENSE_FILE at it, {_WAY_OUT}"
        ) from None
