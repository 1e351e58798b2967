"""Flat certificates of rising degree, for one problem."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property

from sosproof.algebra.rewriting import Rules
from sosproof.clock import seconds_left
from sosproof.kernel import limits
from sosproof.kernel.errors import LimitExceeded
from sosproof.kernel.proof import Step
from sosproof.search.context import Attempt, Context
from sosproof.search.exact.facial import FacialSearch, forecast
from sosproof.search.manifest import is_manifest
from sosproof.search.problem import Problem, total_degree
from sosproof.search.race import Search, after, race, work_until
from sosproof.search.relaxations.ansatz import Pruning, ansatz
from sosproof.search.relaxations.identity import Identity
from sosproof.search.relaxations.relaxation import Relaxation
from sosproof.search.relaxations.symmetry import Symmetry

_CLIQUES = ("correlative", "term")
_FEW = 4  # inequalities, up to which all their products are used from the start
_HEIGHT = 10  # degrees above the lowest
_MANY_VARIABLES = 6
_WORK = 2_000_000  # for building one relaxation
_MOST_ENTRIES = 200_000
_SYMMETRY_FROM = 400  # entries
_OVERFLOW = "a coefficient is too large for floating point"
_LONGEST = 600.0  # seconds for one solve


class Ladder:
    """The relaxations of a problem. None is solved twice, whichever way it is reached."""

    def __init__(self, problem: Problem, context: Context, method: str = "") -> None:
        self.problem, self.context, self.method = problem, context, method
        signs, strict = problem.signs, problem.goal.op == ">"
        self.known = [
            k
            for k in problem.known
            if k.op == "=="
            or (strict and k.op != ">=")
            or (k.signed and (k in signs.values() or not is_manifest(k.poly, signs)))
        ]
        self.inequalities = sum(k.signed for k in self.known)
        rules = Rules(k.poly for k in problem.equalities if k.poly)
        self.lowest = total_degree(rules.divide(problem.goal.poly)[0])
        self._seen: set[Hashable] = set()

    def climb(self, height: int = _HEIGHT) -> Search[Step]:
        """Putinar's certificates race those with products of premises, and sparse ones."""
        bound = self.context.bound
        top = max([self.lowest, *(total_degree(k.poly) for k in self.known)]) + height
        top = top if height else self.lowest
        if self.context.bounded and not bound.weights:
            top = int(bound.degree)
        degrees = range(self.lowest, top + 1)
        if self.inequalities <= _FEW:
            entrants = [(1.0, self._rungs(degrees, _FEW))]
        else:
            entrants = [(1.0, self._rungs(degrees, 1)), (1.5, self._rungs(degrees, 2))]
            entrants.append((1.5, self._rungs(degrees, self.inequalities)))
        if (
            len(self.problem.equalities) == 1
            and self.problem.goal.poly
            and not self.context.bounded
        ):
            entrants.append((1.0, after(0.02, self._rungs(degrees, _FEW, "Newton"))))
        if len(self.problem.variables) >= _MANY_VARIABLES:
            entrants.append((2.0, after(0.1, self._rungs(degrees[:4], 1, "term"))))
            entrants.append((2.0, after(0.1, self._rungs(degrees[:6], 1, "correlative"))))
        return race(entrants)

    @cached_property
    def _symmetry(self) -> Symmetry | None:
        if self.problem.goal.op == "==" or len(self.problem.equalities) > 1 or self.context.bounded:
            return None
        return Symmetry.of(self.problem.goal.poly, self.known)

    def _rungs(
        self, degrees: Iterable[int], products: int, sparsity: Pruning | None = None
    ) -> Search[Step]:
        count = len(self.problem.variables)
        for degree in degrees:
            weights = sum(math.comb(self.inequalities, k) for k in range(min(products, degree) + 1))
            monomials = (
                50 * count if sparsity in _CLIQUES else math.comb(count + degree // 2, count)
            )
            yield 5e-4 + min(1e-4 * weights + 1e-6 * monomials * math.sqrt(weights), 1.0)
            try:
                if proof := (yield from self._rung(degree, products, sparsity)):
                    return proof
            except (LimitExceeded, OverflowError) as error:
                cause = str(error) if isinstance(error, LimitExceeded) else _OVERFLOW
                self._note(products, sparsity, degree, "too large", cause)
                break
        return None

    def _rung(self, degree: int, products: int, sparsity: Pruning | None) -> Search[Step]:
        identity = self._identity(degree, products, sparsity, None)
        shape = (*((b.factors, b.basis) for b in identity.blocks), len(identity.multiples))
        if not self._is_new((shape, len(identity.equalities))):
            return None
        if _entries(identity) >= _SYMMETRY_FROM and sparsity not in _CLIQUES and self._symmetry:
            identity = self._identity(degree, products, sparsity, self._symmetry)
        limits.within(_entries(identity), _MOST_ENTRIES, "the count of Gram matrix entries")
        yield 1e-3 + 2e-4 * len(identity.blocks) + 1e-5 * _entries(identity)
        with limits.budget(min(_WORK, work_until(self.context.deadline))):
            relaxation = Relaxation([identity])
        faces = zip(identity.blocks, relaxation.faces, strict=True)
        shape = tuple((b.factors, *(b.basis[n] for n in face)) for b, face in faces if len(face))
        if not self._is_new((shape, len(identity.multiples), len(identity.equalities), "pruned")):
            return None
        if relaxation.impossible:
            self._note(products, sparsity, degree, "infeasible")
            return None
        if forecast(relaxation.sdp, self.context.solver) > min(
            _LONGEST, 1 + 5 * seconds_left(self.context.deadline)
        ):
            raise LimitExceeded("the solver would not finish in time")
        search = FacialSearch(self.context.solver, self.context.deadline)
        if exact := (yield from search.solutions(relaxation)):
            return exact.proofs[0]
        answer = search.outcome.answer
        self._note(
            products, sparsity, degree, search.outcome.status, answer.detail if answer else ""
        )
        if answer and answer.status == "infeasible":
            self._hint(relaxation.moments(answer))
        return None

    def _is_new(self, shape: Hashable) -> bool:
        new = shape not in self._seen
        self._seen.add(shape)
        return new

    def _identity(
        self, degree: int, products: int, sparsity: Pruning | None, symmetry: Symmetry | None
    ) -> Identity:
        goal = self.problem.goal
        with limits.budget(min(_WORK, work_until(self.context.deadline))):
            identity = ansatz(
                goal.poly,
                self.problem.equalities if goal.op == "==" else self.known,
                degree,
                products=products,
                sparsity=sparsity,
                strict=goal.op == ">",
                symmetry=symmetry,
                bound=self.context.bound,
            )
        return replace(identity, blocks=(), op="==") if goal.op == "==" else identity

    def _note(
        self, products: int, sparsity: Pruning | None, degree: int, status: str, detail: str = ""
    ) -> None:
        own = (
            "products of hypotheses" if min(products, self.inequalities) > 1 else "sums of squares"
        )
        method = self.method or (f"{sparsity} sparsity" if sparsity in _CLIQUES else own)
        self.context.attempts.append(Attempt(method, degree, status, detail))

    def _hint(self, moments: dict[tuple[str, ...], float]) -> None:
        """The mean of a pseudo-distribution on which the claim fails."""
        if (mass := moments.get((), 0.0)) > 1e-9 and len(self.context.hints) < 30:
            self.context.hints.append(
                {
                    name: sum(float(c) * moments.get(m, 0.0) for m, c in poly.terms.items()) / mass
                    for name, poly in self.problem.origin.items()
                }
            )


def _entries(identity: Identity) -> int:
    return len(identity.multiples) + sum(math.comb(len(b.basis) + 1, 2) for b in identity.blocks)
