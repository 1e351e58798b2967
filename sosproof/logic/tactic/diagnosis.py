"""Why a step failed: a small counterexample, or else the term that is left over."""

import re
from collections.abc import Sequence

from sosproof.kernel.display import brief
from sosproof.kernel.poly import Poly
from sosproof.logic.errors import ProofError
from sosproof.logic.facts import Fact
from sosproof.logic.terms import Claim, Expr


def refute(claim: Claim, facts: Sequence[Fact], purpose: str, thorough: bool) -> None:
    """Raise `ProofError` if, on a small instance, the facts and ranges hold and the claim fails."""
    from sosproof.logic.tactic.instances import counterexample

    context = claim.context
    known = [*facts, *context.background([claim, *(fact.claim for fact in facts)])]
    given = [fact.claim.relation for fact in known]
    if (found := counterexample(claim, given, thorough)) is None:
        return
    lines = [
        f"{purpose}{claim} does not follow from {_cited(facts)}.",
        f"  counterexample: {found}",
        f"  the two sides there: {found.text(claim.left.poly)} and {found.text(claim.right.poly)}",
    ]
    broken = [
        min(axiom.uses)
        for hypothesis, axiom in context.axioms.items()
        if hypothesis.relation.poly.symbols <= found.values.keys()
        if not found.satisfies(hypothesis.relation)
    ]
    if broken:
        lines.append(f"  it breaks {', '.join(broken)}, which the step does not list")
    raise ProofError("\n".join(lines + _schemas(facts)), found.point(context.symbols))


def stuck(
    claim: Claim,
    facts: Sequence[Fact],
    rest: Poly,
    factor: Expr | None,
    degree: int | None,
    purpose: str,
    late: bool,
) -> ProofError:
    """The error for a step that is neither proved nor refuted, but is proved times `factor`."""
    limit = "" if degree is None else f" in degree {degree}"
    limit += f" within {claim.context.time_limit} s" * late
    sign = "vanish" if claim.op == "==" else f"be {claim.relation.op} 0"
    lines = [f"{purpose}no proof of {claim} was found{limit} from {_cited(facts)}."]
    lines += [
        f"  left over after subtracting the facts: {brief(rest, 600)}, which must {sign}"
    ] * bool(rest)
    high = [fact for fact in facts if degree is not None and fact.degree > degree]
    lines += [f"  {fact.claim} has a proof of degree {fact.degree}" for fact in high]
    if claim.op == "==":
        lines.append("  an equality follows from equalities alone: prove <= and >= apart")
    lines += _schemas(facts)
    lines.append(
        "  cite another fact, a lemma or a hint such as square(a - b), or split the step"
        if factor is None
        else f"  it follows with both sides times {factor}, but SoS cannot divide by a term in the "
        "program's variables: keep the factor until lemmas.cancel can remove it"
    )
    return ProofError("\n".join(lines))


def _cited(facts: Sequence[Fact]) -> str:
    named = (len(f.uses) == 1 and not re.fullmatch(r"step \d+", min(f.uses)) for f in facts)
    names = [min(f.uses) if n else brief(f.claim, 60) for f, n in zip(facts, named, strict=True)]
    return ", ".join(dict.fromkeys(names)) or "the ranges of the parameters alone"


def _schemas(facts: Sequence[Fact]) -> list[str]:
    """A reminder for each axiom that holds for all v, and is listed for the symbol v only."""
    return [
        f"  to use {h.name} for another {symbol}, list it with .at({symbol}=...)"
        for fact in facts
        for h in fact.hypotheses
        if h.relation == fact.claim.relation
        for symbol in h.forall
        if symbol in fact.context.symbols
    ]
