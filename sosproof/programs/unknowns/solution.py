"""What solving an SoS program returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from flint import fmpq_mat

from sosproof.algebra.convert import Formula
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.display import brief
from sosproof.kernel.errors import InputError
from sosproof.kernel.numbers import fraction
from sosproof.kernel.poly import ONE, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.psd import Square
from sosproof.kernel.rules import Combine
from sosproof.programs.unknowns.constraint import Constraint
from sosproof.programs.unknowns.polynomial import Polynomial, poly_of
from sosproof.search.multipliers import multipliers_of
from sosproof.search.pseudo import PseudoExpectation

Status = Literal["optimal", "feasible", "unbounded", "infeasible", "undecided"]


@dataclass(frozen=True, eq=False)
class Solution:
    """Exact values of the unknowns. `solution[expression]` puts them into any expression.

    That the values meet every constraint is proved. That no better ones exist, or none at all,
    is the solver's verdict in floats.

    Attributes:
        status: "optimal" if `value` is within the tolerance of `estimate`; "feasible" for any other
            exact solution; "unbounded", also with a solution; "infeasible"; or "undecided".
        values: Each unknown by name: a `Fraction`, a `Polynomial`, or an array of them.
        value: The objective at these values.
        estimate: The optimum according to the solver.
        certificate: Of kind "all": one inequality for each constraint, with the values put in.
        reason: What went wrong, if anything.
    """

    status: Status
    values: Mapping[str, Fraction | Polynomial | np.ndarray] = field(default_factory=dict)
    value: Fraction | None = None
    estimate: float | None = None
    certificate: Certificate | None = field(default=None, repr=False)
    reason: str = ""
    _images: Mapping[str, Poly] = field(default_factory=dict, repr=False)
    _proofs: Mapping[Constraint, Step] = field(default_factory=dict, repr=False)
    _duals: Mapping[Constraint, Callable[[], tuple[float, PseudoExpectation | None]]] = field(
        default_factory=dict, repr=False
    )

    def __getitem__(self, expression: Formula) -> Any:
        """A `Fraction` if no variable is left, or else a `Polynomial`; arrays go by entry."""
        self._require_values()
        if isinstance(expression, np.ndarray | list | tuple):
            return np.frompyfunc(self.__getitem__, 1, 1)(np.array(expression, object))
        if isinstance(expression, str) and isinstance(self.values.get(expression), np.ndarray):
            return self.values[expression]
        poly = poly_of(expression).map(self._images.get)
        return Polynomial(poly) if poly.value is None else fraction(poly.value)

    def gram(self, constraint: Constraint) -> tuple[np.ndarray, np.ndarray]:
        """z and Q, in fractions, for which `z @ Q @ z` is the constraint's plain sum of squares."""
        step = self._proof(constraint)
        terms = [t for t in step.terms if not t.premises] if isinstance(step, Combine) else []
        squares = [t.square or Square((ONE,), fmpq_mat([[1]])) for t in terms]
        basis = [Polynomial(z) for square in squares for z in square.basis]
        matrix, start = np.full((len(basis), len(basis)), Fraction()), 0
        for term, square in zip(terms, squares, strict=True):
            span = slice(start, start := start + len(square.basis))
            rows = (square.gram * term.multiplier.value).tolist()
            matrix[span, span] = [[*map(fraction, row)] for row in rows]
        return np.array(basis, object), matrix

    def multipliers(self, constraint: Constraint) -> dict[tuple[str, ...], Polynomial]:
        """The multiplier of each product of hypotheses. The key () is the plain sum of squares."""
        found = multipliers_of(self._proof(constraint)) or {}
        return {key: Polynomial(poly) for key, poly in found.items()}

    def pseudo_expectation(self, constraint: Constraint) -> PseudoExpectation | None:
        """The numerical dual of a constraint that binds the objective, scaled to Ẽ[1] = 1."""
        return self._duals[constraint]()[1] if constraint in self._duals else None

    def dual(self, constraint: Constraint) -> float | None:
        """The Lagrange multiplier: the gain in the objective for each unit added to p in p ≥ 0."""
        return self._duals[constraint]()[0] if constraint in self._duals else None

    def _require_values(self) -> None:
        if self.certificate is None:
            raise InputError(f"there are no values, since the program is {self.status}")

    def _proof(self, constraint: Constraint) -> Step:
        self._require_values()
        if constraint not in self._proofs:
            raise InputError("expected a constraint that `require` returned before this solve")
        return self._proofs[constraint]

    def __str__(self) -> str:
        head = self.status if self.value is None else f"{self.status}: objective {self.value}"
        lines = [f"  {name} = {brief(_shown(value))}" for name, value in self.values.items()]
        return "\n".join([head, *lines, self.reason]).strip()


def _shown(value: object) -> str:
    return f"[{', '.join(map(_shown, value))}]" if isinstance(value, np.ndarray) else str(value)
