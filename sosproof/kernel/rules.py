"""The inference rules. Each docstring is the rule; `derive` checks its side conditions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from sosproof.kernel import atoms, sums
from sosproof.kernel.display import brief
from sosproof.kernel.errors import InvalidCertificate, require
from sosproof.kernel.poly import ONE, Poly
from sosproof.kernel.proof import UNBOUNDED, Checker, Fact, Step
from sosproof.kernel.psd import Square, is_psd
from sosproof.kernel.statement import SIGNS, Definition, Hypothesis, Relation, Statement
from sosproof.kernel.witness import Witness


@dataclass(frozen=True, eq=False)
class Assume(Step):
    """h ⊢ h, in its own degree or the larger one that it declares."""

    hypothesis: Hypothesis

    def derive(self, checker: Checker) -> Fact:
        h = self.hypothesis
        return Fact(frozenset([h]), h.relation, max(checker.degree(h.relation.poly), h.degree or 0))


@dataclass(frozen=True, eq=False)
class Term:
    """multiplier × square × the premises' polynomials, where a premise p ≠ 0 stands for p².

    The multiplier is any polynomial if a premise is an equality, and otherwise a number ≥ 0.
    """

    premises: tuple[Step, ...] = ()
    multiplier: Poly = ONE
    square: Square | None = None


@dataclass(frozen=True, eq=False)
class Combine(Step):
    """q ≥ 0, when q is identically a sum of terms.

    q = 0 if every term has an equality. q > 0, and ±q ≠ 0, if one term is a positive number times
    strict premises. The degree is the highest term's, with each premise at its proof's degree.
    """

    goal: Relation
    terms: tuple[Term, ...] = ()

    @property
    def premises(self) -> Sequence[Step]:
        return [premise for term in self.terms for premise in term.premises]

    def derive(self, checker: Checker) -> Fact:
        weighed = [_weigh(term, checker) for term in self.terms]
        signs = {sign for _, sign, _ in weighed}
        if self.goal.op == "==":
            require(signs <= {"=="}, "an equality follows only from multiples of equalities")
        elif self.goal.op != ">=":
            require(">" in signs, "a strict conclusion needs a strictly positive term")
        total, q = Poly.sum(poly for poly, _, _ in weighed), self.goal.poly
        if total != q and not (self.goal.op == "!=" and total == -q):
            raise InvalidCertificate(f"the identity fails: {brief(q - total)} is left over")
        hypotheses = frozenset().union(*(checker(step).hypotheses for step in self.premises))
        return Fact(hypotheses, self.goal, max((degree for _, _, degree in weighed), default=0))


def _weigh(term: Term, checker: Checker) -> tuple[Poly, str, float]:
    """A term's polynomial, how it compares with 0, and its degree."""
    facts = [checker(premise) for premise in term.premises]
    facts += [fact for fact in facts if fact.relation.op == "!="]
    ops = {fact.relation.op for fact in facts}
    factors = [fact.relation.poly for fact in facts]
    degree = checker.degree(term.multiplier) + sum(fact.degree for fact in facts)
    if term.square is not None:
        factors.append(term.square.expand())
        psd = is_psd(term.square.gram, term.square.factor)
        require(psd, "a Gram matrix is not positive semidefinite")
        degree += 2 * checker.degree(*term.square.basis)
    sign, number = "==", term.multiplier.value
    if "==" not in ops:
        if number is None or number < 0:
            raise InvalidCertificate("only an equality takes a multiplier that may be negative")
        sign = ">" if number > 0 and term.square is None and ">=" not in ops else ">="
    return Poly.product([ONE if number == 1 else term.multiplier, *factors]), sign, degree


