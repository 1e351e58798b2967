"""A robust fit: its outliers, its certified band, and residuals against leverage."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtri

from sosproof.estimators.blocks import take_rows
from sosproof.estimators.inputs import real_array
from sosproof.export.plots.canvas import BLUE, GREEN, GREY, RED, label, legend, panels

if TYPE_CHECKING:
    from sosproof.estimators.guarantee import Guarantee

_MOST_POINTS, _MOST_NUMBERED = 5000, 12
_LABEL_SIZE = 0.15, 0.05  # as shares of the axes


def plot_fit(
    fit: Any, X: Any, y: Any, guarantee: Guarantee | None = None, target: str = "y"
) -> Figure:
    """The rows around the fit, with the band that holds every model which `guarantee` covers.

    `fit` is a `RobustRegressor` or the result of `robust_fit`, and X and y are its own data.
    """
    figure, (axes,) = panels(1)
    _draw_fit(axes, _Sample.of(fit, X, y), guarantee, target)
    return figure


def plot_leverage(fit: Any, X: Any, y: Any) -> Figure:
    """Each row's residual against its distance from the rows that are not flagged."""
    figure, (axes,) = panels(1)
    _draw_leverage(axes, _Sample.of(fit, X, y))
    return figure


def plot_regression(
    fit: Any, X: Any, y: Any, guarantee: Guarantee | None = None, target: str = "y"
) -> Figure:
    """`plot_fit` and `plot_leverage` side by side."""
    figure, (left, right) = panels(2)
    sample = _Sample.of(fit, X, y)
    _draw_fit(left, sample, guarantee, target)
    _draw_leverage(right, sample)
    return figure


@dataclass(frozen=True, eq=False)
class _Sample:
    """As many rows as a picture can show."""

    fit: Any
    rows: np.ndarray
    X: np.ndarray
    y: np.ndarray
    inliers: np.ndarray

    @staticmethod
    def of(fit: Any, X: Any, y: Any) -> _Sample:
        fit = getattr(fit, "result_", fit)
        X, y = real_array(X, "X"), real_array(y, "y")
        rows = np.sort(np.random.default_rng(0).choice(len(X), min(len(X), _MOST_POINTS), False))
        return _Sample(fit, rows, *take_rows(rows, X, y, fit.inliers))

    @property
    def fitted(self) -> np.ndarray:
        return self.X @ self.fit.coef + self.fit.intercept

    def scatter(self, axes: Any, across: np.ndarray, up: np.ndarray) -> None:
        few, flagged = len(up) < 300, ~self.inliers
        style = {"s": 24 if few else 9, "alpha": 0.9 if few else 0.7, "zorder": 3}
        total = len(self.fit.inliers)
        share = f" (of {len(up):,} sampled)" if len(up) < total else ""
        axes.scatter(across[~flagged], up[~flagged], c=BLUE, lw=0, label="row", **style)
        if flagged.any():
            name = f"{flagged.sum():,} flagged{share}"
            axes.scatter(across[flagged], up[flagged], c=RED, marker="x", label=name, **style)

    def number(self, axes: Any, across: np.ndarray, up: np.ndarray) -> None:
        """Number the flagged rows from 1. Rows whose labels would collide share one."""
        flagged = np.flatnonzero(~self.inliers)
        if not 0 < len(flagged) <= _MOST_NUMBERED:
            return
        low, high = np.transpose([axes.get_xlim(), axes.get_ylim()])
        points = (np.column_stack([across, up])[flagged] - low) / (high - low)
        near = (abs(points[:, None] - points) <= _LABEL_SIZE).all(axis=2)
        count, groups = connected_components(near)
        for members in (groups == group for group in range(count)):
            left, right = points[members, 0].min(), points[members, 0].max()
            rightward = right < 0.8 or left < 1 - right
            axes.annotate(
                _runs(self.rows[flagged[members]] + 1),
                (right if rightward else left, points[members, 1].mean()),
                xycoords="axes fraction",
                xytext=(6 if rightward else -6, 0),
                textcoords="offset points",
                ha="left" if rightward else "right",
                va="center",
                fontsize=8,
                color=RED,
            )


def _runs(numbers: np.ndarray) -> str:
    """Rising numbers, as in "1–4, 9"."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    return ", ".join(f"{r[0]}–{r[-1]}" if len(r) > 2 else ", ".join(map(str, r)) for r in runs)


def _draw_fit(axes: Any, sample: _Sample, guarantee: Guarantee | None, target: str) -> None:
    fit, single = sample.fit, sample.X.shape[1] == 1
    across = sample.X[:, 0] if single else sample.fitted
    sample.scatter(axes, across, sample.y)
    line = np.linspace(across.min(), across.max(), 200)
    axes.plot(line, line * fit.coef[0] + fit.intercept if single else line, c=GREY, label="fit")
    certified = guarantee is not None and guarantee.radius is not None
    if guarantee is not None and certified:
        style = {"color": GREEN, "zorder": 1, "label": "certified band"}
        kept = sample.inliers
        low, high = guarantee.band(sample.X[kept])
        # Far from most rows the band is wide, and all of it would flatten the picture.
        axes.update_datalim([(line[0], np.quantile(low, 0.1)), (line[0], np.quantile(high, 0.9))])
        axes.autoscale_view()
        axes.set_autoscaley_on(False)
        if single:
            axes.fill_between(line, *guarantee.band(line[:, None]), lw=0, **style)
        else:
            # With several columns the band's width differs between rows of equal fitted value.
            axes.vlines(across[kept], low, high, lw=1.5, **style)
    sample.number(axes, across, sample.y)
    axes.set(
        title="Robust fit" + ("" if certified else " (no band is certified)"),
        xlabel=label(fit.names[0]) if single else f"fitted {label(target)}",
        ylabel=label(target),
    )
    legend(axes)


def _draw_leverage(axes: Any, sample: _Sample) -> None:
    scale, kept = sample.fit.scale, sample.X[sample.inliers]
    spread = np.where(np.ptp(kept, axis=0) > 0, kept.std(axis=0), 1)
    Z = (sample.X - kept.mean(axis=0)) / spread
    precision = np.linalg.pinv(Z[sample.inliers].T @ Z[sample.inliers] / len(kept), hermitian=True)
    distances = np.sqrt(np.maximum(np.vecdot(Z @ precision, Z), 0))
    residuals = (sample.y - sample.fitted) / (scale or 1)
    sample.scatter(axes, distances, residuals)
    axes.axhline(0, c=GREY, lw=0.8)
    usual = np.sqrt(chdtri(Z.shape[1], 0.025))
    axes.axvline(usual, c=GREY, ls="--", lw=1, label="97.5% of Gaussian rows are nearer")
    axes.set(
        title="Residuals against leverage",
        xlabel="Mahalanobis distance from the unflagged rows",
        ylabel="residual, in noise deviations" if scale else "residual",
    )
    axes.set_xlim(left=0)
    sample.number(axes, distances, residuals)
    legend(axes)
