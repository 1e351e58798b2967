"""A kernel proof as numbered lines, each with the identity or the rule that gives it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sosproof.export.claims import sums_to_negative
from sosproof.export.squares import SHORT_SIDE, eliminate
from sosproof.kernel import rules
from sosproof.kernel.poly import ONE, Poly
from sosproof.kernel.proof import Checker, Step, in_order
from sosproof.kernel.registry import RULES, registered
from sosproof.kernel.statement import Hypothesis, Relation, Statement

Line = tuple[str, list[str]]
"""Words, and the lines of the formula that follows them."""

_MOST_TERMS = 20  # in an identity that is merged from several steps


def derivation(statement: Statement, proofs: Sequence[Step]) -> Iterator[Line]:
    """Every step of the proofs, after the steps that it cites."""
    writer = _Writer(statement)
    for step in in_order([*map(_flattened, proofs)]):
        yield from writer.lines(step)


def _flattened(step: Step) -> Step:
    """A conclusion with the sums that it cites written out, so a short proof is one identity."""
    if not isinstance(step, rules.Combine):
        return step
    pending = [*reversed(step.terms)]
    terms: list[rules.Term] = []
    for _ in range(_MOST_TERMS):
        if not pending:
            return replace(step, terms=tuple(terms))
        term = pending.pop()
        inner = term.premises[0] if len(term.premises) == 1 else None
        if not isinstance(inner, rules.Combine) or inner.goal.op == "!=":
            terms.append(term)
        elif inner.goal.poly == ONE and not inner.premises:
            terms.append(replace(term, premises=()))
        elif term.square is None and inner.goal.op != "==":
            scaled = (replace(t, multiplier=t.multiplier * term.multiplier) for t in inner.terms)
            pending += reversed([*scaled])
        else:
            terms.append(term)
    return step


class _Writer:
    def __init__(self, statement: Statement) -> None:
        self.checker = Checker(statement.constants)
        self.sources = dict.fromkeys(statement.given, "By definition")
        self.sources |= dict.fromkeys(statement.hypotheses, "By hypothesis")
        self.labels: dict[Step | tuple[Relation, frozenset[Hypothesis]], str] = {}
        self.count = self.matrices = 0

    def lines(self, step: Step) -> Iterator[Line]:
        """Nothing, if an earlier line shows the same from the same hypotheses."""
        relation = self.checker(step).relation
        key = relation, frozenset(self.checker(step).hypotheses)
        if key not in self.labels:
            self.count += 1
            self.labels[step] = self.labels[key] = f"({self.count})"
            evident = relation.poly.value is not None and not step.premises
            if isinstance(step, rules.Combine) and step.terms and not evident:
                yield from self._identity(step)
            else:
                yield f"{self.labels[key]} {self._reason(step)}", [_signed(relation)]
        self.labels[step] = self.labels[key]

    def _cited(self, steps: Sequence[Step]) -> str:
        return ", ".join(dict.fromkeys(self.labels[step] for step in steps))

    def _reason(self, step: Step) -> str:
        cited = self._cited(step.premises)
        match step:
            case rules.Assume(hypothesis):
                return self.sources.get(hypothesis, "Suppose")
            case rules.Combine():
                return "Trivially"
            case rules.Cancel(_, divisor, product):
                return f"Dividing {self.labels[product]} by {self.labels[divisor]}"
            case rules.Split(cases):
                signs = ", ".join(_signed(case.relation) for case in cases)
                return f"By {cited}, as the cases {signs} cover every sign"
            case rules.Discharge(_, lemma, body):
                return f"By {self.labels[body]}, as {self.labels[lemma]} proves what it supposed"
            case rules.Define(definition):
                return f"By {cited}, with {definition}"
            case rules.Average(_, index):
                return f"{'Averaging' if index[0] == 'i' else 'Summing'} {cited} over {index}"
            case rules.Reindex(_, names):
                return f"By {cited} with {', '.join(f'{b} for {a}' for a, b in names.items())}"
            case rules.Substitute(_, bindings):
                return f"By {cited} with {', '.join(f'{b.value} for {b.name}' for b in bindings)}"
        return f"By the rule {registered(step, RULES)}"

    def _identity(self, step: rules.Combine) -> Iterator[Line]:
        matrices: list[Line] = []
        summands = [text for term in step.terms for text in self._summands(term, matrices)]
        first, *others = summands or ["0"]
        side = -step.goal.poly if sums_to_negative(step, self.checker) else step.goal.poly
        signed = (f"- {text[1:]}" if text[0] == "-" else f"+ {text}" for text in others)
        cited = f"By {self._cited(step.premises)} and the" if step.premises else "By the"
        yield f"{self.labels[step]} {cited} identity", [str(side), f"= {first}", *signed]
        yield from matrices
        yield "we have", [_signed(step.goal)]

    def _summands(self, term: rules.Term, matrices: list[Line]) -> Iterator[str]:
        """The term, with one summand for each square. A large Gram matrix goes to `matrices`."""
        relations = [self.checker(premise).relation for premise in term.premises]
        factors = [_squared(r.poly) if r.op == "!=" else _factor(r.poly) for r in relations]
        square = term.square
        if square is None:
            yield _product(term.multiplier, factors)
        elif len(square.basis) <= SHORT_SIDE:
            for at, row in enumerate(eliminate(square.gram)):
                form = Poly.sum(z * c for z, c in zip(square.basis[at:], row.linear, strict=False))
                if form.value is None:
                    yield _product(term.multiplier * row.weight, [_squared(form), *factors])
                elif form:
                    yield _product(term.multiplier * row.weight * form**2, factors)
        else:
            self.matrices += 1
            name = f"S{self.matrices}'"
            yield _product(term.multiplier, [name, *factors])
            words = f"where {name} is the quadratic form in the polynomials"
            matrices.append((words, [", ".join(map(str, square.basis))]))
            rows = (row[: n + 1] for n, row in enumerate(square.gram.tolist()))
            words = "whose positive semidefinite matrix has, up to its diagonal, the rows"
            matrices.append((words, [f"({', '.join(map(str, row))})" for row in rows]))


def _signed(relation: Relation) -> str:
    return f"{relation.poly} {relation.op} 0"


def _factor(poly: Poly) -> str:
    bare = [*poly.terms.values()] == [1] and poly != ONE
    return str(poly) if bare else f"({poly})"


def _squared(poly: Poly) -> str:
    atom = [*poly.terms.values()] == [1] and [*map(len, poly.terms)] == [1]
    return f"{poly}**2" if atom else f"({poly})**2"


def _product(multiplier: Poly, factors: list[str]) -> str:
    if factors and multiplier.value in (1, -1):
        return "-" * (multiplier != ONE) + "*".join(factors)
    return "*".join([str(multiplier) if len(multiplier.terms) < 2 else f"({multiplier})", *factors])
