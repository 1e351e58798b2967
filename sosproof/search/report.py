"""What an undecided search tried, and what to try next."""

from collections.abc import Mapping

from sosproof.clock import seconds_left
from sosproof.kernel.display import brief
from sosproof.search.context import Context


def summary(context: Context) -> list[str]:
    """Sentences on what was tried, and on how near it came."""
    highest: dict[str, int] = {}
    for attempt in context.attempts:
        if attempt.status != "too large" and attempt.degree:
            highest[attempt.method] = max(highest.get(attempt.method, 0), attempt.degree)
    tried = [f"{method} up to degree {degree}" for method, degree in highest.items()]
    ending = "" if seconds_left(context.deadline) else " before the time ran out"
    sentences = [f"Neither a proof nor a counterexample was found{ending}."]
    sentences.append(f"Tried: {'; '.join([*tried, 'a search for a counterexample'])}.")
    notes = {
        "unrounded": "In degree {degree} there seems to be a certificate in floating point, but no "
        "rational one was found near it.",
        "too large": "Degree {degree} is out of reach: {detail}.",
        "failed": "The solver failed in degree {degree}: {detail}.",
    }
    for status, note in notes.items():
        if matching := [attempt for attempt in context.attempts if attempt.status == status]:
            first = min(matching, key=lambda attempt: attempt.degree)
            sentences.append(note.format(degree=first.degree, detail=first.detail))
    return sentences


def advice(context: Context) -> str:
    """One sentence on what to try next."""
    statuses = {attempt.status for attempt in context.attempts}
    options = []
    if context.bounded:
        options.append("a higher degree, or none, which also allows multipliers and case splits")
    if not seconds_left(context.deadline):
        options.append("a larger time_limit")
    if "failed" in statuses or context.solver:
        options.append("the default solver" if context.solver else "another solver")
    if "unrounded" in statuses:
        options.append("a small margin in the claim")
    if not context.bounded:
        options.append("bounds on the variables, or one case at a time, as hypotheses")
    return f"Next, try {'; or '.join(options)}."


def seems_false(point: Mapping[str, float]) -> str:
    """The advice for a claim that fails in floating point only."""
    values = ", ".join(f"{name} = {value:.6g}" for name, value in point.items())
    return (
        f"The claim seems false near {brief(values, 1000)}, but no rational counterexample was "
        "found there. Next, try a hypothesis that excludes that point."
    )
