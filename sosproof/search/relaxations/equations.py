"""The linear equations of some identities, exactly: a row for each monomial of each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpq
from scipy import sparse

from sosproof.algebra import interrupt
from sosproof.algebra.rewriting import times
from sosproof.kernel import limits
from sosproof.kernel.poly import ONE, Monomial, Poly
from sosproof.search.relaxations.identity import Block, Identity
from sosproof.solvers.sdp import symmetric

type Column = list[tuple[int, fmpq]]
"""The non-zero entries of a column, by row."""


@dataclass(frozen=True, eq=False)
class Table:
    """One block's equations. Entry e of its Gram matrix's triangle has the column `places[e]`."""

    block: Block
    places: np.ndarray

    @cached_property
    def grid(self) -> list[list[int]]:
        """`places`, as a full matrix."""
        return symmetric(self.places, len(self.block.basis)).astype(int).tolist()


class Equations:
    """Σ (unknown × its column) = `target`. The columns of u, then of each t, come first."""

    def __init__(self, identities: Sequence[Identity]) -> None:
        self.identities = tuple(identities)
        self.rows: dict[tuple[int, Monomial | None], int] = {}
        self.target: Column = []
        self.unknowns = max((len(identity.parts) for identity in identities), default=0)
        self.columns: list[Column] = [[] for _ in range(self.unknowns)]
        for j, identity in enumerate(identities):
            self.target += self._column(j, identity.target.terms.items())
            for column, part in zip(self.columns, identity.parts, strict=False):
                column += self._column(j, (-part).terms.items()) if part else []
            self.columns += [self._shifted(j, k.poly, m) for k, m in identity.multiples]
        self.free = len(self.columns)
        self.tables: list[Table] = []
        for j, identity in enumerate(identities):
            self.tables += [self._table(j, block) for block in identity.blocks]
            if identity.op == ">" and not identity.target:
                self._normalise(j)

    @cached_property
    def floats(self) -> tuple[sparse.csc_array, np.ndarray]:
        """The columns as a matrix, and the target as a vector."""
        entries = [entry for column in self.columns for entry in column]
        ends = np.cumsum([0, *map(len, self.columns)])
        values = np.array([float(c) for _, c in entries], dtype=float)
        rows = np.array([row for row, _ in entries], dtype=int)
        target = np.zeros(len(self.rows))
        target[[row for row, _ in self.target]] = [float(c) for _, c in self.target]
        return sparse.csc_array((values, rows, ends), (len(target), len(self.columns))), target

    def _column(self, j: int, terms: Iterable[tuple[Monomial, fmpq]]) -> Column:
        interrupt.check()
        identity, rows = self.identities[j], self.rows
        reduced = (identity.symmetry or identity.rules).combined(terms)
        return [(rows.setdefault((j, m), len(rows)), c) for m, c in reduced.items()]

    def _shifted(self, j: int, poly: Poly, monomial: Monomial) -> Column:
        limits.spend(len(poly.terms))
        return self._column(j, [(times(m, monomial), c) for m, c in poly.terms.items()])

    def _table(self, j: int, block: Block) -> Table:
        basis = block.basis
        limits.spend(len(basis) ** 2 // 4)
        seen: dict[Monomial, int] = {}
        places = [
            seen.setdefault(tuple(sorted(left + right)), len(seen))
            for n, left in enumerate(basis)
            for right in basis[n:]
        ]
        table = Table(block, np.array(places, dtype=int) + len(self.columns))
        identity, rows = self.identities[j], self.rows
        if (
            block.weight == ONE and identity.symmetry is None
        ):  # the commonest block, and the largest
            limits.spend(len(seen))
            forms = map(identity.rules.form, seen)
            self.columns += [
                [(rows.setdefault((j, m), len(rows)), c) for m, c in f.items()] for f in forms
            ]
        else:
            self.columns += [self._shifted(j, block.weight, product) for product in seen]
        return table

    def _normalise(self, j: int) -> None:
        """To show 0 > 0, any multiple of a solution will do: make its strict terms sum to 1."""
        row = self.rows[j, None] = len(self.rows)
        self.target.append((row, fmpq(1)))
        for table in self.tables[len(self.tables) - len(self.identities[j].blocks) :]:
            if table.block.strict:
                self.columns[table.places[0]].append((row, fmpq(1)))
