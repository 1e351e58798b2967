"""`SOSProgram`: declare unknowns, state constraints, and solve."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations_with_replacement, count, islice
from math import comb
from numbers import Integral
from typing import TYPE_CHECKING, get_args

import numpy as np

from sosproof.algebra.convert import Formula, to_statement
from sosproof.algebra.rewriting import times
from sosproof.clock import deadline_after
from sosproof.kernel import limits
from sosproof.kernel.atoms import NAME
from sosproof.kernel.display import brief
from sosproof.kernel.errors import InputError
from sosproof.kernel.poly import Poly
from sosproof.kernel.statement import Hypothesis, Relation
from sosproof.programs.unknowns.constraint import Affine, Constraint
from sosproof.programs.unknowns.polynomial import (
    Comparison,
    Polynomial,
    Variables,
    names_of,
    poly_of,
)
from sosproof.programs.unknowns.solution import Solution
from sosproof.programs.unknowns.solving import Compiled
from sosproof.search.levels import checked_degree, checked_products, checked_tolerance
from sosproof.search.problem import total_degree
from sosproof.search.relaxations.ansatz import Sparsity
from sosproof.solvers.sdp import SDP
from sosproof.solvers.sdpa import write_sdpa
from sosproof.solvers.solve import solver_name

if TYPE_CHECKING:
    from sosproof.programs.unknowns.model import CvxpyModel

MOST_UNKNOWNS = 20_000
Formulas = Formula | Iterable[Formula]


class SOSProgram:
    """Unknown scalars and polynomials, SoS constraints that are affine in them, and an objective.

    Formulas are text, sympy, or arithmetic on what the methods return. A name that was not
    declared as an unknown is a variable, and a constraint holds for all values of the variables.

        >>> program = SOSProgram()
        >>> t = program.scalar("t")
        >>> _ = program.require_sos("x**2 + x*y + y**2 + x + 9 - t")
        >>> program.maximize(t)
        >>> program.solve()[t]
        Fraction(26, 3)
    """

    def __init__(self) -> None:
        self._unknowns: dict[str, int] = {}
        self._named: dict[str, Polynomial | np.ndarray] = {}
        self._variables: set[str] = set()
        self._constraints: list[Constraint] = []
        self._objective: Affine | None = None
        self._sense = 1

    def variables(self, names: Variables) -> tuple[Polynomial, ...]:
        """Variables to compute with, from "x y z" or a list of names."""
        return tuple(Polynomial(Poly.var(name)) for name in self._variable_names(names))

    def scalar(self, name: str) -> Polynomial:
        """A new unknown number."""
        return self._single(name, {name: Poly.of(1)})

    def polynomial(
        self, name: str, variables: Variables, degree: int, *, min_degree: int = 0
    ) -> Polynomial:
        """A new unknown polynomial, with every monomial from `min_degree` to `degree`."""
        return self.combination(name, self.monomials(variables, degree, min_degree=min_degree))

    def monomials(self, variables: Variables, degree: int, *, min_degree: int = 0) -> np.ndarray:
        """The monomials from `min_degree` to `degree`, lowest first, as an array."""
        names = sorted(set(self._variable_names(variables)))
        sizes = range(checked_degree(min_degree), checked_degree(degree) + 1)
        total = sum(comb(max(len(names) + size - 1, 0), size) for size in sizes)
        limits.within(total, MOST_UNKNOWNS, "the count of monomials")
        monomials = (m for size in sizes for m in combinations_with_replacement(names, size))
        return np.array([Polynomial(Poly({m: 1})) for m in monomials], object)

    def matrix(
        self,
        name: str,
        shape: int | tuple[int, int],
        variables: Variables = (),
        degree: int = 0,
    ) -> np.ndarray:
        """A new unknown matrix of numbers or polynomials: symmetric if `shape` is one number."""
        symmetric = not isinstance(shape, tuple)
        sides = shape if isinstance(shape, tuple) else (shape, shape)
        if len(sides) != 2 or not all(isinstance(n, Integral) and n > 0 for n in sides):
            raise InputError(f"a matrix's shape is its side, or (rows, columns), not {shape!r}")
        limits.within(sides[0] * sides[1], 2 * MOST_UNKNOWNS, "the count of a matrix's entries")
        basis = [z.poly for z in self.monomials(variables, degree)]
        places = [(i, j) for i, j in np.ndindex(sides) if i <= j or not symmetric]
        limits.within(len(places) * len(basis), MOST_UNKNOWNS, "the count of unknowns")
        atoms = (f"{name}[{k}]" for k in count())
        entries = {
            place: dict(zip(islice(atoms, len(basis)), basis, strict=True)) for place in places
        }
        self._declare(name, [atom for entry in entries.values() for atom in entry])
        matrix = np.empty(sides, object)
        for i, j in np.ndindex(sides):
            matrix[i, j] = _combined(entries.get((i, j)) or entries[j, i])
        self._named[name] = matrix
        return matrix.copy()

    def combination(self, name: str, basis: Iterable[Formula]) -> Polynomial:
        """A new unknown linear combination of these polynomials. `name[k]` is coefficient k."""
        return self._single(name, {f"{name}[{k}]": self._fixed(z) for k, z in enumerate(basis)})

    def sos_polynomial(self, name: str, variables: Variables, degree: int) -> Polynomial:
        """A new unknown polynomial that is a sum of squares."""
        polynomial = self.polynomial(name, variables, degree)
        self.require_sos(polynomial)
        return polynomial

    def require_sos(self, expression: Formula, *, sparsity: Sparsity | None = None) -> Constraint:
        """Require that an expression is a sum of squares."""
        return self.require(Relation(poly_of(expression)), sparsity=sparsity)

    def require(
        self,
        relation: Formula,
        assume: Formulas = (),
        *,
        degree: int | None = None,
        products: int = 1,
        sparsity: Sparsity | None = None,
    ) -> Constraint:
        """Require a comparison (>=, <= or ==) wherever the hypotheses hold.

        Args:
            relation: For example "V >= x**2", or "t <= 1" among the unknowns alone.
            assume: Hypotheses on the variables. They hold no unknown.
            degree: The certificate's. By default the least even one that covers every formula.
            products: The most hypotheses that the certificate multiplies together.
            sparsity: "correlative" or "term" for smaller blocks, which may be weaker.
        """
        claims, assume = _relations(relation), _relations(assume)
        if not claims or any(claim.op not in (">=", "==") for claim in claims):
            raise InputError(
                "a constraint is >=, <= or ==. For p > 0, require p >= 1/1000 or the like"
            )
        if sparsity not in (None, *get_args(Sparsity)):
            raise InputError(f'sparsity must be None, "correlative" or "term", not {sparsity!r}')
        products = checked_products(products)
        new = [self._constraint(claim, assume, degree, products, sparsity) for claim in claims]
        self._constraints += new
        return new[-1]

    def require_sos_matrix(
        self,
        matrix: Sequence[Sequence[Formula]] | np.ndarray,
        assume: Formulas = (),
        *,
        degree: int | None = None,
    ) -> Constraint:
        """Require that a symmetric matrix M is SoS, and so PSD, wherever the hypotheses hold.

        The certificate is about vᵀMv for new variables v. `degree` does not count those.
        """
        assume = _relations(assume)
        rows = matrix.tolist() if hasattr(matrix, "tolist") else matrix
        if isinstance(rows, str | Polynomial) or any(isinstance(r, str | Polynomial) for r in rows):
            raise InputError("a matrix is an array, or a list of rows")
        entries = [[self._expanded(poly_of(entry)) for entry in row] for row in rows]
        if not entries or entries != [[*column] for column in zip(*entries, strict=False)]:
            raise InputError("the matrix must be square and symmetric")
        polys = [entry for row in entries for entry in row]
        polys += [relation.poly for relation in assume]
        taken = {*self._named}.union(*(poly.symbols for poly in polys))
        family = next(name for n in count(1) if (name := "v" * n) not in taken)
        v = [f"{family}[{i}]" for i in range(len(entries))]
        form = Poly.sum(
            entry * Poly({times((v[i],), (v[j],)): 1})
            for i, row in enumerate(entries)
            for j, entry in enumerate(row)
        )
        constraint = self._constraint(Relation(form), assume, degree, 1, None, frozenset(v))
        self._constraints.append(constraint)
        return constraint

    def minimize(self, objective: Formula) -> None:
        """Set the objective: an affine expression in the unknowns, with no variable."""
        self._objective, self._sense = self._linear(objective), 1

    def maximize(self, objective: Formula) -> None:
        """Set the objective: an affine expression in the unknowns, with no variable."""
        self._objective, self._sense = self._linear(objective), -1

    def solve(
        self, *, solver: str | None = None, time_limit: float | None = 60, tolerance: float = 1e-6
    ) -> Solution:
        """Exact values that meet every constraint, within a relative `tolerance` of the optimum."""
        deadline = deadline_after(time_limit)
        return self._compiled().solve(solver_name(solver), deadline, checked_tolerance(tolerance))

    def to_cvxpy(self) -> CvxpyModel:
        """The program as cvxpy constraints, to be solved there and rounded afterwards."""
        from sosproof.programs.unknowns.model import CvxpyModel

        return CvxpyModel(self._compiled(), self._linear)

    def to_sdp(self) -> SDP:
        """The SDP in floats. Its first entries are the unknowns, in the order of declaration."""
        return self._compiled().relaxation.sdp

    def write_sdpa(self, path: str | os.PathLike[str]) -> None:
        """Write the SDP in SDPA format. It maximises ± the objective, less its constant term."""
        write_sdpa(self.to_sdp(), path)

    def __repr__(self) -> str:
        unknowns, constraints = len(self._unknowns), len(self._constraints)
        return f"<SoS program with {unknowns} unknowns and {constraints} constraints>"

    def _compiled(self) -> Compiled:
        if not self._constraints:
            raise InputError("the program has no constraint: add one with require or require_sos")
        constraints = tuple(self._constraints)
        return Compiled(
            {**self._unknowns}, {**self._named}, constraints, self._objective, self._sense
        )

    def _constraint(
        self,
        claim: Relation,
        assume: Sequence[Relation],
        degree: int | None,
        products: int,
        sparsity: Sparsity | None,
        directions: frozenset[str] = frozenset(),
    ) -> Constraint:
        expression = Affine.of(self._expanded(claim.poly), self._unknowns)
        given = [Relation(self._fixed(r.poly), r.op) for r in assume]
        extra = 2 if directions else 0
        if degree is None:
            degree = max([0, expression.degree - extra, *(total_degree(r.poly) for r in given)])
            degree += degree % 2
        degree = checked_degree(degree) + extra
        for poly in (expression.constant, *expression.parts.values()):
            self._variables.update(atom.partition("[")[0] for atom in poly.atoms - directions)
        hypotheses = tuple(map(Hypothesis, given))
        return Constraint(expression, claim.op, hypotheses, degree, products, sparsity, directions)

    def _declare(self, name: str, unknowns: Collection[str]) -> None:
        if not isinstance(name, str) or not re.fullmatch(NAME, name):
            raise InputError(f"{name!r} is not a name: use letters, digits and _")
        if name in self._named or name in self._variables:
            raise InputError(f"{name} is already in use. Declare an unknown once, before any use")
        limits.within(len(self._unknowns) + len(unknowns), MOST_UNKNOWNS, "the count of unknowns")
        self._unknowns |= {atom: k for k, atom in enumerate(unknowns, len(self._unknowns))}

    def _single(self, name: str, basis: dict[str, Poly]) -> Polynomial:
        self._declare(name, basis)
        self._named[name] = polynomial = _combined(basis)
        return polynomial

    def _variable_names(self, variables: Variables) -> list[str]:
        names = names_of(variables)
        self._fixed(Poly({(name,): 1 for name in names}))
        return names

    def _expanded(self, poly: Poly) -> Poly:
        """With each unknown polynomial's name replaced by its terms."""
        images = {}
        for name in poly.atoms:
            if name in self._named and name not in self._unknowns:
                images[name] = poly_of(self._named[name])
            elif name not in self._unknowns and name.partition("[")[0] in self._named:
                raise InputError(f"{name} is not one of the unknown's coefficients")
        return poly.map(images.get) if images else poly

    def _fixed(self, formula: Formula) -> Poly:
        """A polynomial in variables alone, which are noted as such."""
        poly = poly_of(formula)
        symbols = {atom.partition("[")[0] for atom in poly.atoms}
        if clash := symbols & self._named.keys():
            raise InputError(
                f"{min(clash)} is an unknown, where only variables may stand. An unknown in a "
                "hypothesis is multiplied by an unknown square, so the program is not affine in it"
            )
        self._variables |= symbols
        return poly

    def _linear(self, formula: Formula) -> Affine:
        affine = Affine.of(self._expanded(poly_of(formula)), self._unknowns)
        if affine.degree:
            raise InputError(
                f"{brief(formula, 60)} depends on a variable: declare its unknowns first, and "
                "remove variables with subs or integrate"
            )
        return affine


def _combined(basis: dict[str, Poly]) -> Polynomial:
    """The sum of each unknown times its polynomial."""
    terms = {times(m, (atom,)): c for atom, z in basis.items() for m, c in z.terms.items()}
    return Polynomial(Poly(terms))


def _relations(formulas: Formulas) -> list[Relation]:
    """The comparisons in one formula or several."""
    if isinstance(formulas, Comparison):
        return [formulas.relation]
    if isinstance(formulas, np.ndarray) and formulas.dtype == bool:
        raise InputError(
            "NumPy has already decided this comparison: compare the entries one by one"
        )
    if isinstance(formulas, Relation):
        return [formulas]
    if isinstance(formulas, Iterable) and not isinstance(formulas, str):
        return [relation for formula in formulas for relation in _relations(formula)]
    statement = to_statement(formulas)
    if statement.definitions:
        raise InputError(f"the formula is not polynomial: it needs {statement.definitions[0]}")
    return list(statement.claims)
