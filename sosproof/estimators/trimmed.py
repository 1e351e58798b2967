"""Least trimmed squares as a per-row program: its proved optimum, and the estimator w = Ẽ[w]."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from sosproof.estimators.inputs import RegressionInput, regression_input
from sosproof.estimators.lts import least_trimmed_squares
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.display import between
from sosproof.kernel.kinds import Minimum
from sosproof.kernel.trimmed import TrimmedOptimum
from sosproof.kernel.verified import Content
from sosproof.programs.rows import RowProgram, RowPseudoExpectation
from sosproof.programs.rows.forms import exact
from sosproof.programs.rows.program import DEFAULT_TIME_LIMIT
from sosproof.programs.rows.results import describe_gap


class _TrimmedProgram(RowProgram):
    """Minimise the mean of aᵢ·(yᵢ − ⟨w, xᵢ⟩ − b)² over Booleans aᵢ that keep at least h rows."""

    def __init__(self, given: RegressionInput) -> None:
        super().__init__(x=given.X, y=given.y)
        x, y = self.data
        self.given = given
        self.b = b = self.variable("b") if given.fit_intercept else 0
        self.w = w = self.variable("w", len(x))
        self.a = a = self.row_variable("a")
        self.require(a**2 == a, self.mean(a) >= 1 - given.gamma)
        self.minimize(self.mean(a * (y - w @ x - b) ** 2))

    def _start(self, start: Mapping[str, Any] | None) -> np.ndarray | None:
        """A search that knows the program beats the general one."""
        coef, _ = least_trimmed_squares(self.given.design, self.given.y, self.given.h)
        return exact(coef)  # in the order of the variables: b, then w

    def _content(self, minimum: Minimum) -> Content:
        return TrimmedOptimum(self.given.h, self.given.fit_intercept, minimum)


@dataclass(frozen=True, eq=False)
class TrimmedFit:
    """A least-trimmed-squares fit, with proof of how close to optimal it is.

    The objective is the sum of the `h` smallest squared residuals, divided by the number of rows.

    Attributes:
        h: How many rows are kept.
        lower: No linear model has a smaller objective. This is proved.
        upper: The fit's own objective, before its coefficients are rounded to floats.
        gap: (upper − lower) / upper.
        reason: Why the gap is not within `tol`. It is empty when it is.
        coef: The fit's coefficients.
        intercept: The fit's intercept, or 0.
        inliers: The mask of the kept rows.
        nodes: How many relaxations were solved.
        certificate: Proves both bounds; `verify` takes `data=(X, y)`.
        pseudo_expectation: The relaxation's, in `b`, `w[k]` and `a[i]`; None if time ran out first.
    """

    h: int
    lower: Fraction
    upper: Fraction
    gap: float
    reason: str
    coef: np.ndarray
    intercept: float
    inliers: np.ndarray = field(repr=False)
    nodes: int
    certificate: Certificate = field(repr=False)
    pseudo_expectation: RowPseudoExpectation | None = field(repr=False)

    @property
    def optimal(self) -> bool:
        """Whether the fit is proved to be within `tol` of the optimum."""
        return not self.reason

    def __str__(self) -> str:
        rows = len(self.inliers)
        quantity = f"(least sum of squared residuals over {self.h} rows) / {rows}"
        fit = f"  intercept {self.intercept:.6g}, coefficients {np.array2string(self.coef)}"
        bounds = between(self.lower, quantity, self.upper)
        return "\n".join([bounds, describe_gap(self.gap, self.reason), fit])


def trimmed_optimum(
    X: Any,
    y: Any,
    gamma: Any,
    *,
    fit_intercept: bool = True,
    tol: Any = 0.01,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    branch: bool = True,
    degree: int | None = None,
    solver: str | None = None,
) -> TrimmedFit:
    """Fit by least trimmed squares, and prove a lower bound on what any fit can reach.

    The optimum of this objective can itself be a poisoned fit: this proves optimality, and says
    nothing of the distance to a true model.

    Args:
        X: The rows, one column for each feature.
        y: The response.
        gamma: The share of rows that may be dropped; h = ⌈(1 − gamma)·N⌉ are kept.
        fit_intercept: Whether the model has an intercept.
        tol: Stop once the fit is proved to be within this share of the optimum.
        time_limit: Seconds after which to return the best that is proved; None for no limit.
        branch: Whether to split on rows while the relaxation leaves a larger gap.
        degree: The relaxation's degree in the coefficients. By default 2 is tried, and then 4.
        solver: A general SDP solver to use, such as "MOSEK", in place of the block-arrow one.
    """
    program = _TrimmedProgram(regression_input(X, y, gamma, fit_intercept=fit_intercept))
    solution = program.solve(
        tol=tol, time_limit=time_limit, branch=branch, degree=degree, solver=solver
    )
    lower, upper, certificate = solution.lower, solution.upper, solution.certificate
    if lower is None or upper is None or certificate is None:
        raise RuntimeError("a sum of squares has the bound 0, and every fit is feasible")
    return TrimmedFit(
        program.given.h,
        lower,
        upper,
        solution.gap,
        solution.reason,
        solution.value(program.w),
        solution.value(program.b),
        solution.value(program.a) == 1,
        solution.nodes,
        certificate,
        solution.pseudo_expectation,
    )


def sos_fit(
    X: Any,
    y: Any,
    gamma: Any,
    *,
    fit_intercept: bool = True,
    solver: str | None = None,
    time_limit: float | None = None,
) -> tuple[np.ndarray, float]:
    """The coefficients Ẽ[w] and the intercept Ẽ[b] of the degree-4 relaxation.

    Raises:
        TimeoutError: If `time_limit` passes before the solver has any pseudo-expectation.
    """
    program = _TrimmedProgram(regression_input(X, y, gamma, fit_intercept=fit_intercept))
    expectation = program.relax(degree=4, solver=solver, time_limit=time_limit)
    return expectation(program.w), expectation(program.b)
