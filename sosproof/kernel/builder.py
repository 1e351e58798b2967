"""Building a statement from formulas: division, roots, abs, min and max become new variables."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce

from flint import fmpq

from sosproof.kernel import limits
from sosproof.kernel.errors import InputError
from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import Definition, Hypothesis, Relation, Statement

FUNCTIONS = ("sqrt", "abs", "min", "max")
PRIVATE = "_defined_"


def compare(left: Poly, op: str, right: Poly) -> Relation:
    """`left op right`, for op one of ==, !=, >=, >, <= and <."""
    if op[0] == "<":
        return Relation(right - left, op.replace("<", ">"))
    return Relation(left - right, op)


class Builder:
    """Collects hypotheses and definitions. Hypotheses come first, then `finish`."""

    def __init__(self) -> None:
        self.hypotheses: list[Relation] = []
        self.definitions: dict[str, Definition] = {}
        self._depth: dict[str, int] = {}
        self._assumed = 0
        self._sources: dict[str, object] = {}

    def assume(self, relations: Iterable[Relation]) -> None:
        """Add hypotheses. To assume 1/x > 0 is to assume x ≠ 0 too, and the statement says so."""
        self.hypotheses += relations
        new = list(self.definitions.values())[self._assumed :]
        self.hypotheses += [d.domain for d in new if d.domain and d.domain.poly.value is None]
        self._assumed = len(self.definitions)

    def variable(self, atom: str, source: object = None) -> Poly:
        """A variable of the user's. `source` is the object that has this name, if there is one."""
        if source is not None and self._sources.setdefault(atom, source) != source:
            raise InputError(f"two different symbols are both named {atom}")
        if atom.startswith(PRIVATE):
            raise InputError(f"names that start with {PRIVATE} are reserved")
        return Poly.var(atom)

    def inverse(self, p: Poly) -> Poly:
        """1/p."""
        if not p:
            raise InputError("division by zero")
        return self._define("inv", (p,)) if p.value is None else Poly.of(1 / p.value)

    def power(self, base: Poly, exponent: Poly) -> Poly:
        """base to a rational power. A root is defined only where its base is non-negative."""
        if (value := exponent.value) is None:
            raise InputError("the formula is not polynomial: an exponent must be a number")
        limits.within(value.q, limits.DEGREE, "the order of a root")
        if value.q > 1:
            base = self._root(base, int(value.q))
        return (self.inverse(base) if value < 0 else base) ** abs(int(value.p))

    def call(self, function: str, arguments: Sequence[Poly]) -> Poly:
        """One of `FUNCTIONS`."""
        if (len(arguments) == 1) != (function in ("sqrt", "abs")):
            raise InputError(f"{function} cannot take {len(arguments)} argument(s)")
        if function == "sqrt":
            return self._root(arguments[0], 2)
        if function == "abs":
            value = arguments[0].value
            return self._define("abs", (*arguments,)) if value is None else Poly.of(abs(value))
        return reduce(lambda p, q: self._define(function, (p, q)), arguments)

    def finish(
        self, claims: Sequence[Relation] = (), terms: Sequence[Poly] = ()
    ) -> tuple[Statement, list[Poly]]:
        """The statement, and `terms` in its names. Those do not depend on the order of reading."""
        polys = [r.poly for r in (*claims, *self.hypotheses)] + list(terms)
        polys += [p for d in self.definitions.values() for p in d.arguments]
        variables = set().union(*(p.atoms for p in polys))
        limits.within(len(variables), limits.VARIABLES, "the count of variables")
        taken = set().union(*(p.names for p in polys)) if self.definitions else set()
        # What the hypotheses define comes first, so that it can show the claims' domains.
        rank = {d: (n >= self._assumed, self._depth[d], d) for n, d in enumerate(self.definitions)}
        names: dict[str, str] = {}
        for n, old in enumerate(sorted(rank, key=rank.__getitem__), 1):
            names[old] = f"{self.definitions[old].function}{n}"
            while names[old] in taken:
                names[old] += "_"
        images = {old: Poly.var(new) for old, new in names.items()}

        def named(p: Poly) -> Poly:
            return p.map(images.get) if images else p

        def restated(relations: Iterable[Relation]) -> list[Relation]:
            return [Relation(named(r.poly), r.op) for r in dict.fromkeys(relations)]

        definitions = tuple(
            replace(d, name=names[d.name], arguments=tuple(map(named, d.arguments)))
            for d in map(self.definitions.__getitem__, names)
        )
        hypotheses = tuple(map(Hypothesis, restated(self.hypotheses)))
        return Statement(tuple(restated(claims)), hypotheses, definitions), [*map(named, terms)]

    def _root(self, p: Poly, order: int) -> Poly:
        if (value := p.value) is not None:
            if value < 0:
                raise InputError(f"the root of {value} is not real")
            root = fmpq(value.p.root(order), value.q.root(order))
            if root**order == value:
                return Poly.of(root)
        return self._define("root", (p,), order)

    def _define(self, function: str, arguments: tuple[Poly, ...], order: int = 2) -> Poly:
        """A variable named, until `finish`, by a hash of its definition."""
        limits.spend(50 + 4 * sum(len(p.terms) for p in arguments))
        content = repr((function, order, [*map(str, arguments)]))
        name = PRIVATE + hashlib.sha256(content.encode()).hexdigest()
        definition = self.definitions.setdefault(name, Definition(name, function, arguments, order))
        self._depth[name] = 1 + max((self._depth.get(n, 0) for n in definition.uses), default=0)
        return Poly.var(name)
