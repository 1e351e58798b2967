"""Proofs that need no solver, because every term has the right sign."""

from collections import Counter
from collections.abc import Mapping

from flint import fmpq, fmpq_mat

from sosproof.algebra.rewriting import Rules
from sosproof.kernel.poly import Monomial, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.psd import Square
from sosproof.kernel.rules import Combine, Term
from sosproof.kernel.statement import SIGNS
from sosproof.search.problem import Known, Problem
from sosproof.search.steps import ABSURD, ex_falso

_CHUNK = 12  # squares in one diagonal Gram matrix


def is_manifest(poly: Poly, signs: Mapping[str, Known]) -> bool:
    """Whether each term is a positive number times a square times variables that are ≥ 0."""
    return all(c > 0 and signs.keys() >= set(_halves(m)[1]) for m, c in poly.terms.items())


def manifest_terms(
    poly: Poly, signs: Mapping[str, Known], strict: bool = False
) -> list[Term] | None:
    """The terms that show a manifest polynomial to be ≥ 0, or with `strict` to be > 0."""
    if not is_manifest(poly, signs):
        return None
    rest, terms = dict(poly.terms), []

    def product(atoms: Monomial, c: fmpq) -> tuple[tuple[Step, ...], fmpq]:
        for atom in atoms:
            c = c / signs[atom].poly.terms[atom,]
        return tuple(signs[atom].step for atom in atoms), c

    if strict:
        positive = [m for m in rest if all(a in signs and signs[a].op == ">" for a in m)]
        if not positive:
            return None
        premises, c = product(least := min(positive, key=len), rest.pop(least))
        terms.append(Term(premises, Poly.of(c)))
    groups: dict[Monomial, list[tuple[Monomial, fmpq]]] = {}
    for monomial, c in rest.items():
        half, odd = _halves(monomial)
        groups.setdefault(odd, []).append((half, c))
    for odd, members in groups.items():
        premises, unit = product(odd, fmpq(1))
        terms += [Term(premises, Poly.of(c * unit)) for half, c in members if not half]
        squares = [(half, c) for half, c in members if half]
        for start in range(0, len(squares), _CHUNK):
            chunk = squares[start : start + _CHUNK]
            gram = fmpq_mat(len(chunk), len(chunk))
            for n, (_, c) in enumerate(chunk):
                gram[n, n] = c * unit
            terms.append(Term(premises, square=Square(tuple(Poly({m: 1}) for m, _ in chunk), gram)))
    return terms


def manifest_proof(problem: Problem) -> Step | None:
    """A proof by inspection, if there is one."""
    goal = problem.goal
    for k in problem.known:
        if k.relation == goal:
            return k.step
    if (terms := _closing(goal.poly, problem)) is not None:
        return Combine(goal, tuple(terms))
    if equalities := [k for k in problem.equalities if k.poly]:
        remainder, cofactors = Rules(k.poly for k in equalities).divide(goal.poly)
        if goal.op != "!=" and (terms := _closing(remainder, problem)) is not None:
            terms += [k.times(q) for k, q in zip(equalities, cofactors, strict=True) if q]
            return Combine(goal, tuple(terms))
    for k in problem.known:
        if absurd := _refuted(k, problem.signs):
            return ex_falso(absurd, goal)
    return None


def _closing(poly: Poly, problem: Problem) -> list[Term] | None:
    op = problem.goal.op
    if op == "==":
        return None if poly else []
    if op == "!=" and next(iter(poly.terms.values()), 0) < 0:
        poly = -poly
    return manifest_terms(poly, problem.signs, strict=op != ">=")


def _refuted(known: Known, signs: Mapping[str, Known]) -> Step | None:
    """0 > 0, from a premise whose terms all have the wrong sign."""
    if known.op == "!=":
        return None if known.poly else Combine(ABSURD, (known.times(),))
    for sign in (1, -1) if known.op == "==" else (1,):
        if all(c * sign < 0 for c in known.poly.terms.values()):
            terms = manifest_terms(known.poly * -sign, signs, strict=0 in SIGNS[known.op])
            if terms is not None:
                return Combine(ABSURD, (known.times(sign), *terms))
    return None


def _halves(monomial: Monomial) -> tuple[Monomial, Monomial]:
    """h and r with monomial = h²·r and r square-free."""
    powers = Counter(monomial).items()
    half = tuple(atom for atom, power in powers for _ in range(power // 2))
    return half, tuple(atom for atom, power in powers if power % 2)
