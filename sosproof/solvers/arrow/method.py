"""A primal-dual interior-point method with Nesterov–Todd scaling and Mehrotra's corrector.

The two sides take separate steps. So the Gram matrices satisfy their identity after one full step,
and from then on every iterate is a strictly feasible proof of its own lower bound: the caller can
stop as soon as that bound is good enough, or when time runs out.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sosproof.solvers.arrow.newton import NewtonSystem
from sosproof.solvers.arrow.problem import ArrowSDP

Stacks = list[np.ndarray]

MAX_ITERATIONS = 150
_DIVERGED = 1e30
_START = 10.0  # the first iterate suits a problem whose rows cost about 1
_REFINEMENTS = 6
_BATCH = 32
_CLEAN = 1e-13


@dataclass(frozen=True, eq=False)
class Iterate:
    """Moments, and Gram matrices that aim at the identity cost = bound·e₀ + adjoint(grams)."""

    moments: np.ndarray
    grams: Stacks
    value: float
    bound: float
    infeasibility: float  # how far the moments' blocks may be from positive semidefinite


class _Direction(NamedTuple):
    moments: np.ndarray
    slacks: Stacks  # in the scaled space, like `grams`
    grams: Stacks

    def moved(self, change: np.ndarray, image: Stacks, length: float) -> _Direction:
        """Move Δy along `change`, whose scaled blocks are `image`, and keep ΔS + ΔZ."""
        return _Direction(
            self.moments + length * change,
            [slack + length * part for slack, part in zip(self.slacks, image, strict=True)],
            [gram - length * part for gram, part in zip(self.grams, image, strict=True)],
        )


def iterates(problem: ArrowSDP, deadline: float = np.inf) -> Iterator[Iterate]:
    """Ever better iterates, until floats give out or `time.monotonic()` passes the deadline."""

    def check_time() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    with suppress(np.linalg.LinAlgError, FloatingPointError, TimeoutError):
        check_time()
        path = _Path(problem)
        stalls = 0
        for _ in range(MAX_ITERATIONS):
            with np.errstate(over="raise", invalid="raise", divide="raise"):
                path.system.factor(path.scale(), check_time)
                stalls = stalls + 1 if path.advance() < 1e-3 else 0
                iterate = path.iterate()
            if stalls == 3 or not abs(iterate.bound) + abs(iterate.value) < _DIVERGED:
                return
            yield iterate


class _Path:
    """The moments y, slack matrices S ≈ blocks(y) and Gram matrices Z, moving along S·Z = μ·I."""

    def __init__(self, problem: ArrowSDP) -> None:
        self.problem, self.system = problem, NewtonSystem(problem)
        # A single block holds its own against all the rows only if its barrier weighs more.
        heavy = sum(group.count for group in problem.groups) ** 0.5
        self.weights = [heavy if blocks.count == 1 else 1.0 for blocks in problem.blocks]
        self.order = sum(
            weight * blocks.count * blocks.side
            for weight, blocks in zip(self.weights, problem.blocks, strict=True)
        )
        self.moments = np.eye(1, len(problem.cost))[0]
        self.slacks = [_START * np.eye(blocks.side) / blocks.sizes for blocks in problem.blocks]
        self.grams = [
            _START * weight * identity
            for weight, identity in zip(self.weights, problem.identities(), strict=True)
        ]
        self._measure()

    def _measure(self) -> None:
        blocks = self.problem.apply(self.moments)
        self.slack_errors = [block - s for block, s in zip(blocks, self.slacks, strict=True)]
        self.gram_error = self.problem.cost - self.problem.adjoint(self.grams)
        self.bound, self.gram_error[0] = float(self.gram_error[0]), 0.0

    def iterate(self) -> Iterate:
        return Iterate(
            self.moments,
            self.grams,
            float(self.problem.cost @ self.moments),
            self.bound,
            max(
                float(abs(error * blocks.sizes).max())
                for error, blocks in zip(self.slack_errors, self.problem.blocks, strict=True)
            ),
        )

    def _norm(self, error: np.ndarray) -> float:
        return float(abs(error / self.problem.cost_sizes).max())

    def scale(self) -> Stacks:
        """Find R with Rᵀ·S·R = R⁻¹·Z·R⁻ᵀ = diag(λ), and return the matrices W = R·Rᵀ."""
        self.roots, self.spectra = [], []
        for slack, gram in zip(self.slacks, self.grams, strict=True):
            factor = np.linalg.cholesky(gram)
            squares, vectors = np.linalg.eigh(factor.mT @ slack @ factor)
            self.spectra.append(np.sqrt(squares))
            self.roots.append(factor @ vectors / squares[:, None, :] ** 0.25)
        self.norms = [(lam[:, :, None] * lam[:, None, :]) ** -0.5 for lam in self.spectra]
        return [root @ root.mT for root in self.roots]

    def _scaled(self, slacks: Stacks) -> Stacks:
        return [root.mT @ s @ root for root, s in zip(self.roots, slacks, strict=True)]

    def _unscaled(self, grams: Stacks) -> Stacks:
        return [root @ z @ root.mT for root, z in zip(self.roots, grams, strict=True)]

    def _missed(self, direction: _Direction) -> np.ndarray:
        """By how much ΔZ fails to cancel the error of the identity."""
        missed = self.problem.adjoint(self._unscaled(direction.grams)) - self.gram_error
        missed[0] = 0.0
        return missed

    def _direction(self, targets: Stacks, errors: Stacks) -> _Direction:
        """The Newton step with ΔS + ΔZ = target in the scaled space."""
        grams = [target - error for target, error in zip(targets, errors, strict=True)]
        start = _Direction(np.zeros_like(self.moments), errors, grams)
        change = self.system.solve(self._missed(start))
        return start.moved(change, self._scaled(self.problem.apply(change)), 1.0)

    def _refine(self, direction: _Direction) -> _Direction:
        """Conjugate gradients on what the factorisation missed: rounding needs a clean identity."""
        missed = self._missed(direction)
        best, least = direction, self._norm(missed)
        search, previous = np.zeros_like(missed), 1.0
        for _ in range(_REFINEMENTS):
            if least <= max(_CLEAN, 1e-6 * self._norm(self.gram_error)):
                break
            solved = self.system.solve(missed)
            size = missed @ solved
            search, previous = solved + size / previous * search, size
            image = self._scaled(self.problem.apply(search))
            direction = direction.moved(search, image, size / sum(np.vdot(x, x) for x in image))
            missed = self._missed(direction)
            if self._norm(missed) < least:
                best, least = direction, self._norm(missed)
        return best

    def _relative(self, changes: Stacks) -> Stacks:
        """λ^(-1/2)·change·λ^(-1/2): a step of t is possible while I + t·this is definite."""
        return [change * norms for change, norms in zip(changes, self.norms, strict=True)]

    def advance(self) -> float:
        """Take one predictor-corrector step, and return the longer of its two lengths."""
        diagonals = [lam[:, :, None] * np.eye(lam.shape[1]) for lam in self.spectra]
        errors = self._scaled(self.slack_errors)
        gap = sum(np.vdot(lam, lam) for lam in self.spectra)

        guess = self._direction([-diagonal for diagonal in diagonals], errors)
        primal, dual = (_length(self._relative(side), 1.0) for side in (guess.slacks, guess.grams))
        reached = sum(
            np.vdot(diagonal + primal * slack, diagonal + dual * gram)
            for diagonal, slack, gram in zip(diagonals, guess.slacks, guess.grams, strict=True)
        )
        power = max(1.0, 3 * min(primal, dual) ** 2)
        centring = min(1.0, max(reached / gap, 1e-3) ** power)
        mu = centring * gap / self.order

        targets = []
        for k, (lam, diagonal) in enumerate(zip(self.spectra, diagonals, strict=True)):
            product = guess.slacks[k] @ guess.grams[k]
            wanted = 2 * mu * self.weights[k] * np.eye(lam.shape[1]) - product - product.mT
            targets.append(wanted / (lam[:, :, None] + lam[:, None, :]) - diagonal)
        # The slacks' error shrinks no faster than μ. The moments have only a thin interior, and
        # forcing them into it early would send the Gram matrices far out.
        share = 1 - centring
        step = self._refine(self._direction(targets, [share * error for error in errors]))

        fraction = 0.9 + 0.08 * min(primal, dual)
        primal = _length(self._relative(step.slacks), fraction)
        dual = _length(self._relative(step.grams), fraction)
        self.moments = self.moments + primal * step.moments
        self.slacks = [
            block - (1 - primal * share) * error
            for block, error in zip(
                self.problem.apply(self.moments), self.slack_errors, strict=True
            )
        ]
        self.grams = [
            gram + dual / 2 * (change + change.mT)
            for gram, change in zip(self.grams, self._unscaled(step.grams), strict=True)
        ]
        self._measure()
        return max(primal, dual)


def _length(changes: Stacks, fraction: float) -> float:
    """The step t ≤ 1 that goes `fraction` of the way to where some I + t·change is singular.

    Few blocks limit the step. So eigenvalues are found only for the likeliest, and a Cholesky
    factorisation, which is several times cheaper, clears the others in batches.
    """
    lowest = -fraction
    for stack in changes:
        suspects = np.argsort(stack.diagonal(axis1=1, axis2=2).min(axis=1))
        for first in range(0, len(stack), _BATCH):
            batch = stack[suspects[first : first + _BATCH]]
            try:
                np.linalg.cholesky(batch - lowest * np.eye(stack.shape[1]))
            except np.linalg.LinAlgError:
                lowest = min(lowest, float(np.linalg.eigvalsh(batch)[:, 0].min()))
    return fraction / -lowest
