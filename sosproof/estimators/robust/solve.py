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
from sosproof.estimators.robust.diagnostics import noise_scale
from sosproof.estimators.robust.escape import m_estimate
from sosproof.estimators.robust.filtering import REACH, Filter, find_filter
from sosproof.estimators.robust.small import small_sample_fit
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
        rule = Filter(np.zeros(basis.intercept + X.shape[1]), np.inf)
    else:
        basis = basis if small else basis.canonical(Xs, ys)
        A, target = basis.rows(Xs, ys)
        search = partial(_search_small, h) if small else find_filter
        rule = _search(search, A, target, basis.resolution, h / len(X))
        if small:
            return *basis.model(rule.coef), None
    b = _fit_all_rows(X, y, basis, rule, through_origin=basis.intercept and not intercept)
    coef, offset = basis.model(b)
    rejects = (lambda X, y: rule.rejects(*basis.rows(X, y))) if rule.cuts else None
    return coef, offset * intercept, rejects


def _search_small(h: int, A: np.ndarray, y: np.ndarray, resolution: float) -> Filter:
    b = small_sample_fit(A, y, h, resolution)
    return Filter(b, max(noise_scale(y - A @ b, len(b)), resolution))


def _search(
    search: Callable[[np.ndarray, np.ndarray, float], Filter],
    A: np.ndarray,
    y: np.ndarray,
    resolution: float,
    kept_share: float,
) -> Filter:
    """Run the search on rows in an order of their own, and repair its two degenerate outcomes."""
    order = np.argsort(
        np.einsum("ij,ij->i", A @ _whitening(A), A @ _whitening(A)).round(12), kind="stable"
    )
    A, y = A[order], y[order]
    rule = search(A, y, resolution)
    if blur := _coarseness(A, y, rule, kept_share):
        noise = np.random.default_rng(0).normal(size=len(y))
        rule = search(A, y + blur * noise, resolution)
        rule = Filter(rule.coef, rule.scale)
        for _ in range(2):
            rule = replace(
                rule,
                coef=rule.coef
                + WeightedFits(A).solve(rule.weights(A, y)[None], y - A @ rule.coef)[0],
            )
    return _restore_lost_directions(A, y, rule, resolution)


def _whitening(A):
    return np.linalg.inv(np.linalg.qr(A, mode="r"))


def _coarseness(A: np.ndarray, y: np.ndarray, rule: Filter, kept_share: float) -> float:
    """The blur that a coarse response needs, or 0.

    A fit can lock on to one level of a response, or of a noise, that has few levels. It then
    explains too few rows, and these either are a bare half or all have the same response.
    """
    r = np.abs(y - A @ rule.coef)
    near = r <= REACH * rule.scale
    if near.mean() >= kept_share or np.sum(~near) < 10:
        return 0.0
    if near.mean() > 0.55 and np.ptp(y[near]) > 0:
        return 0.0
    return float(np.median(r[~near])) / 2


def _restore_lost_directions(
    A: np.ndarray, y: np.ndarray, rule: Filter, resolution: float
) -> Filter:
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
    cuts = tuple(replace(cut, coef=cut.coef + change) for cut in rule.cuts)
    return replace(rule, coef=rule.coef + change, cuts=cuts)


def _fit_all_rows(X: Any, y: Any, basis: Basis, rule: Filter, through_origin: bool) -> np.ndarray:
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


def _normal_equations(basis: Basis, rule: Filter, X: np.ndarray, y: np.ndarray) -> np.ndarray:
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
