"""`SemirandomPCR`: principal component regression on a table with gaps."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_array, column_or_1d

from sosproof.estimators.completion.estimator import LowRankEstimator
from sosproof.estimators.completion.observations import Observations
from sosproof.estimators.completion.options import check_rank
from sosproof.kernel.errors import InputError

_MOST_COMPONENTS = 300  # tried when the rank is chosen from the data


class SemirandomPCR(RegressorMixin, LowRankEstimator):
    """Complete the table, truncate it to rank r, and run least squares.

    NaN marks a gap; in a sparse matrix, so does every entry that is not stored. New rows may have
    gaps of their own: each is filled from its own entries, and then `coef_` applies.

    Args:
        rank: The number of components. If None, it is chosen by leave-one-out prediction error.
        sigma: The deviation of the noise in X, if all columns share one that is known. Otherwise
            each column has its own units and its own estimated noise.
        refit: If False, the plain three steps on the table as it is given: the SDP at δ = σ, its
            best rank-r approximation, and least squares.
        unrecoverable: The prediction for a row with no usable entry: "nan", or "mean" to predict
            from the column means.
        tol: The SDP's relative gap when `refit` is False.
        time_limit: Seconds after which to keep the completion so far.

    Attributes:
        coef_: One coefficient for each column, in the data's units; 0 for an empty column.
        intercept_: The intercept.
        rank_: The number of components that was used.
        cv_rmse_: The leave-one-out error with 0, 1, 2, ... components.
        sigma_: The deviation of the noise in each column.
        diagnostics_: What is undetermined, and the quantities in the recovery theorem.
        completion_: The SDP's result, which can `certify`, when `refit` is False; else None.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        assert tags.regressor_tags is not None
        # On data of full rank, a fixed truncation or the SDP's shrinkage loses the signal.
        tags.regressor_tags.poor_score = self.rank is not None or not self.refit
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on the rows that have at least one observed entry."""
        seen = self._read(X, reset=True)
        target, rank = _read_target(y, seen.shape[0]), check_rank(self.rank, seen.shape)
        used = seen.row_counts > 0
        if used.sum() < 2:
            raise InputError(
                f"too few rows: 2 need an observed entry, but n_samples = {used.sum()}"
            )
        self._fit_table(seen, None if self.refit else rank)
        scores, weights, centre = self._components(seen, used, rank or _MOST_COMPONENTS)

        # Orthonormalising after a column of ones makes the regressions at all ranks nested.
        basis, triangle = np.linalg.qr(np.column_stack([np.ones(len(scores)), scores]))
        pivots = np.abs(np.diag(triangle))[1:]
        most = int(np.cumprod(pivots > 1e-7).sum())
        errors = _leave_one_out(basis[:, : most + 1], target[used])
        self.cv_rmse_ = np.sqrt(errors.mean(axis=0))
        self.rank_ = r = _best_rank(errors) if rank is None else min(rank, most)
        solution = np.linalg.solve(triangle[: r + 1, : r + 1], basis[:, : r + 1].T @ target[used])
        self.coef_ = weights[:, :r] @ solution[1:]
        self.intercept_ = float(solution[0] - centre @ self.coef_)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The predictions for rows that may have gaps."""
        seen = self._read(X, reset=False)
        self._report_rows(seen)
        predictions = self._fill_with_means(seen) @ self.coef_ + self.intercept_
        if self.unrecoverable == "nan":
            usable = seen.where(self._blocks.columns[seen.columns] >= 0)
            predictions[usable.row_counts == 0] = np.nan
        return predictions

    def _fill_with_means(self, seen: Observations) -> np.ndarray:
        """An unrecoverable entry at its column's mean adds nothing to a prediction."""
        filled = self._fill(seen)
        np.copyto(filled, self._means, where=np.isnan(filled))
        return filled

    def _components(
        self, seen: Observations, used: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Leading unit scores, with the weights and centre that give (row − centre) @ weights."""
        if self.completion_ is not None:
            answer = self.completion_.solution.primal.truncated(count)
            return answer.left[used], answer.right / answer.values, np.zeros(seen.shape[1])
        table = self._fill_with_means(seen)
        table = table if used.all() else table[used]
        # Measured in its own noise, every column counts for as much as it can be trusted.
        centre, sigma = table.mean(axis=0), self._model.sigma
        inverse = np.divide(1, sigma, out=np.zeros_like(sigma), where=sigma > 0)
        table -= centre
        table *= inverse
        if min(table.shape) > 3 * count + 300:
            left, values, right = randomized_svd(table, count, random_state=0)
        else:
            left, values, right = np.linalg.svd(table, full_matrices=False)
        count = min(count, int(np.sum(values > 1e-9 * values[0])))
        return left[:, :count], inverse[:, None] * right[:count].T / values[:count], centre


def _read_target(y: Any, rows: int) -> np.ndarray:
    if y is None:
        raise InputError("SemirandomPCR requires y to be passed, but the target y is None")
    try:
        target = column_or_1d(
            check_array(y, ensure_2d=False, dtype=float, input_name="y"), warn=True
        )
    except ValueError as error:
        raise InputError(str(error)) from None
    if len(target) != rows:
        raise InputError(f"X has {rows} rows, but y has {len(target)}")
    return target


def _leave_one_out(basis: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's squared error when it is left out of the regression on each leading set."""
    residuals = y[:, None] - np.cumsum(basis * (y @ basis), axis=1)
    slack = 1 - np.cumsum(basis**2, axis=1)
    return np.divide(residuals, slack, out=np.full_like(slack, np.inf), where=slack > 1e-9) ** 2


def _best_rank(errors: np.ndarray) -> int:
    """The least rank whose error is within a standard error of the best, row by row."""
    best = int(np.argmin(errors.mean(axis=0)))
    worse = errors[:, : best + 1] - errors[:, [best]]
    close = worse.mean(axis=0) <= worse.std(axis=0) / np.sqrt(len(errors))
    return int(np.argmax(close))
