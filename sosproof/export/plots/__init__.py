"""Pictures of results. Each function returns a matplotlib figure, and none opens a window."""

from sosproof.export.plots.canvas import save
from sosproof.export.plots.completion import plot_completion, plot_pcr
from sosproof.export.plots.graph import plot_dependencies
from sosproof.export.plots.moments import plot_direction
from sosproof.export.plots.regression import plot_fit, plot_leverage, plot_regression

__all__ = [
    "plot_completion",
    "plot_dependencies",
    "plot_direction",
    "plot_fit",
    "plot_leverage",
    "plot_pcr",
    "plot_regression",
    "save",
]
