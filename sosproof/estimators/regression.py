"""`RobustRegressor`: robust regression as a scikit-learn estimator."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from sosproof.estimators.blocks import is_dask, map_rows
from sosproof.estimators.inputs import real_array
from sosproof.estimators.robust import robust_fit

if TYPE_CHECKING:
    from sosproof.estimators.guarantee import Guarantee


class RobustRegressor(RegressorMixin, BaseEstimator):
    """Linear regression that withstands outliers in both x and y, and can prove how well.

    The fit is deterministic and affine equivariant. It takes NumPy, pandas and Dask input.

    Args:
        gamma: The share of rows that may be outliers, in [0, 1/2). A `Fraction` or "4/21" works
            too. The default method finds the actual share itself, and 0 gives least squares.
        method: "filter" handles any number of rows. "sos" solves the degree-4 relaxation of least
            trimmed squares and returns w = Ẽ[w]; it is for small data.
        fit_intercept: Whether the model has a constant term.
        solver: The SDP solver for "sos".
        time_limit: The seconds that "sos" may take.

    Attributes:
        coef_: One coefficient a column.
        intercept_: The constant term, or 0.
        inliers_: True for each row that is not flagged as an outlier.
        scale_: The estimated deviation of the noise.
        objective_: The sum of the `h_` smallest squared residuals, divided by the number of rows.
        h_: ⌈(1 − gamma)·rows⌉.
        result_: All of the above as a `RobustFit`.
    """

    def __init__(
        self,
        gamma: Any = 0.1,
        method: str = "filter",
        *,
        fit_intercept: bool = True,
        solver: str | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.gamma = gamma
        self.method = method
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.time_limit = time_limit

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the model and flag the outlying rows."""
        X = self._features(X, reset=True, finite=False)
        names = getattr(self, "feature_names_in_", None)
        fit = self.result_ = robust_fit(X, _target(y), names=names, **self.get_params())
        self._proved: str | None = None
        self.coef_, self.intercept_, self.inliers_ = fit.coef, fit.intercept, fit.inliers
        self.scale_, self.objective_, self.h_ = fit.scale, fit.objective, fit.h
        return self

    def predict(self, X: Any) -> Any:
        """X·coef_ + intercept_, which is lazy for Dask input."""
        check_is_fitted(self, "coef_")
        coef, intercept = self.coef_, self.intercept_
        return map_rows(lambda X: X @ coef + intercept, self._features(X, reset=False, finite=True))

    def certify(
        self, X: Any, y: Any, mse: Any = None, *, time_limit: float | None = None
    ) -> Guarantee:
        """Prove how far from this model any model can be that fits some h rows to within `mse`.

        `mse` is a mean over h rows. It defaults to a generous estimate of the noise's variance.
        """
        check_is_fitted(self, "coef_")
        X = self._features(X, reset=False, finite=False)
        guarantee = self.result_.certify(X, _target(y), mse, time_limit=time_limit)
        self._proved = str(guarantee)  # the certificate itself would not pickle
        return guarantee

    def summary(self) -> str:
        """The coefficients, the flagged rows, and what the last `certify` proved."""
        check_is_fitted(self, "coef_")
        return self.result_.summary(self._proved)

    def _features(self, X: Any, *, reset: bool, finite: bool) -> Any:
        # scikit-learn's conversion would take a tenth of a small fit's time.
        if not is_dask(X) and (finite or not _is_plain(X, 2)):
            return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite=finite)
        array = real_array(X, "X")
        # scikit-learn reads no names from a Dask frame, but does from its empty pandas model.
        named = X._meta if hasattr(X, "columns") else array
        validate_data(self, named, reset=reset, skip_check_array=True)
        return array


def _target(y: Any) -> Any:
    return y if is_dask(y) or _is_plain(y, 1) else column_or_1d(y, warn=True)


def _is_plain(array: Any, ndim: int) -> bool:
    return (
        type(array) is np.ndarray and array.dtype == float and array.ndim == ndim and array.size > 0
    )
