"""What `certify_fit` returns."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from sosproof.estimators.inputs import real_array
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.display import decimal
from sosproof.kernel.errors import InputError


@dataclass(frozen=True, eq=False)
class Guarantee:
    """How far from a fit any *rival* can be: a linear model that fits some h rows to within `mse`.

    Attributes:
        h: How many rows a rival must fit.
        rows: How many rows there are.
        mse: The most that a rival's mean squared residual on its h rows may be.
        kept: How many rows the radius is measured on.
        radius: A proved bound on the root mean square difference between a rival's predictions and
            the fit's, over the kept rows. It is None when none was proved.
        reason: Why there is no radius, when there is none.
        intervals: For each coefficient by name, bounds that every rival obeys.
        certificate: The proof of the radius and the intervals, bound to X and y by their digests.
    """

    h: int
    rows: int
    mse: Fraction
    kept: int
    radius: Fraction | None = None
    reason: str | None = None
    intervals: dict[str, tuple[Fraction, Fraction]] | None = None
    certificate: Certificate | None = field(default=None, repr=False)
    # Rows over (1, x): the centre of the ellipsoid that holds the rivals, then its half axes.
    _ellipsoid: np.ndarray | None = field(default=None, repr=False)

    def band(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest prediction of any rival at each row of X, in floats.

        A DataFrame with the names of the fit's columns may have them in any order.
        """
        if self._ellipsoid is None or self.intervals is None:
            raise InputError(f"there is no band without a radius: {self.reason}")
        columns, labels = self._ellipsoid.shape[1] - 1, [*map(str, getattr(X, "columns", ()))]
        X, names = np.asarray(real_array(X, "X")), [*self.intervals][-columns:]
        if sorted(labels) == sorted(names):
            X = X[:, [*map(labels.index, names)]]
        if X.shape[1:] != (columns,):
            raise InputError(f"X must be a table with {columns} columns, but has shape {X.shape}")
        values = self._ellipsoid[:, 0] + X @ self._ellipsoid[:, 1:].T
        width = np.hypot.reduce(values[:, 1:], axis=1, initial=0)
        return values[:, 0] - width, values[:, 0] + width

    def __str__(self) -> str:
        if self.radius is None:
            return f"No radius is proved: {self.reason}"
        return (
            f"It is proved that every linear model with a mean squared error of at most "
            f"{decimal(self.mse, upward=False)} on some {self.h:,} of the {self.rows:,} rows "
            f"predicts within {decimal(self.radius, True, 4)} of this fit, in root mean square "
            f"over the {self.kept:,} rows kept for the proof; it is not proved that the true model "
            "is one of them."
        )


def rounded(value: Fraction, upward: bool, digits: int) -> Fraction:
    """`value` to so many significant digits, rounded in one direction."""
    return Fraction(decimal(value, upward, digits))
