"""Terms and claims. Each keeps the form in which it was written beside its polynomial."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, NoReturn

from sosproof.kernel import sums
from sosproof.kernel.atoms import ROWS
from sosproof.kernel.builder import compare
from sosproof.kernel.errors import InputError
from sosproof.kernel.numbers import rational
from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import Relation
from sosproof.logic import notation
from sosproof.logic.errors import ScriptError

if TYPE_CHECKING:
    from sosproof.logic.context import Context

type Operand = Expr | int | float | Fraction
_OPPOSITE = {"<=": ">", "<": ">=", ">=": "<", ">": "<=", "==": "!=", "!=": "=="}
_MOST_ORDER = 100
_MIRRORED = {"<=": ">=", "<": ">", ">=": "<=", ">": "<", "==": "==", "!=": "!="}


def total(p: Poly, indices: tuple[str, ...]) -> Poly:
    """p averaged over each of these row indices, and summed over each of the others."""
    return reduce(sums.total, indices, p)


class Expr:
    """A scalar, a vector or a family over the rows, according to its free indices.

    Attributes:
        op: How it was formed from `parts`. A "symbol" has its name as `detail`. A "root" has a
            base and a fractional exponent as its parts.
        indices: Its free indices.
        short: Its polynomial, in which each name given by `Script.let` is a symbol.
    """

    __array_ufunc__ = None
    __iter__ = None
    __hash__ = object.__hash__

    def __init__(
        self, context: Context, op: str, parts: tuple[Expr, ...] = (), detail: Any = None
    ) -> None:
        self.context, self.op, self.parts, self.detail = context, op, parts, detail
        self.short: Poly = self._polynomial([part.short for part in parts])
        self.indices: frozenset[str] = frozenset().union(*(part.indices for part in parts))
        if op == "symbol":
            self.indices = frozenset(detail.indices)
        elif op in ("sum", "dot"):
            self.indices -= {*detail}
        elif op == "at":
            self.indices = frozenset(detail.get(index, index) for index in self.indices)

    def _polynomial(self, parts: list[Poly]) -> Poly:
        match self.op:
            case "number":
                return Poly.of(self.detail)
            case "symbol":
                return Poly.var(str(self.detail))
            case "root" | "inverse":
                return self.detail
            case "+":
                return Poly.sum(parts)
            case "-":
                return -parts[0]
            case "**":
                return parts[0] ** self.detail
            case "at":
                return sums.reindex(parts[0], self.detail)
        return total(Poly.product(parts), self.detail or ())

    @cached_property
    def poly(self) -> Poly:
        """The polynomial that the kernel sees."""
        return self.context.unfold(self.short)

    @property
    def degree(self) -> int:
        """The degree in the program's variables."""
        return self.context.checker.degree(self.poly)

    @property
    def coordinates(self) -> tuple[str, ...]:
        """The free indices that are not of the rows, in order."""
        return tuple(sorted(index for index in self.indices if index[0] != ROWS))

    @property
    def name(self) -> str:
        """The name of a declared symbol."""
        if self.op != "symbol" or self.detail.name not in self.context.symbols:
            raise ScriptError(f"{self} is not a declared parameter, datum or variable")
        return self.detail.name

    def like(self, value: object) -> Expr:
        """A number, or a term of the same script, as a term."""
        return term(self.context, value)

    def _form(self, op: str, *others: object, detail: Any = None) -> Expr:
        flat = self.parts if op == self.op and op in ("+", "*") else (self,)
        return Expr(self.context, op, (*flat, *map(self.like, others)), detail)

    def __add__(self, other: Operand) -> Expr:
        return self._form("+", other)

    def __radd__(self, other: Operand) -> Expr:
        return self if type(other) is int and other == 0 else self.like(other) + self

    def __neg__(self) -> Expr:
        return self._form("-")

    def __pos__(self) -> Expr:
        return self

    def __sub__(self, other: Operand) -> Expr:
        return self + -self.like(other)

    def __rsub__(self, other: Operand) -> Expr:
        return self.like(other) - self

    def __mul__(self, other: Operand) -> Expr:
        return NotImplemented if hasattr(other, "claim") else self._form("*", other)

    def __rmul__(self, other: Operand) -> Expr:
        return self if type(other) is int and other == 1 else self.like(other) * self

    def __truediv__(self, other: Operand) -> Expr:
        return self * self.context.inverse(self.like(other))

    def __rtruediv__(self, other: Operand) -> Expr:
        return self.like(other) / self

    def __pow__(self, exponent: Operand) -> Expr:
        power = self.like(exponent).poly.value
        if power is None or power.q > _MOST_ORDER:
            raise ScriptError(
                f"{self} cannot be raised to the power {exponent}. An exponent is a whole number "
                f"or a fraction with a denominator of at most {_MOST_ORDER}"
            )
        if power < 0:
            return 1 / self**-power
        if power.q == 1:
            return self if power == 1 else self._form("**", detail=int(power))
        # One prime at a time, so that the fourth root is known to be the root of the square root.
        order = next(n for n in range(2, _MOST_ORDER) if power.q % n == 0)
        value = self.context.root(self, order=order) ** (order * power)
        return self._form("root", power, detail=value.short)

    def __xor__(self, exponent: object) -> NoReturn:
        raise ScriptError(f"^ is not a power in Python: write ({self})**{exponent}")

    def __matmul__(self, other: Expr) -> Expr:
        theirs = self.like(other).coordinates
        if not (coordinates := tuple(index for index in self.coordinates if index in theirs)):
            raise ScriptError(
                f"{self} and {other} are not vectors over one index, such as w[k] and x[i,k]"
            )
        return self._form("dot", other, detail=coordinates)

    def __getitem__(self, indices: str | tuple[str, ...]) -> Expr:
        return self.renamed(renaming(self.indices, indices))

    def renamed(self, names: Mapping[str, str]) -> Expr:
        """The term with some free indices replaced."""
        return self._form("at", detail=dict(names))

    def replaced(self, values: Mapping[str, Expr]) -> Expr:
        """The term with some symbols replaced."""
        if self.op == "symbol":
            named = self.context.lets.get(self.detail.name)
            if named is not None and not named.poly.symbols.isdisjoint(values):
                return named.replaced(values)
            return values.get(self.detail.name, self)
        if self.op in ("number", "root", "inverse"):
            return self
        parts = tuple(part.replaced(values) for part in self.parts)
        return Expr(self.context, self.op, parts, self.detail)

    def __le__(self, other: Operand) -> Claim:
        return Claim(self, "<=", self.like(other))

    def __lt__(self, other: Operand) -> Claim:
        return Claim(self, "<", self.like(other))

    def __ge__(self, other: Operand) -> Claim:
        return Claim(self, ">=", self.like(other))

    def __gt__(self, other: Operand) -> Claim:
        return Claim(self, ">", self.like(other))

    def __eq__(self, other: Operand) -> Claim:  # type: ignore[override]
        return Claim(self, "==", self.like(other))

    def __ne__(self, other: Operand) -> Claim:  # type: ignore[override]
        return Claim(self, "!=", self.like(other))

    def __abs__(self) -> NoReturn:
        raise ScriptError(
            f"|{self}| is not a polynomial. Bound its square, or bound it on both sides"
        )

    def __float__(self) -> NoReturn:
        raise ScriptError(
            f"{self} is not a number. For the square root of a parameter use sosproof.logic.sqrt; "
            "for that of a program variable, square both sides of the claim"
        )

    def __array_function__(self, function: Any, *_: object) -> NoReturn:
        raise ScriptError(
            f"numpy.{function.__name__} takes no terms: use dot, E and Sum of sosproof.logic"
        )

    def __repr__(self) -> str:
        return notation.TEXT.term(self)

    def _repr_latex_(self) -> str:
        return f"${notation.LATEX.term(self)}$"


