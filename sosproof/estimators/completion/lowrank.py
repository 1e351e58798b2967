"""Linear algebra on matrices that are held as factors, or only as operators."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse

_DENSE_SIDE = 1200  # up to here a dense eigenvalue solver is cheap, and it cannot miss one


@dataclass(frozen=True, eq=False)
class LowRank:
    """The matrix `left @ diag(values) @ right.T`, with orthonormal `left` and `right`."""

    left: np.ndarray
    values: np.ndarray
    right: np.ndarray

    @classmethod
    def of_product(cls, left: np.ndarray, right: np.ndarray) -> LowRank:
        """The singular value decomposition of `left @ right.T`."""
        (basis, core), (cobasis, cocore) = np.linalg.qr(left), np.linalg.qr(right)
        turn, values, coturn = np.linalg.svd(core @ cocore.T, full_matrices=False)
        return cls(basis @ turn, values, cobasis @ coturn.T)

    @classmethod
    def zero(cls, shape: tuple[int, int]) -> LowRank:
        return cls(np.zeros((shape[0], 0)), np.zeros(0), np.zeros((shape[1], 0)))

    @property
    def rank(self) -> int:
        return len(self.values)

    def truncated(self, rank: int) -> LowRank:
        return LowRank(self.left[:, :rank], self.values[:rank], self.right[:, :rank])

    def balanced(self) -> tuple[np.ndarray, np.ndarray]:
        """U and V with UVᵀ this matrix, and (‖U‖² + ‖V‖²)/2 its nuclear norm."""
        root = np.sqrt(self.values)
        return self.left * root, self.right * root


def leading(matrix: Any, count: int, rng: np.random.Generator, avoid: np.ndarray) -> LowRank:
    """Roughly the `count` leading singular triples, on the complement of `avoid`'s columns."""
    basis = rng.standard_normal((matrix.shape[1], count)).astype(matrix.dtype)
    avoid = avoid.astype(matrix.dtype)
    for _ in range(2):
        for _ in range(2):
            basis = matrix.T @ (matrix @ basis)
            basis -= avoid @ (avoid.T @ basis)
        basis = np.linalg.qr(basis)[0]
    return LowRank.of_product(matrix @ basis, basis)


def principal(table: np.ndarray, count: int) -> LowRank:
    """The `count` leading singular triples; of a large table, by subspace iteration."""
    if min(table.shape) <= 3 * count + 300:
        left, values, right = np.linalg.svd(table, full_matrices=False)
        return LowRank(left, values, right.T).truncated(count)
    basis = np.random.default_rng(0).standard_normal((table.shape[1], count + 10))
    for _ in range(3):
        basis = np.linalg.qr(table.T @ np.linalg.qr(table @ basis)[0])[0]
    return LowRank.of_product(table @ basis, basis).truncated(count)


def gram(matrix: Any) -> np.ndarray:
    """The smaller of AᵀA and AAᵀ, dense."""
    product = matrix.T @ matrix if matrix.shape[0] >= matrix.shape[1] else matrix @ matrix.T
    return product.toarray() if sparse.issparse(product) else product


def spectral_norm(matrix: Any, accuracy: float) -> float:
    """The largest singular value; for a large matrix, Lanczos's value raised by its residual."""
    side = min(matrix.shape)
    if side <= _DENSE_SIDE:
        return float(np.sqrt(linalg.eigvalsh(gram(matrix), driver="ev")[-1]))
    from scipy.sparse.linalg import LinearOperator, eigsh

    tall = matrix if matrix.shape[1] == side else matrix.T
    square = LinearOperator((side, side), lambda x: tall.T @ (tall @ x), dtype=float)
    start = np.random.default_rng(0).standard_normal(side)
    top = eigsh(square, 1, which="LA", v0=start, ncv=60, tol=accuracy, return_eigenvectors=False)
    return float(np.sqrt(top[0] * (1 + accuracy)))
