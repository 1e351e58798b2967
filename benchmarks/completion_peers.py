"""What completion is measured against, and the patterns in which entries are chosen by value."""

import os
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np

from benchmarks import workloads
from benchmarks.harness import timed

PATTERNS = ("uniform", "corner", "heavy", "checker")

# One path of penalties with warm starts, scored on a held-out tenth and stopped once it has turned
# upward; then the best penalty on all entries. With `scaled`, columns are standardised first.
_SOFT_IMPUTE = """
suppressMessages(library(softImpute)); set.seed(1)
args <- commandArgs(TRUE); m <- as.integer(args[1]); n <- as.integer(args[2])
x <- matrix(readBin(args[4], "double", m * n), m); start <- Sys.time()
centre <- rep(0, n); unit <- rep(1, n)
if (args[3] == "True") {
  centre <- colMeans(x, na.rm = TRUE); unit <- apply(x, 2, sd, na.rm = TRUE)
}
x <- scale(x, centre, unit); attributes(x) <- list(dim = c(m, n))
seen <- which(!is.na(x)); held <- sample(seen, length(seen) %/% 10); at <- arrayInd(held, dim(x))
train <- x; train[held] <- NA
pack <- function(a) if (length(seen) < 0.3 * m * n) as(a, "Incomplete") else a
train <- pack(train); most <- min(30, m - 1, n - 1)
solve <- function(a, lambda, warm) softImpute(a, rank.max = most, lambda = lambda,
  type = "als", thresh = 1e-6, maxit = 300, warm.start = warm)
fit <- NULL; best <- list(error = Inf)
for (lambda in lambda0(train) * 0.5^(1:14)) {
  fit <- suppressWarnings(solve(train, lambda, fit))
  error <- mean((impute(fit, at[, 1], at[, 2]) - x[held])^2)
  if (error > best$error) break
  best <- list(error = error, lambda = lambda, fit = fit)
}
fit <- suppressWarnings(solve(pack(x), best$lambda, best$fit))
z <- t(as.matrix(fit$v) %*% (fit$d * t(as.matrix(fit$u))) * unit + centre)
writeBin(c(as.numeric(Sys.time() - start, units = "secs"), z), args[4])
"""


def problem(
    m: int, n: int, rank: int, p: float, sigma: float, pattern: str, seed: int
) -> workloads.Completion:
    """`workloads.completion`, with two more patterns that choose entries after seeing them.

    adaptive: every entry above 1/2 is revealed too. misleading: so is every entry whose noise is
    above σ, which takes an adversary who knows the truth.
    """
    if pattern in PATTERNS:
        return workloads.completion(m, n, rank, p, sigma, pattern, seed)
    base = workloads.completion(m, n, rank, p, sigma, "uniform", seed)
    noisy = workloads.completion(m, n, rank, 1.0, sigma, "uniform", seed).observed
    extra = {"adaptive": noisy > 0.5, "misleading": noisy - base.truth > sigma}[pattern]
    return base._replace(observed=np.where(extra, noisy, base.observed))


def relative_error(estimate: np.ndarray, truth: np.ndarray) -> float:
    return float(np.linalg.norm(estimate - truth) / np.linalg.norm(truth))


def spectral(observed: np.ndarray, rank: int) -> np.ndarray:
    """The re-weighted spectral estimate: zeros in the gaps, over the observed share, truncated."""
    weighted = np.nan_to_num(observed) / np.mean(~np.isnan(observed))
    left, values, right = np.linalg.svd(weighted, full_matrices=False)
    return left[:, :rank] * values[:rank] @ right[:rank]


def from_truth(observed: np.ndarray, truth: np.ndarray, rank: int) -> np.ndarray:
    """Alternating least squares at the true rank, started from the truth."""

    def regress(mask: np.ndarray, values: np.ndarray, on: np.ndarray) -> np.ndarray:
        squares = np.einsum("ja,jb->jab", on, on).reshape(len(on), -1)
        normal = (mask @ squares).reshape(-1, rank, rank) + 1e-12 * np.eye(rank)
        return np.linalg.solve(normal, (values @ on)[:, :, None])[:, :, 0]

    mask, values = 1.0 * ~np.isnan(observed), np.nan_to_num(observed)
    right = np.linalg.qr(truth.T @ np.random.default_rng(0).normal(size=(len(truth), rank)))[0]
    for _ in range(30):
        left = regress(mask, values, right)
        right = regress(mask.T, values.T, left)
    return left @ right.T


def cvxpy_optimum(observed: np.ndarray, delta: float, solver: str, **settings: float) -> float:
    """The same program, stated in cvxpy."""
    import cvxpy as cp

    at = np.nonzero(~np.isnan(observed))
    Z = cp.Variable(observed.shape)
    box = [Z[at] <= observed[at] + delta, Z[at] >= observed[at] - delta]
    return float(cp.Problem(cp.Minimize(cp.normNuc(Z)), box).solve(solver=solver, **settings))


def soft_impute(observed: np.ndarray, scaled: bool = False) -> tuple[np.ndarray, float] | None:
    """R's softImpute, tuned, and its seconds without R's start-up. None if it is not installed.

    The variable SOFTIMPUTE_RSCRIPT names the `Rscript` to use, if not the one on the path.
    """
    rscript = shutil.which(os.environ.get("SOFTIMPUTE_RSCRIPT", "Rscript"))
    probe = [str(rscript), "-e", "quit(status = !nzchar(system.file(package = 'softImpute')))"]
    if not rscript or subprocess.run(probe, capture_output=True).returncode:
        return None
    with tempfile.TemporaryDirectory() as folder:
        script, data = Path(folder, "peer.R"), Path(folder, "data")
        script.write_text(_SOFT_IMPUTE)
        observed.T.tofile(data)
        arguments = map(str, (script, *observed.shape, scaled, data))
        subprocess.run([rscript, *arguments], check=True, capture_output=True)
        answer = np.fromfile(data)
    return answer[1:].reshape(observed.shape, order="F"), float(answer[0])


def imputations(observed: np.ndarray, scaled: bool) -> dict[str, tuple[np.ndarray, float]]:
    """Each peer's filled table and seconds. scikit-learn's run at their defaults."""
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer, KNNImputer

    centre, unit = (np.nanmean(observed, 0), np.nanstd(observed, 0)) if scaled else (0, 1)
    standard = (observed - centre) / unit
    with warnings.catch_warnings(action="ignore"):
        found = {
            kind.__name__: timed(lambda kind=kind: kind().fit_transform(standard) * unit + centre)
            for kind in (IterativeImputer, KNNImputer)
        }
    if tuned := soft_impute(observed, scaled):
        found["softImpute, tuned"] = tuned
    return found
