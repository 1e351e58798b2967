"""Coordinates in which the bulk of the data has size 1, whatever its units and its wildest rows."""

from dataclasses import dataclass, replace

import numpy as np

from sosproof.estimators.linear import balancing_map, column_spread, median

_LONGEST_ROW = 1e4
_LARGEST_RESPONSE = 1e100


@dataclass(frozen=True, eq=False)
class Basis:
    """An affine change of x and of y. With an intercept, the design's first column is 1."""

    intercept: bool
    centre: np.ndarray
    map: np.ndarray
    y_centre: float
    y_unit: float

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, intercept: bool) -> Basis:
        centre, y_centre = median(X) * intercept, float(median(y)) * intercept
        y_unit = float(column_spread((y - y_centre)[:, None])[0])
        return cls(intercept, centre, balancing_map(X - centre), y_centre, y_unit)

    @property
    def resolution(self) -> float:
        """The size below which a residual is rounding error."""
        return 1e-11 + 1e-15 * abs(self.y_centre / self.y_unit)

    def rows(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The design and the response. An absurdly long row is scaled down, as by a weight."""
        A = np.ones((len(X), self.intercept + X.shape[1]))
        A[:, self.intercept :] = (X - self.centre) @ self.map
        y = (y - self.y_centre) / self.y_unit
        if max(A.max(), -A.min()) > _LONGEST_ROW:
            excess = np.maximum(np.abs(A).max(axis=1) / _LONGEST_ROW, 1)
            A, y = A / excess[:, None], y / excess
        return A, np.clip(y, -_LARGEST_RESPONSE, _LARGEST_RESPONSE)

    def canonical(self, X: np.ndarray, y: np.ndarray) -> Basis:
        """The whitened basis that every affine image of X shares. It needs an intercept."""
        Z = self.rows(X, y)[0][:, 1:]
        mean = Z.mean(axis=0)
        Q, R = np.linalg.qr((Z - mean) / np.sqrt(len(Z)))
        lengths = np.einsum("ij,ij->i", Q, Q)
        axes = np.linalg.eigh((Q.T * np.sqrt(lengths)) @ Q)[1]
        axes *= np.where(lengths @ Q @ axes < 0, -1, 1)
        centre = self.centre + np.linalg.solve(self.map.T, mean)
        return replace(self, centre=centre, map=self.map @ np.linalg.solve(R, axes))

    def model(self, b: np.ndarray) -> tuple[np.ndarray, float]:
        """The coefficients and the intercept, in the data's own units."""
        coef = self.y_unit * self.map @ b[self.intercept :]
        offset = self.y_centre + self.y_unit * b[0] - self.centre @ coef
        return coef, float(offset) if self.intercept else 0.0
