"""The answer of `prove`."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Literal

from sosproof.kernel.certificate import Certificate
from sosproof.kernel.statement import Statement

if TYPE_CHECKING:
    from sosproof.search.pseudo import PseudoExpectation


@dataclass(frozen=True, repr=False)
class Result:
    """What became of a claim. It is true in an `if` only when the claim is proved.

    Attributes:
        statement: The claim and hypotheses, as they were read.
        reason: The verdict in words. When undecided: what was tried, and what to try next.
        certificate: The proof, which the kernel has accepted.
        refutation: The counterexample as a certificate, which the kernel has accepted.
        pseudo_expectation: With `degree=k`, an exact witness that no proof of that degree exists.
    """

    statement: Statement
    reason: str
    certificate: Certificate | None = None
    refutation: Certificate | None = None
    pseudo_expectation: PseudoExpectation | None = None

    @property
    def status(self) -> Literal["proved", "refuted", "undecided"]:
        """The verdict, which follows from the certificates that the result holds."""
        if self.certificate is not None:
            return "proved"
        return "undecided" if self.refutation is None else "refuted"

    @property
    def counterexample(self) -> dict[str, Fraction] | None:
        """When refuted, a point at which the hypotheses hold and the claim fails."""
        return None if self.refutation is None else dict(self.refutation.verified.parameters)

    def __bool__(self) -> bool:
        return self.certificate is not None

    def __str__(self) -> str:
        return f"{self.status}: {self.statement}\n{self.reason}"

    __repr__ = __str__
