"""Finding the per-row structure of a statement, and going between its polynomials and arrays."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from flint import fmpq

from sosproof.kernel import atoms, sums
from sosproof.kernel.data import Data
from sosproof.kernel.display import brief
from sosproof.kernel.errors import InputError, LimitExceeded
from sosproof.kernel.poly import Monomial, Poly
from sosproof.kernel.statement import Hypothesis, Relation
from sosproof.programs.rows.forms import Constraint, Form, Model, Point, dimension, monomials, zeros

MAX_COEFFICIENTS = 2_000_000


@dataclass(frozen=True, eq=False)
class Structure:
    """A program on data: its shared variables, its Boolean families and its other constraints."""

    data: Data
    shared: tuple[str, ...]
    booleans: Mapping[str, Hypothesis]
    constraints: tuple[Hypothesis, ...]
    objective: Poly
    products: Mapping[Hypothesis, tuple[Hypothesis, Hypothesis]]  # constraints that two imply

    @staticmethod
    def find(
        data: Data,
        shared: Iterable[str],
        families: Iterable[str],
        hypotheses: Iterable[Hypothesis],
        objective: Poly,
    ) -> Structure:
        """Sort the hypotheses. `InputError` says why a program does not split by rows."""
        others, booleans = list(hypotheses), {}
        for name in families:
            stated = [h for h in others if _is_boolean(h, name)]
            if not stated:
                raise InputError(
                    f"the row variable {name} must be Boolean: require {name}**2 == {name}"
                )
            booleans[name], others = stated[0], [h for h in others if h not in stated]
        for poly in (objective, *(h.relation.poly for h in others)):
            _require_separable(poly, booleans)
        shared = tuple(shared)
        products = _two_sided(others, {*shared})
        return Structure(data, shared, booleans, (*others, *products), objective, products)

    @property
    def count(self) -> int:
        return self.data.size(atoms.ROWS)

    @property
    def cases(self) -> int:
        return 2 ** len(self.booleans)

    def degree(self, poly: Poly) -> int:
        """The degree in the shared variables."""
        return poly.degree({*self.booleans, *self.data.arrays})

    def indicator(self, row: int | str, case: int, without: int = -1) -> Poly:
        """The polynomial that is 1 in this case of the row, and 0 in its others."""
        literals = (
            flag if case >> bit & 1 else 1 - flag
            for bit, flag in enumerate(self.flags(row))
            if bit != without
        )
        return Poly.product(literals)

    def flags(self, row: int | str) -> list[Poly]:
        """The row's Boolean variables."""
        return [Poly({(f"{name}[{row}]",): 1}) for name in self.booleans]

    def polynomial(self, coefficients: np.ndarray) -> Poly:
        """A vector of coefficients as a polynomial in the shared variables."""
        return Poly(dict(zip(self.monomials(len(coefficients)), coefficients, strict=True)))

    @cache  # noqa: B019
    def monomials(self, length: int) -> list[tuple[str, ...]]:
        """The first `length` monomials in the shared variables, as the kernel writes them."""
        count = len(self.shared)
        degree = next(d for d in range(length) if dimension(count, d) == length)
        return [tuple(sorted(self.shared[j] for j in m)) for m in monomials(count, degree)]

    def assignment(self, point: Point) -> dict[str, fmpq]:
        """The value of every variable at a point."""
        flags = {
            f"{name}[{row}]": fmpq(case >> bit & 1)
            for name, bit in self._bits.items()
            for row, case in enumerate(point.cases.tolist())
        }
        return dict(zip(self.shared, point.shared, strict=True)) | flags

    def locate(self, atom: str) -> tuple[int, int] | None:
        """The row and the bit of a Boolean variable; None for a shared variable."""
        name, _, row = atom.partition("[")
        return (int(row[:-1]), self._bits[name]) if name in self._bits else None

    def multilinear(self, poly: Poly) -> tuple[Poly, dict[tuple[int, int], Poly]]:
        """r and the cofactors t, by row and bit, in poly = r + Σ t·(a² − a)."""
        rest: dict[Monomial, fmpq] = defaultdict(fmpq)
        cofactors: dict[tuple[int, int], dict] = defaultdict(lambda: defaultdict(fmpq))
        for monomial, coefficient in poly.terms.items():
            factors = list(monomial)
            for atom in dict.fromkeys(monomial):
                while factors.count(atom) > 1 and (place := self.locate(atom)):
                    factors.remove(atom)
                    at = factors.index(atom)
                    cofactors[place][(*factors[:at], *factors[at + 1 :])] += coefficient
            rest[tuple(factors)] += coefficient
        return Poly(rest), {place: Poly(terms) for place, terms in cofactors.items()}

    def reduce(self, poly: Poly) -> Poly:
        """The polynomial with a for each a²."""
        return self.multilinear(poly)[0]

    @cached_property
    def _bits(self) -> dict[str, int]:
        return {name: bit for bit, name in enumerate(self.booleans)}

    @cached_property
    def expanded_objective(self) -> Poly:
        return self.data.expand(self.objective)

    @cached_property
    def expanded(self) -> list[list[Poly]]:
        """Each constraint with the data put in: one polynomial, or one for each row."""
        return [
            self.on_rows(h.relation.poly) if h.forall else [self.data.expand(h.relation.poly)]
            for h in self.constraints
        ]

    def on_rows(self, poly: Poly) -> list[Poly]:
        """A polynomial in the generic row, with each row's data put in."""
        return [
            self.data.expand(sums.reindex(poly, {atoms.ROWS: str(row)}))
            for row in range(self.count)
        ]

    @cached_property
    def degrees(self) -> list[int]:
        """The degree of the objective, then of each constraint."""
        return [*map(self.degree, (self.objective, *(h.relation.poly for h in self.constraints)))]

    @cached_property
    def model(self) -> Model:
        size = self.count * self.cases * sum(dimension(len(self.shared), d) for d in self.degrees)
        if size > MAX_COEFFICIENTS:
            raise LimitExceeded(
                f"the program has {size:,} coefficients on these rows, past the limit of "
                f"{MAX_COEFFICIENTS:,}; use fewer rows, variables or row variables"
            )
        constraints = (
            Constraint(self._form(polys, d, bool(h.forall)), bool(h.forall), h.relation.op == "==")
            for h, polys, d in zip(self.constraints, self.expanded, self.degrees[1:], strict=True)
        )
        objective = self._form([self.expanded_objective], self.degrees[0], per_row=False)
        return Model(objective.rebased(), tuple(constraints))

    def _form(self, polys: list[Poly], degree: int, per_row: bool) -> Form:
        length = dimension(len(self.shared), degree)
        positions = {monomial: n for n, monomial in enumerate(self.monomials(length))}
        shared, rows = zeros(length), zeros(self.count, self.cases, length)
        covering = [
            [c for c in range(self.cases) if c & bits == bits] for bits in range(self.cases)
        ]
        for index, poly in enumerate(polys):
            for monomial, coefficient in poly.terms.items():
                row, bits, rest = index, 0, []
                for atom in monomial:
                    if (place := self.locate(atom)) is None:
                        rest.append(atom)
                    else:
                        row, bits = place[0], bits | 1 << place[1]
                if bits or per_row:
                    for case in covering[bits]:
                        rows[row, case, positions[tuple(rest)]] += coefficient
                else:
                    shared[positions[monomial]] += coefficient
        return Form(shared, rows, len(self.shared), degree)


