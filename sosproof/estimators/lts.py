"""Least trimmed squares by local search: the fit whose h smallest squared residuals sum least.

Exact fits through random rows are improved by concentration steps (Rousseeuw and Van Driessen's
FAST-LTS), and the best of them by swapping single rows (Hawkins's feasible solution algorithm).
The result is an upper bound on the optimum; `trimmed_optimum` proves a lower one.
"""

import numpy as np

from sosproof.estimators.linear import WeightedFits, balancing_map, median, with_ridge

_SEARCH_ROWS = 1000
_SWAP_ROWS = 100  # on each side of the cut


def least_trimmed_squares(A: np.ndarray, y: np.ndarray, h: int) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, and the mask of the h rows they fit best. A holds any intercept column."""
    T = balancing_map(A)
    Z = A @ T
    fits = WeightedFits(Z)
    rows = np.random.default_rng(0).permutation(len(A))[: max(_SEARCH_ROWS, 10 * A.shape[1])]
    starts = trimmed_candidates(
        Z[rows], y[rows], -(-h * len(rows) // len(A)), starts=1500, keep=10, steps=30
    )
    optima = [_swap_rows(fits, y, h, b) for b in _concentrate(fits, y, h, starts, 100)[:5]]
    best = min(optima, key=lambda b: trimmed_sum(y - Z @ b, h))
    kept = smallest(np.abs(y - Z @ best), h)
    coef = T @ best
    coef += T @ np.linalg.lstsq(Z[kept], (y - A @ coef)[kept])[0]
    return coef, kept


def trimmed_candidates(
    Z: np.ndarray, y: np.ndarray, h: int, *, starts: int, keep: int, steps: int
) -> np.ndarray:
    """At most `keep` distinct local optima, best first, for a well-conditioned design Z."""
    fits = WeightedFits(Z)
    rows, columns = Z.shape
    starts = min(starts, max(50, 20_000_000 // columns**3))
    # Each start fits `columns` random rows. The ridge settles any coefficient that those leave
    # free, as they often do a dummy's.
    chosen = np.random.default_rng(0).random((starts, rows)).argpartition(columns - 1)[:, :columns]
    rows_of = Z[chosen]
    grams = with_ridge(rows_of.transpose(0, 2, 1) @ rows_of)
    moments = rows_of.transpose(0, 2, 1) @ y[chosen][..., None]
    B = np.vstack([np.linalg.solve(grams, moments)[..., 0], _central_starts(fits, y)])
    B = _concentrate(fits, y, h, B, 2)[: keep * (5 if columns < 50 else 1)]
    return _concentrate(fits, y, h, B, steps)[:keep]


def _central_starts(fits: WeightedFits, y: np.ndarray) -> np.ndarray:
    """Least squares on all rows, on those above its median residual, and on those below."""
    r = y - fits.solve(np.ones((1, len(y))), y)[0] @ fits.At
    upper = r > median(r)
    return fits.solve(np.array([np.ones(len(y)), upper, ~upper]), y)


def trimmed_sum(residuals: np.ndarray, h: int) -> np.ndarray:
    """The sum of the h smallest squares along the last axis."""
    return np.square(np.partition(np.abs(residuals), h - 1)[..., :h]).sum(axis=-1)


def smallest(values: np.ndarray, count: int) -> np.ndarray:
    """The mask of exactly `count` smallest values."""
    mask = np.zeros(len(values), dtype=bool)
    mask[values.argpartition(count - 1)[:count]] = True
    return mask


def _concentrate(
    fits: WeightedFits, y: np.ndarray, h: int, B: np.ndarray, steps: int
) -> np.ndarray:
    """Refit each row of B to its h best rows, which cannot raise its objective. Best first."""
    kept = None
    for _ in range(steps):
        residuals = y - B @ fits.At
        sizes = np.abs(residuals)
        previous, kept = kept, sizes <= np.partition(sizes, h - 1)[:, h - 1 : h]
        B = B + fits.solve(kept.astype(float), residuals)
        if previous is not None and (previous == kept).all():
            break
    objective = trimmed_sum(y - B @ fits.At, h)
    order = np.argsort(objective, kind="stable")
    distinct = np.diff(objective[order], prepend=-1) > 1e-9 * objective[order]
    return B[order[distinct]]


def _swap_rows(fits: WeightedFits, y: np.ndarray, h: int, b: np.ndarray) -> np.ndarray:
    """Swap one kept row for one dropped row while that lowers the objective."""
    Z = fits.A
    kept = smallest(np.abs(y - Z @ b), h)
    for _ in range(50 if h < len(y) else 0):
        weights = kept[None].astype(float)
        b = b + fits.solve(weights, y - Z @ b)[0]
        r = y - Z @ b
        order = np.argsort(np.abs(r))
        inside, outside = order[kept[order]][-_SWAP_ROWS:], order[~kept[order]][:_SWAP_ROWS]
        inverse = np.linalg.inv(fits.grams(weights)[0])
        stay = 1 - np.sum(Z[inside] @ inverse * Z[inside], axis=1)[:, None]
        join = 1 + np.sum(Z[outside] @ inverse * Z[outside], axis=1)
        cross = Z[inside] @ inverse @ Z[outside].T
        # The change in the residual sum of squares, by two rank-one updates.
        ri, rj = r[inside, None], r[outside]
        change = rj**2 * stay - ri**2 * join + 2 * ri * rj * cross
        determinant = stay * join + cross**2
        change = np.where(determinant > 1e-9, change, 0) / np.maximum(determinant, 1e-9)
        i, j = np.unravel_index(change.argmin(), change.shape)
        if not change[i, j] < -1e-10 * (r[kept] @ r[kept]):
            break
        kept[inside[i]], kept[outside[j]] = False, True
    return b
