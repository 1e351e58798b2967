"""Distributions that match given moments: a Gaussian, or finitely many points."""

from collections.abc import Callable, Sequence
from typing import SupportsFloat

import numpy as np

from sosproof.algebra.rewriting import times
from sosproof.kernel.poly import Monomial


def gaussian_sample(
    mean: np.ndarray, covariance: np.ndarray, count: int, seed: int | None
) -> np.ndarray:
    """Gaussian rows. Entries of the covariance may be NaN, if the known ones form a chordal graph.

    Then each variable is drawn given its known neighbours. Taking next the variable with most
    neighbours drawn makes those neighbours a clique, so every known entry is matched.
    """
    rows = np.random.default_rng(seed).normal(size=(count, len(mean)))
    known = ~np.isnan(covariance)
    if known.all():
        variances, axes = np.linalg.eigh(covariance)
        return mean + (rows * np.sqrt(np.maximum(variances, 0))) @ axes.T
    drawn = np.zeros(len(mean), bool)
    neighbours = np.zeros(len(mean))
    for _ in mean:
        new = int(np.where(drawn, -1, neighbours).argmax())
        given = np.flatnonzero(known[new] & drawn)
        among = np.nan_to_num(covariance[np.ix_(given, given)])
        slopes = np.linalg.lstsq(among, covariance[given, new], rcond=1e-9)[0]
        variance = max(covariance[new, new] - slopes @ covariance[given, new], 0.0)
        rows[:, new] = rows[:, given] @ slopes + np.sqrt(variance) * rows[:, new]
        drawn[new] = True
        neighbours += known[new]
    return mean + rows


def atoms_of(
    moment: Callable[[Monomial], SupportsFloat],
    variables: Sequence[str],
    basis: Sequence[Monomial],
    tolerance: float,
) -> np.ndarray:
    """The support of the moments, heaviest first, if their matrix on `basis` is a flat extension.

    With M = VVᵀ on the monomials of lower degree, multiplication by a variable is the symmetric
    matrix V⁺·Ẽ[x·z·zᵀ]·V⁺ᵀ. These commute, and their joint eigenvalues are the points.
    """
    matrix = np.array([[float(moment(times(a, b))) for b in basis] for a in basis])
    degrees = np.array([len(m) for m in basis])
    radius = np.sqrt(max(1.0, *matrix.diagonal()[degrees == 1]))
    matrix /= np.outer(radius**degrees, radius**degrees)
    lower = np.flatnonzero(degrees < degrees[-1])
    values, vectors = np.linalg.eigh(matrix[np.ix_(lower, lower)])
    large = values > tolerance * values[-1]
    whitening = vectors[:, large] / np.sqrt(values[large])
    explained = whitening.T @ matrix[lower]
    if (matrix.diagonal() - np.square(explained).sum(axis=0)).max() > 10 * tolerance * values[-1]:
        return np.zeros((0, len(variables)))
    position = {m: n for n, m in enumerate(basis)}
    shifts = [[position[times(basis[n], (name,))] for n in lower.tolist()] for name in variables]
    operators = np.array([explained[:, shift] @ whitening for shift in shifts])
    mix = np.random.default_rng(0).normal(size=len(variables))
    joint = np.linalg.eigh(np.tensordot(mix, operators, 1))[1]
    points = np.einsum("ak,vab,bk->kv", joint, operators, joint) * radius
    return points[np.argsort(-np.abs(explained[:, 0] @ joint).round(6), kind="stable")]
