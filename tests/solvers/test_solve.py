"""Every solver answers the same problems alike, and every failure is a status."""

import math
import os
import signal
import threading
import time
from functools import partial

import numpy as np
import pytest
from scipy import sparse

import sosproof as sos
from benchmarks.problems import dense_quartic
from sosproof.kernel.errors import InputError
from sosproof.kernel.poly import Poly
from sosproof.search.relaxations.ansatz import ansatz
from sosproof.search.relaxations.relaxation import Relaxation
from sosproof.solvers import backends
from sosproof.solvers.isolated import solve_isolated
from sosproof.solvers.modelling import solve_cvxpy
from sosproof.solvers.schur.dualise import dualise
from sosproof.solvers.sdp import SDP, Answer, Cone, triangle
from sosproof.solvers.sdpa import sdpa_text, write_sdpa
from sosproof.solvers.solve import default_solvers, solve, solver_name

SOLVERS = ["CLARABEL", "SCS", "SCHUR"]


def problem(cone, rows, b, c):
    matrix = np.array(rows, float).reshape(len(b), cone.size)
    return SDP(cone, sparse.csr_array(matrix), np.array(b, float), np.array(c, float))


def planted(cone, count, seed, density=0.5):
    """A random problem built around a complementary pair, and its optimal value."""
    rng = np.random.default_rng(seed)
    primal, dual = [], []
    for side in cone.psd:
        basis = np.linalg.qr(rng.normal(size=(side, side)))[0]
        left, right = basis[:, : side // 2], basis[:, side // 2 :]
        primal.append(left @ left.T)
        dual.append(right @ right.T)
    active = rng.integers(2, size=cone.nonneg)
    x = cone.pack(rng.normal(size=cone.free), active, primal)
    s = cone.pack(np.zeros(cone.free), 1 - active, dual) * cone.multiplicity
    matrix = rng.normal(size=(count, cone.size)) * (rng.random((count, cone.size)) < density)
    c = s + matrix.T @ rng.normal(size=count)
    return problem(cone, matrix, matrix @ x, c), c @ x


def least_eigenvalue(matrix):
    """Maximise t subject to X + tI = matrix."""
    side = len(matrix)
    cone = Cone(1, 0, (side,))
    rows = sparse.hstack([np.eye(side)[triangle(side)][:, None], sparse.eye_array(cone.size - 1)])
    return SDP(cone, rows, matrix[triangle(side)], -np.eye(1, cone.size)[0])


def random_symmetric(side):
    matrix = np.random.default_rng(side).normal(size=(side, side))
    return matrix + matrix.T


def lowest(point):
    return min([*point.nonneg, *(np.linalg.eigvalsh(block)[0] for block in point.psd)])


def assert_optimal(answer, value, tolerance=1e-6):
    sdp = answer.sdp
    assert answer.solved
    assert answer.value == pytest.approx(value, abs=tolerance, rel=tolerance)
    assert answer.dual_value == pytest.approx(value, abs=tolerance, rel=tolerance)
    np.testing.assert_allclose(sdp.A @ answer.x, sdp.b, atol=10 * tolerance)
    np.testing.assert_allclose(answer.slack.free, 0, atol=10 * tolerance)
    assert min(lowest(answer.primal), lowest(answer.slack)) > -10 * tolerance


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("seed", range(4))
def test_planted_optimum_is_found(solver, seed):
    sdp, value = planted(Cone(seed, 3, (4, 1, 6, 4)), 18, seed)
    assert_optimal(solve(sdp, solver), value)


@pytest.mark.parametrize("density", [0.01, 0.5])
def test_schur_on_a_large_block_with_sparse_or_dense_rows(density):
    sdp, value = planted(Cone(0, 0, (32,)), 60, 0, density)
    answer = solve(sdp)
    assert answer.solver == "SCHUR"
    assert_optimal(answer, value)


def test_schur_swaps_primal_and_dual_when_few_entries_are_open():
    matrix = random_symmetric(30)
    sdp = least_eigenvalue(matrix)
    assert_optimal(solve(sdp, "SCHUR"), -np.linalg.eigvalsh(matrix)[0])
    fixed = SDP(Cone(psd=(30,)), sdp.A.tocsr()[:, 1:], sdp.b, sdp.c[1:])
    assert len(dualise(fixed).sdp.b) == 0
    ray = solve(fixed, "SCHUR")
    assert ray.status == "infeasible"
    assert ray.dual_value > 0
    assert lowest(ray.slack) > -1e-7 * ray.dual_value


def test_schur_is_accurate_with_no_strict_interior():
    # The only Gram matrix of (x² − 1)² in the basis (1, x, x²) has rank one.
    rows = [[1, 0, 0, 0, 0, 0], [0, 2, 0, 0, 0, 0], [0, 0, 2, 1, 0, 0], [0, 0, 0, 0, 2, 0]]
    sdp = problem(Cone(psd=(3,)), [*rows, [0, 0, 0, 0, 0, 1]], [1, 0, -2, 0, 1], [0] * 6)
    answer = solve(sdp, tolerance=1e-12)
    assert answer.status == "optimal"
    np.testing.assert_allclose(answer.primal.psd[0], np.outer([1, 0, -1], [1, 0, -1]), atol=1e-10)


@pytest.mark.parametrize("solver", SOLVERS)
def test_dependent_rows_and_free_columns(solver):
    sdp, value = planted(Cone(2, 2, (4,)), 6, 1)
    matrix = sdp.A.toarray()
    matrix = np.vstack([matrix, matrix[0] - 2 * matrix[3], 0 * matrix[0]])
    b = [*sdp.b, sdp.b[0] - 2 * sdp.b[3], 0]
    wider = problem(Cone(3, 2, (4,)), np.c_[matrix[:, 0], matrix], b, [sdp.c[0], *sdp.c])
    assert_optimal(solve(wider, solver), value)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    "sdp",
    [
        problem(Cone(psd=(2,)), np.eye(3), [1, 2, 1], [0, 0, 0]),
        problem(Cone(1, 1), [[1, 1], [2, 2]], [1, 3], [0, 0]),
        problem(Cone(), [], [1], []),
    ],
)
def test_infeasible_comes_with_a_ray(solver, sdp):
    answer = solve(sdp, solver)
    assert (answer.status, answer.x) == ("infeasible", None)
    assert answer.dual_value > 0
    assert not sdp.cone.size or lowest(answer.slack) > -1e-6 * answer.dual_value


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    "sdp",
    [
        problem(Cone(psd=(2,)), [1, 0, -1], [0], [0, -1, 0]),
        problem(Cone(2, 1), [1, 1, 1], [1], [1, 0, 0]),
        problem(Cone(0, 1), [], [], [-1]),
    ],
)
def test_unbounded_comes_with_a_ray(solver, sdp):
    answer = solve(sdp, solver)
    assert answer.status == "unbounded"
    assert answer.value < 0
    np.testing.assert_allclose(sdp.A @ answer.x / answer.value, 0, atol=1e-6)


