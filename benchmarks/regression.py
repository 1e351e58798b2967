"""`RobustRegressor` beside lmrob, ltsReg, RLMDetSMM, RANSAC and Huber, in error and in time.

Our fit always faces every attack. To keep the default run short, a slow peer faces only its hardest
attacks from the run's first sweep, which can only flatter it; `--full` gives it the whole sweep.
With other columns, noise or attacks, the peer is the best of lmrob, ltsReg and Huber, the first
two on their three hardest attacks if the noise is Gaussian. Times are medians of wall time, without
R's start-up.
"""

import json
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

import sosproof as sos
from benchmarks import attacks, regression_peers, workloads
from benchmarks.harness import Options, Row, timed
from sosproof.estimators.lts import trimmed_sum

ROWS = 5000
OURS = "sosproof"
AGREED_OUTLIERS = {"hbk": range(1, 11), "starsCYG": (11, 20, 30, 34)}


class Sweep(NamedTuple):
    errors: np.ndarray
    seconds: float  # the median for one fit


def sweep(method: str, problems: Sequence[workloads.Regression], gamma: float) -> Sweep:
    """One method's error on each problem."""
    if method == OURS:
        runs = [timed(partial(sos.RobustRegressor(gamma).fit, p.X, p.y)) for p in problems]
        fits = [(np.append(model.intercept_, model.coef_), time) for model, time in runs]
    else:
        fits = regression_peers.fit_all(method, [(p.X, p.y) for p in problems])
    errors = [p.error(b[1:], b[0]) for p, (b, _) in zip(problems, fits, strict=True)]
    return Sweep(np.array(errors), float(np.median([time for _, time in fits])))


def run(options: Options) -> Iterator[Row]:
    yield from _attacks(options)
    yield from _clean(options)
    yield from _sizes(options)
    yield from _classics(options.data)


def _attacks(options: Options) -> Iterator[Row]:
    peers = regression_peers.installed()
    for gamma in (0.1, 0.2, 0.25):
        hardest: dict[str, np.ndarray] = {}
        for d in (5, 20):
            problems = [
                workloads.regression(ROWS, d, gamma, *attack, seed)
                for seed, attack in enumerate(workloads.attacks(), 10_000 + options.seed)
            ]
            ours = sweep(OURS, problems, gamma)
            for peer in peers:
                faced = _faced(peer, problems, hardest, options.full)
                theirs = sweep(peer, faced, gamma)
                hardest.setdefault(peer, np.argsort(-theirs.errors))
                note = f"the peer faced {len(faced)} of {len(problems)} attacks"
                case = f"worst error, gamma = {gamma}, d = {d}"
                yield Row(case, ours.errors.max(), "σ", peer, theirs.errors.max(), note)
                if gamma == 0.1:
                    yield Row(f"fit {ROWS:,} x {d}", ours.seconds, "s", peer, theirs.seconds)
        if gamma != 0.2 or options.full:
            yield from _other_attacks(options, gamma, peers, hardest)


def _faced(
    peer: str, problems: list[workloads.Regression], hardest: dict[str, np.ndarray], full: bool
) -> list[workloads.Regression]:
    if full or peer in ("RANSAC", "Huber") or (peer != "RLMDetSMM" and peer not in hardest):
        return problems
    if peer == "RLMDetSMM":  # it is an MM-estimate, as lmrob is
        return [problems[i] for i in hardest.get("lmrob", range(4))[:4]]
    return [problems[i] for i in hardest[peer][:3]]


