"""`Script`: declarations, axioms, steps, calculations and theorems."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sosproof.clock import deadline_after
from sosproof.kernel import atoms
from sosproof.kernel.atoms import Entry
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.kinds import All
from sosproof.kernel.rules import Assume, Case, Split
from sosproof.kernel.statement import Hypothesis
from sosproof.logic import notation
from sosproof.logic.context import Context
from sosproof.logic.errors import ProofError, ScriptError
from sosproof.logic.facts import Fact, Facts, listed, supposed
from sosproof.logic.outline import Outline
from sosproof.logic.tactic.closing import attempt
from sosproof.logic.terms import Claim, Expr, Operand, term
from sosproof.logic.theorem import Theorem, conclude


class Script:
    """A proof that holds for every number of rows and every dimension, checked line by line.

    Args:
        title: What the script proves.
        time_limit: Seconds of search for each step.
        solver: The SDP solver, such as "MOSEK". The default depends on the problem alone.

    Attributes:
        theorems: The theorems so far, by name.
    """

    def __init__(
        self, title: str = "", *, time_limit: float | None = 20, solver: str | None = None
    ) -> None:
        if not isinstance(title, str) or not title.isprintable():
            raise ScriptError(f"a title is one line of text, not {title!r:.200}")
        deadline_after(time_limit)
        if solver is not None:
            from sosproof.solvers.solve import solver_name

            solver = solver_name(solver)
        self.title, self.context = title, Context(time_limit, solver)
        self.theorems: dict[str, Theorem] = {}

    def parameters(self, names: str) -> Any:
        """Declare numbers that the theorem is stated for, such as "gamma C". They have degree 0."""
        return self._declare(names, constant=True, parameter=True)

    def data(self, names: str) -> Any:
        """Declare data, such as "x[i,k] y[i] w_star[k]". They have degree 0.

        `i` is the row index; any other letter indexes the coordinates of a vector. One name gives
        one term, and several give a tuple.
        """
        return self._declare(names, constant=True)

    def variables(self, names: str) -> Any:
        """Declare the program's variables, such as "w[k] a[i]". Each has degree 1."""
        return self._declare(names, constant=False)

    def _declare(self, names: str, constant: bool, parameter: bool = False) -> Any:
        one = rf"({atoms.NAME})(?:\[([^\]]+)\])?"
        if not isinstance(names, str) or not re.fullmatch(rf"\s*(?:{one}(?:[\s,]+|$))+", names):
            raise ScriptError(
                f'declare names in one string, as in "c y[i] x[i,k]", not {names!r:.200}'
            )
        symbols = []
        for name, inside in re.findall(one, names):
            indices = tuple(notation.index(i.strip()) for i in inside.split(",") if inside)
            if len({*indices}) < len(indices):
                raise ScriptError(f"{name} has one index twice: declare a matrix as {name}[k,k1]")
            symbols.append(self.context.declare(Entry(name, indices), constant))
            if parameter:
                self.context.parameters.add(name)
        return symbols[0] if len(symbols) == 1 else tuple(symbols)

    def number(self, value: object) -> Expr:
        """An exact number as a term, as in `sqrt(S.number(2))`."""
        return term(self.context, value)

    def let(self, name: str, value: Operand) -> Expr:
        """A name for a term. It is no assumption, and it keeps printing and searching small."""
        return self.context.let(name, term(self.context, value))

    def axiom(
        self,
        name: str,
        claim: Claim,
        *,
        forall: Expr | Iterable[Expr] = (),
        degree: int | None = None,
    ) -> Fact:
        """Assume a claim, for every row and coordinate that it mentions.

        Args:
            name: What theorems and messages call it.
            claim: The assumption.
            forall: Symbols for all values of which it holds. `Fact.at` puts terms in their place.
            degree: With `forall`, it is assumed to have an SoS proof of this degree in those
                symbols and the variables. The default is the claim's own degree.
        """
        relation = self._claim(claim).relation
        symbols = [forall] if isinstance(forall, Expr) else list(forall)
        if not all(isinstance(symbol, Expr) for symbol in symbols):
            raise ScriptError("forall takes declared variables, as in forall=v")
        names = [term(self.context, symbol).name for symbol in symbols]
        if constant := {*names} & self.context.checker.constants:
            raise ScriptError(
                f"declare {min(constant)} with `variables`: an axiom that holds for all "
                f"{min(constant)} must say in what degree it can be proved"
            )
        if absent := {*names} - relation.poly.symbols:
            raise ScriptError(f"forall names {min(absent)}, which does not occur in {claim}")
        own = self.context.checker.degree(relation.poly)
        if _degree(degree) is not None and (degree or 0) < own:
            raise ScriptError(f"{claim} has degree {own}, so no proof of it has degree {degree}")
        scope = (*names, *sorted(relation.poly.indices))
        hypothesis = Hypothesis(relation, scope, degree or (own if names else None), name)
        if hypothesis not in self.context.axioms:
            self.context.axioms[hypothesis] = fact = Fact(claim, Assume(hypothesis))
            self.context.axioms[hypothesis] = self.context.cite("axiom", name, fact)
        return self.context.axioms[hypothesis]

    def ranges(self, *claims: Claim) -> None:
        """Assume conditions on the parameters. Every step may use them without listing them."""
        for claim in claims:
            symbols = self._claim(claim).relation.poly.symbols
            if others := symbols - self.context.parameters - self.context.defined.keys():
                raise ScriptError(f"{min(others)} is not a parameter: state {claim} with `axiom`")
            self.context.ranges.append(self.axiom("range", claim))
        if absurd := attempt(self.number(0) > 0, self.context.background(claims)):
            cited = [str(fact.claim) for fact in self.context.ranges if fact.uses <= absurd.uses]
            raise ScriptError(f"the ranges would prove anything: no value has {', '.join(cited)}")

    def have(
        self, claim: Claim, by: Facts = (), *, name: str | None = None, degree: int | None = None
    ) -> Fact:
        """Prove a claim from the facts in `by` and the ranges, or raise `ProofError`.

        The search looks for a low degree. With `degree`, it accepts no higher one.
        """
        fact = self.context.prove(self._claim(claim), by, _degree(degree))
        return self.context.cite("step", name, fact)

    def calc(self, start: Operand) -> Calculation:
        """Begin a chain such as `S.calc(a).eq(b).le(c, by=...).qed()`."""
        first = term(self.context, start)
        return Calculation(first, first)

    def cases(
        self,
        condition: Claim,
        then: Callable[[Fact], Fact],
        otherwise: Callable[[Fact], Fact],
        *,
        name: str | None = None,
    ) -> Fact:
        """One claim, proved where a condition holds and where it fails.

        Each function takes its case as a fact. If the condition involves a program variable, the
        result holds over the reals and has no SoS degree.
        """
        cases, proofs = [], []
        for case, branch in ((self._claim(condition), then), (condition.opposite, otherwise)):
            proofs += listed(self.context, [branch(supposed(case))])
            cases.append(Case(case.relation, proofs[-1].step))
        fact = Fact(proofs[0].claim, Split(tuple(cases)), proofs[0].uses | proofs[1].uses)
        return self.context.cite("step", name, fact)

    def theorem(
        self,
        name: str,
        claim: Claim | Fact,
        by: Facts = (),
        *,
        degree: int | None = None,
        degree_in: Mapping[Expr, int] | None = None,
    ) -> Theorem:
        """State a result: a fact that is already proved, or a claim that follows from `by`.

        It rests on the axioms that its proof uses, and no others. With `degree`, a proof of any
        higher degree is an error. So is one above `degree_in`, such as `{a: 1}`, in one variable.
        """
        if name in self.theorems:
            raise ScriptError(f"there is already a theorem named {name}")
        if isinstance(claim, Fact | Calculation):
            (fact,) = listed(self.context, claim)
            if listed(self.context, by):
                raise ScriptError(f"{fact.claim} is already proved, so it takes no `by`")
        else:
            facts = listed(self.context, by)
            # If a listed fact is already too high, the fault is in an earlier step.
            low = _degree(degree) is not None and all(f.degree <= (degree or 0) for f in facts)
            fact = self.context.prove(self._claim(claim), facts, degree if low else None)
        for variable, most in (degree_in or {}).items():
            if (found := fact.degree_in(term(self.context, variable))) > most:
                raise ProofError(
                    f"the proof of {name} has degree {found} in {variable}, not {most}"
                )
        self.theorems[name] = conclude(name, fact, _degree(degree))
        return self.theorems[name]

    @property
    def outline(self) -> Outline:
        """Every axiom, name, step and theorem so far, with what each cites."""
        return Outline(self.title, tuple(self.context.entries.values()))

    @property
    def certificate(self) -> Certificate:
        """One certificate for all the theorems, with the outline in its notes."""
        if not self.theorems:
            raise ScriptError("the script states no theorem: end it with S.theorem(name, claim)")
        first, *others = (theorem.certificate for theorem in self.theorems.values())
        if others:
            first = Certificate.checked(All(tuple(c.content for c in (first, *others))))
        return first.with_notes(outline=self.outline.dumps())

    def _claim(self, claim: object) -> Claim:
        if not isinstance(claim, Claim):
            raise ScriptError(
                f"expected a comparison of terms, such as x**2 >= 0, not {claim!r:.200}"
            )
        term(self.context, claim.left)
        return claim

    def __str__(self) -> str:
        return "\n\n".join(filter(None, map(str, [self.title, *self.theorems.values()])))

    def __repr__(self) -> str:
        return f"<Script {self.title!r} with {len(self.theorems)} theorem(s)>"


