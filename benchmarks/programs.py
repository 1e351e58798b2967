"""SoS programs beside PyPI's SumOfSquares. Both start from the same sympy expression."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import sympy

import sosproof as sos
from benchmarks.harness import Options, Row, timed
from benchmarks.problems import dense_quartic, names
from sosproof.algebra.convert import to_sympy

_PEER = "SumOfSquares + CVXOPT"


def run(options: Options) -> Iterator[Row]:
    """The largest t for which a dense quartic less t is SoS: to build, and to build and solve."""
    _ours(to_sympy(dense_quartic(2, 0))).solve()  # imports are not timed, for either side
    if has_peer := find_spec("SumOfSquares") is not None:
        _theirs(to_sympy(dense_quartic(2, 0)), 2).solve(solver="cvxopt")
    for count in (3, 6, 10):
        quartic = to_sympy(dense_quartic(count, options.seed))
        _, building = timed(lambda quartic=quartic: _ours(quartic).to_sdp(), repeat=3)
        solution, whole = timed(lambda quartic=quartic: _ours(quartic).solve(), repeat=2)
        note = f"{solution.status}, proved {float(solution.value):.8g}"
        peer_building = peer_whole = None
        if has_peer:
            problem, peer_building = timed(partial(_theirs, quartic, count))
            peer_whole = peer_building + timed(partial(problem.solve, solver="cvxopt"))[1]
            note += f"; the peer's float is {problem.value:.8g}"
        else:
            note += "; SumOfSquares is not installed"
        case = f"{count} variables, degree 4"
        yield Row(f"build, {case}", building, "s", _PEER, peer_building, "ours includes the SDP")
        yield Row(f"build and solve, {case}", whole, "s", _PEER, peer_whole, note)


def _ours(quartic: sympy.Expr) -> sos.SOSProgram:
    program = sos.SOSProgram()
    t = program.scalar("t")
    program.require_sos(quartic - t)
    program.maximize(t)
    return program


def _theirs(quartic: sympy.Expr, count: int) -> object:
    from SumOfSquares import SOSProblem

    problem, t = SOSProblem(), sympy.Symbol("t")
    problem.add_sos_constraint(quartic - t, sympy.symbols(names(count)))
    problem.set_objective("max", problem[t])
    return problem
