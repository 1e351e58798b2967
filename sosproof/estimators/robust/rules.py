"""Rules for weighing rows. A search on a sample yields one, and it then applies to every row."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sosproof.estimators.linear import WeightedFits
from sosproof.estimators.robust.frame import Frame
from sosproof.estimators.robust.slices import cell, slice_of

REACH = 4.5  # the largest residual, in deviations, that least squares is given
BISQUARE_REACH = 4.685  # 95% efficiency under Gaussian noise


def taper(r: np.ndarray, reach: np.ndarray | float) -> np.ndarray:
    """1 − (r/reach)², or 0 beyond the reach. Its square is Tukey's bisquare weight."""
    return 1 - np.square(np.minimum(np.abs(r) / reach, 1))


@dataclass(frozen=True, eq=False)
class Rule:
    """Least squares on the rows within `REACH` deviations of the model `coef`."""

    coef: np.ndarray
    scale: float

    def weights(self, A: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (np.abs(y - A @ self.coef) <= REACH * self.scale).astype(float)

    def refitted(self, A: np.ndarray, y: np.ndarray, times: int = 1) -> Self:
        """The rule after steps of weighted least squares on these rows."""
        rule, fits = self, WeightedFits(A)
        for _ in range(times):
            step = fits.solve(rule.weights(A, y)[None], y - A @ rule.coef)[0]
            rule = replace(rule, coef=rule.coef + step)
        return rule


@dataclass(frozen=True, eq=False)
class Cut:
    """Weights by slice, and by residual from the model `coef`."""

    direction: np.ndarray
    edges: np.ndarray
    coef: np.ndarray
    scale: float
    shares: np.ndarray
    trust: np.ndarray

    def __call__(self, A: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The share of clean rows among those like each row, and the trust in its slice."""
        index = slice_of(A @ self.direction, self.edges)
        cells = cell((y - A @ self.coef) / self.scale)
        return self.shares[index, cells], self.trust[index]


@dataclass(frozen=True, eq=False)
class Bisquare(Rule):
    """Weights that fall smoothly with the residual."""

    def weights(self, A: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.square(taper(y - A @ self.coef, BISQUARE_REACH * self.scale))


@dataclass(frozen=True, eq=False)
class Filter(Rule):
    """The product of some cuts and of a frame's weights."""

    cuts: tuple[Cut, ...]
    frame: Frame

    def weights(self, A: np.ndarray, y: np.ndarray) -> np.ndarray:
        factors = [factor for cut in self.cuts for factor in cut(A, y)]
        return self.frame.weights(A) * np.prod(factors, axis=0)

    def clean_shares(self, A: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The share of clean rows among those like each row."""
        return np.prod([cut(A, y)[0] for cut in self.cuts], axis=0)
