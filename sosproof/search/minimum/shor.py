"""The degree-2 relaxation of a large quadratic problem, written down directly.

Here the Gram matrix is no unknown: it is F − λ·e₀e₀ᵀ − Σ tₖ·Eₖ, for the matrices F of the objective
and Eₖ of the hypotheses. So there are no equations to build, and only λ and t to round.
"""

import math
from collections.abc import Sequence

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import sparse

from sosproof.clock import seconds_left
from sosproof.kernel.poly import ONE, Monomial, Poly
from sosproof.kernel.rules import Combine, Term
from sosproof.kernel.statement import Relation
from sosproof.search.exact.squares import square_of
from sosproof.search.levels import shortest_below
from sosproof.search.minimum.chart import Chart
from sosproof.search.minimum.rung import Bound
from sosproof.search.minimum.shapes import Shape
from sosproof.search.problem import total_degree
from sosproof.search.pseudo import PseudoExpectation
from sosproof.solvers.sdp import SDP, Cone, triangle
from sosproof.solvers.solve import solve
from sosproof.solvers.unit_diagonal import solve_unit_diagonal

_FROM = 30  # variables; below this the general relaxation is as quick


class Shor:
    """Minimise ⟨F, X⟩ over moment matrices X of (1, x). The dual point is (λ, t)."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self._index = {name: n for n, name in enumerate(chart.variables, 1)}
        self._known = [k for k in chart.known if k.op != "!="]
        self._moments = np.zeros(0)

    @staticmethod
    def applies(chart: Chart, shape: Shape) -> bool:
        """Whether it equals the general relaxation, where a linear equality has more multiples."""
        degrees = ((total_degree(k.poly), k.op) for k in chart.known)
        scalar = all(degree == 2 or (degree < 2 and op != "==") for degree, op in degrees)
        large = len(chart.variables) >= _FROM
        return shape == Shape(2) and large and scalar and total_degree(chart.objective) <= 2

    def bound(
        self, radius: float, loss: float, solver: str | None, deadline: float
    ) -> Bound | None:
        """A bound within about `loss` of the relaxation's, if variables are about `radius`."""
        side, objective = len(self._index) + 1, self.chart.objective
        signed = [n for n, k in enumerate(self._known, 1) if k.signed]
        cone = Cone(0, len(signed), (side,))
        forms = self._rows([ONE, *(k.poly for k in self._known), objective], cone)
        slacks = sparse.coo_array(
            (-np.ones(len(signed)), (signed, range(len(signed)))), forms.shape
        )
        margin = loss / 3 / (side * radius**2)
        cost = forms[[-1]].toarray()[0] - margin * (2 - cone.multiplicity)
        constant, cost[cone.starts[0]] = cost[cone.starts[0]], 0.0
        sdp = SDP(cone, (forms + slacks)[:-1], np.eye(1, len(self._known) + 1)[0], cost)
        found = self._on_cube(sdp, loss / 3, deadline) if solver is None else None
        if found is None:
            tolerance = np.clip(loss / (np.abs(cost).sum() * radius**2 + 1e-300), 1e-10, 1e-7)
            answer = solve(sdp, solver, seconds_left(deadline), tolerance)
            if answer.x is None or answer.y is None:
                return None
            found = answer.x[cone.starts[0] :], answer.y
        self._moments, y = found
        # Rounding t moves the Gram matrix by less than the margin that the cost left for it.
        spread = float(abs(forms[1:-1]).sum(axis=0).max(initial=1.0))
        shift = math.ceil(math.log2(4 * spread / margin))
        unit = fmpq(2) ** -shift
        weights = [int(n) * unit for n in np.rint(np.ldexp(y[1:], shift))]
        if any(weights[n - 1] < 0 for n in signed):
            return None
        lower = shortest_below(y[0] + constant, loss / 3)
        terms = [k.times(t) for k, t in zip(self._known, weights, strict=True) if t]
        goal = objective - lower
        rest = Poly.sum([goal, *(k.poly * -t for k, t in zip(self._known, weights, strict=True))])
        basis = [ONE, *(Poly({(name,): 1}) for name in self._index)]
        if (square := square_of(basis, self._gram(rest))) is None:
            return None
        return Bound(lower, self.chart.lift(Combine(Relation(goal), (Term(square=square), *terms))))

    def dual(self) -> PseudoExpectation:
        """The moment matrix that `bound` found, in the user's variables."""
        basis: list[Monomial] = [(), *((name,) for name in self._index)]
        pairs = zip(*(part.tolist() for part in triangle(len(basis))), strict=True)
        monomials = [tuple(sorted(basis[i] + basis[j])) for i, j in pairs]
        inner = PseudoExpectation(dict(zip(monomials, self._moments.tolist(), strict=True)), 2)
        return self.chart.pulled_back(inner, monomials)

    def _on_cube(
        self, sdp: SDP, gap: float, deadline: float
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """x and y, if the hypotheses are x² = 1 for every variable and nothing else."""
        names = [min(k.poly.atoms, default="") for k in self._known]
        signs = [
            k.poly.terms.get((name, name), 0) for k, name in zip(self._known, names, strict=True)
        ]
        spins = all(
            k.op == "==" and k.poly.terms == {(name, name): sign, (): -sign}
            for k, name, sign in zip(self._known, names, signs, strict=True)
        )
        if not spins or sorted(names) != sorted(self._index):
            return None
        (cost,) = sdp.cone.unpack(sdp.c / sdp.cone.multiplicity).psd
        if (found := solve_unit_diagonal(cost, gap, deadline)) is None:
            return None
        factor, diagonal = found
        weights = diagonal[[self._index[name] for name in names]] / np.array(signs, float)
        return (factor @ factor.T)[triangle(len(cost))], np.append(diagonal.sum(), weights)

    def _places(self, poly: Poly) -> list[tuple[int, int]]:
        index = self._index
        return [(index[m[0]] if len(m) > 1 else 0, index[m[-1]] if m else 0) for m in poly.terms]

    def _rows(self, polys: Sequence[Poly], cone: Cone) -> sparse.csr_array:
        columns = [cone.index(0, i, j) for poly in polys for i, j in self._places(poly)]
        values = [float(c) for poly in polys for c in poly.terms.values()]
        ends = np.cumsum([0, *(len(poly.terms) for poly in polys)])
        return sparse.csr_array((values, columns, ends), (len(polys), cone.size))

    def _gram(self, poly: Poly) -> fmpq_mat:
        half = fmpq_mat(len(self._index) + 1, len(self._index) + 1)
        for place, c in zip(self._places(poly), poly.terms.values(), strict=True):
            half[place] = c
        return (half + half.transpose()) / 2