@dataclass(frozen=True, eq=False)
class Cancel(Step):
    """q ⋈ 0 from c > 0 and c·q ⋈ 0; for = and ≠, c ≠ 0 will do.

    The degree is kept only if c has degree 0.
    """

    quotient: Poly
    divisor: Step
    product: Step

    @property
    def premises(self) -> Sequence[Step]:
        return self.divisor, self.product

    def derive(self, checker: Checker) -> Fact:
        divisor, product = checker(self.divisor), checker(self.product)
        c, op = divisor.relation, product.relation.op
        allowed = c.op == ">" or (c.op == "!=" and op in ("==", "!="))
        require(allowed, "a divisor must be strictly positive")
        require(c.poly * self.quotient == product.relation.poly, "the product is not c·q")
        degree = UNBOUNDED if checker.degree(c.poly) else max(divisor.degree, product.degree)
        degree = max(degree, checker.degree(self.quotient))
        return Fact(divisor.hypotheses | product.hypotheses, Relation(self.quotient, op), degree)


@dataclass(frozen=True, eq=False)
class Case:
    """A proof that may assume `Hypothesis(relation)`."""

    relation: Relation
    proof: Step


@dataclass(frozen=True, eq=False)
class Split(Step):
    """φ, from φ in each of some cases on p or −p that cover p < 0, p = 0 and p > 0.

    The degree is kept only if p has degree 0.
    """

    cases: tuple[Case, ...]

    @property
    def premises(self) -> Sequence[Step]:
        return [case.proof for case in self.cases]

    def derive(self, checker: Checker) -> Fact:
        facts = [checker(case.proof) for case in self.cases]
        require(len({fact.relation for fact in facts}) == 1, "the cases need one conclusion")
        p, covered = self.cases[0].relation.poly, set()
        hypotheses: frozenset[Hypothesis] = frozenset()
        for case, fact in zip(self.cases, facts, strict=True):
            require(case.relation.poly in (p, -p), "the cases are on different polynomials")
            covered |= {s if case.relation.poly == p else -s for s in SIGNS[case.relation.op]}
            hypotheses |= fact.hypotheses - {Hypothesis(case.relation)}
        require(covered == {-1, 0, 1}, "the cases leave out a sign")
        degree = UNBOUNDED if checker.degree(p) else max(fact.degree for fact in facts)
        return Fact(hypotheses, facts[0].relation, degree)


@dataclass(frozen=True, eq=False)
class Define(Step):
    """φ, from φ under a definition's relations, if its name is new and its domain is proved.

    The degree is kept only if the arguments have degree 0.
    """

    definition: Definition
    body: Step
    domain: Step | None = None

    @property
    def premises(self) -> Sequence[Step]:
        return [self.body] if self.domain is None else [self.body, self.domain]

    def derive(self, checker: Checker) -> Fact:
        new, body = self.definition, checker(self.body)
        hypotheses, degree = body.hypotheses - {*map(Hypothesis, new.relations)}, body.degree
        if new.domain is not None:
            domain = None if self.domain is None else checker(self.domain)
            if domain is None or domain.relation != new.domain:
                raise InvalidCertificate(f"{brief(new)} needs a proof of {brief(new.domain)}")
            hypotheses, degree = hypotheses | domain.hypotheses, max(degree, domain.degree)
        checker.require_arbitrary([new.name], hypotheses)
        require(new.name not in body.relation.poly.names, f"{new.name} is in the conclusion")
        return Fact(
            hypotheses, body.relation, UNBOUNDED if checker.degree(*new.arguments) else degree
        )


@dataclass(frozen=True, eq=False)
class Discharge(Step):
    """Γ, Δ ⊢ φ from Γ, h ⊢ φ and Δ ⊢ h, if what h quantifies is arbitrary in Δ.

    The degree is kept only if h was proved in the degree at which it was assumed.
    """

    hypothesis: Hypothesis
    lemma: Step
    body: Step

    @property
    def premises(self) -> Sequence[Step]:
        return self.lemma, self.body

    def derive(self, checker: Checker) -> Fact:
        h, lemma, body = self.hypothesis, checker(self.lemma), checker(self.body)
        require(lemma.relation == h.relation, "the lemma is not the hypothesis")
        checker.require_arbitrary(h.forall, lemma.hypotheses)
        degree = body.degree if lemma.degree <= Assume(h).derive(checker).degree else UNBOUNDED
        return Fact(body.hypotheses - {h} | lemma.hypotheses, body.relation, degree)


