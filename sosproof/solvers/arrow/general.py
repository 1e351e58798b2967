"""A block-arrow SDP through any general solver, which sees none of its structure."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from sosproof.clock import seconds_left
from sosproof.solvers.arrow.method import Iterate
from sosproof.solvers.arrow.problem import ArrowSDP
from sosproof.solvers.sdp import SDP, Cone, triangle
from sosproof.solvers.solve import solve

# A general solver ends on the boundary of the cone, where rounding fails. So each Gram matrix is
# asked to exceed a multiple of the identity: first a small one, then, if that will not do, more.
_MARGINS = (1e-6, 1e-4)


def to_sdp(problem: ArrowSDP, margin: float = 0.0, bound: float | None = None) -> SDP:
    """The Gram matrices less margin·I as x, and the negated moments but for the first as y.

    With a `bound`, any Gram matrices that prove exactly that bound will do.
    """
    cone = Cone(psd=tuple(b.side for b in problem.blocks for _ in range(b.count)))
    cells = [
        matrix[(b.length * np.arange(b.count)[:, None] + b.table[triangle(b.side)]).ravel()]
        for b, matrix in zip(problem.blocks, problem.matrices, strict=True)
    ]
    adjoint = (sparse.diags_array(cone.multiplicity) @ sparse.vstack(cells)).T.tocsr()
    cost = problem.cost - margin * problem.adjoint(problem.identities())
    if bound is not None:
        cost[0] -= bound
        return SDP(cone, adjoint, cost, np.zeros(cone.size))
    return SDP(cone, adjoint[1:], cost[1:], adjoint[[0]].toarray()[0])


def negated_bound(problem: ArrowSDP, scale: float) -> SDP:
    """`to_sdp` with the value −scale·(the best bound). A scalar fixed at 1 carries its constant."""
    sdp = to_sdp(problem)
    return SDP(
        Cone(0, 1, sdp.cone.psd),
        sparse.block_diag([[[1.0]], sdp.A], format="csr"),
        np.append(1.0, sdp.b),
        scale * np.append(-problem.cost[0], sdp.c),
    )


def answers(
    problem: ArrowSDP, solver: str, deadline: float = np.inf, enough: float | None = None
) -> Iterator[Iterate]:
    """The named solver's answer for each margin in turn, for as long as it has one.

    When the moments are infeasible every bound has a proof, and that of `enough` is sought.
    """
    for margin in _MARGINS:
        answer = solve(to_sdp(problem, margin), solver, seconds_left(deadline))
        moments = np.eye(1, len(problem.cost))[0]
        if answer.solved and answer.y is not None:
            moments[1:] = -answer.y
        elif answer.status == "unbounded" and enough is not None:
            answer = solve(to_sdp(problem, margin, enough), solver, seconds_left(deadline))
        if not answer.solved:
            return
        ends = np.cumsum([blocks.count for blocks in problem.blocks])
        grams = [
            np.array(answer.primal.psd[end - len(identity) : end]) + margin * identity
            for end, identity in zip(ends, problem.identities(), strict=True)
        ]
        missed = problem.cost - problem.adjoint(grams)
        lowest = min(np.linalg.eigvalsh(block).min() for block in problem.apply(moments))
        yield Iterate(
            moments,
            grams,
            float(problem.cost @ moments),
            float(missed[0]),
            max(0.0, -float(lowest)),
        )
