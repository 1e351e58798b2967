"""Alternating least squares on a standardised table, with the noise of each column estimated.

Each regression's uncertainty is carried into the next (variational Bayes). Where observations are
plentiful this is plain least squares. Where they are few it does not overfit, and a component that
fits only noise withers.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sosproof.estimators.completion.lowrank import leading
from sosproof.estimators.completion.model import BATCH, LEAST_NOISE, Columns, gaussians
from sosproof.estimators.completion.observations import Observations
from sosproof.progress import track

_NOISE_PRIOR = 3.0  # observations' worth of belief that a column is as noisy as the others
_OFFSET_PRIOR = 10.0  # variance of an offset about its column's observed mean
_SWEEPS = 200


@dataclass(frozen=True, eq=False)
class State:
    """The fit after a sweep."""

    scores: np.ndarray  # (m, r + 1), the last column all ones
    columns: Columns
    strength: np.ndarray  # (r,): the prior variance of each component's loadings
    residual: np.ndarray  # on the observed entries
    leverage: np.ndarray  # (n,): the fitted parameters for each observation in a column
    origin: np.ndarray | None = None  # the scores of a row of zeros, if the table has no offsets

    @property
    def rank(self) -> int:
        return self.columns.rank

    @property
    def noise(self) -> float:
        """The share of a typical column's variance that is left unexplained."""
        return float(np.median(self.columns.noise))

    def with_noise(self, level: float) -> State:
        noise = np.full_like(self.columns.noise, level)
        return replace(self, columns=replace(self.columns, noise=noise))


