"""The linear system of one iteration: find dy so that dx = q + Ãᵀdy has Ã dx = p.

Ã is A in the scaled space, with rows Rᵀ Aᵢ R. Its normal equations are cheap, but square the
condition number; without a strict interior they fail well before the answer is accurate. An
orthogonal factorisation then takes over.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas, lapack

from sosproof.solvers.schur.blocks import Blocks

_REFINEMENTS = 4


class System:
    """What the two factorisations share: the scaled operator, and iterative refinement."""

    def __init__(self, blocks: Blocks, factors: Sequence[np.ndarray]) -> None:
        self.blocks, self.factors = blocks, factors
        self.accurate = True

    def scaled(self, dual: np.ndarray) -> np.ndarray:
        """Rᵀ S R."""
        return self.blocks.congruent([factor.mT for factor in self.factors], dual)

    def solve(self, p: np.ndarray, q: np.ndarray, allowed: float) -> tuple[np.ndarray, np.ndarray]:
        """dx and dy. Clears `accurate` if ‖Ã dx − p‖ stays above `allowed`."""
        dx, dy, defect = q, np.zeros(len(p)), self._defect(p, q)
        if not len(p):
            return dx, dy
        size = np.inf
        for _ in range(_REFINEMENTS):
            step, multipliers = self._least_norm(defect)
            defect = self._defect(p, dx + step)
            if np.linalg.norm(defect) >= size:
                break
            dx, dy, size = dx + step, dy + multipliers, float(np.linalg.norm(defect))
            if size <= allowed:
                return dx, dy
        self.accurate = False
        return dx, dy

    def _defect(self, p: np.ndarray, dx: np.ndarray) -> np.ndarray:
        return p - self.blocks.columns @ self.blocks.congruent(self.factors, dx)

    def _least_norm(self, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Ãᵀv and v, where ÃÃᵀv = p."""
        raise NotImplementedError


class NormalEquations(System):
    """Cholesky's factorisation of the Schur complement ÃÃᵀ."""

    def __init__(self, blocks: Blocks, factors: Sequence[np.ndarray]) -> None:
        super().__init__(blocks, factors)
        schur = blocks.schur_complement(factors)
        diagonal = schur.diagonal().copy()
        for ridge in (1e-15, 1e-13, 1e-11, 1e-8):
            np.fill_diagonal(schur, diagonal * (1 + ridge))
            self.lower, failed = lapack.dpotrf(schur.T, lower=True, clean=False)
            if not failed:
                return
        raise np.linalg.LinAlgError("the Schur complement is not positive definite")

    def _least_norm(self, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        v = blas.dtrsv(self.lower, blas.dtrsv(self.lower, p, lower=True), lower=True, trans=True)
        return self.scaled(self.blocks.transposed @ v), v


class Orthogonal(System):
    """Householder's factorisation Ãᵀ = QT."""

    def __init__(self, blocks: Blocks, factors: Sequence[np.ndarray]) -> None:
        super().__init__(blocks, factors)
        tall = blocks.scaled_rows(factors).T
        count = tall.shape[1]
        self.reflectors, self.panels, _ = lapack.dgeqrt(min(32, count), tall, overwrite_a=True)
        self.upper = np.asfortranarray(self.reflectors[:count])

    def _least_norm(self, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        half = blas.dtrsv(self.upper, p, trans=True)
        padded = np.zeros((len(self.reflectors), 1))
        padded[: len(p), 0] = half
        step = lapack.dgemqrt(self.reflectors, self.panels, padded)[0][:, 0]
        unpacked = step[self.blocks.source] / np.sqrt(self.blocks.multiplicity)
        return unpacked, blas.dtrsv(self.upper, half)
