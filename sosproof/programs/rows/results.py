"""What a per-row program returns: its best point with proved bounds, and a pseudo-expectation."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq

from sosproof.algebra.convert import to_poly
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.display import between
from sosproof.kernel.errors import InputError
from sosproof.kernel.numbers import fraction
from sosproof.kernel.poly import Monomial
from sosproof.programs.rows.bounding import Outcome
from sosproof.programs.rows.expressions import Expression
from sosproof.programs.rows.forms import Point, exact, substitution
from sosproof.programs.rows.structure import Structure
from sosproof.search.pseudo import PseudoExpectation, UnknownMoment


def _evaluate(
    structure: Structure, expression: Expression, of_monomial: Callable[[Monomial], fmpq]
) -> Any:
    """A linear functional of an expression: a float, or an array by row and then by entry."""
    by_row = any(entry.indices for entry in expression.entries)
    columns = [
        [
            float(sum((c * of_monomial(m) for m, c in poly.terms.items()), fmpq()))
            for poly in (structure.on_rows(entry) if by_row else [structure.data.expand(entry)])
        ]
        for entry in expression.entries
    ]
    values = np.array(columns).T.reshape((structure.count,) * by_row + expression.shape)
    return values if values.shape else float(values)


class _Moments(Mapping[Monomial, float]):
    """Ẽ of each monomial in w times a product of one row's Booleans, worked out when asked for.

    The solver's floats are moments in its own frame, and the change of frame is exact.
    """

    def __init__(
        self, structure: Structure, outward: np.ndarray, table: np.ndarray, degree: int
    ) -> None:
        self.structure, self._outward, self._table, self._degree = (
            structure,
            outward,
            table,
            degree,
        )

    @cached_property
    def _in_frame(self) -> dict[Monomial, np.ndarray]:
        change = substitution(self._outward, self._degree)
        return dict(zip(self.structure.monomials(len(change)), change, strict=True))

    def exact(self, monomial: Monomial) -> fmpq:
        places = {atom: self.structure.locate(atom) for atom in monomial}
        flags = {place for place in places.values() if place}
        row, *others = {row for row, _ in flags} or {0}
        shared = tuple(sorted(atom for atom in monomial if not places[atom]))
        if others or row >= len(self._table) or shared not in self._in_frame:
            raise KeyError(monomial)
        bits = sum(1 << bit for _, bit in flags)
        cases = self._table[row, np.arange(self.structure.cases) & bits == bits]
        return self._in_frame[shared] @ exact(cases).sum(axis=0)

    def __getitem__(self, monomial: Monomial) -> float:
        return float(self.exact(monomial))

    def __iter__(self) -> Iterator[Monomial]:
        yield from self._in_frame
        for row in range(self.structure.count):
            names = [f"{name}[{row}]" for name in self.structure.booleans]
            for bits in range(1, self.structure.cases):
                flags = [name for bit, name in enumerate(names) if bits >> bit & 1]
                yield from (tuple(sorted((*flags, *m))) for m in self._in_frame)

    def __len__(self) -> int:
        return len(self._in_frame) * (1 + self.structure.count * (self.structure.cases - 1))


@dataclass(frozen=True, eq=False, repr=False)
class RowPseudoExpectation(PseudoExpectation):
    """A numerical Ẽ on polynomials in the shared variables times the Booleans of one row.

    Besides text, such as `E("a[3] * w[0]**2")`, it takes the program's own expressions: `E(w)` is a
    vector, and `E(a)` has an entry for each row. `degree` counts the shared variables only.

    Attributes:
        ceiling: The τ for which Ẽ[(τ − objective)·q²] ≥ 0 was required.
    """

    moments: _Moments
    ceiling: Fraction = field(kw_only=True)

    @staticmethod
    def of(structure: Structure, outcome: Outcome) -> RowPseudoExpectation | None:
        """The solver's moments, if they satisfy the relaxation."""
        if outcome.moments is None or not outcome.feasible:
            return None
        relaxation = outcome.relaxation
        table, degree = relaxation.case_moments(outcome.moments), relaxation.degree
        moments = _Moments(structure, relaxation.frame.outward, table, degree)
        ceiling = fraction(relaxation.ceiling)
        return RowPseudoExpectation(moments, degree, reduce=structure.reduce, ceiling=ceiling)

    @staticmethod
    def at(structure: Structure, point: Point, degree: int) -> RowPseudoExpectation:
        """The true expectation that puts all its weight on one point."""
        table = np.eye(structure.cases)[point.cases, :, None]
        moments = _Moments(structure, point.shared[:, None], table, degree)
        ceiling = fraction(point.value)
        return RowPseudoExpectation(moments, degree, reduce=structure.reduce, ceiling=ceiling)

    def __call__(self, polynomial: Any) -> Any:
        """Ẽ of an expression of the program, or of text, a sympy expression or a `Poly`."""
        if not isinstance(polynomial, Expression):
            polynomial = Expression([to_poly(polynomial)])
        return _evaluate(self.moments.structure, polynomial, self._exact_moment)

    def _exact_moment(self, monomial: Monomial) -> fmpq:
        try:
            return self.moments.exact(monomial)
        except KeyError:
            raise UnknownMoment(self._why_unknown(monomial)) from None


@dataclass(frozen=True, eq=False)
class RowSolution:
    """The best point of a `RowProgram`, and what is proved about the minimum.

    Attributes:
        lower: A proved lower bound on the minimum, or None.
        upper: The objective at the point, or None if it meets the constraints only in floats.
        reason: Why the gap is not within `tol`. It is empty when it is.
        nodes: How many relaxations were solved.
        certificate: Proves both bounds; `verify` takes the program's arrays as its data.
        pseudo_expectation: That of the relaxation before any branching; None if time ran out first.
    """

    lower: Fraction | None
    upper: Fraction | None
    reason: str
    nodes: int
    certificate: Certificate | None = field(repr=False)
    pseudo_expectation: RowPseudoExpectation | None = field(repr=False)
    _structure: Structure = field(repr=False)
    _values: Mapping[str, fmpq] = field(repr=False)

    @property
    def optimal(self) -> bool:
        """Whether the point is proved to be within `tol` of the minimum."""
        return not self.reason

    @property
    def gap(self) -> float:
        """(upper − lower) / |upper|."""
        if self.lower is None or self.upper is None:
            return np.inf
        if self.upper == 0:
            return 0.0 if self.lower == 0 else np.inf
        return float((self.upper - self.lower) / abs(self.upper))

    def value(self, expression: Expression | float) -> Any:
        """An expression at the point. One that is about a row gives an array over the rows."""

        def of_monomial(monomial: Monomial) -> fmpq:
            if unknown := {*monomial} - self._values.keys():
                raise InputError(f"{min(unknown)} is not a variable of the program that was solved")
            return math.prod(map(self._values.__getitem__, monomial))

        return _evaluate(self._structure, Expression.of(expression), of_monomial)

    def __str__(self) -> str:
        return (
            f"{between(self.lower, 'minimum', self.upper)}\n{describe_gap(self.gap, self.reason)}"
        )


def describe_gap(gap: float, reason: str) -> str:
    """The line that follows a result's bounds."""
    size = f"gap {gap:.2%}" if gap < np.inf else "no relative gap is proved"
    return f"  {size}: {reason}" if reason else f"  {size}"
