"""`robust_fit`: check the input, run a method, and describe its result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sosproof.estimators import inputs
from sosproof.estimators.blocks import is_dask, map_rows
from sosproof.estimators.linear import median
from sosproof.estimators.robust import diagnostics
from sosproof.estimators.robust.result import RobustFit
from sosproof.estimators.robust.sample import search_sample
from sosproof.estimators.robust.solve import filter_solution
from sosproof.kernel.errors import InputError

METHODS = ("filter", "sos")


def robust_fit(
    X: Any,
    y: Any,
    gamma: Any = 0.1,
    *,
    method: str = "filter",
    fit_intercept: bool = True,
    names: Sequence[str] | None = None,
    solver: str | None = None,
    time_limit: float | None = None,
) -> RobustFit:
    """Fit y ≈ X·coef + intercept when a share `gamma` of the rows may be arbitrary.

    X and y are NumPy, pandas or Dask arrays. The options are those of `RobustRegressor`.
    """
    if method not in METHODS:
        raise InputError(f"method must be 'filter' or 'sos', not {method!r}")
    share, fit_intercept = inputs.outlier_share(gamma), bool(fit_intercept)
    X, y, labels = inputs.labelled_arrays(X, y, names)
    rows, h = len(X), inputs.kept_rows(len(X), share)
    inputs.check_enough_rows(rows, h, X.shape[1] + fit_intercept)
    if method == "sos" and (is_dask(X) or is_dask(y)):
        raise InputError("method='sos' needs arrays in memory; for Dask arrays use 'filter'")
    Xs, ys = search_sample(X, y, labels)
    inputs.check_independent(Xs, labels, fit_intercept)
    if method == "filter":
        coef, intercept, rejects = filter_solution(X, y, Xs, ys, h, fit_intercept)
    else:
        from sosproof.estimators.trimmed import sos_fit

        coef, intercept = sos_fit(
            X, y, share, fit_intercept=fit_intercept, solver=solver, time_limit=time_limit
        )
        rejects = None

    def residuals(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        r = y - X @ coef - intercept
        rounding = 1e-14 * (np.abs(X) @ np.abs(coef) + abs(intercept) + typical)
        return np.where(np.abs(r) <= rounding, 0, r)

    def inliers(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        near = np.abs(residuals(X, y)) <= limit
        return near & ~rejects(X, y) if rejects else near

    typical = float(median(np.abs(ys))) or min(np.abs(ys[ys != 0]), default=0.0)
    sampled = residuals(Xs, ys)
    unrejected = sampled[~rejects(Xs, ys)] if rejects else sampled
    scale = diagnostics.noise_scale(unrejected, len(coef) + fit_intercept)
    limit = diagnostics.flagging_limit(rows) * scale if h < rows else np.inf
    return RobustFit(
        coef=coef,
        intercept=float(intercept),
        inliers=map_rows(inliers, X, y, dtype=bool),
        scale=scale,
        objective=diagnostics.trimmed_objective(map_rows(residuals, X, y), sampled, h),
        h=h,
        gamma=share,
        method=method,
        fit_intercept=fit_intercept,
        names=labels,
        rare_columns=tuple(labels[j] for j in diagnostics.rare_columns(X, Xs, rows - h)),
    )
