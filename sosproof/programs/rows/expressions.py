"""The formulas of a per-row program: kernel polynomials with Python's operators and comparisons."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partialmethod
from numbers import Integral
from typing import Any

import numpy as np

from sosproof.kernel import sums
from sosproof.kernel.builder import compare
from sosproof.kernel.errors import InputError
from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import Relation

Operation = Callable[[Poly, Poly], Poly]


@dataclass(frozen=True)
class Comparison:
    """What `==`, `<=` and `>=` give: one relation, or one for each entry of a vector."""

    relations: tuple[Relation, ...]

    def __bool__(self) -> bool:
        raise InputError(
            "a comparison of a program's expressions has no truth value; "
            "state 0 <= w <= 1 as the two constraints 0 <= w and w <= 1"
        )


def _divide(left: Poly, right: Poly) -> Poly:
    if not right.value:
        raise InputError(f"cannot divide by {right}: a divisor must be a non-zero number")
    return left / right.value


def _power(base: Poly, exponent: Poly) -> Poly:
    if (value := exponent.value) is None or value.q != 1 or value < 0:
        raise InputError(f"the formula is not polynomial: it has the exponent {exponent}")
    return base ** int(value.p)


class Expression:
    """A polynomial in a program's variables and data, or a vector of such polynomials.

    It takes `+`, `-`, `*`, `/` and `**` entry by entry, `@` for an inner product, indices and
    slices, and `==`, `<=` and `>=` to make a constraint. One that holds a row's data or a row
    variable stands for every row at once.
    """

    __array_ufunc__ = None  # so that `array - expression` comes here

    def __init__(
        self, entries: list[Poly], shape: tuple[int, ...] = (), generic: Poly | None = None
    ) -> None:
        self.entries, self.shape = entries, shape
        # Entry k of a vector, for a symbolic k. It keeps the statement short for wide data.
        self.generic = generic if shape else entries[0]

    @staticmethod
    def of(value: Any) -> Expression:
        """An expression as it is, or a number or a sequence as an expression."""
        if isinstance(value, Expression):
            return value
        if not isinstance(value, list | tuple | np.ndarray):
            return Expression([Poly.of(value)])
        if isinstance(value, np.ndarray) and not value.ndim:
            return Expression.of(value.item())
        return Expression([Expression.of(entry).poly for entry in value], (len(value),))

    @property
    def poly(self) -> Poly:
        """The polynomial, unless this is a vector."""
        if self.shape:
            raise InputError(
                f"expected one number, not a vector of {len(self)}; use @, .sum() or an index"
            )
        return self.entries[0]

    def sum(self) -> Expression:
        """The sum of a vector's entries."""
        columns = self.generic.indices - {"i"} if self.shape and self.generic else ()
        if self.generic is not None and len(columns) == 1:
            return Expression([sums.total(self.generic, *columns)])
        return Expression([Poly.sum(self.entries)])

    def map(self, change: Callable[[Poly], Poly]) -> Expression:
        """The expression with `change` applied to each entry."""
        generic = change(self.generic) if self.shape and self.generic is not None else None
        return Expression([change(entry) for entry in self.entries], self.shape, generic)

    def _pairs(self, other: Expression) -> Iterator[tuple[Poly, Poly]]:
        if self.shape and other.shape and self.shape != other.shape:
            raise InputError(
                f"vectors of {len(self)} and {len(other)} entries do not fit together; "
                "an array with one entry for each row is passed to RowProgram as data"
            )
        for k in range(max(len(self.entries), len(other.entries))):
            yield self.entries[k % len(self.entries)], other.entries[k % len(other.entries)]

    def _apply(self, operation: Operation, value: Any) -> Expression:
        other = Expression.of(value)
        entries = [operation(left, right) for left, right in self._pairs(other)]
        shape, generic = self.shape or other.shape, None
        if shape and self.generic is not None and other.generic is not None:
            generic = operation(self.generic, other.generic)
        return Expression(entries, shape, generic)

    def _reflect(self, operation: Operation, value: Any) -> Expression:
        return Expression.of(value)._apply(operation, self)

    def _compare(self, op: str, value: Any) -> Comparison:
        if op not in ("==", "<=", ">="):
            raise InputError(f"a constraint of a program takes ==, <= or >=, not {op}")
        pairs = self._pairs(Expression.of(value))
        return Comparison(tuple(compare(left, op, right) for left, right in pairs))

    __add__ = __radd__ = partialmethod(_apply, operator.add)
    __mul__ = __rmul__ = partialmethod(_apply, operator.mul)
    __sub__, __rsub__ = partialmethod(_apply, operator.sub), partialmethod(_reflect, operator.sub)
    __truediv__, __rtruediv__ = partialmethod(_apply, _divide), partialmethod(_reflect, _divide)
    __pow__, __rpow__ = partialmethod(_apply, _power), partialmethod(_reflect, _power)
    __le__, __lt__ = partialmethod(_compare, "<="), partialmethod(_compare, "<")
    __ge__, __gt__ = partialmethod(_compare, ">="), partialmethod(_compare, ">")
    __eq__ = partialmethod(_compare, "==")  # type: ignore[assignment]
    __ne__ = partialmethod(_compare, "!=")  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]

    def __neg__(self) -> Expression:
        return self.map(operator.neg)

    def __abs__(self) -> Expression:
        raise InputError(
            "abs is not polynomial: take a Boolean row variable s, "
            "require (2*s - 1)*r >= 0, and write (2*s - 1)*r for abs(r)"
        )

    def __matmul__(self, value: Any) -> Expression:
        other = Expression.of(value)
        if not (self.shape and other.shape):
            raise InputError("@ takes two vectors; multiply by a scalar with *")
        return self._apply(operator.mul, other).sum()

    __rmatmul__ = __matmul__

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar expression has no entries")
        return self.shape[0]

    def __getitem__(self, index: int | slice) -> Expression:
        if not self.shape or not isinstance(index, Integral | slice):
            raise InputError(
                "only a vector takes an index, and just one: an expression stands for every row, "
                "so x[0] is column 0; to single out rows, pass a column of 0 and 1 as data"
            )
        if not isinstance(index, slice):
            return Expression([self.entries[index]])
        if not (entries := self.entries[index]):
            raise InputError("the slice is empty")
        return Expression(entries, (len(entries),))

    def __repr__(self) -> str:
        return repr(self.entries if self.shape else self.poly)
