"""Sums, averages and substitution, normalised by linearity."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sosproof.kernel import atoms, limits
from sosproof.kernel.atoms import Entry
from sosproof.kernel.errors import require
from sosproof.kernel.poly import Poly


@dataclass(frozen=True)
class Binding:
    """Put `value` for the symbol `name`. For a family, `indices` name its slots in `value`."""

    name: str
    value: Poly
    indices: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require(re.fullmatch(atoms.NAME, self.name), f"{self.name} is not a symbol")
        named = all(re.fullmatch(atoms.INDEX, index) for index in self.indices)
        require(named and len({*self.indices}) == len(self.indices), "slots need distinct indices")


def total(p: Poly, index: str) -> Poly:
    """The sum of p over a free index; for an index of the rows, the average."""
    parts = []
    for monomial, coefficient in p.terms.items():
        limits.spend(4 * len(monomial))
        outside = [atom for atom in monomial if index not in atoms.free_indices(atom)]
        inside = [atom for atom in monomial if index in atoms.free_indices(atom)]
        factors: list[Entry] = []
        for n, atom in enumerate(inside):
            apart = {old: f"{old}.{n}" for old in atoms.bound_indices(atoms.entries(atom))}
            factors += (e.renamed(apart | {index: f"{index[0]}'"}) for e in atoms.entries(atom))
        if factors:
            outside.append(atoms.bind(tuple(sorted(factors))))
        elif index[0] != atoms.ROWS:
            outside.append(f"#{index[0]}")
        parts.append(Poly({tuple(sorted(outside)): coefficient}))
    return Poly.sum(parts)


def reindex(p: Poly, names: Mapping[str, str]) -> Poly:
    """p with free indices replaced, all at once, by other free indices or by numbers."""

    def image(atom: str) -> Poly | None:
        if atoms.free_indices(atom).isdisjoint(names):
            return None
        factors = tuple(sorted(entry.renamed(names) for entry in atoms.entries(atom)))
        return Poly({(atoms.bind(factors) if atoms.is_sum(atom) else str(factors[0]),): 1})

    return p.map(image)


def substitute(p: Poly, bindings: Iterable[Binding]) -> Poly:
    """p with scalars and families replaced, all at once, under sums too."""
    by_name = {binding.name: binding for binding in bindings}

    def value(entry: Entry) -> Poly:
        if (binding := by_name.get(entry.name)) is None:
            return Poly({(str(entry),): 1})
        require(len(binding.indices) == len(entry.indices), f"{entry} has another count of slots")
        return reindex(binding.value, dict(zip(binding.indices, entry.indices, strict=True)))

    def image(atom: str) -> Poly | None:
        factors = atoms.entries(atom)
        if not any(entry.name in by_name for entry in factors):
            return None
        # Open the sum with names that no term can contain, substitute, and close it again.
        opened = {index: index.replace("'", "~") for index in atoms.bound_indices(factors)}
        body = Poly.product(value(entry.renamed(opened)) for entry in factors)
        for index in opened.values():
            body = total(body, index)
        return body

    return p.map(image)
