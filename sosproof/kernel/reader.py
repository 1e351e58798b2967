"""Reading formulas. Text is parsed here, and never evaluated."""

import re
from functools import cache
from typing import NoReturn

from sosproof.kernel import atoms, limits
from sosproof.kernel.builder import FUNCTIONS, Builder, compare
from sosproof.kernel.errors import InputError
from sosproof.kernel.numbers import DECIMAL, exact
from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import FALSE, Relation

_SIGNS = {"≥": ">=", "≤": "<=", "≠": "!=", "−": "-", "·": "*", "⋅": "*", "×": "*", "^": "**"}
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_COMPARISONS = {"=": "==", "==": "==", "!=": "!=", ">=": ">=", "<=": "<=", ">": ">", "<": "<"}
_NUMBER, _NAME, _OPERAND = re.compile(DECIMAL), re.compile(atoms.NAME), re.compile(r"[\w(]")
_TOKEN = re.compile(rf"{DECIMAL}|{atoms.NAME}(?:\[[0-9, ]*\])?|\*\*|[<>=!]=|\S")


def read_relations(text: str, builder: Builder) -> list[Relation]:
    """Comparisons joined by `and`, such as "0 <= x <= 1 and y > x"; or "False"."""
    if text.strip() == "False":
        return [FALSE]
    parser = _Parser(text, builder)
    relations = parser.chain()
    while parser.take("and"):
        relations += parser.chain()
    parser.end()
    return relations


def read_term(text: str, builder: Builder) -> Poly:
    """A formula with no comparison."""
    parser = _Parser(text, builder)
    term = parser.sum()
    parser.end()
    return term


class _Parser:
    """Recursive descent, with Python's precedence. Only brackets and powers recurse."""

    def __init__(self, text: str, builder: Builder) -> None:
        limits.within(len(text), limits.FORMULA_LENGTH, "the length of a formula")
        if re.search(rf"[{_RAISED}]\s*(?:\*\*|\^)", text):
            raise InputError("a power of a power needs brackets, as in (x²)**3")
        lowered = str.maketrans(_RAISED, "0123456789-")
        text = re.sub(f"[{_RAISED}]+", lambda m: f"**({m[0].translate(lowered)})", text)
        self.tokens = _TOKEN.findall(text.translate(str.maketrans(_SIGNS)))
        limits.spend(3 * len(self.tokens))
        self.tokens += ["", ""]
        self.builder, self.at, self.depth, self.next = builder, 0, 0, self.tokens[0]
        self.read: dict[str, Poly] = {}  # numbers and variables, by their token
        self.power = cache(builder.power)

    def take(self, *choices: str) -> str:
        if (token := self.next) not in choices:
            return ""
        self.at += 1
        self.next = self.tokens[self.at]
        return token

    def fail(self, expected: str) -> NoReturn:
        before = " ".join(self.tokens[max(0, self.at - 6) : self.at])[-60:]
        found = repr(self.next[:40]) if self.next else "the end"
        place = f"after '{before}'" if before else "at the start"
        raise InputError(f"cannot read the formula: expected {expected} {place}, found {found}")

    def end(self) -> None:
        if self.next:
            self.fail("an operator or the end")

    def chain(self) -> list[Relation]:
        left, relations = self.sum(), []
        while op := self.take(*_COMPARISONS):
            right = self.sum()
            relations.append(compare(left, _COMPARISONS[op], right))
            left = right
        return relations or self.fail("a comparison, such as >= 0,")

    def sum(self) -> Poly:
        parts = [self.product()]
        while self.next in ("+", "-"):
            parts.append(self.product())
        limits.within(len((total := Poly.sum(parts)).terms), limits.TERMS, "the count of terms")
        return total

    def product(self) -> Poly:
        factors = [self.signed()]
        while op := self.take("*", "/"):
            factors.append(self.signed() if op == "*" else self.builder.inverse(self.signed()))
        if self.next not in ("and", "or") and _OPERAND.match(self.next):
            self.fail("an operator (write 2*x for 2x)")
        return Poly.product(factors)

    def signed(self) -> Poly:
        negative = False
        while sign := self.take("+", "-"):
            negative ^= sign == "-"
        self.depth += 1
        limits.within(self.depth, limits.NESTING, "the nesting of brackets and powers")
        value = self.operand()
        if self.take("**"):
            value = self.power(value, self.signed())
        self.depth -= 1
        return -value if negative else value

    def operand(self) -> Poly:
        if self.take("("):
            return self.bracketed(commas=False)[0]
        token = self.next
        if token in self.read and self.tokens[self.at + 1] != "(":
            return self.read[self.take(token)]
        if _NUMBER.match(token):
            limits.spend((value := exact(self.take(token))).height_bits() // 16)
            return self.read.setdefault(token, Poly.of(value))
        if not _NAME.match(token) or token in ("and", "or", "not", "True", "False"):
            self.fail("a number, a variable or a bracket")
        self.take(token)
        if not self.take("("):
            atom = re.sub(r" *([\[,\]]) *", r"\1", token) if " " in token else token
            return self.read.setdefault(token, self.builder.variable(atom))
        if token.lower() not in FUNCTIONS:
            raise InputError(
                f"the formula is not polynomial: {token[:40]}(...) is not one of "
                f"{', '.join(FUNCTIONS)}; for a product, write {token[:40]}*(...)"
            )
        return self.builder.call(token.lower(), self.bracketed(commas=True))

    def bracketed(self, commas: bool) -> list[Poly]:
        items = [self.sum()]
        while commas and self.take(","):
            items.append(self.sum())
        if not self.take(")"):
            self.fail("')'")
        return items
