"""A per-row program as arrays of exact coefficients.

A row's Boolean variables take finitely many values, its *cases*: bit j of a case is the value of
family j. Once every row has a case, each polynomial of the program is a polynomial in the shared
variables w alone. Such a polynomial is a vector of coefficients, in the order of `monomials`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from flint import fmpq, fmpq_mat

Monomial = tuple[int, ...]

_HUGE = 1e280


@cache
def monomials(variables: int, degree: int) -> dict[Monomial, int]:
    """Each monomial's position. Lower degrees come first, so a shorter vector is a prefix."""
    listed = (
        monomial
        for d in range(degree + 1)
        for monomial in combinations_with_replacement(range(variables), d)
    )
    return {monomial: position for position, monomial in enumerate(listed)}


def dimension(variables: int, degree: int) -> int:
    """How many monomials have at most this degree."""
    return comb(variables + degree, variables)


@cache
def products(variables: int, left: int, right: int) -> np.ndarray:
    """The position of m·n, for m of degree at most `left` and n of degree at most `right`."""
    positions = monomials(variables, left + right)
    return np.array(
        [
            [positions[tuple(sorted(m + n))] for n in monomials(variables, right)]
            for m in monomials(variables, left)
        ]
    )


def powers(point: np.ndarray, degree: int) -> np.ndarray:
    """Every monomial's value at a point, of floats or of exact numbers."""
    return np.append(point, 1)[_factors(len(point), degree)].prod(axis=1)


@cache
def _factors(variables: int, degree: int) -> np.ndarray:
    """Each monomial's variables, padded with the index after the last."""
    padded = [m + (variables,) * (degree - len(m)) for m in monomials(variables, degree)]
    return np.array(padded, dtype=int)


def derivatives(vectors: np.ndarray, variables: int, degree: int) -> np.ndarray:
    """The partial derivatives of polynomials, with the variable as the last axis but one."""
    if degree == 0:
        return np.repeat(0 * vectors[..., None, :], variables, axis=-2)
    lower = monomials(variables, degree - 1)
    exponents = np.array([[m.count(j) + 1 for m in lower] for j in range(variables)])
    return vectors[..., products(variables, 1, degree - 1)[1:]] * exponents


def substitution(affine: np.ndarray, degree: int) -> np.ndarray:
    """The matrix S with f(affine·(1, u)) = (f·S)(u), for coefficient vectors f."""
    old, new = len(affine), affine.shape[1] - 1
    positions = monomials(old, degree)
    change = zeros(len(positions), dimension(new, degree))
    change[0, 0] = fmpq(1)
    for monomial, position in list(positions.items())[1:]:
        table = products(new, 1, degree - 1)
        rest = change[positions[monomial[1:]], : table.shape[1]]
        np.add.at(change[position], table, np.outer(affine[monomial[0]], rest))
    return change


def zeros(*shape: int) -> np.ndarray:
    return np.full(shape, fmpq(0), dtype=object)


def matrix(values: np.ndarray) -> fmpq_mat:
    """A table of rationals in flint's own type, whose products and inverses are fast."""
    return fmpq_mat(*values.shape, values.ravel().tolist())


def array(values: fmpq_mat) -> np.ndarray:
    """The inverse of `matrix`."""
    return np.fromiter(values.entries(), object).reshape(values.nrows(), values.ncols())


def exact(values: np.ndarray) -> np.ndarray:
    """Floats as the rationals that they are."""
    return np.frompyfunc(lambda value: fmpq(*float(value).as_integer_ratio()), 1, 1)(values)


def approximate(values: np.ndarray) -> np.ndarray:
    """Rationals as floats. Those that are too large are clipped to what can be summed."""
    try:
        return np.clip(values.astype(float), -_HUGE, _HUGE)
    except OverflowError:  # comparing rationals is slow, so it is the exception
        return np.clip(values, -fmpq(int(_HUGE)), fmpq(int(_HUGE))).astype(float)


def exponent(value: fmpq) -> int:
    """log₂|value| to within 1, for numbers of any size."""
    return value.p.bit_length() - value.q.bit_length()


def reciprocal_scale(value: fmpq) -> fmpq:
    """A power of two near 1/|value|, or 1 for 0. Scaling by it adds no digits."""
    return fmpq(2) ** -exponent(value) if value else fmpq(1)


