"""The proof of a radius, as steps for the kernel.

With m the mean squared residual of a rival on the kept rows: hypercontractivity and the trimming
lemma give m ≤ M. That is an ellipsoid of coefficients, and each claim is one S-procedure on it.
"""

import math
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.estimators.guarantee.result import rounded
from sosproof.estimators.hyper.whitening import log2, to_float, whiten
from sosproof.kernel.data import Subset
from sosproof.kernel.hyper import LinearForm, MomentBound, Rows
from sosproof.kernel.numbers import exact, fraction
from sosproof.kernel.poly import ONE, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.psd import Square
from sosproof.kernel.radius import Rivals
from sosproof.kernel.rules import Assume, Average, Combine, Evaluate, Substitute, Term
from sosproof.kernel.statement import Relation
from sosproof.kernel.sums import Binding, total
from sosproof.logic.trimming import trimming

_TINY = Fraction(1, 10**40)


def joint_form(intercept: bool) -> LinearForm:
    """Any linear form in (1, x, y)."""
    return LinearForm({"x": "v", "y": "u"}, "c" if intercept else None)


def trimming_constants(eta: Fraction, kappa: Fraction) -> tuple[Fraction, Fraction, Fraction]:
    """Short rationals c and t near the best for the trimming lemma, and the λ that they give."""
    spread = max(eta * (1 - eta), _TINY)
    t = fraction(_root(exact((kappa - 1) / spread)))
    c = 1 - eta * t
    return c, t, 1 - (kappa - 2 * c + c * c + eta * t * (t + 2 * c)) / (2 * t)


class Ellipsoid:
    """The coefficients with m ≤ `ceiling`, with a proof that every rival is among them."""

    def __init__(self, data: Subset, rivals: Rivals, rows: int, moments: MomentBound) -> None:
        self.rivals = rivals
        self.gram = Rows(data, moments.form).gram / data.size("i")  # of (1, x, y)
        self.variables = [w for w, _ in rivals.coefficients(data.size("k"))]
        p, G = len(self.variables), self.gram.tolist()
        self.design = fmpq_mat([row[:p] for row in G[:p]])
        self.inverse = self.design.inv()
        cross = fmpq_mat([row[p:] for row in G[:p]])
        self.centre = self.inverse * cross  # least squares on the kept rows
        self.least = G[p][p] - (cross.transpose() * self.centre)[0, 0]

        ceiling, self._mean, bounded = _bound_mean(rivals, rows, data.size("i"), moments, G[p][p])
        self.ceiling = exact(ceiling)
        self._inside = Combine(
            Relation(self.ceiling - data.expand(self._mean)),
            (Term((bounded,)), Term((Evaluate(self._mean),))),
        )
        self.empty = self.least > self.ceiling
        self.size = _root(max(self.ceiling - self.least, self.ceiling * exact(_TINY)))

    def refutation(self) -> Step:
        """−1 ≥ 0, when the ellipsoid is empty."""
        zero = fmpq_mat(self.gram.nrows(), self.gram.nrows())
        return self._implies(Poly.of(-1), fmpq(-1), zero, 1 / (self.least - self.ceiling))

    def radius(self, model: tuple[Fraction, ...]) -> tuple[Fraction, Step]:
        """A bound on the distance from the model's predictions, and its proof."""
        point = fmpq_mat([[exact(value)] for value in model])
        offset = point - self.centre
        distance = _root((offset.transpose() * self.design * offset)[0, 0])
        radius = rounded(fraction(distance + self.size), upward=True, digits=6)
        squared, R = self.rivals.squared_distance(model), exact(radius)
        shift = fmpq_mat(np.column_stack([np.eye(len(model), dtype=int), point.entries()]).tolist())
        form = shift.transpose() * self.design * shift
        written = Term((Evaluate(squared),), -ONE)
        return radius, self._implies(R * R - squared, R * R, form, R / self.size, written)

    def interval(self, j: int) -> tuple[Fraction, Fraction, list[Step]]:
        """Bounds on the j-th coefficient, and their two proofs."""
        stretch = _root(self.inverse[j, j])
        width = stretch * self.size
        grid = fmpq(10) ** (math.floor(log2(width) * math.log10(2)) - 4)
        low = ((self.centre[j, 0] - width) / grid).floor() * grid
        high = ((self.centre[j, 0] + width) / grid).ceil() * grid
        middle, half = (low + high) / 2, (high - low) / 2
        shift = fmpq_mat(1, self.gram.nrows())
        shift[0, j], shift[0, len(self.variables)] = 1, middle
        gap, form = self.variables[j] - middle, shift.transpose() * shift
        near = self._implies(half**2 - gap**2, half**2, form, stretch * half / self.size)
        # 2δ(δ ± g) = (δ ± g)² + (δ² − g²)
        scale = Poly.of(1 / (2 * half))
        sides: list[Step] = [
            Combine(Relation(side), (Term((near,), scale), Term((), scale, _square(side))))
            for side in (gap + half, half - gap)
        ]
        return fraction(low), fraction(high), sides

    def axes(self) -> np.ndarray:
        """The centre and the half axes, as rows of floats over (1, x)."""
        parts = [self.centre, whiten(self.design) * self.size]
        rows = np.hstack([to_float(part) for part in parts]).T
        return rows if self.rivals.intercept else np.column_stack([np.zeros(len(rows)), rows])

    def _implies(self, claim: Poly, top: fmpq, form: fmpq_mat, weight: fmpq, *more: Term) -> Step:
        """claim = top − zᵀ·form·z ≥ 0 for z = (coefficients, −1): weight·(M − m) plus a square."""
        gram, last = self.gram * weight - form, len(self.variables)
        gram[last, last] += top - weight * self.ceiling
        square = Term(square=Square((*self.variables, -ONE), gram))
        return Combine(Relation(claim), (Term((self._inside,), Poly.of(weight)), square, *more))


