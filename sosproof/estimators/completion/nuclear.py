"""The SDP: minimise ‖Z‖* subject to |Zᵢⱼ − Mᵢⱼ| ≤ δ on the observed entries.

Its dual maximises ⟨Y, M⟩ − δ‖Y‖₁ over Y on the observed entries with ‖Y‖₂ ≤ 1. The solver is an
augmented Lagrangian on factors Z = UVᵀ, where ‖Z‖* = min (‖U‖² + ‖V‖²)/2. The factors gain
columns while Y has singular values above 1 outside their span. Any iterate gives two true bounds:
Y/‖Y‖₂ is dual feasible, and UVᵀ + R is feasible once a sparse R repairs the violated entries.
"""

import time
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

from sosproof.estimators.completion.descent import descend
from sosproof.estimators.completion.lowrank import LowRank, leading, spectral_norm
from sosproof.estimators.completion.observations import Observations
from sosproof.progress import track
from sosproof.threads import one_thread

_FIRST_RANK = 8
_STEPS = 10  # L-BFGS steps between two updates of the multipliers, at first
_PATIENCE = 40  # rounds without a better gap after which the solver gives up


@dataclass(frozen=True, eq=False)
class Solution:
    """A primal and a dual point, with their values."""

    primal: LowRank  # feasible after the sparse repair
    dual: np.ndarray  # on the observed entries, with spectral norm at most 1
    lower: float
    upper: float

    @property
    def gap(self) -> float:
        return max(0.0, 1 - self.lower / self.upper) if self.upper else 0.0


def excess(residual: np.ndarray, delta: float) -> np.ndarray:
    """How far each entry lies outside [−δ, δ], with its sign."""
    return residual - np.clip(residual, -delta, delta)


def repair_cost(seen: Observations, repair: np.ndarray) -> float:
    """A bound on ‖R‖*: R is the sum of its columns, and of its rows, and each has rank one."""
    squares = repair * repair
    return min(float(np.sqrt(np.bincount(at, squares)).sum()) for at in (seen.rows, seen.columns))


@one_thread("scipy")
def minimize_nuclear_norm(
    seen: Observations, delta: float, tol: float, deadline: float = np.inf
) -> Solution:
    """Solve to a relative gap of `tol`, or until `time.monotonic()` passes `deadline`."""
    largest = float(np.abs(seen.values).max(initial=0))
    if largest <= delta:
        return Solution(LowRank.zero(seen.shape), np.zeros(len(seen)), 0.0, 0.0)
    with np.errstate(over="ignore", invalid="ignore"):  # a trial step may overshoot
        found = _Lagrangian(seen.with_values(seen.values / largest), delta / largest, tol).solve(
            deadline
        )
    primal = LowRank(found.primal.left, found.primal.values * largest, found.primal.right)
    return Solution(primal, found.dual, found.lower * largest, found.upper * largest)


