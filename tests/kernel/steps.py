"""Short ways to write kernel steps in tests."""

from flint import fmpq_mat

from sosproof.algebra.convert import to_poly, to_statement
from sosproof.kernel.poly import Poly
from sosproof.kernel.psd import Square
from sosproof.kernel.rules import Assume, Combine, Term
from sosproof.kernel.statement import Hypothesis, Relation
from sosproof.kernel.sums import total

V = Poly.var


def poly(value):
    return to_poly(value) if isinstance(value, str) else Poly.of(value)


def relation(value):
    if isinstance(value, str):
        return to_statement(value).claims[0]
    return value if isinstance(value, Relation) else Relation(value)


def assume(value, **options):
    return Assume(Hypothesis(relation(value), **options))


def times(multiplier, *premises):
    return Term(premises, poly(multiplier))


def gram(basis, rows, *premises):
    return Term(premises, square=Square(tuple(map(poly, basis)), fmpq_mat(rows)))


def square(base, *premises):
    return gram([base], [[1]], *premises)


def combine(goal, *terms):
    return Combine(relation(goal), terms)


def E(p):
    return total(p, "i")


def dot(u, v):
    return total(V(u) * V(v), "k")
