"""Printed formulas in TeX's math mode. Every token is rewritten, so no command gets through."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from sosproof.kernel.atoms import NAME
from sosproof.logic.notation import LATEX

_WIDTH = 78  # digits that fit on a line
_INDEX = r"[a-z][0-9]*'*"
_TOKEN = re.compile(
    rf"(?P<total>(?:E|[EΣ]_{_INDEX})(?=\[(?![0-9,]+\])| [EΣ](?:_{_INDEX})?[ \[]))"
    r"|sqrt\((?P<root>[^()]{1,50})\)"
    r"|(?P<function>abs|min|max|sqrt)(?=\()"
    r"|\*\*(?:(?P<power>[0-9]+)|\((?P<exponent>[0-9]+/[0-9]+)\))"
    rf"|(?P<symbol>{NAME}'*(?:\[[a-z0-9,']+\])?)"
    r"|(?<![0-9/])(?P<fraction>[0-9]{1,60}/[0-9]{1,60})(?![0-9]|\*\*)"
    r"|(?P<digits>[0-9]{1,10})"
    r"|(?P<sign>[<>=!]=|\S)"
)
# Before a digit, and after a number too long to be set as a fraction, a product shows its sign.
_NEEDS_DOT = re.compile(r"\*[0-9]|(?<=[0-9]{61})\*")
_SIGNS = {
    ">=": r"\ge ",
    "<=": r"\le ",
    "==": "=",
    "!=": r"\ne ",
    "*": r"\,",
    ",": r",\ ",
    "⟨": r"\langle ",
    "⟩": r"\rangle ",
    "#": r"\#",
} | {sign: sign for sign in "+-/()[]<>=.:|"}


class Typesetter:
    """Sets the formulas of one document, in which different names stay different."""

    def __init__(self, formulas: Iterable[str]) -> None:
        names = {token["symbol"] for formula in formulas for token in _TOKEN.finditer(formula)}
        pretty = {name: _pretty(name) for name in names if name}
        uses = Counter(pretty.values())
        self._names = {
            name: tex if uses[tex] == 1 else _literal(name) for name, tex in pretty.items()
        }

    def rows(self, formula: Iterable[str]) -> Iterator[str]:
        """Rows for an alignment. A long line breaks before a sign, or else where it must."""
        for line in formula:
            row, width = "&" + "{}" * (line[:1] in "+-="), 0.0
            for token in _TOKEN.finditer(line):
                text, tex = token[0], self._token(token)
                signed = text in ("+", "-", ">=", "<=", "==", "!=", ">") or row.endswith(r",\ ")
                size = _size(token, tex) + signed
                if width + size > (0.8 if signed else 1) * _WIDTH and not text.startswith("**"):
                    yield row
                    row, width = r"&\qquad{}", 4
                row, width = row + tex, width + size
            yield row

    def _token(self, token: re.Match[str]) -> str:
        text = token[token.lastgroup or 0]
        match token.lastgroup:
            case "total":
                sign = r"\mathbb{E}" if text[0] == "E" else r"{\textstyle\sum}"
                return f"{sign}_{{{text[2:]}}}" if text[2:] else sign
            case "root":
                return rf"\sqrt{{{''.join(map(self._token, _TOKEN.finditer(text)))}}}"
            case "function":
                return rf"\operatorname{{{text}}}"
            case "power" | "exponent":
                return f"^{{{text}}}"
            case "symbol":
                return self._names.get(text) or _pretty(text)
            case "fraction":
                return r"\tfrac{{{}}}{{{}}}".format(*text.split("/"))
            case "digits":
                return text
        if text == "*" and _NEEDS_DOT.match(token.string, token.start()):
            return r"\cdot "
        return _SIGNS.get(text) or _literal(text)


def _size(token: re.Match[str], tex: str) -> float:
    """About how many digits a token is as wide as."""
    if tex.startswith(r"\mathtt"):
        return len(tex) - 9
    size = max(map(len, token[0].lstrip("*").split("/")))
    return min(size, 2 + size / 3) if token["symbol"] else size


def _pretty(atom: str) -> str:
    name, _, indices = atom.rstrip("]").partition("[")
    stem = name.rstrip("'")
    symbol = LATEX.symbol(stem, indices.split(",") if indices else [])
    return symbol if stem == name else f"{{{{{symbol}}}{name[len(stem) :]}}}"


def _literal(text: str) -> str:
    def spelt(letter: re.Match[str]) -> str:
        return r"\_" if letter[0] == "_" else f"(U{ord(letter[0]):04X})"

    letters = re.sub(r"[^A-Za-z0-9\[\],]", spelt, text)
    return rf"\mathtt{{{letters}}}"
