"""Exact numbers: `Fraction` for users, flint's `fmpq` inside."""

import re
from decimal import Decimal
from fractions import Fraction
from numbers import Rational, Real

from flint import fmpq, fmpz

from sosproof.kernel import limits
from sosproof.kernel.errors import InputError

DECIMAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"


def rational(value: object, name: str = "the value") -> Fraction:
    """A parameter as an exact number: 0.1 and "0.1" mean 1/10, and "4/21" is read too."""
    return fraction(exact(value, name))


def exact(value: object, name: str = "the value") -> fmpq:
    """`rational`, in the kernel's own number type."""
    if isinstance(value, fmpq):
        return value
    if isinstance(value, fmpz) or type(value) is int:
        return fmpq(value)
    if type(value) is str and len(value) < 20 and value.isascii() and value.isdigit():
        return fmpq(int(value))
    if isinstance(value, Rational) and not isinstance(value, bool):
        return fmpq(int(value.numerator), int(value.denominator))
    if isinstance(value, str | Real | Decimal):
        limits.within(len(text := str(value).strip()), 2 * limits.DIGITS, "a number's length")
        if match := re.fullmatch(rf"([-+]?)({DECIMAL})(?: */ *({DECIMAL}))?", text):
            sign, top, bottom = match.groups("1")
            if divisor := _decimal(bottom):
                return _decimal(top) / (-divisor if sign == "-" else divisor)
    raise InputError(f"{name} must be a finite number, such as 0.1 or '4/21', not {value!r:.60}")


def fraction(value: fmpq) -> Fraction:
    """The same number as a `Fraction`."""
    return Fraction(int(value.p), int(value.q))


def _decimal(text: str) -> fmpq:
    mantissa, _, exponent = text.lower().partition("e")
    whole, _, places = mantissa.partition(".")
    shift = int(fmpz(exponent.lstrip("+") or 0))
    limits.within(len(mantissa) + abs(shift), limits.DIGITS, "the count of digits in a number")
    return fmpz(whole + places) * fmpq(10) ** (shift - len(places))
