"""The sparse moment relaxation of a per-row program: any degree in w, degree 1 in a row's cases.

With m the monomials in w and χ the indicator of one case of one row, the unknowns are Ẽ[m] and
Ẽ[χ·m]. The matrices Ẽ[g·m·mᵀ] must be positive semidefinite, for these multipliers g:

    1;   each χ;   χ times a row's own constraint;   each other constraint;   ceiling − objective

A row's indicators sum to 1, so that of its *reference* case is eliminated. Taking a good point's
cases as the references keeps the rows' own unknowns small, which is what keeps floats accurate.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from flint import fmpq

from sosproof.programs.rows.forms import (
    Form,
    Model,
    Point,
    approximate,
    dimension,
    monomials,
    products,
    reciprocal_scale,
    typical_scale,
    zeros,
)
from sosproof.programs.rows.frame import frame_at
from sosproof.solvers.arrow.problem import ArrowSDP, Blocks, Group, Terms

# An equality is relaxed to a thin slab, since an interior-point method needs an interior.
_SLAB, _NO_SLAB = fmpq(1, 2**24), fmpq(0)
_COSTLY = 10.0  # times what a typical row costs

Source = int | Literal["one", "objective", "floor"]
"""A constraint by its index, or 1, or the ceiling less the objective or less its floor."""

_scales = np.frompyfunc(reciprocal_scale, 1, 1)


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows with equally many cases left. Column 0 of `cases` is the reference."""

    indices: np.ndarray
    cases: np.ndarray
    scales: np.ndarray  # for each case, the expected scale of its Gram matrix on each monomial
    group: Group

    def of(self, form: Form) -> np.ndarray:
        return form.rows[self.indices[:, None], self.cases]


@dataclass(frozen=True, eq=False)
class Multipliers:
    """Blocks with exact weights, and their multipliers: factor·χ·(sign·source + slack).

    χ is the indicator of the case in column `position` of `rows`, or 1 for a linking block.
    """

    blocks: Blocks
    order: int  # the degree of the monomials m
    factors: np.ndarray
    slacks: np.ndarray
    source: Source
    sign: int = 1
    rows: Rows | None = None
    position: int = 0


