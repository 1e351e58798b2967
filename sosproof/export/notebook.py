"""Markdown with typeset formulas, which is what a notebook shows."""

import re
from itertools import islice
from typing import Any

from sosproof.export.mathematics import Typesetter
from sosproof.export.passages import passages
from sosproof.kernel.errors import InputError, InvalidCertificate

_PASSAGES, _ROWS = 80, 30  # beyond these a browser takes seconds to typeset
_SHOWN = (
    ("kernel.certificate", "Certificate"),
    ("kernel.statement", "Statement"),
    ("logic.script", "Script"),
    ("search.result", "Result"),
)


def to_markdown(subject: Any, data: Any = None) -> str:
    """A statement, a certificate or a proof script for a notebook. A long one is cut short.

    Args:
        subject: A statement, a certificate, or a result or proof script that has a certificate.
        data: The data to check a loaded certificate against, if it is about data.
    """
    found = list(islice(passages(subject, data), _PASSAGES + 1))
    typesetter = Typesetter(line for passage in found for line in passage.formula[:_ROWS])
    blocks, cut = [], len(found) > _PASSAGES
    for passage in found[:_PASSAGES]:
        words = re.sub(r"[^\w\s(),.:']|_", _inert, passage.words)
        blocks.append(f"**{words}**" if passage.heading else words)
        if rows := list(islice(typesetter.rows(passage.formula), _ROWS + 1)):
            if len(rows) > _ROWS:
                rows[-1], cut = r"&\qquad\vdots", True
            blocks.append("$$\\begin{aligned}" + r" \\ ".join(rows) + "\\end{aligned}$$")
    if cut:
        blocks.append("Cut short: `sosproof.export.to_text` gives all of it.")
    return "\n\n".join(filter(None, blocks)) + "\n"


def register() -> None:
    """Have a running IPython show statements, certificates, results and scripts typeset."""
    from IPython import get_ipython

    if (shell := get_ipython()) is not None:
        for module, name in _SHOWN:
            formatter = shell.display_formatter.formatters["text/markdown"]
            formatter.for_type_by_name(f"sosproof.{module}", name, _displayed)


def _displayed(subject: Any) -> str | None:
    """`to_markdown`, or None to have the notebook print plain text: nothing unchecked is set."""
    try:
        return to_markdown(subject)
    except InputError, InvalidCertificate:
        return None


def _inert(sign: re.Match[str]) -> str:
    """A character that is neither Markdown nor HTML. In a span of its own it opens no formula."""
    entity = f"&#{ord(sign[0])};"
    return f"<span>{entity}</span>" if sign[0] in "$\\" else entity
