"""Theorems: facts closed into certificates, with the axioms that they rest on."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sosproof.kernel import kinds
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.errors import InvalidCertificate
from sosproof.kernel.proof import Step, in_order
from sosproof.kernel.rules import Define
from sosproof.kernel.statement import Hypothesis, Statement
from sosproof.logic.errors import ProofError
from sosproof.logic.facts import Fact

if TYPE_CHECKING:
    from sosproof.logic.context import Context, Defined


@dataclass(frozen=True, eq=False, repr=False)
class Theorem(Fact):
    """A named fact with a certificate of its own. It prints as axioms ⊢ₖ conclusion.

    Attributes:
        name: Its name.
        axioms: Every axiom that it rests on, by name.
        certificate: Its statement and proof, which `sosproof.verify` checks with no solver.
    """

    name: str = field(kw_only=True)
    axioms: Mapping[str, Fact] = field(kw_only=True)
    certificate: Certificate = field(kw_only=True)

    @property
    def degree(self) -> float:
        """The SoS degree that the certificate shows."""
        return self.certificate.degree or 0

    def instantiate(self, *, certificates: Any = (), **values: Any) -> Certificate:
        """The theorem for concrete values, with every axiom that they decide discharged.

        Args:
            certificates: Results of `hypercontractivity`, or their certificates.
            **values: An array for each family and a number for each parameter. A symbol with no
                value stays a symbol, and the axioms on it stay assumptions.

        Returns:
            A certificate about the arrays. Check it with `verify(certificate, data=values)`.

        Raises:
            ProofError: If an axiom does not hold for these values.
        """
        from sosproof.logic.concrete import instantiate

        return instantiate(self, values, certificates)

    def __str__(self) -> str:
        width = max(map(len, self.axioms), default=0) + 1
        lines = [f"theorem {self.name}"]
        for name, axiom in self.axioms.items():
            (hypothesis,) = axiom.hypotheses
            symbols = [s for s in hypothesis.forall if s in self.context.symbols]
            scope = f"for all {', '.join(symbols)}: " if symbols else ""
            proof = "" if hypothesis.degree is None else f", in degree {hypothesis.degree}"
            lines.append(f"  {name + ':':{width}} {scope}{axiom.claim}{proof}")
        lines.append(f"  {kinds.turnstile(self.degree)} {self.claim}")
        shown = set().union(*(f.claim.short.poly.symbols for f in (self, *self.axioms.values())))
        for name, value in reversed(self.context.lets.items()):
            if name in shown:
                shown |= value.short.symbols
                lines.append(f"  where {self.context.named(name)} = {value}")
        if self.degree == math.inf:
            lines.append("  over the reals only: the proof has no SoS degree")
        return "\n".join(lines)

    __repr__ = __str__


def conclude(name: str, fact: Fact, degree: int | None) -> Theorem:
    """The fact as a theorem."""
    context = fact.context
    if degree is not None and fact.degree > degree:
        raise ProofError(f"{name} is claimed in degree {degree}, but {_too_high(fact, degree)}")
    step, stated = _with_definitions(context, fact.step)
    proofs = (*(new.domain for new in stated), step)
    assumed = frozenset().union(*(context.checker(proof).hypotheses for proof in proofs))
    if open_cases := [h for h in assumed if not context.allows(h)]:
        raise ProofError(f"{name} holds only in the case {open_cases[0]}")
    axioms = {h: axiom for h, axiom in context.axioms.items() if h in assumed}
    used = set().union(*(context.checker(s).relation.poly.symbols for s in in_order(proofs)))
    statement = Statement(
        (fact.claim.relation,),
        tuple(axioms),
        tuple(new.definition for new in stated),
        tuple(sorted(used & context.checker.constants)),
    )
    try:
        certificate = Certificate.checked(kinds.Theorem(statement, proofs, name, degree))
    except InvalidCertificate as error:
        raise ProofError(f"the kernel rejects {name}: {error}") from None
    return Theorem(
        fact.claim,
        fact.step,
        context.cite("theorem", name, fact).uses,
        name=name,
        axioms={min(axiom.uses): axiom for axiom in axioms.values()},
        certificate=certificate,
    )


def _with_definitions(context: Context, step: Step) -> tuple[Step, list[Defined]]:
    """The proof, freed of the definitions that only it uses; and those that the theorem states."""
    stated: list[Defined] = []
    needed = set(context.checker(step).relation.poly.symbols)
    for name, new in reversed(context.defined.items()):
        own = {*map(Hypothesis, new.definition.relations)}
        assumed = context.checker(step).hypotheses
        needed = needed.union(*(h.free for h in assumed if h in context.axioms))
        if name in needed:
            stated.insert(0, new)
            domain = context.checker(new.domain)
            needed = needed.union(new.definition.uses, *(h.free for h in domain.hypotheses))
        elif not own.isdisjoint(assumed):
            step = Define(new.definition, step, new.domain)
    return step, stated


def _too_high(fact: Fact, degree: int) -> str:
    """The degree of a proof, with the first cited step that is already above `degree`."""
    entries, cited = fact.context.entries, set(fact.uses)
    for entry in reversed(entries.values()):
        cited.update(entry.uses if entry.name in cited else ())
    high = (e for e in entries.values() if e.name in cited and e.kind != "let")
    first = next((e for e in high if e.degree is None or e.degree > degree), None)
    has = "has no SoS degree" if fact.degree == math.inf else f"has degree {fact.degree}"
    return f"its proof {has}" + (f". The first step above {degree} is\n  {first}" if first else "")
