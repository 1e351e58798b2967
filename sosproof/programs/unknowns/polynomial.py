"""Polynomials as users compute with them: arithmetic, calculus, and comparisons as relations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any

from flint import fmpq

from sosproof.algebra.convert import Formula, to_poly, to_sympy
from sosproof.algebra.rewriting import quotient, times
from sosproof.kernel.errors import InputError
from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import Relation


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

    def __add__(self, other: Formula) -> Polynomial:
        return Polynomial(self.poly + poly_of(other))

    def __sub__(self, other: Formula) -> Polynomial:
        return Polynomial(self.poly - poly_of(other))

    def __rsub__(self, other: Formula) -> Polynomial:
        return Polynomial(poly_of(other) - self.poly)

    def __mul__(self, other: Formula) -> Polynomial:
        if getattr(other, "ndim", 0):
            return NotImplemented  # an array multiplies entry by entry
        return Polynomial(self.poly * poly_of(other))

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
    return Poly.of(formula) if isinstance(formula, Poly | Number | fmpq) else to_poly(formula)


def name_of(variable: Formula) -> str:
    """The name of a single variable."""
    match [*poly_of(variable).terms.items()]:
        case [((name,), coefficient)] if coefficient == 1:
            return name
    raise InputError(f"expected a single variable, not {variable}")
