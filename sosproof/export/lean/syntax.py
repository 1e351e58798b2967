"""Names, relations and polynomials in Lean's syntax."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce

from flint import fmpz

from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import FALSE, Relation

_OPERATORS = {"==": "=", "!=": "≠", ">=": "≥", ">": ">"}
# No keyword of Lean's has this form.
_PLAIN = re.compile(r"[A-Za-zα-κμ-ω](_?[0-9]+|_[A-Za-z])?|(inv|root|abs|min|max)[0-9]+")


def identifier(name: str) -> str:
    """A name that Lean reads as one identifier, whatever it holds."""
    if _PLAIN.fullmatch(name):
        return name
    return "«" + re.sub(r"[^\w \[\],.-]", "_", name) + "»"


def denominator(poly: Poly) -> fmpz:
    """The least positive integer that clears the polynomial's denominators."""
    return reduce(fmpz.lcm, (c.q for c in poly.terms.values()), fmpz(1))


def listed(items: Iterable[object]) -> str:
    """A list. Lean splits a long bracketed one in a way that takes it quadratic time to read."""
    texts = [*map(str, items)]
    return f"[{', '.join(texts)}]" if len(texts) < 30 else f"({' :: '.join(texts)} :: [])"


class Variables:
    """The variables of one theorem. Its proof knows each by its position."""

    def __init__(self, names: Sequence[str], stated: Iterable[Poly]) -> None:
        self.names = names
        # Lean's time to infer the types of exponents is quadratic in their count.
        powers = sum(k > 1 for p in stated for m in p.terms for k in Counter(m).values())
        self._power = "{} ^ {}" if powers <= 12 else "{} ^ ({} : Nat)"
        self._place = {name: n for n, name in enumerate(names)}

    def cleared(self, poly: Poly) -> str:
        """`denominator(poly) * poly`, as a `P`."""
        scale = denominator(poly)
        return _horner(
            [(sorted(map(self._index, m)), (c * scale).p) for m, c in poly.terms.items()]
        )

    def relation(self, relation: Relation, field: str) -> tuple[str, str]:
        """A relation as a proposition, and its two sides as arguments of type `E`."""
        left = Poly({m: c for m, c in relation.poly.terms.items() if c > 0})
        (first, lhs), (second, rhs) = self._side(left), self._side(left - relation.poly)
        if relation.poly.value is not None:
            first = f"({first} : {field})"
        text = "False" if relation == FALSE else f"{first} {_OPERATORS[relation.op]} {second}"
        return text, f"{lhs} {rhs}"

    def _index(self, atom: str) -> int:
        # A symbol that cancels out of the statement lies past the point's end, where it is 0.
        return self._place.setdefault(atom, len(self._place))

    def _side(self, poly: Poly) -> tuple[str, str]:
        """A polynomial with positive coefficients, as a formula and as the `E` that denotes it."""
        terms = []
        for monomial in sorted(poly.terms, key=lambda m: (-len(m), m)):
            c, factors = poly.terms[monomial], []
            if c.q != 1:
                factors.append((f"{c.p} / {c.q}", f"(.frac {c.p} {c.q})"))
            elif c != 1 or not monomial:
                factors.append((str(c), f"(.nat {c})"))
            for atom, power in Counter(monomial).items():
                name, index = identifier(atom), self._index(atom)
                factors.append(
                    (name, f"(.var {index})")
                    if power == 1
                    else (self._power.format(name, power), f"(.pow {index} {power})")
                )
            terms.append(_joined(factors, " * ", ".mul"))
        return _joined(terms, " + ", ".add") if terms else ("0", "(.nat 0)")


def _horner(terms: Sequence[tuple[Sequence[int], fmpz]], first: int = 0) -> str:
    """Terms, each its sorted variables from `first` on and its coefficient, as nested nodes."""
    text, multiples = "nil", defaultdict(list)
    for monomial, c in terms:
        if monomial:
            multiples[monomial[0]].append((monomial[1:], c))
        else:
            text = f"({'pos' if c > 0 else 'neg'} {abs(c)})"
    levels = range(max(multiples, default=first - 1), first - 1, -1)
    return "(node " * len(levels) + text + "".join(f" {_horner(multiples[n], n)})" for n in levels)


def _joined(parts: Sequence[tuple[str, str]], sign: str, constructor: str) -> tuple[str, str]:
    """Both forms of a sum or product, nested to the left as Lean reads one."""
    formulas, (first, *others) = zip(*parts, strict=True)
    tree = f"({constructor} " * len(others) + first + "".join(f" {other})" for other in others)
    return sign.join(formulas), tree