class Sweeper:
    """The steps of the iteration, on a table with no empty row or column.

    Args:
        seen: The standardised entries.
        zero_row: A row of zeros in the data's units, standardised.
        known_noise: The noise's variance, or None to estimate it.
        deadline: When to stop.
    """

    def __init__(
        self, seen: Observations, zero_row: np.ndarray, known_noise: float | None, deadline: float
    ) -> None:
        self.seen, self.zero_row = seen, zero_row
        self.known_noise, self.deadline = known_noise, deadline
        self.mask, self.values = seen.mask(), seen.spread(seen.values)
        self.squares = seen.column_sums(seen.values**2)
        self.rng = np.random.default_rng(0)

    @property
    def late(self) -> bool:
        return time.monotonic() > self.deadline

    def begin(
        self,
        scores: np.ndarray,
        strength: np.ndarray,
        noise: np.ndarray,
        origin: np.ndarray | None = None,
    ) -> State:
        """Fit the columns to scores that are taken as certain."""
        step = max(len(noise), BATCH // (len(strength) + 1) ** 2)
        parts = (slice(top, top + step) for top in range(0, len(scores), step))
        scores, sums, _ = self._gather((self.mask[at], scores[at], np.zeros(1)) for at in parts)
        return self._regress_columns(scores, sums, strength, noise, origin)

    def grow(self, state: State, more: int) -> State:
        """Add the residual's leading directions as candidate components, and refit the columns."""
        seen, noise = self.seen, state.columns.noise
        # Dividing by √(row count · column count) gives pure noise the same weight everywhere.
        row_weight = 1 / np.sqrt(seen.row_counts)
        weight = row_weight[seen.rows] / np.sqrt(noise * seen.column_counts)[seen.columns]
        residual = seen.spread(weight * state.residual)
        scores = leading(residual, more, self.rng, np.zeros((len(noise), 0))).left
        scores = scores * row_weight[:, None]
        scores /= np.sqrt(np.mean(scores**2, axis=0))
        strength = np.concatenate([state.strength, np.full(more, state.noise / 2)])
        # A column that leans on a faint component can pass for noise. Give it another chance.
        noise = np.minimum(noise, 10 * state.noise)
        grown = self.begin(np.hstack([state.scores[:, :-1], scores]), strength, noise)
        # Scores that are taken as certain flatter the fit, and the noise is slow to rise again.
        return replace(grown, columns=replace(grown.columns, noise=noise))

    def settle(self, state: State, tolerance: float, prune: bool) -> State:
        """Sweep until the fit moves by less than `tolerance` deviations of the noise."""
        for sweep in track(range(_SWEEPS), f"refit at rank {state.rank}"):
            before, state = state, self.sweep(state, prune and sweep >= 2)
            level = np.maximum(state.columns.noise, state.noise)[self.seen.columns]
            moved = np.sqrt(np.mean((state.residual - before.residual) ** 2 / level))
            change = max(moved, abs(np.log(before.noise / state.noise)) / 2)
            # Noise and weak components can trade places for long without changing a prediction.
            idle = change < 5 * tolerance and abs(self.gain(before, state)) < tolerance / 5
            steady = sweep > 2 and state.rank == before.rank and (change < tolerance or idle)
            if steady or self.late:
                break
        return state

    def hold(self, state: State, levels: Iterable[float]) -> State:
        """Sweep with the noise held at each level in turn, while the residuals change."""
        for level in levels:
            before = state.residual @ state.residual
            state = self.sweep(state.with_noise(level), prune=False)
            if abs(state.residual @ state.residual - before) < 1e-3 * before or self.late:
                break
        return state

    def sweep(self, state: State, prune: bool) -> State:
        """Regress the rows, change basis, and regress the columns."""
        columns, r = state.columns, state.columns.rank
        scores, sums, uncertainty = self._gather(columns.regress_rows(self.mask, self.values))

        # Alternation is slow to make the changes of basis that leave the fit as it is. So make
        # the best one at once: scores with mean 0 and covariance I, and uncorrelated loadings.
        centre = scores[:, :r].mean(axis=0)
        centred = scores[:, :r] - centre
        spread = centred.T @ centred / len(scores)
        root = np.linalg.cholesky(spread + uncertainty)
        strength, turn = np.linalg.eigh(root.T @ columns.second[:, :r, :r].mean(axis=0) @ root)
        strength, back = np.maximum(strength[::-1], LEAST_NOISE**2), root @ turn[:, ::-1]
        forth = np.linalg.inv(back).T

        # The shares of signal in a component's scores and loadings add up to 1 where its singular
        # value meets the edge of the noise's spectrum. Below that it can only decay.
        signal = np.vecdot(forth.T, forth.T @ spread)
        signal += np.mean((columns.mean[:, :r] @ back) ** 2, axis=0) / strength
        kept = signal > (1 if prune else -1)
        basis = np.zeros((r + 1, kept.sum() + 1))
        basis[:r, :-1], basis[r, :-1], basis[r, -1] = forth[:, kept], -centre @ forth[:, kept], 1
        origin = None if state.origin is None else state.origin @ basis
        sums = basis.T @ sums @ basis
        return self._regress_columns(scores @ basis, sums, strength[kept], columns.noise, origin)

    def _gather(
        self, batches: Iterable[tuple[Any, np.ndarray, np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scores, each column's sum of their second moments, and their mean covariance."""
        parts, sums, uncertainty = [], np.zeros(()), np.zeros(())
        for mask, means, covariances in batches:
            scores = np.column_stack([means, np.ones(len(means))])
            second = scores[:, :, None] * scores[:, None, :]
            second[:, :-1, :-1] += covariances
            sums = sums + (mask.T @ second.reshape(len(second), -1)).reshape(-1, *second.shape[1:])
            uncertainty = uncertainty + covariances.sum(axis=0)
            parts.append(scores)
        return np.concatenate(parts), sums, uncertainty / self.seen.shape[0]

    def _regress_columns(
        self,
        scores: np.ndarray,
        sums: np.ndarray,
        strength: np.ndarray,
        noise: np.ndarray,
        origin: np.ndarray | None,
    ) -> State:
        counts, moments = self.seen.column_counts, self.values.T @ scores
        precision, pull = sums, moments
        if origin is not None:  # as if a row of zeros had been observed very many times
            weight = 1e3 * counts.max()
            precision = sums + weight * np.outer(origin, origin)
            pull = moments + weight * np.outer(self.zero_row, origin)
        strength = np.maximum(strength, LEAST_NOISE**2)
        prior = np.diag(1 / np.append(strength, _OFFSET_PRIOR))
        mean, second = gaussians(precision / noise[:, None, None] + prior, pull / noise[:, None])
        second = second + mean[:, :, None] * mean[:, None, :]
        residual = self.seen.values - self.seen.sample(scores, mean)
        # The expected sum of squares exceeds the actual one by ψ for each fitted parameter.
        squares = self.seen.column_sums(residual**2)
        expected = self.squares - 2 * np.vecdot(mean, moments)
        expected += np.einsum("jab,jab->j", second, sums)
        fitted = np.maximum(expected - squares, 0) / noise
        if self.known_noise is None:
            noise = self._estimate_noise(squares, fitted, noise)
        leverage = np.minimum(fitted / counts, 0.999)
        return State(scores, Columns(mean, second, noise), strength, residual, leverage, origin)

    def gain(self, before: State, after: State) -> float:
        """The relative fall in the estimate's error, by generalised cross-validation."""
        counts = self.seen.column_counts
        old, new = (
            np.log(self.seen.column_sums(state.residual**2) / (1 - state.leverage) ** 2 + 1e-300)
            for state in (before, after)
        )
        # The validation error includes the noise, and the estimate's share of it is the leverage.
        return float(counts @ (old - new) / (counts @ after.leverage + 1e-300))

    def _estimate_noise(
        self, squares: np.ndarray, fitted: np.ndarray, noise: np.ndarray
    ) -> np.ndarray:
        """Each column's squared residuals over its degrees of freedom, drawn toward the others."""
        counts = self.seen.column_counts
        freedom = np.maximum(counts - fitted, 0.4 * counts)
        squares = squares + noise * (freedom - counts + fitted)  # damps, and keeps the fixed point
        levels = np.maximum(squares / freedom, LEAST_NOISE)
        usual = np.exp(np.average(np.log(levels), weights=freedom))
        return (freedom * levels + _NOISE_PRIOR * usual) / (freedom + _NOISE_PRIOR)

    def origin(self, state: State) -> np.ndarray | None:
        """The scores at which every column is zero, if the data agree that there are such scores.

        Then the table is of rank r as it stands, and n offsets need not be paid for.
        """
        columns, (n, r) = state.columns, (self.seen.shape[1], state.columns.rank)
        if not r or n < r + 5 or state.origin is not None:
            return state.origin
        covariance = columns.second - columns.mean[:, :, None] * columns.mean[:, None, :]
        least = columns.noise / self.seen.column_counts
        origin, error = np.ones(r + 1), np.sqrt(least)
        for _ in range(2):
            target = (self.zero_row - columns.mean[:, r]) / error
            origin[:r] = np.linalg.lstsq(columns.mean[:, :r] / error[:, None], target)[0]
            error = np.sqrt(np.maximum(covariance @ origin @ origin, least))
        misfit = np.sum(((self.zero_row - columns.mean @ origin) / error) ** 2) / (n - r)
        # Mallows's Cp: dropping parameters pays while each costs under 2 in squared error.
        return origin if misfit < 2 and np.abs(origin).max() < 10 else None
