"""One constraint of a program, and the identity that certifies it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from flint import fmpq

from sosproof.kernel import limits
from sosproof.kernel.display import brief
from sosproof.kernel.errors import InputError
from sosproof.kernel.poly import ZERO, Monomial, Poly
from sosproof.kernel.statement import Hypothesis, Relation, Statement
from sosproof.search.levels import MOST_SIDE
from sosproof.search.minimum.chart import Chart
from sosproof.search.problem import Known, total_degree, variables_of
from sosproof.search.relaxations.ansatz import Sparsity, ansatz
from sosproof.search.relaxations.identity import Identity


@dataclass(frozen=True, eq=False)
class Affine:
    """constant + Σ uₖ·parts[k], whose constant and parts are polynomials in the variables."""

    constant: Poly
    parts: Mapping[int, Poly]

    @staticmethod
    def of(poly: Poly, unknowns: Mapping[str, int]) -> Affine:
        """Split a polynomial by unknown. Refuses a product of unknowns."""
        split: dict[int, dict[Monomial, fmpq]] = {-1: {}}
        for monomial, c in poly.terms.items():
            found = [atom for atom in monomial if atom in unknowns]
            if len(found) > 1:
                names = " and ".join(dict.fromkeys(atom.partition("[")[0] for atom in found))
                raise InputError(
                    f"the expression is not affine in {names}: it has the term "
                    f"{brief(Poly({monomial: c}))}. Fix one factor to a number, or make the "
                    "product an unknown of its own"
                )
            rest = tuple(atom for atom in monomial if atom not in found) if found else monomial
            split.setdefault(unknowns[found[0]] if found else -1, {})[rest] = c
        return Affine(Poly(split.pop(-1)), {k: Poly(terms) for k, terms in split.items()})

    @property
    def degree(self) -> int:
        """The degree in the variables."""
        return max(map(total_degree, (self.constant, *self.parts.values())))

    def listed(self, count: int) -> tuple[Poly, ...]:
        """The part of each of `count` unknowns."""
        return tuple(self.parts.get(k, ZERO) for k in range(count))

    def coefficients(self, count: int) -> list[float]:
        """For an expression with no variable: the coefficient of each unknown."""
        return [float(part.terms.get((), 0)) for part in self.listed(count)]

    def at(self, values: Sequence[fmpq]) -> Poly:
        """The polynomial for these values of the unknowns."""
        return Poly.sum([self.constant, *(part * values[k] for k, part in self.parts.items())])


@dataclass(frozen=True, eq=False)
class Constraint:
    """`expression op 0` wherever the hypotheses hold, by a certificate of the given degree.

    For a matrix, the expression is its quadratic form in the variables `directions`.
    """

    expression: Affine
    op: str = ">="
    hypotheses: tuple[Hypothesis, ...] = ()
    degree: int = 0
    products: int = 1
    sparsity: Sparsity | None = None
    directions: frozenset[str] = frozenset()

    @cached_property
    def plain(self) -> Chart:
        """The constraint's own variables."""
        known = [*map(Known.assumed, self.hypotheses)]
        polys = [self.expression.constant, *self.expression.parts.values()]
        return Chart(polys[0], known, variables_of([*polys, *(k.poly for k in known)]))

    @cached_property
    def scaled(self) -> Chart:
        """Variables of about unit size, going by the hypotheses and the known part."""
        return (self.plain.variables and self.plain.centred(np.zeros(0))) or self.plain

    def identity(self, unknowns: int, chart: Chart) -> Identity:
        """The shape of the certificate, in a program with this many unknowns."""
        target, known = chart.objective, chart.known
        parts = tuple(part and chart.forward(part) for part in self.expression.listed(unknowns))
        if self.op == "==" and not self.hypotheses:
            return Identity(target, parts)
        shape = ansatz(
            target, known, self.degree, parts=parts, products=self.products, sparsity=self.sparsity
        )
        if self.op == "==":
            return replace(shape, blocks=(), op="==")
        sides = (
            sum(self._order(m) == bool(self.directions) for m in b.basis) for b in shape.blocks
        )
        limits.within(max(sides, default=0), MOST_SIDE, "the side of a Gram matrix")
        if not self.directions:
            return shape
        blocks = (
            replace(block, basis=tuple(m for m in block.basis if self._order(m) == 1))
            for block in shape.blocks
        )
        multiples = tuple((k, m) for k, m in shape.multiples if self._order(m) == 2)
        return replace(shape, blocks=tuple(b for b in blocks if b.basis), multiples=multiples)

    def statement(self, values: Sequence[fmpq]) -> Statement:
        """What the constraint says for these values of the unknowns."""
        return Statement((Relation(self.expression.at(values), self.op),), self.hypotheses)

    def _order(self, monomial: Monomial) -> int:
        return sum(atom in self.directions for atom in monomial)
