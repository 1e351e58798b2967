"""Proofs that between them use each flat rule with each kind of conclusion."""

import numpy as np
from flint import fmpq_mat

from sosproof.algebra.convert import to_poly as P
from sosproof.algebra.convert import to_statement
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.kinds import Inequality
from sosproof.kernel.poly import Poly
from sosproof.kernel.psd import Square
from sosproof.kernel.rules import Assume, Cancel, Case, Combine, Discharge, Split, Term
from sosproof.kernel.statement import Hypothesis, Relation, Statement


def relation(text):
    return to_statement(text).claims[0]


def given(text):
    return Assume(Hypothesis(relation(text)))


def times(multiplier, *premises, square=None):
    squared = square and Square((P(square),), fmpq_mat([[1]]))
    return Term(
        tuple(given(p) if isinstance(p, str) else p for p in premises), P(multiplier), squared
    )


def combine(goal, *terms):
    return Combine(relation(goal), terms)


def certificate(claim, assume, *proofs):
    return Certificate.checked(Inequality(to_statement(claim, assume), proofs))


def am_gm():
    claim = "x**2/3 + y**2/3 >= 2/3"
    proof = combine(claim, times("2/3", "x*y == 1"), times("1/3", square="x - y"))
    return certificate(claim, ["x*y == 1"], proof)


def nonzero():
    """The terms add up to the negative of the claim's polynomial."""
    claim, terms = "0 != x**2/4 + y", [times(1, "x/2 != 0"), times(1, "y >= 0"), times(0, "y >= 0")]
    return certificate(claim, ["x/2 != 0", "y >= 0"], combine(claim, *terms))


def cancelled(op, divisor):
    product = f"x*y/3 {op} 0"
    step = Cancel(P("y/2"), given(f"2*x/3 {divisor} 0"), given(product))
    return certificate(f"y/2 {op} 0", [f"2*x/3 {divisor} 0", product], step)


def cases():
    claim = "x**2 >= 0"
    zero = Case(relation("-x == 0"), combine(claim, times("-x", "-x == 0")))
    other = Case(relation("x != 0"), combine(claim, times(1, "x != 0")))
    below = Case(relation("x/2 <= 0"), combine(claim, times(4, "x/2 <= 0", "x/2 <= 0")))
    above = Case(relation("x/2 > 0"), Split((other, zero)))
    return certificate(claim, [], Split((above, below)))


def infeasible():
    lemma = combine("x > 0", times(1, "x >= 1"), times(1))
    body = combine("False", times(1, "x > 0"), times(1, "x <= -1"))
    step = Discharge(Hypothesis(relation("x > 0")), lemma, body)
    return certificate("False", ["x >= 1", "x <= -1"], step)


def awkward_names():
    """Each is a keyword of Lean's, or a name that the export uses itself."""
    text = "fun + K + h1 + λ + SoS + v + a[3] + u"
    claim = f"({text})**2 + 1 > 0"
    return certificate(claim, ["2 > 1"], combine(claim, times(1, square=text), times(1, "2 > 1")))


def dense(side, rank=None):
    """One Gram matrix, large enough that it is not decomposed exactly."""
    factor = np.random.default_rng(side).integers(-9, 10, (side, rank or side + 2))
    basis = tuple(Poly.var("x") ** n / (1 + n % 2) for n in range(side))
    square = Square(basis, fmpq_mat((factor @ factor.T).tolist()) / 7)
    claim = Relation(square.expand())
    step = Combine(claim, (Term(square=square),))
    return Certificate.checked(Inequality(Statement((claim,)), (step,)))


def every_rule():
    pairs = [(">=", ">"), (">", ">"), ("==", ">"), ("==", "!="), ("!=", "!="), ("!=", ">")]
    plain = [am_gm(), nonzero(), cases(), infeasible(), awkward_names(), dense(13)]
    return plain + [cancelled(*pair) for pair in pairs]
