"""Facts: claims that the kernel has derived, and the ways to make new ones without a search."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from flint import fmpq_mat

from sosproof.kernel.atoms import ROWS
from sosproof.kernel.errors import InvalidCertificate
from sosproof.kernel.kinds import turnstile
from sosproof.kernel.numbers import exact, fraction
from sosproof.kernel.poly import ONE, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.psd import Square
from sosproof.kernel.rules import Assume, Average, Combine, Discharge, Reindex, Substitute, Term
from sosproof.kernel.statement import Hypothesis
from sosproof.kernel.sums import Binding
from sosproof.logic import notation
from sosproof.logic.degrees import degree_in
from sosproof.logic.errors import ProofError, ScriptError
from sosproof.logic.terms import Claim, Expr, Operand, renaming

if TYPE_CHECKING:
    from sosproof.logic.context import Context

type Facts = Fact | Iterable[Facts]


@dataclass(frozen=True, eq=False, repr=False)
class Fact:
    """A claim with its proof. The kernel checks the proof as the fact is made.

    Facts can be added, multiplied by each other, multiplied by a term that is plainly
    non-negative, divided by a positive parameter, averaged with `E` and instantiated with `at`.

    Attributes:
        claim: What is proved.
        step: The last step of the proof.
        uses: The names of the axioms, lemmas and steps that it cites.
    """

    claim: Claim
    step: Step
    uses: frozenset[str] = frozenset()

    __array_ufunc__ = None
    __iter__ = None

    def __post_init__(self) -> None:
        try:
            derived = self.context.checker(self.step)
        except InvalidCertificate as error:
            raise ProofError(f"the kernel rejects {self.claim}: {error}") from None
        if derived.relation != self.claim.relation:
            raise ProofError(f"the proof shows {derived.relation}, not {self.claim}")

    @property
    def context(self) -> Context:
        """The script's symbols and axioms."""
        return self.claim.context

    @property
    def indices(self) -> frozenset[str]:
        """The free indices."""
        return self.claim.indices

    @property
    def degree(self) -> float:
        """The proof's SoS degree; `math.inf` if it holds over the reals and claims no more."""
        return self.context.checker(self.step).degree

    def degree_in(self, variable: Expr) -> float:
        """The proof's degree in one of the program's variables."""
        return degree_in(variable.name, self.step, self.context.checker)

    @property
    def hypotheses(self) -> frozenset[Hypothesis]:
        """Everything that the proof assumes, as the kernel sees it."""
        return self.context.checker(self.step).hypotheses

    def at(self, **values: Operand) -> Fact:
        """The fact with terms in place of symbols on which its axioms put no condition."""
        terms = {name: self.claim.left.like(value) for name, value in values.items()}
        present = self.claim.left.poly.symbols | self.claim.right.poly.symbols
        if absent := terms.keys() - (present & self.context.symbols.keys()):
            raise ScriptError(f"{min(absent)} is not a declared symbol that occurs in {self.claim}")
        for hypothesis in self.hypotheses:
            if fixed := terms.keys() & hypothesis.free:
                raise ScriptError(
                    f"{min(fixed)} is not arbitrary in {self.claim}, which rests on "
                    f"{hypothesis.name or 'a case'}. If that axiom is for every {min(fixed)}, "
                    f"state it with forall={min(fixed)}"
                )
        slots = {name: self.context.symbols[name].indices for name in terms}
        step = Substitute(self.step, tuple(Binding(n, t.poly, slots[n]) for n, t in terms.items()))
        claim = self.claim.map(lambda side: side.replaced(terms))
        try:
            return Fact(claim, step, self.uses)
        except ProofError:
            if extra := {i for n, t in terms.items() for i in t.indices - {*slots[n]}}:
                raise ScriptError(
                    f"the index {min(extra)} would be captured in {self.claim}. "
                    "Substitute a term with the same indices as the symbol"
                ) from None
            raise

    def __getitem__(self, indices: str | tuple[str, ...]) -> Fact:
        return self.renamed(renaming(self.indices, indices))

    def renamed(self, names: dict[str, str]) -> Fact:
        """The fact with some free indices replaced."""
        claim = self.claim.map(lambda side: side.renamed(names))
        return Fact(claim, Reindex(self.step, names), self.uses)

    def discharge(self, axiom: Fact, proof: Fact) -> Fact:
        """The same fact, resting on `proof` of the axiom in place of the axiom."""
        if not isinstance(axiom.step, Assume):
            raise ScriptError(f"{axiom.claim} is not an axiom")
        step = Discharge(axiom.step.hypothesis, proof.step, self.step)
        return Fact(self.claim, step, self.uses | proof.uses)

    def __add__(self, other: Fact) -> Fact:
        (other,) = listed(self.context, [other])
        ops = {self.claim.op, other.claim.op}
        if "!=" in ops:
            raise ScriptError("a fact a != b cannot be added to another")
        way = next((op[0] for op in (self.claim.op, other.claim.op) if op != "=="), "=")
        op = way if ops & {"<", ">"} else way + "="
        claims = [
            f.claim if f.claim.op[0] in (way, "=") else f.claim.mirrored for f in (self, other)
        ]
        terms = [
            Term((f.step,), Poly.of(-1 if f.claim.op == "==" and way == "<" else 1))
            for f in (self, other)
        ]
        claim = Claim(claims[0].left + claims[1].left, op, claims[0].right + claims[1].right)
        return combined(claim, terms, self, other)

    def __radd__(self, other: Any) -> Fact:
        return self if type(other) is int and other == 0 else self + other

    def __mul__(self, other: Fact | Operand) -> Fact:
        if isinstance(other, Fact):
            (other,) = listed(self.context, [other])
            ops = {self.claim.relation.op, other.claim.relation.op}
            if "!=" in ops:
                raise ScriptError("a fact a != b cannot be multiplied by another")
            op: str = next(op for op in ("==", ">=", ">") if op in ops)
            product = self.claim.gap * other.claim.gap
            claim = Claim(product, op, product.like(0))
            return combined(claim, [Term((self.step, other.step))], self, other)
        factor = self.claim.left.like(other)
        claim = self.claim.map(lambda side: factor * side if side.short else side)
        if claim.op == "==":
            return combined(claim, [Term((self.step,), factor.poly)], self)
        sign = self.context.sign(factor)
        op = claim.op + "=" if len(claim.op) == 1 and sign.claim.op != ">" else claim.op
        return combined(
            Claim(claim.left, op, claim.right), [Term((self.step, sign.step))], self, sign
        )

    def __rmul__(self, other: Operand) -> Fact:
        return self if type(other) is int and other == 1 else self * other

    def __truediv__(self, divisor: Operand) -> Fact:
        return self * self.context.inverse(self.claim.left.like(divisor))

    def __repr__(self) -> str:
        return f"{turnstile(self.degree)} {self.claim}"

    def _repr_latex_(self) -> str:
        return self.claim._repr_latex_()


