"""Matrix completion and principal component regression, beside cvxpy, softImpute and scikit-learn.

Synthetic tables come from `workloads.completion`, at rank 5 with σ = 0.05. Our SDP times are for a
gap of 0.1%, and imports are not timed. Estimators run at their defaults, and errors are taken on
the gaps against the table without noise. softImpute's penalty is tuned on a held-out tenth of the
entries; its time counts that tuning but not R's start-up. On real tables entries are hidden at
random, and every peer gets standardised columns.
"""

import multiprocessing
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import sparse

import sosproof as sos
from benchmarks import completion_peers as peers
from benchmarks.completion_peers import PATTERNS, problem, relative_error
from benchmarks.harness import Options, Row, peak_megabytes, timed

SIGMA = 0.05


def run(options: Options) -> Iterator[Row]:
    warnings.simplefilter("ignore")
    warm = problem(20, 20, 2, 0.6, SIGMA, "uniform", 0).observed  # imports are not timed
    sos.complete(warm, SIGMA).certify()
    sos.LowRankImputer().fit(warm)
    peers.cvxpy_optimum(warm, SIGMA, "SCS")
    for part in (against_scs, at_size, accuracy, revealing, scaling, imputers, regressions):
        yield from part(options)


def against_scs(options: Options) -> Iterator[Row]:
    every = [(pattern, k) for pattern in PATTERNS for k in (1, 2, 4)]
    for pattern, k in every if options.full else zip(PATTERNS, (4, 2, 1, 1), strict=True):
        M = problem(200, 200, 5, 0.2, SIGMA, pattern, options.seed).observed
        bounds, ours = timed(lambda M=M, k=k: sos.complete(M, k * SIGMA).certify(), repeat=2)
        value, theirs = timed(lambda M=M, k=k: peers.cvxpy_optimum(M, k * SIGMA, "SCS", eps=1e-4))
        note = f"proved [{float(bounds.lower):.2f}, {float(bounds.upper):.2f}]; SCS {value:.2f}"
        case = f"200 × 200, p = 0.2, {pattern}, δ = {k}σ: solve and certify"
        yield Row(case, ours, "s", "cvxpy + SCS, eps 1e-4", theirs, note)


def at_size(options: Options) -> Iterator[Row]:
    for pattern in PATTERNS if options.full else PATTERNS[:2]:
        M = problem(1000, 1000, 5, 0.05, SIGMA, pattern, options.seed).observed
        for k in (1, 4):
            found, solving = timed(lambda M=M, k=k: sos.complete(M, k * SIGMA))
            bounds, proving = timed(found.certify)
            case = f"1,000 × 1,000, p = 0.05, {pattern}, δ = {k}σ"
            yield Row(f"{case}: solve", solving, note=f"rank {found.rank}")
            yield Row(
                f"{case}: certify", proving, "s", "the solve", solving, f"gap {bounds.gap:.2%}"
            )
    for k in (4, 1) if options.full else (4,):
        # A process of its own, so that its peak memory is its own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            yield from pool.submit(_sparse_giant, k, options.seed).result()


def _sparse_giant(k: int, seed: int) -> list[Row]:
    rng, (m, n), count = np.random.default_rng(seed), (20_000, 5_000), 2_000_000
    at = np.divmod(rng.choice(m * n, count, replace=False), n)
    left, right = rng.normal(size=(m, 5)), rng.normal(size=(n, 5)) / np.sqrt(5)
    values = np.vecdot(left[at[0]], right[at[1]]) + SIGMA * rng.normal(size=count)
    found, solving = timed(lambda: sos.complete(sparse.coo_array((values, at), (m, n)), k * SIGMA))
    refit, refitting = timed(found.refit)
    bounds, proving = timed(found.certify)
    probes = rng.integers(m, size=10**5), rng.integers(n, size=10**5)
    error = relative_error(refit.entries(*probes), np.vecdot(left[probes[0]], right[probes[1]]))
    case = f"20,000 × 5,000, 2 million entries, δ = {k}σ"
    return [
        Row(f"{case}: solve", solving, note=f"rank {found.rank}"),
        Row(f"{case}: refit", refitting, note=f"rank {refit.rank}, relative error {error:.4f}"),
        Row(f"{case}: certify", proving, "s", "the solve", solving, f"gap {bounds.gap:.2%}"),
        Row(f"{case}: peak memory", peak_megabytes(), "MB"),
    ]


