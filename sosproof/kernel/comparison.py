"""Comparing what a certificate shows with what its caller says that it shows."""

from collections.abc import Iterable, Mapping
from fractions import Fraction

from sosproof.kernel.display import brief
from sosproof.kernel.errors import InvalidCertificate, require
from sosproof.kernel.numbers import exact, rational
from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import Hypothesis, Relation, Statement
from sosproof.kernel.verified import Verified

_NEGATIVE = ("counterexample", "no_proof")


def require_statement(
    shown: Verified, wanted: Statement, objective: Poly | None = None, kind: str | None = None
) -> Verified:
    """The result, or the part of a collection, that has exactly the wanted statement.

    The order of hypotheses and the side of an equation do not matter. A certificate that a claim
    is false or has no proof matches only when its kind is asked for.
    """
    reasons = []
    for part in shown.parts or [shown]:
        if not (reason := _mismatch(part, wanted, objective, kind)):
            return part
        reasons.append(reason)
    raise InvalidCertificate(f"the certificate {reasons[0]}. It shows: {brief(shown, 1000)}")


def require_bounds(shown: Verified, at_least: object = None, at_most: object = None) -> None:
    """Reject unless the proved bounds are at least as strong as the given ones."""
    if at_least is not None:
        wanted = rational(at_least, "at_least")
        holds = shown.lower is not None and shown.lower >= wanted
        require(holds, f"no lower bound of {exact(wanted)} is proved, only: {brief(shown)}")
    if at_most is not None:
        wanted = rational(at_most, "at_most")
        holds = shown.upper is not None and shown.upper <= wanted
        require(holds, f"no upper bound of {exact(wanted)} is proved, only: {brief(shown)}")


def require_parameters(shown: Verified, wanted: Mapping[str, object]) -> None:
    """Reject unless the statement records each of these values."""
    for name, value in wanted.items():
        known = ", ".join(shown.parameters) or "none"
        require(name in shown.parameters, f"the certificate has no {name}; it has {brief(known)}")
        stated = shown.parameters[name]
        if type(stated) in (int, Fraction):
            stated, value = exact(stated), exact(value, name)
        if stated != value:
            raise InvalidCertificate(f"the certificate has {name} = {brief(stated)}, not {value}")


def _mismatch(shown: Verified, wanted: Statement, objective: Poly | None, kind: str | None) -> str:
    stated = shown.statement
    if stated is None or (shown.kind in _NEGATIVE and shown.kind != kind):
        return f"is of kind {shown.kind}, and proves no such claim"
    if objective is not None and shown.objective != objective:
        return "is for another objective"
    if wanted.claims and _meaning(map(Hypothesis, stated.claims)) != _meaning(
        map(Hypothesis, wanted.claims)
    ):
        return "is for another claim"
    if _meaning(stated.hypotheses) != _meaning(wanted.hypotheses):
        return "is for other hypotheses"
    if {*stated.definitions} != {*wanted.definitions}:
        return "has other definitions"
    if {*stated.constants} != {*wanted.constants} or stated.data != wanted.data:
        return "has other constants or data"
    return ""


def _meaning(hypotheses: Iterable[Hypothesis]) -> set[object]:
    return {(_sides(h.relation), h.relation.op, h.forall, h.degree) for h in hypotheses}


def _sides(relation: Relation) -> frozenset[Poly]:
    p = relation.poly
    return frozenset([p, -p] if relation.op in ("==", "!=") else [p])
