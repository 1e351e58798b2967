"""Mehrotra's predictor-corrector on the homogeneous self-dual embedding.

    A x = b τ,    Aᵀy + s = c τ,    b·y − c·x = κ,    x, s in K,    τ, κ ≥ 0

The embedding has a central path whether or not the problem has a strict interior, and the path
ends in the relative interior of the optimal face or in a ray. Iterates are kept in Nesterov and
Todd's scaling, X = R Λ Rᵀ and Rᵀ S R = Λ with Λ diagonal. Updating R as a product keeps the small
eigenvalues of X and S accurate.
"""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sosproof.solvers.schur.blocks import Blocks, joined
from sosproof.solvers.schur.dualise import dualise
from sosproof.solvers.schur.newton import NormalEquations, Orthogonal, System
from sosproof.solvers.schur.presolve import presolve
from sosproof.solvers.sdp import SDP, Answer, Status
from sosproof.threads import one_thread

_MAX_ITERATIONS = 120
_PATIENCE = 5  # iterations in which nothing improves
_ORTHOGONAL_WORK = 2e10  # operations that an orthogonal factorisation may take
_RAY_TOLERANCE = 1e-8


@one_thread("scipy")
def solve_schur(sdp: SDP, deadline: float, tolerance: float) -> Answer:
    """Solve by the interior-point method of this package."""
    return _solve(sdp, 0.0, deadline, tolerance, may_swap=True)


def _solve(sdp: SDP, offset: float, deadline: float, tolerance: float, may_swap: bool) -> Answer:
    """The gap is measured relative to the caller's objective, which is ±(c·x + offset)."""
    reduced = presolve(sdp)
    if isinstance(reduced, Answer):
        return reduced
    offset += float(reduced.shift @ sdp.b)
    if not reduced.sdp.cone.size:
        return reduced.lift(Answer(reduced.sdp, "optimal", np.zeros(0), np.zeros(0), "SCHUR"))
    if may_swap and (swapped := dualise(reduced.sdp)):
        offset = -offset - float(reduced.sdp.c @ swapped.particular)
        return reduced.lift(swapped.lift(_solve(swapped.sdp, offset, deadline, tolerance, False)))
    with np.errstate(all="ignore"):
        return reduced.lift(_Path(reduced.sdp, offset, tolerance).follow(deadline))


@dataclass(frozen=True, eq=False)
class _Iterate:
    factors: list[np.ndarray]  # R
    spectra: list[np.ndarray]  # the diagonals of Λ
    x: np.ndarray
    y: np.ndarray
    tau: float = 1.0
    kappa: float = 1.0
    remaining: float = 1.0  # the share of the first dual residual that is left


class _Direction(NamedTuple):
    x: np.ndarray  # x and s are in the scaled space
    s: np.ndarray
    y: np.ndarray
    tau: float
    kappa: float


