"""Coordinates in which a relaxation is well conditioned: centred on a known point and whitened.

The change of variables is exact, and its numbers are short binary fractions, so that certificates
stay small. Directions of w that no polynomial depends on are left out: a Gram matrix that had them
would be singular, and could not be rounded.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.programs.rows.calculus import echelon, expansion
from sosproof.programs.rows.forms import (
    Form,
    Model,
    Point,
    array,
    derivatives,
    exponent,
    matrix,
    powers,
    zeros,
)

_SHEAR_BITS = 5
_CENTRE_BITS = 16


@dataclass(frozen=True, eq=False)
class Frame:
    """w = outward·(1, u) and u = inward·(1, w). A step of 1 in u costs about the given unit."""

    outward: np.ndarray
    inward: np.ndarray

    def point(self, u: np.ndarray) -> np.ndarray:
        return self.outward[:, 0] + self.outward[:, 1:] @ u

    def coordinates(self, w: np.ndarray) -> np.ndarray:
        return self.inward[:, 0] + self.inward[:, 1:] @ w


def objective_unit(objective: Form, point: Point) -> fmpq:
    """The size of the objective near a point: its value, or else what its rows typically cost."""
    if point.value > 0:
        return point.value
    costs = objective.rows @ powers(point.shared, objective.degree)
    spreads = sorted(costs.max(axis=1) - costs.min(axis=1))
    return max(-point.value, len(spreads) * spreads[len(spreads) // 2]) or fmpq(1)


def frame_at(model: Model, polynomial: np.ndarray, w: np.ndarray, unit: fmpq) -> Frame:
    """The frame at w that whitens `polynomial`, a version of the objective with cases chosen."""
    curvature = expansion(polynomial, model.objective.degree, w)[1] / (2 * unit)
    if matrix(curvature).rank() < len(w):
        projection, used = _active_directions(model)
    else:
        projection, used = _identity(len(w)), list(range(len(w)))
    curvature, centre = curvature[np.ix_(used, used)], projection @ w
    shear, weights = _short_factors(curvature, centre)
    grids = np.maximum(abs(curvature.diagonal()), weights)
    centre = np.array(
        [_rounded(c, _CENTRE_BITS + exponent(g) // 2) for c, g in zip(centre, grids, strict=True)]
    )
    whiten = np.array([fmpq(2) ** (exponent(weight) // 2) for weight in weights])[:, None] * shear
    outward = zeros(len(w), len(used) + 1)
    outward[used] = np.column_stack([centre, array(matrix(whiten).inv())])
    return Frame(outward, np.column_stack([-whiten @ centre, whiten @ projection]))


def frame_around(model: Model, point: Point) -> tuple[Frame, fmpq]:
    """The frame at a point, and the objective's unit there."""
    unit, chosen = objective_unit(model.objective, point), model.objective.at(point.cases)
    return frame_at(model, chosen, point.shared, unit), unit


def _identity(side: int) -> np.ndarray:
    return zeros(side, side) + np.eye(side, dtype=int)


def _rounded(value: fmpq, bits: int) -> fmpq:
    return (value * fmpq(2) ** bits).round() / fmpq(2) ** bits


def _active_directions(model: Model) -> tuple[np.ndarray, list[int]]:
    """P and J such that every polynomial keeps its value when w[J] = P·w and the rest is 0."""
    count, allowed = model.variables, model.allowed()
    gram = fmpq_mat(count, count)
    for form in model.forms:
        slopes = derivatives(np.vstack([form.shared, form.rows[allowed]]), count, form.degree)
        stacked = matrix(slopes.swapaxes(1, 2).reshape(-1, count))
        gram += stacked.transpose() * stacked
    projection, used = echelon(array(gram))
    return (projection, used) if used else (_identity(count)[:1], [0])


def _short_factors(curvature: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A unit triangular U with few digits, and d > 0, such that curvature ≈ Uᵀ·diag(d)·U.

    Where the objective does not curve upwards, the coordinate's own size sets the scale.
    """
    side = len(centre)
    rest, upper = curvature.copy(), _identity(side)
    weights = 1 / np.maximum(centre * centre, fmpq(1))
    for j in range(side):
        if rest[j, j] > 0:
            weights[j], upper[j, j:] = rest[j, j], rest[j, j:] / rest[j, j]
            rest[j:, j:] -= weights[j] * np.outer(upper[j, j:], upper[j, j:])
    # An error in row j counts against the smallest weight that is reached through column k.
    reach = abs(array(matrix(upper).inv()))
    spread = (reach * reach) @ (1 / weights)
    for j, k in combinations(range(side), 2):
        upper[j, k] = _rounded(upper[j, k], _SHEAR_BITS + exponent(weights[j] * spread[k]) // 2)
    return upper, weights
