"""Small concrete instances: a few rows and coordinates, with a value for every symbol."""

from __future__ import annotations

import operator
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from sosproof.kernel import atoms
from sosproof.kernel.atoms import ROWS, Entry
from sosproof.kernel.numbers import fraction
from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import Relation

if TYPE_CHECKING:
    from sosproof.logic.context import Context
    from sosproof.logic.terms import Claim

_COMPARE = {"==": operator.eq, ">=": operator.ge, ">": operator.gt, "!=": operator.ne}

type Counts = tuple[int, ...]
"""How often each distinct row, or coordinate, occurs. A total of 2ⁿ keeps float averages exact."""

_ONE, _TWO = (1,), (1, 1)
_SMALL = ((_ONE, _ONE), (_TWO, _ONE), (_ONE, _TWO), (_TWO * 2, _ONE), (_TWO, _TWO))
_REPEATED = (
    ((1, 15), _ONE),
    (_ONE, (1, 15)),
    ((1, 1, 14), _ONE),
    ((1, 255), _ONE),
    (_ONE, (1, 255)),
)
_POOLS = ((0, 1), (0, 1, -1, 2), (0, 1, 1, -1, 2, -2, 3, 4, 0.5, -0.5, 10))
_PARAMETERS = (0, 1, 1, -1, 2, 4, 16, 1 / 2, 1 / 4, 1 / 16, 1 / 64, 1 / 256, 1 / 4096, 9 / 16)
_BATCH, _GENERATIONS, _SECONDS = 512, 30, 2.0


@dataclass
class Instances:
    """Values of the symbols: floats or fractions, with a first axis that counts the instances."""

    rows: Counts
    coordinates: Counts
    values: dict[str, np.ndarray]
    _atoms: dict[tuple[str, tuple[str, ...]], np.ndarray] = field(default_factory=dict)

    def counts(self, index: str) -> Counts:
        """How often each distinct value of an index occurs."""
        return self.rows if index[0] == ROWS else self.coordinates

    def size(self, index: str) -> int:
        """How many distinct values an index takes."""
        return len(self.counts(index))

    def evaluate(self, poly: Poly) -> np.ndarray:
        """The values, with an axis for the instances and then one for each free index."""
        free, sample = (
            tuple(sorted(poly.indices)),
            next(iter(self.values.values()), np.zeros(1, object)),
        )
        number: Any = fraction if sample.dtype == object else float
        result = np.zeros((len(sample), *map(self.size, free)), sample.dtype)
        for monomial, coefficient in poly.terms.items():
            value = number(coefficient)
            for atom in monomial:
                value = value * self._atom(atom, free)
            result = result + value
        return result

    def _atom(self, atom: str, free: tuple[str, ...]) -> Any:
        if atom[0] == "#":
            return sum(self.coordinates)
        if (atom, free) not in self._atoms:
            factors = atoms.entries(atom)
            bound = atoms.bound_indices(factors)
            axes = {index: n for n, index in enumerate((*free, *bound), 1)}
            own = [axes[index] for index in free if index in atoms.free_indices(atom)]
            operands: list[Any] = []
            for entry in factors:
                operands += [self.values[entry.name], [0, *map(axes.get, entry.indices)]]
            for index in bound:
                if max(counts := self.counts(index)) > 1:
                    operands += [np.array(counts, operands[0].dtype), [axes[index]]]
            value = np.einsum(*operands, [0, *own])
            value = value / sum(self.rows) ** sum(index[0] == ROWS for index in bound)
            missing = tuple(axes[index] for index in free if axes[index] not in own)
            self._atoms[atom, free] = np.expand_dims(value, missing)
        return self._atoms[atom, free]

    def holds(self, relation: Relation) -> np.ndarray:
        """For each instance, whether the relation holds at every value of its indices."""
        true = _COMPARE[relation.op](self.evaluate(relation.poly), 0)
        return true.reshape(len(true), -1).all(axis=1)

    def satisfies(self, relation: Relation) -> bool:
        """Whether the relation holds in every instance."""
        return bool(self.holds(relation).all())

    def text(self, poly: Poly) -> str:
        """A term's value in the first instance."""
        return _text(self.evaluate(poly)[:1].tolist()[0])

    def point(self, symbols: Mapping[str, Entry]) -> dict[str, Any]:
        """The first instance, as numbers and nested lists, with each repeat written out."""
        point = {}
        for name, value in self.values.items():
            for axis, index in enumerate(symbols[name].indices if name in symbols else (), 1):
                value = np.repeat(value, self.counts(index), axis)
            point[name] = value.tolist()[0]
        return point

    def __str__(self) -> str:
        parts = [f"{name} = {_text(value.tolist()[0])}" for name, value in self.values.items()]
        for word, counts in (("row", self.rows), ("coordinate", self.coordinates)):
            parts += [f"with {counts[-1]} copies of the last {word}"] * (counts[-1] > 1)
        return ", ".join(parts)


