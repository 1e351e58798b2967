"""Atoms, the indeterminates of polynomials. Each is a string in one of four forms.

    w                         a scalar
    x[i,3]                    an entry of a family; an index is a name or a number
    {v[k'0] x[i,k'0]}         a product of entries, summed over every primed index
    #k                        the size of the sort k

An index ranges over its sort, which is its first letter. A sort is 0, 1, ..., n − 1 for some n ≥ 1.
The sort `i` is the rows, and a sum over it is divided by n. Only bound indices have a prime, so no
substitution can capture one.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from sosproof.kernel import limits
from sosproof.kernel.errors import InputError

ROWS = "i"
NAME = (
    r"(?![\d₀-₉])[^\W¹²³⁰-ⁿ¼-¾⅐-⅟↉]+"  # no raised digit or fraction, which would read as a number
)
INDEX = r"[a-z][0-9]{0,9}"
POSITION = r"(?:0|[1-9][0-9]{0,11})"


def _entry_pattern(index: str) -> str:
    return rf"{NAME}(?:\[(?:{index})(?:,(?:{index})){{0,7}}\])?"


_FREE = _entry_pattern(f"{INDEX}|{POSITION}")
_INSIDE = _entry_pattern(f"{INDEX}|{POSITION}|[a-z]'{POSITION}")
ATOM = re.compile(rf"{_FREE}|\{{{_INSIDE}(?: {_INSIDE})*\}}|#[a-z]")


class Entry(NamedTuple):
    """A scalar, or one entry of a family."""

    name: str
    indices: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}[{','.join(self.indices)}]" if self.indices else self.name

    def renamed(self, names: Mapping[str, str]) -> Entry:
        """The entry with some indices replaced."""
        return Entry(self.name, tuple(names.get(index, index) for index in self.indices))


def validated(atom: str) -> str:
    """`atom`, if it has one of the four forms."""
    if not ATOM.fullmatch(atom):
        raise InputError(f"{atom!r:.60} is not a variable: use letters, digits and _, as in x_1")
    limits.within(atom.count(" ") + 1, limits.SUM_FACTORS, "the count of factors under one sum")
    limits.within(max(map(len, atom.split(" "))), limits.NAME_LENGTH, "the length of a name")
    return atom


def is_sum(atom: str) -> bool:
    """Whether the atom is a sum or an average."""
    return atom[0] == "{"


@lru_cache(maxsize=1 << 17)
def entries(atom: str) -> tuple[Entry, ...]:
    """The factors under a sum, or the atom itself as one entry."""
    parts = (part.rstrip("]").partition("[") for part in atom.strip("{}").split(" "))
    return tuple(Entry(name, tuple(rest.split(",")) if rest else ()) for name, _, rest in parts)


def bound_indices(factors: Iterable[Entry]) -> list[str]:
    """The indices that are summed over, in order."""
    return sorted({index for factor in factors for index in factor.indices if "'" in index})


@lru_cache(maxsize=1 << 17)
def free_indices(atom: str) -> frozenset[str]:
    """The indices that are neither bound nor numbers."""
    indices = (index for factor in entries(atom) for index in factor.indices)
    return frozenset(index for index in indices if "'" not in index and not index.isdigit())


@lru_cache(maxsize=1 << 16)
def bind(factors: tuple[Entry, ...]) -> str:
    """The sum of a product, with its bound indices named by their role.

    Any one-to-one renaming within each sort is sound. Colour refinement picks one that makes
    equal sums equal strings.
    """
    limits.within(len(factors), limits.SUM_FACTORS, "the count of factors under one sum")
    colour = {index: f"{index[0]}'" for index in bound_indices(factors)}
    while True:
        limits.spend(10 * len(factors))
        roles: dict[str, list[tuple[Entry, int]]] = {index: [] for index in colour}
        for factor in factors:
            for slot, index in enumerate(factor.indices):
                if index in roles:
                    roles[index].append((factor.renamed(colour), slot))
        signature = {index: (colour[index], *sorted(roles[index])) for index in colour}
        rank = {role: n for n, role in enumerate(sorted(set(signature.values())))}
        stable = len(rank) == len(set(colour.values()))
        colour = {index: f"{index[0]}'{rank[signature[index]]}" for index in colour}
        if len(rank) == len(colour):
            return "{" + " ".join(sorted(str(factor.renamed(colour)) for factor in factors)) + "}"
        if stable:
            used = list(colour.values())
            tied = min((colour[index], index) for index in colour if used.count(colour[index]) > 1)
            colour[tied[1]] += "*"
