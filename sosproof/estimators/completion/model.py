"""The fitted model: Mᵢⱼ = offsetⱼ + ⟨scoreᵢ, loadingⱼ⟩ + noise of variance ψⱼ, scoreᵢ ~ N(0, I)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sosproof.estimators.completion.lowrank import LowRank
from sosproof.estimators.completion.observations import Observations

LEAST_NOISE = 1e-12  # of a column's variance: keeps the normal equations solvable
_FEW = 12  # a column with fewer entries cannot be trusted to show its own scale
BATCH = 1 << 17  # numbers in one batch of small normal equations


@dataclass(frozen=True, eq=False)
class Units:
    """Each column's centre and scale. A column that never varies has scale 0."""

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, seen: Observations, shared: bool) -> Units:
        """Means and deviations of the observed entries; with `shared`, one scale for all."""
        counts, entry = np.maximum(seen.column_counts, 1), np.zeros(seen.shape[1])
        entry[seen.columns] = seen.values  # subtracting an entry makes a constant exactly zero
        moved = seen.values - entry[seen.columns]
        peak = np.zeros(seen.shape[1])
        np.maximum.at(peak, seen.columns, np.abs(moved))
        moved /= np.where(peak > 0, peak, 1)[seen.columns]  # so that squares stay in range
        mean = seen.column_sums(moved) / counts
        scale = peak * np.sqrt(seen.column_sums((moved - mean[seen.columns]) ** 2) / counts)
        if scale.any():
            scale = _steadied(scale, seen.column_counts, seen.shape[0])
            scale = np.where(scale > 0, np.mean(scale[scale > 0]), 0) if shared else scale
        return cls(entry + peak * mean, scale)

    @property
    def varying(self) -> np.ndarray:
        return self.scale > 0

    def standardise(self, seen: Observations) -> Observations:
        """The table of the varying columns alone, centred and scaled."""
        seen = seen.where(self.varying[seen.columns])
        values = (seen.values - self.centre[seen.columns]) / self.scale[seen.columns]
        shape = seen.shape[0], int(self.varying.sum())
        return Observations(shape, seen.rows, (np.cumsum(self.varying) - 1)[seen.columns], values)


@dataclass(frozen=True, eq=False)
class Columns:
    """What is known of the standardised columns. The last coefficient of each is its offset."""

    mean: np.ndarray  # (n, r + 1)
    second: np.ndarray  # (n, r + 1, r + 1): the coefficients' second moments
    noise: np.ndarray  # (n,): ψ

    @property
    def rank(self) -> int:
        return self.mean.shape[1] - 1

    def regress_rows(self, mask: Any, values: Any) -> Iterator[tuple[Any, np.ndarray, np.ndarray]]:
        """For each batch of rows: its mask, and the means and covariances of its scores."""
        (m, n), r = mask.shape, self.rank
        weighted = (self.second[:, :r] / self.noise[:, None, None]).reshape(n, r * (r + 1))
        pull = values @ (self.mean[:, :r] / self.noise[:, None])
        step = max(n, BATCH // (r + 1) ** 2)
        for top in range(0, m, step):
            block = mask if step >= m else mask[top : top + step]
            normal = (block @ weighted).reshape(block.shape[0], r, r + 1)
            precision = normal[:, :, :r] + np.eye(r)
            yield block, *gaussians(precision, pull[top : top + step] - normal[:, :, r])


@dataclass(frozen=True, eq=False)
class FactorModel:
    """Columns in the data's own units, ready for new rows."""

    units: Units
    columns: Columns
    has_offsets: bool = True  # false when the offsets lie in the span of the loadings

    @classmethod
    def of_matrix(cls, seen: Observations, matrix: LowRank, sigma: float) -> FactorModel:
        """The model whose rows are like those of `matrix`, with no offsets and one noise level."""
        (m, n), present = seen.shape, seen.column_counts > 0
        scale = float(np.abs(seen.values).max()) or 1.0
        mean = np.zeros((present.sum(), matrix.rank + 1))
        mean[:, :-1] = matrix.right[present] * (matrix.values / scale / np.sqrt(m))
        noise = np.full(len(mean), max(min(sigma / scale, 1e100) ** 2, LEAST_NOISE))
        columns = Columns(mean, mean[:, :, None] * mean[:, None, :], noise)
        return cls(Units(np.zeros(n), scale * present), columns, has_offsets=False)

    @property
    def rank(self) -> int:
        return self.columns.rank

    @property
    def loadings(self) -> np.ndarray:
        return self._unscaled(self.columns.mean[:, :-1])

    @property
    def offsets(self) -> np.ndarray:
        return self.units.centre + self._unscaled(self.columns.mean[:, -1])

    @property
    def sigma(self) -> np.ndarray:
        return self._unscaled(np.sqrt(self.columns.noise))

    @property
    def typical_sigma(self) -> float:
        """The median over the varying columns, or 0 if the fit is exact."""
        exact = not (self.columns.noise > 2 * LEAST_NOISE).any()
        return 0.0 if exact else float(np.median(self.sigma[self.units.varying]))

    def scores(self, seen: Observations) -> np.ndarray:
        """Each row's expected scores, given its observed entries."""
        if not (self.rank and seen.shape[0]):
            return np.zeros((seen.shape[0], self.rank))
        seen = self.units.standardise(seen)
        batches = self.columns.regress_rows(seen.mask(), seen.spread(seen.values))
        return np.concatenate([means for _, means, _ in batches])

    def _unscaled(self, standard: np.ndarray) -> np.ndarray:
        whole = np.zeros(self.units.scale.shape + standard.shape[1:])
        whole[self.units.varying] = standard
        return (whole.T * self.units.scale).T


def _steadied(scale: np.ndarray, counts: np.ndarray, rows: int) -> np.ndarray:
    """Move a scale that rests on few entries toward the others, as far as those are alike."""
    known = scale > 0
    freedom = np.maximum(counts - 1, 1e-9)
    # The log of a deviation from d degrees of freedom is about 1/d low, with variance 1/(2d − 1).
    logs = np.log(np.where(known, scale, 1)) + 1 / np.maximum(freedom, 1)
    doubt = 1 / np.maximum(2 * freedom - 1, 1e-9)
    usual = np.mean(logs[known])
    spread = max(np.mean((logs - usual)[known] ** 2 - doubt[known]), 0.1)
    steadied = np.exp(usual + known * (logs - usual) * spread / (spread + doubt))
    few = (counts > 0) & (counts < min(_FEW, rows)) & (known | (counts <= 2))
    return np.where(few, steadied, scale)


def gaussians(precision: np.ndarray, pull: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means and covariances of a stack of Gaussians, each with precision·mean = pull."""
    rank = pull.shape[1]
    # The factor on the diagonal outweighs the rounding of the entries.
    root = np.linalg.cholesky(precision * (1 + 1e-13 * np.eye(rank)))
    # Substitution across the whole stack inverts it faster than LAPACK does, matrix by matrix.
    for k in range(rank):
        root[:, k, k] = 1 / root[:, k, k]
        root[:, k, None, :k] = -root[:, k, k, None, None] * (root[:, k, None, :k] @ root[:, :k, :k])
    flipped = np.ascontiguousarray(root.mT)
    return (flipped @ (root @ pull[:, :, None]))[:, :, 0], flipped @ root