def typical_scale(rows: Iterable[np.ndarray]) -> fmpq:
    """The reciprocal scale of the median row, among those that are not zero."""
    sizes = sorted(size for row in rows if (size := abs(row).max()))
    return reciprocal_scale(sizes[len(sizes) // 2]) if sizes else fmpq(1)


@dataclass(frozen=True, eq=False)
class Form:
    """The polynomial shared(w) + Σᵢ rows[i, case of row i](w), of `degree` in `variables`."""

    shared: np.ndarray
    rows: np.ndarray
    variables: int
    degree: int

    def at(self, cases: np.ndarray) -> np.ndarray:
        """The polynomial in w that is left when each row has its case."""
        return self.shared + self.rows[np.arange(len(cases)), cases].sum(axis=0)

    def least(self) -> fmpq:
        """The least value over all cases at w = 0."""
        return self.shared[0] + self.rows[..., 0].min(axis=1).sum()

    def rebased(self) -> Form:
        """The same polynomial, with nothing in each row's case that grows least with w.

        Expanded, (1 − a)·r² has r² in the shared part and −r² in one case. This undoes that.
        """
        positions = monomials(self.variables, self.degree)
        top = [positions[(j,) * self.degree] for j in range(self.variables)]
        flattest = self.rows[..., top].sum(axis=2).argmin(axis=1)
        base = self.rows[np.arange(len(flattest)), flattest]
        return Form(self.at(flattest), self.rows - base[:, None], self.variables, self.degree)

    def substitute(self, affine: np.ndarray) -> Form:
        """The same form in u, where w = affine·(1, u)."""
        change = substitution(affine, self.degree)
        rows = zeros(*self.rows.shape[:2], change.shape[1])
        present = self.rows.astype(bool).any(axis=2)
        moved = array(matrix(np.vstack([self.shared, self.rows[present]])) * matrix(change))
        rows[present] = moved[1:]
        return Form(moved[0], rows, affine.shape[1] - 1, self.degree)


@dataclass(frozen=True, eq=False)
class Constraint:
    """form ≥ 0, or form = 0. When `per_row`, that is asked of each rows[i, case] alone."""

    form: Form
    per_row: bool
    equality: bool

    @property
    def signs(self) -> tuple[int, ...]:
        """The signs s for which s·form ≥ 0."""
        return (1, -1) if self.equality else (1,)

    def violated(self, values: np.ndarray) -> np.ndarray:
        return values != 0 if self.equality else values < 0

    @cached_property
    def excluded(self) -> np.ndarray:
        """The mask of rows and cases in which this constraint fails whatever w is."""
        rows = self.form.rows
        return self.per_row & ~rows[..., 1:].astype(bool).any(axis=2) & self.violated(rows[..., 0])


@dataclass(frozen=True, eq=False)
class Model:
    """Minimise `objective` over w and the rows' cases, subject to `constraints`."""

    objective: Form
    constraints: tuple[Constraint, ...]
    floor: Form | None = None  # at most the objective, and constant in w
    branch: np.ndarray | None = None  # the mask of the cases that a branch has left

    @property
    def forms(self) -> list[Form]:
        return [self.objective, *(constraint.form for constraint in self.constraints)]

    @property
    def variables(self) -> int:
        return self.objective.variables

    def allowed(self) -> np.ndarray:
        """The mask of the cases that each row can take."""
        mask = np.ones(self.objective.rows.shape[:2], dtype=bool)
        if self.branch is not None:
            mask &= self.branch
        for constraint in self.constraints:
            mask &= ~constraint.excluded
        return mask

    def substitute(self, affine: np.ndarray) -> Model:
        return Model(
            self.objective.substitute(affine),
            tuple(
                Constraint(c.form.substitute(affine), c.per_row, c.equality)
                for c in self.constraints
            ),
            self.floor and self.floor.substitute(affine),
            self.branch,
        )


@dataclass(frozen=True, eq=False)
class Point:
    """Exact values of w, a case for each row, and the objective there."""

    shared: np.ndarray
    cases: np.ndarray
    value: fmpq
    feasible: bool = True  # False when the constraints hold only to rounding error
