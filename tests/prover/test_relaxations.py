"""The builder, its reductions of size, and exact rounding."""

import math

import numpy as np
import pytest
from flint import fmpq

from sosproof.algebra.convert import to_poly, to_statement
from sosproof.kernel.proof import Checker
from sosproof.kernel.statement import Relation
from sosproof.search.exact.facial import solve_exactly
from sosproof.search.exact.lattice import Flag, cuts
from sosproof.search.problem import Known
from sosproof.search.race import race, run
from sosproof.search.relaxations.ansatz import ansatz
from sosproof.search.relaxations.identity import Identity
from sosproof.search.relaxations.relaxation import Relaxation
from sosproof.search.relaxations.sparsity import cliques
from sosproof.search.relaxations.symmetry import Symmetry


def premises(*formulas):
    return [Known.assumed(h) for h in to_statement(None, formulas).hypotheses]


def solved(identity):
    relaxation = Relaxation([identity])
    fact = Checker()(solve_exactly(relaxation).exact.proofs[0])
    assert fact.relation == Relation(identity.target)
    return relaxation.sdp


def test_newton_polytope_leaves_motzkin_four_monomials():
    identity = ansatz(to_poly("x^4*y^2 + x^2*y^4 - 3*x^2*y^2 + 1"), (), 6)
    basis = {"".join(m) for block in identity.blocks for m in block.basis}
    assert basis == {"", "xy", "xxy", "xyy"}
    assert Relaxation([identity]).impossible


def test_sign_symmetry_splits_the_gram_matrix():
    sdp = solved(ansatz(to_poly("x^4 + y^4 + 1 - x^2*y^2 - x^2"), (), 4))
    assert (sdp.cone.psd, sdp.cone.nonneg) == ((3,), 3)


@pytest.mark.parametrize(
    ("target", "order"),
    [("a^3 + b^3 + c^3 - 3*a*b*c", 6), ("a^3 + b^3 + c^3 - a^2*b - b^2*c - c^2*a", 3)],
)
def test_permutation_symmetry_shrinks_the_sdp_and_lifts(target, order):
    target, known = to_poly(target), premises("a >= 0", "b >= 0", "c >= 0")
    symmetry = Symmetry.of(target, known)
    assert len(symmetry.elements) == order
    full = solved(ansatz(target, known, 3, products=3))
    small = solved(ansatz(target, known, 3, products=3, symmetry=symmetry))
    assert len(small.b) < len(full.b) / 2
    assert len(small.cone.psd) == 1


def test_a_hypothesis_can_break_a_symmetry():
    assert Symmetry.of(to_poly("a^2 + b^2"), premises("a >= 0")) is None


@pytest.mark.parametrize(("sparsity", "side"), [("correlative", 6), ("term", 3)])
def test_sparsity_keeps_blocks_small(sparsity, side):
    chain = to_poly(" + ".join(f"(x{i + 1} - x{i}^2)^2 + (1 - x{i})^2" for i in range(12)) + " + 1")
    assert max(solved(ansatz(chain, (), 4, sparsity=sparsity)).cone.psd) <= side


def test_cliques_cover_a_cycle():
    edges = [(n, (n + 1) % 7) for n in range(7)]
    found = cliques(range(7), edges)
    assert [len(clique) for clique in found] == [3] * 5
    assert all(any({*edge} <= {*clique} for clique in found) for edge in edges)


def test_unknowns_are_rounded_with_the_squares():
    # x² + u·x + 1 ≥ 0 and 3u = 2.
    square = ansatz(to_poly("x^2 + 1"), (), 2, parts=[to_poly("x")])
    pin = Identity(to_poly("-2"), (to_poly("3"),))
    exact = solve_exactly(Relaxation([square, pin])).exact
    assert exact.unknowns == [fmpq(2, 3)]
    assert Checker()(exact.proofs[0]).relation == Relation(to_poly("x^2 + 2/3*x + 1"))


@pytest.mark.parametrize(
    "target",
    [
        "(3*x^2 - 7*x*y + 5)^2 + (2*y^2 + 9*x - 4)^2",
        "(x^2 - 2)^2 + (x*y - 1)^2",
        "(x - y)^4 + (x - 3/7)^6",
    ],
)
def test_singular_gram_matrices_are_rounded_on_their_face(target):
    target = to_poly(target)
    assert solved(ansatz(target, (), target.degree())).cone.psd


def test_the_face_of_an_irrational_zero_excludes_its_conjugate():
    zero = 2 ** (np.arange(4) / 2)  # 1, x, x², x³ at x = √2
    flag = Flag.of(np.eye(4) - (1 - 1e-14) * np.outer(zero, zero) / (zero @ zero))
    vectors = flag.above(next(cuts([flag])))
    assert len(vectors) == 2
    assert np.allclose(vectors @ (zero * [1, -1, 1, -1]), 0)


def test_a_race_does_the_cheap_work_first():
    order = []

    def entrant(name, costs, result):
        for cost in costs:
            yield cost
            order.append(name)
        return result

    entrants = [(1, entrant("slow", [5], "slow")), (1, entrant("quick", [1, 1, 9], "quick"))]
    assert run(race([*entrants, (4, entrant("held", [1], None))]), math.inf) == "slow"
    assert order == ["quick", "quick", "held", "slow"]
