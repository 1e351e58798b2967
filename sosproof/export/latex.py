"""LaTeX that needs only amsmath and amssymb, and holds only ASCII."""

import textwrap
import unicodedata
from itertools import islice
from typing import Any

from sosproof.export.mathematics import Typesetter
from sosproof.export.passages import Passage, passages
from sosproof.logic.notation import LATEX

_PREAMBLE = r"""\documentclass[fleqn]{article}
\usepackage{amsmath,amssymb}
\addtolength{\textwidth}{3cm}
\addtolength{\oddsidemargin}{-1.5cm}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5ex}
\allowdisplaybreaks
\raggedright
\begin{document}
"""
_ROWS_AT_ONCE = 100  # TeX holds a whole alignment in its fixed memory
_COMMANDS = {
    "\\": r"\backslash",
    "{": r"\{",
    "}": r"\}",
    "_": r"\_",
    "^": r"\wedge",
    "~": r"\sim",
    "<": "<",
    ">": ">",
    "|": "|",
    "≤": r"\le",
    "≥": r"\ge",
    "≠": r"\ne",
    "×": r"\times",
    "·": r"\cdot",
    "−": "-",
    "⊢": r"\vdash",
    "‖": r"\|",
    "⟨": r"\langle",
    "⟩": r"\rangle",
    "√": r"\surd",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030c\u0327", "`'^~\"vc", strict=True))


def to_latex(subject: Any, data: Any = None, *, standalone: bool = True) -> str:
    """A statement, a certificate or a proof script in LaTeX.

    Args:
        subject: A statement, a certificate, or a result or proof script that has a certificate.
        data: The data to check a loaded certificate against, if it is about data.
        standalone: Write a whole document, and not only the part to paste into one.
    """
    found = list(passages(subject, data))
    typesetter = Typesetter(line for passage in found for line in passage.formula)
    body = "\n\n".join(_set(passage, typesetter) for passage in found) + "\n"
    return f"{_PREAMBLE}\n{body}\n\\end{{document}}\n" if standalone else body


def _set(passage: Passage, typesetter: Typesetter) -> str:
    words = "\n".join(map(escaped, textwrap.wrap(passage.words, 90, break_on_hyphens=False)))
    if passage.heading:
        return rf"\subsection*{{{words}}}"
    rows = list(typesetter.rows(passage.formula))
    if len(rows) == 1 and len(passage.words) + len(passage.formula[0]) < 90:
        return rf"{words}{':' * bool(words)}\quad ${rows[0][1:]}$"
    lines, remaining = [words], iter(rows)
    while some := list(islice(remaining, _ROWS_AT_ONCE)):
        lines += [r"\begin{align*}", " \\\\\n".join(some), r"\end{align*}"]
    return "\n".join(lines)


def escaped(text: str) -> str:
    """Text that LaTeX prints, and does not run."""
    return "".join(map(_character, text.replace("<=", "≤").replace(">=", "≥").replace("!=", "≠")))


def _character(letter: str) -> str:
    if letter in "#$%&":
        return f"\\{letter}"
    if letter in _COMMANDS:
        return f"${_COMMANDS[letter]}${{}}"
    if letter.isascii() and letter.isprintable():
        return letter
    name, plain = unicodedata.name(letter, ""), unicodedata.normalize("NFKD", letter)
    if name.startswith("GREEK") and letter.isalpha():
        return f"${LATEX.symbol(letter, [])}${{}}"
    if plain.isascii() and plain.isalnum():
        if "SUBSCRIPT" in name:
            return f"${{}}_{{{plain}}}${{}}"
        if "SUPERSCRIPT" in name or "MODIFIER" in name:
            return f"${{}}^{{{plain}}}${{}}"
        return f"({plain})" if "CIRCLED" in name else plain
    if plain[0].isascii() and plain[0].isalpha() and plain[1:] in _ACCENTS:
        return f"\\{_ACCENTS[plain[1:]]}{{{plain[0]}}}"
    return f"(U+{ord(letter):04X})"
