"""What `minimize` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Literal

from sosproof.kernel.certificate import Certificate
from sosproof.kernel.display import between, brief
from sosproof.kernel.kinds import Minimum
from sosproof.search.multipliers import Multipliers, multipliers_of
from sosproof.search.pseudo import PseudoExpectation

Status = Literal["exact", "tight", "bounded", "infeasible", "undecided"]


@dataclass(frozen=True, eq=False)
class Optimum:
    """Proved bounds on an infimum.

    Attributes:
        status: "exact" if the bounds are equal; "tight" if they agree to the tolerance; "bounded"
            if there is a lower bound but a gap remains; "infeasible" if the hypotheses are proved
            to contradict each other; "undecided" if there is no lower bound.
        lower: A proved lower bound, or None.
        upper: A proved upper bound, or None. It is the value at `point`, if there is one.
        point: A rational point that satisfies the hypotheses exactly. None if there is none near
            the minimiser; `upper` then comes from a tiny box that holds an irrational one.
        minimizers: The points found that are optimal to the tolerance, in floats.
        certificate: Proves both bounds, or the infeasibility.
        reason: Why the bounds are not closer, and what to try.
    """

    status: Status
    lower: Fraction | None = None
    upper: Fraction | None = None
    point: dict[str, Fraction] | None = None
    minimizers: tuple[dict[str, float], ...] = ()
    certificate: Certificate | None = field(default=None, repr=False)
    reason: str = ""
    _dual: Callable[[], PseudoExpectation | None] | None = field(default=None, repr=False)

    @cached_property
    def pseudo_expectation(self) -> PseudoExpectation | None:
        """The numerical optimum of the best relaxation that was solved."""
        return None if self._dual is None else self._dual()

    @cached_property
    def multipliers(self) -> Multipliers | None:
        """objective − lower as a sum: the multiplier of each product of hypotheses.

        The key () is the plain sum of squares. None if the proof is not one identity.
        """
        content = self.certificate and self.certificate.content
        if not isinstance(content, Minimum) or not content.proofs:
            return None
        return multipliers_of(content.proofs[-1])

    def __str__(self) -> str:
        if self.status == "infeasible":
            return "infeasible: the hypotheses contradict each other"
        bounds = between(self.lower, "minimum", self.upper)
        text = f"minimum = {self.lower}" if self.status == "exact" else f"{self.status}: {bounds}"
        if where := self.point or next(iter(self.minimizers), None):
            shown = ", ".join(f"{name} = {_short(value)}" for name, value in where.items())
            text += f" {'at' if self.point else 'near'} {brief(shown, 120)}"
        return f"{text}\n{self.reason}".strip()


def _short(value: Fraction | float) -> str:
    simple = isinstance(value, Fraction) and value.denominator < 10**4
    return str(value) if simple else f"{float(value):.9g}..."