@dataclass(frozen=True, eq=False, repr=False)
class Claim:
    """A comparison of two terms. It holds for every value of its free indices, or is not proved."""

    left: Expr
    op: str
    right: Expr

    @property
    def context(self) -> Context:
        """The script's symbols and axioms."""
        return self.left.context

    @property
    def indices(self) -> frozenset[str]:
        """The free indices."""
        return self.left.indices | self.right.indices

    @cached_property
    def relation(self) -> Relation:
        """What the kernel sees."""
        return compare(self.left.poly, self.op, self.right.poly)

    @property
    def short(self) -> Relation:
        """`relation`, in which each name given by `Script.let` is a symbol."""
        return compare(self.left.short, self.op, self.right.short)

    @property
    def gap(self) -> Expr:
        """The larger side less the smaller."""
        large, small = (self.right, self.left) if "<" in self.op else (self.left, self.right)
        return large - small if small.short else large

    @property
    def mirrored(self) -> Claim:
        """The claim with its sides exchanged."""
        return Claim(self.right, _MIRRORED[self.op], self.left)

    @property
    def opposite(self) -> Claim:
        """What holds where the claim does not."""
        return replace(self, op=_OPPOSITE[self.op])

    def map(self, change: Any) -> Claim:
        """The claim with `change` applied to each side."""
        return replace(self, left=change(self.left), right=change(self.right))

    def __bool__(self) -> NoReturn:
        raise ScriptError(
            f"{self} is a claim, and has no truth value in Python. Write a <= b <= c as two "
            "claims, prove a claim with `have`, and state max or min by their bounds"
        )

    def __repr__(self) -> str:
        return notation.TEXT.claim(self)

    def _repr_latex_(self) -> str:
        return f"${notation.LATEX.claim(self)}$"


def term(context: Context, value: object) -> Expr:
    """A number, or a term of this script, as a term. The floats 0.1 and 1/3 mean 1/10 and ⅓."""
    if isinstance(value, Expr):
        if value.context is not context:
            raise ScriptError(f"{value} belongs to another script")
        return value
    if hasattr(value, "context"):
        raise ScriptError(f"expected a term, and {value!r:.200} is a claim or a fact")
    try:
        number = rational(value, "an operand that is not a term")
    except InputError as error:
        raise ScriptError(str(error)) from None
    if isinstance(value, float) and float(f"{value:.14g}") != value:
        number = number.limit_denominator(10**4)
        if not math.isclose(number, value, rel_tol=2e-15):
            raise ScriptError(
                f"{value} is a rounded float. Compute with Fraction or with S.number, as in "
                f'sqrt(S.number(3)), or write S.number("{value}") for those very digits'
            )
    return Expr(context, "number", detail=number)


def renaming(free: frozenset[str], indices: str | tuple[str, ...]) -> dict[str, str]:
    """Pairs the new indices of each sort with the free ones of that sort, taken in order."""
    new = indices if isinstance(indices, tuple) else (indices,)
    names: dict[str, str] = {}
    for sort in {index[0] for index in map(notation.index, new)}:
        old = sorted(index for index in free if index[0] == sort)
        given = [index for index in new if index[0] == sort]
        if old and len(old) != len(given):
            raise ScriptError(f"give one index for each of {', '.join(old)}")
        names.update(zip(old, given, strict=False))
    return names