def _is_boolean(hypothesis: Hypothesis, name: str) -> bool:
    flag, relation = Poly.var(f"{name}[i]"), hypothesis.relation
    scale = relation.poly.terms.get((f"{name}[i]",))
    return relation.op == "==" and bool(scale) and relation.poly == (flag - flag * flag) * scale


def _two_sided(
    constraints: list[Hypothesis], shared: set[str]
) -> dict[Hypothesis, tuple[Hypothesis, Hypothesis]]:
    """(f − low)·(high − f) ≥ 0 for each linear f with both bounds.

    The two linear constraints alone leave the relaxation's moments of top degree unbounded.
    """
    bounds: dict[Poly, Hypothesis] = {}
    for constraint in constraints:
        poly = constraint.relation.poly
        if constraint.relation.op == ">=" and poly.atoms <= shared and poly.degree() == 1:
            slope = poly - poly.terms.get((), 0)
            bounds[slope / max(map(abs, slope.terms.values()))] = constraint
    return {
        Hypothesis(Relation(low.relation.poly * high.relation.poly)): (low, high)
        for f, low in bounds.items()
        if f.terms[min(f.terms)] > 0 and (high := bounds.get(-f))
    }


def _require_separable(poly: Poly, families: Mapping[str, object]) -> None:
    """Refuse a polynomial in which the variables of two rows meet."""
    generic = {(-1, atoms.ROWS)} & {(-1, index) for index in poly.indices}
    for monomial in poly.terms:
        rows = generic | {
            (place if "'" in entry.indices[0] else -1, entry.indices[0])
            for place, atom in enumerate(monomial)
            for entry in atoms.entries(atom)
            if entry.name in families
        }
        if len(rows) > 1:
            raise InputError(
                f"{brief(poly)} joins different rows: a mean of row variables cannot be "
                "multiplied by another, or be used in a constraint on each row"
            )
