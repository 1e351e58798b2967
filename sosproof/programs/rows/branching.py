"""Which Boolean variable to split on."""

import numpy as np

from sosproof.programs.rows.bounding import Outcome
from sosproof.programs.rows.forms import approximate, dimension, monomials, products


def choose_split(outcome: Outcome) -> tuple[int, int] | None:
    """The row and bit that the pseudo-expectation gains most by leaving undecided.

    Such a variable has much weight on one value, yet it takes the other where the first is costly.
    None means that every variable is decided.
    """
    relaxation = outcome.relaxation
    allowed, cases = relaxation.allowed, np.arange(relaxation.allowed.shape[1])
    costs = approximate(relaxation.model.objective.rows * relaxation.gain)
    moments = np.zeros((*allowed.shape, relaxation.length))
    if outcome.moments is not None:
        moments = relaxation.case_moments(outcome.moments)
    masses = moments[..., 0]
    if outcome.proof is None:
        masses, (costs, moments) = np.ones(masses.shape), _far_away(outcome, costs, moments)
    moments = moments[..., : costs.shape[2]]
    scores = np.full((len(allowed), len(cases).bit_length() - 1), -np.inf)
    for bit in range(scores.shape[1]):
        sides = np.array([cases >> bit & 1 == value for value in (0, 1)])
        weights = sides @ masses.T
        savings = sides @ np.einsum("icm,icm->ci", moments, costs[:, cases ^ 1 << bit] - costs)
        score = (weights * savings[::-1]).max(axis=0) + 1e-3 * weights.prod(axis=0)
        free = (sides @ allowed.T).all(axis=0)
        scores[free, bit] = np.nan_to_num(score[free])
    if not (scores > -np.inf).any():
        return None
    row, bit = divmod(int(scores.argmax()), scores.shape[1])
    return row, bit


def _far_away(
    outcome: Outcome, costs: np.ndarray, moments: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The costs' leading terms, and the moments reweighted by |w|².

    When nothing can be proved, w escapes to infinity in a direction that only dropped rows see,
    such as a rare dummy's coefficient. These single out the rows that would stop it.
    """
    relaxation = outcome.relaxation
    count, degree = relaxation.variables, relaxation.model.objective.degree
    leading = costs * (np.arange(costs.shape[2]) >= dimension(count, degree - 1))
    leading /= np.maximum(abs(leading).max(axis=(1, 2), keepdims=True), 1.0)
    if relaxation.degree < degree + 2:
        return leading, moments
    squares = [monomials(count, 2)[j, j] for j in range(count)]
    return leading, moments[..., products(count, 2, degree)[squares]].sum(axis=2)
