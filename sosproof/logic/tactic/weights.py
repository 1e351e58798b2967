"""Exact weights for candidate terms.

Most steps are a non-negative combination of products, monomial squares and binomial squares. That
is a linear program, and its vertices are short certificates. The rest need the SDP.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from flint import fmpq, fmpq_mat

from sosproof.clock import deadline_after, seconds_left
from sosproof.kernel.poly import ONE, Monomial, Poly
from sosproof.kernel.psd import Square
from sosproof.logic.tactic.candidates import Block, Product, closed

STRICT: Monomial = ("strictly positive terms",)
"""A further row of the identity, in which the weights of the strict terms add up."""

_MOST_BINOMIALS = 20_000


@dataclass(frozen=True)
class Piece:
    """One term of a certificate: a product of premises, times a multiplier or a sum of squares."""

    product: Product
    multiplier: Poly = ONE
    square: Square | None = None

    @cached_property
    def poly(self) -> Poly:
        return self.product.poly * (self.square.expand() if self.square else self.multiplier)

    @property
    def op(self) -> str:
        """How the term compares with 0."""
        return ">=" if self.square else self.product.op


@dataclass(frozen=True)
class Column:
    """A product × `factor` if it is an equality, else × `factor`². It adds `poly` for each unit."""

    product: Product
    factor: Poly
    poly: Poly

    @property
    def free(self) -> bool:
        return self.product.op == "=="

    @property
    def strict(self) -> bool:
        return self.product.op == ">" and self.factor == ONE

    def piece(self, weight: fmpq) -> Piece:
        if self.free or self.factor == ONE:
            return Piece(self.product, self.factor * weight)
        return Piece(self.product, square=Square((self.factor,), fmpq_mat([[weight]])))


def exact_weights(target: Poly, polys: Sequence[Poly]) -> list[fmpq] | None:
    """Weights with which `polys` add up to `target`, on as early a set of them as will do."""
    rows = {m: n for n, m in enumerate({m for p in (*polys, target) for m in p.terms})}
    matrix = fmpq_mat(len(rows), len(polys) + 1)
    for column, p in enumerate((*polys, target)):
        for monomial, coefficient in p.terms.items():
            matrix[rows[monomial], column] = coefficient
    reduced, rank = matrix.rref()
    weights, column = [fmpq()] * len(polys), 0
    for row in range(rank):
        while not reduced[row, column]:
            column += 1
        if column == len(polys):
            return None
        weights[column] = reduced[row, len(polys)]
    return weights


def exact_pieces(goal: Poly, columns: Sequence[Column], strict: bool) -> list[Piece] | None:
    """The goal as a combination of just these columns, if plain elimination gives valid signs."""
    if (weights := exact_weights(goal, [column.poly for column in columns])) is None:
        return None
    return _pieces(columns, weights, strict)


def _pieces(columns: Sequence[Column], weights: Sequence[fmpq], strict: bool) -> list[Piece] | None:
    used = [(column, weight) for column, weight in zip(columns, weights, strict=True) if weight]
    if any(weight < 0 and not column.free for column, weight in used):
        return None
    if strict and not any(column.strict for column, _ in used):
        return None
    return [column.piece(weight) for column, weight in used]


def pruned(goal: Poly, blocks: Sequence[Block]) -> list[Block] | None:
    """The blocks without the terms that must have weight 0; None if the goal is out of reach.

    A monomial that only diagonal entries produce, all with one sign, forces them to vanish.
    """
    rows: dict[Monomial, list[tuple[tuple[int, int], tuple[int, int], int]]] = defaultdict(list)
    for b, block in enumerate(blocks):
        for r, c, poly in block.entries():
            for monomial, coefficient in poly.terms.items():
                sign = 0 if block.free or r != c else 1 if coefficient > 0 else -1
                rows[monomial].append(((b, r), (b, c), sign))
    dead: set[tuple[int, int]] = set()
    count = -1
    while count != len(dead):
        count = len(dead)
        for monomial, users in rows.items():
            users[:] = [user for user in users if user[0] not in dead and user[1] not in dead]
            if monomial not in goal.terms and users:
                alone = len(users) == 1 and users[0][0] == users[0][1]
                if alone or {sign for *_, sign in users} in ({1}, {-1}):
                    dead.update(first for first, *_ in users)
    for monomial, coefficient in goal.terms.items():
        if not any(sign * coefficient >= 0 for *_, sign in rows[monomial]):
            return None
    kept = (
        Block(block.product, [m for r, m in enumerate(block.basis) if (b, r) not in dead])
        for b, block in enumerate(blocks)
    )
    return [block for block in kept if block.basis]


def columns_of(blocks: Sequence[Block]) -> list[Column]:
    """The multiples of equalities, and each product times the squares m² and (m ± m′)²."""
    columns = []
    binomials = sum(len(b.basis) ** 2 for b in blocks if not b.free) <= _MOST_BINOMIALS
    for block in blocks:
        basis = [Poly({monomial: 1}) for monomial in block.basis]
        entries = {(r, c): poly for r, c, poly in block.entries()}
        for (r, c), poly in entries.items():
            if r == c:
                columns.append(Column(block.product, basis[r], poly))
            elif binomials:
                both, cross = entries[r, r] + entries[c, c], poly + poly
                columns.append(Column(block.product, basis[r] + basis[c], both + cross))
                columns.append(Column(block.product, basis[r] - basis[c], both - cross))
    return columns


def linear(
    goal: Poly, columns: Sequence[Column], strict: bool, deadline: float
) -> list[Piece] | None:
    """The goal as a short combination of the columns."""
    polys, target = [column.poly for column in columns], goal
    free = [column.free for column in columns]
    if strict:  # the terms add up to λ·goal, and the strict ones have weight 1 in all
        target = Poly({STRICT: 1})
        polys = [c.poly + target if c.strict else c.poly for c in columns] + [-goal]
        free.append(False)
    costs = [len(c.product.premises) + len(c.factor.terms) for c in columns] + [1] * strict
    if (rough := _vertex(target, polys, free, costs, deadline)) is None:
        return None
    support = sorted((n for n, x in enumerate(rough) if x), key=lambda n: -abs(rough[n]))
    if (weights := exact_weights(target, [polys[n] for n in support])) is None:
        return None
    found = dict(zip(support, weights, strict=True))
    if (scale := found.pop(len(columns), fmpq()) if strict and goal else fmpq(1)) <= 0:
        return None
    return _pieces([columns[n] for n in found], [w / scale for w in found.values()], strict)


def semidefinite(
    goal: Poly, blocks: Sequence[Block], strict: bool, solver: str | None, deadline: float
) -> list[Piece] | None:
    """The goal from the blocks with full Gram matrices, by the prover's SDP and exact rounding.

    The prover knows no averages. So each block is tagged with the indices to sum over, and a free
    column turns each tagged monomial into its sum.
    """
    from sosproof.search.exact import facial
    from sosproof.search.relaxations import identity, relaxation

    cones = [block for block in blocks if not block.free]
    if all(len(block.basis) == 1 for block in cones):
        return None  # that was the linear program
    if strict:
        cones += [Block(b.product, [()]) for b in cones if b.product.op == ">" and () in b.basis]
    shapes, sums = [], {}
    for block in cones:
        product, tag = block.product, Poly({(f"_sum_{'_'.join(block.product.over)}",): 1})
        if len(block.basis) == 1:
            positive = strict and product.op == ">" and block.basis == [()]
            shapes.append(identity.Block(next(block.entries())[2], ((),), strict=positive))
            continue
        shapes.append(identity.Block(product.poly * tag, tuple(block.basis)))
        for *_, entry in Block(Product(product.premises, ()), block.basis).entries():
            for m in entry.terms:
                sums[m, product.over] = Poly({m: 1}) * tag - Poly({closed(m, product.over): 1})
    free = columns_of([block for block in blocks if block.free])
    parts = (*(-column.poly for column in free), *sums.values())
    problem = identity.Identity(goal, parts, tuple(shapes), op=">" if strict else ">=")
    exact = facial.solve_exactly(relaxation.Relaxation([problem]), solver, deadline).exact
    if exact is None:
        return None
    pieces = [column.piece(u) for column, u in zip(free, exact.unknowns, strict=False) if u]
    for block, square in zip(cones, exact.squares, strict=True):
        if square is not None and len(block.basis) == 1:
            weight = square.expand().terms.get((), fmpq())
            pieces += [column.piece(weight) for column in columns_of([block]) if weight]
        elif square is not None:
            pieces.append(Piece(block.product, square=square))
    return pieces


def leftover(goal: Poly, columns: Sequence[Column]) -> Poly:
    """What is left of the goal by the combination of the columns that comes nearest to it."""
    monomials = dict.fromkeys(m for p in (goal, *(c.poly for c in columns)) for m in p.terms)
    polys = [column.poly for column in columns] + [Poly({m: 1}) for m in monomials]
    free = [column.free for column in columns] + [True] * len(monomials)
    costs = [1e-6] * len(columns) + [1.0] * len(monomials)
    rough = _vertex(goal, polys, free, costs, deadline_after(1)) or []
    support = [n for n, x in enumerate(rough) if x]
    if (weights := exact_weights(goal, [polys[n] for n in support])) is None:
        return goal
    used = zip(support, weights, strict=True)
    return Poly.sum(polys[n] * weight for n, weight in used if n >= len(columns))


def _vertex(
    target: Poly, polys: Sequence[Poly], free: Sequence[bool], costs: Any, deadline: float
) -> list[float] | None:
    """Weights in floats of least Σ cost·|weight|, each non-negative unless it is free."""
    import numpy as np
    from scipy import sparse
    from scipy.optimize import linprog

    rows: dict[Monomial, int] = {}
    places, values = [], []
    for column, p in enumerate((*polys, target)):
        places += [(rows.setdefault(m, len(rows)), column) for m in p.terms]
        largest = max(map(abs, p.terms.values()), default=1)
        values += [float(coefficient / largest) for coefficient in p.terms.values()]
    if not polys or not places or not (seconds := seconds_left(deadline)):
        return None
    matrix = sparse.csc_array((values, np.array(places).T), (len(rows), len(polys) + 1))
    signed = np.flatnonzero(free)
    answer = linprog(
        np.concatenate([costs, np.array(costs)[signed]]),
        A_eq=sparse.hstack([matrix[:, :-1], -matrix[:, signed]]),
        b_eq=matrix[:, [-1]].toarray(),
        method="highs-ds",
        options={"time_limit": seconds},
    )
    if not answer.success:
        return None
    weights = answer.x[: len(polys)]
    weights[signed] -= answer.x[len(polys) :]
    return weights.tolist()