def _bound_mean(
    rivals: Rivals, rows: int, kept: int, moments: MomentBound, scale: fmpq
) -> tuple[Fraction, Poly, Step]:
    """M, the term m, and a proof of m ≤ M. `scale` says what is negligible when mse is 0."""
    boolean, share, fits = map(Assume, rivals.hypotheses(rows, kept))
    a, r = Poly.var("a[i]"), Poly.var("y[i]") - rivals.prediction
    m, eta, budget = (
        total(r * r, "i"),
        Fraction(rows - rivals.h, kept),
        rivals.mse * rivals.h / kept,
    )
    # a = a² − (a² − a), and 1 − a = (1 − a)² − (a² − a).
    low, high = (
        Combine(Relation(p), (Term(square=_square(p)), Term((boolean,), -ONE))) for p in (1 - a, a)
    )
    signs = Binding("v", -Poly.var("w[k]"), ("k",)), Binding("u", ONE), Binding("c", -Poly.var("b"))
    c, t, share_left = trimming_constants(eta, moments.kappa)
    fourth = Substitute(moments, signs)
    trimmed = trimming(r, 1 - a, low, high, share, fourth, eta=eta, kappa=moments.kappa, c=c, t=t)
    positive = Average(Combine(Relation(r * r), (Term(square=_square(r)),)))
    M = rounded(budget / share_left or _TINY * fraction(scale or fmpq(1)), upward=True, digits=7)
    # (2λM − B)(M − m) = λ(M − m)² + (Bm − λm²) + M(λM − B), for λ = share_left and B = budget.
    unit = 1 / (2 * share_left * M - budget)
    terms = (
        Term((), Poly.of(unit * share_left), _square(-m + M)),
        Term((trimmed,), Poly.of(unit)),
        Term((fits, positive), Poly.of(unit)),
        Term((), Poly.of(unit * M * (share_left * M - budget))),
    )
    return M, m, Combine(Relation(-m + M), terms)


def _square(p: Poly) -> Square:
    return Square((p,), fmpq_mat([[1]]))


def _root(value: fmpq) -> fmpq:
    """A short number just above the square root, and 0 for 0."""
    if not value:
        return value
    unit = fmpq(2) ** (log2(value) // 2 - 28)
    return ((value / unit**2).ceil().isqrt() + 1) * unit
