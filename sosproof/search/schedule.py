"""The order of work for one problem: reduce it, then race every method, cheap work first."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.rules import Cancel, Combine, Term
from sosproof.kernel.statement import Relation
from sosproof.search.context import Context
from sosproof.search.ladder import Ladder
from sosproof.search.manifest import manifest_proof, manifest_terms
from sosproof.search.problem import Known, Problem, Prover, Reduced, is_form, total_degree
from sosproof.search.race import Search, after, race
from sosproof.search.reductions import splits
from sosproof.search.reductions.canonical import canonical_problem
from sosproof.search.reductions.directions import drop_directions
from sosproof.search.reductions.elimination import complete_equalities, eliminate_variable
from sosproof.search.reductions.factors import drop_factors
from sosproof.search.reductions.forced import drop_repeats, find_equalities
from sosproof.search.reductions.frames import (
    Frame,
    balanced_frame,
    box_frame,
    cone_frame,
    intervals,
)
from sosproof.search.reductions.homogeneity import homogenise, homogenise_simplex
from sosproof.search.reductions.monomials import as_ratios, deflate
from sosproof.search.reductions.perturbation import drop_perturbation
from sosproof.search.reductions.truncation import by_truncation
from sosproof.search.steps import (
    ABSURD,
    antisymmetry,
    by_contradiction,
    either,
    ex_falso,
    negation,
    size,
)

DEPTH = 12
"""How many case splits may be nested."""

_LIFTING = 3e-5  # seconds for each term of a proof, to lift it and later to check it
_LARGE_BLOCK = 50  # the side from which a goal of lower degree is worth a try
_HIGHEST_POWER = 6  # of a multiplier


def search(
    problem: Problem, context: Context, depth: int = DEPTH, method: str = ""
) -> Search[Step]:
    """A proof of the problem. `method` names, for the record, the route that led to it."""
    if context.bounded:
        return (yield from _within_degree(problem, context))
    lifts: list[Callable[[Step], Step]] = []
    while (proof := manifest_proof(problem)) is None:
        yield 1e-4 + 1e-5 * sum(len(poly.terms) for poly in problem.polys)
        reduced = next(filter(None, (reduction(problem) for reduction in _EQUIVALENCES)), None)
        final = reduced is None
        reduced = reduced or canonical_problem(problem)
        problem = reduced.problem
        lifts.append(reduced.lift)
        if final:
            key = problem.goal, tuple(k.relation for k in problem.known)
            methods = _Methods(problem, context, depth, method)
            if (proof := context.proofs.get(key) or (yield from race(methods.all()))) is None:
                return None
            context.proofs[key] = proof
            break
    yield _LIFTING * size(proof) if lifts else 0
    for lift in reversed(lifts):
        proof = lift(proof)
    return proof


def _framed(frame: Frame, problem: Problem) -> Reduced | None:
    return frame.reduced(problem) if frame.forward.images else None


_EQUIVALENCES: tuple[Callable[[Problem], Reduced | None], ...] = (
    drop_repeats,
    find_equalities,
    lambda problem: _framed(box_frame(problem.known), problem),
    lambda problem: _framed(cone_frame(problem.known), problem),
    homogenise_simplex,
    eliminate_variable,
    complete_equalities,
    drop_directions,
)


def lifted(reduced: Reduced, prover: Prover) -> Search[Step]:
    """A proof of the reduced problem, lifted."""
    proof = yield from prover(reduced.problem)
    return proof and reduced.lift(proof)


def _within_degree(problem: Problem, context: Context) -> Search[Step]:
    """One identity. Only an affine change of variables is sure to keep its degree."""
    goal = problem.goal
    if goal.op == "!=":
        return (yield from _nonzero(problem, partial(_within_degree, context=context)))
    if not context.bound.weights:
        for frame in (box_frame, cone_frame):
            if reduced := _framed(frame(problem.known), problem):
                return (yield from lifted(reduced, partial(_within_degree, context=context)))
    if _is_false(goal):
        absurd = yield from Ladder(problem.asking(ABSURD.poly, ">"), context).climb()
        return absurd and ex_falso(absurd, goal)
    return (yield from Ladder(problem, context).climb())


def _is_false(goal: Relation) -> bool:
    """Whether the goal is a false relation between numbers, other than 0 > 0."""
    value = goal.poly.value
    return value is not None and goal != ABSURD and manifest_proof(Problem(goal)) is None


def _nonzero(problem: Problem, prover: Prover) -> Search[Step]:
    """p ≠ 0, from p > 0 or from −p > 0."""
    signs = (problem.asking(problem.goal.poly * sign, ">") for sign in (1, -1))
    proof = yield from race((1.0, prover(signed)) for signed in signs)
    return proof and Combine(problem.goal, (Term((proof,)),))


def both_ways(problem: Problem, prover: Prover) -> Search[Step]:
    """p = 0, from p ≥ 0 and −p ≥ 0."""
    poly = problem.goal.poly
    above = yield from prover(problem.asking(poly, ">="))
    below = above and (yield from prover(problem.asking(-poly, ">=")))
    return above and below and antisymmetry(poly, above, below).step


class _Methods:
    """The ways to attack a problem that no equivalence simplifies, each with its handicap."""

    def __init__(self, problem: Problem, context: Context, depth: int, method: str) -> None:
        self.problem, self.context, self.depth, self.method = problem, context, depth, method

    def all(self) -> Iterator[tuple[float, Search[Step]]]:
        problem, op = self.problem, self.problem.goal.op
        if _is_false(problem.goal):
            yield 1, self._contradiction(self.depth)
            return
        if op == "!=":
            yield 1, _nonzero(problem, self._search)
            yield 1, self._contradiction(self.depth)
            return
        for reduction in (drop_perturbation, drop_factors):
            if reduced := reduction(problem):
                yield 0.5, lifted(reduced, self._search)
        if reduced := homogenise(problem):
            yield 0.7, lifted(reduced, self._search)
        yield 1, self._flat()
        for degree in self._truncations():
            yield 1, by_truncation(problem, degree, partial(search, context=self.context, depth=0))
        if op == "==":
            yield 1, both_ways(problem, self._search)
        elif problem.goal != ABSURD:
            compact = problem.equalities or len(intervals(problem.known)) == len(problem.variables)
            yield 6 if compact else 1.5, after(0.005, self._multiplied())
        if problem.goal != ABSURD and (self.depth == DEPTH or op != ">="):
            yield 6 if op == ">=" else 2, after(0.003, self._contradiction(0))
        if self.depth:
            yield 0.7, after(0.01, self._changed(as_ratios))
            yield 2, after(0.02, self._changed(deflate))
            yield 1, after(0.01, splits.by_factors(problem, self._deeper))
            for handicap, split in (
                (1.5, splits.orderings),
                (3, splits.bisection),
                (4, splits.orthants),
            ):
                yield handicap, after(0.02, self._split(split))

    def _truncations(self) -> range:
        """The degrees to cut the goal down to, where its own would need large blocks."""
        problem = self.problem
        count, degree = len(problem.variables), total_degree(problem.goal.poly)
        large = math.comb(count + (degree + 1) // 2, count) > _LARGE_BLOCK
        worthwhile = large and self.depth and problem.goal.op != "==" and intervals(problem.known)
        return range(0, min(degree, 10) if worthwhile else 0, 2)

    def _search(self, problem: Problem) -> Search[Step]:
        return search(problem, self.context, self.depth, self.method)

    def _deeper(self, problem: Problem) -> Search[Step]:
        return search(problem, self.context, self.depth - 1, "case splits")

    def _flat(self) -> Search[Step]:
        reduced = _framed(balanced_frame(self.problem), self.problem) or Reduced(self.problem)
        return (yield from lifted(reduced, lambda p: Ladder(p, self.context, self.method).climb()))

    def _changed(self, reduction: Callable[[Problem], Reduced | None]) -> Search[Step]:
        reduced = reduction(self.problem)
        return None if reduced is None else (yield from lifted(reduced, self._search))

    def _split(self, split: Callable[[Problem], splits.Branch | None]) -> Search[Step]:
        tree = split(self.problem)
        if tree is None:
            return None
        return (yield from splits.by_cases(self.problem, tree, self._deeper))

    def _contradiction(self, depth: int) -> Search[Step]:
        """The Positivstellensatz: the goal's negation joins the premises, and their products."""
        goal, problem = self.problem.goal, self.problem.asking(ABSURD.poly, ">")
        if goal.poly.value is not None:
            absurd = yield from search(problem, self.context, depth, self.method)
            return absurd and ex_falso(absurd, goal)
        problem = problem.knowing(Known.assumed(negation(goal)))
        absurd = yield from search(problem, self.context, depth, self.method or "contradiction")
        return absurd and by_contradiction(goal, absurd)

    def _multiplied(self) -> Search[Step]:
        """qᵏ·p for q = Σx² or Σx, plus 1 unless all is homogeneous (Reznick, Pólya)."""
        problem, goal = self.problem, self.problem.goal
        power = 1 if len(problem.signs) == len(problem.variables) else 2
        q = Poly({(atom,) * power: 1 for atom in problem.variables})
        if not all(map(is_form, problem.polys)):
            q += 1
        positive = Known.assumed(Relation(q, ">"))
        if terms := manifest_terms(q, problem.signs, strict=True):
            positive = Known.combined(q, ">", *terms)
        product = goal.poly
        for count in range(1, _HIGHEST_POWER + 1):
            yield 2e-6 * len(product.terms) * len(q.terms)
            if len((product := product * q).terms) > 20_000:
                break
            scaled = problem.asking(product)
            scaled = scaled.knowing(positive) if goal.op == ">" else scaled
            ladder = Ladder(scaled, self.context, self.method or "a multiplier on the claim")
            if proof := (yield from ladder.climb(height=0)):
                for left in reversed(range(count)):
                    proof = Cancel(goal.poly * q**left, positive.step, proof)
                if terms:
                    return proof
                origin = problem.knowing(Known.assumed(negation(positive.relation)))
                at_origin = yield from search(origin, self.context, 0, self.method)
                return at_origin and either(positive.relation, proof, at_origin)
        return None