def test_the_empty_problem_is_solved():
    assert solve(problem(Cone(), [], [], [])).value == 0


def test_cvxpy_gives_the_same_primal_and_dual():
    sdp, value = planted(Cone(2, 3, (4, 3)), 10, 0)
    assert_optimal(solve_cvxpy(sdp, "CLARABEL", math.inf, 1e-8), value)


@pytest.mark.parametrize(("name", "cause"), [("nonesuch", "installed"), ("SCIPY", "semidefinite")])
def test_an_unusable_solver_is_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        solve(least_eigenvalue(np.eye(2)), name)


def mosek_refusal():
    pytest.importorskip("mosek")
    try:
        solver_name("mosek")
    except InputError as error:
        return str(error)
    return None


def test_mosek_without_a_licence_says_so():
    if (message := mosek_refusal()) is None:
        pytest.skip("MOSEK has a licence")
    assert "licence" in message
    program = sos.SOSProgram()
    program.require_sos("x**2")
    for search in (partial(sos.prove, "x**2 >= 0"), partial(sos.minimize, "x**2"), program.solve):
        with pytest.raises(InputError, match="licence"):
            search(solver="MOSEK")
    # With the check left out, the model and its options reach MOSEK's own optimiser.
    answer = backends.run(least_eigenvalue(np.eye(3)), "MOSEK", time.monotonic() + 60, 1e-8)
    assert answer.status == "failed"
    assert "license" in answer.detail.lower()


