"""Every command, and the pytest route, beside the script that a user would otherwise write.

Each figure is the wall time of a whole process: start-up, imports, reading the file, the work and
our exact check. A run of under a second is repeated, and the best of three is kept. The note gives
each side's peak memory, which is that of its largest process. Inputs are drawn from the seed.
No peer but `triples` proves anything. The cvxpy peers are those of the areas `hyper` and
`completion`, and load a little of sosproof with them.
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np

from benchmarks import regression_peers, workloads
from benchmarks.harness import Options, Row
from benchmarks.processes import Finished, measure

ROOT = Path(__file__).parents[1]
PAST_A_LIMIT = ("x**(10**9)", "(x+y+z+w+1)**5000", "9**9**9**9", "(" * 5000 + "x" + ")" * 5000)


def _python(code: str) -> list[str]:
    return [sys.executable, "-W", "ignore", "-c", code]


def _sosproof(words: str, *more: str) -> list[str]:
    return [sys.executable, "-m", "sosproof", *words.split(), *more]


_PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
_TRIPLES = """
import json, sympy, triples
def prove(line):
    entry = json.loads(line)
    goal, *given = (sympy.sympify(f.split(">=")[0]) for f in [entry["goal"], *entry["assume"]])
    assert triples.sum_of_squares(goal, given) is not None
"""
_GAPS = "import pandas; T = pandas.read_csv('t.csv'); X, y = T.drop(columns='y').values, T['y']\n"
_PEERS = {
    "import sympy": _python("import sympy"),
    "triples": _python(f"{_TRIPLES}for line in open('t.jsonl'): prove(line)"),
    "pytest with triples": [*_PYTEST, "test_peer.py"],
    "cvxpy + SCS, moments": _python(
        "import numpy; from benchmarks.hyper import sdp_value\n"
        "sdp_value(numpy.loadtxt('t.csv', delimiter=',', skiprows=1))"
    ),
    "R lmrob": [
        "Rscript",
        "-e",
        "print(coef(robustbase::lmrob(y ~ ., read.csv('t.csv', colClasses = 'numeric'))))",
    ],
    "scikit-learn Huber": _python(
        "import pandas; from sklearn.linear_model import HuberRegressor\n"
        "T = pandas.read_parquet('t.parquet'); HuberRegressor().fit(T.drop(columns='y'), T['y'])"
    ),
    "cvxpy + SCS, nuclear norm": _python(
        f"{_GAPS}from benchmarks.completion_peers import cvxpy_optimum\n"
        "cvxpy_optimum(X, 0.05, 'SCS', eps=1e-4)"
    ),
    "KNNImputer": _python(
        f"{_GAPS}from sklearn.impute import KNNImputer\n"
        "pandas.DataFrame(KNNImputer().fit_transform(X)).to_csv('filled.csv')"
    ),
    "KNNImputer, PCA at the true rank": _python(
        f"{_GAPS}from sklearn import decomposition, impute, linear_model, pipeline\n"
        "steps = impute.KNNImputer(), decomposition.PCA(5), linear_model.LinearRegression()\n"
        "pipeline.make_pipeline(*steps).fit(X, y).predict(X)"
    ),
}


@dataclass(frozen=True)
class Bench:
    """A folder for the inputs, and the peers that cannot run here."""

    folder: Path
    missing: frozenset[str]

    def run(self, command: list[str], **options) -> Finished:
        return measure(command, self.folder, environment={"PYTHONPATH": str(ROOT)}, **options)

    def best(self, command: list[str]) -> Finished:
        runs = [self.run(command)]
        if runs[0].code:
            raise RuntimeError(f"{' '.join(command)} failed:\n{runs[0].output}")
        runs += [self.run(command) for _ in range(2 * (runs[0].seconds < 1))]
        return min(runs, key=lambda finished: finished.seconds)

    def row(self, case: str, command: list[str], peer: str = "") -> Row:
        ours = self.best(command)
        note = f"{ours.megabytes:.0f} MB"
        if not peer or peer in self.missing:
            return Row(case, ours.seconds, note=note + f"; {peer} is not installed" * bool(peer))
        theirs = self.best(_PEERS[peer])
        note += f" against {theirs.megabytes:.0f} MB"
        return Row(case, ours.seconds, "s", peer, theirs.seconds, note)

    def table(self, X: np.ndarray, y: np.ndarray | None = None) -> str:
        """Write t.csv, and give its size in words."""
        names = [f"x{n}" for n in range(X.shape[1])] + ["y"] * (y is not None)
        values = X if y is None else np.column_stack([X, y])
        np.savetxt(self.folder / "t.csv", values, "%.7g", ",", header=",".join(names), comments="")
        return f"{len(X):,} × {X.shape[1]:,}"

    def statements(self, entries: list[dict]) -> None:
        (self.folder / "t.jsonl").write_text("\n".join(map(json.dumps, entries)))


def run(options: Options) -> Iterator[Row]:
    missing = set() if find_spec("triples") else {"triples", "pytest with triples"}
    missing |= set() if "lmrob" in regression_peers.installed() else {"R lmrob"}
    with tempfile.TemporaryDirectory() as name:
        bench = Bench(Path(name), frozenset(missing))
        for rows in (_proofs, _moments, _regression, _completion, _refusals):
            yield from rows(bench, options)
        yield bench.row("demo", _sosproof("demo"))


def _quartic(rng: np.random.Generator, variables: int) -> dict:
    """A sum of more random squares than monomials, which each prover has to expand and find."""
    letters = [f"x{n}" for n in range(variables)]
    monomials = ["*".join(pair) for pair in combinations_with_replacement(letters, 2)]
    factor = rng.integers(-3, 4, (len(monomials), len(monomials) + 2))
    gram = factor @ factor.T
    terms = (f"{c}*{monomials[i]}*{monomials[j]}" for (i, j), c in np.ndenumerate(gram))
    return {"goal": " + ".join(terms) + " >= 0", "assume": []}


def _schur(rng: np.random.Generator) -> dict:
    """Schur's inequality in scaled variables. It is tight, and needs its hypotheses."""
    a, b, c = (f"({k}*{name})" for k, name in zip(rng.integers(1, 4, 3), "abc", strict=True))
    goal = f"{a}*({a}-{b})*({a}-{c}) + {b}*({b}-{a})*({b}-{c}) + {c}*({c}-{a})*({c}-{b}) >= 0"
    return {"goal": goal, "assume": [f"{name} >= 0" for name in "abc"]}


