"""Checks of the options that completion and its estimators share."""

import time
from fractions import Fraction
from numbers import Integral, Real

import numpy as np

from sosproof.kernel.errors import InputError
from sosproof.kernel.numbers import rational

LEAST_TOL = 1e-12


def deadline_after(time_limit: float | None) -> float:
    """The value of `time.monotonic()` at which to stop."""
    if time_limit is None:
        return np.inf
    if not (isinstance(time_limit, Real) and time_limit > 0):
        raise InputError(f"time_limit must be a positive number of seconds, not {time_limit!r}")
    return time.monotonic() + float(time_limit)


def check_rank(rank: int | None, shape: tuple[int, int]) -> int | None:
    if rank is None:
        return None
    if isinstance(rank, bool) or not isinstance(rank, Integral) or not 1 <= rank <= min(shape):
        raise InputError(
            f"rank must be None or a whole number from 1 to {min(shape)}, not {rank!r}: "
            f"the table has n_samples = {shape[0]} and n_features = {shape[1]}"
        )
    return int(rank)


def check_tol(tol: float) -> float:
    if not (isinstance(tol, Real) and LEAST_TOL <= tol < 1):
        raise InputError(f"tol must be at least {LEAST_TOL} and under 1, not {tol!r}")
    return float(tol)


def check_level(value: object, name: str) -> Fraction:
    """δ or σ, exactly."""
    level = rational(value, name)
    if not 0 <= level <= 1e300:
        raise InputError(f"{name} must lie between 0 and 1e300, not {value!r:.40}")
    return level
