"""`LowRankImputer`: filling the gaps of a table, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from sosproof.estimators.completion.diagnostics import Names, report
from sosproof.estimators.completion.estimator import LowRankEstimator
from sosproof.estimators.completion.filler import fit_filler
from sosproof.estimators.completion.observations import Observations
from sosproof.estimators.completion.options import check_rank


class LowRankImputer(OneToOneFeatureMixin, TransformerMixin, LowRankEstimator):
    """Fill gaps from a low-rank model: the nuclear-norm SDP, then least squares at rank r.

    NaN marks a gap; in a sparse matrix, so does every entry that is not stored. Observed entries
    are returned as they are, and a DataFrame comes back with its labels.

    Args:
        rank: The rank, not counting column offsets. Chosen from the data if None.
        sigma: The noise's deviation, if all columns share one that is known. Otherwise each
            column has its own units and its own estimated noise.
        refit: If False, keep the rank-r truncation of the SDP's answer at δ = σ, on the table as
            it is given.
        unrecoverable: What an entry becomes when no observations link its row to its column:
            "nan", or "mean" for the column's mean (0 for an empty column).
        tol: The SDP's relative gap when `refit` is False.
        time_limit: Seconds after which to keep the fit so far.

    Attributes:
        rank_: The rank that was used.
        sigma_: The noise's deviation in each column.
        components_: The loadings, of shape (rank, columns).
        offsets_: The column offsets.
        diagnostics_: What is undetermined, and the quantities in the recovery theorem.
        completion_: The SDP's result, which can `certify`, when `refit` is False; else None.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the columns' model. `y` is ignored."""
        seen = Observations.read(self._checked(X, reset=True))
        self._filler = filler = fit_filler(
            seen,
            Names.of(X),
            rank=check_rank(self.rank, seen.shape),
            sigma=self.sigma,
            refit=self.refit,
            tol=self.tol,
            time_limit=self.time_limit,
        )
        self._keep(filler)
        self.rank_ = filler.model.rank
        self.components_, self.offsets_ = filler.model.loadings.T, filler.model.offsets
        report(filler.diagnostics.problems)
        return self

    def transform(self, X: Any) -> Any:
        """The table with its gaps filled. Each row is filled from its own entries alone."""
        seen = Observations.read(self._checked(X, reset=False))
        report(self._filler.problems(seen, Names.of(X)))
        return _labelled_like(X, self._filler.fill(seen, self.unrecoverable == "mean"))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and fill the same table. With `refit` False its gaps come from the SDP itself."""
        seen = Observations.read(self.fit(X)._checked(X, reset=False))
        filled = self._filler.fill(seen, self.unrecoverable == "mean")
        if self.completion_ is not None:
            left, right = (factor[:, : self.rank_] for factor in self.completion_.factors)
            linked = self.completion_.blocks.linked(*np.ogrid[: len(left), : len(right)])
            linked[seen.rows, seen.columns] = False
            np.copyto(filled, left @ right.T, where=linked)
        return _labelled_like(X, filled)


def _labelled_like(X: Any, filled: np.ndarray) -> Any:
    return type(X)(filled, index=X.index, columns=X.columns) if hasattr(X, "iloc") else filled
