"""What an export says, before it is set as text, LaTeX or Markdown."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sosproof.export.claims import certificate_of, parts_of, proved_by
from sosproof.export.derivation import derivation
from sosproof.kernel.kinds import Counterexample, Minimum
from sosproof.kernel.no_proof import NoProof
from sosproof.kernel.numbers import exact
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import UNBOUNDED
from sosproof.kernel.statement import Statement
from sosproof.kernel.verified import Content, Verified
from sosproof.logic.outline import Outline


@dataclass(frozen=True)
class Passage:
    """Some words, then the lines of a formula in the syntax that sosproof prints."""

    words: str
    formula: tuple[str, ...] = ()
    heading: bool = False


def passages(subject: Any, data: Any = None) -> Iterator[Passage]:
    """Describe a statement, a certificate, or a result or script that has one.

    A certificate that has not been checked is checked first, against `data`.
    """
    if isinstance(subject, Statement):
        yield Passage("Statement, not checked", heading=True)
        yield from _statement(subject, "Claim")
        return
    certificate = certificate_of(subject)
    verified = certificate.verified if data is None else certificate.check(data)
    outline = Outline.of(certificate)
    shown = verified.parts or [verified]
    for content, part in zip(parts_of(certificate.content), shown, strict=True):
        yield from _verdict(content, part)
        found = proved_by(content)
        if found is not None and outline is None and not found[0].data:
            yield Passage("Proof", heading=True)
            yield from (Passage(words, tuple(lines)) for words, lines in derivation(*found))
    if outline is not None:
        yield from _outline(outline)


def _verdict(content: Content, shown: Verified) -> Iterator[Passage]:
    if isinstance(content, Counterexample):
        yield Passage("A false statement", heading=True)
        yield from _statement(content.statement, "Claim")
        yield from _point("The claim fails at", content.point)
    elif isinstance(content, NoProof):
        yield Passage(f"A statement with no flat SoS proof of degree {shown.degree}", heading=True)
        yield from _statement(content.statement, "Claim")
        yield Passage(
            "The linear functional L below, which is 0 on every other monomial, is non-negative "
            "on each term that such a proof could use, and violates the claim."
        )
        moments = sorted(content.moments.terms.items(), key=lambda item: (len(item[0]), item[0]))
        yield Passage("", tuple(f"L({Poly({m: 1})}) = {value}" for m, value in moments))
    elif isinstance(content, Minimum) and not content.setting.data:
        yield Passage(f"Bounds on a minimum{_degree(shown)}", heading=True)
        yield from _statement(content.setting, "")
        if shown.lower is not None:
            yield Passage("Then", (f"{content.objective} >= {exact(shown.lower)}",))
        if content.point is not None:
            yield from _point("At the feasible point", content.point)
            yield Passage("", (f"{content.objective} <= {exact(shown.upper)}",))
    elif shown.kind in ("inequality", "theorem") and shown.statement is not None:
        name = f" {shown.parameters['name']}" if "name" in shown.parameters else ""
        yield Passage(f"Theorem{name}{_degree(shown)}", heading=True)
        yield from _statement(shown.statement, "Then" if shown.statement.given else "Always")
    else:
        yield Passage(f"Checked certificate of kind {shown.kind}", heading=True)
        yield from (Passage(line.strip()) for line in shown.text.splitlines())
        yield Passage("The evidence is in the certificate's file, to be checked against the data.")


def _degree(shown: Verified) -> str:
    return "" if shown.degree in (None, UNBOUNDED) else f" (SoS degree {shown.degree})"


def _statement(statement: Statement, lead: str) -> Iterator[Passage]:
    for dataset in statement.data:
        yield Passage(f"Here {dataset}.")
    if statement.constants:
        yield Passage("Of degree 0", (", ".join(statement.constants),))
    for definition in statement.definitions:
        yield Passage("Let", (str(definition),))
    for h in statement.hypotheses:
        words = ["Assume", f"({h.name})" * bool(h.name)]
        words.append(f"for all {', '.join(h.forall)}" * bool(h.forall))
        words.append(f"with an SoS proof of degree {h.degree}" * (h.degree is not None))
        yield Passage(" ".join(filter(None, words)), (str(h.relation),))
    for claim in statement.claims:
        yield Passage(lead, (str(claim),))


def _point(words: str, point: dict[str, Any]) -> Iterator[Passage]:
    if point:
        yield Passage(words, (", ".join(f"{name} = {exact(v)}" for name, v in point.items()),))


def _outline(outline: Outline) -> Iterator[Passage]:
    yield Passage(f"Script: {outline.title}", heading=True)
    yield Passage("These are the author's steps, from the notes. What was checked is stated above.")
    for entry in outline.entries:
        label = entry.name.removeprefix(f"{entry.kind} ")
        reasons = [f"degree {entry.degree}"] * (entry.degree is not None and entry.kind != "let")
        reasons += [f"by {', '.join(entry.uses)}"] * bool(entry.uses)
        words = "Let" if entry.kind == "let" else f"{entry.kind.capitalize()} {label}"
        yield Passage(words + f" ({', '.join(reasons)})" * bool(reasons), (entry.text,))
