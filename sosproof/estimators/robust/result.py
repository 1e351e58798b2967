"""A robust fit, its summary, and the way to its guarantee."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from sosproof.estimators.blocks import each_block, fold
from sosproof.estimators.inputs import real_array
from sosproof.estimators.robust.diagnostics import flagging_limit

if TYPE_CHECKING:
    from sosproof.estimators.guarantee import Guarantee

_LISTED_ROWS = 20


@dataclass(frozen=True, eq=False)
class RobustFit:
    """The model y ≈ X·coef + intercept, and the rows that follow it. Nothing here is proved.

    Attributes:
        inliers: True for each row that is not flagged; lazy when the data are Dask arrays.
        scale: The estimated deviation of the noise.
        objective: The sum of the `h` smallest squared residuals, divided by the number of rows.
        h: ⌈(1 − gamma)·rows⌉.
        rare_columns: Columns that leave their usual value on at most 2·gamma of the rows.
    """

    coef: np.ndarray
    intercept: float
    inliers: Any
    scale: float
    objective: float
    h: int
    gamma: Fraction
    method: str
    fit_intercept: bool
    names: tuple[str, ...]
    rare_columns: tuple[str, ...]

    @property
    def flagged(self) -> np.ndarray:
        """The indices of the outlying rows."""
        return np.flatnonzero(~np.asarray(self.inliers))

    def certify(
        self,
        X: Any,
        y: Any,
        mse: Any = None,
        *,
        time_limit: float | None = None,
        first_row: int = 0,
    ) -> Guarantee:
        """Prove how far from this model any model can be that fits some h rows to within `mse`."""
        from sosproof.estimators.guarantee import certify_fit

        options: dict[str, Any] = {} if time_limit is None else {"time_limit": time_limit}
        if self._flags_suit(X, y):
            options["inliers"] = self.inliers
        return certify_fit(
            X,
            y,
            self.coef,
            self.intercept,
            gamma=self.gamma,
            mse=mse,
            fit_intercept=self.fit_intercept,
            names=self.names,
            first_row=first_row,
            **options,
        )

    def summary(self, guarantee: Guarantee | str | None = None, first_row: int = 0) -> str:
        """The coefficients, the flagged rows numbered from `first_row`, and what was proved."""
        heading = (
            f"Robust regression ({self.method}) on {len(self.inliers):,} rows, "
            f"gamma = {float(self.gamma):.4g} (h = {self.h:,})"
        )
        lines = [heading, "", *self._table(), ""]
        lines.append(f"Noise deviation {self.scale:.4g}; trimmed objective {self.objective:.6g}.")
        lines += self._flagged_lines(first_row)
        if self.rare_columns:
            lines.append(
                f"Not protected: {', '.join(self.rare_columns)}. Each varies on so few rows "
                "that half of those could be outliers."
            )
        unproved = "Nothing is proved about this fit: certify(X, y) looks for a guarantee."
        return "\n".join([*lines, "", unproved if guarantee is None else str(guarantee)])

    def __str__(self) -> str:
        return self.summary()

    def _flags_suit(self, X: Any, y: Any) -> bool:
        """Whether no inlier has a large residual here: these may not be the fitted rows."""
        X, y = real_array(X, "X"), real_array(y, "y")
        if X.shape != (len(self.inliers), len(self.coef)) or y.shape != X.shape[:1]:
            return False
        coef, intercept, limit = self.coef, self.intercept, flagging_limit(len(X)) * self.scale

        def strays(X: np.ndarray, y: np.ndarray, inliers: np.ndarray) -> int:
            with np.errstate(all="ignore"):  # certify itself names a cell that is not finite
                return int(np.sum(inliers & (np.abs(y - X @ coef - intercept) > 1.01 * limit)))

        return not fold(strays, X, y, self.inliers)

    def _table(self) -> list[str]:
        terms = [("intercept", self.intercept)] * self.fit_intercept
        terms += zip(self.names, self.coef, strict=True)
        width = max(len(name) for name, _ in terms)
        return [f"  {name:<{width}}  {value:>12.6g}" for name, value in terms]

    def _flagged_lines(self, first_row: int) -> list[str]:
        def first(start: int, inliers: np.ndarray) -> tuple[int, list[int]]:
            rows = first_row + start + np.flatnonzero(~inliers)
            return len(rows), rows[:_LISTED_ROWS].tolist()

        count = 0
        rows: list[int] = []
        for found, some in each_block(first, self.inliers):
            count, rows = count + found, [*rows, *some][:_LISTED_ROWS]
        if not count:
            return ["No row is flagged."]
        listed = ", ".join(map(str, rows)) + (", ..." if count > len(rows) else "")
        lines = [f"Flagged rows ({count:,}, numbered from {first_row}): {listed}"]
        if count > (allowed := len(self.inliers) - self.h):
            lines.append(f"That is more than the {allowed:,} outliers that gamma allows for.")
        return lines