def listed(context: Context, facts: object) -> list[Fact]:
    """One fact, or nested lists of them, as a flat list."""
    if isinstance(facts, Fact):
        if facts.context is not context:
            raise ScriptError(f"{facts.claim} was proved in another script")
        return [facts]
    if isinstance(facts, Iterable) and not isinstance(facts, str):
        return [fact for part in facts for fact in listed(context, part)]
    hint = "prove it with `have`" if isinstance(facts, Claim) else "cite axioms, steps and lemmas"
    hint = "apply the lemma to its terms" if callable(facts) else hint
    hint = "end the calculation with .qed()" if hasattr(facts, "qed") else hint
    raise ScriptError(f"{facts!r:.200} is not a fact: {hint}")


def combined(claim: Claim, terms: Iterable[Term], *cited: Fact) -> Fact:
    """The claim, which is identically the sum of `terms`."""
    uses = frozenset().union(*(fact.uses for fact in cited))
    return Fact(claim, Combine(claim.relation, tuple(terms)), uses)


def supposed(claim: Claim) -> Fact:
    """The claim as one case of a split."""
    return Fact(claim, Assume(Hypothesis(claim.relation)))


def square_term(root: Poly, *premises: Step, weight: object = 1) -> Term:
    """weight × root² × the premises."""
    return Term(premises, square=Square((root or ONE,), fmpq_mat([[exact(weight if root else 0)]])))


def square(root: Expr) -> Fact:
    """root² ≥ 0."""
    return combined(root**2 >= 0, [square_term(root.poly)])


def E[T: (Expr, Fact)](value: T, *indices: str) -> T:
    """The average over the rows of a term or a fact: by default, over all its row indices."""
    return _total(value, indices, rows=True)


def Sum[T: (Expr, Fact)](value: T, *indices: str) -> T:
    """The sum over the coordinates of a term or a fact: by default, over all of them."""
    return _total(value, indices, rows=False)


def _total(value: Any, indices: tuple[str, ...], rows: bool) -> Any:
    if not isinstance(value, Expr | Fact):
        if rows and isinstance(value, int | float | Fraction):
            return value
        raise ScriptError(f"expected a term or a fact, not {value!r:.200}")
    if any((notation.index(index)[0] == ROWS) != rows for index in indices):
        raise ScriptError("E averages over the rows i, i1, ...; Sum adds over other indices")
    declared = {i[0] for entry in value.context.symbols.values() for i in entry.indices}
    if rows and value.indices and ROWS not in declared:
        raise ScriptError("E averages over the rows, and their index is i: declare x[i] or x[i,k]")
    over = indices or tuple(sorted(i for i in value.indices if (i[0] == ROWS) == rows))
    if not over and not rows:
        raise ScriptError(f"{value} has no coordinates to sum over")
    return summed(value, over)


def summed(value: Any, over: tuple[str, ...]) -> Any:
    """A term or a fact, averaged or summed over each index according to its sort."""
    if isinstance(value, Expr):
        return Expr(value.context, "sum", (value,), over) if over and value.short else value
    step = value.step
    for index in over:
        step = Average(step, index)
    return Fact(value.claim.map(lambda side: summed(side, over)), step, value.uses)


def dot(left: Expr, right: Expr) -> Expr:
    """The inner product, also written `left @ right`: the sum over the shared coordinates."""
    if not isinstance(left, Expr):
        raise ScriptError(f"{left!r:.200} is not a vector")
    return left @ right


def sqrt(value: Any) -> Any:
    """The square root of a term in the parameters and the data that is provably non-negative."""
    if isinstance(value, Expr):
        return value.context.root(value)
    number = exact(value)
    if number < 0 or not (number.p.is_square() and number.q.is_square()):
        raise ScriptError(f"the root of {value} is not rational: write sqrt(S.number({value}))")
    return fraction(number.sqrt())
