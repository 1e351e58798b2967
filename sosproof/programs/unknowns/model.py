"""An SoS program as cvxpy constraints, and the way back from cvxpy's floats to a proof."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np

from sosproof.algebra.convert import Formula
from sosproof.clock import deadline_after
from sosproof.kernel.errors import InputError
from sosproof.programs.unknowns.constraint import Affine
from sosproof.programs.unknowns.solution import Solution
from sosproof.programs.unknowns.solving import Compiled
from sosproof.solvers.modelling import cone_variable
from sosproof.solvers.solve import solver_name


class CvxpyModel:
    """A program inside a cvxpy model of your own. `model[t]` is an unknown as a cvxpy expression.

    Attributes:
        constraints: The program's constraints.
        objective: The program's objective, for use or not.
    """

    def __init__(self, program: Compiled, linear: Callable[[Formula], Affine]) -> None:
        self._program, self._linear = program, linear
        sdp = program.relaxation.sdp
        x = cone_variable(sdp.cone)
        self._unknowns = x[: len(program.unknowns)]
        self.constraints = [sdp.A @ x == sdp.b]
        goal = 0 if program.objective is None else self._expression(program.objective)
        self.objective = cp.Minimize(goal) if program.sense > 0 else cp.Maximize(goal)

    def __getitem__(self, expression: Formula) -> Any:
        """An expression that is affine in the unknowns and has no variable, for cvxpy."""
        if isinstance(expression, np.ndarray):
            entries = cp.hstack([self[entry] for entry in expression.ravel()])
            return cp.reshape(entries, expression.shape, order="C")
        return self._expression(self._linear(expression))

    def round(
        self, reach: float = 1e-3, *, solver: str | None = None, time_limit: float | None = 60
    ) -> Solution:
        """After cvxpy has solved: exact values near its own, with a certificate.

        The unknowns move as little as will do, and by at most `reach` times the largest of them
        or 1. Constraints that only cvxpy knows hold up to that move.
        """
        if self._unknowns.value is None:
            raise InputError(
                "the cvxpy problem has no solution yet: solve it, and check its status"
            )
        if not reach > 0:
            raise InputError(f"reach must be positive, not {reach}")
        values = np.asarray(self._unknowns.value, float)
        return self._program.near(values, reach, solver_name(solver), deadline_after(time_limit))

    def _expression(self, affine: Affine) -> Any:
        coefficients = np.array(affine.coefficients(len(self._program.unknowns)))
        return coefficients @ self._unknowns + float(affine.constant.terms.get((), 0))
