"""Kernel steps for a per-row program: its leaves' identities, and the tree of cases above them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.kernel.atoms import ROWS
from sosproof.kernel.poly import ONE, ZERO, Monomial, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.psd import Square, is_psd
from sosproof.kernel.rules import Assume, Cancel, Case, Combine, Evaluate, Reindex, Split, Term
from sosproof.kernel.statement import Hypothesis, Relation
from sosproof.kernel.sums import reindex
from sosproof.programs.rows.forms import Form, products, substitution
from sosproof.programs.rows.frame import matrix
from sosproof.programs.rows.relaxation import Multipliers
from sosproof.programs.rows.rounding import Rounded
from sosproof.programs.rows.structure import Structure

Fixed: TypeAlias = Mapping[tuple[int, int], int]
"""The value that a branch gives to a Boolean variable, by its row and bit."""


def _times(number: object, *premises: Step) -> Term:
    return Term(premises, Poly.of(number))


def _suppose(poly: Poly, op: str) -> Assume:
    return Assume(Hypothesis(Relation(poly, op)))


class Lemmas:
    """The steps that every leaf shares. Each is built once, when it is first needed."""

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        for name in ("boolean", "indicator", "constraint", "in_case", "excluded"):
            setattr(self, name, cache(getattr(self, name)))
        objective, expanded = structure.objective, structure.expanded_objective
        self.linear, cofactors = self.multilinear(expanded)
        self.objective = Combine(
            Relation(objective - self.linear, "=="),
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

    def multilinear(self, poly: Poly) -> tuple[Poly, dict[tuple[int, int], Poly]]:
        """r and the cofactors t, by row and bit, in poly = r + Σ t·(a² − a)."""
        rest: dict[Monomial, fmpq] = defaultdict(fmpq)
        cofactors: dict[tuple[int, int], dict] = defaultdict(lambda: defaultdict(fmpq))
        for monomial, coefficient in poly.terms.items():
            factors = list(monomial)
            for atom in dict.fromkeys(monomial):
                while factors.count(atom) > 1 and (place := self.structure.locate(atom)):
                    factors.remove(atom)
                    at = factors.index(atom)
                    cofactors[place][(*factors[:at], *factors[at + 1 :])] += coefficient
            rest[tuple(factors)] += coefficient
        return Poly(rest), {place: Poly(terms) for place, terms in cofactors.items()}

    def _cofactor_terms(self, cofactors: Mapping[tuple[int, int], Poly], sign: int) -> list[Term]:
        return [Term((self.boolean(*place),), t * sign) for place, t in cofactors.items()]

    def _reduced(self, poly: Poly, op: str, terms: Iterable[Term]) -> Combine:
        """The multilinear form of `poly`, which is the sum of `terms`, compared with 0."""
        linear, cofactors = self.multilinear(poly)
        return Combine(Relation(linear, op), (*terms, *self._cofactor_terms(cofactors, -1)))

    def constraint(self, index: int, row: int | None = None) -> Combine:
        """A constraint, or its instance on a row, with the data put in."""
        stated = self.structure.constraints[index]
        given: Step = Assume(stated)
        poly = stated.relation.poly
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

    def termwise(self) -> Step | None:
        """objective ≥ 0, if it is a sum of indicators times quadratics that are never negative."""
        form = self.structure.model.objective
        if form.degree != 2:
            return None
        table = products(form.variables, 1, 1)
        basis = tuple(Poly({m: 1}) for m in self.structure.monomials(len(table)))
        present = np.argwhere(form.rows.astype(bool).any(axis=2)).tolist()
        terms = [Term((self.objective,))]
        for place in (None, *present):
            quadratic = form.rows[*place] if place else form.shared
            gram = matrix((quadratic / np.bincount(table.ravel()))[table])
            if not is_psd(gram):
                return None
            premises = (self.indicator(*place),) if place else ()
            terms.append(Term(premises, square=Square(basis, gram)))
        return Combine(Relation(self.structure.objective), tuple(terms))


class LeafProof:
    """The step that shows objective ≥ bound on one branch."""

    def __init__(self, lemmas: Lemmas, rounded: Rounded, fixed: Fixed) -> None:
        self.lemmas, self.structure = lemmas, lemmas.structure
        self.rounded, self.relaxation = rounded, rounded.relaxation
        self.vanishing = {
            (row, case): lemmas.vanishes(row, case, fixed)
            for row, case in np.argwhere(~self.relaxation.allowed).tolist()
        }
        shift, terms = self._ruled_out(self.structure.model.objective)
        self.linear = lemmas.linear + shift
        self.objective = lemmas.objective
        if terms:
            negated = (Term(term.premises, -term.multiplier) for term in terms)
            goal = Relation(self.structure.objective - self.linear, "==")
            self.objective = Combine(goal, (Term((lemmas.objective,)), *negated))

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
        if ceiling is None:
            return below
        excess = Term((_suppose(objective - ceiling, ">="),))
        above = Combine(below.goal, (excess, _times(ceiling - bound)))
        return Split(
            (Case(Relation(ceiling - objective), below), Case(Relation(objective - ceiling), above))
        )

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
        elif source == "ceiling":
            ceiling = Poly.of(self.relaxation.ceiling)
            given = _suppose(ceiling - self.structure.objective, ">=")
            terms = Term((given,)), Term((self.objective,))
            yield (Combine(Relation(ceiling - self.linear), terms),)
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
