"""On the box [−1, 1]ⁿ, trading terms of high degree for a constant: c·m ≥ −|c|."""

from flint import fmpq

from sosproof.kernel.poly import Monomial, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.rules import Combine, Term
from sosproof.search.manifest import is_manifest, manifest_terms
from sosproof.search.problem import Known, Problem, Prover
from sosproof.search.race import Search
from sosproof.search.reductions.frames import intervals

_HALF = Poly.of(fmpq(1, 2))


def by_truncation(problem: Problem, degree: int, prover: Prover) -> Search[Step]:
    """A proof from the goal's terms up to `degree`. In a narrow box the others are small."""
    goal, unit = (
        problem.goal,
        {a for a, ends in intervals(problem.known).items() if ends == (-1, 1)},
    )
    high = {m: c for m, c in goal.poly.terms.items() if len(m) > degree}
    squares = Poly({m: c for m, c in high.items() if is_manifest(Poly({m: c}), {})})
    rest = {m: c for m, c in high.items() if m not in squares.terms}
    loss = sum(map(abs, rest.values()), fmpq())
    if not high or not Poly(rest).atoms <= unit or loss >= goal.poly.terms.get((), 0):
        return None
    if (proof := (yield from prover(problem.asking(goal.poly - Poly(high) - loss)))) is None:
        return None
    lemmas: dict[tuple[Monomial, int], Step] = {}
    for atom in sorted(Poly(rest).atoms):
        own = tuple(k for k in problem.known if k.poly.atoms == {atom})
        for sign in (1, -1):
            side = Problem(goal, own).asking(Poly({(atom,): sign}) + 1, ">=")
            if (step := (yield from prover(side))) is None:
                return None
            lemmas[(atom,), sign] = step
    terms = [Term((proof,)), *(manifest_terms(squares, {}) or [])]
    terms += [
        Term((_bound(m, 1 if c > 0 else -1, lemmas),), Poly.of(abs(c))) for m, c in rest.items()
    ]
    return Combine(goal, tuple(terms))


def _bound(monomial: Monomial, sign: int, lemmas: dict[tuple[Monomial, int], Step]) -> Step:
    """1 ± m·n ≥ 0, as half of (1 + m)(1 ± n) + (1 − m)(1 ∓ n)."""
    if (monomial, sign) not in lemmas:
        m, n = monomial[: len(monomial) // 2], monomial[len(monomial) // 2 :]
        terms = [Term((_bound(m, s, lemmas), _bound(n, s * sign, lemmas)), _HALF) for s in (1, -1)]
        lemmas[monomial, sign] = Known.combined(Poly({monomial: sign}) + 1, ">=", *terms).step
    return lemmas[monomial, sign]
