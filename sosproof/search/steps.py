"""Derived rules: small proofs from the kernel's steps. None of this is trusted."""

from collections.abc import Callable, Mapping

from flint import fmpq_mat

from sosproof.kernel.poly import ONE, ZERO, Poly
from sosproof.kernel.proof import Step, in_order
from sosproof.kernel.psd import Square
from sosproof.kernel.rules import Assume, Cancel, Case, Combine, Split, Term
from sosproof.kernel.statement import SIGNS, Relation
from sosproof.search.problem import Known

ABSURD = Relation(ZERO, ">")
"""0 > 0, the form in which a contradiction is sought."""


def negation(relation: Relation) -> Relation:
    """The relation that holds exactly when this one fails."""
    if relation.op in ("==", "!="):
        return Relation(relation.poly, "!=" if relation.op == "==" else "==")
    return Relation(-relation.poly, ">" if relation.op == ">=" else ">=")


def squared(poly: Poly) -> Square | None:
    """poly², as the square of a term."""
    return None if poly == ONE else Square((poly,), fmpq_mat([[1]]))


def ex_falso(absurd: Step, goal: Relation) -> Step:
    """Any goal q ⋈ 0 from 0 > 0, by cancelling 0 from 0·q ⋈ 0."""
    if goal == ABSURD:
        return absurd
    zero = Combine(Relation(ZERO, goal.op), (Term((absurd,)),) if goal.op in (">", "!=") else ())
    return Cancel(goal.poly, absurd, zero)


def either(relation: Relation, if_true: Step, if_false: Step) -> Step:
    """One conclusion, from its proofs with the relation and with its negation assumed."""
    cases = [Case(relation, if_true), Case(negation(relation), if_false)]
    if not relation.poly:  # 0 and −0 are one polynomial, so only the true case is kept
        true = cases[0 not in SIGNS[relation.op]]
        return mapped(true.proof, lambda poly: poly, {true.relation: Combine(true.relation)})
    return Split(tuple(cases))


def by_contradiction(goal: Relation, absurd: Step) -> Step:
    """The goal, from a proof of 0 > 0 that assumes its negation."""
    return either(goal, Known.assumed(goal).step, ex_falso(absurd, goal))


def antisymmetry(poly: Poly, above: Step, below: Step) -> Known:
    """p = 0 from p ≥ 0 and −p ≥ 0: if p ≠ 0, then 0 = p² + p·(−p) > 0."""
    goal = Relation(poly, "==")
    terms = Known.assumed(negation(goal)).times(), Term((above, below))
    return Known(goal, by_contradiction(goal, Combine(ABSURD, terms)))


def invertible(poly: Poly, inverse: Poly, equality: Known) -> Known:
    """p ≠ 0 from p·q − 1 = 0: otherwise 0 = 1 + (p·q − 1) − p·q > 0."""
    goal = Relation(poly, "!=")
    terms = Term(), equality.times(), Known.assumed(negation(goal)).times(-inverse)
    return Known(goal, by_contradiction(goal, Combine(ABSURD, terms)))


def strictly(weak: Known, nonzero: Known) -> Known:
    """p > 0 from p ≥ 0 and ±p ≠ 0: otherwise 0 = p² + p·(−p) > 0."""
    goal = Relation(weak.poly, ">")
    terms = nonzero.times(), Term((weak.step, Known.assumed(negation(goal)).step))
    return Known(goal, by_contradiction(goal, Combine(ABSURD, terms)))


def radical(base: Poly, multiple: Known, cofactor: Poly, power: int) -> Known:
    """f = 0 from e = 0 and f^(2·power) = cofactor·e."""
    goal = Relation(base, "==")
    nonzero = Known.assumed(negation(goal)).step
    terms = Term((nonzero,) * power), multiple.times(-cofactor)
    return Known(goal, by_contradiction(goal, Combine(ABSURD, terms)))


def congruent(known: Known, poly: Poly, equality: Known, cofactor: Poly) -> Known:
    """What is known of one polynomial, said of poly = it + cofactor·equality."""
    if not cofactor:
        return known
    if known.op != "!=":
        return Known.combined(poly, known.op, known.times(), equality.times(cofactor))
    # If poly were 0, the known p = poly − cofactor·equality would have 0 = p² − p·p > 0.
    goal, zero = Relation(poly, "!="), Known.assumed(Relation(poly, "=="))
    terms = known.times(), zero.times(-known.poly), equality.times(cofactor * known.poly)
    return Known(goal, by_contradiction(goal, Combine(ABSURD, terms)))


def size(proof: Step) -> int:
    """The count of terms in all the identities and bases of a proof."""
    total = 0
    for step in in_order([proof]):
        if isinstance(step, Combine):
            bases = (term.square.basis for term in step.terms if term.square)
            total += len(step.goal.poly.terms) + sum(len(z.terms) for b in bases for z in b)
    return total


def mapped(proof: Step, image: Callable[[Poly], Poly], lemmas: Mapping[Relation, Step]) -> Step:
    """A proof under a change of variables, with each assumption in `lemmas` replaced by its proof.

    The rules that a search uses only check identities, and a ring homomorphism keeps those.
    """
    done: dict[Step, Step] = {}

    def relation(old: Relation) -> Relation:
        return Relation(image(old.poly), old.op)

    def term(old: Term) -> Term:
        square = old.square
        square = square and Square(tuple(map(image, square.basis)), square.gram, square.factor)
        return Term(tuple(done[step] for step in old.premises), image(old.multiplier), square)

    for step in in_order([proof]):
        if isinstance(step, Assume):
            assumed = step.hypothesis.relation
            done[step] = lemmas.get(assumed) or Known.assumed(relation(assumed)).step
        elif isinstance(step, Combine):
            done[step] = Combine(relation(step.goal), tuple(map(term, step.terms)))
        elif isinstance(step, Cancel):
            done[step] = Cancel(image(step.quotient), done[step.divisor], done[step.product])
        elif isinstance(step, Split):
            done[step] = Split(tuple(Case(relation(c.relation), done[c.proof]) for c in step.cases))
        else:
            raise TypeError(f"a search does not make {type(step).__name__} steps")
    return done[proof]
