"""The block-arrow solver against dense linear algebra and a general solver."""

import numpy as np
import pytest

from sosproof.programs.rows.forms import products
from sosproof.solvers.arrow.general import answers
from sosproof.solvers.arrow.method import iterates
from sosproof.solvers.arrow.newton import NewtonSystem
from sosproof.solvers.arrow.problem import ArrowSDP, Blocks, Group, Terms

TABLE, LENGTH = products(2, 1, 1), 6


def random_problem(seed, counts=(3, 2)):
    """0 ⪯ Mᵢ ⪯ cᵢ·M and Σ Mᵢ ⪰ M, with a cost that is positive on every moment matrix."""
    rng = np.random.default_rng(seed)
    starts = LENGTH * np.cumsum((1, *counts))
    groups = [Group(int(start), n, LENGTH) for start, n in zip(starts, counts, strict=False)]
    top, both = Group(LENGTH, 1, 0), np.arange(2 * LENGTH).reshape(2, LENGTH)
    blocks, linked = [], [Terms(top, both[:1], -np.ones((1, 1)))]
    for group in groups:
        ones, scales = np.ones((group.count, 1)), np.ones((group.count, 3))
        own = Terms(group, both[1:], ones)
        rest = Terms(group, both, np.hstack([rng.uniform(1, 2, ones.shape), -ones]))
        blocks += [Blocks(TABLE, (terms,), False, scales) for terms in (own, rest)]
        linked.append(own)
    blocks.append(Blocks(TABLE, tuple(linked), True, np.ones((1, 3))))
    roots = rng.normal(size=(1 + sum(counts), 3, 3))
    cost = np.concatenate([np.bincount(TABLE.ravel(), (r @ r.T).ravel()) for r in roots])
    return ArrowSDP(LENGTH, (top, *groups), cost, tuple(blocks))


def random_scalings(problem, rng):
    roots = [rng.normal(size=(blocks.count, 3, 3)) for blocks in problem.blocks]
    return [root @ root.mT + np.eye(3) for root in roots]


def test_adjoint_is_the_transpose_of_apply():
    problem, rng = random_problem(0), np.random.default_rng(0)
    y, grams = rng.normal(size=len(problem.cost)), random_scalings(problem, rng)
    paired = sum(np.vdot(g, block) for g, block in zip(grams, problem.apply(y), strict=True))
    assert problem.adjoint(grams) @ y == pytest.approx(paired)


def test_elimination_solves_the_dense_newton_system():
    problem, rng = random_problem(1), np.random.default_rng(1)
    scalings, right = random_scalings(problem, rng), rng.normal(size=len(problem.cost))
    dense = np.array(
        [
            problem.adjoint([w @ b @ w for w, b in zip(scalings, problem.apply(e), strict=True)])
            for e in np.eye(len(right))
        ]
    )
    system = NewtonSystem(problem)
    system.factor(scalings, check_time=lambda: None)
    expected = np.append(0, np.linalg.solve(dense[1:, 1:], right[1:]))
    assert system.solve(right) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_optimum_agrees_with_clarabel_and_the_grams_prove_it(seed):
    problem = random_problem(seed)
    optimum = next(answers(problem, "CLARABEL")).value
    last = next(it for it in iterates(problem) if abs(it.value - it.bound) < 1e-5)
    assert last.value == pytest.approx(optimum, rel=1e-4)
    assert min(np.linalg.eigvalsh(gram).min() for gram in last.grams) > 0
    missed = problem.cost - problem.adjoint(last.grams)
    assert missed == pytest.approx(last.bound * np.eye(len(missed))[0], abs=1e-8)


def test_bound_diverges_when_the_moments_are_infeasible():
    problem = random_problem(0)
    link = problem.blocks[-1]
    greedy = Terms(link.terms[0].group, link.terms[0].columns, -100 * np.ones((1, 1)))
    blocks = (*problem.blocks[:-1], Blocks(TABLE, (greedy, *link.terms[1:]), True, link.scales))
    impossible = ArrowSDP(LENGTH, problem.groups, problem.cost, blocks)
    assert any(iterate.bound > 1e6 for iterate in iterates(impossible))


def test_a_past_deadline_gives_no_iterate():
    assert list(iterates(random_problem(0), deadline=0.0)) == []
