"""The default method from end to end: search a sample, then fit all rows by passes of sums."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sosproof.estimators.blocks import fold
from sosproof.estimators.inputs import dependent_column
from sosproof.estimators.linear import balancing_map, whitening, with_ridge
from sosproof.estimators.robust.basis import Basis
from sosproof.estimators.robust.large import large_sample_rule
from sosproof.estimators.robust.recovery import unlocked
from sosproof.estimators.robust.rules import Filter, Rule
from sosproof.estimators.robust.small import small_sample_rule

Rejects = Callable[[np.ndarray, np.ndarray], np.ndarray]
Solution = tuple[np.ndarray, float, Rejects | None]

_FEWEST_ROWS, _ROWS_PER_COLUMN = 200, 15  # what the filter needs
_HOPELESS = 0.1  # a row is rejected where the share of clean rows is below this


def filter_solution(
    X: Any, y: Any, Xs: np.ndarray, ys: np.ndarray, h: int, intercept: bool
) -> Solution:
    """The coefficients, the intercept, and any rule for rejecting rows beside a large residual."""
    small = len(X) < max(_FEWEST_ROWS, _ROWS_PER_COLUMN * X.shape[1])
    if not (small or intercept) and (found := dependent_column(Xs, fit_intercept=True)):
        if X.shape[1] > 1:
            return _with_own_constant(X, y, Xs, ys, h, found[0])
        small = True  # a constant alone gives the filter no direction to search
    basis = Basis.of(Xs, ys, intercept or not small)
    if h == len(X):
        rule = Rule(np.zeros(basis.intercept + X.shape[1]), np.inf)
    else:
        basis = basis if small else basis.canonical(Xs, ys)
        A, target, sign = _in_own_order(*basis.rows(Xs, ys))
        basis = replace(basis, y_unit=sign * basis.y_unit)
        kept = -(-h * len(A) // len(X))
        rule = (small_sample_rule if small else large_sample_rule)(
            A, target, kept, basis.resolution
        )
        rule = unlocked(A, target, rule, kept)
        if small:
            return *basis.model(rule.coef), None
    b = _fit_all_rows(X, y, basis, rule, through_origin=basis.intercept and not intercept)
    coef, offset = basis.model(b)
    rejects = None
    if isinstance(rule, Filter):
        rejects = partial(_rejects, basis, rule)
    return coef, offset if intercept else 0.0, rejects


def _rejects(basis: Basis, rule: Filter, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return rule.clean_shares(*basis.rows(X, y)) < _HOPELESS


def _in_own_order(A: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The rows by leverage and residual, and y with the sign that skews its residuals upward.

    Shuffles and affine maps preserve both, so that ties in the search fall the same way.
    """
    Q = A @ whitening(A)
    r = y - Q @ (y @ Q)
    r /= np.abs(r).max() or 1
    sign = -1.0 if (r * r) @ r < 0 else 1.0
    keys = sign * r, np.einsum("ij,ij->i", Q, Q)
    order = np.lexsort(np.round(keys, 10))
    return A[order], sign * y[order], sign


def _fit_all_rows(X: Any, y: Any, basis: Basis, rule: Rule, through_origin: bool) -> np.ndarray:
    """Weighted least squares. The second pass refines the first, and admits rows that now fit."""
    for _ in range(2):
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
