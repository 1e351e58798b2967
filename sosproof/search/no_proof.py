"""Proof that no proof exists: an exact pseudo-expectation under which the claim fails.

The functionals that kill the equalities form a rational linear space. The search finds the one
that is deepest inside the cone of moment matrices, and rounds its coordinates in that space.
"""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import linalg, sparse

from sosproof.algebra.rewriting import Rules
from sosproof.clock import seconds_left
from sosproof.kernel import limits
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.errors import InputError, InvalidCertificate, LimitExceeded
from sosproof.kernel.no_proof import NoProof, monomials_up_to, products_up_to
from sosproof.kernel.numbers import fraction
from sosproof.kernel.poly import ONE, Poly
from sosproof.kernel.statement import Statement
from sosproof.search.points.numeric import scale
from sosproof.search.points.snap import simplest
from sosproof.search.problem import Known, total_degree
from sosproof.search.pseudo import PseudoExpectation
from sosproof.search.relaxations.equations import Column, Equations
from sosproof.search.relaxations.identity import Block, Identity
from sosproof.solvers.sdp import SDP, Cone, triangle
from sosproof.solvers.solve import solve
from sosproof.threads import one_thread

MOST_MOMENTS = 50_000
MOST_SIDE = 350  # of a moment matrix, which the kernel tests by elimination
_MOST_ENTRIES = 400_000  # in all the matrices
_MOST_FACES = 6
_INTERIOR = 1e-11
_SINGULAR = 1e-7


@one_thread("scipy")
def no_proof(
    statement: Statement, degree: int, solver: str | None = None, deadline: float = math.inf
) -> PseudoExpectation | None:
    """A checked witness that the one claim has no flat proof of that degree, if one is found."""
    (claim,) = statement.claims
    for sign in {"==": (1, -1), "!=": ()}.get(claim.op, (1,)):
        try:
            cone = _MomentCone(statement, degree, claim.poly * sign)
        except LimitExceeded:
            return None
        for values in cone.candidates(solver, deadline):
            with suppress(InvalidCertificate):
                content = NoProof(statement, degree, Poly(cone.moments(values)))
                return witness_of(Certificate.checked(content))
    return None


def witness_of(certificate: Certificate) -> PseudoExpectation:
    """The pseudo-expectation in a certificate of kind "no_proof"."""
    content = certificate.content
    if not isinstance(content, NoProof):
        raise InputError(f"a certificate of kind {certificate.kind} holds no pseudo-expectation")
    statement = certificate.verified.statement or content.statement  # checks a loaded file
    listed = [
        *monomials_up_to(_variables(statement), content.degree),
        *statement.claims[0].poly.terms,
    ]
    stored = {m: fraction(value) for m, value in content.moments.terms.items()}
    return PseudoExpectation(
        dict.fromkeys(listed, Fraction()) | stored, content.degree, certificate
    )


def _variables(statement: Statement) -> list[str]:
    return sorted([*statement.variables, *(d.name for d in statement.definitions)])