class _Path:
    """The problem, with b and c brought to the size of the starting point X = S = I."""

    def __init__(self, sdp: SDP, offset: float, tolerance: float) -> None:
        self.sdp, self.tolerance = sdp, tolerance
        self.blocks = blocks = Blocks(sdp)
        self.order = float(blocks.identity.sum())
        cost = sdp.c[blocks.source] / blocks.multiplicity
        self.b_scale = float(np.linalg.norm(sdp.b) / np.sqrt(self.order)) or 1.0
        self.c_scale = float(np.linalg.norm(cost) / np.sqrt(self.order)) or 1.0
        self.b, self.c = sdp.b / self.b_scale, cost / self.c_scale
        self.offset = offset / (self.b_scale * self.c_scale)
        self.dual_residual = float(np.abs(self.c - blocks.identity).max())
        self.system: type[System] = NormalEquations
        self.may_switch = 0 < 2 * sdp.cone.size * len(sdp.b) ** 2 <= _ORTHOGONAL_WORK

    def follow(self, deadline: float) -> Answer:
        """Iterate until one of the three outcomes is reached, or none comes closer."""
        factors = self.blocks.split(self.blocks.identity)
        spectra = [np.ones(stack.shape[:2]) for stack in factors]
        point = _Iterate(factors, spectra, self.blocks.identity, np.zeros(len(self.b)))
        best: dict[Status, tuple[float, _Iterate]] = {}
        last_progress = 0
        for iteration in range(_MAX_ITERATIONS):
            for status, error in self._errors(point).items():
                record = best[status][0] if status in best else np.inf
                if error <= (self.tolerance if status == "optimal" else self._ray_tolerance):
                    return self._answer(status, point, iteration)
                if error < 0.9 * record:
                    last_progress = iteration
                if error < record:
                    best[status] = error, point
            if time.monotonic() >= deadline:
                return Answer(self.sdp, "time_limit", solver="SCHUR")
            if iteration - last_progress >= _PATIENCE and self._centrality(point) < 1e-6:
                break
            try:
                point = self._step(point)
            except np.linalg.LinAlgError:
                break
        status = min(best, key=lambda outcome: best[outcome][0])
        if status != "optimal" and best[status][0] < 1e-6:
            return self._answer(status, best[status][1], iteration)
        return self._answer("inaccurate", best["optimal"][1], iteration)

    @property
    def _ray_tolerance(self) -> float:
        return min(self.tolerance, _RAY_TOLERANCE)

    def _errors(self, point: _Iterate) -> dict[Status, float]:
        """How far the point is, relatively, from being optimal and from being either ray."""
        image = self.blocks.columns @ point.x
        primal, dual = float(self.c @ point.x), float(self.b @ point.y)
        dual_residual = point.remaining * self.dual_residual
        unit = min(1.0, 1 / (self.b_scale * self.c_scale))
        size = max(abs(primal + self.offset * point.tau), unit * point.tau)
        complementarity = sum(float(np.vdot(values, values)) for values in point.spectra)
        errors: dict[Status, float] = {
            "optimal": max(
                _largest(image / point.tau - self.b) / max(1.0, _largest(self.b)),
                dual_residual / point.tau / max(1.0, _largest(self.c)),
                max(abs(primal - dual), complementarity / point.tau / self.order) / size,
            )
        }
        if point.kappa > point.tau:
            if dual > 0:
                errors["infeasible"] = (dual_residual + point.tau * _largest(self.c)) / dual
            if primal < 0:
                errors["unbounded"] = _largest(image) / -primal
        return errors

    def _answer(self, status: Status, point: _Iterate, iterations: int) -> Answer:
        tau = 1.0 if status in ("infeasible", "unbounded") else point.tau
        x = self.blocks.packed(point.x) * (self.b_scale / tau)
        y = point.y * (self.c_scale / tau)
        return Answer(self.sdp, status, x, y, "SCHUR", iterations)

    def _centrality(self, point: _Iterate) -> float:
        """μ, the mean of the complementary products."""
        products = sum(float(np.vdot(values, values)) for values in point.spectra)
        return (products + point.tau * point.kappa) / (self.order + 1)

    def _step(self, point: _Iterate) -> _Iterate:
        system = self.system(self.blocks, point.factors)
        direction, reduction = self._direction(point, system)
        if not system.accurate and self.may_switch:
            self.system, self.may_switch = Orthogonal, False
            return self._step(point)
        reach = _reach(point, direction, self._relative_spectrum(point, direction.x, direction.s))
        length = min(1.0, (0.9 + 0.09 * min(reach, 1.0)) * reach)
        if not length > 1e-6:
            raise np.linalg.LinAlgError("no step stays in the cone")
        return self._moved(point, direction, length, reduction)

    def _direction(self, point: _Iterate, system: System) -> tuple[_Direction, float]:
        """The corrected direction, and the share of the residuals that a full step removes."""
        blocks, tau, kappa = self.blocks, point.tau, point.kappa
        centre = blocks.diagonal(point.spectra)
        # Measuring the cost from the present y keeps it as small as s, so nothing large cancels.
        cost = system.scaled(tau * self.c - blocks.transposed @ point.y)
        primal_residual = tau * self.b - blocks.columns @ point.x
        gap = tau * kappa + cost @ centre
        allowed = 0.03 * max(float(np.linalg.norm(primal_residual)), self.tolerance * tau)
        x_rate, y_rate = system.solve(tau * self.b, -cost, allowed)  # for dτ = τ
        curvature = tau * kappa + x_rate @ x_rate

        def towards(target: np.ndarray, product: float, reduction: float) -> _Direction:
            """The solution with dx + ds = target and κ dτ + τ dκ = product."""
            shift = target - reduction * (cost - centre)
            dx, dy = system.solve(reduction * primal_residual, shift, allowed)
            growth = (reduction * gap + product + cost @ dx - tau * self.b @ dy) / curvature
            dx, dy = dx + growth * x_rate, dy + growth * (y_rate + point.y)
            return _Direction(dx, target - dx, dy, growth * tau, product / tau - growth * kappa)

        affine = towards(-centre, -tau * kappa, 1.0)
        spectrum = self._relative_spectrum(point, affine.x)
        reach = _reach(point, affine, np.concatenate([spectrum, -1 - spectrum]))  # dx + ds = −Λ
        centring = (1 - min(reach, 1.0)) ** 3
        mu = centring * self._centrality(point)
        corrections = []
        pairs = zip(point.spectra, blocks.split(affine.x), blocks.split(affine.s), strict=True)
        for values, dx, ds in pairs:
            product = dx @ ds
            corrections.append((product + product.mT) / (values[:, :, None] + values[:, None, :]))
        target = blocks.diagonal([mu / v - v for v in point.spectra]) - joined(corrections)
        product = mu - tau * kappa - affine.tau * affine.kappa
        return towards(target, product, 1 - centring), 1 - centring

    def _relative_spectrum(self, point: _Iterate, *changes: np.ndarray) -> np.ndarray:
        """The eigenvalues of Λ^(−1/2) D Λ^(−1/2), for every block of every change D."""
        spectra = []
        for values, *stacks in zip(point.spectra, *map(self.blocks.split, changes), strict=True):
            root = values**-0.5
            spectra.append(np.linalg.eigvalsh(root[:, :, None] * root[:, None, :] * stacks))
        return joined(spectra)

    def _moved(
        self, point: _Iterate, step: _Direction, length: float, reduction: float
    ) -> _Iterate:
        """With X = LLᵀ and LᵀSL = VΛ²Vᵀ in the old scaling, the new one is R·LVΛ^(−1/2)."""
        blocks = self.blocks
        centre = blocks.diagonal(point.spectra)
        primal, dual = (
            blocks.split(centre + length * step.x),
            blocks.split(centre + length * step.s),
        )
        factors, spectra, matrices = [], [], []
        for factor, x, s in zip(point.factors, primal, dual, strict=True):
            lower = np.linalg.cholesky(x)
            squares, vectors = np.linalg.eigh(lower.mT @ s @ lower)
            if not squares.min() > 0:
                raise np.linalg.LinAlgError("the step left the cone")
            root = factor @ lower
            matrices.append(root @ root.mT)
            factors.append(root @ vectors * squares[:, None, :] ** -0.25)
            spectra.append(np.sqrt(squares))
        return _Iterate(
            factors,
            spectra,
            joined(matrices),
            point.y + length * step.y,
            point.tau + length * step.tau,
            point.kappa + length * step.kappa,
            point.remaining * (1 - length * reduction),
        )


def _reach(point: _Iterate, direction: _Direction, spectrum: np.ndarray) -> float:
    """How far the direction can be followed before it leaves the cone."""
    fastest = min(spectrum.min(), direction.tau / point.tau, direction.kappa / point.kappa)
    return 1 / max(-float(fastest), 1e-3)


def _largest(vector: np.ndarray) -> float:
    return float(np.abs(vector).max(initial=0.0))