class Relaxation:
    """The SDP of a model, in the frame of a point, scaled by `gain`."""

    def __init__(self, model: Model, point: Point, unit: fmpq, degree: int, ceiling: fmpq) -> None:
        self.allowed = allowed = model.allowed()
        self.degree, self.ceiling = degree, ceiling
        self.original, count = model, len(allowed)
        kept = allowed[np.arange(count), point.cases]
        self.reference = np.where(kept, point.cases, allowed.argmax(axis=1))
        self.frame = frame_at(model, model.objective.at(self.reference), point.shared, unit)
        self.model = model.substitute(self.frame.outward)
        self.variables = self.model.variables
        self.length = dimension(self.variables, degree)
        self.gain = reciprocal_scale(unit / count)  # so that a row costs about 1
        self._top = Group(self.length, 1, 0)
        self.rows = self._group_rows()
        self.size = self.length + sum(r.group.count * r.group.width for r in self.rows)

        objective = self.model.objective
        shared, own = self._parts(objective)
        self.cost = zeros(self.size)
        self.cost[: len(shared)] = self.gain * shared
        for rows, part in zip(self.rows, own, strict=True):
            self.own(self.cost, rows)[..., : len(shared)] = self.gain * part

        one = zeros(1, 1, 1) + 1
        self.multipliers = [
            Multipliers(*self._blocks([(self._top, one)]), one[0, 0], zeros(1), "one")
        ]
        self._add_ceiling(objective, "objective")
        if self.model.floor is not None:
            self._add_ceiling(self.model.floor, "floor")
        for index, constraint in enumerate(self.model.constraints):
            for sign in constraint.signs:
                self._add_constraint(index, sign)
        self.multipliers += [
            self._per_row(rows, position, zeros(len(rows.indices), 1) + 1, "one")
            for rows in self.rows
            if rows.group.width
            for position in range(rows.cases.shape[1])
        ]

    def sdp(self) -> ArrowSDP:
        """The problem in floats."""
        return ArrowSDP(
            self.length,
            (self._top, *(rows.group for rows in self.rows)),
            approximate(self.cost),
            tuple(_floats(multipliers.blocks) for multipliers in self.multipliers),
        )

    def own(self, vector: np.ndarray, rows: Rows) -> np.ndarray:
        """A view of the rows' own entries, by row, case (but for the reference) and monomial."""
        group = rows.group
        entries = vector[group.start : group.start + group.count * group.width]
        return entries.reshape(group.count, group.width // self.length, self.length)

    def case_moments(self, moments: np.ndarray) -> np.ndarray:
        """Ẽ[χ·m] by row, case and monomial."""
        table = np.zeros((*self.allowed.shape, self.length))
        for rows in self.rows:
            others = self.own(moments, rows)
            table[rows.indices[:, None], rows.cases[:, 1:]] = others
            table[rows.indices, rows.cases[:, 0]] = moments[: self.length] - others.sum(axis=1)
        return table

    def _group_rows(self) -> list[Rows]:
        """Rows go together when they need the same blocks."""
        degrees = np.stack(
            [self.allowed * 0]
            + [self._degrees(c.form.rows) for c in self.model.constraints if c.per_row],
            axis=2,
        )
        alike = defaultdict(list)
        for row, first in enumerate(self.reference):
            order = sorted(np.flatnonzero(self.allowed[row]), key=lambda case: case != first)
            alike[degrees[row, order].tobytes()].append([row, *order])
        grouped, start = [], self.length
        for members in map(np.array, alike.values()):
            indices, cases = members[:, 0], members[:, 1:]
            group = Group(start, len(indices), (cases.shape[1] - 1) * self.length)
            grouped.append(Rows(indices, cases, self._gram_scales(indices, cases), group))
            start += group.count * group.width
        return grouped

    def _gram_scales(self, indices: np.ndarray, cases: np.ndarray) -> np.ndarray:
        """A case that costs far more than the reference has a Gram matrix as large as that cost.

        On the monomials of top degree, only the cost's own leading terms count.
        """
        objective = self.model.objective
        costs = approximate(self.gain * objective.rows[indices[:, None], cases])
        extra = costs - costs[:, :1]
        leading = extra[..., dimension(self.variables, objective.degree - 1) :]
        scales = np.ones((*cases.shape, dimension(self.variables, self.degree // 2)))
        scales[:] = abs(leading).max(axis=2, keepdims=True)
        lower = dimension(self.variables, self.degree // 2 - 1)
        scales[..., :lower] = abs(extra).max(axis=2, keepdims=True)
        return np.sqrt(np.where(extra[..., :1] > _COSTLY, np.maximum(scales, _COSTLY) / _COSTLY, 1))

    def _degrees(self, vectors: np.ndarray) -> np.ndarray:
        lengths = np.array([len(m) for m in monomials(self.variables, self.degree)])
        return (vectors.astype(bool) * lengths[: vectors.shape[-1]]).max(axis=-1)

    def _parts(self, form: Form) -> tuple[np.ndarray, list[np.ndarray]]:
        """A form's coefficients on the shared unknowns, and on each group's own."""
        own = []
        for rows in self.rows:
            by_case = rows.of(form)
            own.append(by_case[:, 1:] - by_case[:, :1])
        return form.at(self.reference), own

    def _add_ceiling(self, form: Form, source: Source) -> None:
        shared, own = self._parts(form)
        shared[0] -= self.ceiling
        self._add_linking(-shared, [-part for part in own], self.gain, source)

    def _add_constraint(self, index: int, sign: int) -> None:
        constraint = self.model.constraints[index]
        slab = _SLAB * constraint.equality
        if not constraint.per_row:
            shared, own = self._parts(constraint.form)
            factor = typical_scale(
                [*(row for part in own for row in part if row.any())] or [shared]
            )
            signed = [sign * part for part in own]
            self._add_linking(sign * shared, signed, factor, index, sign, slab)
            return
        for rows in self.rows:
            for position, polynomials in enumerate(rows.of(constraint.form).swapaxes(0, 1)):
                if self._degrees(polynomials[0]):
                    self.multipliers.append(
                        self._per_row(rows, position, sign * polynomials, index, sign, slab)
                    )

    def _add_linking(
        self,
        shared: np.ndarray,
        own: list[np.ndarray],
        factor: fmpq,
        source: Source,
        sign: int = 1,
        slab: fmpq = _NO_SLAB,
    ) -> None:
        if shared[0] >= 0 and not shared[1:].any() and not any(part.any() for part in own):
            return  # a constant that is not negative says nothing
        scaled = factor * shared
        scaled[0] += slab
        slots = [(self._top, scaled[None, None])]
        for rows, part in zip(self.rows, own, strict=True):
            slots.append((rows.group, np.hstack([zeros(len(part), 1, len(shared)), factor * part])))
        blocks, order = self._blocks(slots, linking=True)
        self.multipliers.append(
            Multipliers(blocks, order, np.array([factor]), np.array([slab / factor]), source, sign)
        )

    def _per_row(
        self,
        rows: Rows,
        position: int,
        polynomials: np.ndarray,
        source: Source,
        sign: int = 1,
        slab: fmpq = _NO_SLAB,
    ) -> Multipliers:
        factors = _scales(abs(polynomials).max(axis=1))
        scaled, slacks = factors[:, None] * polynomials, slab / factors
        scaled[:, 0] += slab
        indicator = zeros(*rows.cases.shape)
        indicator[:, position] = fmpq(1)
        if not position:
            indicator[:, 1:] = fmpq(-1)
        slots = [(rows.group, indicator[:, :, None] * scaled[:, None])]
        blocks, order = self._blocks(slots, scales=rows.scales[:, position])
        return Multipliers(blocks, order, factors, slacks, source, sign, rows, position)

    def _blocks(
        self,
        slots: list[tuple[Group, np.ndarray]],
        linking: bool = False,
        scales: np.ndarray | None = None,
    ) -> tuple[Blocks, int]:
        """Localising matrices, from a multiplier's coefficients by row, slot and monomial.

        Slot 0 is the shared moments, and slot d those of the row's case d.
        """
        degree = int(max(self._degrees(coefficients).max() for _, coefficients in slots))
        order = (self.degree - degree) // 2
        shifted = products(self.variables, degree, 2 * order)
        terms = []
        for group, coefficients in slots:
            slot, monomial = np.nonzero(coefficients.astype(bool).any(axis=0))
            if len(slot):
                columns = self.length * slot[:, None] + shifted[monomial]
                terms.append(Terms(group, columns, coefficients[:, slot, monomial]))
        table = products(self.variables, order, order)
        scales = np.ones((1, len(table))) if scales is None else scales[:, : len(table)]
        return Blocks(table, tuple(terms), linking, scales), order


def _floats(blocks: Blocks) -> Blocks:
    terms = tuple(replace(part, weights=approximate(part.weights)) for part in blocks.terms)
    return replace(blocks, terms=terms)
