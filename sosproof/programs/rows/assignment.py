"""The cheapest case for each row once w is fixed: by sorting where that will do, else by HiGHS."""

from collections.abc import Sequence

import numpy as np

from sosproof.programs.rows.forms import Model

_TOLERANCE = 1e-9
_MILP_NODES = 200

Values = tuple[float, np.ndarray]
"""A form at one w: its shared part, and its part in each row and case."""


def best_cases(model: Model, values: Sequence[Values]) -> np.ndarray | None:
    """Cases of least cost that meet the constraints, given the values of `model.forms`.

    What no choice of cases can meet at this w is left for a better w to meet. None means that
    constraints which ignore w could not be met either.
    """
    costs = np.nan_to_num(values[0][1], nan=1e300)
    shortfall = np.where(model.allowed(), 0.0, np.inf)
    firm, soft = [], []
    for constraint, (shared, rows) in zip(model.constraints, values[1:], strict=True):
        for sign in constraint.signs:
            if constraint.per_row:
                shortfall += np.fmax(0.0, -sign * rows - _TOLERANCE)
            elif not constraint.form.degree:
                firm.append((sign * shared, sign * rows))
            elif rows.any() and np.isfinite(rows).all():
                soft.append((sign * shared, sign * rows))
    usable = shortfall == shortfall.min(axis=1, keepdims=True)
    # How much of the soft sums' room a case uses up. The two signs of an equality cancel.
    usage = -sum((rows for _, rows in soft), np.zeros(costs.shape))
    attempts = [
        (costs if np.ptp(costs, axis=1).any() else usage, usable, firm + soft),
        (usage if usage.any() else costs, usable, firm),
        # Where a row must take a case that fails its constraints, the nearest miss is best.
        (np.where(model.allowed(), shortfall, 0.0), model.allowed(), firm),
    ]
    for prices, mask, sums in attempts:
        if (cases := _assign(prices, mask, sums)) is not None:
            return cases
    return None


def _assign(costs: np.ndarray, usable: np.ndarray, sums: list[Values]) -> np.ndarray | None:
    priced = np.where(usable, costs, np.inf)
    cases = priced.argmin(axis=1)
    unmet = [values for values in sums if _total(values, cases) < -_TOLERANCE]
    if not unmet:
        return cases
    cases = _greedy(priced, cases, unmet[0])
    if all(_total(values, cases) >= -_TOLERANCE for values in sums):
        return cases
    return _integer_program(costs, usable, sums) if len(sums) > 1 else None


def _total(values: Values, cases: np.ndarray) -> float:
    return values[0] + values[1][np.arange(len(cases)), cases].sum()


def _greedy(costs: np.ndarray, cases: np.ndarray, values: Values) -> np.ndarray:
    """Change the rows that gain the most for their cost, until the sum is not negative."""
    rows, cases = np.arange(len(cases)), cases.copy()
    for _ in range(costs.shape[1] - 1):
        if (missing := -_total(values, cases) - _TOLERANCE) <= 0:
            break
        gains = values[1] - values[1][rows, cases, None]
        extra = costs - costs[rows, cases, None]
        rates = np.divide(extra, gains, out=np.full(costs.shape, np.inf), where=gains > 0)
        targets = rates.argmin(axis=1)
        order = np.argsort(rates[rows, targets], kind="stable")
        order = order[np.isfinite(rates[order, targets[order]])]
        changed = order[: np.searchsorted(np.cumsum(gains[order, targets[order]]), missing) + 1]
        cases[changed] = targets[changed]
    return cases


def _integer_program(
    costs: np.ndarray, usable: np.ndarray, sums: list[Values]
) -> np.ndarray | None:
    from scipy import optimize, sparse

    count, width = costs.shape
    one_each = sparse.kron(sparse.eye_array(count), np.ones((1, width)))
    totals = np.array([rows.ravel() for _, rows in sums])
    typical = np.median(abs(costs).max(axis=1)) or 1.0
    result = optimize.milp(
        np.clip(costs / typical, -1e9, 1e9).ravel(),
        integrality=1,
        bounds=optimize.Bounds(0, usable.ravel()),
        constraints=[(one_each, 1, 1), (totals, [-shared for shared, _ in sums], np.inf)],
        options={"node_limit": _MILP_NODES, "presolve": False},
    )
    return None if result.x is None else result.x.reshape(count, width).argmax(axis=1)