class _MomentCone:
    """The matrices that must be PSD, as linear maps of the moments of standard monomials.

    The first two have side 1 and must be positive: L(1) and −L(claim).
    """

    def __init__(self, statement: Statement, degree: int, claim: Poly) -> None:
        variables = _variables(statement)
        limits.within(math.comb(len(variables) + degree, degree), MOST_MOMENTS, "moments")
        limits.within(math.comb(len(variables) + degree // 2, degree // 2), MOST_SIDE, "the side")
        self.monomials = list(dict.fromkeys([*monomials_up_to(variables, degree), *claim.terms]))
        known = [Known.assumed(h) for h in statement.given if h.relation.poly]
        known = [k for k in known if total_degree(k.poly) <= degree]
        self.rules, others = _split([k for k in known if k.op == "=="])
        standard = [m for m in monomials_up_to(variables, degree) if self.rules.match(m) is None]
        blocks, entries = [Block(ONE, ((),)), Block(-claim / scale(claim), ((),))], 0
        for weight in products_up_to(
            list(dict.fromkeys(k.poly for k in known if k.signed)), degree
        ):
            basis = tuple(m for m in standard if 2 * len(m) + total_degree(weight) <= degree)
            blocks.append(Block(weight / scale(weight), basis))
            limits.within(entries := entries + 50 + len(basis) ** 2, _MOST_ENTRIES, "entries")
        multiples = [
            (k, m) for k in others for m in standard if len(m) + total_degree(k.poly) <= degree
        ]
        limits.within(len(multiples) * len(standard), 10 * _MOST_ENTRIES, "equations")
        identity = Identity(ONE, (), tuple(blocks), (), tuple(multiples), self.rules)
        self.equations = Equations([identity])
        self.killed = self.equations.columns[: self.equations.free]

    def moments(self, values: Sequence[fmpq]) -> dict[tuple[str, ...], fmpq]:
        """Every moment that the kernel asks for, with L(1) = 1."""
        standard = {m: values[row] for (_, m), row in self.equations.rows.items()}
        return {
            monomial: sum(
                (c * standard.get(m, 0) for m, c in self.rules.form(monomial).items()), fmpq()
            )
            / standard[()]
            for monomial in self.monomials
        }

    def candidates(self, solver: str | None, deadline: float) -> Iterator[list[fmpq]]:
        """Exact moments that floats find to be in the cone. With no interior, goes to a face."""
        if not self.equations.rows:
            return
        for _ in range(_MOST_FACES):
            space = _null_space(self.killed, len(self.equations.rows))
            pencil = _Pencil(self.equations, space)
            if not (len(pencil.kept[0]) and len(pencil.kept[1])):
                return
            answer = solve(pencil.deepest(), solver, seconds_left(deadline), 1e-12)
            if answer.y is None or not answer.solved or answer.y[-1] < -_SINGULAR:
                return
            centre, matrices = answer.y[:-1], pencil.matrices(answer.y[:-1])
            if answer.y[-1] > _INTERIOR:
                for coordinates in _roundings(centre / matrices[0].item(), pencil, deadline):
                    yield [sum((c * coordinates[n] for n, c in row), fmpq()) for row in space]
                return
            forced = list(pencil.kernel_equations(matrices))
            if not forced or min(matrices[0].item(), matrices[1].item()) < _SINGULAR:
                return
            self.killed = self.killed + forced


class _Pencil:
    """The matrices in the coordinates of a linear space, less the rows that depend on others."""

    def __init__(self, equations: Equations, space: list[Column]) -> None:
        entries = [(row, n, float(c)) for row, terms in enumerate(space) for n, c in terms]
        rows, columns, values = np.array(entries).reshape(-1, 3).T
        shape = len(space), int(columns.max(initial=-1)) + 1
        basis = sparse.csr_array((values, (rows.astype(int), columns.astype(int))), shape)
        self.equations, self.map = equations, (basis.T @ equations.floats[0]).tocsc()
        generic = np.random.default_rng(0).normal(size=(3, shape[1])) @ self.map
        self.kept, self.grids = [], []
        for table in equations.tables:
            grid = np.array(table.grid, int).reshape(len(table.grid), len(table.grid))
            upper, order = linalg.qr(np.vstack(generic[:, grid]), mode="r", pivoting=True)
            kept = np.sort(order[: np.count_nonzero(np.abs(upper.diagonal()) > 1e-10)])
            self.kept.append(kept)
            self.grids += [grid[np.ix_(kept, kept)]] if len(kept) else []

    def matrices(self, coordinates: np.ndarray) -> list[np.ndarray]:
        """The matrices at one point."""
        values = coordinates @ self.map
        return [values[grid] for grid in self.grids]

    def deepest(self) -> SDP:
        """The SDP whose dual maximises t, with every matrix ⪰ tI and the traces summing to 1."""
        cone = Cone(1, 0, tuple(map(len, self.grids)))
        places = np.concatenate([grid[triangle(len(grid))] for grid in self.grids])
        weights = cone.multiplicity[1:]
        entries, diagonal = self.map[:, places].multiply(weights).tocsr(), 2 - weights
        rows = [[(entries @ diagonal)[:, None], -entries], [None, sparse.csr_array([diagonal])]]
        b = np.zeros(self.map.shape[0] + 1)
        b[-1] = 1
        return SDP(cone, sparse.block_array(rows, format="csr"), b, np.eye(1, cone.size)[0])

    def kernel_equations(self, matrices: Sequence[np.ndarray]) -> Iterator[Column]:
        """M v = 0 for each null vector v of these matrices, read as simple fractions."""
        for matrix, grid in zip(matrices, self.grids, strict=True):
            values, vectors = np.linalg.eigh(matrix)
            null = vectors[:, values < _SINGULAR].T
            if not len(null):
                continue
            pivots = linalg.qr(null, mode="r", pivoting=True)[1][: len(null)]
            for vector in np.linalg.solve(null[:, pivots], null):
                exact = [simplest(entry, 1e-3) for entry in vector]
                for places in grid.tolist():
                    pairs = zip(places, exact, strict=True)
                    yield [(r, a * c) for n, a in pairs if a for r, c in self.equations.columns[n]]


def _roundings(centre: np.ndarray, pencil: _Pencil, deadline: float) -> Iterator[list[fmpq]]:
    """Nearby coordinates at which every matrix stays positive definite, the simplest first."""
    for bits in range(0, 50, 3):
        rounded = np.rint(np.ldexp(centre, bits))
        spectra = map(np.linalg.eigvalsh, pencil.matrices(rounded))
        if time.monotonic() < deadline and all(s[0] > 1e-15 * s[-1] for s in spectra):
            yield [fmpq(int(value)) for value in rounded]


def _split(equalities: list[Known]) -> tuple[Rules, list[Known]]:
    """Rules whose leading monomials are coprime, and so a Gröbner basis; and the rest."""
    rules, others = Rules(), []
    used: set[str] = set()
    for known in sorted(equalities, key=lambda k: len(k.poly.atoms)):
        lead = max(known.poly.terms, key=rules.order)
        if lead and used.isdisjoint(lead):
            used.update(lead)
            rules.add(known.poly)
        else:
            others.append(known)
    return rules, others


def _null_space(equations: Sequence[Column], count: int) -> list[Column]:
    """Each of `count` unknowns in terms of those that the equations leave free."""
    matrix = fmpq_mat(len(equations), count)
    for n, equation in enumerate(equations):
        for position, c in equation:
            matrix[n, position] += c
    echelon, rank = matrix.rref()
    rows = [[(n, c) for n, c in enumerate(row) if c] for row in echelon.tolist()[:rank]]
    solved = {row[0][0]: row[1:] for row in rows}
    free = {n: k for k, n in enumerate(n for n in range(count) if n not in solved)}
    return [
        [(free[m], -c) for m, c in solved[n]] if n in solved else [(free[n], fmpq(1))]
        for n in range(count)
    ]
