"""Polynomials in floats: their values and derivatives at many points at once."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
from flint import fmpq
from scipy import sparse

from sosproof.kernel.poly import Poly


class Polynomials:
    """A list of polynomials in `width` variables. Points are the rows of an array.

    Term t adds `weights[t]` times a product of variables to polynomial `owners[t]`. Its row of
    `factors` lists those variables in order, padded with `width`, which stands for 1.
    """

    def __init__(
        self, count: int, width: int, owners: np.ndarray, factors: np.ndarray, weights: np.ndarray
    ) -> None:
        self.count, self.width = count, width
        self._terms = owners, factors, weights
        order = np.lexsort(factors.T)
        new = np.ones(len(order), bool)
        new[1:] = np.diff(factors[order], axis=0).any(axis=1)
        self._monomials = factors[order[new]].T
        shape, places = (count, int(new.sum())), (owners[order], np.cumsum(new) - 1)
        if shape[0] * shape[1] > 50_000:
            self._matrix = sparse.csr_array((weights[order], places), shape=shape)
        else:
            self._matrix = np.zeros(shape)
            np.add.at(self._matrix, places, weights[order])

    @staticmethod
    def of(polys: Sequence[Poly], variables: Sequence[str]) -> Polynomials:
        """Each polynomial divided by its `scale`, so that no coefficient overflows."""
        position = {name: n for n, name in enumerate(variables)}
        monomials = [m for poly in polys for m in poly.terms]
        length = max([1, *map(len, monomials)])
        lengths = np.fromiter(map(len, monomials), int, len(monomials))
        factors = np.full((len(monomials), length), len(variables))
        atoms = map(position.__getitem__, chain.from_iterable(monomials))
        factors[np.arange(length) < lengths[:, None]] = list(atoms)
        owners = np.repeat(np.arange(len(polys)), [len(poly.terms) for poly in polys])
        weights = np.array([c for poly in polys for c in _scaled_coefficients(poly)])
        return Polynomials(len(polys), len(variables), owners, factors, weights)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """One row of values for each point."""
        return (self._matrix @ self._products(points)).T

    def with_magnitudes(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values, and the sums of the terms' sizes, which measure their rounding errors."""
        products = self._products(points)
        return (self._matrix @ products).T, (self._sizes @ np.abs(products)).T

    def jacobian(self, points: np.ndarray) -> np.ndarray:
        """The gradients, by point, polynomial and variable."""
        return self._derivatives(points).reshape(len(points), self.count, self.width)

    def hessian(self, points: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
        """For each point, the Hessian of its own combination of the polynomials."""
        entries, owners, gather = self._second_derivatives
        weighted = entries(points) * multipliers[:, owners]
        return (gather @ weighted.T).T.reshape(len(points), self.width, self.width)

    def _products(self, points: np.ndarray) -> np.ndarray:
        padded = np.ones((self.width + 1, len(points)))
        padded[:-1] = points.T
        products = padded[self._monomials[0]]
        for factor in self._monomials[1:]:
            products *= padded[factor]
        return products

    @cached_property
    def _sizes(self) -> np.ndarray:
        return abs(self._matrix)

    @cached_property
    def _derivatives(self) -> Polynomials:
        terms = _differentiated(*self._terms, self.width)
        return Polynomials(self.count * self.width, self.width, *terms)

    @cached_property
    def _second_derivatives(self) -> tuple[Polynomials, np.ndarray, sparse.csr_array]:
        """Those that are not zero, whose they are, and the map that puts them in a matrix."""
        owners, factors, weights = _differentiated(*self._derivatives._terms, self.width)
        present, owners = np.unique(owners, return_inverse=True)
        whose, place = np.divmod(present, self.width**2)
        entries = (np.ones(len(present)), (place, np.arange(len(present))))
        gather = sparse.csr_array(entries, shape=(self.width**2, len(present)))
        return Polynomials(len(present), self.width, owners, factors, weights), whose, gather


def scale(poly: Poly) -> fmpq:
    """The size of the largest coefficient, or 1 for the zero polynomial."""
    coefficients = poly.terms.values()
    return max(max(coefficients), -min(coefficients)) if coefficients else fmpq(1)


def _scaled_coefficients(poly: Poly) -> list[float]:
    if poly.size()[1] > 900:  # a coefficient may be beyond a float's range
        size = scale(poly)
        return [float(c / size) for c in poly.terms.values()]
    floats = [*map(float, poly.terms.values())]
    largest = max(map(abs, floats), default=1.0)
    return [c / largest for c in floats]


def _differentiated(
    owners: np.ndarray, factors: np.ndarray, weights: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The terms of every partial derivative: a power loses its first factor."""
    first = np.diff(factors, axis=1, prepend=-1) != 0
    terms, slots = np.nonzero(first & (factors < width))
    chosen, variables = factors[terms], factors[terms, slots]
    powers = (chosen == variables[:, None]).sum(axis=1)
    kept = np.arange(factors.shape[1] - 1)
    rest = np.take_along_axis(chosen, kept + (kept >= slots[:, None]), axis=1)
    if not len(kept):
        rest = np.full((len(terms), 1), width)
    return owners[terms] * width + variables, rest, weights[terms] * powers
