"""The direction in which a data set is least hypercontractive."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtr

from sosproof.estimators.blocks import map_rows
from sosproof.estimators.inputs import column_names, real_array
from sosproof.export.plots.canvas import BLUE, GREY, label, legend, panels
from sosproof.kernel.display import bound

if TYPE_CHECKING:
    from sosproof.estimators.hyper import Hypercontractivity

_MOST_BARS = 20
_GAUSSIAN = {4: 3, 6: 15}


def plot_direction(
    result: Hypercontractivity, X: Any, names: Sequence[str] | None = None
) -> Figure:
    """The rows along the worst direction beside a Gaussian, and the columns that make it up."""
    names = getattr(X, "columns", None) if names is None else names
    X = real_array(X, "X")
    along = np.asarray(map_rows(lambda rows: rows @ result.direction, X))
    along = along - along.mean() * result.center
    unit = np.sqrt(np.mean(along**2))
    spreads = np.asarray(X.std(axis=0) if result.center else np.sqrt((X**2).mean(axis=0)))
    figure, (left, right) = panels(2)
    _draw_rows(left, along / unit, result)
    _draw_weights(right, result.direction * spreads / unit, column_names(names, X.shape[1]))
    return figure


def _draw_rows(axes: Any, along: np.ndarray, result: Hypercontractivity) -> None:
    reach = max(4, 1.05 * np.abs(along).max())
    edges = np.linspace(-reach, reach, int(np.clip(4 * len(along) ** 0.4, 16, 80)) // 2 * 2)
    axes.hist(along, edges, color=BLUE, log=True, label="rows")
    line, half = np.linspace(-reach, reach, 400), (edges[1] - edges[0]) / 2
    expected = len(along) * (ndtr(half - abs(line)) - ndtr(-half - abs(line)))
    axes.plot(line, expected, c=GREY, label=f"Gaussian, with κ = {_GAUSSIAN[result.order]}")
    axes.set_ylim(0.5, 1.5 * max(expected.max(), np.histogram(along, edges)[0].max()))
    lower, upper = bound(result.lower, False, 4), bound(result.upper, True, 4)
    axes.set(
        title=f"Worst direction at order {result.order}: {lower} ≤ κ ≤ {upper}",
        xlabel="position along it, over its root mean square",
        ylabel="rows",
    )
    legend(axes)


def _draw_weights(axes: Any, weights: np.ndarray, names: Sequence[str]) -> None:
    shown = np.sort(np.argsort(-np.abs(weights))[:_MOST_BARS])
    axes.barh(range(len(shown)), weights[shown], color=BLUE)
    axes.set_yticks(range(len(shown)), [label(names[n], 20) for n in shown])
    axes.invert_yaxis()
    axes.axvline(0, c=GREY, lw=0.8)
    some = f" (the largest {len(shown)} of {len(names)})" * (len(shown) < len(names))
    axes.set(title=f"Its weights{some}", xlabel="weight of the column scaled to unit size")
