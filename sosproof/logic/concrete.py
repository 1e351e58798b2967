"""A theorem on one data set. Each axiom that the values decide is proved and discharged."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

from flint import fmpq, fmpq_mat

from sosproof.kernel import kinds
from sosproof.kernel.atoms import ROWS
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.data import Data
from sosproof.kernel.display import bound
from sosproof.kernel.errors import InputError, InvalidCertificate, require
from sosproof.kernel.hyper import Hypercontractivity, LinearForm, MomentBound
from sosproof.kernel.numbers import exact, fraction
from sosproof.kernel.poly import ONE, Poly
from sosproof.kernel.proof import Checker, Step
from sosproof.kernel.psd import Square, is_psd
from sosproof.kernel.rules import (
    Assume,
    Average,
    Cancel,
    Case,
    Combine,
    Discharge,
    Evaluate,
    Inspect,
    Split,
    Term,
)
from sosproof.kernel.statement import Definition, Hypothesis, Relation, Statement
from sosproof.kernel.sums import total
from sosproof.kernel.witness import Witness
from sosproof.logic.errors import ProofError, ScriptError
from sosproof.logic.facts import square_term
from sosproof.logic.tactic.rewriting import Rule, cofactor, divided

if TYPE_CHECKING:
    from sosproof.logic.theorem import Theorem


def instantiate(theorem: Theorem, values: Mapping[str, Any], certificates: Any) -> Certificate:
    """See `Theorem.instantiate`."""
    content, symbols = theorem.certificate.content, theorem.context.symbols
    assert isinstance(content, kinds.Theorem)
    general = content.statement
    if unknown := values.keys() - symbols.keys():
        raise ScriptError(f"{min(unknown)} is not a declared parameter, datum or variable")
    present = general.claims[0].poly.symbols.union(*(h.free for h in general.given))
    given = [name for name in symbols if name in values and name in present]
    sorts = {n: "".join(i[0] for i in symbols[n].indices) for n in given if symbols[n].indices}
    try:
        numbers = {name: exact(values[name], name) for name in given if name not in sorts}
        data = Data(values, sorts) if sorts else None
        datasets = data.datasets if data else ()
    except (InputError, InvalidCertificate) as error:
        raise ScriptError(str(error)) from None
    constants = sorted({*general.constants, *numbers} - {*sorts})
    point = Point(numbers, Checker(constants, data), {*given})
    moments, proofs, left = _moment_certificates(certificates), list(content.proofs), []
    try:
        for definition in general.definitions:
            label = f"the domain of {definition}"
            point.define(definition)
        for name, axiom in theorem.axioms.items():
            (h,), label = axiom.hypotheses, f"the axiom {name}, {axiom.claim},"
            if not h.free <= point.decided:
                left.append(h)
                continue
            if h.relation.poly.symbols.isdisjoint(h.forall):
                lemma = point.decide(h.relation)
            elif h.relation.poly.degree(point.decided) <= 2:
                lemma = point.quadratic(h.relation)
            else:
                lemma = point.hypercontractive(h, moments)
            uses = (h in theorem.context.checker(proof).hypotheses for proof in content.proofs)
            proofs = [
                Discharge(h, lemma, p) if used else p for p, used in zip(proofs, uses, strict=True)
            ]
    except InvalidCertificate as error:
        raise ProofError(f"{label} is not shown for these values: {error}") from None
    statement = Statement(
        general.claims, (*point.equations, *left), general.definitions, tuple(constants), datasets
    )
    return Certificate.checked(replace(content, statement=statement, proofs=tuple(proofs)), data)


def _moment_certificates(given: Any) -> list[Hypercontractivity]:
    items = given if isinstance(given, Iterable) else [given]
    contents = [getattr(getattr(item, "certificate", item), "content", None) for item in items]
    moments = [content for content in contents if isinstance(content, Hypercontractivity)]
    if len(moments) != len(contents):
        raise ScriptError(
            "`certificates` takes results of hypercontractivity, or their certificates"
        )
    return moments


class Point:
    """Proofs of what holds at given values. An irrational root is enclosed between two rationals.

    Attributes:
        decided: The symbols that have a value.
        equations: The hypotheses that give the scalars their values.
    """

    def __init__(self, numbers: Mapping[str, fmpq], checker: Checker, decided: set[str]) -> None:
        self.checker, self.decided = checker, decided
        self.equations = [
            Hypothesis(Relation(Poly.var(name) - value, "=="), name="value")
            for name, value in numbers.items()
        ]
        self._exact: dict[str, tuple[fmpq, Step]] = {
            name: (numbers[name], Assume(h))
            for name, h in zip(numbers, self.equations, strict=True)
        }
        # For each side, ±1: a bound r ≥ 0 on s, and the proof of ±(s − r) ≥ 0.
        self._bounds: dict[str, dict[int, tuple[fmpq, Step]]] = {}

    def decide(self, relation: Relation) -> Step:
        """A proof of a relation in which every symbol has a value."""
        if relation.poly.indices:
            terms, rest = self._put_in(relation.poly)
            require(relation.op != "!=" or not terms, "state p != 0 as p**2 > 0 for each row")
            inspected = Inspect(Relation(rest, relation.op))
            self.checker(inspected)
            return Combine(relation, (*terms, Term((inspected,)))) if terms else inspected
        for side in (1, -1) if relation.op == "!=" else (1,):
            terms, least = self._least(relation.poly * side)
            if {"==": least == 0, ">=": least >= 0}.get(relation.op, least > 0):
                step = Combine(relation, (*terms, *[Term((), Poly.of(least))] * bool(least)))
                self.checker(step)
                return step
        raise InvalidCertificate(
            f"it fails by {bound(fraction(abs(least)), upward=True, digits=4)}"
        )

    def _put_in(self, p: Poly) -> tuple[list[Term], Poly]:
        """Multiples of equalities, and what is left: p with each exact value put in."""
        values = self._exact.items()
        return divided(p, [Rule((n,), Poly.var(n) - value, step) for n, (value, step) in values])

    def _least(self, p: Poly) -> tuple[list[Term], fmpq]:
        """Non-negative terms and a number that add up to p."""
        terms, p = self._put_in(p)
        if not p.atoms <= self._bounds.keys():
            terms.append(Term((evaluated := Evaluate(p),)))
            p -= self.checker(evaluated).relation.poly
        least = fmpq()
        for monomial, c in p.terms.items():
            # c·s·t − c·r·r′ = c·(s − r)·t + c·r·(t − r′), with each bound on the side that c needs.
            side = 1 if c > 0 else -1
            for n, name in enumerate(monomial):
                r, step = self._bounds[name][side]
                signs = (self._bounds[later][0][1] for later in monomial[n + 1 :])
                terms.append(Term((step, *signs), Poly.of(abs(c))))
                c *= r
            least += c
        return terms, least

    def define(self, new: Definition) -> None:
        """Give a root or an inverse its value, or bounds on it, if its argument has a value."""
        if not new.uses <= self.decided or new.domain is None:
            return
        self.decide(new.domain)
        (p,), s = new.arguments, Poly.var(new.name)
        ends = [
            Witness(Statement(definitions=(replace(new, arguments=(Poly.of(end),)),)), {}).enclose(
                s
            )
            for end in (self._least(p)[1], -self._least(-p)[1])
        ]
        low, high = min(min(ends)), max(end[1] for end in ends)
        if low == high:
            self._exact[new.name] = low, self._compare(new, low, "==", 1)
        else:
            require(low > 0, f"{new.name} is neither rational nor clearly positive")
            sides = {1: low, -1: high, 0: fmpq()}
            self._bounds[new.name] = {
                side: (r, self._compare(new, r, ">=", side or 1)) for side, r in sides.items()
            }
        self.decided.add(new.name)

    def _compare(self, new: Definition, r: fmpq, op: str, side: int) -> Step:
        """±(s − r) ⋈ 0, from (Σ sᵃrᵇ)(s − r) = p − rⁿ for a root, or p(s − r) = 1 − rp."""
        (p,), s = new.arguments, Poly.var(new.name)
        equation, *sign = (Assume(Hypothesis(relation)) for relation in new.relations)
        if sign and not r:
            return sign[0] if op == ">=" else self._vanishes(new, equation)
        if sign:
            n = new.order
            divisor, rest = Poly.sum(s**a * r ** (n - 1 - a) for a in range(n)), p - r**n
            parts = (Term((sign[0],) * a, ONE * r ** (n - 1 - a)) for a in range(n))
            nonzero: Step = Combine(Relation(divisor, ">"), tuple(parts))
        else:
            divisor, rest = p, 1 - p * r
            nonzero = self.decide(Relation(p, "!=" if op == "==" else ">"))
        terms = Term((equation,), ONE * side), Term((self.decide(Relation(rest * side, op)),))
        gap = (s - r) * side
        return Cancel(gap, nonzero, Combine(Relation(divisor * gap, op), terms))

    def _vanishes(self, new: Definition, equation: Step) -> Step:
        """s = 0 from sⁿ = p = 0."""
        (p,), s = new.arguments, Poly.var(new.name)
        zero, other = Relation(s, "=="), Relation(s, "!=")
        terms = Term((equation,)), Term((self.decide(Relation(p, "==")),))
        absurd: Step = Combine(Relation(s**new.order, "=="), terms)
        for n in range(new.order - 1, 0, -1):
            absurd = Cancel(s**n, Assume(Hypothesis(other)), absurd)
        return Split((Case(zero, Assume(Hypothesis(zero))), Case(other, absurd)))

    def quadratic(self, relation: Relation) -> Step:
        """A proof that a quadratic is ≥ 0 for all v, such as a bound on a covariance."""
        terms, p = self._put_in(relation.poly)
        plain = relation.op == ">=" and not p.indices and p.atoms.isdisjoint(self._bounds)
        require(
            plain, "a quadratic for all v must use <= or >=, no free index and no irrational root"
        )
        if any("[" in atom or "#" in atom for atom in p.atoms):
            terms.append(Term((evaluated := Evaluate(p),)))
            p -= self.checker(evaluated).relation.poly
        places = {atom: n for n, atom in enumerate(sorted(p.atoms), 1)}
        gram = fmpq_mat(len(places) + 1, len(places) + 1)
        for monomial, c in p.terms.items():
            left, right, *_ = *map(places.__getitem__, monomial), 0, 0
            gram[left, right] += c / 2
            gram[right, left] += c / 2
        require(is_psd(gram, None), "it fails in some direction")
        return Combine(relation, (*terms, Term(square=Square((ONE, *map(Poly.var, places)), gram))))

    def hypercontractive(self, h: Hypothesis, moments: list[Hypercontractivity]) -> Step:
        """A proof of α·(E f²)ᵏ − β·E f²ᵏ ≥ 0 for all v, from a certificate for f = ⟨v, x⟩."""
        reason = (
            "an axiom for all v must be a quadratic, or hypercontractivity. For that, pass "
            "certificates=hypercontractivity(X), for its own rows X and its own order"
        )
        require(moments, reason)
        data, p = self.checker.data, h.relation.poly
        families = [d for d in data.datasets if d.name in p.symbols]
        for certificate, x, v in product(moments, families, p.symbols & {*h.forall}):
            if (x.shape, x.digest) != (certificate.data.shape, certificate.data.digest):
                continue
            form, k = LinearForm({x.name: v}, center=certificate.center), certificate.order // 2
            f = form.poly(data)
            second, top = total(f**2, ROWS), total(f ** (2 * k), ROWS)
            beta = -cofactor(p, min(top.terms, key=len))
            alpha = cofactor(p + beta * top, min((second**k).terms, key=len))
            if not beta or p != alpha * second**k - beta * top:
                continue
            try:
                slack = self.decide(Relation(alpha - beta * certificate.upper))
            except InvalidCertificate:
                reason = f"the certified constant, {bound(certificate.upper, True)}, is too large"
                continue
            shown = MomentBound(certificate.upper, certificate.evidence, certificate.order, form)
            variance = Average(Combine(Relation(f**2), (square_term(f),)))
            terms = Term((shown, self.decide(Relation(beta)))), Term((slack, *[variance] * k))
            return Combine(h.relation, terms)
        raise InvalidCertificate(reason)