class _Lagrangian:
    """The solver's state, on data scaled into [−1, 1]."""

    def __init__(self, seen: Observations, delta: float, tol: float) -> None:
        self.seen, self.delta, self.tol = seen, delta, tol
        self.rng = np.random.default_rng(0)
        self.typical = float(np.sqrt(np.mean(seen.values**2)))
        outside = excess(seen.values, delta)
        self.iterate = leading(
            seen.spread(outside / np.abs(outside).max()),
            min(_FIRST_RANK, *seen.shape),
            self.rng,
            avoid=np.zeros((seen.shape[1], 0)),
        )
        self.iterate.values[:] *= np.abs(outside).max()
        self.penalty = 4 / float(self.iterate.values[0])
        self.dual = np.zeros(len(seen))
        self.inner_delta = delta  # a little under δ, so that late iterates need no repair
        self.active = np.ones(len(seen))  # how much each entry's constraint adds to the Hessian
        self.overshoot = 1.0  # ‖Y‖₂ − 1, as last estimated
        self.reach = np.inf  # how far an entry is expected to move in a round, at most
        self.dtype: type = np.float64

    def solve(self, deadline: float) -> Solution:
        seen, tol = self.seen, self.tol
        primal = LowRank.zero(seen.shape)
        upper = repair_cost(seen, excess(seen.values, self.delta))
        dual, lower = np.zeros(len(seen)), 0.0
        error, least_error, stalled, widest = 1.0, np.inf, 0, 0
        for round_ in track(count(), "nuclear norm"):
            self._minimize(_STEPS + round_ // 2 + 5 * stalled, deadline)

            # A singular value is negligible if dropping it moves Y by less than the error.
            units, faint = self._units(self.iterate), min(0.01, error)
            kept = np.flatnonzero(self.iterate.values > faint * units)
            live = self.iterate.truncated(int(kept.max(initial=-1)) + 1)
            repair = repair_cost(
                seen, excess(seen.values - seen.sample(*live.balanced()), self.delta)
            )
            size = float(live.values.sum()) + repair
            if size < upper:
                primal, upper = live, size

            rank = self.iterate.rank
            norm = self._adapt_rank(live.rank, units, faint)
            value = float(self.dual @ seen.values - self.delta * np.abs(self.dual).sum())
            error = max(1 - value / (norm * size), tol / 10)
            widest, grew = max(widest, rank), self.iterate.rank > max(widest, rank)
            stalled = 0 if grew or error < 0.98 * least_error else stalled + 1
            least_error = min(error, least_error)
            last = stalled > _PATIENCE or time.monotonic() > deadline
            if value > 0 and (last or value / norm >= (1 - tol) * upper):
                norm = spectral_norm(seen.spread(self.dual), tol / 20)
                if value / norm > lower:
                    dual, lower = self.dual / norm, value / norm
            if last or lower >= (1 - tol) * upper:
                break
            self._adapt_penalty(repair / size, abs(norm - 1), upper)
        return Solution(primal, dual, lower, upper)

    def _minimize(self, steps: int, deadline: float) -> None:
        """Lower (‖U‖² + ‖V‖²)/2 + ρ/2·dist²(UVᵀ − Y/ρ, box), then update Y."""
        (m, _), rank, dtype = self.seen.shape, self.iterate.rank, self.dtype
        whole = (self.seen.values + self.dual / self.penalty).astype(dtype)
        factors: np.ndarray = np.concatenate(self.iterate.balanced(), dtype=dtype)
        before = whole - self.seen.sample(factors[:m], factors[m:])
        # Entries deep inside their intervals exert no force. If one does reach an end, the update
        # of Y below still sees it.
        near = np.abs(before) > self.inner_delta - self.reach
        seen, target = self.seen, whole
        if np.mean(near) < 0.7:
            seen, target = seen.where(near), whole[near]

        def multipliers(factors: np.ndarray) -> np.ndarray:
            residual = target - seen.sample(factors[:m], factors[m:])
            return self.penalty * excess(residual, self.inner_delta)

        def gradient(point: np.ndarray) -> np.ndarray:
            factors = point.reshape(-1, rank)
            pull = seen.spread(multipliers(factors))
            return point - np.concatenate([pull @ factors[m:], pull.T @ factors[:m]]).ravel()

        weights, squares = self.seen.spread(self.active.astype(dtype)), factors * factors
        curvature = 0.3 + self.penalty * np.concatenate(
            [weights @ squares[m:], weights.T @ squares[:m]]
        )
        for point in islice(descend(gradient, factors.ravel(), curvature.ravel()), steps):
            factors = point.reshape(-1, rank)
            if time.monotonic() > deadline:
                break
        after = whole - self.seen.sample(factors[:m], factors[m:])
        self.reach = 2 * float(np.abs(after - before).max())
        self.dual = self.penalty * excess(after, self.inner_delta).astype(float)
        self.iterate = LowRank.of_product(factors[:m].astype(float), factors[m:].astype(float))
        self.active = 0.8 * (self.dual != 0) + 0.2 * max(np.mean(self.dual != 0), 1 / len(whole))

    def _units(self, matrix: LowRank) -> np.ndarray:
        """For each singular pair, the value that moves Y by 1 in that same direction."""
        weights = self.seen.spread(self.active)
        shares = np.vecdot(matrix.left.T**2, (weights @ matrix.right**2).T)
        return 1 / (self.penalty * np.maximum(shares, self.active.sum() / np.prod(self.seen.shape)))

    def _adapt_rank(self, live: int, units: np.ndarray, faint: float) -> float:
        """Keep a few spare columns beyond the live ones. Returns an estimate of ‖Y‖₂ from below."""
        held, multipliers = self.iterate, self.seen.spread(self.dual.astype(self.dtype))
        image = (multipliers @ held.right.astype(self.dtype)).astype(float)
        norm = float(np.sqrt(np.linalg.eigvalsh(image.T @ image)[-1]))
        wanted = live + 4 + int(live * min(0.7, max(0.15, 3 * self.overshoot)))
        wanted = wanted if live >= held.rank - 1 else min(held.rank, wanted)
        # Near zero the factors' gradient vanishes, so faint columns take a step in Z instead.
        push = np.clip(5 * (np.vecdot(held.left.T, image.T) - 1), -0.03, 0.03) * units
        values = held.values + np.where(held.values < 0.05 * units, push, 0)
        held = LowRank(held.left, np.maximum(values, faint * units / 10), held.right).truncated(
            wanted
        )
        if (more := min(wanted, *self.seen.shape) - held.rank) > 0:
            new = leading(multipliers, more, self.rng, avoid=held.right)
            norm = max(norm, float(new.values[0]))
            seeds = np.clip(new.values - 1, faint / 10, 0.3) * self._units(new)
            held = LowRank(
                np.hstack([held.left, new.left]),
                np.concatenate([held.values, seeds]),
                np.hstack([held.right, new.right]),
            )
        self.iterate, self.overshoot = held, norm - 1
        return norm or 1.0

    def _adapt_penalty(self, primal_error: float, dual_error: float, upper: float) -> None:
        """A large penalty speeds the primal and slows the dual, so keep their errors in step."""
        mass, active = float(np.abs(self.dual).sum()), np.count_nonzero(self.dual)
        if not active:
            self.penalty *= 3
            return
        ratio = primal_error / max(dual_error, self.tol / 10)
        self.penalty *= 3 if ratio > 2 else 1.5 if ratio > 0.2 else 1 if ratio > 0.02 else 0.7
        self.inner_delta = self.delta - min(0.3 * self.tol * upper / mass, self.delta / 10)
        if self.delta:
            self.penalty = min(self.penalty, 25 * mass / active / min(self.delta, 1 - self.delta))
        # Single precision is twice as fast. It will do while its rounding of Y is well under tol.
        rounding = 1e-7 * self.penalty * self.typical * active / mass
        self.dtype = np.float32 if max(rounding, 1e-6) < self.tol / 20 else np.float64
