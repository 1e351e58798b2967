"""Arrays bound to families: their digests, and the exact value of a term on them."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import chain, product
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.kernel import atoms, limits
from sosproof.kernel.arrays import exact_product, floats, integers
from sosproof.kernel.atoms import ROWS, Entry
from sosproof.kernel.errors import InputError, InvalidCertificate, require
from sosproof.kernel.poly import Monomial, Poly
from sosproof.kernel.statement import Dataset

BLOCK = 1 << 16
type Block = dict[str, np.ndarray]
type Column = tuple[str, tuple[int, ...]]
type Runner = Callable[[Callable[[int, Mapping[str, Any]], Any], Mapping[str, Any]], Iterable]
"""runner(job, arrays) yields job(start, those rows of each array) for each block, in order."""


def in_turn[T](
    job: Callable[[int, Mapping[str, Any]], T], arrays: Mapping[str, Any]
) -> Iterator[T]:
    """The runner that takes one block after another, in this process."""
    for start in range(0, max((a.shape[0] for a in arrays.values()), default=0), BLOCK):
        yield job(start, {name: a[start : start + BLOCK] for name, a in arrays.items()})


class Data:
    """Named arrays, with a sort for each axis: `Data({"x": X, "y": y}, {"x": "ik", "y": "i"})`.

    An array over the rows may be lazy, such as a Dask array; it is read in blocks.
    """

    def __init__(
        self, arrays: Mapping[str, Any], sorts: Mapping[str, str], runner: Runner = in_turn
    ) -> None:
        self.sorts, self.runner = dict(sorts), runner
        self.arrays: dict[str, Any] = {}
        self._sizes: dict[str, int] = {}
        for name, axes in sorts.items():
            named = re.fullmatch(atoms.NAME, name) and re.fullmatch("[a-z]*", axes)
            require(named, f"{name} and {axes} are not a family and its sorts")
            lazy = axes[:1] == ROWS and hasattr(arrays[name], "chunks")
            array = self.arrays[name] = arrays[name] if lazy else floats(arrays[name], name)
            require(len(axes) == array.ndim, f"{name} must have {len(axes)} axes, not {array.ndim}")
            for sort, size in zip(axes, array.shape, strict=True):
                agrees = self._sizes.setdefault(sort, size) == size > 0
                require(agrees, f"{name} is empty, or its shape does not fit the other data")
        self._rows = {name: a for name, a in self.arrays.items() if sorts[name][:1] == ROWS}
        self._sums: dict[Hashable, Any] = {}
        self._expanded: dict[str, Poly] = {}
        self._subsets: dict[bytes, Subset] = {}

    def size(self, sort: str) -> int:
        """How many values an index of this sort takes."""
        require(sort in self._sizes, f"no data fix the size of the sort {sort}")
        return self._sizes[sort]

    def map[T](self, job: Callable[[int, Block], T]) -> Iterable[T]:
        """job(first row, finite float64 arrays over the rows), for each block of rows in order."""
        return self.runner(partial(_on_block, job), self._rows)

    def sum(self, job: Callable[[int, Block], Any], key: Hashable, work: int) -> Any:
        """The sum of `map(job)`. It is computed, and its work charged, once for each `key`."""
        if key not in self._sums:
            limits.spend(work)
            self._sums[key] = sum(self.map(job))
        return self._sums[key]

    def subset(self, bitmap: bytes) -> Subset:
        """The marked rows. Asking again gives the same object, with the sums that it has taken."""
        if bitmap not in self._subsets:
            self._subsets[bitmap] = Subset(self, bitmap)
        return self._subsets[bitmap]

    @cached_property
    def datasets(self) -> tuple[Dataset, ...]:
        """What a statement records of the arrays: SHA-256 of the SHA-256 of each block of rows."""
        hashes = {name: hashlib.sha256() for name in self.arrays}
        others = {name: a for name, a in self.arrays.items() if name not in self._rows}
        for block in (*self.map(_digests), _on_block(_digests, 0, others)):
            for name, digest in block.items():
                hashes[name].update(digest)
        return tuple(
            Dataset(name, self.sorts[name], tuple(a.shape), hashes[name].hexdigest())
            for name, a in self.arrays.items()
        )

    def expand(self, term: Poly) -> Poly:
        """A term with no free index, with its sums written out and the data put in."""
        require(not term.indices, "only a term with no free index has a value on the data")
        for atom in term.atoms.difference(self._expanded):
            self._expanded[atom] = self._expand(atom)
        return term.map(self._expanded.get)

    def _expand(self, atom: str) -> Poly:
        if atom[0] == "#":
            return Poly.of(self.size(atom[1]))
        factors = atoms.entries(atom)
        bound = atoms.bound_indices(factors)
        # An average of data alone is taken a block at a time; other sums go term by term.
        bulk = next((index for index in bound if self._only_in_data(index, factors)), None)
        bound = [index for index in bound if index != bulk]
        sizes = [self.size(index[0]) for index in bound]
        limits.spend(4 * len(factors) * math.prod(sizes))
        unit = fmpq(1, math.prod(self.size(ROWS) for index in bound if index[0] == ROWS))

        @cache
        def read(name: str, indices: tuple[str, ...]) -> str | Column | fmpq:
            """An entry as an atom, as a column to average, or as its number."""
            entry = Entry(name, indices)
            if name not in self.arrays:
                return str(entry)
            if bulk in indices:
                return name, self._position(entry, skip=1)
            return fmpq(*floats(self.arrays[name][self._position(entry)]).item().as_integer_ratio())

        terms: dict[Monomial, fmpq] = defaultdict(fmpq)
        for positions in product(*(map(str, range(size)) for size in sizes)):
            names = dict(zip(bound, positions, strict=True))
            coefficient, monomial, columns = unit, [], []
            for name, indices in factors:
                value = read(name, tuple(map(names.get, indices, indices, strict=True)))
                if isinstance(value, str):
                    monomial.append(value)
                elif isinstance(value, tuple):
                    columns.append(value)
                else:
                    coefficient *= value
            if columns:
                coefficient *= self._average(tuple(sorted(columns)))
            terms[tuple(sorted(monomial))] += coefficient
        return Poly(terms)

    def _only_in_data(self, index: str, factors: Sequence[Entry]) -> bool:
        users = [entry for entry in factors if index in entry.indices]
        leading = all(e.name in self._rows and index not in e.indices[1:] for e in users)
        return index[0] == ROWS and leading

    def _position(self, entry: Entry, skip: int = 0) -> tuple[int, ...]:
        shape, position = self.arrays[entry.name].shape, tuple(map(int, entry.indices[skip:]))
        beyond = map(int.__ge__, position, shape[skip:], strict=True)
        if len(shape) != len(entry.indices) or any(beyond):
            raise InvalidCertificate(f"{entry} is outside the data")
        return position

    def _average(self, columns: tuple[Column, ...]) -> fmpq:
        if len(columns) <= 2:
            place, moments = self.second_moments
            return moments[place[columns[0]], place[columns[1]] if columns[1:] else 0]
        work = self.size(ROWS) * len(columns) // 4
        return self.sum(partial(_sum_of_product, columns), columns, work) / self.size(ROWS)

    @cached_property
    def second_moments(self) -> tuple[dict[Column, int], fmpq_mat]:
        """E zzᵀ for z = (1, every column), and the place of each column in z."""
        columns = [(name, at) for name, a in self._rows.items() for at in np.ndindex(a.shape[1:])]
        limits.spend(len(columns) ** 2)
        side = len(columns) + 1
        total = sum(map(fmpq_mat, self.map(_cross_products)), fmpq_mat(side, side))
        require(total[0, 0] == self.size(ROWS), "the blocks do not hold every row once")
        return {column: n for n, column in enumerate(columns, 1)}, total / self.size(ROWS)


class Subset(Data):
    """The rows of `data` that a bitmap marks, lowest bit first. Only their averages can be read."""

    def __init__(self, data: Data, bitmap: bytes) -> None:
        require(type(data) is not Subset, "a subset has no subsets")
        super().__init__(data.arrays, data.sorts, data.runner)
        rows, marks = data.size(ROWS), int.from_bytes(bitmap, "little")
        fits = len(bitmap) == (rows + 7) // 8 and 0 < marks.bit_length() <= rows
        require(fits, "the bitmap must have one bit for each row, and mark some")
        self.bitmap, self._sizes[ROWS] = bitmap, marks.bit_count()

    def map[T](self, job: Callable[[int, Block], T]) -> Iterable[T]:
        """As for `Data`, on the marked rows of each block that has any."""
        return chain.from_iterable(super().map(partial(_on_marked, job, self.bitmap)))

    def _position(self, entry: Entry, skip: int = 0) -> tuple[int, ...]:
        require(skip or entry.name not in self._rows, f"{entry} is one row of a subset")
        return super()._position(entry, skip)


def marked_rows(bitmap: bytes, start: int) -> np.ndarray:
    """The places of the marked rows within the block that begins at row `start`."""
    bits = np.frombuffer(bitmap[start // 8 : (start + BLOCK) // 8], np.uint8)
    return np.flatnonzero(np.unpackbits(bits, bitorder="little"))


def _on_marked[T](
    job: Callable[[int, Block], T], bitmap: bytes, start: int, block: Block
) -> list[T]:
    rows = marked_rows(bitmap, start)
    return [job(start, {name: a[rows] for name, a in block.items()})] if len(rows) else []


def _on_block[T](job: Callable[[int, Block], T], start: int, arrays: Mapping[str, Any]) -> T:
    block = {name: floats(array, name) for name, array in arrays.items()}
    for name, array in block.items():
        if not np.isfinite(array).all():
            row = start + np.argwhere(~np.isfinite(np.atleast_1d(array)))[0][0]
            raise InputError(f"{name} has a NaN or an infinity in row {row}, counting from 0")
    return job(start, block)


def _digests(_: int, block: Block) -> dict[str, bytes]:
    # Adding 0.0 turns −0.0 into 0.0.
    raw = {name: np.ascontiguousarray(a + 0.0, dtype="<f8") for name, a in block.items()}
    return {name: hashlib.sha256(a.data).digest() for name, a in raw.items()}


def table(block: Block) -> np.ndarray:
    """The row z = (1, every column), for each row of a block."""
    parts = [a.reshape(len(a), -1) for a in block.values()]
    z = np.ones((len(parts[0]), 1 + sum(a.shape[1] for a in parts)), order="F")
    np.concatenate(parts, axis=1, out=z[:, 1:])
    return z


def _cross_products(_: int, block: Block) -> list[list[fmpq]]:
    z = table(block)
    return exact_product(z, z).tolist()  # a flint matrix cannot be sent between processes


def _sum_of_product(columns: Sequence[Column], _: int, block: Block) -> fmpq:
    whole, units = zip(*(integers(block[name].T[at[::-1]]) for name, at in columns), strict=True)
    return int(np.prod(whole, axis=0).sum()) * math.prod(units)
