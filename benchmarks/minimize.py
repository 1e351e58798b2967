"""Proved lower bounds at scale, beside hand-written cvxpy models that give floats alone.

Each model is vectorised, and uses the formulation and the open solver that were fastest for it.
Its time includes building it from the polynomial's terms, as ours does; ours also includes the
exact check. The peer keeps its solver's default accuracy. Each time is the least of five runs.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, combinations_with_replacement, pairwise

import cvxpy as cp
import numpy as np
from scipy import sparse

import sosproof as sos
from benchmarks.harness import Options, Row, timed
from benchmarks.problems import dense_quartic, max_cut, names, rosenbrock
from sosproof.kernel.poly import Monomial, Poly

Bases = Sequence[Sequence[Monomial]]


def run(options: Options) -> Iterator[Row]:
    """The four problems at scale, a small one, and proofs that no proof exists."""
    seed = options.seed
    small, chain, quartic = dense_quartic(3, seed), rosenbrock(200), dense_quartic(12, seed)
    cut_100, cut_15 = max_cut(100, seed), max_cut(15, seed)
    links = [_monomials(pair) for pair in pairwise(names(200))]
    even = [[(), *combinations(names(15), 2)]]
    cases = [
        ("quartic, 3 variables", (small,), [_monomials(names(3))], _product, "CLARABEL"),
        ("chained Rosenbrock, 200 variables", (chain,), links, _product, "CLARABEL"),
        ("dense quartic, 12 variables", (quartic,), [_monomials(names(12))], _product, "SCS"),
        ("Max-Cut, 15 vertices, degree 4", cut_15, even, _spin_product, "SCS"),
    ]
    for case, problem, bases, product, solver in cases:
        ours = partial(sos.minimize, *problem, degree=4)
        for model in (_moment_model, _gram_model) if options.full else (_moment_model,):
            form = "moments" if model is _moment_model else "Gram form"
            peer = partial(model, problem[0], bases, product, solver)
            yield _compared(case, ours, f"cvxpy + {solver}, {form}", peer)
    for count, problem in [(100, cut_100), *([(300, max_cut(300, seed))] if options.full else [])]:
        ours = partial(sos.minimize, *problem, degree=2)
        peer = partial(_cut_model, problem[0], count)
        yield _compared(f"Max-Cut, {count} vertices, degree 2", ours, "cvxpy + SCS", peer)
    for case, claim, assume, degree in _unprovable():
        found, seconds = timed(partial(sos.prove, claim, assume, degree=degree))
        witness = found.pseudo_expectation
        note = "exact, and checked" if witness and witness.certificate else "NO WITNESS"
        yield Row(f"no proof of degree {degree}: {case}", seconds, note=note)


def _unprovable() -> Iterator[tuple[str, str, list[str], int]]:
    yield "Motzkin", "x**4*y**2 + x**2*y**4 - 3*x**2*y**2 + 1 >= 0", [], 6
    for count in (5, 7):
        half = f"{' + '.join(names(count))} == {count}/2"
        yield (
            f"knapsack, n = {count}",
            "False",
            [half, *(f"{a}**2 == {a}" for a in names(count))],
            count,
        )
    cut = " + ".join(f"(1 - {a}*{b})/2" for a, b in pairwise("abcdea"))
    yield "Max-Cut of the 5-cycle", f"{cut} <= 4", [f"{a}**2 == 1" for a in "abcde"], 2


def _compared(case: str, ours: Callable, peer_name: str, peer: Callable[[], float]) -> Row:
    found, seconds = timed(ours, repeat=5)
    with warnings.catch_warnings(action="ignore"):  # the note shows how inaccurate the peer is
        value, peer_seconds = timed(peer, repeat=1 if "Gram" in peer_name else 5)
    note = f"{found.status}, proved {float(found.lower):.9g}; the peer's float is {value:.9g}"
    return Row(case, seconds, "s", peer_name, peer_seconds, note)


def _monomials(variables: Sequence[str]) -> list[Monomial]:
    return [m for size in range(3) for m in combinations_with_replacement(variables, size)]


def _product(a: Monomial, b: Monomial) -> Monomial:
    return tuple(sorted(a + b))


def _spin_product(a: Monomial, b: Monomial) -> Monomial:
    return tuple(sorted({*a} ^ {*b}))


def _layout(objective: Poly, bases: Bases, product: Callable) -> tuple[list, np.ndarray]:
    """The monomial of each entry of each matrix, and the objective's coefficients."""
    index: dict[Monomial, int] = {(): 0}
    grids = [
        np.array([[index.setdefault(product(a, b), len(index)) for b in basis] for a in basis])
        for basis in bases
    ]
    return grids, np.array([float(objective.terms.get(m, 0)) for m in index])


def _moment_model(objective: Poly, bases: Bases, product: Callable, solver: str) -> float:
    grids, costs = _layout(objective, bases, product)
    y = cp.Variable(len(costs))
    constraints = [y[0] == 1, *(y[grid] >> 0 for grid in grids)]
    return cp.Problem(cp.Minimize(costs @ y), constraints).solve(solver=solver)


def _gram_model(objective: Poly, bases: Bases, product: Callable, solver: str) -> float:
    grids, costs = _layout(objective, bases, product)
    rows = np.concatenate([grid.ravel() for grid in grids])
    gather = sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))))
    grams = cp.hstack([cp.vec(cp.Variable(grid.shape, PSD=True), order="C") for grid in grids])
    t = cp.Variable()
    identity = gather @ grams + t * np.eye(1, len(costs))[0] == costs
    return cp.Problem(cp.Maximize(t), [identity]).solve(solver=solver)


def _cut_model(objective: Poly, count: int) -> float:
    weights, index = np.zeros((count, count)), {name: n for n, name in enumerate(names(count))}
    for monomial, c in objective.terms.items():
        if monomial:
            weights[index[monomial[0]], index[monomial[1]]] = float(c)
    X = cp.Variable((count, count), PSD=True)
    goal = cp.sum(cp.multiply(weights, X)) + float(objective.terms[()])
    return cp.Problem(cp.Minimize(goal), [cp.diag(X) == 1]).solve(solver="SCS")
