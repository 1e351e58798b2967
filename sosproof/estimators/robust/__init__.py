"""Robust regression as a plain function. `RobustRegressor` wraps it for scikit-learn."""

from sosproof.estimators.robust.fit import robust_fit
from sosproof.estimators.robust.result import RobustFit

__all__ = ["RobustFit", "robust_fit"]
