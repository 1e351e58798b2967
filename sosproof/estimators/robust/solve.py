"""The default method from end to end: search a sample, then fit all rows by passes of sums."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sosproof.estimators.blocks import fold
from sosproof.estimators.inputs import dependent_column
from sosproof.estimators.linear import WeightedFits, balancing_map, with_ridge
from sosproof.estimators.robust.basis import Basis
from sosproof.estimators.robust.escape import m_estimate
from sosproof.estimators.robust.filtering import large_sample_rule
from sosproof.estimators.robust.rules import REACH, Filter, Rule
from sosproof.estimators.robust.small import small_sample_rule
from sosproof.progress import track

Rejects = Callable[[np.ndarray, np.ndarray], np.ndarray]
Solution = tuple[np.ndarray, float, Rejects | None]

_FEWEST_ROWS, _ROWS_PER_COLUMN = 200, 15  # what the filter needs


def filter_solution(
    X: Any, y: Any, Xs: np.ndarray, ys: np.ndarray, h: int, intercept: bool
) -> Solution:
    """The coefficients, the intercept, and any rule for rejecting rows beside a large residual."""
    small = len(X) < max(_FEWEST_ROWS, _ROWS_PER_COLUMN * X.shape[1])
    if not (small or intercept) and (found := dependent_column(Xs, fit_intercept=True)):
        return _with_own_constant(X, y, Xs, ys, h, found[0])
    basis = Basis.of(Xs, ys, intercept or not small)
    if h == len(X):
        rule = Rule(np.zeros(basis.intercept + X.shape[1]), np.inf)
    else:
        basis = basis if small else basis.canonical(Xs, ys)
        A, target = _in_own_order(*basis.rows(Xs, ys))
        kept = -(-h * len(A) // len(X))
        rule = (small_sample_rule if small else large_sample_rule)(
            A, target, kept, basis.resolution
        )
        rule = _unlock_from_level(A, target, rule, kept)
        rule = _restore_lost_directions(A, target, rule, basis.resolution)
        if small:
            return *basis.model(rule.coef), None
    b = _fit_all_rows(X, y, basis, rule, through_origin=basis.intercept and not intercept)
    coef, offset = basis.model(b)
    rejects = None
    if isinstance(rule, Filter) and rule.clean_shares(A, target).mean() >= kept / len(A) - 0.05:
        rejects = partial(_rejects, basis, rule)
    return coef, offset if intercept else 0.0, rejects


def _rejects(basis: Basis, rule: Filter, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The rows that lie where at least three in four are outliers."""
    return rule.clean_shares(*basis.rows(X, y)) < 0.25


def _in_own_order(A: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows by leverage, then by residual: an order that shuffles and affine maps preserve."""
    Q = A @ np.linalg.inv(np.linalg.qr(A, mode="r"))
    r = np.abs(y - Q @ (y @ Q))
    keys = r / (r.max() or 1), np.einsum("ij,ij->i", Q, Q)
    order = np.lexsort(np.round(keys, 10))
    return A[order], y[order]


def _unlock_from_level(A: np.ndarray, y: np.ndarray, rule: Rule, h: int) -> Rule:
    """Widen a fit that has locked on to one level of a coarse response, or of a coarse noise.

    Such a fit explains fewer than h rows, and those are a bare half or all have one response.
    """
    r = np.abs(y - A @ rule.coef)
    near = r <= REACH * rule.scale
    if near.sum() >= min(h, len(y) - 10) or (near.mean() > 0.55 and np.ptp(y[near]) > 0):
        return rule
    return Rule(rule.coef, float(np.median(r[~near]))).refitted(A, y, times=3)


def _restore_lost_directions(A: np.ndarray, y: np.ndarray, rule: Rule, resolution: float) -> Rule:
    """Where the kept rows say nothing, as when all of a rare dummy's were cut, fit the others."""
    kept = rule.weights(A, y) > 0
    values, vectors = np.linalg.eigh(A[kept].T @ A[kept])
    lost = vectors[:, values < 1e-13 * len(A)]
    if not lost.size:
        return rule
    Z = A @ lost
    rows = np.abs(Z).max(axis=1) > 1e-6
    Z, r = Z[rows], (y - A @ rule.coef)[rows]
    change = lost @ m_estimate(
        WeightedFits(Z), r, np.ones(len(Z)), np.linalg.lstsq(Z, r)[0], resolution
    )
    return rule.moved(change)


def _fit_all_rows(X: Any, y: Any, basis: Basis, rule: Rule, through_origin: bool) -> np.ndarray:
    """Weighted least squares. The second pass refines the first, and admits rows that now fit."""
    for _ in track(range(2), "fitting all rows"):
        sums = fold(partial(_normal_equations, basis, rule), X, y)
        gram = with_ridge(sums[:, :-1])
        rule = replace(rule, coef=rule.coef + np.linalg.solve(gram, sums[:, -1]))
    if not through_origin:
        return rule.coef
    # The nearest model, in the metric of those sums, that passes through x = 0, y = 0.
    origin = np.append(1, -basis.centre @ basis.map)
    pull = np.linalg.solve(gram, origin)
    return rule.coef - pull * (origin @ rule.coef + basis.y_centre / basis.y_unit) / (origin @ pull)


def _normal_equations(basis: Basis, rule: Rule, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    A, y = basis.rows(X, y)
    weighted = A.T * rule.weights(A, y)
    return np.column_stack([weighted @ A, weighted @ (y - A @ rule.coef)])


def _with_own_constant(
    X: Any, y: Any, Xs: np.ndarray, ys: np.ndarray, h: int, column: int
) -> Solution:
    """Fit a design whose columns combine to a constant, by trading one of them for an intercept."""
    others = np.delete(np.arange(X.shape[1]), column)
    coef, offset, rejects = filter_solution(X[:, others], y, Xs[:, others], ys, h, intercept=True)
    T = balancing_map(Xs)
    constant = T @ np.linalg.lstsq(Xs @ T, np.ones(len(Xs)))[0]
    coef = np.insert(coef, column, 0) + offset * constant
    return coef, 0.0, rejects and (lambda X, y: rejects(X[:, others], y))
