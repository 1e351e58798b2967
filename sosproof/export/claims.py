"""Reading a certificate: its parts, their statements and proofs, and the terms of a step."""

from collections.abc import Sequence
from typing import Any

from sosproof.kernel.certificate import Certificate
from sosproof.kernel.errors import InputError
from sosproof.kernel.kinds import All, Inequality, Minimum
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Checker, Step
from sosproof.kernel.rules import Combine, Term
from sosproof.kernel.statement import Statement
from sosproof.kernel.verified import Content


def certificate_of(subject: Any) -> Certificate:
    """A certificate itself, or the one that a result or a proof script holds."""
    if isinstance(subject, Certificate):
        return subject
    for holder in (subject, getattr(subject, "pseudo_expectation", None)):
        for name in ("certificate", "refutation"):
            if isinstance(found := getattr(holder, name, None), Certificate):
                return found
    raise InputError(f"there is no certificate to export in this {type(subject).__name__}")


def parts_of(content: Content) -> Sequence[Content]:
    """The members of a collection, or the one certificate."""
    return content.parts if isinstance(content, All) else [content]


def proved_by(content: Content) -> tuple[Statement, Sequence[Step]] | None:
    """A statement with a proof of each of its goals, for the kinds that consist of those."""
    if isinstance(content, Inequality):
        return content.statement, content.proofs
    if isinstance(content, Minimum) and content.lower is not None:
        return content.claim, content.proofs
    return None


def term_value(term: Term, checker: Checker, without: int | None = None) -> Poly:
    """The polynomial that a term stands for, leaving out the premise numbered `without`."""
    relations = (checker(step).relation for n, step in enumerate(term.premises) if n != without)
    factors = [r.poly**2 if r.op == "!=" else r.poly for r in relations]
    squares = [] if term.square is None else [term.square.expand()]
    return Poly.product([term.multiplier, *factors, *squares])


def sums_to_negative(step: Combine, checker: Checker) -> bool:
    """Whether a step shows q ≠ 0 by terms that add up to −q."""
    values = (term_value(term, checker) for term in step.terms)
    return step.goal.op == "!=" and Poly.sum(values) != step.goal.poly
