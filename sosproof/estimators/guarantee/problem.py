"""A fit with its data, and the choice of rows for its guarantee, at any number of rows."""

import math
import time
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from sosproof.estimators.blocks import each_block, take_rows
from sosproof.estimators.guarantee.result import rounded
from sosproof.estimators.guarantee.selection import Trial, select
from sosproof.estimators.inputs import check_finite
from sosproof.estimators.linear import column_spread

SAMPLE = 1 << 15  # rows on which the choice is made; on more it is carried over as a rule
_FAR = 1e100  # spreads from the centre, past which rows need not be told apart


@dataclass(frozen=True)
class Coordinates:
    """(1, x, residual), with each column near 0 and of size near 1, which floats can work on."""

    coef: np.ndarray
    intercept: float
    fit_intercept: bool
    centre: Any = 0.0
    spread: Any = 1.0

    def columns(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """(x, residual) in extended precision, since a residual may be only rounding error."""
        wide = X.astype(np.longdouble)
        return np.column_stack([wide, y - wide @ self.coef - self.intercept])

    def __call__(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        scaled = np.clip((self.columns(X, y) - self.centre) / self.spread, -_FAR, _FAR)
        return np.column_stack([np.ones((len(X), +self.fit_intercept)), scaled.astype(float)])


class Problem:
    """The data, a fit to them, and a sample of the rows in memory."""

    def __init__(
        self,
        X: Any,
        y: Any,
        inliers: Any,
        fit: Coordinates,
        h: int,
        names: tuple[str, ...],
        first_row: int,
    ) -> None:
        self.X, self.y, self.h, self.rows, self.names = X, y, h, len(X), names
        self.first_row = first_row
        self.flags = () if inliers is None else (inliers,)
        picked = np.random.default_rng(0).choice(self.rows, min(self.rows, SAMPLE), replace=False)
        self.sample, response, *flags = take_rows(picked, X, y, *self.flags)
        if not (np.isfinite(self.sample).all() and np.isfinite(response).all()):
            for _ in each_block(lambda row, X, y: check_finite(X, y, names, row), X, y):
                pass
        columns = fit.columns(self.sample, response)
        centre = np.median(columns, axis=0) * fit.fit_intercept
        centre[-1] = 0
        spread = column_spread(columns - centre)
        self.coordinates = Coordinates(fit.coef, fit.intercept, fit.fit_intercept, centre, spread)
        self.joint = self.coordinates(self.sample, response)
        self.unit = Fraction(*spread[-1].as_integer_ratio())  # of the residuals in `joint`
        self.inliers = flags[0].astype(bool) if flags else _small(self.joint[:, -1])

    def default_mse(self) -> Fraction:
        """The noise's variance, estimated on the inliers, plus three standard errors."""
        squares = self.joint[:, -1] ** 2
        trimmed = np.sort(squares)[: math.ceil(self.h * len(squares) / self.rows)]
        used = max(trimmed, squares[self.inliers], key=lambda s: s.mean() if s.size else 0)
        freedom = max(1, len(used) - (self.joint.shape[1] - 1))
        variance = used.sum() / freedom
        # Gaussian noise has Var(r²) = 2σ⁴. Heavier tails show in the sample.
        spread = max(math.sqrt(2), np.std(used / variance) if variance else 0)
        generous = Fraction(variance * (1 + 3 * spread / math.sqrt(freedom))) * self.unit**2
        return rounded(generous, upward=True, digits=3)

    def choose_rows(self, mse: Fraction, deadline: float) -> bytes:
        """A bitmap of the rows to certify on. It marks all when no choice determines the fit."""
        lost = (self.rows - self.h) * len(self.joint) / self.rows
        scaled = float(min(mse / self.unit**2, Fraction(_FAR)))
        starts = [np.ones(len(self.joint), bool)]
        if len(self.joint) / 2 <= self.inliers.sum() < len(self.joint):
            starts.insert(0, self.inliers)
        trials = []
        for n, start in enumerate(starts):
            now = time.monotonic()
            share = now + (deadline - now) / (len(starts) - n)
            if trial := select(self.joint, start, lost, scaled, share):
                trials.append((trial, start is self.inliers))
        if not trials:
            return _bitmap(np.ones(self.rows, bool))
        best, from_inliers = min(trials, key=lambda pair: (pair[0].radius, pair[0].load))
        if self.rows <= SAMPLE:
            return _bitmap(best.kept)
        rule = partial(_apply, best, best.reach(self.joint), self.coordinates)
        return b"".join(each_block(rule, self.X, self.y, *(self.flags if from_inliers else ())))


def _small(residuals: np.ndarray) -> np.ndarray:
    """The residuals within three robust standard deviations of 0."""
    return np.abs(residuals) <= 3 * 1.4826 * np.median(np.abs(residuals))


def _apply(trial: Trial, reach: Any, coordinates: Coordinates, _: int, *block: Any) -> bytes:
    X, y, *flags = block
    with np.errstate(all="ignore"):  # the kernel's own pass names a row that is not finite
        admitted = trial.admits(coordinates(X, y), reach)
    return _bitmap(admitted & flags[0].astype(bool) if flags else admitted)


def _bitmap(mask: np.ndarray) -> bytes:
    return np.packbits(mask, bitorder="little").tobytes()
