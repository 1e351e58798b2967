"""A fitted table that fills the gaps of any rows: the numerical part of the two estimators."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from sosproof.clock import deadline_after
from sosproof.estimators.completion.diagnostics import Diagnostics, Names, too_thin
from sosproof.estimators.completion.factors import fit_factors
from sosproof.estimators.completion.graph import Blocks
from sosproof.estimators.completion.model import BATCH, FactorModel
from sosproof.estimators.completion.observations import Observations
from sosproof.estimators.completion.options import check_level, check_tol
from sosproof.estimators.completion.program import require_observations, solve
from sosproof.estimators.completion.results import Completion, Refit, require_room
from sosproof.kernel.errors import InputError


@dataclass(frozen=True, eq=False)
class Filler:
    """What was learnt of the columns.

    Attributes:
        means: The mean of each column's observed entries; 0 for an empty column.
        sigma: The noise's deviation in each column; NaN for an empty column.
        completion: The SDP's result, if there was no refit.
    """

    model: FactorModel
    blocks: Blocks
    means: np.ndarray
    sigma: np.ndarray
    diagnostics: Diagnostics
    completion: Completion | None

    @property
    def timed_out(self) -> bool:
        return self.diagnostics.timed_out

    def usable(self, seen: Observations) -> Observations:
        """The entries in columns that the fit has seen."""
        return seen.where(self.blocks.columns[seen.columns] >= 0)

    def fill(self, seen: Observations, with_means: bool) -> np.ndarray:
        """The rows with their gaps filled, each block from its own entries.

        An unrecoverable entry is NaN, or `with_means` its column's mean.
        """
        require_room(seen.shape)
        pieces, rows, blocks = self._pieces(seen)
        scores = self.model.scores(pieces)
        all_loadings, all_offsets = self.model.loadings, self.model.offsets
        filled = np.empty(seen.shape)
        filled[:] = self.means if with_means else np.nan
        for block in np.unique(blocks):
            mine, columns = np.flatnonzero(blocks == block), self.blocks.columns == block
            loadings, offsets = all_loadings[columns].T, all_offsets[columns]
            for part in np.array_split(mine, 1 + len(mine) * len(offsets) // BATCH):
                filled[np.ix_(rows[part], columns)] = scores[part] @ loadings + offsets
        filled[seen.rows, seen.columns] = seen.values
        return filled

    def problems(self, seen: Observations, names: Names) -> list[str]:
        """Sentences about new rows that their own entries do not determine."""
        (m, n), rank = seen.shape, self.model.rank
        reached = np.bincount(self._pieces(seen)[1], minlength=m)
        telling = seen.where(self.model.units.varying[seen.columns]).row_counts
        thin = np.flatnonzero((reached > 0) & (telling < rank) & (seen.row_counts < n))
        problems = too_thin(thin.tolist(), (), rank, names)
        if cut_off := np.flatnonzero(reached < self.blocks.count).tolist():
            problems.append(
                "Some gaps are unrecoverable, with no observation that bears on them: "
                f"{names.of_rows(cut_off)}."
            )
        return problems

    def _pieces(self, seen: Observations) -> tuple[Observations, np.ndarray, np.ndarray]:
        """A table with a row for each part of a row inside one block; their rows and blocks."""
        known, count = self.usable(seen), self.blocks.count
        pairs = known.rows * count + self.blocks.columns[known.columns]
        pairs, piece = np.unique(pairs, return_inverse=True)
        order = np.argsort(piece, kind="stable")
        shape = len(pairs), seen.shape[1]
        pieces = Observations(shape, piece[order], known.columns[order], known.values[order])
        return pieces, pairs // count, pairs % count


def fit_filler(
    seen: Observations,
    names: Names,
    *,
    rank: int | None,
    sigma: float | Fraction | str | None,
    refit: bool,
    tol: float,
    time_limit: float | None,
) -> Filler:
    """Fit the table at `rank`, or at a rank chosen from the data. See `LowRankImputer`."""
    deadline, tol = deadline_after(time_limit), check_tol(tol)
    level = None if sigma is None else check_level(sigma, "sigma")
    if not isinstance(refit, bool | np.bool_):
        raise InputError(f"refit must be True or False, not {refit!r}")
    require_observations(seen)
    noise = None if level is None else float(level)

    if refit:
        found, model = None, fit_factors(seen, rank=rank, sigma=noise, deadline=deadline)
    else:
        found = solve(seen, level, tol, deadline, names)
        answer = found.solution.primal
        if rank is None:  # in the SDP's answer, offsets take up one more component
            pilot = fit_factors(seen, start=answer, sigma=noise, deadline=deadline)
            rank = pilot.rank + pilot.has_offsets
        model = FactorModel.of_matrix(seen, answer.truncated(rank), float(found.delta))
    fit = Refit(seen, found.blocks if found else Blocks.of(seen), model, names, deadline)
    means = seen.column_sums(seen.values) / np.maximum(seen.column_counts, 1)
    return Filler(model, fit.blocks, means, fit.sigma, fit.diagnostics, found)