@dataclass(frozen=True, eq=False, repr=False)
class Calculation:
    """A chain of equalities, and of inequalities that all point one way."""

    first: Expr
    last: Expr
    links: tuple[Fact, ...] = ()

    def eq(self, value: Operand, by: Facts = ()) -> Calculation:
        """Continue with `= value`."""
        return self._link("==", value, by)

    def le(self, value: Operand, by: Facts = ()) -> Calculation:
        """Continue with `≤ value`."""
        return self._link("<=", value, by)

    def lt(self, value: Operand, by: Facts = ()) -> Calculation:
        """Continue with `< value`."""
        return self._link("<", value, by)

    def ge(self, value: Operand, by: Facts = ()) -> Calculation:
        """Continue with `≥ value`."""
        return self._link(">=", value, by)

    def gt(self, value: Operand, by: Facts = ()) -> Calculation:
        """Continue with `> value`."""
        return self._link(">", value, by)

    def qed(self, name: str | None = None) -> Fact:
        """The comparison of the first term with the last."""
        if not self.links:
            raise ScriptError("the calculation has no step")
        added = functools.reduce(Fact.__add__, self.links)
        fact = Fact(Claim(self.first, added.claim.op, self.last), added.step, added.uses)
        return self.first.context.cite("step", name, fact)

    def __repr__(self) -> str:
        return f"the calculation from {self.first} to {self.last}"

    def _link(self, op: str, value: Operand, by: Facts) -> Calculation:
        context, claim = self.first.context, Claim(self.last, op, self.first.like(value))
        for link in self.links:
            if {link.claim.op[0], op[0]} == {"<", ">"}:
                raise ScriptError(
                    f"the calculation has used {link.claim.op}, so it cannot go on with {op}: "
                    "a chain in both directions shows nothing"
                )
        link = context.cite("step", None, context.prove(claim, by))
        return Calculation(self.first, claim.right, (*self.links, link))


def lemma[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Make a function from terms and facts to a fact into a lemma: one entry in the outline.

    Its proof is replayed on each call, so the kernel finds the degree for those very terms.
    """

    @functools.wraps(function)
    def applied(*args: P.args, **kwargs: P.kwargs) -> Any:
        given = (a for a in (*args, *kwargs.values()) if isinstance(a, Expr | Fact))
        if (first := next(given, None)) is None:
            raise ScriptError(f"{function.__name__} must be applied to a term or a fact")
        context = first.context
        context.nesting += 1
        try:
            result = function(*args, **kwargs)
        except ProofError as error:
            if context.nesting == 1:
                error.reason = f"in the lemma {function.__name__}, {error.reason}"
            raise
        finally:
            context.nesting -= 1
        facts = [context.cite("lemma", function.__name__, f) for f in listed(context, result)]
        return facts[0] if isinstance(result, Fact) else tuple(facts)

    return applied


def _degree(degree: object) -> int | None:
    if degree is not None and (type(degree) is not int or degree < 0):
        raise ScriptError(f"a degree is a whole number, not {degree!r:.60}")
    return degree
