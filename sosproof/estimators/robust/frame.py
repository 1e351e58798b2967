"""The geometry of the trusted rows: which rows are far out, and in what coordinates to search."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Frame:
    """A whitening z = a·map of the design's rows a, and weights that cap each row's leverage.

    The weights depend on x alone, so they cannot bias a fit to clean rows.
    """

    map: np.ndarray
    cap: float

    @classmethod
    def of(cls, A: np.ndarray, trust: np.ndarray, rounds: int = 2) -> Frame:
        """Whiten the rows in proportion to `trust`. A starts with a column of ones."""
        transform, Z = np.eye(A.shape[1])[:, 1:], A[:, 1:]
        trusted = trust >= trust.mean() / 2
        weights = trust
        for _ in range(rounds):
            share = (weights + 1e-12) / (weights + 1e-12).sum()
            centre = share @ Z
            values, vectors = np.linalg.eigh((Z.T * share) @ Z - np.outer(centre, centre))
            transform[0] -= centre
            root = np.sqrt(np.maximum(values, 1e-14 * max(values[-1], 1)))
            transform = transform @ (vectors / root) @ vectors.T
            Z = A @ transform
            lengths = np.einsum("ij,ij->i", Z, Z)
            cap = 1.3 * np.sort(lengths[trusted])[int(0.7 * trusted.sum())] + 1
            weights = trust * cap / np.maximum(lengths, cap)
        return cls(transform, float(cap))

    def weights(self, A: np.ndarray) -> np.ndarray:
        Z = A @ self.map
        return self.cap / np.maximum(np.einsum("ij,ij->i", Z, Z), self.cap)
