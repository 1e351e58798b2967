"""A statement at one rational point. Irrational roots are enclosed in rational intervals."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import product
from math import prod
from typing import TYPE_CHECKING

from flint import fmpq

from sosproof.kernel import atoms, limits, sums
from sosproof.kernel.display import brief
from sosproof.kernel.errors import InvalidCertificate, require
from sosproof.kernel.numbers import exact
from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import SIGNS, Definition, Hypothesis, Relation, Statement

if TYPE_CHECKING:
    from sosproof.kernel.data import Data

type Interval = tuple[fmpq, fmpq]
_ROOT_BITS = 128


class Witness:
    """A point at which every definition exists and every hypothesis holds; others are rejected."""

    def __init__(
        self, statement: Statement, point: Mapping[str, object], data: Data | None = None
    ) -> None:
        self._data = data
        require(all(map(atoms.ATOM.fullmatch, point)), "a key of the point is not a variable")
        self._values: dict[str, Interval] = {atom: (exact(v),) * 2 for atom, v in point.items()}
        for definition in statement.definitions:
            require(definition.name not in point, f"{definition.name} is defined, not chosen")
            if definition.domain is not None:
                self._require(definition.domain)
            self._values[definition.name] = self._define(definition)
        for hypothesis in statement.hypotheses:
            for instance in self._instances(hypothesis):
                self._require(instance)

    def enclose(self, poly: Poly) -> Interval:
        """Bounds on the value at the point. They are equal unless an irrational root enters."""
        poly = self._data.expand(poly) if self._data else poly
        for atom in (used := poly.atoms):
            require(atom in self._values and atom[0] not in "{#", f"{atom} has no value")
        bits = max((end.height_bits() for atom in used for end in self._values[atom]), default=0)
        length = poly.size()[0]
        limits.within(length * bits // 16, limits.DIGITS, "the count of digits in a value")
        limits.spend(len(poly.terms) * (1 + length // 4) * (1 + length * bits // 256))
        known = {atom: x[0] for atom in used if (x := self._values[atom])[0] == x[1]}
        if len(known) == len(used):
            value = sum(
                (prod(map(known.__getitem__, m), start=c) for m, c in poly.terms.items()), fmpq()
            )
            return value, value
        low = high = fmpq()
        for monomial, coefficient in poly.terms.items():
            ends = [coefficient]
            for atom in monomial:
                ends = [end * x for end in (min(ends), max(ends)) for x in self._values[atom]]
            low, high = low + min(ends), high + max(ends)
        return low, high

    def signs(self, poly: Poly) -> set[int]:
        """The signs that the value may have."""
        return signs_within(self.enclose(poly))

    def _require(self, relation: Relation) -> None:
        if not self.signs(relation.poly) <= SIGNS[relation.op]:
            raise InvalidCertificate(f"the point does not satisfy {brief(relation)}")

    def _instances(self, hypothesis: Hypothesis) -> Iterator[Relation]:
        relation, indices = hypothesis.relation, hypothesis.forall
        require(hypothesis.degree is None, "a point cannot show that an SoS proof exists")
        if not indices:
            yield relation
            return
        if self._data is None or not relation.poly.symbols.isdisjoint(indices):
            raise InvalidCertificate(f"a point cannot show {brief(hypothesis)}")
        for positions in product(*(range(self._data.size(index[0])) for index in indices)):
            limits.spend(1 + len(indices))
            names = dict(zip(indices, map(str, positions), strict=True))
            yield Relation(sums.reindex(relation.poly, names), relation.op)

    def _define(self, definition: Definition) -> Interval:
        (low, high), *others = map(self.enclose, definition.arguments)
        if definition.function == "inv":
            return 1 / high, 1 / low
        if definition.function == "root":
            return _root(low, definition.order)[0], _root(high, definition.order)[1]
        other = others[0] if others else (-high, -low)
        pick = min if definition.function == "min" else max
        return pick(low, other[0]), pick(high, other[1])


def signs_within(interval: Interval) -> set[int]:
    """The signs of the numbers in an interval."""
    low, high = interval
    return {s for s, may in ((-1, low < 0), (0, low <= 0 <= high), (1, high > 0)) if may}


def _root(value: fmpq, order: int) -> Interval:
    scale = value.q << _ROOT_BITS
    limits.spend(order * scale.bit_length() // 16)
    power = (value * scale**order).p
    below = power.root(order)
    return fmpq(below, scale), fmpq(below + int(below**order != power), scale)
