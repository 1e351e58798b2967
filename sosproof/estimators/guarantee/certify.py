"""`certify_fit`: choose rows, bound their fourth moments, and have the kernel check the radius."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from sosproof.blocks import is_dask, runner_for
from sosproof.clock import deadline_after, seconds_left
from sosproof.estimators import inputs
from sosproof.estimators.guarantee import reasons
from sosproof.estimators.guarantee.problem import Coordinates, Problem
from sosproof.estimators.guarantee.proof import Ellipsoid, joint_form, trimming_constants
from sosproof.estimators.guarantee.result import Guarantee
from sosproof.estimators.hyper.evidence import MAX_RANK, moment_bound
from sosproof.estimators.hyper.whitening import independent_columns
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.data import Data
from sosproof.kernel.errors import InputError
from sosproof.kernel.hyper import Rows
from sosproof.kernel.numbers import rational
from sosproof.kernel.proof import Checker
from sosproof.kernel.radius import Radius, Rivals
from sosproof.kernel.statement import FALSE, Statement

_TOL = 0.004  # on κ; 1% of κ is about 1% of the radius


def certify_fit(
    X: Any,
    y: Any,
    coef: Any,
    intercept: float = 0.0,
    *,
    gamma: Any,
    mse: Any = None,
    fit_intercept: bool = True,
    inliers: Any = None,
    names: Sequence[str] | None = None,
    first_row: int = 0,
    time_limit: float | None = 120,
) -> Guarantee:
    """Prove how far from a fit any linear model can be that fits some (1 − gamma)·N rows well.

    Args:
        X: The features, one row for each point. It, `y` and `inliers` may be Dask arrays.
        y: The responses.
        coef: The fit's coefficients, from any method.
        intercept: The fit's intercept.
        gamma: The share of the rows that a model may ignore.
        mse: How well it must fit the others. The default is a generous estimate of the noise's
            variance.
        fit_intercept: Whether the models have an intercept.
        inliers: A mask of the rows that the fit trusts. It is a hint, and no claim rests on it.
        names: The columns' names, for the intervals and the reason.
        first_row: The number that a reason gives to the first row.
        time_limit: Seconds after which the search stops and what it has is checked.
    """
    deadline, fit_intercept = deadline_after(time_limit), bool(fit_intercept)
    X, y, labels = inputs.labelled_arrays(X, y, names)
    h = inputs.kept_rows(len(X), inputs.outlier_share(gamma))
    inputs.check_enough_rows(len(X), h, X.shape[1] + fit_intercept)
    fit = _checked_fit(coef, intercept, fit_intercept, X.shape[1])
    problem = Problem(X, y, _checked_inliers(inliers, len(X)), fit, h, labels, first_row)
    mse = problem.default_mse() if mse is None else rational(mse, "mse")
    if mse < 0:
        raise InputError(f"mse is a mean of squares, so it cannot be {mse}")
    if X.shape[1] > (most := MAX_RANK[4] - 1 - fit_intercept):
        reason = f"there are {X.shape[1]} columns, past the limit of {most} for a guarantee."
        return Guarantee(h, len(X), mse, 0, reason=reason)
    bitmap = problem.choose_rows(mse, deadline_after(seconds_left(deadline) / 2))
    model = tuple(map(Fraction, [fit.intercept] * fit_intercept + fit.coef.tolist()))
    return _prove(problem, Rivals(h, mse, fit_intercept), model, bitmap, deadline)


def _prove(
    problem: Problem, rivals: Rivals, model: tuple[Fraction, ...], bitmap: bytes, deadline: float
) -> Guarantee:
    arrays = {"x": problem.X, "y": problem.y}
    data = Data(arrays, {"x": "ik", "y": "i"}, runner_for(arrays))
    subset, form = data.subset(bitmap), joint_form(rivals.intercept)
    rows, kept = problem.rows, subset.size("i")
    result = Guarantee(rivals.h, rows, rivals.mse, kept)
    names = _coefficient_names(problem.names, rivals.intercept)
    gram = Rows(subset, form).gram / kept
    if dependent := sorted({*range(len(model))} - {*independent_columns(gram)}):
        return replace(result, reason=reasons.undetermined(names[dependent[0]]))

    found = moment_bound(subset, form, tol=_TOL, deadline=deadline)
    eta, kappa = Fraction(rows - rivals.h, kept), found.step.kappa
    if eta * kappa >= 1 or trimming_constants(eta, kappa)[2] <= 0:
        # Dependence up to rounding shows as a heavy tail of rounding errors.
        near = inputs.dependent_column(problem.sample, rivals.intercept)
        if near is not None and near[1]:
            return replace(result, reason=reasons.undetermined(problem.names[near[0]]))
        return replace(result, reason=reasons.heavy_tail(problem, bitmap, gram, model, found))
    ellipsoid = Ellipsoid(subset, rivals, rows, found.step)
    if ellipsoid.empty:
        impossible = Statement((FALSE,), rivals.hypotheses(rows, kept))
        Checker((), subset).establish(impossible, [ellipsoid.refutation()])
        return replace(result, reason=reasons.no_rival(problem, rivals.mse))

    radius, proof = ellipsoid.radius(model)
    lows, highs, sides = zip(*map(ellipsoid.interval, range(len(model))), strict=True)
    proofs = (proof, *(step for pair in sides for step in pair))
    content = Radius(data.datasets, rivals, bitmap.hex(), model, radius, lows, highs, proofs)
    certificate = Certificate.checked(content, data)
    return replace(
        result,
        radius=certificate.verified.upper,
        intervals=dict(zip(names, certificate.verified.parameters["intervals"], strict=True)),
        certificate=certificate,
        _ellipsoid=ellipsoid.axes(),
    )


def _coefficient_names(columns: tuple[str, ...], intercept: bool) -> list[str]:
    """A name for each coefficient. A name that is taken gains a prime, so no interval is lost."""
    names: list[str] = []
    for name in ("intercept",) * intercept + columns:
        while name in names:
            name += "'"
        names.append(name)
    return names


def _checked_fit(coef: Any, intercept: Any, fit_intercept: bool, columns: int) -> Coordinates:
    slopes = np.asarray(inputs.real_array(coef, "coef"))
    constant = np.asarray(inputs.real_array(intercept, "intercept"))
    if slopes.shape != (columns,) or constant.shape != ():
        raise InputError(f"coef must hold {columns} numbers, one a column, and intercept one")
    if not (np.isfinite(slopes).all() and np.isfinite(constant)):
        raise InputError("coef and intercept must be finite")
    if constant and not fit_intercept:
        raise InputError("with fit_intercept=False the intercept must be 0")
    return Coordinates(slopes, float(constant), fit_intercept)


def _checked_inliers(inliers: Any, rows: int) -> Any:
    if inliers is None:
        return None
    mask = inliers if is_dask(inliers) else np.asarray(inliers)
    if mask.shape != (rows,) or mask.dtype != bool:
        raise InputError(f"inliers must hold True or False for each of the {rows} rows")
    return mask
