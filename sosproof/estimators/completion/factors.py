"""The refit: least squares at rank r from the SDP's answer, with r chosen from the data."""

from dataclasses import replace

import numpy as np

from sosproof.estimators.completion.lowrank import LowRank
from sosproof.estimators.completion.model import LEAST_NOISE, Columns, FactorModel, Units
from sosproof.estimators.completion.nuclear import minimize_nuclear_norm
from sosproof.estimators.completion.observations import Observations
from sosproof.estimators.completion.sweeps import State, Sweeper
from sosproof.kernel.errors import LimitExceeded

MAX_AUTOMATIC_RANK = 100
MAX_MOMENTS = 100_000_000  # columns × rank²: the refit holds several arrays of this many numbers
_FIRST_RANK = 8
_SMALL_TABLE = 300  # observations
_ROUGH, _FINE = 0.02, 0.004
_WORTHWHILE = 0.02  # the least relative gain for which the rank grows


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
        start = minimize_nuclear_norm(table, delta=0.5, tol=0.05, deadline=deadline).primal
    else:
        left = start.left[rows] - start.left[rows].mean(axis=0)
        start = LowRank.of_product(left, start.right[units.varying] * start.values / scale[:, None])
    noise = None if sigma is None else max((sigma / scale[0]) ** 2, LEAST_NOISE)
    sweeper = Sweeper(table, -units.centre[units.varying] / scale, noise, deadline)
    state = _RankSearch(sweeper, rank).run(start)
    return FactorModel(units, state.columns, has_offsets=state.origin is None)


class _RankSearch:
    """Offer the iteration more components while they help, or up to the rank asked for."""

    def __init__(self, sweeper: Sweeper, rank: int | None) -> None:
        self.sweeper, self.seen, self.automatic = sweeper, sweeper.seen, rank is None
        m, n = self.seen.shape
        affordable = min(MAX_AUTOMATIC_RANK, int(np.sqrt(MAX_MOMENTS / 4 / n)))
        self.most = min(m - 1, n - 1, affordable) if rank is None else min(rank, m, n)

    def run(self, start: LowRank) -> State:
        sweeper, (m, n) = self.sweeper, self.seen.shape
        # Far too many components in a narrow table absorb its noise, and are slow to give it up.
        first = min(self.most, _FIRST_RANK, 1 + min(m, n) // 4)
        start = start.truncated(first if self.automatic else self.most)
        noise = np.full(n, sweeper.known_noise or 0.1)
        state = sweeper.begin(start.left * np.sqrt(m), start.values**2 / (m * n), noise)
        state = self._add_components(self._settle(state))
        if sweeper.late:
            return state
        if sweeper.known_noise is None:
            state = self._try_lower_noise(state)
            if state.columns.noise.max() > 1e3 * state.noise:
                state = self._settle(sweeper.grow(state, 0))
            if len(self.seen) <= _SMALL_TABLE:
                state = self._try_close_fits(state)
        if state.origin is not None and self._exact(state):
            return state
        return self._settle(replace(state, origin=sweeper.origin(state)), _FINE)

    def _settle(self, state: State, tolerance: float = _ROUGH) -> State:
        return self.sweeper.settle(state, tolerance, prune=self.automatic)

    def _exact(self, state: State) -> bool:
        return self.sweeper.known_noise is None and state.columns.noise.max() <= 2 * LEAST_NOISE

    def _add_components(self, state: State) -> State:
        while room := self.most - state.rank:
            if self.automatic and (self._exact(state) or self.sweeper.late):
                break
            more = min(max(2, state.rank // 2), 1 + room // 4) if self.automatic else room
            grown = self._settle(self.sweeper.grow(state, more))
            useless = self.automatic and self.sweeper.gain(state, grown) < _WORTHWHILE
            if grown.rank <= state.rank or useless:
                break
            state = grown
        return state

    def _try_lower_noise(self, state: State) -> State:
        """With barely enough observations, missing components pass for noise. Force them in."""
        sides, noise = sum(self.seen.shape), state.noise
        # The rank at which r(m + n − r) parameters would use up the observations.
        room = int(0.95 * (sides - np.sqrt(max(sides**2 - 4 * len(self.seen), 0))) / 2)
        if noise < 0.02 or self.seen.density > 0.5 or not state.rank <= room < 2.5 * state.rank:
            return state
        trial = self.sweeper.grow(state, min(room, self.most) - state.rank)
        trial = self._settle(self.sweeper.hold(trial, np.geomspace(noise / 2, noise / 10, 40)))
        return trial if trial.noise < noise / 4 else state

    def _try_close_fits(self, state: State) -> State:
        """In a small table the priors can drown a close fit. Seek one by plain least squares."""
        sweeper, seen, (m, n) = self.sweeper, self.seen, self.seen.shape
        table = np.tile(-sweeper.zero_row, (m, 1))
        table[seen.rows, seen.columns] += seen.values
        for rank in range(1, min(self.most, 3) + 1) if self.automatic else [self.most]:
            for offsets in (False, True):
                spare = len(seen) - rank * (m + n - rank) - offsets * (n - rank)
                if spare < self.automatic or self._exact(state) or sweeper.late:
                    continue
                if not offsets and np.abs(sweeper.zero_row).max() > 100:
                    continue  # zero is so far from the data that its row would swamp them
                centred = table - offsets * table.mean(axis=0)
                left, values, _ = np.linalg.svd(centred, full_matrices=False)
                scores, strength = left[:, :rank] * np.sqrt(m), values[:rank] ** 2 / (m * n)
                origin = None if offsets else np.eye(rank + 1)[-1]
                trial = sweeper.begin(scores, strength, np.full(n, 1e-3), origin)
                trial = sweeper.hold(trial, np.geomspace(1e-3, LEAST_NOISE, 100))
                # A chance fit is likelier with few spare observations, so ask more of it.
                noise = trial.residual @ trial.residual / max(spare, 1)
                if noise < np.mean(state.columns.noise) * min(0.1, 1e-5 ** (1 / max(spare, 1))):
                    exact = noise < LEAST_NOISE
                    state = trial.with_noise(LEAST_NOISE) if exact else self._settle(trial)
        return state
