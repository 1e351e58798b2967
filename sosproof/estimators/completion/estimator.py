"""What `LowRankImputer` and `SemirandomPCR` share: their options, and reading tables."""

import warnings
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from sosproof.estimators.completion.filler import Filler
from sosproof.estimators.completion.observations import numeric_frame
from sosproof.kernel.errors import InputError


class LowRankEstimator(BaseEstimator):
    """The base of the two estimators. Each of them documents the options."""

    def __init__(
        self,
        rank: int | None = None,
        sigma: float | None = None,
        refit: bool = True,
        *,
        unrecoverable: Literal["nan", "mean"] = "nan",
        tol: float = 1e-3,
        time_limit: float | None = None,
    ) -> None:
        self.rank = rank
        self.sigma = sigma
        self.refit = refit
        self.unrecoverable = unrecoverable
        self.tol = tol
        self.time_limit = time_limit

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        """X as a float array or sparse matrix, after scikit-learn's checks of shape and labels."""
        if not reset:
            check_is_fitted(self, "diagnostics_")
        if self.unrecoverable not in ("nan", "mean"):
            raise InputError(f"unrecoverable must be 'nan' or 'mean', not {self.unrecoverable!r}")
        if np.ma.isMaskedArray(X):
            X = np.ma.filled(X.astype(float), np.nan)
        elif sparse.issparse(X) and X.format not in ("coo", "csr", "csc"):
            X = X.tocoo()
        X = numeric_frame(X)
        try:
            return validate_data(
                self, X, reset=reset, accept_sparse=True, dtype=float, ensure_all_finite="allow-nan"
            )
        except ValueError as error:
            raise InputError(str(error)) from None

    def _keep(self, filler: Filler) -> None:
        """Set the attributes that describe the table."""
        self.sigma_, self.diagnostics_ = filler.sigma, filler.diagnostics
        self.completion_ = filler.completion
        if filler.timed_out:
            message = f"the fit stopped at time_limit={self.time_limit}, before it had converged"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
