"""Checks of the options that completion and its estimators share."""

from fractions import Fraction
from numbers import Integral, Real

from sosproof.kernel.errors import InputError
from sosproof.kernel.numbers import rational

LEAST_TOL = 1e-12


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