def _proofs(bench: Bench, options: Options) -> Iterator[Row]:
    rng = np.random.default_rng(800 + options.seed)
    yield bench.row("import sosproof", _python("import sosproof"), "import sympy")
    for size, entry in (("3 variables", _schur(rng)), ("6 variables", _quartic(rng, 6))):
        bench.statements([entry])
        assume = [word for formula in entry["assume"] for word in ("--assume", formula)]
        prove = _sosproof("prove --out c.json", entry["goal"], *assume)
        yield bench.row(f"prove, {size}", prove, "triples")
        yield bench.row(f"check, {size}", _sosproof("check c.json"), "import sympy")
    for form in ("latex", "lean"):
        yield bench.row(f"export to {form}, 6 variables", _sosproof(f"export c.json --to {form}"))
    bench.statements([_schur(rng) if n % 2 else _quartic(rng, 3) for n in range(40)])
    yield bench.row("prove, 40 statements in JSON Lines", _sosproof("prove t.jsonl"), "triples")
    ours = """
import json
from sosproof.testing import assert_proved
def prove(line):
    entry = json.loads(line)
    assert_proved(entry["goal"], entry["assume"])
"""
    tests = "import pytest\ntest = pytest.mark.parametrize('line', list(open('t.jsonl')))(prove)"
    (bench.folder / "test_ours.py").write_text(ours + tests)
    (bench.folder / "test_peer.py").write_text(_TRIPLES + tests)
    yield bench.row("pytest, the same 40", [*_PYTEST, "test_ours.py"], "pytest with triples")
    shutil.copytree(ROOT / "proofs", bench.folder / "proofs")
    yield bench.row("check proofs", _sosproof("check proofs"))
    yield bench.row("pytest proofs", [*_PYTEST, "proofs"])


