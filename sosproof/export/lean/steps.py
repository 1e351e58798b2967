"""The steps of a flat proof as Lean lemmas, one for each, on the rules of the prelude.

A fact `p ⋈ 0` becomes `Eq0`, `Ne0`, `Ge0` or `Gt0` of p with its denominators cleared.
"""

from collections.abc import Sequence
from functools import reduce

from flint import fmpq, fmpq_mat, fmpz

from sosproof.export.claims import sums_to_negative, term_value
from sosproof.export.lean.syntax import Variables, denominator, listed
from sosproof.export.squares import decompose
from sosproof.kernel.errors import InputError
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Checker, Step, in_order
from sosproof.kernel.psd import Square
from sosproof.kernel.registry import RULES, registered
from sosproof.kernel.rules import Assume, Cancel, Combine, Discharge, Split, Term
from sosproof.kernel.statement import SIGNS, Hypothesis, Relation

BY_KERNEL = "(by decide +kernel)"
_FACTS = {"==": "Eq0", "!=": "Ne0", ">=": "Ge0", ">": "Gt0"}
_AS_WEAK = {"==": ".ge", ">=": "", ">": ".ge"}


class Lemmas:
    """Writes declarations. In each, `v` is the point and `h0`, `h1`, ... are the hypotheses."""

    def __init__(self, variables: Variables, checker: Checker) -> None:
        self.variables, self.checker = variables, checker
        self.declarations: list[str] = []
        self._polys: dict[Poly, str] = {}
        self._hypotheses: dict[Hypothesis, int] = {}
        self._steps: dict[Step, str] = {}

    def poly(self, poly: Poly) -> str:
        """The name of a polynomial with its denominators cleared."""
        if poly not in self._polys:
            name = self._polys[poly] = f"p{len(self._polys)}"
            self.declarations.append(f"def {name} : P := {self.variables.cleared(poly)}")
        return self._polys[poly]

    def hypothesis(self, hypothesis: Hypothesis) -> str:
        """The name of a hypothesis."""
        return f"h{self._hypotheses.setdefault(hypothesis, len(self._hypotheses))}"

    def assumed(self, step: Step) -> list[Hypothesis]:
        """What a step rests on, in the order of its lemma's arguments."""
        return sorted(self.checker(step).hypotheses, key=self._hypotheses.__getitem__)

    def conclude(self, name: str, step: Step) -> None:
        """Declare a step as a lemma about `v` and `assumed(step)`, after all that it uses."""
        for new in in_order([step], self._steps):
            if isinstance(new, Assume):
                self._steps[new] = self.hypothesis(new.hypothesis)
            else:
                self._steps[new] = self._declare(f"s{len(self._steps)}", new, self._justify(new))
        self._declare(name, step, self._steps[step])

    def _declare(self, name: str, step: Step, proof: str) -> str:
        names = [self.hypothesis(h) for h in self.assumed(step)]
        facts = [self._fact(h.relation) for h in self.assumed(step)]
        binders = "".join(f" ({h} : {fact})" for h, fact in zip(names, facts, strict=True))
        conclusion = self._fact(self.checker(step).relation)
        self.declarations.append(
            f"theorem {name} (v : List K){binders} : {conclusion} :=\n  {proof}"
        )
        return f"({' '.join([name, 'v', *names])})"

    def _fact(self, relation: Relation) -> str:
        return f"{_FACTS[relation.op]} v {self.poly(relation.poly)}"

    def _justify(self, step: Step) -> str:
        if isinstance(step, Combine):
            return self._combine(step)
        if isinstance(step, Cancel):
            return self._cancel(step)
        if isinstance(step, Split):
            return self._split(step)
        if isinstance(step, Discharge):
            lemma, body = self._steps[step.lemma], self._steps[step.body]
            return f"have {self.hypothesis(step.hypothesis)} := {lemma}; {body}"
        raise InputError(
            f"cannot export to Lean: the proof uses the rule {registered(step, RULES)}"
        )

    def _combine(self, step: Combine) -> str:
        """Σ weight · term = q becomes an identity in integers, and the common factor cancels."""
        goal, terms = step.goal, [self._term(term) for term in step.terms if term.multiplier]
        common = reduce(fmpz.lcm, (weight.q for _, _, weight in terms), denominator(goal.poly))
        strict: list[str] = []
        weak: list[str] = []
        for proof, op, weight in terms:
            factor = _positive((weight * common).p)
            if op == "==":
                proof = f"({proof}.times (pos {(weight * common).p}))"
            else:
                proof = f"({factor}{'.ge' * (op == '>=')}.times {proof})"
            if op == ">" and goal.op in (">", "!=") and not strict:
                strict.append(proof)
            else:
                weak.append(proof + ("" if goal.op == "==" else _AS_WEAK[op]))
        total = _sum(weak or ["(nothing v)" + ("" if goal.op == "==" else ".ge")])
        if strict:
            total = f"({strict[0]}.plus {total})"
        if goal.op == "!=":
            total += ".ne.neg" if sums_to_negative(step, self.checker) else ".ne"
        return self._cancelled(total, _positive(common // denominator(goal.poly)), ">", goal)

    def _term(self, term: Term) -> tuple[str, str, fmpq]:
        """A proof about a polynomial, its sign, and the weight that makes it the term."""
        relations = [self.checker(premise).relation for premise in term.premises]
        ops = [relation.op for relation in relations]
        if "==" in ops:
            at = ops.index("==")
            cofactor = term_value(term, self.checker, without=at)
            proof = f"({self._steps[term.premises[at]]}.times {self.poly(cofactor)})"
            return proof, "==", fmpq(1, denominator(relations[at].poly) * denominator(cofactor))
        op = ">" if term.square is None and ">=" not in ops else ">="
        weight, proofs = term.multiplier.value, []
        for premise, relation in zip(term.premises, relations, strict=True):
            nonzero = relation.op == "!="
            weight /= denominator(relation.poly) ** (1 + nonzero)
            weakened = op == ">=" and relation.op != ">="
            proofs.append(self._steps[premise] + ".sq" * nonzero + ".ge" * weakened)
        if term.square is not None:
            proof, scale = self._squares(term.square)
            proofs, weight = [*proofs, proof], weight / scale
        return reduce("({}.times {})".format, proofs or [_positive(1)]), op, weight

    def _squares(self, square: Square) -> tuple[str, fmpz]:
        """A proof that `scale` times the square is non-negative, and that scale."""
        cleared = [denominator(z) for z in square.basis]
        entries = [
            [entry / (a * b) for entry, b in zip(row, cleared, strict=True)]
            for row, a in zip(square.gram.tolist(), cleared, strict=True)
        ]
        rows, unit = decompose(fmpq_mat(entries))
        scale = reduce(fmpz.lcm, (row.weight.q for row in rows), unit.q)
        names = []
        for row in rows:
            names.append(f"r{len(self.declarations)}")
            pairs = listed((entry * unit * scale).p for entry in row.pairs)
            value = f"⟨{(row.weight * scale).p}, {listed(row.linear)}, {pairs}⟩"
            self.declarations.append(f"def {names[-1]} : Row := {value}")
        return f"(squares v {listed(map(self.poly, square.basis))} {listed(names)})", scale

    def _cancel(self, step: Cancel) -> str:
        divisor, goal = self.checker(step.divisor).relation, self.checker(step).relation
        # Clearing c·q takes a divisor of the product of what c and q take.
        excess = denominator(divisor.poly) * denominator(goal.poly)
        excess //= denominator(divisor.poly * goal.poly)
        product = self._steps[step.product]
        if goal.op == "==":
            product = f"({product}.times (pos {excess}))"
        else:
            product = f"({_positive(excess)}{_as(goal.op)}.times {product})"
        return self._cancelled(product, self._steps[step.divisor], divisor.op, goal)

    def _cancelled(self, product: str, divisor: str, op: str, goal: Relation) -> str:
        divisor += ".ne" * (op == ">" and goal.op in ("==", "!="))
        return f"{product}.cancel {divisor} {self.poly(goal.poly)} {BY_KERNEL}"

    def _split(self, step: Split) -> str:
        p = step.cases[0].relation.poly
        branches = (self._branch(step, p, sign) for sign in (-1, 0, 1))
        return f"split v {self.poly(p)} {' '.join(branches)}"

    def _branch(self, step: Split, p: Poly, sign: int) -> str:
        """The conclusion from the sign of p, by the first case that covers that sign."""
        case, seen = next(
            (case, seen)
            for case in step.cases
            if (seen := sign if case.relation.poly == p else -sign) in SIGNS[case.relation.op]
        )
        relation = case.relation
        if sign:
            fact = "h" + _as(relation.op) + ".neg" * (seen < 0)
        else:
            fact = f"(h.times ({'pos' if relation.poly == p else 'neg'} 1))"
            fact += ".ge" * (relation.op == ">=")
        fact = self._cancelled(fact, _positive(1), ">", relation)
        name = self.hypothesis(Hypothesis(relation))
        return f"(fun h => have {name} := {fact}; {self._steps[case.proof]})"


def _as(op: str) -> str:
    """What turns a proof of p > 0 into one of `p op 0`."""
    return {">": "", ">=": ".ge", "!=": ".ne"}[op]


def _positive(number: fmpz | int) -> str:
    return f"(positive v {number} rfl)"


def _sum(proofs: Sequence[str]) -> str:
    """A balanced sum, which keeps the nesting shallow."""
    if len(proofs) == 1:
        return proofs[0]
    half = len(proofs) // 2
    return f"({_sum(proofs[:half])}.plus {_sum(proofs[half:])})"
