"""How far a completion can be trusted: what is undetermined, and the theory's own quantities."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sosproof.estimators.completion.graph import Blocks, core, loose_share
from sosproof.estimators.completion.lowrank import LowRank
from sosproof.estimators.completion.model import FactorModel
from sosproof.estimators.completion.observations import Observations


class UndeterminedWarning(UserWarning):
    """The observations do not determine some of the entries that were asked for."""


@dataclass(frozen=True)
class Names:
    """What to call rows and columns in sentences. Without names they are numbered from 0."""

    rows: Sequence[Any] | None = None
    columns: Sequence[Any] | None = None

    @classmethod
    def of(cls, table: Any) -> Names:
        """The labels of a DataFrame."""
        rows = table.index.tolist() if hasattr(table, "iloc") else None
        return cls(rows, list(table.columns) if hasattr(table, "columns") else None)

    def of_rows(self, places: Sequence[int]) -> str:
        """Such as "rows 3, 8 (from 0)", cut short after a few."""
        return _listed("row", places, self.rows)

    def of_columns(self, places: Sequence[int]) -> str:
        """Such as "column 'age'"."""
        return _listed("column", places, self.columns)


@dataclass(frozen=True)
class Diagnostics:
    """Estimates of the quantities in the recovery theorem, and what cannot be recovered.

    The first three describe the fitted matrix in the data's units, without its column offsets.
    They are None at rank 0. Rows and columns are numbered from 0.

    Attributes:
        rank: The rank r at which the rest is judged.
        incoherence: μ, the largest leverage of a row or column over the mean. 1 is best.
        condition_number: κ, the first singular value over the r-th.
        noise_ratio: The noise's deviation σ over the r-th singular value.
        lowest_sampling_rate: The observed share of the least observed row or column.
        empty_rows: Rows with no observation.
        empty_columns: Columns with no observation.
        thin_rows: Rows with gaps and fewer than r usable observations.
        thin_columns: The same for columns, which need one more if they have offsets.
        blocks: The number of groups of rows and columns that share no observation.
        loose_share: Of the entries in no such row or column and inside a block, the share that
            the pattern leaves free at rank r. None if it was not tested.
        timed_out: Whether the time limit cut the fit, or that test, short.
        problems: One sentence for each kind of entry that the observations do not determine.
    """

    rank: int
    incoherence: float | None
    condition_number: float | None
    noise_ratio: float | None
    lowest_sampling_rate: float
    empty_rows: tuple[int, ...]
    empty_columns: tuple[int, ...]
    thin_rows: tuple[int, ...]
    thin_columns: tuple[int, ...]
    blocks: int
    loose_share: float | None
    timed_out: bool
    problems: tuple[str, ...]

    def __str__(self) -> str:
        figures = {
            "incoherence": self.incoherence,
            "condition number": self.condition_number,
            "noise / smallest singular value": self.noise_ratio,
            "lowest sampling rate": self.lowest_sampling_rate,
        }
        known = (f"{name} {value:.3g}" for name, value in figures.items() if value is not None)
        return "\n".join([", ".join([f"rank {self.rank}", *known]), *self.problems])


def diagnose(
    seen: Observations,
    blocks: Blocks,
    model: FactorModel,
    scores: np.ndarray,
    names: Names,
    deadline: float,
) -> Diagnostics:
    """Judge a fitted model."""
    (m, n), rank = seen.shape, model.rank
    column_needs = rank + model.has_offsets
    # A column that is seen to be constant needs no rank, and tells its rows nothing.
    constant = ~model.units.varying & (seen.column_counts > max(rank, 1))
    solid = core(seen.where(~constant[seen.columns]), rank, column_needs)
    thin_rows = _thin(seen.row_counts, n, solid.row_counts < rank)
    thin_columns = _thin(seen.column_counts, m, ~constant & (solid.column_counts < column_needs))
    loose = loose_share(solid, rank, blocks, deadline)

    problems = unrecoverable(blocks, names) + too_thin(thin_rows, thin_columns, rank, names)
    if loose:
        problems.append(
            f"The observations are too few, or their groups too weakly linked, for rank {rank}: "
            f"about {loose:.1%} of the entries are not determined, and their values are guesses."
        )
    if timed_out := time.monotonic() > deadline:
        problems.append("Time ran out, so the rank may be too low and the estimates rough.")
    elif not rank and model.units.varying.sum() > 1 and len(seen) < m * n:
        problems.append("No low-rank structure stands out from the noise: gaps get column means.")
    return Diagnostics(
        rank,
        *_spectrum(model, scores[seen.row_counts > 0]),
        float(min(seen.row_counts.min() / n, seen.column_counts.min() / m)),
        _places(blocks.rows < 0),
        _places(blocks.columns < 0),
        thin_rows,
        thin_columns,
        blocks.count,
        loose,
        timed_out,
        tuple(problems),
    )


def unrecoverable(blocks: Blocks, names: Names) -> list[str]:
    """Sentences about the entries that no path of observations reaches."""
    problems = [
        f"Unrecoverable, with no observation: {listed(_places(labels < 0))}."
        for listed, labels in ((names.of_rows, blocks.rows), (names.of_columns, blocks.columns))
        if (labels < 0).any()
    ]
    if blocks.count > 1:
        shown = (
            f"{names.of_rows(_places(blocks.rows == block))} with "
            f"{names.of_columns(_places(blocks.columns == block))}"
            for block in range(min(blocks.count, 3))
        )
        problems.append(
            f"The observation graph is disconnected, so entries between its {blocks.count} blocks "
            f"are unrecoverable: {'; '.join(shown)}{'; ...' if blocks.count > 3 else '.'}"
        )
    return problems


def too_thin(rows: Sequence[int], columns: Sequence[int], rank: int, names: Names) -> list[str]:
    """The sentence, if any, about rows and columns that have observations, but not enough."""
    sides = (names.of_rows, rows), (names.of_columns, columns)
    if shown := "; ".join(listed(places) for listed, places in sides if places):
        return [
            f"Too few observations to be determined at rank {rank}, so gaps lean toward the "
            f"column means: {shown}."
        ]
    return []


def report(problems: Sequence[str]) -> None:
    """Warn the caller of a public function."""
    if problems:
        warnings.warn(" ".join(problems), UndeterminedWarning, stacklevel=3)


def _listed(kind: str, places: Sequence[int], names: Sequence[Any] | None) -> str:
    labels = places[:6] if names is None else [names[at] for at in places[:6]]
    shown = ", ".join(repr(str(x)) if isinstance(x, str) else str(x) for x in labels)
    more = f" and {len(places) - 6:,} more" if len(places) > 6 else ""
    counting = " (from 0)" if names is None and places[0] else ""
    return f"{kind}{'s' * (len(places) > 1)} {shown}{more}{counting}"


def _places(flags: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(flags).tolist())


def _thin(counts: np.ndarray, full: int, lacking: np.ndarray) -> tuple[int, ...]:
    return _places(lacking & (counts > 0) & (counts < full))


def _spectrum(
    model: FactorModel, scores: np.ndarray
) -> tuple[float | None, float | None, float | None]:
    """Incoherence, condition number, and noise over the smallest singular value."""
    varying = model.units.varying
    fit = LowRank.of_product(scores, model.loadings[varying]) if model.rank else None
    if fit is None or not fit.values[0] > 0:
        return None, None, None
    least = max(fit.values[-1], max(fit.values[0], model.sigma.max()) * np.finfo(float).eps)
    leverage = max(len(side) * np.vecdot(side, side).max() for side in (fit.left, fit.right))
    noise = np.sqrt(np.mean((model.sigma[varying] / least) ** 2))
    return float(leverage / fit.rank), float(max(1, fit.values[0] / least)), float(noise)