@pytest.mark.parametrize("entry", ["prove", "minimize", "program"])
def test_a_cvxpy_solver_serves_every_search(entry):
    """MOSEK takes the same route as CVXOPT, which needs no licence."""
    pytest.importorskip("cvxopt")
    if entry == "prove":
        assert sos.prove("x**4 + y**4 + 1 >= x*y + x/3", solver="CVXOPT").status == "proved"
    elif entry == "minimize":
        assert sos.minimize("x**2 + x*y + y**2 + x + 9", solver="CVXOPT").status == "exact"
    else:
        program = sos.SOSProgram()
        program.maximize(program.scalar("t"))
        program.require_sos("x**4 - x - t")
        assert program.solve(solver="CVXOPT").status == "optimal"


def test_mosek_with_a_licence():
    if mosek_refusal():
        pytest.skip("MOSEK has no licence")
    sdp, value = planted(Cone(2, 3, (4, 3)), 10, 0)
    assert_optimal(solve(sdp, "MOSEK", time_limit=60), value)
    assert sos.minimize("x**2 + x*y + y**2 + x + 9", solver="MOSEK").status == "exact"


def test_a_panic_or_nan_is_a_status_and_the_default_tries_again(monkeypatch):
    class Panic(BaseException):
        pass

    def panic(*_):
        raise Panic("index out of bounds")

    def nan(sdp, *_):
        return Answer(sdp, "optimal", sdp.c * np.nan, sdp.b)

    sdp = least_eigenvalue(np.eye(2))
    for broken in (panic, nan):
        monkeypatch.setitem(backends.DIRECT, "CLARABEL", broken)
        assert solve(sdp, "CLARABEL").status == "failed"
        assert_optimal(solve(sdp), -1)
    assert solve(least_eigenvalue(np.full((2, 2), np.inf))).status == "failed"


def test_the_default_follows_the_shape():
    assert default_solvers(least_eigenvalue(np.eye(5)))[0] == "CLARABEL"
    assert default_solvers(least_eigenvalue(np.eye(200))) == ["SCHUR"]


def test_scs_goes_first_only_where_any_optimum_will_do(monkeypatch):
    tried = []

    def run(sdp, name, *options, **named):
        tried.append(name)
        return backends.run(sdp, name, *options, **named)

    monkeypatch.setattr("sosproof.solvers.solve.run", run)
    identity = ansatz(dense_quartic(9, 0), (), 4, parts=[Poly.of(-1)])
    sdp = Relaxation([identity], [-1.0]).sdp
    central, quick = solve(sdp), solve(sdp, central=False)
    assert tried[:2] == ["SCHUR", "SCS"]
    assert quick.value == pytest.approx(central.value, rel=1e-6)


def test_a_child_process_gives_the_same_answer():
    sdp, value = planted(Cone(1, 2, (4,)), 6, 0)
    assert_optimal(solve_isolated(sdp, "CLARABEL", math.inf, 1e-8), value)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_time_limit_ends_a_solve(solver):
    assert solve(least_eigenvalue(random_symmetric(120)), solver, 1e-3).status == "time_limit"


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_solve():
    sdp = least_eigenvalue(random_symmetric(120))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            timer.start()
            solve(sdp, "CLARABEL")
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)


def test_an_sdpa_file_holds_the_same_problem(tmp_path):
    sdp, value = planted(Cone(2, 3, (4, 3)), 10, 0)
    write_sdpa(sdp, tmp_path / "problem.dat-s")
    count, _, sides, b, *entries = map(str.split, (tmp_path / "problem.dat-s").open())
    assert sides == ["4", "3", "-7"]
    cone = Cone(psd=tuple(abs(int(side)) for side in sides))
    rows = np.zeros((int(count[0]) + 1, cone.size))
    for matrix, *place, entry in entries:
        rows[int(matrix), cone.index(*(int(k) - 1 for k in place))] = float(entry)
    rows *= cone.multiplicity
    assert solve(problem(cone, rows[1:], b, -rows[0])).value == pytest.approx(value, rel=1e-6)
    assert (
        sdpa_text(problem(Cone(0, 1), [2], [3], [1]))
        == "1\n1\n-1\n3.0\n0 1 1 1 -1.0\n1 1 1 1 2.0\n"
    )
