"""The rows on which the search runs: all of them, or a fixed sample that spans the same space."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sosproof.estimators.blocks import each_block, fold, take_rows
from sosproof.estimators.inputs import check_finite
from sosproof.estimators.robust.basis import Basis

_SAMPLE_ROWS = 20_000
_ROWS_PER_DIRECTION = 30
_GOLDEN = (5**0.5 - 1) / 2


def search_sample(X: Any, y: Any, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Check that all rows are finite, and bring a sample of them into memory."""
    n = len(X)
    list(each_block(lambda start, X, y: check_finite(X, y, names, start), X, y))
    size = max(_SAMPLE_ROWS, 50 * X.shape[1])
    rows = np.arange(n) if n <= size else np.random.default_rng(0).choice(n, size, replace=False)
    Xs, ys = take_rows(rows, X, y)
    if n <= size:
        return Xs, ys
    rare = np.setdiff1d(_rare_rows(X, y, Xs, ys), rows)
    if not rare.size:
        return Xs, ys
    Xr, yr = take_rows(rare, X, y)
    return np.vstack([Xs, Xr]), np.append(ys, yr)


def _rare_rows(X: Any, y: Any, Xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Rows drawn by leverage, if the sample misses a direction, such as that of a rare dummy."""
    basis = Basis.of(Xs, ys, intercept=True)

    def gram(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        A = basis.rows(X, y)[0]
        return A.T @ A

    values, vectors = np.linalg.eigh(fold(gram, X, y))
    present = values > 1e-15 * values[-1]
    whiten = vectors[:, present] / np.sqrt(values[present])
    seen = basis.rows(Xs, ys)[0] @ whiten
    thin = np.linalg.eigvalsh(seen.T @ seen)[0] < len(Xs) / len(X) / 2
    if not thin and np.square(seen).sum(axis=1).max() * _ROWS_PER_DIRECTION < len(Xs) / len(X):
        return np.empty(0, dtype=int)

    def draw(start: int, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        leverage = np.square(basis.rows(X, y)[0] @ whiten).sum(axis=1)
        rows = start + np.arange(len(X))
        return rows[rows * _GOLDEN % 1 < _ROWS_PER_DIRECTION * leverage]

    return np.concatenate(list(each_block(draw, X, y)))
