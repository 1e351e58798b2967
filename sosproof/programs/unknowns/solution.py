"""What solving an SoS program returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from sosproof.algebra.convert import Formula
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.display import brief
from sosproof.kernel.errors import InputError
from sosproof.kernel.numbers import fraction
from sosproof.kernel.poly import Poly
from sosproof.programs.unknowns.constraint import Constraint
from sosproof.programs.unknowns.polynomial import Polynomial, poly_of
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
        values: Each unknown by name: a `Fraction` or a `Polynomial`.
        value: The objective at these values.
        estimate: The optimum according to the solver.
        certificate: Of kind "all": one inequality for each constraint, with the values put in.
        reason: What went wrong, if anything.
    """

    status: Status
    values: Mapping[str, Fraction | Polynomial] = field(default_factory=dict)
    value: Fraction | None = None
    estimate: float | None = None
    certificate: Certificate | None = field(default=None, repr=False)
    reason: str = ""
    _images: Mapping[str, Poly] = field(default_factory=dict, repr=False)
    _duals: Mapping[Constraint, Callable[[], PseudoExpectation | None]] = field(
        default_factory=dict, repr=False
    )

    def __getitem__(self, expression: Formula) -> Fraction | Polynomial:
        """A `Fraction` if no variable is left, and otherwise a `Polynomial`."""
        if self.certificate is None:
            raise InputError(f"there are no values, since the program is {self.status}")
        poly = poly_of(expression).map(self._images.get)
        return Polynomial(poly) if poly.value is None else fraction(poly.value)

    def pseudo_expectation(self, constraint: Constraint) -> PseudoExpectation | None:
        """The numerical dual of a constraint that binds the objective, scaled to Ẽ[1] = 1."""
        return self._duals[constraint]() if constraint in self._duals else None

    def __str__(self) -> str:
        head = self.status if self.value is None else f"{self.status}: objective {self.value}"
        lines = [f"  {name} = {brief(value)}" for name, value in self.values.items()]
        return "\n".join([head, *lines, self.reason]).strip()
