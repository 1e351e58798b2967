"""The robust regressions that people use today, each at its defaults."""

import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.harness import timed

Problem = tuple[np.ndarray, np.ndarray]
Fit = tuple[np.ndarray, float]  # the coefficients, intercept first, and the seconds they took

# ltsReg is spared the robust distances that only its plots use.
_R_CALLS = {"lmrob": "lmrob(y ~ X)", "ltsReg": "ltsReg(X, y, mcd = FALSE)"}
_R_SCRIPT = """
suppressMessages(library(robustbase)); set.seed(1)
args <- commandArgs(TRUE); size <- as.integer(args[1:3])
input <- file(args[4], "rb")
for (i in seq_len(size[1])) {{
  X <- matrix(readBin(input, "double", size[2] * size[3]), size[2])
  y <- readBin(input, "double", size[2])
  start <- Sys.time(); fit <- suppressWarnings({call})
  cat(format(c(coef(fit), as.numeric(Sys.time() - start, units = "secs")), digits = 17), "\\n")
}}
"""


def installed() -> list[str]:
    """The names of the peers that can run here."""
    has_r = shutil.which("Rscript") and not _rscript("library(robustbase)", check=False).returncode
    statsmodels = ["RLMDetSMM"] if find_spec("statsmodels") else []
    return [*(_R_CALLS if has_r else []), *statsmodels, "RANSAC", "Huber"]


def fit_all(peer: str, problems: Sequence[Problem]) -> list[Fit]:
    """One peer's fits to problems of one shape. R's start-up and the transfer are not timed."""
    if peer in _R_CALLS:
        return _fit_in_r(_R_CALLS[peer], problems)
    fit = _python_peer(peer)
    with warnings.catch_warnings(action="ignore"):
        return [timed(lambda X=X, y=y: fit(X, y)) for X, y in problems]


def _python_peer(peer: str) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    if peer == "RLMDetSMM":
        from statsmodels.robust.resistant_linear_model import RLMDetSMM

        return lambda X, y: RLMDetSMM(y, np.column_stack([np.ones(len(y)), X])).fit().params
    from sklearn.linear_model import HuberRegressor, RANSACRegressor

    def fit(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if peer == "Huber":
            model = HuberRegressor().fit(X, y)
        else:
            model = RANSACRegressor(random_state=0).fit(X, y).estimator_
        return np.append(model.intercept_, model.coef_)

    return fit


def _fit_in_r(call: str, problems: Sequence[Problem]) -> list[Fit]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "problems")
        np.concatenate([np.append(X.T, y) for X, y in problems]).tofile(path)
        arguments = map(str, (len(problems), *problems[0][0].shape, path))
        output = _rscript(_R_SCRIPT.format(call=call), *arguments).stdout
    return [(row[:-1], row[-1]) for row in np.loadtxt(output.splitlines(), ndmin=2)]


def _rscript(code: str, *arguments: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    command = ["Rscript", "-e", code, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=check)
