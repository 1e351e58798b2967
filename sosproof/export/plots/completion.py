"""Which entries of a table are observed, its spectrum, and a regression on it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sosproof.export.plots.canvas import BLUE, GREY, RED, label, legend, panels
from sosproof.kernel.completion import observed_entries

if TYPE_CHECKING:
    from sosproof.estimators.completion import Completion

_MOST_PIXELS, _MOST_VALUES = 250, 40


def plot_completion(completion: Completion, M: Any, rank: int | None = None) -> Figure:
    """The pattern of observations, and the singular values of the SDP's answer.

    The first `rank` are marked as signal. By default that is the rank of `completion.refit()`.
    """
    figure, (left, right) = panels(2)
    _draw_pattern(left, M)
    rank = completion.diagnostics.rank if rank is None else rank
    values = completion.singular_values[: max(_MOST_VALUES, 2 * rank)]
    places = np.arange(1, len(values) + 1)
    right.plot(places[:rank], values[:rank], "o", c=BLUE, label=f"kept, at rank {rank}")
    right.plot(places[rank:], values[rank:], "o", c=GREY, mfc="none", label="taken as noise")
    for line in right.lines:
        line.set_clip_on(False)
    right.set(title="Spectrum of the SDP's answer", xlabel="index", ylabel="singular value")
    right.set_ylim(bottom=0, top=1.08 * values.max(initial=0) or 1)
    right.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend(right)
    return figure


def plot_pcr(model: Any, X: Any, y: Any, target: str = "y") -> Figure:
    """The pattern of observations, the error at each rank, and the fit at the chosen one.

    `model` is a `SemirandomPCR` or the result of `principal_regression`.
    """
    fitted = hasattr(model, "rank_")
    rank, errors = (model.rank_, model.cv_rmse_) if fitted else (model.rank, model.cv_rmse)
    figure, (left, middle, right) = panels(3)
    _draw_pattern(left, X)
    errors = errors[: max(_MOST_VALUES, 2 * rank)]
    middle.plot(errors, ".-", c=BLUE)
    middle.axvline(rank, c=RED, ls="--", lw=1, label=f"rank {rank} is used")
    middle.set(title="Error at each rank", xlabel="components", ylabel="leave-one-out RMSE")
    middle.set_ylim(0, 1.3 * errors[0] or 1)
    middle.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend(middle)
    right.scatter(model.predict(X), y, s=14, c=BLUE, alpha=0.7, lw=0)
    right.axline((np.mean(y),) * 2, slope=1, c=GREY, lw=1)
    right.set(title="Fit on these rows", xlabel=f"fitted {label(target)}", ylabel=label(target))
    return figure


def _draw_pattern(axes: Any, table: Any) -> None:
    """A large table is shown by the observed share of each patch of entries."""
    (m, n), rows, columns, _ = observed_entries(table)
    edges = [np.linspace(0, size, min(size, _MOST_PIXELS) + 1).round() for size in (m, n)]
    share = np.histogram2d(rows, columns, edges)[0] / np.outer(*map(np.diff, edges))
    extent = (0.5, n + 0.5, m + 0.5, 0.5)
    image = axes.imshow(share, "Blues", vmin=0, vmax=1, aspect="auto", extent=extent)
    image.set_interpolation("nearest")
    if max(m, n) > _MOST_PIXELS:
        axes.figure.colorbar(image, label="share observed")
    axes.spines[:].set_visible(True)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    title = f"Observed entries, in blue: {len(rows) / (m * n):.1%} of {m:,} × {n:,}"
    axes.set(title=title, xlabel="column", ylabel="row")
