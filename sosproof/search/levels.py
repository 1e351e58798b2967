"""The optimal level of a relaxation's objective in floats, and exact levels just short of it."""

import math
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from numbers import Integral

import numpy as np
from flint import fmpq
from scipy import sparse

from sosproof.algebra.rewriting import Rules
from sosproof.clock import seconds_left
from sosproof.kernel import limits
from sosproof.kernel.errors import InputError
from sosproof.kernel.numbers import rational
from sosproof.kernel.poly import Monomial, Poly
from sosproof.search.exact.facial import balanced
from sosproof.search.problem import variables_of
from sosproof.search.pseudo import PseudoExpectation, UnknownMoment
from sosproof.search.relaxations.relaxation import Relaxation
from sosproof.search.relaxations.signs import Parities
from sosproof.solvers.sdp import SDP, Answer
from sosproof.solvers.solve import solve

MOST_SIDE = 1200  # of a Gram matrix
LARGE = 0.04  # the forecast, in seconds, from which a second solve is worth avoiding
_TOLERANCE = 1e-10
_USABLE = 1e-6  # the largest relative residual at which a value means something


@dataclass(frozen=True, eq=False)
class Level:
    """A solve of a relaxation with its objective.

    Attributes:
        answer: The solver's, for the problem as it was scaled.
        value: The estimated minimum, or NaN.
        error: How far `value` may be off, going by the residuals.
        x: A minimiser among the points whose blocks are at least `margin`·I, or None.
        price: The factor that takes the answer's dual to ours.
    """

    answer: Answer
    value: float = math.nan
    x: np.ndarray | None = None
    margin: float = 0.0
    error: float = 0.0
    price: float = 1.0

    @staticmethod
    def of(
        relaxation: Relaxation, solver: str | None, deadline: float, margin: float = 0.0
    ) -> Level:
        """Solve. With a margin the point can be rounded as it is, for a small loss in value."""
        if relaxation.impossible:
            return Level(Answer(relaxation.sdp, "infeasible"))
        sdp, factors = balanced(relaxation)
        cost = relaxation.sdp.c * factors
        weight = float(np.abs(cost).max(initial=0)) or 1.0
        shift = (2 - sdp.cone.multiplicity) * (margin / factors.max(initial=1e-300))
        shift[: sdp.cone.free] = 0
        shifted = SDP(sdp.cone, sdp.A, sdp.b - sdp.A @ shift, cost / weight)
        answer = solve(shifted, solver, seconds_left(deadline), _TOLERANCE, central=not margin)
        if answer.x is None or answer.y is None or _error(answer) > _USABLE:
            again = margin and answer.status != "time_limit"
            return Level.of(relaxation, solver, deadline) if again else Level(answer)
        x = answer.x + shift
        loss = -(sdp.A @ shift) @ answer.y * weight  # to first order
        residual = np.abs(answer.y) @ np.abs(sdp.A @ answer.x - shifted.b)
        error = float(residual + abs(answer.value - answer.dual_value)) * weight
        return Level(
            answer, float(cost @ x - loss), x * factors, margin, error, weight / factors[0]
        )


def dual_of(
    relaxation: Relaxation, answer: Answer, j: int, degree: int
) -> PseudoExpectation | None:
    """The dual of identity j, scaled to Ẽ[1] = 1; None if it has no mass."""
    identity, standard = relaxation.equations.identities[j], relaxation.moments(answer, j)
    if answer.y is None or not standard.get((), 0.0) > 1e-9 * np.abs(answer.y).max(initial=0):
        return None
    fixed = [identity.target, *identity.parts, *(block.weight for block in identity.blocks)]
    equalities = [k.poly for k in {*identity.equalities, *(k for k, _ in identity.multiples)}]
    variables = variables_of([*fixed, *equalities])
    parities = Parities(variables, {m for poly in fixed for m in poly.terms}, equalities)
    moments = {m: value / standard[()] for m, value in standard.items()}
    reduce = partial(_reduced, identity.rules, parities, frozenset(variables))
    dual = PseudoExpectation(moments, degree, reduce=reduce)
    means: dict[Monomial, Fraction | float] = {}
    for name in variables:
        with suppress(UnknownMoment):
            means[name,] = dual(Poly({(name,): 1}))
    return PseudoExpectation({**means, **moments}, degree, reduce=reduce)


def _reduced(rules: Rules, parities: Parities, variables: frozenset[str], poly: Poly) -> Poly:
    """The normal form, less the monomials that a sign symmetry negates: their moments are 0."""
    terms = rules.normal_form(poly).terms.items()
    return Poly({m: c for m, c in terms if not (variables.issuperset(m) and parities.of(m))})


def checked_degree(degree: object) -> int:
    """A caller's degree, or a refusal."""
    if not isinstance(degree, Integral) or isinstance(degree, bool) or degree < 0:
        raise InputError(f"a degree must be a whole number, not {degree!r}")
    limits.within(int(degree), limits.DEGREE, "the degree")
    return int(degree)


def checked_products(products: object) -> int:
    """A caller's limit on the hypotheses in one product, or a refusal."""
    if not isinstance(products, Integral) or int(products) < 1:
        raise InputError(f"products must be a whole number of at least 1, not {products!r}")
    return int(products)


def checked_tolerance(tolerance: object) -> float:
    """A caller's relative tolerance, or a refusal."""
    if not 1e-12 <= (value := float(rational(tolerance, "tolerance"))) < 1:
        raise InputError(f"tolerance must be at least 1e-12 and below 1, not {tolerance}")
    return value


def pinned(sdp: SDP, value: float) -> SDP:
    """The feasibility problem in which the first unknown has this value."""
    rows = sparse.vstack([sdp.A, sparse.eye_array(1, sdp.cone.size)], format="csr")
    return SDP(sdp.cone, rows, np.append(sdp.b, value), np.zeros(sdp.cone.size))


def shortest_below(value: float, room: float) -> fmpq:
    """A short decimal between value − room and value."""
    step = fmpq(10) ** math.floor(math.log10(room))
    return (fmpq(*float(value).as_integer_ratio()) / step).floor() * step


def _error(answer: Answer) -> float:
    residual = np.abs(answer.sdp.A @ answer.x - answer.sdp.b).max(initial=0)
    return 0.0 if answer.status == "optimal" else residual / max(1.0, abs(answer.value))
