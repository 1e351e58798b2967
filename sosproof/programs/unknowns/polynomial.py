"""Polynomials as users compute with them: arithmetic, calculus, and comparisons as relations."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any, cast

import numpy as np
from flint import fmpq

from sosproof.algebra.convert import Formula, to_poly, to_sympy
from sosproof.algebra.rewriting import graded, quotient, times
from sosproof.kernel.display import brief
from sosproof.kernel.errors import InputError
from sosproof.kernel.poly import Monomial, Poly
from sosproof.kernel.statement import Relation

Variables = Formula | Iterable[Formula]


@dataclass(frozen=True)
class Comparison:
    """`poly op 0`. An equation is true when its sides are the same polynomial."""

    poly: Poly
    op: str

    @property
    def relation(self) -> Relation:
        """The kernel's form."""
        return Relation(self.poly, self.op)

    def __bool__(self) -> bool:
        if self.op != "==":  # Python would silently drop half of `0 <= x <= 1`
            raise InputError(f"{self} is neither true nor false: give each comparison on its own")
        return not self.poly

    def __str__(self) -> str:
        return str(self.relation)


@dataclass(frozen=True, eq=False, repr=False)
class Polynomial:
    """A polynomial in variables and unknowns. It combines with numbers, text and sympy.

    `p >= q`, `p <= q` and `p == q` are comparisons, which `SOSProgram.require` takes.
    """

    poly: Poly
    _op_priority = 100.0  # so that sympy leaves mixed arithmetic to this class

    def diff(self, variable: Formula) -> Polynomial:
        """The partial derivative."""
        name = name_of(variable)
        pairs = ((quotient(m, (name,)), c * m.count(name)) for m, c in self.poly.terms.items())
        return Polynomial(Poly({m: c for m, c in pairs if m is not None}))

    def gradient(self, variables: Variables) -> np.ndarray:
        """The partial derivatives, as an array."""
        return np.array([self.diff(name) for name in names_of(variables)], object)

    def hessian(self, variables: Variables) -> np.ndarray:
        """The matrix of second derivatives."""
        names = names_of(variables)
        return np.array([first.gradient(names) for first in self.gradient(names)], object)

    def coefficients(self, variables: Variables) -> dict[Polynomial, Polynomial]:
        """The coefficient of each monomial in these variables. It may hold unknowns."""
        names = {*names_of(variables)}
        split: dict[Monomial, dict[Monomial, fmpq]] = {}
        for m, c in self.poly.terms.items():
            rest = tuple(atom for atom in m if atom not in names)
            split.setdefault(tuple(atom for atom in m if atom in names), {})[rest] = c
        return {
            Polynomial(Poly({m: 1})): Polynomial(Poly(split[m])) for m in sorted(split, key=graded)
        }

    def degree(self, variables: Variables) -> int:
        """The degree in these variables."""
        names = {*names_of(variables)}
        return max((sum(atom in names for atom in m) for m in self.poly.terms), default=0)

    def integrate(self, variable: Formula, low: Formula, high: Formula) -> Polynomial:
        """The integral over one variable."""
        name = name_of(variable)
        terms = {times(m, (name,)): c / (m.count(name) + 1) for m, c in self.poly.terms.items()}
        primitive = Polynomial(Poly(terms))
        return primitive.subs({name: high}) - primitive.subs({name: low})

    def subs(self, values: Mapping[Any, Formula]) -> Polynomial:
        """Replace variables by numbers or polynomials, all at once."""
        images = {name_of(variable): poly_of(value) for variable, value in values.items()}
        return Polynomial(self.poly.map(images.get))

    def as_expr(self) -> Any:
        """The same polynomial in sympy."""
        return to_sympy(self.poly)

    def __float__(self) -> float:
        if self.poly.value is None:
            raise InputError(f"{brief(self, 60)} is not a number: give its variables with subs")
        return float(self.poly.value)

    def __add__(self, other: Formula) -> Polynomial:
        return self._with(other, Poly.__add__)

    def __sub__(self, other: Formula) -> Polynomial:
        return self._with(other, Poly.__sub__)

    def __rsub__(self, other: Formula) -> Polynomial:
        return self._with(other, Poly.__rsub__)

    def __mul__(self, other: Formula) -> Polynomial:
        return self._with(other, Poly.__mul__)

    def _with(self, other: Formula, operation: Callable[[Poly, Poly], Poly]) -> Polynomial:
        if getattr(other, "ndim", 0):
            return cast(Polynomial, NotImplemented)  # an array then works entry by entry
        return Polynomial(operation(self.poly, poly_of(other)))

    def __truediv__(self, other: Formula) -> Polynomial:
        if not (divisor := poly_of(other).value):
            raise InputError(f"a polynomial can be divided only by a non-zero number, not {other}")
        return Polynomial(self.poly / divisor)

    def __pow__(self, exponent: int) -> Polynomial:
        if exponent != int(exponent):
            raise InputError(f"an exponent must be a whole number, not {exponent}")
        return Polynomial(self.poly ** int(exponent))

    def __neg__(self) -> Polynomial:
        return Polynomial(-self.poly)

    __radd__ = __add__
    __rmul__ = __mul__

    def __ge__(self, other: Formula) -> Comparison:
        return Comparison((self - other).poly, ">=")

    def __le__(self, other: Formula) -> Comparison:
        return Comparison(poly_of(other) - self.poly, ">=")

    def __gt__(self, other: Formula) -> Comparison:
        return Comparison((self - other).poly, ">")

    def __lt__(self, other: Formula) -> Comparison:
        return Comparison(poly_of(other) - self.poly, ">")

    def __eq__(self, other: Formula) -> Comparison:  # type: ignore[override]
        return NotImplemented if other is None else Comparison((self - other).poly, "==")

    def __repr__(self) -> str:
        return str(self.poly)

    def __hash__(self) -> int:
        return hash(self.poly)


def poly_of(formula: Formula) -> Poly:
    """Any formula as the kernel's polynomial."""
    if isinstance(formula, Polynomial):
        return formula.poly
    if isinstance(formula, np.ndarray):
        raise InputError("a matrix stands where one polynomial must: use its entries, or `@`")
    return Poly.of(formula) if isinstance(formula, Poly | Number | fmpq) else to_poly(formula)


def names_of(variables: Variables) -> list[str]:
    """The names in "x y z" or in a list of variables, or the name of one."""
    if isinstance(variables, str):
        variables = variables.replace(",", " ").split()
    return [*map(name_of, variables if isinstance(variables, Iterable) else [variables])]


def name_of(variable: Formula) -> str:
    """The name of a single variable."""
    match [*poly_of(variable).terms.items()]:
        case [((name,), coefficient)] if coefficient == 1:
            return name
    raise InputError(f"expected a single variable, not {variable}")
