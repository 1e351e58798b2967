"""A goal with what is known, and the shape that every reduction of one has."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.rules import Assume, Combine, Term
from sosproof.kernel.statement import Hypothesis, Relation
from sosproof.search.race import Search


@dataclass(frozen=True, eq=False)
class Known:
    """A relation with its proof. `degree` is that proof's, where it exceeds the polynomial's."""

    relation: Relation
    step: Step
    degree: float = 0

    @staticmethod
    def assumed(hypothesis: Hypothesis | Relation) -> Known:
        """A hypothesis, proved by assuming it."""
        if isinstance(hypothesis, Relation):
            hypothesis = Hypothesis(hypothesis)
        return Known(hypothesis.relation, Assume(hypothesis), hypothesis.degree or 0)

    @staticmethod
    def combined(poly: Poly, op: str, *terms: Term) -> Known:
        """`poly op 0`, where poly is the sum of the terms."""
        relation = Relation(poly, op)
        return Known(relation, Combine(relation, tuple(t for t in terms if t.multiplier)))

    @property
    def poly(self) -> Poly:
        """The polynomial that is compared with 0."""
        return self.relation.poly

    @property
    def op(self) -> str:
        """The comparison."""
        return self.relation.op

    @property
    def signed(self) -> bool:
        """Whether the polynomial is known to be ≥ 0 or > 0."""
        return self.op[0] == ">"

    def times(self, multiplier: object = 1) -> Term:
        """The term multiplier × this relation."""
        return Term((self.step,), Poly.of(multiplier))


@dataclass(frozen=True, eq=False)
class Problem:
    """Show `goal` from `known`.

    `origin` gives the statement's variables in the present ones, so that a point can be read back.
    """

    goal: Relation
    known: tuple[Known, ...] = ()
    origin: Mapping[str, Poly] = field(default_factory=dict)

    @property
    def polys(self) -> list[Poly]:
        """The polynomials of the goal and of each premise."""
        return [self.goal.poly, *(k.poly for k in self.known)]

    @cached_property
    def variables(self) -> list[str]:
        """The atoms that occur, in order."""
        return variables_of(self.polys)

    @property
    def equalities(self) -> list[Known]:
        """The known equalities."""
        return [k for k in self.known if k.op == "=="]

    @cached_property
    def signs(self) -> dict[str, Known]:
        """For each variable x that has one, the known c·x ≥ 0 with c > 0, strict if possible."""
        found: dict[str, Known] = {}
        for k in self.known:
            if k.signed and len(k.poly.terms) == 1:
                ((monomial, c),) = k.poly.terms.items()
                if len(monomial) == 1 and c > 0 and (k.op == ">" or monomial[0] not in found):
                    found[monomial[0]] = k
        return found

    def asking(self, poly: Poly, op: str | None = None) -> Problem:
        """Another goal from the same knowledge."""
        return replace(self, goal=Relation(poly, op or self.goal.op))

    def knowing(self, *more: Known) -> Problem:
        """The same goal from more knowledge."""
        return replace(self, known=(*self.known, *more))

    def without(self, *unwanted: Known) -> Problem:
        """The same goal from less knowledge."""
        return replace(self, known=tuple(k for k in self.known if k not in unwanted))


@dataclass(frozen=True, eq=False)
class Reduced:
    """A simpler problem, and the map from its proof to a proof of the problem that it came from."""

    problem: Problem
    lift: Callable[[Step], Step] = lambda proof: proof


type Prover = Callable[[Problem], Search[Step]]


def variables_of(polys: Iterable[Poly]) -> list[str]:
    """The atoms of some polynomials, in order."""
    return sorted(set().union(*(poly.atoms for poly in polys)))


def total_degree(poly: Poly) -> int:
    """The degree, with every atom counted once."""
    return poly.size()[0]


def is_form(poly: Poly) -> bool:
    """Whether all terms have one degree."""
    return len(set(map(len, poly.terms))) <= 1
