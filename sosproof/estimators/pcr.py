"""`SemirandomPCR`: principal component regression on a table with gaps."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, column_or_1d

from sosproof.estimators.completion.diagnostics import Names
from sosproof.estimators.completion.estimator import LowRankEstimator
from sosproof.estimators.completion.regression import principal_regression
from sosproof.kernel.errors import InputError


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
        self._fit = fit = principal_regression(
            self._checked(X, reset=True),
            _read_target(y),
            rank=self.rank,
            sigma=self.sigma,
            refit=self.refit,
            tol=self.tol,
            time_limit=self.time_limit,
            names=Names.of(X),
        )
        self._keep(fit.filler)
        self.coef_, self.intercept_ = fit.coef, fit.intercept
        self.rank_, self.cv_rmse_ = fit.rank, fit.cv_rmse
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The predictions for rows that may have gaps."""
        table = self._checked(X, reset=False)
        return self._fit.predict(table, with_means=self.unrecoverable == "mean", names=Names.of(X))


def _read_target(y: Any) -> np.ndarray:
    if y is None:
        raise InputError("SemirandomPCR requires y to be passed, but the target y is None")
    try:
        return column_or_1d(check_array(y, ensure_2d=False, dtype=float, input_name="y"), warn=True)
    except ValueError as error:
        raise InputError(str(error)) from None
