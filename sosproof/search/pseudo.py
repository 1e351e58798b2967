"""Pseudo-expectations: linear functionals on polynomials that are non-negative on squares."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from sosproof.algebra.convert import Formula, to_poly
from sosproof.kernel import limits
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.errors import InputError
from sosproof.kernel.numbers import fraction
from sosproof.kernel.poly import Monomial, Poly
from sosproof.search.measures import atoms_of, gaussian_sample

Number = Fraction | float
MOST_MONOMIALS = 3_000  # in a moment matrix
_MOST_MOMENTS = 50_000  # past this, reweighting keeps only the monomials that are listed
_NUMERICAL_ZERO = 1e-6


class UnknownMoment(InputError):
    """A moment above the degree, or one that a sparse or pruned relaxation left open."""


@dataclass(frozen=True, eq=False, repr=False)
class PseudoExpectation:
    """Ẽ, given by its moments. Call it on a polynomial: `E("x*y + 1")`.

    An exact one computes in `Fraction`s and a numerical one in floats; `exact` says which.

    Attributes:
        moments: Ẽ of each monomial, such as ("x", "x", "y") for x²y. Some may be missing.
        degree: The degree up to which Ẽ is meant to be non-negative on squares.
        certificate: The kernel's check that no proof of that degree exists, if there is one.
        reduce: Rewrites a polynomial in the listed monomials, such as modulo equalities.
    """

    moments: Mapping[Monomial, Number]
    degree: int
    certificate: Certificate | None = None
    reduce: Callable[[Poly], Poly] | None = field(default=None, kw_only=True)

    @cached_property
    def exact(self) -> bool:
        """Whether every moment is rational, so that every result is too."""
        return all(isinstance(value, Fraction | int) for value in self.moments.values())

    @cached_property
    def variables(self) -> list[str]:
        """The variables, in the order of the columns of `sample`."""
        return sorted(set().union(*self.moments))

    @property
    def mean(self) -> dict[str, Number]:
        """Ẽ[x] for each variable."""
        return {name: self._moment((name,)) for name in self.variables}

    def __call__(self, polynomial: Formula) -> Number:
        """Ẽ[p], for text, a sympy expression or a `Poly`."""
        return self._apply(polynomial if isinstance(polynomial, Poly) else to_poly(polynomial))

    def basis(self, order: int | None = None) -> list[Poly]:
        """The monomials of degree at most `order`, by default half the degree."""
        order = self.degree // 2 if order is None else order
        limits.within(self._count(order), MOST_MONOMIALS, "the side of a moment matrix")
        return [Poly({m: 1}) for m in self._monomials(order)]

    def moment_matrix(
        self, basis: int | Iterable[Formula] | None = None, weight: Formula = 1
    ) -> np.ndarray:
        """Ẽ[weight·z·zᵀ] for a list z of polynomials, or for `self.basis(order)`.

        The entries are `Fraction` objects if Ẽ is exact.
        """
        g = to_poly(weight)
        if basis is None:
            basis = (self.degree - g.degree()) // 2
        z = self.basis(basis) if isinstance(basis, int) else [*map(to_poly, basis)]
        matrix = np.empty((len(z), len(z)), object if self.exact else float)
        for i, left in enumerate(z):
            weighted = g * left
            matrix[i, i:] = matrix[i:, i] = [self._apply(weighted * right) for right in z[i:]]
        return matrix

    def reweight(self, root: Formula) -> PseudoExpectation:
        """p ↦ Ẽ[q²·p] / Ẽ[q²], for the polynomial q = `root`. The degree drops by that of q²."""
        square = to_poly(root) ** 2
        degree = self.degree - square.degree()
        if degree < 0:
            raise InputError(f"{square} is above the degree {self.degree}: use a higher degree")
        mass = self._apply(square)
        if mass <= 0 or self._negligible(mass, 1e-3 * float(max(map(abs, square.terms.values())))):
            raise InputError(f"the weight {square} has pseudo-expectation 0: nothing is left")
        moments = {}
        for monomial in self.monomials(degree):
            with suppress(UnknownMoment):
                moments[monomial] = self._apply(square * Poly({monomial: 1})) / mass
        return PseudoExpectation(moments, degree)

    def condition(self, variable: Formula, value: int = 1) -> PseudoExpectation:
        """Ẽ given that a variable in {0, 1} or in {−1, 1} has the value. The degree drops by 2."""
        x = to_poly(variable)
        for pair in ((0, 1), (-1, 1)):
            if value in pair and self._vanishes((x - pair[0]) * (x - pair[1])):
                other = sum(pair) - value
                return self.reweight((x - other) / (value - other))
        raise InputError(
            f"{x} is not a Boolean that can be {value}: the moments must obey "
            "v**2 == v (values 0 and 1) or v**2 == 1 (values -1 and 1)"
        )

    def sample(
        self, count: int = 1, *, round_to: Sequence[float] | None = None, seed: int | None = 0
    ) -> np.ndarray:
        """Rows from the Gaussian that shares Ẽ's first two moments; a column for each variable.

        With `round_to`, each entry moves to the nearest of those values. On Max-Cut,
        `round_to=(-1, 1)` is the rounding of Goemans and Williamson.
        """
        names = self.variables
        mean = np.array([*self.mean.values()], float)
        second = np.full((len(names), len(names)), np.nan)
        for i, j in combinations_with_replacement(range(len(names)), 2):
            with suppress(*() if i == j else (UnknownMoment,)):
                second[i, j] = second[j, i] = self._moment((names[i], names[j]))
        rows = gaussian_sample(mean, second - np.outer(mean, mean), count, seed)
        if round_to is None:
            return rows
        values = np.asarray(round_to)
        return values[np.abs(rows[:, :, None] - values).argmin(axis=2)]

    def minimizers(self, tolerance: float = 1e-4) -> list[dict[str, float]]:
        """The points of a finite distribution with these moments, heaviest first, in floats.

        For the optimum of a tight relaxation they are the minimisers. The list is empty if no
        moment matrix has the rank of the one before it, to the relative `tolerance`.
        """
        names = self.variables
        with suppress(UnknownMoment):
            mean = np.array([*self.mean.values()], float)
            squares = np.array([self._moment((name, name)) for name in names], float)
            if (squares - mean**2 <= tolerance * (1 + squares)).all():
                return [dict(zip(names, mean.tolist(), strict=True))]
            for order in range(2, self.degree // 2 + 1):
                if self._count(order) > MOST_MONOMIALS:
                    break
                points = atoms_of(self._moment, names, self._monomials(order), tolerance)
                if len(points):
                    return [dict(zip(names, point, strict=True)) for point in points.tolist()]
        return []

    def __repr__(self) -> str:
        kind = "exact" if self.exact else "numerical"
        checked = ", checked by the kernel" if self.certificate else ""
        names = ", ".join(self.variables[:6]) + (", ..." if len(self.variables) > 6 else "")
        return f"<{kind} pseudo-expectation of degree {self.degree} in ({names}){checked}>"

    def _moment(self, monomial: Monomial) -> Number:
        value = self.moments.get(monomial)
        return self._apply(Poly({monomial: 1})) if value is None else value

    def _apply(self, poly: Poly) -> Number:
        if self.reduce is not None and not poly.terms.keys() <= self.moments.keys():
            poly = self.reduce(poly)
        number = fraction if self.exact else float
        total = Fraction() if self.exact else 0.0
        for monomial, c in poly.terms.items():
            if monomial not in self.moments:
                raise UnknownMoment(self._why_unknown(monomial))
            total += number(c) * self.moments[monomial]
        return total

    def _why_unknown(self, monomial: Monomial) -> str:
        if strangers := {*monomial} - {*self.variables}:
            return f"{min(strangers)} is not a variable of this pseudo-expectation"
        if len(monomial) > self.degree:
            return f"{Poly({monomial: 1})} is above the pseudo-expectation's degree {self.degree}"
        return f"the relaxation leaves the moment of {Poly({monomial: 1})} open"

    def _vanishes(self, poly: Poly) -> bool:
        """Whether Ẽ is zero on the polynomial, and on each multiple of it that Ẽ determines."""
        if not self._negligible(self._apply(poly)):
            return False
        for monomial in self.monomials(self.degree - poly.degree()):
            with suppress(UnknownMoment):
                if not self._negligible(self._apply(poly * Poly({monomial: 1}))):
                    return False
        return True

    def _negligible(self, value: Number, unit: float = 1.0) -> bool:
        return value == 0 if self.exact else abs(float(value)) <= _NUMERICAL_ZERO * unit

    def monomials(self, degree: int) -> list[Monomial]:
        """All up to the degree; or if those are very many, the listed ones and pure powers."""
        if self._count(degree) <= _MOST_MOMENTS:
            return self._monomials(degree)
        powers = ((name,) * n for name in self.variables for n in range(degree + 1))
        return [m for m in {**dict.fromkeys(powers), **self.moments} if len(m) <= degree]

    def _count(self, degree: int) -> int:
        return math.comb(len(self.variables) + degree, degree) if degree >= 0 else 0

    def _monomials(self, degree: int) -> list[Monomial]:
        sizes = range(degree + 1)
        return [m for size in sizes for m in combinations_with_replacement(self.variables, size)]
