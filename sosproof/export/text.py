"""Plain text. Its formulas are in the syntax that `prove` reads."""

from typing import Any

from sosproof.export.passages import Passage, passages


def to_text(subject: Any, data: Any = None) -> str:
    """A statement, or a certificate with identities that a reader can check.

    Args:
        subject: A statement, a certificate, or a result or proof script that has a certificate.
        data: The data to check a loaded certificate against, if it is about data.
    """
    return "\n".join(map(_set, passages(subject, data))).lstrip("\n") + "\n"


def _set(passage: Passage) -> str:
    if passage.heading:
        return f"\n{passage.words}"
    words = passage.words and f"  {passage.words}{':' * bool(passage.formula)}"
    if words and len(passage.formula) == 1:
        return f"{words} {passage.formula[0]}"
    return "\n".join(filter(None, [words, *(f"      {line}" for line in passage.formula)]))
