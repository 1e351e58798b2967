"""The refit: least squares at rank r from the SDP's answer, with r and the noise estimated.

Alternating least squares weighs each column by its noise and carries each regression's uncertainty
into the next (variational Bayes). Where observations are plentiful this is plain least squares.
Where they are few it does not overfit, and a component that fits only noise withers: that is what
chooses r.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sosproof.estimators.completion.lowrank import LowRank, leading
from sosproof.estimators.completion.model import LEAST_NOISE, Columns, FactorModel, Units, gaussians
from sosproof.estimators.completion.nuclear import minimize_nuclear_norm
from sosproof.estimators.completion.observations import Observations
from sosproof.kernel.errors import LimitExceeded
from sosproof.progress import track

MAX_AUTOMATIC_RANK = 100
MAX_MOMENTS = 100_000_000  # columns × rank²: the refit holds several arrays of this many numbers
_FIRST_RANK = 8
_NOISE_PRIOR = 3.0  # observations' worth of belief that a column is as noisy as the others
_OFFSET_PRIOR = 10.0  # variance of an offset about its column's observed mean
_SWEEPS = 200
_ROUGH, _FINE = 0.02, 0.004  # a sweep that moves the fit by less, in σ, is the last


def fit_factors(
    seen: Observations,
    *,
    start: LowRank | None = None,
    rank: int | None = None,
    sigma: float | None = None,
    deadline: float = np.inf,
) -> FactorModel:
    """Refit from `start`, or else from a rough solution of the SDP on the standardised table."""
    units = Units.of(seen, shared=sigma is not None)
    table, rows, _ = units.standardise(seen).compact()
    if not len(table):
        return FactorModel(units, Columns(np.zeros((0, 1)), np.zeros((0, 1, 1)), np.zeros(0)))
    if rank and table.shape[1] * rank**2 > MAX_MOMENTS:
        raise LimitExceeded(
            f"a refit at rank {rank} of {table.shape[1]} columns is past the limit of "
            f"{MAX_MOMENTS:,} for columns × rank²: lower the rank"
        )
    scale = units.scale[units.varying]
    if start is None:
        start = minimize_nuclear_norm(table, 0.5, 0.05, deadline).primal
    elif start.rank:
        left = start.left[rows] - start.left[rows].mean(axis=0)
        start = LowRank.of_product(left, start.right[units.varying] * start.values / scale[:, None])
    noise = None if sigma is None else max((sigma / scale[0]) ** 2, LEAST_NOISE)
    refit = _Refit(table, -units.centre[units.varying] / scale, rank, noise, deadline)
    state = refit.run(start)
    return FactorModel(units, state.columns, has_offsets=state.origin is None)


@dataclass(frozen=True, eq=False)
class _State:
    scores: np.ndarray  # (m, r + 1), the last column all ones
    columns: Columns
    strength: np.ndarray  # (r,): the prior variance of each component's loadings
    origin: np.ndarray | None = None  # the scores of a row of zeros, if the table has no offsets


class _Refit:
    """The iteration, on a standardised table with no empty row or column."""

    def __init__(
        self,
        seen: Observations,
        zero_row: np.ndarray,
        rank: int | None,
        noise: float | None,
        deadline: float,
    ) -> None:
        self.seen, self.zero_row, self.known_noise, self.deadline = seen, zero_row, noise, deadline
        self.mask, self.values = seen.mask(), seen.spread(seen.values)
        self.squares = seen.column_sums(seen.values**2)
        self.rng = np.random.default_rng(0)
        self.automatic = rank is None
        affordable = int(np.sqrt(MAX_MOMENTS / 4 / seen.shape[1]))
        self.most = (
            min(min(seen.shape) - 1, MAX_AUTOMATIC_RANK, affordable)
            if rank is None
            else min(rank, *seen.shape)
        )

    def run(self, start: LowRank) -> _State:
        m, n = self.seen.shape
        start = start.truncated(min(self.most, _FIRST_RANK) if self.automatic else self.most)
        noise = np.full(n, self.known_noise or 0.1)
        state = self._begin(start.left * np.sqrt(m), start.values**2 / (m * n), noise)
        state = self._settle(state, _ROUGH)
        while state.columns.rank < self.most and not (self.automatic and self._finished(state)):
            grown = self._settle(self._grow(state), _ROUGH)
            if grown.columns.rank <= state.columns.rank:
                break
            state = grown
        return self._settle(replace(state, origin=self._origin(state)), _FINE)

    def _finished(self, state: _State) -> bool:
        exact = self.known_noise is None and state.columns.noise.max() <= 2 * LEAST_NOISE
        return exact or time.monotonic() > self.deadline

    def _begin(self, scores: np.ndarray, strength: np.ndarray, noise: np.ndarray) -> _State:
        """Fit the columns to scores that are taken as certain."""
        step = max(1, MAX_MOMENTS // 25 // (len(strength) + 1) ** 2)
        parts = (slice(top, top + step) for top in range(0, len(scores), step))
        scores, sums, _ = self._gather((self.mask[at], scores[at], np.zeros(1)) for at in parts)
        return self._regress_columns(scores, sums, strength, noise, None)

    def _grow(self, state: _State) -> _State:
        """Add the residual's leading directions as candidate components."""
        seen, columns, rank = self.seen, state.columns, state.columns.rank
        more = min(max(2, rank // 2), self.most - rank) if self.automatic else self.most - rank
        # Dividing by √(row count · column count) gives pure noise the same weight everywhere.
        row_weight = 1 / np.sqrt(seen.row_counts)
        weight = row_weight[seen.rows] / np.sqrt(columns.noise * seen.column_counts)[seen.columns]
        residual = weight * (seen.values - seen.sample(state.scores, columns.mean))
        found = leading(seen.spread(residual), more, self.rng, avoid=np.zeros((seen.shape[1], 0)))
        scores = found.left * row_weight[:, None]
        scores /= np.sqrt(np.mean(scores**2, axis=0))
        strength = np.concatenate([state.strength, np.full(more, np.mean(columns.noise) / 2)])
        return self._begin(np.hstack([state.scores[:, :-1], scores]), strength, columns.noise)

    def _settle(self, state: _State, tolerance: float) -> _State:
        fit = np.zeros(len(self.seen))
        for sweep in track(range(_SWEEPS), f"refit at rank {state.columns.rank}"):
            before, previous = state.columns, fit
            state = self._sweep(state, prune=self.automatic and sweep >= 2)
            after, fit = state.columns, self.seen.sample(state.scores, state.columns.mean)
            moved = np.sqrt(np.mean((fit - previous) ** 2 / after.noise[self.seen.columns]))
            change = max(moved, abs(np.mean(np.log(before.noise / after.noise))) / 2)
            steady = sweep >= 3 and after.rank == before.rank and change < tolerance
            if steady or time.monotonic() > self.deadline:
                break
        return state

    def _sweep(self, state: _State, prune: bool) -> _State:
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
        signal = np.vecdot(forth, spread @ forth, axis=0)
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
    ) -> _State:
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
        if self.known_noise is None:
            errors = self.squares - 2 * np.vecdot(mean, moments)
            errors = np.maximum(errors + np.einsum("jab,jab->j", second, sums), 0) + 1e-16 * counts
            usual = np.exp(np.average(np.log(errors / counts), weights=counts))
            noise = (errors + _NOISE_PRIOR * usual) / (counts + _NOISE_PRIOR)
            noise = np.maximum(noise, LEAST_NOISE)
        return _State(scores, Columns(mean, second, noise), strength, origin)

    def _origin(self, state: _State) -> np.ndarray | None:
        """The scores at which every column is zero, if the data agree that there are such scores.

        Then the table is of rank r as it stands, and n offsets need not be paid for.
        """
        columns, (n, r) = state.columns, (self.seen.shape[1], state.columns.rank)
        if not r or n < r + 5:
            return None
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
