"""Terms as they were written, in plain text and in LaTeX."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING

from sosproof.kernel import atoms
from sosproof.logic.errors import ScriptError

if TYPE_CHECKING:
    from sosproof.logic.terms import Claim, Expr

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_GREEK = re.compile(
    "alpha|beta|[Gg]amma|[Dd]elta|epsilon|zeta|eta|[Tt]heta|iota|kappa|[Ll]ambda|mu|nu|[Xx]i|[Pp]i"
    "|rho|[Ss]igma|tau|[Uu]psilon|[Pp]hi|chi|[Pp]si|[Oo]mega"
)

Shown = Mapping[str, str]
"""What to print for an index in place of itself; "" hides it."""


def index(name: object) -> str:
    """`name`, if it is an index."""
    if not isinstance(name, str) or not re.fullmatch(atoms.INDEX, name):
        raise ScriptError(
            f"{name!r} is not an index. An index is a letter with an optional number: "
            "'i', 'i1' for rows, and 'k', 'k1' for coordinates"
        )
    return name


class Text:
    """Plain text, close to the Python that made the term. The row index i is left out."""

    def term(self, expr: Expr, level: int = _SUM, shown: Shown | None = None) -> str:
        """The term, in brackets if it binds less tightly than `level`."""
        text, own = self._form(expr, shown or {})
        return text if own >= level else self.brackets(text)

    def claim(self, claim: Claim) -> str:
        """Both sides and the comparison."""
        return f"{self.term(claim.left)} {self.comparison(claim.op)} {self.term(claim.right)}"

    def _form(self, expr: Expr, shown: Shown) -> tuple[str, int]:
        parts, detail = expr.parts, expr.detail
        match expr.op:
            case "number":
                whole = detail.denominator == 1
                return self.number(detail), _SUM if detail < 0 else _ATOM if whole else _PRODUCT
            case "symbol":
                indices = [name for old in detail.indices if (name := shown.get(old, old))]
                return self.symbol(detail.name, indices), _ATOM
            case "+":
                text = " + ".join(self.term(part, _SUM, shown) for part in parts)
                return text.replace(" + -", " - "), _SUM
            case "-":
                return "-" + self.term(parts[0], _PRODUCT, shown), _SUM
            case "**":
                return self.power(self.term(parts[0], _ATOM, shown), detail), _POWER
            case "root" if parts[1].detail == Fraction(1, 2):
                return self.root(self.term(parts[0])), _ATOM
            case "root":
                return self.power(self.term(parts[0], _ATOM), parts[1].detail), _POWER
            case "at":
                renamed = {old: shown.get(new, new) for old, new in detail.items()}
                return self._form(parts[0], {**shown, **renamed})
            case "dot" if all(_hides(part, detail) for part in parts):
                inner = {**shown, **dict.fromkeys(detail, "")}
                return self.dot(*(self.term(part, _SUM, inner) for part in parts)), _ATOM
            case "sum" | "dot":
                bound = [_apart(name, expr, shown) for name in detail]
                inner = {**shown, **dict(zip(detail, bound, strict=True))}
                level = _SUM if expr.op == "sum" else _PRODUCT
                body = self.times([self.term(part, level, inner) for part in parts])
                return self.total(bound, body), _ATOM
        return self._quotient(parts if expr.op == "*" else (expr,), shown)

    def _quotient(self, factors: tuple[Expr, ...], shown: Shown) -> tuple[str, int]:
        above = [self.term(f, _PRODUCT, shown) for f in factors if f.op != "inverse"]
        negative = factors[0].op == "-" or (factors[0].op == "number" and factors[0].detail < 0)
        if negative:
            above[0] = self.term(factors[0], _SUM, shown)
        text = self.times(above) or "1"
        for factor in factors:
            if factor.op == "inverse":
                text = self.fraction(text, factor.parts[0])
        return text, _SUM if negative else _PRODUCT

    def brackets(self, text: str) -> str:
        return f"({text})"

    def comparison(self, op: str) -> str:
        return op

    def number(self, value: Fraction) -> str:
        return str(value)

    def symbol(self, name: str, indices: list[str]) -> str:
        plain = [index for index in indices if index[0] == atoms.ROWS] == [atoms.ROWS]
        return str(atoms.Entry(name, tuple(i for i in indices if not (plain and i == atoms.ROWS))))

    def times(self, factors: list[str]) -> str:
        return "*".join(factors)

    def fraction(self, above: str, below: Expr) -> str:
        return f"{above}/{self.term(below, _POWER)}"

    def power(self, base: str, exponent: int | Fraction) -> str:
        return f"{base}**{exponent}" if exponent.denominator == 1 else f"{base}**({exponent})"

    def root(self, text: str) -> str:
        return f"sqrt({text})"

    def dot(self, left: str, right: str) -> str:
        return f"⟨{left}, {right}⟩"

    def total(self, indices: list[str], body: str) -> str:
        signs = ("E" if i == "i" else f"E_{i}" if i[0] == "i" else f"Σ_{i}" for i in indices)
        return f"{' '.join(signs)}[{body}]"


class Latex(Text):
    """LaTeX for math mode. `w_star` is w*, `w_hat` is ŵ, and `gamma` is γ."""

    def brackets(self, text: str) -> str:
        return rf"\left({text}\right)"

    def comparison(self, op: str) -> str:
        return {"<=": r"\le", ">=": r"\ge", "==": "=", "!=": r"\ne"}.get(op, op)

    def number(self, value: Fraction) -> str:
        if value.denominator == 1:
            return str(value)
        return "-" * (value < 0) + rf"\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"

    def symbol(self, name: str, indices: list[str]) -> str:
        stem, *marks = re.split(r"_|(?<=[^\W\d_])(?=\d+$)", name)
        text = rf"\hat{{{_word(stem)}}}" if "hat" in marks else _word(stem)
        below = [_word(mark) for mark in marks if mark not in ("hat", "star", "")]
        below += map(_subscripted, indices)
        text += "^{*}" * ("star" in marks) + f"_{{{','.join(below)}}}" * bool(below)
        return f"{{{text}}}" if "star" in marks else text

    def times(self, factors: list[str]) -> str:
        spaced = ((r" \cdot " if f[0].isdigit() else r"\,") + f for f in factors[1:])
        return "".join([*factors[:1], *spaced])

    def fraction(self, above: str, below: Expr) -> str:
        return rf"\frac{{{above}}}{{{self.term(below)}}}"

    def power(self, base: str, exponent: int | Fraction) -> str:
        return f"{base}^{{{exponent}}}"

    def root(self, text: str) -> str:
        return rf"\sqrt{{{text}}}"

    def dot(self, left: str, right: str) -> str:
        return rf"\langle {left}, {right} \rangle"

    def total(self, indices: list[str], body: str) -> str:
        signs = (
            (r"\mathbb{E}" if i[0] == "i" else r"\sum") + f"_{{{_subscripted(i)}}}" for i in indices
        )
        return rf"{''.join(signs)}\left[{body}\right]"


def _hides(expr: Expr, over: tuple[str, ...]) -> bool:
    """Whether these indices can be left out: each symbol has none, or just them and in order."""
    if not expr.indices >= {*over}:
        return False
    if expr.op == "symbol":
        sorts = {index[0] for index in over}
        return tuple(index for index in expr.detail.indices if index[0] in sorts) == over
    if expr.op == "at":
        (part,) = expr.parts
        old = tuple(i for new in over for i in part.indices if expr.detail.get(i, i) == new)
        return len(old) == len(over) and _hides(part, old)
    return all(_hides(part, over) for part in expr.parts if not part.indices.isdisjoint(over))


def _apart(name: str, expr: Expr, shown: Shown) -> str:
    """A bound index, primed if a free index of the sum prints as the same letter."""
    taken = {shown.get(free, free) for free in expr.indices}
    while name in taken:
        name += "'"
    return name


def _subscripted(index: str) -> str:
    return re.sub(r"\d+", r"_{\g<0>}", index)


def _word(word: str) -> str:
    """Part of a name. Only letters and digits reach LaTeX."""
    if len(word) == 1 and (name := unicodedata.name(word, "")).startswith("GREEK"):
        word = name.split()[-1].lower().replace("lamda", "lambda")
        word = word.capitalize() if "CAPITAL" in name else word
    if _GREEK.fullmatch(word):
        return f"\\{word}"
    word = re.sub("[^A-Za-z0-9]", lambda letter: f"u{ord(letter[0]):x}", word)
    return word if len(word) == 1 else rf"\mathrm{{{word}}}"


TEXT, LATEX = Text(), Latex()
