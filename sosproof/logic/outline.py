"""A script as it was written: its axioms, steps and theorems, and which cites which.

A certificate keeps this in its notes, for display. No verdict depends on it.
"""

import json
from dataclasses import astuple, dataclass

from sosproof.kernel.certificate import Certificate
from sosproof.kernel.errors import InputError

KINDS = ("axiom", "let", "lemma", "step", "theorem")


@dataclass(frozen=True)
class Entry:
    """One line of a script.

    Attributes:
        kind: One of `KINDS`.
        name: Its name, which no other entry has.
        text: Its claim in plain text.
        latex: Its claim for LaTeX's math mode.
        degree: The SoS degree of its proof, if it has one.
        uses: The names of the earlier entries that it cites.
    """

    kind: str
    name: str
    text: str
    latex: str
    degree: int | None
    uses: tuple[str, ...]

    def __str__(self) -> str:
        if self.kind == "let":
            return f"let {self.text.replace('==', '=', 1)}"
        degree = "no SoS degree" if self.degree is None else f"degree {self.degree}"
        reason = f"{degree}, by {', '.join(self.uses)}" if self.uses else degree
        label = self.name if self.name.startswith(f"{self.kind} ") else f"{self.kind} {self.name}"
        return f"{label}: {self.text}" + (f"\n    {reason}" if self.kind != "axiom" else "")


@dataclass(frozen=True)
class Outline:
    """The entries of a script, in order."""

    title: str
    entries: tuple[Entry, ...]

    def dumps(self) -> str:
        """One line of JSON."""
        return json.dumps(astuple(self), ensure_ascii=False, separators=(",", ":"))

    @staticmethod
    def of(certificate: Certificate) -> Outline | None:
        """The outline in a certificate's notes, if it has one."""
        if "outline" not in certificate.notes:
            return None
        try:
            title, rows = json.loads(certificate.notes["outline"])
            entries: dict[str, Entry] = {}
            for kind, name, text, latex, degree, uses in rows:
                texts = all(map(str.isprintable, (title, name, text, latex)))
                cited = name not in entries and {*uses} <= entries.keys()
                if not (texts and cited and kind in KINDS and isinstance(degree, int | None)):
                    raise ValueError(name)
                entries[name] = Entry(kind, name, text, latex, degree, tuple(uses))
        except TypeError, ValueError, RecursionError:
            raise InputError("the outline in the certificate's notes is malformed") from None
        return Outline(str(title), tuple(entries.values()))

    def __str__(self) -> str:
        return "\n".join(map(str, [self.title, *self.entries]))