def _moments(bench: Bench, options: Options) -> Iterator[Row]:
    for n, d in ((200, 4), (18_000, 30)):
        size = bench.table(workloads.sample(n, d, "gaussian", 800 + options.seed))
        hyper = _sosproof("hyper t.csv --out c.json")
        yield bench.row(f"hyper, {size}", hyper, "cvxpy + SCS, moments")
        yield bench.row(f"check --data, {size}", _sosproof("check c.json --data t.csv"))


def _regression(bench: Bench, options: Options) -> Iterator[Row]:
    def problem(n: int, d: int) -> workloads.Regression:
        return workloads.regression(n, d, 0.1, "cluster", 4, 2, 800 + options.seed)

    for n, d in ((100, 3), (10_000, 10), (100_000, 10)):
        size = bench.table(*problem(n, d)[:2])
        for job, flags in (("fit", "--no-guarantee"), ("fit and guarantee", "")):
            regress = _sosproof(f"regress t.csv --target y {flags}")
            yield bench.row(f"regress, {job}, {size}", regress, "R lmrob")
    if find_spec("pyarrow") and find_spec("pandas"):
        import pandas

        X, y, *_ = problem(1_000_000, 10)
        frame = pandas.DataFrame(X).add_prefix("x").assign(y=y)
        frame.to_parquet(bench.folder / "t.parquet", row_group_size=100_000)
        regress = _sosproof("regress t.parquet --target y --no-guarantee")
        yield bench.row("regress, fit, 1,000,000 × 10 in Parquet", regress, "scikit-learn Huber")
        yield _interrupted(bench, "regress t.parquet --target y --out never.json")


def _completion(bench: Bench, options: Options) -> Iterator[Row]:
    for m, n, p, peer in (
        (80, 40, 0.4, "cvxpy + SCS, nuclear norm"),
        (1000, 500, 0.1, "KNNImputer"),
    ):
        found = workloads.completion(m, n, 5, p, 0.05, "corner", 800 + options.seed)
        size = bench.table(found.observed, found.y)
        complete = _sosproof("complete t.csv --drop y --delta 0.05 --out filled.csv")
        yield bench.row(f"complete, {size}", complete, peer)
        pcr = _sosproof("pcr t.csv --target y")
        yield bench.row(f"pcr, {size}", pcr, "KNNImputer, PCA at the true rank")
    yield _interrupted(bench, "complete t.csv --tol 1e-7 --out never.csv")


def _interrupted(bench: Bench, words: str) -> Row:
    before = {*bench.folder.iterdir()}
    stopped = bench.run(_sosproof(words), interrupt=1.5)
    code = stopped.code if stopped.code >= 0 else 128 - stopped.code  # as a shell reports it
    note = f"exit {code}, {len({*bench.folder.iterdir()} - before)} files left"
    return Row(f"Ctrl-C after 1.5 s of {words.split()[0]}", stopped.seconds, note=note)


def _refusals(bench: Bench, options: Options) -> Iterator[Row]:
    commands = [_sosproof("prove", f"{formula} >= 0") for formula in PAST_A_LIMIT]
    runs = [bench.run(command, limits={"RLIMIT_AS": 4 * 2**30}) for command in commands]
    note = (
        f"exits {', '.join(str(run.code) for run in runs)}; {max(r.megabytes for r in runs):.0f} MB"
    )
    slowest = max(run.seconds for run in runs)
    yield Row("the slowest of 4 refusals past a limit, under a 4 GB cap", slowest, note=note)
