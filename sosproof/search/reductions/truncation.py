"""On the box [−1, 1]ⁿ, trading terms of high degree for a constant: c·m ≥ −|c|."""

from flint import fmpq

from sosproof.kernel.poly import Monomial, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.rules import Combine, Term
from sosproof.kernel.statement import Relation
from sosproof.search.manifest import is_manifest, manifest_terms
from sosproof.search.problem import Known, Problem, Prover
from sosproof.search.race import Search
from sosproof.search.reductions.frames import intervals

_HALF = Poly.of(fmpq(1, 2))


def by_truncation(problem: Problem, degree: int, prover: Prover) -> Search[Step]:
    """A proof of p ≥ 0 or p > 0 from its terms up to `degree`. In a narrow box the rest are small.

    Degree 0 is interval arithmetic about the centre.
    """
    goal = problem.goal
    yield 1e-4 + 5e-6 * len(goal.poly.terms)
    high = Poly({m: c for m, c in goal.poly.terms.items() if len(m) > degree})
    squares = Poly({m: c for m, c in high.terms.items() if is_manifest(Poly({m: c}), {})})
    rest = high - squares
    loss = sum(map(abs, rest.terms.values()), fmpq())
    boxed = {atom for atom, ends in intervals(problem.known).items() if ends == (-1, 1)}
    if not high or not rest.atoms <= boxed or loss > goal.poly.terms.get((), 0):
        return None
    if (proof := (yield from prover(problem.asking(goal.poly - high - loss)))) is None:
        return None
    bounds: dict[tuple[Monomial, int], Step] = {}
    for atom in sorted(rest.atoms):
        own = tuple(k for k in problem.known if k.poly.atoms == {atom})
        for sign in (1, -1):
            side = yield from prover(Problem(Relation(Poly({(atom,): sign}) + 1), own))
            if side is None:
                return None
            bounds[(atom,), sign] = side
    terms = [Term((proof,)), *(manifest_terms(squares, {}) or [])]
    for m, c in rest.terms.items():
        yield 1e-4
        terms.append(Term((_bound(m, 1 if c > 0 else -1, bounds),), Poly.of(abs(c))))
    return Combine(goal, tuple(terms))


def _bound(monomial: Monomial, sign: int, bounds: dict[tuple[Monomial, int], Step]) -> Step:
    """1 ± m·n ≥ 0, as half of (1 + m)(1 ± n) + (1 − m)(1 ∓ n)."""
    if (monomial, sign) not in bounds:
        m, n = monomial[: len(monomial) // 2], monomial[len(monomial) // 2 :]
        terms = [Term((_bound(m, s, bounds), _bound(n, s * sign, bounds)), _HALF) for s in (1, -1)]
        bounds[monomial, sign] = Known.combined(Poly({monomial: sign}) + 1, ">=", *terms).step
    return bounds[monomial, sign]
