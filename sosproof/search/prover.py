"""`prove`: from a claim to a checked proof, a checked counterexample, or neither."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from numbers import Integral

from sosproof.algebra.convert import Formula, to_statement
from sosproof.clock import deadline_after
from sosproof.kernel import limits
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.display import brief
from sosproof.kernel.errors import InputError, InvalidCertificate, LimitExceeded
from sosproof.kernel.kinds import Counterexample, Inequality
from sosproof.kernel.numbers import exact
from sosproof.kernel.statement import Definition, Statement
from sosproof.search.context import Context
from sosproof.search.goals import Inquiry, Undefined, bound_for
from sosproof.search.report import advice, seems_false, summary
from sosproof.search.result import Result
from sosproof.solvers.solve import solver_name


def prove(
    claim: Formula,
    assume: Formula | Iterable[Formula] = (),
    *,
    degree: int | None = None,
    solver: str | None = None,
    time_limit: float | None = 10,
) -> Result:
    """Prove or refute a claim about real numbers.

    Args:
        claim: A comparison in text or sympy, or "False" to show that the hypotheses conflict.
        assume: The hypotheses.
        degree: Accept only one sum-of-squares identity of at most this degree. If there is none,
            the result may hold a pseudo-expectation that shows so.
        solver: "CLARABEL", "SCS", "SCHUR" or any cvxpy solver. By default each SDP gets the best.
        time_limit: Seconds for the search, or None.

    Raises:
        InputError: If a formula or an option cannot be used.
    """
    deadline = deadline_after(time_limit)
    solver = checked_options(degree, solver)
    return decide(read_claim(claim, assume), degree, solver, deadline)


def checked_options(degree: object, solver: str | None) -> str | None:
    """The solver's name, once the options are known to make sense."""
    whole = isinstance(degree, Integral) and not isinstance(degree, bool)
    if degree is not None and not (whole and 0 <= degree <= limits.DEGREE):  # type: ignore[operator]
        raise InputError(f"degree must be a whole number from 0 to {limits.DEGREE}, not {degree!r}")
    return solver_name(solver)


def read_claim(claim: Formula, assume: Formula | Iterable[Formula] = ()) -> Statement:
    """The statement, which must claim something."""
    if claim is None:
        raise InputError("there is no claim: pass a comparison, such as 'x**2 >= 0'")
    return to_statement(claim, assume)


def decide(statement: Statement, degree: int | None, solver: str | None, deadline: float) -> Result:
    """`prove`, for a statement that has been read."""
    degree = None if degree is None else int(degree)
    context = Context(bound_for(degree), solver, deadline)
    inquiry = Inquiry(statement, context)
    try:
        found = inquiry.settle()
        if isinstance(found, tuple):
            return proved(statement, Certificate.checked(Inequality(statement, found)))
        if isinstance(found, dict):
            return refuted(statement, Certificate.checked(Counterexample(statement, found)))
    except LimitExceeded as error:
        return Result(statement, f"The search had to stop: {error}.")
    except InvalidCertificate as error:
        return Result(statement, f"The kernel did not accept what the search found: {error}.")
    if isinstance(found, Undefined):
        return Result(statement, _undefined(found.definition, found.point))
    if inquiry.stuck is not None:
        return Result(statement, " ".join([_undefined(inquiry.stuck), *summary(context)[1:]]))
    last = seems_false(inquiry.near_miss) if inquiry.near_miss else advice(context)
    if degree is not None and len(statement.claims) == 1:
        from sosproof.search.no_proof import no_proof

        if (witness := no_proof(statement, degree, solver, deadline)) is not None:
            reason = f"No proof of degree {degree} exists, as the pseudo-expectation shows exactly."
            return Result(statement, f"{reason} {last}", pseudo_expectation=witness)
    return Result(statement, " ".join([*summary(context), last]))


def proved(statement: Statement, certificate: Certificate) -> Result:
    """The result for a checked proof."""
    degree = certificate.degree
    how = "that divides or splits into cases" if degree == math.inf else f"of degree {degree}"
    return Result(statement, f"The kernel accepted a proof {how}.", certificate)


def refuted(statement: Statement, refutation: Certificate) -> Result:
    """The result for a checked counterexample."""
    reason = f"The claim is false{_at(refutation.verified.parameters)}."
    return Result(statement, reason, refutation=refutation)


def _at(point: Mapping[str, Fraction]) -> str:
    values = ", ".join(f"{name} = {exact(value)}" for name, value in point.items())
    return f" at {brief(values, 1000)}" if values else ""


def _undefined(definition: Definition, point: Mapping[str, Fraction] | None = None) -> str:
    part, fault = ("denominator", "0") if definition.function == "inv" else ("radicand", "negative")
    named = f"the {part} {brief(definition.arguments[0])}"
    fix = f"Add the hypothesis {brief(definition.domain)}, or one that implies it."
    if point is None:
        return f"The claim may be undefined: {named} was not shown never to be {fault}. {fix}"
    return f"The claim is undefined{_at(point)}, where {named} is {fault}. {fix}"
