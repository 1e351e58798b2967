"""What `LowRankImputer` and `SemirandomPCR` share: options, reading tables, fitting, filling."""

import time
import warnings
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from sosproof.clock import deadline_after
from sosproof.estimators.completion.diagnostics import listed, report, too_thin
from sosproof.estimators.completion.factors import fit_factors
from sosproof.estimators.completion.graph import Blocks
from sosproof.estimators.completion.model import FactorModel
from sosproof.estimators.completion.observations import Observations
from sosproof.estimators.completion.options import check_level, check_tol
from sosproof.estimators.completion.program import require_observations, solve
from sosproof.estimators.completion.results import Completion, Refit, require_room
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

    def _read(self, X: Any, reset: bool) -> Observations:
        if not reset:
            check_is_fitted(self, "diagnostics_")
        if np.ma.isMaskedArray(X):
            X = np.ma.filled(X.astype(float), np.nan)
        elif sparse.issparse(X) and X.format not in ("coo", "csr", "csc"):
            X = X.tocoo()
        try:
            X = validate_data(
                self, X, reset=reset, accept_sparse=True, dtype=float, ensure_all_finite="allow-nan"
            )
        except ValueError as error:
            raise InputError(str(error)) from None
        return Observations.read(X)

    def _fit_table(self, seen: Observations, rank: int | None) -> None:
        """Fit the model of the table at `rank`, and say what it cannot determine."""
        deadline, tol = deadline_after(self.time_limit), check_tol(self.tol)
        level = None if self.sigma is None else check_level(self.sigma, "sigma")
        if self.unrecoverable not in ("nan", "mean"):
            raise InputError(f"unrecoverable must be 'nan' or 'mean', not {self.unrecoverable!r}")
        if not isinstance(self.refit, bool | np.bool_):
            raise InputError(f"refit must be True or False, not {self.refit!r}")
        require_observations(seen)
        sigma = None if level is None else float(level)
        names = list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None

        self.completion_: Completion | None = None
        if self.refit:
            model = fit_factors(seen, rank=rank, sigma=sigma, deadline=deadline)
            self._blocks = Blocks.of(seen)
        else:
            self.completion_ = found = solve(seen, level, tol, deadline, names)
            answer = found.solution.primal
            rank = rank or self._plain_rank(found, sigma, deadline)
            model = FactorModel.of_matrix(seen, answer.truncated(rank), float(found.delta))
            self._blocks = found.blocks
        if time.monotonic() > deadline:
            message = f"the fit stopped at time_limit={self.time_limit}, before it had converged"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        fit = Refit(seen, self._blocks, model, names)
        self._model, self.sigma_, self.diagnostics_ = model, fit.sigma, fit.diagnostics
        self._means = seen.column_sums(seen.values) / np.maximum(seen.column_counts, 1)
        report(self.diagnostics_.problems)

    def _plain_rank(self, found: Completion, sigma: float | None, deadline: float) -> int:
        """Where to truncate the SDP's answer, in which offsets take up one more component."""
        model = fit_factors(found.seen, start=found.solution.primal, sigma=sigma, deadline=deadline)
        return model.rank + model.has_offsets

    def _fill(self, seen: Observations) -> np.ndarray:
        """The rows with their gaps filled. Each block is filled from its own entries."""
        require_room(seen.shape)
        model, block_of, count = self._model, self._blocks.columns, self._blocks.count
        known = seen.where(block_of[seen.columns] >= 0)
        pairs, piece = np.unique(known.rows * count + block_of[known.columns], return_inverse=True)
        order = np.argsort(piece, kind="stable")
        shape = len(pairs), seen.shape[1]
        pieces = Observations(shape, piece[order], known.columns[order], known.values[order])
        rows, blocks = np.divmod(pairs, count)
        scores, loadings, offsets = model.scores(pieces), model.loadings, model.offsets

        filled = np.empty(seen.shape)
        filled[:] = self._means if self.unrecoverable == "mean" else np.nan
        for block in np.unique(blocks):
            mine, columns = blocks == block, block_of == block
            filled[np.ix_(rows[mine], columns)] = (
                scores[mine] @ loadings[columns].T + offsets[columns]
            )
        filled[seen.rows, seen.columns] = seen.values
        return filled

    def _report_rows(self, seen: Observations) -> None:
        """Warn of new rows that their own entries do not determine."""
        block_of, rank = self._blocks.columns, self._model.rank
        known = seen.where(block_of[seen.columns] >= 0)
        pairs = np.unique(known.rows * self._blocks.count + block_of[known.columns])
        reached = np.bincount(pairs // self._blocks.count, minlength=seen.shape[0])
        usable = known.where(self._model.units.varying[known.columns]).row_counts
        thin = np.flatnonzero((reached > 0) & (usable < rank) & (seen.row_counts < seen.shape[1]))
        problems = too_thin(thin.tolist(), (), rank)
        if cut_off := np.flatnonzero(reached < self._blocks.count).tolist():
            problems.append(
                f"Some gaps are unrecoverable, with no observation that bears on them: "
                f"{listed('row', cut_off)}."
            )
        report(problems)
