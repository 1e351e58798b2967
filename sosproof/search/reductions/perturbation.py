"""Setting aside a perturbation that floats cannot see, if its terms have the right sign."""

from flint import fmpq

from sosproof.kernel.numbers import exact, fraction
from sosproof.kernel.poly import Poly
from sosproof.kernel.rules import Combine, Term
from sosproof.search.manifest import manifest_terms
from sosproof.search.points.numeric import scale
from sosproof.search.problem import Problem, Reduced

_FAINT = fmpq(1, 10**8)
_DENOMINATOR = 10**4


def drop_perturbation(problem: Problem) -> Reduced | None:
    """q for the goal q + ε·m, with m manifest. A solver takes that goal for a tight one anyway."""
    goal = problem.goal
    if goal.op not in (">=", ">") or goal.poly.size()[1] < 26:
        return None
    faint = _FAINT * min(scale(goal.poly), 1)
    plain = Poly({m: _plain(c, faint) for m, c in goal.poly.terms.items()})
    if not (rest := goal.poly - plain):
        return None
    positive = manifest_terms(rest, problem.signs, strict=True)
    if not (terms := positive or manifest_terms(rest, problem.signs)):
        return None
    smaller = problem.asking(plain, ">=" if positive else goal.op)
    return Reduced(smaller, lambda proof: Combine(goal, (Term((proof,)), *terms)))


def _plain(number: fmpq, faint: fmpq) -> fmpq:
    """A fraction that is too simple to be so near by chance, or else the number itself."""
    near = exact(fraction(number).limit_denominator(_DENOMINATOR))
    return near if abs(number - near) * near.q**2 <= faint else number
