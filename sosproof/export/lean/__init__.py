"""A flat certificate as a theorem of core Lean 4, over any ordered field.

The file holds a small polynomial calculator with its proof of correctness (`prelude.lean`), the
certificate as data, and last the theorem. Lean's kernel runs the calculator on each identity.
"""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any

from sosproof.export.claims import certificate_of, parts_of, proved_by
from sosproof.export.lean.steps import BY_KERNEL, Lemmas
from sosproof.export.lean.syntax import Variables, denominator, identifier, listed
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.errors import InputError
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Checker, Step
from sosproof.kernel.registry import KINDS, registered
from sosproof.kernel.statement import FALSE, Relation, Statement
from sosproof.kernel.verified import Content

HEADER = """\
/- Written by sosproof. What is proved is stated at the end of this file. -/

open Std Lean.Grind
universe u
set_option autoImplicit false
set_option linter.all false
set_option linter.unusedSectionVars false
set_option linter.unusedVariables false
set_option maxHeartbeats 0
set_option maxRecDepth 100000
"""
_ORDERED_FIELD = (
    "{{{0} : Type u}} [Field {0}] [LE {0}] [LT {0}] [LawfulOrderLT {0}] [IsLinearOrder {0}]"
    " [OrderedRing {0}]"
)
_READINGS = {"==": ".1", "!=": ".2.1", ">=": ".2.2.1", ">": ".2.2.2"}


def to_lean(subject: Any) -> str:
    """A self-contained Lean 4 file that proves the statement of a certificate, or of a result.

    Raises:
        InputError: If the certificate is not a proof about scalar variables, naming the obstacle.
        InvalidCertificate: If the kernel does not accept it.
    """
    return "\n".join([prelude(), theorems(certificate_of(subject))])


def prelude() -> str:
    """What every exported file starts with."""
    return HEADER + "\n" + files(__name__).joinpath("prelude.lean").read_text(encoding="utf-8")


def theorems(certificate: Certificate, name: str = "claim") -> str:
    """What follows the prelude: each part's proof, then all the theorems, named after `name`."""
    parts = [_flat(part) for part in parts_of(certificate.content)]
    proofs: list[str] = []
    stated: list[str] = []
    for number, (statement, steps) in enumerate(parts, 1):
        title = name if len(parts) == 1 else f"{name}{number}"
        checker = Checker(statement.constants)
        checker.establish(statement, steps)
        writer = _Theorems(title, statement, checker)
        stated += writer.write(steps)
        proofs.append(writer.certificate())
    return "\n".join([*proofs, "/-! ## What is proved -/\n", *stated])


def _flat(content: Content) -> tuple[Statement, Sequence[Step]]:
    """The statement and its proofs, unless Lean's theorem could not say the same."""
    if (found := proved_by(content)) is None:
        kind = registered(content, KINDS)
        raise InputError(
            f"cannot export to Lean: a certificate of kind {kind} holds no proof of a polynomial "
            "inequality; export it to text or latex"
        )
    statement = found[0]
    obstacles = {
        "is about data": statement.data,
        "has a hypothesis with 'for all'": any(h.forall for h in statement.hypotheses),
        "has sums or families": any(
            p.indices or any(atom[0] in "{#" for atom in p.atoms) for p in _polys(statement)
        ),
    }
    for obstacle, present in obstacles.items():
        if present:
            raise InputError(
                f"cannot export to Lean: the statement {obstacle}; export it to text or latex"
            )
    return found


def _polys(statement: Statement) -> list[Poly]:
    return [r.poly for r in statement.claims] + [h.relation.poly for h in statement.given]


class _Theorems:
    """One theorem for each goal of a statement. A name with a prime is never a user's."""

    def __init__(self, title: str, statement: Statement, checker: Checker) -> None:
        self.title, self.statement = title, statement
        self.space = f"SoS.{title}'"
        names = [*statement.variables, *(d.name for d in statement.definitions)]
        self.variables = Variables(names, _polys(statement))
        self.lemmas = Lemmas(self.variables, checker)
        self.field = self._unused("K")

    def certificate(self) -> str:
        """The lemmas that `write` used."""
        return "\n".join(
            [
                f"/-! ## The certificate of `{self.title}` -/\n",
                f"namespace {self.space}\nnoncomputable section",
                f"variable {_ORDERED_FIELD.format('K')}\n",
                *self.lemmas.declarations,
                f"\nend\nend {self.space}\n",
            ]
        )

    def write(self, proofs: Sequence[Step]) -> Iterator[str]:
        """The theorems: that each definition's value exists, and then each claim."""
        definitions, claims = self.statement.definitions, self.statement.claims
        names = [(f"_domain{n}", d) for n, d in enumerate(definitions, 1) if d.domain is not None]
        suffixes = [suffix for suffix, _ in names]
        suffixes += [f"_{n}" if len(claims) > 1 else "" for n in range(1, len(claims) + 1)]
        notes = [f"`{definition}` exists. " for _, definition in names] + [""] * len(claims)
        if definitions:
            meanings = ", ".join(f"`{definition}`" for definition in definitions)
            notes[len(names) :] = [f"The last hypotheses say that {meanings}. "] * len(claims)
        for (goal, known), proof, suffix, note in zip(
            self.statement.goals(), proofs, suffixes, notes, strict=True
        ):
            self.lemmas.conclude(f"goal{suffix}", proof)
            labels = {h: self._unused(f"h{n}") for n, h in enumerate(dict.fromkeys(known), 1)}
            point = listed(map(identifier, self.variables.names))
            arguments = [
                f"\n    ({self._reading(h.relation)}.mpr {self._stated(h.relation, labels[h])})"
                for h in self.lemmas.assumed(proof)
            ]
            lemma = f"(@_root_.{self.space}.goal{suffix} {self.field} _ _ _ _ _ _ v'"
            if goal == FALSE:
                body = f"_root_.SoS.absurd {lemma}{''.join(arguments)}) {BY_KERNEL}"
            else:
                body = f"{self._reading(goal)}.mp\n    {lemma}{''.join(arguments)})"
            names_ = " ".join(map(identifier, self.variables.names))
            binders = [f"({names_} : {self.field})"] if names_ else []
            binders += [f"({name} : {self._formula(h.relation)})" for h, name in labels.items()]
            yield (
                (f"/-- {note}-/\n" if note else "")
                + f"theorem {self.title}{suffix} {_ORDERED_FIELD.format(self.field)}"
                + "".join(f"\n    {binder}" for binder in binders)
                + f" :\n    {self._formula(goal)} :=\n"
                + f"  let v' : List {self.field} := {point}\n  {body}\n"
            )

    def _formula(self, relation: Relation) -> str:
        return self.variables.relation(relation, self.field)[0]

    def _stated(self, relation: Relation, label: str) -> str:
        return f"{label}.elim" if relation == FALSE else label

    def _reading(self, relation: Relation) -> str:
        """The equivalence between a relation as the theorem states it and as the lemmas do."""
        name, poly = f"reading{len(self.lemmas.declarations)}", relation.poly
        sides = self.variables.relation(relation, self.field)[1]
        arguments = f"{sides} {denominator(poly)} {self.lemmas.poly(poly)} {BY_KERNEL}"
        value = f"(reading v {arguments}){_READINGS[relation.op]}"
        self.lemmas.declarations.append(f"def {name} (v : List K) := {value}")
        return f"(_root_.{self.space}.{name} v')"

    def _unused(self, name: str) -> str:
        return f"{name}'" if name in self.variables.names else name
