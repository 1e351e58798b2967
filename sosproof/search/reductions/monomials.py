"""Monomial changes of variables, which lead to the orthant and so to its case splits."""

from collections import Counter

from sosproof.algebra.mpoly import Substitution
from sosproof.algebra.rewriting import Rules
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.rules import Cancel, Term
from sosproof.kernel.statement import Relation
from sosproof.search.problem import Known, Problem, Reduced
from sosproof.search.steps import congruent, invertible, mapped, squared, strictly


def even_variables(problem: Problem) -> list[str]:
    """The variables that occur only to even powers."""
    monomials = (m for poly in problem.polys for m in poly.terms)
    odd = {atom for m in monomials for atom, power in Counter(m).items() if power % 2}
    return [atom for atom in problem.variables if atom not in odd]


def deflate(problem: Problem) -> Reduced | None:
    """Take x² as the variable, wherever x has only even powers."""
    if not (even := even_variables(problem)):
        return None

    def halved(relation: Relation) -> Relation:
        terms = {}
        for m, c in relation.poly.terms.items():
            terms[tuple(a for n, a in enumerate(m) if a not in even or m[:n].count(a) % 2)] = c
        return Relation(Poly(terms), relation.op)

    lemmas = {halved(k.relation): k.step for k in problem.known}
    for x in (Poly({(atom,): 1}) for atom in even):
        lemmas[Relation(x)] = Known.combined(x * x, ">=", Term(square=squared(x))).step
    back = Substitution({atom: Poly({(atom, atom): 1}) for atom in even})
    smaller = Problem(halved(problem.goal), tuple(map(Known.assumed, lemmas)))
    return Reduced(smaller, lambda proof: mapped(proof, back, lemmas))


def as_ratios(problem: Problem) -> Reduced | None:
    """For a·b·c = k with a, b, c ≥ 0, put a = x/y, b = y/z, c = k·z/x and clear the denominators.

    The proof for all x, y, z > 0 is then read at (x, y, z) = (a·b, b, 1).
    """
    for equality in problem.equalities:
        cycle, signs = max(equality.poly.terms, key=len), problem.signs
        own = [k for k in problem.known if not k.poly.atoms.isdisjoint(cycle)]
        plain = set(equality.poly.terms) == {(), cycle} and 1 < len(cycle) == len(set(cycle))
        if (
            plain
            and problem.goal.op != "=="
            and signs.keys() >= set(cycle)
            and len(own) == len(cycle) + 1
        ):
            return _ratios(problem.without(*own), equality, cycle, [signs[a] for a in cycle])
    return None


def _ratios(
    problem: Problem, equality: Known, cycle: tuple[str, ...], signs: list[Known]
) -> Reduced:
    goal, count = problem.goal, len(cycle)
    value = -equality.poly.terms[()] / equality.poly.terms[cycle]
    powers = {m: [m.count(atom) for atom in cycle] for m in goal.poly.terms}
    exponents = {m: [p[n] - p[n - 1] for n in range(count)] for m, p in powers.items()}
    shift = [max([0, *(-e[n] for e in exponents.values())]) for n in range(count)]
    form = Poly.sum(
        Poly({_monomial(cycle, exponents[m], shift, m): c * value ** powers[m][-1]})
        for m, c in goal.poly.terms.items()
    )

    positive = []
    scale = -1 / equality.poly.terms[()]
    unit = Known.combined(equality.poly * scale, "==", equality.times(scale))
    for atom, sign in zip(cycle, signs, strict=True):
        x = Poly({(atom,): 1})
        weak = Known.combined(x, ">=", sign.times(1 / sign.poly.terms[atom,]))
        others = Poly({tuple(a for a in cycle if a != atom): 1 / value})
        positive.append(strictly(weak, invertible(x, others, unit)))
    images = {atom: Poly({cycle[n:-1]: 1}) for n, atom in enumerate(cycle)}
    steps = [
        Known.combined(images[atom], ">", Term(tuple(k.step for k in positive[n:-1]))).step
        for n, atom in enumerate(cycle)
    ]
    lemmas = {k.relation: k.step for k in problem.known}
    lemmas |= {k.relation: step for k, step in zip(positive, steps, strict=True)}
    back = Substitution(images)

    def lift(proof: Step) -> Step:
        shown = Known(Relation(back(form), goal.op), mapped(proof, back, lemmas))
        factors = tuple(step for step, n in zip(steps, shift, strict=True) for _ in range(n))
        multiplier = back(Poly({_monomial(cycle, shift, [0] * count, ()): 1}))
        product = multiplier * goal.poly
        (cofactor,) = Rules([equality.poly]).divide(product - shown.poly)[1]
        divisor = Known.combined(multiplier, ">", Term(factors))
        return Cancel(goal.poly, divisor.step, congruent(shown, product, equality, cofactor).step)

    return Reduced(Problem(Relation(form, goal.op), tuple(map(Known.assumed, lemmas))), lift)


def _monomial(
    cycle: tuple[str, ...], exponents: list[int], shift: list[int], rest: tuple[str, ...]
) -> tuple[str, ...]:
    """The cycle's variables to the shifted exponents, times the other variables of `rest`."""
    triples = zip(cycle, exponents, shift, strict=True)
    own = [atom for atom, power, extra in triples for _ in range(power + extra)]
    return tuple(sorted(own + [atom for atom in rest if atom not in cycle]))
