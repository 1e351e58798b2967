"""Simpler polynomials that lie below a quadratic objective, term by term."""

from dataclasses import replace

import numpy as np
from flint import fmpq

from sosproof.kernel.psd import is_psd
from sosproof.programs.rows.calculus import newton_step, quadratic_gram
from sosproof.programs.rows.forms import Form, Model, Point, powers, reciprocal_scale, zeros
from sosproof.programs.rows.frame import frame_around

_LARGEST = 10**100  # times what a typical row costs


def damp_wild_rows(model: Model, point: Point, steepest: int) -> Model:
    """The model with the cost of each far-out row scaled down, where that cost is never negative.

    A row of huge leverage has a Gram matrix whose eigenvalues are too far apart for floats. Scaled
    down it is still prohibitive, and a lower bound for the new objective is one for the old.
    """
    objective = model.objective
    if objective.degree != 2:
        return model
    frame, unit = frame_around(model, point)
    count = len(objective.rows)
    costs = abs(objective.substitute(frame.outward).rows) * (count / unit)
    excess = np.maximum(
        costs[..., frame.outward.shape[1] :].max(axis=2) / max(steepest, 16 * count),
        costs.max(axis=2) / _LARGEST,
    )
    if not (excess > 2).any():
        return model
    rows = objective.rows.copy()
    for row, case in np.argwhere(excess > 2):
        if is_psd(quadratic_gram(rows[row, case], objective.variables)):
            rows[row, case] *= reciprocal_scale(excess[row, case])
    return replace(model, objective=replace(objective, rows=rows))


def floor_of(objective: Form) -> Form | None:
    """A number below each of the objective's quadratics: 0 if that will do, or else its minimum.

    With a price for each dropped row, floor ≤ ceiling says how many rows must be kept. That has
    degree 0 in w, so it can be multiplied by squares of a higher degree than the objective can.
    """
    if objective.degree != 2:
        return None
    quadratics = np.vstack([objective.shared, *objective.rows])
    floors = zeros(*quadratics.shape)
    for quadratic, floor in zip(quadratics, floors, strict=True):
        if quadratic.any() and not is_psd(quadratic_gram(quadratic, objective.variables)):
            floor[0] = _minimum(quadratic, objective.variables)
            if not is_psd(quadratic_gram(quadratic - floor, objective.variables)):
                return None
    floors[0, 0] = _minimum(objective.shared, objective.variables)
    return replace(objective, shared=floors[0], rows=floors[1:].reshape(objective.rows.shape))


def _minimum(quadratic: np.ndarray, variables: int) -> fmpq:
    return quadratic @ powers(newton_step(quadratic, 2, zeros(variables)), 2)