def accuracy(options: Options) -> Iterator[Row]:
    """Relative error with defaults, beside the floor and beside softImpute."""
    for n, p in [(200, 0.15), (1000, 0.05)] if options.full else [(200, 0.15)]:
        for pattern in (*PATTERNS, "adaptive", "misleading"):
            M, truth, _, _ = problem(n, n, 5, p, SIGMA, pattern, options.seed)
            imputer = sos.LowRankImputer()
            filled, seconds = timed(lambda M=M, imputer=imputer: imputer.fit_transform(M))
            case, gaps = f"{n:,} × {n:,}, p = {p}, {pattern}", np.isnan(M)
            ours = relative_error(filled[gaps], truth[gaps])
            floor = relative_error(peers.from_truth(M, truth, 5)[gaps], truth[gaps])
            note = f"rank {imputer.rank_}"
            yield Row(
                f"{case}: error in the gaps", ours, "", "least squares from the truth", floor, note
            )
            if tuned := peers.soft_impute(M):
                theirs = relative_error(tuned[0][gaps], truth[gaps])
                note = f"{seconds:.2f} s against {tuned[1]:.2f} s"
                yield Row(f"{case}: error in the gaps", ours, "", "softImpute, tuned", theirs, note)


def revealing(options: Options) -> Iterator[Row]:
    """How the error changes when entries are revealed beyond the uniform pattern's."""

    def errors(pattern: str) -> np.ndarray:
        M, truth, _, _ = problem(200, 200, 5, 0.15, SIGMA, pattern, options.seed)
        found = sos.complete(M, SIGMA)
        estimates = found.refit().matrix, found.matrix, peers.spectral(M, 5)
        return np.array([relative_error(estimate, truth) for estimate in estimates])

    random = errors("uniform")
    for pattern in (*PATTERNS[1:], "adaptive", "misleading"):
        ours, plain, spectral = errors(pattern) / random
        case = f"200 × 200, p = 0.15, {pattern}: error over that of uniform"
        yield Row(case, ours, "", "re-weighted spectral", spectral, f"the SDP alone: {plain:.2f}")


def scaling(options: Options) -> Iterator[Row]:
    """The exponents of σ in the two errors, and the errors with no noise."""
    for refit in (True, False):
        errors = []
        for sigma in (0.0, 0.01, 0.1):
            M, truth, _, signal = problem(200, 200, 5, 0.25, sigma, "corner", options.seed)
            tol = 1e-3 if sigma else 1e-9
            model = sos.SemirandomPCR(5, None if refit else sigma, refit, tol=tol).fit(M, signal)
            found = sos.complete(M, sigma, tol=tol)
            recovery = relative_error((found.refit() if refit else found).matrix, truth)
            errors.append((recovery, np.mean((model.predict(truth) - signal) ** 2)))
        exact, slopes = errors[0], np.log10(np.divide(errors[2], errors[1]))
        case = f"200 × 200, corner, refit={refit}"
        yield Row(f"{case}: recovery error at σ = 0", exact[0], "")
        yield Row(f"{case}: excess regression error at σ = 0", exact[1], "")
        yield Row(f"{case}: exponent of σ in recovery error", slopes[0], "", note="the bound has 1")
        yield Row(
            f"{case}: exponent of σ in regression error", slopes[1], "", note="the bound has 2"
        )


