"""Certificates to and from JSON values, field by field, as the dataclasses' annotations say.

Polynomials and steps are stored once, in tables, and are referred to by position.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from fractions import Fraction
from functools import cache
from importlib import import_module
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

from sosproof.kernel import atoms, limits
from sosproof.kernel.errors import InputError
from sosproof.kernel.numbers import exact, fraction
from sosproof.kernel.poly import Monomial, Poly
from sosproof.kernel.proof import Step, in_order
from sosproof.kernel.registry import KINDS, RULES, registered
from sosproof.kernel.verified import Content

_INTEGER = rf"-?[0-9]{{1,{limits.DIGITS}}}+"
_RATIONAL = re.compile(rf"{_INTEGER}(?:/[1-9][0-9]{{0,{limits.DIGITS - 1}}})?")
_ROW = re.compile(rf"(?:{_INTEGER}(?: {_INTEGER})*+)?")
_TAGS: dict[type, tuple[str, dict[str, str]]] = {Content: ("kind", KINDS), Step: ("rule", RULES)}


class Writer:
    """Turns objects into JSON values, and fills the two tables."""

    def __init__(self) -> None:
        self.polynomials: list[dict[str, str]] = []
        self.steps: list[dict[str, Any]] = []
        self._places: dict[Any, int] = {}

    def write(self, value: Any, hint: Any) -> Any:
        """The JSON form of `value`, whose annotation is `hint`."""
        origin, arguments = get_origin(hint), get_args(hint)
        if value is None:
            return None
        if origin is UnionType:
            return self.write(value, arguments[0])
        if origin is tuple:
            return [self.write(item, arguments[0]) for item in value]
        if origin is dict:
            return {key: self.write(value[key], arguments[1]) for key in sorted(value)}
        if hint is Poly:
            if value not in self._places:
                self._places[value] = len(self.polynomials)
                terms = sorted(value.terms.items())
                self.polynomials.append({_monomial_text(m): _number_text(c) for m, c in terms})
            return self._places[value]
        if hint is Step:
            for step in in_order([value], self._places):
                self.steps.append(self._tagged(step, Step))
                self._places[step] = len(self.steps) - 1
            return self._places[value]
        if hint is Content:
            return self._tagged(value, Content)
        if is_dataclass(hint):
            return self._fields(value)
        if hint is Fraction:
            return _number_text(exact(value))
        if hint is str:
            return _printable(str(value))
        return hint(value) if hint in (int, bool) else _matrix_json(value)

    def _tagged(self, value: Any, base: type) -> dict[str, Any]:
        key, homes = _TAGS[base]
        return {key: registered(value, homes), **self._fields(value)}

    def _fields(self, value: Any) -> dict[str, Any]:
        hints = _hints(value.__class__)
        present = ((f, getattr(value, f.name)) for f in fields(value))
        return {
            f.name: self.write(item, hints[f.name])
            for f, item in present
            if not (type(item) is type(f.default) and item == f.default)
        }


class Reader:
    """Turns JSON values into objects. Anything that does not fit its annotation is refused."""

    def __init__(self, polynomials: Any, steps: Any) -> None:
        self._tables: dict[type, list[Any]] = {Step: []}
        self._tables[Poly] = [_polynomial(terms) for terms in _typed(polynomials, list)]
        variables = set().union(*(poly.atoms for poly in self._tables[Poly]))
        limits.within(len(variables), limits.VARIABLES, "the count of variables")
        for atom in variables:
            atoms.validated(atom)
        for step in _typed(steps, list):
            self._tables[Step].append(self._tagged(step, Step))

    def read(self, value: Any, hint: Any) -> Any:
        """The object of type `hint` that `value` stands for."""
        if hint in self._tables:
            if not 0 <= _typed(value, int) < len(self._tables[hint]):
                raise InputError(f"there is no earlier {hint.__name__.lower()} number {value}")
            return self._tables[hint][value]
        origin, arguments = get_origin(hint), get_args(hint)
        if origin is UnionType and arguments[1:] == (NoneType,):
            return None if value is None else self.read(value, arguments[0])
        if origin is tuple:
            return tuple(self.read(item, arguments[0]) for item in _typed(value, list))
        if origin is dict:
            items = _typed(value, dict).items()
            return {self.read(key, str): self.read(item, arguments[1]) for key, item in items}
        if hint is Content:
            return self._tagged(value, Content)
        if is_dataclass(hint):
            return self._fields(_typed(value, dict), hint)
        if hint is Fraction:
            return fraction(_number(value))
        if hint is str:
            return _printable(_typed(value, str))
        if hint is int:
            limits.within(abs(_typed(value, int)), 2**53, "a count")
        return _typed(value, hint) if hint in (int, bool) else _matrix(value, hint)

    def _tagged(self, value: Any, base: type) -> Any:
        key, homes = _TAGS[base]
        rest = dict(_typed(value, dict))
        if (name := _typed(rest.pop(key, None), str)) not in homes:
            raise InputError(f"{name!r:.60} is not a known {key}")
        module, _, attribute = homes[name].partition(".")
        return self._fields(rest, getattr(import_module(f"sosproof.kernel.{module}"), attribute))

    def _fields(self, value: Mapping[str, Any], cls: Any) -> Any:
        hints = _hints(cls)
        needed = {f.name for f in fields(cls) if f.default is f.default_factory is MISSING}
        if wrong := (needed - {*value}) | ({*value} - {*hints}):
            raise InputError(
                f"the field {min(wrong)!r:.60} of {cls.__name__} is missing or unknown"
            )
        return cls(**{name: self.read(item, hints[name]) for name, item in value.items()})


@cache
def _hints(cls: Any) -> dict[str, Any]:
    hints = get_type_hints(cls)
    return {f.name: hints[f.name] for f in fields(cls)}


def _typed(value: Any, expected: type) -> Any:
    if type(value) is not expected:
        raise InputError(f"expected {expected.__name__}, found {type(value).__name__}")
    return value


def _printable(name: str) -> str:
    if not name.isprintable():
        raise InputError(f"the name {name!r:.60} holds a control character or an unusual space")
    return name


def _number_text(value: fmpq) -> str:
    limits.within(value.height_bits(), limits.BITS, "the count of bits in a number")
    return str(value)


def _number(text: Any) -> fmpq:
    if not _RATIONAL.fullmatch(_typed(text, str)):
        raise InputError(
            f"{text!r:.40} is not a fraction within the limit of {limits.DIGITS:,} digits"
        )
    return fmpq(*map(fmpz, text.split("/")))


def _monomial_text(monomial: Monomial) -> str:
    return "*".join(a if n == 1 else f"{a}^{n}" for a, n in Counter(monomial).items()) or "1"


def _polynomial(terms: Any) -> Poly:
    limits.within(len(_typed(terms, dict)), limits.TERMS, "the count of terms")
    read: dict[Monomial, fmpq] = {}
    for text, coefficient in terms.items():
        monomial: list[str] = []
        for factor in text.split("*") if text != "1" else ():
            atom, caret, power = factor.partition("^")
            if caret and not re.fullmatch("[1-9][0-9]{0,99}", power):
                raise InputError(f"{factor!r:.60} is not a power within the limit of the degree")
            limits.within(len(monomial) + int(power or 1), limits.DEGREE, "the degree")
            monomial += [atom] * int(power or 1)
        limits.spend(len(monomial) // 2)
        read[tuple(sorted(monomial))] = _number(coefficient)
    if len(read) != len(terms):
        raise InputError("a polynomial lists one monomial twice")
    return Poly(read)


def _matrix_json(matrix: Any) -> dict[str, Any]:
    """Rows of integers without their trailing zeros. A rational matrix is a symmetric one."""
    head: dict[str, Any] = {}
    if isinstance(matrix, fmpq_mat):
        if matrix != matrix.transpose():
            raise InputError("a Gram matrix is not symmetric")
        whole, denominator = matrix.numer_denom()
        head["denominator"] = _number_text(fmpq(denominator))
        rows = [row[: n + 1] for n, row in enumerate(whole.tolist())]
    else:
        head["columns"] = matrix.ncols() if isinstance(matrix, fmpz_mat) else matrix.shape[1]
        rows = matrix.tolist()
    for row in rows:
        while row and not row[-1]:
            row.pop()
    texts = [" ".join(map(str, row)) for row in rows]
    if not all(map(_ROW.fullmatch, texts)):
        raise InputError(f"a matrix entry is not an integer of at most {limits.DIGITS:,} digits")
    return head | {"rows": texts}


def _matrix(value: Any, hint: type) -> Any:
    key = "denominator" if hint is fmpq_mat else "columns"
    if {*_typed(value, dict)} != {key, "rows"}:
        raise InputError(f"a matrix has the fields {key} and rows")
    texts = _typed(value["rows"], list)
    width = len(texts) if hint is fmpq_mat else _typed(value[key], int)
    if width < 0:
        raise InputError("the size of a matrix is negative")
    limits.within(max(1, len(texts)) * width, limits.MATRIX_ENTRIES, "the size of a matrix")
    limits.spend(len(texts) * width)
    widths = range(1, width + 1) if hint is fmpq_mat else [width] * len(texts)
    for text, most in zip(texts, widths, strict=True):
        if not _ROW.fullmatch(_typed(text, str)) or text.count(" ") + bool(text) > most:
            raise InputError("a matrix row is too long, or is not integers within the digit limit")
    if hint not in (fmpq_mat, fmpz_mat):
        import numpy as np

        array = np.zeros((len(texts), width), np.int64)
        for row, entries in zip(array, map(str.split, texts), strict=True):
            row[: len(entries)] = entries
        return array
    # In a product of matrices, every entry takes the room of the longest.
    longest = max((max(map(len, text.split())) for text in texts if text), default=0)
    limits.spend(len(texts) * width * (longest // 40))
    rows = [[*map(fmpz, text.split())] for text in texts]
    rows = [row + [0] * (width - len(row)) for row in rows]
    if hint is fmpz_mat:
        return fmpz_mat(len(rows), width, [entry for row in rows for entry in row])
    if (denominator := _number(value[key])) <= 0:
        raise InputError("a denominator must be positive")
    limits.spend(width**2 * (denominator.height_bits() // 256))
    both = [rows[max(i, j)][min(i, j)] for i in range(width) for j in range(width)]
    return fmpq_mat(width, width, both) / denominator
