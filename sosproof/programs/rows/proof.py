"""Kernel steps for a per-row program: its leaves' identities, and the tree of cases above them."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.kernel.atoms import ROWS
from sosproof.kernel.poly import ONE, ZERO, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.psd import Square
from sosproof.kernel.rules import Assume, Cancel, Case, Combine, Evaluate, Reindex, Split, Term
from sosproof.kernel.statement import Hypothesis, Relation
from sosproof.kernel.sums import reindex
from sosproof.programs.rows.calculus import quadratic_gram
from sosproof.programs.rows.forms import Form, substitution
from sosproof.programs.rows.relaxation import Multipliers
from sosproof.programs.rows.rounding import Rounded
from sosproof.programs.rows.structure import Structure

type Fixed = Mapping[tuple[int, int], int]
"""The value that a branch gives to a Boolean variable, by its row and bit."""


def _times(number: object, *premises: Step) -> Term:
    return Term(premises, Poly.of(number))


def _suppose(poly: Poly, op: str) -> Assume:
    return Assume(Hypothesis(Relation(poly, op)))


class Lemmas:
    """The steps that every leaf shares. Each is built once, when it is first needed."""

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        for name in ("boolean", "indicator", "constraint", "in_case", "excluded", "above"):
            setattr(self, name, cache(getattr(self, name)))
        objective, expanded = structure.objective, structure.expanded_objective
        linear, cofactors = self.structure.multilinear(expanded)
        self.objective = Combine(
            Relation(objective - linear, "=="),
            (Term((Evaluate(objective),)), *self._cofactor_terms(cofactors, 1)),
        )

    def boolean(self, row: int | str, bit: int) -> Step:
        """a² − a = 0."""
        if row != ROWS:
            return Reindex(self.boolean(ROWS, bit), {ROWS: str(row)})
        flag, stated = self.structure.flags(ROWS)[bit], [*self.structure.booleans.values()][bit]
        scale = stated.relation.poly.terms[next(iter(flag.terms))]
        return Combine(Relation(flag * flag - flag, "=="), (_times(-1 / scale, Assume(stated)),))

    def indicator(self, row: int | str, case: int) -> Step:
        """χ ≥ 0, since each of its factors is its own square."""
        if row != ROWS:
            return Reindex(self.indicator(ROWS, case), {ROWS: str(row)})
        factors = []
        for bit, flag in enumerate(self.structure.flags(ROWS)):
            literal = flag if case >> bit & 1 else 1 - flag
            terms = (
                Term(square=Square((literal,), fmpq_mat([[1]]))),
                _times(-1, self.boolean(ROWS, bit)),
            )
            factors.append(Combine(Relation(literal), terms))
        return Combine(Relation(self.structure.indicator(ROWS, case)), (Term(tuple(factors)),))

    def _cofactor_terms(self, cofactors: Mapping[tuple[int, int], Poly], sign: int) -> list[Term]:
        return [Term((self.boolean(*place),), t * sign) for place, t in cofactors.items()]

    def _reduced(self, poly: Poly, op: str, terms: Iterable[Term]) -> Combine:
        """The multilinear form of `poly`, which is the sum of `terms`, compared with 0."""
        linear, cofactors = self.structure.multilinear(poly)
        return Combine(Relation(linear, op), (*terms, *self._cofactor_terms(cofactors, -1)))

    def constraint(self, index: int, row: int | None = None) -> Combine:
        """A constraint, or its instance on a row, with the data put in."""
        stated = self.structure.constraints[index]
        given: Step = Assume(stated)
        poly = stated.relation.poly
        if factors := self.structure.products.get(stated):
            given = Combine(stated.relation, (Term(tuple(map(Assume, factors))),))
        if row is not None:
            given, poly = Reindex(given, {ROWS: str(row)}), reindex(poly, {ROWS: str(row)})
        terms = Term((given,)), _times(-1, Evaluate(poly))
        return self._reduced(self.structure.expanded[index][row or 0], stated.relation.op, terms)

    def in_case(self, index: int, row: int, case: int) -> Combine:
        """χ times what a row's constraint says in that case."""
        fact = self.constraint(index, row)
        product = self.structure.indicator(row, case) * fact.goal.poly
        return self._reduced(product, fact.goal.op, [Term((self.indicator(row, case), fact))])

    def excluded(self, row: int, case: int) -> Step:
        """χ = 0 for a case in which a constraint is a false statement about numbers."""
        constraints = self.structure.model.constraints
        index = next(n for n, c in enumerate(constraints) if c.excluded[row, case])
        value = constraints[index].form.rows[row, case, 0]
        chi, product = self.structure.indicator(row, case), self.in_case(index, row, case)
        # If χ ≠ 0 then 0 = χ² − χ·(value·χ)/value > 0, and 0·χ = 0 can be divided by it.
        terms = Term((_suppose(chi, "!="),)), _times(-1 / value, self.indicator(row, case), product)
        absurd = Cancel(chi, Combine(Relation(ZERO, ">"), terms), Combine(Relation(ZERO, "==")))
        zero = _suppose(chi, "==")
        return Split((Case(Relation(chi, "=="), zero), Case(Relation(chi, "!="), absurd)))

    def vanishes(self, row: int, case: int, fixed: Fixed) -> Step:
        """χ = 0 for a case that a branch or a constraint rules out."""
        for bit, flag in enumerate(self.structure.flags(row)):
            if (value := fixed.get((row, bit))) == 1 - (case >> bit & 1):
                rest = self.structure.indicator(row, case, without=bit)
                if value:
                    one = Cancel(flag - 1, _suppose(flag, "!="), self.boolean(row, bit))
                    term = Term((one,), -rest)
                else:
                    term = Term((_suppose(flag, "=="),), rest)
                return Combine(Relation(self.structure.indicator(row, case), "=="), (term,))
        return self.excluded(row, case)

    def branch(self, row: int, bit: int, zero: Step, one: Step) -> Step:
        """What holds both when a Boolean variable is 0 and when it is not."""
        flag = self.structure.flags(row)[bit]
        return Split((Case(Relation(flag, "=="), zero), Case(Relation(flag, "!="), one)))

    def above(self, minorant: Form) -> Combine:
        """objective − minorant ≥ 0, where they differ by indicators times sums of squares."""
        form = self.structure.model.objective
        rows = form.rows - minorant.rows
        parts = [((), form.shared - minorant.shared)] + [
            ((row, case), rows[row, case])
            for row, case in np.argwhere(rows.astype(bool).any(axis=2)).tolist()
        ]
        basis = tuple(Poly({m: 1}) for m in self.structure.monomials(form.variables + 1))
        terms, differences = [Term((self.objective,))], []
        for place, quadratic in parts:
            if not quadratic.any():
                continue
            gram = quadratic_gram(quadratic, form.variables)
            terms.append(Term((self.indicator(*place),) if place else (), ONE, Square(basis, gram)))
            chi = self.structure.indicator(*place) if place else ONE
            differences.append(chi * self.structure.polynomial(quadratic))
        return Combine(Relation(self.objective.goal.poly + Poly.sum(differences)), tuple(terms))

    def floor_bound(self, floor: Form) -> tuple[fmpq, Step]:
        """The bound that needs no solver: each row costs at least its cheapest case's floor."""
        prices = floor.rows[..., 0]
        extra, bound = prices - prices.min(axis=1, keepdims=True), floor.least()
        terms = [_times(extra[*at], self.indicator(*at)) for at in np.argwhere(extra).tolist()]
        goal = Relation(self.structure.objective - bound)
        return bound, Combine(goal, (Term((self.above(floor),)), *terms))


