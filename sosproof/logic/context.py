"""What a script has declared so far: symbols, names, axioms, roots and inverses."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from flint import fmpq

from sosproof.kernel import atoms, sums
from sosproof.kernel.atoms import Entry
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Checker, Step
from sosproof.kernel.rules import Assume, Cancel, Case, Combine, Split, Term
from sosproof.kernel.statement import Definition, Hypothesis, Relation
from sosproof.logic import notation, outline
from sosproof.logic.errors import ScriptError
from sosproof.logic.facts import Fact, combined, listed
from sosproof.logic.tactic.closing import attempt, close
from sosproof.logic.terms import Claim, Expr


@dataclass(frozen=True)
class Defined:
    """A root or an inverse: the proof that it exists, and what holds of it."""

    definition: Definition
    domain: Step
    facts: tuple[Fact, ...]


class Context:
    """The state behind a `Script`, which its terms and facts share.

    Attributes:
        symbols: Each declared symbol with its indices.
        ranges: The facts about parameters that every step may use.
        known: The named facts of degree 0, from which a divisor or a radicand gets its sign.
        nesting: How many lemmas are being applied. Their inner steps are not recorded.
    """

    def __init__(self, time_limit: float | None, solver: str | None) -> None:
        self.time_limit, self.solver = time_limit, solver
        self.checker = Checker()
        self.symbols: dict[str, Entry] = {}
        self.parameters: set[str] = set()
        self.lets: dict[str, Expr] = {}
        self.axioms: dict[Hypothesis, Fact] = {}
        self.defined: dict[str, Defined] = {}
        self.ranges: list[Fact] = []
        self.known: list[Fact] = []
        self.entries: dict[str, outline.Entry] = {}
        self.nesting = 0
        self._degrees: dict[str, int] = {}

    def declare(self, entry: Entry, constant: bool) -> Expr:
        """A new symbol. A constant has degree 0."""
        self._require_new(entry.name)
        self.symbols[entry.name] = entry
        if constant:
            self.checker.constants |= {entry.name}
        return Expr(self, "symbol", detail=entry)

    def let(self, name: str, value: Expr) -> Expr:
        """A name for a term."""
        self._require_new(name)
        self.lets[name] = value
        symbol = self.named(name)
        self.record("let", name, symbol == value, None, ())
        return symbol

    def named(self, name: str) -> Expr:
        """The symbol that stands for a named term."""
        return Expr(self, "symbol", detail=Entry(name, _slots(self.lets[name])))

    def unfold(self, p: Poly, names: Container[str] | None = None) -> Poly:
        """p with the given names, or all, replaced by the terms that they stand for."""
        present = [n for n in p.symbols if n in self.lets and (names is None or n in names)]
        if not present:
            return p
        values = {n: self.lets[n].poly if names is None else self.lets[n].short for n in present}
        return sums.substitute(
            p, [sums.Binding(n, values[n], _slots(self.lets[n])) for n in values]
        )

    def atom_degree(self, atom: str) -> int:
        """The degree of an atom that may hold names."""
        if atom not in self._degrees:
            self._degrees[atom] = self.checker.degree(self.unfold(Poly({(atom,): 1})))
        return self._degrees[atom]

    def cite(self, kind: str, name: str | None, fact: Fact) -> Fact:
        """The fact under a name of its own in the outline, by which later steps cite it."""
        if not self.nesting or kind in ("axiom", "theorem"):
            degree = int(fact.degree) if fact.degree < float("inf") else None
            name = self.record(kind, name or kind, fact.claim, degree, fact.uses)
            fact = replace(fact, uses=frozenset([name]))
            if degree == 0 and not fact.indices and all(map(self.allows, fact.hypotheses)):
                self.known.append(fact)
        return fact

    def record(
        self, kind: str, name: str, claim: Claim, degree: int | None, uses: Iterable[str]
    ) -> str:
        """Add an entry to the outline, and return its name, which is numbered if it was taken."""
        if not isinstance(name, str) or not name.isprintable():
            raise ScriptError(f"a name is one line of text, not {name!r:.200}")
        numbered = (
            name if n == 1 and name not in (kind, "range") else f"{name} {n}" for n in count(1)
        )
        name = next(new for new in numbered if new not in self.entries)
        earlier = tuple(old for old in self.entries if old in uses)
        text, latex = notation.TEXT.claim(claim), notation.LATEX.claim(claim)
        self.entries[name] = outline.Entry(kind, name, text, latex, degree, earlier)
        return name

    def allows(self, hypothesis: Hypothesis) -> bool:
        """Whether a theorem may rest on this: an axiom, or what defines a root or an inverse."""
        defining = (r for new in self.defined.values() for r in new.definition.relations)
        return hypothesis in self.axioms or hypothesis in map(Hypothesis, defining)

    def background(self, claims: Iterable[Claim]) -> list[Fact]:
        """The ranges and definitions that bear on these claims, directly or through others."""
        symbols = set().union(*(side.poly.symbols for c in claims for side in (c.left, c.right)))
        while True:
            facts = [f for f in self.ranges if f.claim.relation.poly.symbols & symbols]
            facts += [f for name, new in self.defined.items() if name in symbols for f in new.facts]
            reached = symbols.union(*(fact.claim.relation.poly.symbols for fact in facts))
            if reached == symbols:
                return facts
            symbols = reached

    def prove(self, claim: Claim, by: object = (), degree: int | None = None) -> Fact:
        """The claim, from these facts and the ranges, or a `ProofError` that says what is wrong."""
        return close(claim, listed(self, by), degree)

    def sign(self, value: Expr) -> Fact:
        """value > 0 if the facts about parameters show it, and otherwise value ≥ 0."""
        strict = None if value.degree else attempt(value > 0, self._known(value))
        why = f"to multiply an inequality by {value}, "
        return strict or close(value >= 0, self._known(value), None, why)

    def inverse(self, value: Expr, by: Sequence[Fact] = ()) -> Expr:
        """1/value, where `by` or the known facts show that value ≠ 0."""
        self._require_constant(
            value,
            "divide by",
            "multiply both sides by it: write p <= c*q for p/q <= c. To pass from M**2 <= c*M "
            "to M <= c, use lemmas.cancel",
        )
        if not value.poly:
            raise ScriptError("division by zero")
        scale = abs(value.poly.terms[max(value.poly.terms)])
        if (number := value.poly.value) is not None:
            return Expr(self, "inverse", (value,), Poly.of(1 / number))
        name = self._name("inv", value.poly / scale)
        if name not in self.defined:
            self._define_inverse(
                name, value / scale if scale != 1 else value, by or self._known(value)
            )
        return Expr(self, "inverse", (value,), Poly.var(name) / scale)

    def _define_inverse(self, name: str, value: Expr, known: Sequence[Fact]) -> None:
        p = value.poly
        signed = attempt(value > 0, known) or attempt(value < 0, known)
        nonzero = signed or close(value != 0, known, None, f"to divide by {value}, ")
        domain = Combine(Relation(p, "!="), (Term((signed.step,)),)) if signed else nonzero.step
        new = Definition(name, "inv", (p,))
        self.checker.constants |= {name}
        s = Expr(self, "inverse", (value,), Poly.var(name))
        facts = [Fact(s * value == 1, Assume(Hypothesis(new.relations[0])), nonzero.uses)]
        if signed:
            product = combined(value * s > 0, [Term((facts[0].step,)), Term()])
            claim = Claim(s, signed.claim.op, s.like(0))
            step = Cancel(claim.relation.poly, signed.step, product.step)
            facts.append(Fact(claim, step, signed.uses))
        self.defined[name] = Defined(new, domain, tuple(facts))

    def root(self, value: Expr, by: Sequence[Fact] = (), order: int = 2) -> Expr:
        """value^(1/order), where `by` or the known facts show that value ≥ 0."""
        self._require_constant(
            value,
            "take a root of",
            "square both sides: write p**2 <= q for p <= sqrt(q), as lemmas.cauchy_schwarz does. "
            "To remove a square afterwards, use lemmas.square_root",
        )
        parts, number = (value, value.like(fmpq(1, order))), value.poly.value
        if number is not None and number >= 0:
            whole = fmpq(number.p.root(order), number.q.root(order))
            if whole**order == number:
                return Expr(self, "root", parts, Poly.of(whole))
        name = self._name("root", value.poly, order)
        s = Expr(self, "root", parts, Poly.var(name))
        if name not in self.defined:
            self._define_root(Definition(name, "root", (value.poly,), order), s, by)
        return s

    def _define_root(self, new: Definition, s: Expr, by: Sequence[Fact]) -> None:
        value, n = s.parts[0], new.order
        known = by or self._known(value)
        positive = attempt(value > 0, known)
        why = f"to take a root of {value}, "
        domain = close(value >= 0, [positive] if positive else known, None, why)
        self.checker.constants |= {new.name}
        equation, sign = (Assume(Hypothesis(relation)) for relation in new.relations)
        facts = [Fact(s**n == value, equation, domain.uses), Fact(s >= 0, sign, domain.uses)]
        if positive:
            # If s ≤ 0 then p·s = p·s + sⁿ⁻¹·(−s) + (sⁿ − p) + p > 0.
            above, below = (Assume(Hypothesis(c.relation)) for c in (s > 0, s <= 0))
            parts = [
                (positive.step, sign),
                (*[sign] * (n - 1), below),
                (equation,),
                (positive.step,),
            ]
            product = combined(value * s > 0, map(Term, parts))
            proofs = {above: above, below: Cancel(s.poly, positive.step, product.step)}
            cases = (Case(case.hypothesis.relation, proof) for case, proof in proofs.items())
            facts[1] = Fact(s > 0, Split(tuple(cases)), positive.uses)
        self.defined[new.name] = Defined(new, domain.step, tuple(facts))

    def _name(self, function: str, argument: Poly, order: int = 2) -> str:
        """The name of this root or inverse, or a new one for it."""
        for name, old in self.defined.items():
            if (
                (made := old.definition).function == function
                and made.order == order
                and made.arguments == (argument,)
            ):
                return name
        stem = {2: "sqrt", 3: "cbrt"}.get(order, "root") if function == "root" else "inv"
        plain = [f"{stem}_{argument}"] * bool(re.fullmatch(r"\w+", str(argument)))
        names = plain + [f"{stem}{n}" for n in range(1, len(self._names()) + 2)]
        return next(name for name in names if name not in self._names())

    def _known(self, value: Expr) -> Sequence[Fact]:
        symbols = value.poly.symbols
        facts = [fact for fact in self.known if fact.claim.relation.poly.symbols & symbols]
        return [fact for fact in facts if fact not in self.ranges]

    def _require_constant(self, value: Expr, action: str, instead: str) -> None:
        if variables := sorted(value.poly.symbols - self.checker.constants):
            raise ScriptError(
                f"an SoS proof cannot {action} {value}, which depends on the program's variable "
                f"{variables[0]}. Instead {instead}"
            )
        if value.poly.indices:
            raise ScriptError(
                f"a script cannot {action} {value}, which varies with an index. Declare the "
                "result as data, with an axiom that defines it"
            )

    def _names(self) -> set[str]:
        return {*self.symbols, *self.lets, *self.defined}

    def _require_new(self, name: Any) -> None:
        if not isinstance(name, str) or not re.fullmatch(atoms.NAME, name):
            raise ScriptError(f"{name!r:.200} is not a name: use letters, digits and _")
        if name in self._names():
            raise ScriptError(f"{name} is already declared")


def _slots(value: Expr) -> tuple[str, ...]:
    return tuple(sorted(value.indices, key=lambda index: (index[0] != atoms.ROWS, index)))