def _other_attacks(
    options: Options, gamma: float, peers: list[str], hardest: dict[str, np.ndarray]
) -> Iterator[Row]:
    """Columns and noise of other laws, and further attacks, against whichever peer does best."""
    standard, further = list(attacks.standard_attacks()), list(attacks.further_attacks())
    groups = {f"{law} columns": (law, "gaussian", standard) for law in list(attacks.LAWS)[1:]}
    groups["heteroscedastic noise"] = "gaussian", "heteroscedastic", standard
    groups["further attacks"] = "gaussian", "gaussian", standard + further
    for name, (law, noise, chosen) in groups.items():
        problems = [
            attacks.attacked(ROWS, 5, gamma, attack, seed, law, noise)
            for seed, attack in enumerate(chosen, 20_000 + options.seed)
        ]
        full = noise != "gaussian"  # other attacks are then the hardest
        worst = {
            peer: sweep(peer, _faced(peer, problems, hardest, full), gamma).errors.max()
            for peer in peers
            if peer in ("lmrob", "ltsReg", "Huber")
        }
        best, errors = min(worst, key=worst.__getitem__), sweep(OURS, problems, gamma).errors
        note = "our worst is {} at leverage {:g}, shift {:g}".format(*chosen[errors.argmax()])
        yield Row(
            f"worst error, gamma = {gamma}, {name}", errors.max(), "σ", best, worst[best], note
        )


def _clean(options: Options) -> Iterator[Row]:
    rng = np.random.default_rng(30_000 + options.seed)
    noises = "gaussian", "laplace"
    sizes = {30: 100, ROWS: 12}  # rows: repeats
    for (n, repeats), law, noise in product(sizes.items(), attacks.LAWS, noises):
        squares = np.zeros(2)
        for _ in range(repeats):
            X = attacks.LAWS[law](rng, (n, 4))
            y = attacks.NOISES[noise](rng, X[:, 0])
            model = sos.RobustRegressor().fit(X, y)
            plain = np.linalg.lstsq(np.column_stack([X, np.ones(n)]), y)[0]
            squares += model.coef_ @ model.coef_ + model.intercept_**2, plain @ plain
        ours, theirs = np.sqrt(squares / repeats)
        case = f"clean error, {n:,} rows, {law} columns, {noise} noise"
        yield Row(case, ours, "σ", "least squares", theirs)


def _sizes(options: Options) -> Iterator[Row]:
    has_r = "lmrob" in regression_peers.installed()
    small = (20, 2, 20), (50, 3, 20), (150, 5, 10), (500, 5, 10), (1000, 5, 5)
    for n, d, repeats in *small, (2000, 50, 1), (50_000, 10, 1), (1_000_000, 20, 1):
        problems = [
            workloads.regression(n, d, 0.1, "cluster", 4, 1.2, 40_000 + options.seed + seed)
            for seed in range(repeats)
        ]
        ours = sweep(OURS, problems, 0.1)
        case, note = f"fit {n:,} x {d}", f"our error {ours.errors.mean():.3f} σ"
        if has_r and (n < 1_000_000 or options.full):
            theirs = sweep("lmrob", problems, 0.1)
            note += f", the peer's {theirs.errors.mean():.3f} σ"
            yield Row(case, ours.seconds, "s", "lmrob", theirs.seconds, note)
        else:
            yield Row(case, ours.seconds, note=note)


def _classics(folder: Path | None) -> Iterator[Row]:
    if folder is None:
        yield Row("classic data sets", None, note="skipped: needs the folder of outside data")
        return
    for name, known in json.loads((folder / "robustbase.json").read_text()).items():
        table = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
        X, y, h = table[:, :-1], table[:, -1], known["h"]
        model = sos.RobustRegressor(Fraction(len(y) - h, len(y))).fit(X, y)
        theirs = float(trimmed_sum(y - known["lmrob"][0] - X @ known["lmrob"][1:], h))
        note = f"flags {np.sum(~model.inliers_)} of {len(y)} rows"
        if agreed := AGREED_OUTLIERS.get(name):
            found = sum(not model.inliers_[row - 1] for row in agreed)
            note += f", with {found} of the {len(agreed)} known outliers"
        yield Row(
            f"trimmed sum of squares, {name}", model.objective_ * len(y), "", "lmrob", theirs, note
        )
