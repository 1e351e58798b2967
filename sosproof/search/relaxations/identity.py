"""The shape of a flat certificate, before any number in it is known."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from flint import fmpq

from sosproof.algebra.rewriting import Rules
from sosproof.kernel.poly import ONE, Monomial, Poly
from sosproof.kernel.proof import Step
from sosproof.kernel.psd import Square
from sosproof.kernel.rules import Combine, Term
from sosproof.kernel.statement import Relation
from sosproof.search.problem import Known
from sosproof.search.relaxations.symmetry import Symmetry


@dataclass(frozen=True, eq=False)
class Block:
    """An unknown sum of squares over `basis`, times `weight`, the product of the `factors`.

    A `strict` block has the basis (1,) and a weight that is known to be positive.
    """

    weight: Poly
    basis: tuple[Monomial, ...]
    factors: tuple[Known, ...] = ()
    strict: bool = False


@dataclass(frozen=True, eq=False)
class Identity:
    """target + Σ uₖ·partsₖ = Σ blocks + Σ tₗ·multiplesₗ, modulo the `rules`, for unknown u and t.

    `equalities` are the rules' divisors, and each multiple is an equality with a monomial. Under a
    `symmetry` the identity need only hold once it is averaged over the group.
    """

    target: Poly
    parts: tuple[Poly, ...] = ()
    blocks: tuple[Block, ...] = ()
    equalities: tuple[Known, ...] = ()
    multiples: tuple[tuple[Known, Monomial], ...] = ()
    rules: Rules = field(default_factory=Rules)
    symmetry: Symmetry | None = None
    op: str | None = None  # by default ">=", or "==" with no blocks

    def proof(
        self, unknowns: Sequence[fmpq], free: Sequence[fmpq], squares: Sequence[Square | None]
    ) -> Step:
        """The kernel's step for a solution: the values of u and t, and each block's square."""
        goal = Poly.sum(
            [self.target, *(part * u for part, u in zip(self.parts, unknowns, strict=False))]
        )
        pairs = zip(self.blocks, squares, strict=True)
        summands = [(block.factors, square) for block, square in pairs if square is not None]
        if self.symmetry is not None:
            summands = self.symmetry.average(summands)
        terms = [_term(factors, square) for factors, square in summands]
        cofactors: dict[Known, Poly] = {}
        for (equality, monomial), t in zip(self.multiples, free, strict=True):
            cofactors[equality] = cofactors.get(equality, Poly()) + Poly({monomial: t})
        if self.equalities:
            used = [k.poly * cofactor for k, cofactor in cofactors.items()]
            used += [weight_of(factors) * square.expand() for factors, square in summands]
            quotients = self.rules.divide(goal - Poly.sum(used))[1]
            for equality, cofactor in zip(self.equalities, quotients, strict=True):
                cofactors[equality] = cofactors.get(equality, Poly()) + cofactor
        terms += [k.times(cofactor) for k, cofactor in cofactors.items() if cofactor]
        return Combine(Relation(goal, self.op or (">=" if self.blocks else "==")), tuple(terms))


def weight_of(factors: Sequence[Known]) -> Poly:
    """The product of premises as the kernel reads it: p ≠ 0 stands for p²."""
    return Poly.product(k.poly * k.poly if k.op == "!=" else k.poly for k in factors)


def _term(factors: Sequence[Known], square: Square) -> Term:
    premises = tuple(k.step for k in factors)
    if square.basis == (ONE,):
        return Term(premises, Poly.of(square.gram[0, 0]))
    return Term(premises, square=square)
