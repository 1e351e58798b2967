"""Proof scripts: replaying them, running them, and what the pytest plugin costs.

Each figure is the least wall time of a few runs. `sosproof check` and pytest are whole processes,
and the other rows are timed after the imports. A script's time counts its search and the kernel's
check. The peer proves nothing for every N: it solves one small N, in floats.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.harness import Options, Row, timed
from sosproof import hypercontractivity
from sosproof.logic import E, ProofError, Script
from sosproof.logic.stored import run_script

PROOFS = Path(__file__).parents[1] / "proofs"
_PEER = "SumOfSquares + CVXOPT"


def run(options: Options) -> Iterator[Row]:
    """The rows of this area."""
    scripts = sorted(PROOFS.glob("*.py"))
    seconds = _process(PROOFS.parent, "sosproof", "check", "proofs")
    yield Row("sosproof check proofs, whole process", seconds, note=f"{len(scripts)} scripts")
    for path in scripts:
        script, seconds = timed(partial(run_script, path), repeat=2)
        note = f"{len(script.theorems)} theorem(s), searched and checked"
        yield Row(f"run proofs/{path.name}", seconds, note=note)
    yield _mutant()
    for rows in (400, 4_000, 40_000):
        yield _on_data(rows, options.seed)
    for rows in (2, 4):
        yield _cauchy_schwarz(rows)
    yield _plugin()


def _process(folder: Path | str, *arguments: str) -> float:
    command = [sys.executable, "-m", *arguments]
    job = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
    return timed(job, repeat=5)[1]


def _mutant() -> Row:
    source = (PROOFS / "robust_regression.py").read_text("utf-8").replace("K = 11", "K = 10")

    def counterexample() -> object:
        try:
            exec(source, {})
        except ProofError as error:
            return error.counterexample
        return None

    found, seconds = timed(counterexample, repeat=2)
    note = "with a counterexample" if found else "NO counterexample"
    return Row("reject the lecture's script with K = 10", seconds, note=note)


def _on_data(rows: int, seed: int) -> Row:
    random = np.random.default_rng(seed)
    x_star, w_star = random.choice([-1.0, 1.0], (rows, 2)), np.array([1.0, -2.0])
    y_star = x_star @ w_star + random.uniform(-1, 1, rows)
    a_star = np.arange(rows) >= rows // 400
    values = {"x_star": x_star, "y_star": y_star, "w_star": w_star, "a_star": a_star}
    values |= {"x": x_star, "y": np.where(a_star, y_star, 100.0)}
    (theorem,) = run_script(PROOFS / "robust_regression.py").theorems.values()
    _, seconds = timed(
        lambda: theorem.instantiate(
            **values, gamma="1/400", C=1.7, sigma=0.7, certificates=hypercontractivity(x_star)
        )
    )
    return Row(f"the lecture's theorem on data, N = {rows:,}, d = 2", seconds)


def _cauchy_schwarz(rows: int) -> Row:
    def ours() -> None:
        S = Script()
        f, g = S.variables("f[i] g[i]")
        S.theorem("Cauchy–Schwarz", E(f * g) ** 2 <= E(f**2) * E(g**2), degree=4)

    case, seconds = "Cauchy–Schwarz by search, for every N", timed(ours, repeat=3)[1]
    if find_spec("SumOfSquares") is None:
        return Row(case, seconds, note="SumOfSquares is not installed")
    import sympy
    from SumOfSquares import SOSProblem

    f, g = (sympy.Matrix(sympy.symbols(f"{name}:{rows}")) for name in "fg")

    def peer() -> None:
        problem = SOSProblem()
        problem.add_sos_constraint(sympy.expand(f.dot(f) * g.dot(g) - f.dot(g) ** 2), [*f, *g])
        problem.solve(solver="cvxopt", primals=None)

    return Row(
        case, seconds, "s", _PEER, timed(peer, 2)[1], f"the peer takes N = {rows}, in floats"
    )


def _plugin() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        for n in range(50):
            Path(folder, f"test_{n}.py").write_text("def test_sum():\n    assert 1 + 1 == 2\n")
        ours = _process(folder, "pytest", "-p", "sosproof.pytest_plugin")
        without = _process(folder, "pytest", "-p", "no:sosproof.pytest_plugin")
    return Row("pytest on 50 files with no proofs", ours, "s", "without the plugin", without)