def counterexample(stated: Claim, given: Sequence[Relation], thorough: bool) -> Instances | None:
    """A small instance in which `given` hold and the claim does not, checked in exact arithmetic.

    Random instances are mutated, and a change is kept unless it breaks more of the conditions. A
    thorough search runs for longer, and also tries many copies of one row or coordinate.
    """
    context, claim = stated.context, stated.relation
    polys = stated.left.poly, stated.right.poly, *(relation.poly for relation in given)
    symbols = set().union(*(poly.symbols for poly in polys))
    chosen = [entry for name, entry in context.symbols.items() if name in symbols]
    sorts = {index[0] for entry in chosen for index in entry.indices}
    random, deadline = np.random.default_rng(0), time.process_time() + _SECONDS

    shapes = (*_SMALL, *_REPEATED) if thorough else _SMALL
    generations = _GENERATIONS if thorough else min(_GENERATIONS, 3 * len(given))

    def draw(shape: Instances, pool: Sequence[float]) -> dict[str, np.ndarray]:
        return {
            e.name: random.choice(
                np.array(_PARAMETERS if e.name in context.parameters else pool, float),
                (_BATCH, *map(shape.size, e.indices)),
            )
            for e in chosen
        }

    def faults(shape: Instances, values: dict[str, np.ndarray]) -> np.ndarray:
        batch = _completed(context, Instances(shape.rows, shape.coordinates, dict(values)), symbols)
        return sum((~batch.holds(r) for r in given), start=batch.holds(claim).astype(int))

    for rows, coordinates in shapes if chosen else ():
        if (rows != _ONE and ROWS not in sorts) or (coordinates != _ONE and sorts <= {ROWS}):
            continue
        shape = Instances(rows, coordinates, {})
        for pool in _POOLS:
            values = draw(shape, pool)
            score = faults(shape, values)
            for _ in range(generations):
                if not score.all() or time.process_time() > deadline:
                    break
                fresh = draw(shape, pool)
                trial = {
                    name: np.where(random.random(old.shape) < 0.25, fresh[name], old)
                    for name, old in values.items()
                }
                better = (new := faults(shape, trial)) <= score
                score[better] = new[better]
                for name, old in values.items():
                    old[better] = trial[name][better]
            size = sum(_height(value).reshape(_BATCH, -1).sum(axis=1) for value in values.values())
            for n in sorted(np.flatnonzero(score == 0), key=np.asarray(size).__getitem__)[:10]:
                point = {name: _fractions(value[n : n + 1]) for name, value in values.items()}
                found = _completed(context, Instances(rows, coordinates, point), symbols)
                if all(map(found.satisfies, given)) and not found.satisfies(claim):
                    return found
    return None


_fractions = np.frompyfunc(Fraction, 1, 1)


def _height(values: np.ndarray) -> np.ndarray:
    """How far from plain each number is: 0 is plainest, then 1 and −1, and 1/64 is like 64."""
    return (values != 0) + (values < 0) / 2 + np.abs(np.log2(np.abs(values) + (values == 0)))


def _completed(context: Context, batch: Instances, symbols: Iterable[str]) -> Instances:
    """With a value for each root and inverse. A wrong one breaks the relation that defines it."""
    for name in (name for name in context.defined if name in symbols):
        definition = context.defined[name].definition
        argument = batch.evaluate(definition.arguments[0])
        if definition.function == "inv":
            batch.values[name] = 1 / (argument + (argument == 0))
        else:
            root = np.abs(argument).astype(float) ** (1 / definition.order)
            root = root.astype(np.float32).astype(float)  # so the cube root of 1/64 is 1/4 exactly
            batch.values[name] = _fractions(root) if argument.dtype == object else root
    return batch


def _text(value: Any) -> str:
    return f"[{', '.join(map(_text, value))}]" if isinstance(value, list) else str(value)