class LeafProof:
    """The step that shows objective ≥ bound on one branch."""

    def __init__(self, lemmas: Lemmas, rounded: Rounded, fixed: Fixed) -> None:
        self.lemmas, self.structure = lemmas, lemmas.structure
        self.rounded, self.relaxation = rounded, rounded.relaxation
        self.vanishing = {
            (row, case): lemmas.vanishes(row, case, fixed)
            for row, case in np.argwhere(~self.relaxation.allowed).tolist()
        }
        self.objective = self._above(self.relaxation.original.objective)

    def step(self, bound: fmpq) -> Step:
        """`bound` is at most the identity's own, and at most the ceiling."""
        objective, ceiling = self.structure.objective, self.relaxation.ceiling
        terms = [Term((self.objective,)), _times(self.rounded.bound - bound)]
        for index, multipliers in enumerate(self.relaxation.multipliers):
            change = substitution(self.relaxation.frame.inward, multipliers.order)
            basis = tuple(map(self.structure.polynomial, change))
            weights = multipliers.factors / self.relaxation.gain
            for premises, weight, (gram, factor) in zip(
                self._premises(multipliers), weights, self.rounded.grams(index), strict=True
            ):
                terms.append(Term(premises, Poly.of(weight), Square(basis, gram, factor)))
        below = Combine(Relation(objective - bound), tuple(terms))
        excess = Term((_suppose(objective - ceiling, ">="),))
        above = Combine(below.goal, (excess, _times(ceiling - bound)))
        return Split(
            (Case(Relation(ceiling - objective), below), Case(Relation(objective - ceiling), above))
        )

    def _above(self, minorant: Form) -> Combine:
        """objective − minorant ≥ 0, with the minorant as the relaxation of this branch has it."""
        fact, (shift, terms) = self.lemmas.above(minorant), self._ruled_out(minorant)
        if not terms:
            return fact
        negated = (Term(term.premises, -term.multiplier) for term in terms)
        return Combine(Relation(fact.goal.poly - shift), (Term((fact,)), *negated))

    def _ruled_out(self, form: Form) -> tuple[Poly, list[Term]]:
        """What to add to a form so that each ruled-out case agrees with its row's reference."""
        parts, terms = [], []
        for (row, case), step in self.vanishing.items():
            change = form.rows[row, self.relaxation.reference[row]] - form.rows[row, case]
            if cofactor := self.structure.polynomial(change):
                parts.append(self.structure.indicator(row, case) * cofactor)
                terms.append(Term((step,), cofactor))
        return Poly.sum(parts), terms

    def _premises(self, multipliers: Multipliers) -> Iterator[tuple[Step, ...]]:
        """For each block, what shows that its multiplier is not negative."""
        source, rows = multipliers.source, multipliers.rows
        if rows is not None:
            cases = rows.cases[:, multipliers.position].tolist()
            for row, case, slack in zip(
                rows.indices.tolist(), cases, multipliers.slacks, strict=True
            ):
                yield (self._on_row(multipliers, row, case, slack),)
        elif source == "one":
            yield ()
        elif isinstance(source, str):
            floor = self.relaxation.original.floor
            fact = self._above(floor) if floor and source == "floor" else self.objective
            room = -self.structure.objective + self.relaxation.ceiling
            terms = Term((_suppose(room, ">="),)), Term((fact,))
            yield (Combine(Relation(room + fact.goal.poly), terms),)
        else:
            fact, sign, slack = (
                self.lemmas.constraint(source),
                multipliers.sign,
                multipliers.slacks[0],
            )
            shift, moves = self._ruled_out(self.structure.model.constraints[source].form)
            signed = (Term(term.premises, term.multiplier * sign) for term in moves)
            goal = Relation((fact.goal.poly + shift) * sign + slack)
            yield (Combine(goal, (_times(sign, fact), _times(slack), *signed)),)

    def _on_row(self, multipliers: Multipliers, row: int, case: int, slack: fmpq) -> Step:
        """χ·g ≥ 0, where the reference's χ includes the row's ruled-out cases."""
        source, indicator = multipliers.source, self.lemmas.indicator(row, case)
        absent = (
            [] if multipliers.position else np.flatnonzero(~self.relaxation.allowed[row]).tolist()
        )
        if isinstance(source, str):
            if not absent:
                return indicator
            g, terms = ONE, [Term((indicator,))]
        else:
            stated = self.structure.model.constraints[source].form.rows[row, case]
            g = self.structure.polynomial(stated) * multipliers.sign + slack
            product = self.lemmas.in_case(source, row, case)
            terms = [_times(multipliers.sign, product), _times(slack, indicator)]
        terms += [Term((self.vanishing[row, other],), g) for other in absent]
        chi = Poly.sum(self.structure.indicator(row, c) for c in (case, *absent))
        return Combine(Relation(chi * g), tuple(terms))