@dataclass(frozen=True, eq=False)
class _Transform(Step):
    """A rule with one premise, whose hypotheses and comparison it keeps."""

    premise: Step

    @property
    def premises(self) -> Sequence[Step]:
        return (self.premise,)


@dataclass(frozen=True, eq=False)
class Average(_Transform):
    """E p ⋈ 0 from p(i) ⋈ 0, for an arbitrary index and ⋈ not ≠. Other sorts are summed."""

    index: str = atoms.ROWS

    def derive(self, checker: Checker) -> Fact:
        fact = checker(self.premise)
        require(re.fullmatch(atoms.INDEX, self.index), f"{self.index} is not an index")
        require(fact.relation.op != "!=", "non-zero terms can have a zero sum")
        checker.require_arbitrary([self.index], fact.hypotheses)
        relation = Relation(sums.total(fact.relation.poly, self.index), fact.relation.op)
        return Fact(fact.hypotheses, relation, fact.degree)


@dataclass(frozen=True, eq=False)
class Reindex(_Transform):
    """φ(j) from φ(i), for an arbitrary i and an index j of its sort, or a position in the data."""

    names: dict[str, str]

    def derive(self, checker: Checker) -> Fact:
        fact = checker(self.premise)
        for old, new in self.names.items():
            require(re.fullmatch(atoms.INDEX, old), f"{old} is not an index")
            if re.fullmatch(atoms.POSITION, new):
                require(int(new) < checker.data.size(old[0]), f"{old} = {new} is outside the data")
            else:
                same = re.fullmatch(atoms.INDEX, new) and new[0] == old[0]
                require(same, f"{new} is not an index of the sort of {old}")
        checker.require_arbitrary(self.names, fact.hypotheses)
        relation = Relation(sums.reindex(fact.relation.poly, self.names), fact.relation.op)
        return Fact(fact.hypotheses, relation, fact.degree)


@dataclass(frozen=True, eq=False)
class Substitute(_Transform):
    """φ(t) from φ(v), for arbitrary symbols v. Degree k becomes k · max(1, deg t).

    It becomes unbounded if a constant is replaced by a term of positive degree.
    """

    bindings: tuple[sums.Binding, ...]

    def derive(self, checker: Checker) -> Fact:
        fact = checker(self.premise)
        checker.require_arbitrary((b.name for b in self.bindings), fact.hypotheses)
        degree = fact.degree * max(1, checker.degree(*(b.value for b in self.bindings)))
        if checker.degree(*(b.value for b in self.bindings if b.name in checker.constants)):
            degree = UNBOUNDED
        relation = Relation(sums.substitute(fact.relation.poly, self.bindings), fact.relation.op)
        return Fact(fact.hypotheses, relation, degree)


@dataclass(frozen=True, eq=False)
class Evaluate(Step):
    """t − t′ = 0, where t′ is t with its sums written out and the data put in."""

    term: Poly

    def derive(self, checker: Checker) -> Fact:
        difference = self.term - checker.data.expand(self.term)
        return Fact(frozenset(), Relation(difference, "=="), checker.degree(self.term))


@dataclass(frozen=True, eq=False)
class Inspect(Step):
    """A relation among the data alone, if it holds at every value of its free indices."""

    relation: Relation

    def derive(self, checker: Checker) -> Fact:
        p, indices = self.relation.poly, tuple(sorted(self.relation.poly.indices))
        if self.relation.op == "==":  # all values are 0 if the sum of their squares is
            squares = checker.data.expand(reduce(sums.total, indices, p * p))
            require(not squares, f"the data do not satisfy {brief(self.relation)}")
        else:
            Witness(Statement(hypotheses=(Hypothesis(self.relation, indices),)), {}, checker.data)
        return Fact(frozenset(), self.relation, checker.degree(p))