def imputers(options: Options) -> Iterator[Row]:
    """Error in the gaps, in deviations of each column, and time."""
    from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine

    rng = np.random.default_rng(options.seed)
    synthetic = problem(300, 60, 5, 0.3, SIGMA, "heavy", options.seed)
    tables = {"300 × 60, heavy": (synthetic.observed, synthetic.truth)}
    real = {"wine": (load_wine().data, 0.2), "breast cancer": (load_breast_cancer().data, 0.3)}
    real["diabetes"] = load_diabetes().data, 0.2
    if options.data:
        real["meats"] = _meats(options)[0], 0.5
    for name, (X, share) in real.items():
        tables[f"{name}, {share:.0%} hidden"] = _hidden(X, share, rng), X
    for name, (M, truth) in tables.items():

        def error(filled: np.ndarray, M: np.ndarray = M, truth: np.ndarray = truth) -> float:
            return float(np.sqrt(np.mean(((filled - truth) / truth.std(axis=0))[np.isnan(M)] ** 2)))

        filled, seconds = timed(lambda M=M: sos.LowRankImputer().fit_transform(M))
        for peer, (theirs, spent) in peers.imputations(M, scaled=M is not synthetic[0]).items():
            note = f"{seconds:.2f} s against {spent:.2f} s"
            yield Row(f"{name}: error", error(filled), "sd", peer, error(theirs), note)


def regressions(options: Options) -> Iterator[Row]:
    if not options.data:
        yield Row("meats and Proposition 99", None, note="skipped: pass --data")
        return
    from sklearn.impute import KNNImputer, SimpleImputer
    from sklearn.pipeline import make_pipeline

    def test_rmse(model: object, X: np.ndarray, y: np.ndarray) -> float:
        errors = model.fit(X[:172], y[:172]).predict(X[172:]) - y[172:]
        return float(np.sqrt(np.mean(errors**2)))

    rng, (X, fat) = np.random.default_rng(options.seed), _meats(options)
    yield Row("meats, full data: test RMSE", test_rmse(sos.SemirandomPCR(), X, fat), "")
    draws = [_hidden(X, 0.5, rng) for _ in range(5)]
    start = time.perf_counter()
    ours = [test_rmse(sos.SemirandomPCR(), M, fat) for M in draws]
    note = f"mean of 5 draws; worst {max(ours):.2f}; {(time.perf_counter() - start) / 5:.1f} s each"
    for imputer in (KNNImputer(), SimpleImputer()):
        theirs = [test_rmse(make_pipeline(imputer, sos.SemirandomPCR()), M, fat) for M in draws]
        peer = f"{type(imputer).__name__}, then the same PCR"
        yield Row("meats, half hidden: test RMSE", np.mean(ours), "", peer, np.mean(theirs), note)

    table = np.genfromtxt(options.data / "pcr_prop99.csv", delimiter=",", skip_header=1)
    before, donors, california = table[:, 0] < 1989, table[:, 1:-1], table[:, -1]
    for share in (0.0, 0.2, 0.4):
        M = _hidden(donors, share, rng)
        model = sos.SemirandomPCR().fit(M[before], california[before])
        effect = california - model.predict(M)
        fit = float(np.sqrt(np.mean(effect[before] ** 2)))
        note = (
            f"mean effect from 1989: {effect[~before].mean():.1f} packs; rank {model.rank_}; "
            f"leave-one-out RMSE {model.cv_rmse_[model.rank_]:.2f}"
        )
        yield Row(f"Proposition 99, {share:.0%} hidden: RMSE before 1989", fit, "packs", note=note)


def _meats(options: Options) -> tuple[np.ndarray, np.ndarray]:
    table = np.genfromtxt(options.data / "pcr_meats.csv", delimiter=",", names=True)
    spectra = [table[name] for name in table.dtype.names if name.startswith("x_")]
    return np.column_stack(spectra), table["fat"]


def _hidden(X: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(X.shape) < share, np.nan, X)
