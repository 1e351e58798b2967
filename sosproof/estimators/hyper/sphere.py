"""A form on the unit sphere, in floating point: its Gram matrices and its local maxima."""

from functools import reduce

import numpy as np

from sosproof.kernel.moments import forms


class SphereForm:
    """A form p(u) = m(u)ᵀ T m(u) of degree 2k, with the monomials m scaled so that |m| = |u|^k.

    T + Z is another Gram matrix of p exactly when `symmetrise(Z)` is zero.
    """

    def __init__(self, dimension: int, k: int, coefficients: np.ndarray) -> None:
        basis = forms(dimension, k)
        self.dimension, self.k = dimension, k
        self.monomials = np.array(basis.monomials)
        self.scales = np.sqrt(basis.counts).astype(coefficients.dtype)
        self._place = basis.place
        self._weights = np.outer(self.scales, self.scales)
        self._multinomials = basis.multinomials.astype(coefficients.dtype)
        self.matrix = self._spread(coefficients)
        # The monomial behind each entry of the tensor u ⊗ ... ⊗ u.
        self._entry = np.empty((dimension,) * k, dtype=int)
        self._entry[tuple(self.monomials.T)] = np.arange(len(self.monomials))
        self._entry = self._entry[tuple(np.sort(np.indices(self._entry.shape), axis=0))].ravel()

    @classmethod
    def of_rows(cls, Z: np.ndarray, k: int) -> SphereForm:
        """The mean of ⟨u, z⟩^2k over the rows z, in their precision."""
        form = cls(Z.shape[1], k, np.zeros(len(forms(Z.shape[1], k).sphere), Z.dtype))
        for start in range(0, len(Z), 4096):
            lifted = form.lift(Z[start : start + 4096])
            form.matrix += lifted @ lifted.T / len(Z)
        return form

    def _spread(self, coefficients: np.ndarray) -> np.ndarray:
        return (coefficients / self._multinomials)[self._place] * self._weights

    def symmetrise(self, gram: np.ndarray) -> np.ndarray:
        """The fully symmetric Gram matrix of the same form. This is an orthogonal projection."""
        coefficients = np.bincount(self._place.ravel(), (gram * self._weights).ravel())
        return self._spread(coefficients).astype(gram.dtype)

    def lift(self, U: np.ndarray) -> np.ndarray:
        """m(u) for each row u, as a column."""
        columns = np.ascontiguousarray(U.T)
        return reduce(np.multiply, (columns[j] for j in self.monomials.T)) * self.scales[:, None]

    def _tensors(self, vectors: np.ndarray) -> np.ndarray:
        """Each column as a symmetric tensor, flattened to `dimension` rows."""
        entries = (vectors / self.scales[:, None]).T[:, self._entry]
        return entries.reshape(vectors.shape[1], self.dimension, -1)

    def unlift(self, vectors: np.ndarray) -> np.ndarray:
        """For each column, a unit u for which m(u) is near it."""
        tensors = self._tensors(vectors)
        return np.linalg.eigh(tensors @ tensors.transpose(0, 2, 1))[1][:, :, -1]

    def climb(self, starts: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Values and unit points after tensor power iteration from each start, the best first.

        A sum of even powers is convex, so no step lowers the value.
        """
        U = starts.astype(self.matrix.dtype)
        for _ in range(steps):
            U = U / np.linalg.norm(U, axis=1, keepdims=True)
            tensors = self._tensors(self.matrix @ self.lift(U))
            for _ in range(self.k - 1):
                tensors = tensors.reshape(len(U), -1, self.dimension) @ U[:, :, None]
            U, last = tensors[:, :, 0], U
        values = np.einsum("ij,ij->i", U, last)
        order = np.argsort(-values, kind="stable")
        return values[order], last[order]

    def peaks(self, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A few of the highest local maxima that `starts` lead to, the best first."""
        _, points = self.climb(starts[starts.any(axis=1)], 8)
        _, points = self.climb(points[:16], 24)
        return self.climb(points[:4], 60)
