"""Time limits. A deadline is a value of `time.monotonic()`, or infinity."""

import math
import time
from numbers import Real

from sosproof.kernel.errors import InputError


def deadline_after(time_limit: float | None) -> float:
    """When a search that starts now must stop. None means no limit."""
    if time_limit is None:
        return math.inf
    if isinstance(time_limit, bool) or not (isinstance(time_limit, Real) and time_limit >= 0):
        raise InputError(f"time_limit must be a number of seconds, or None, not {time_limit!r}")
    return time.monotonic() + float(time_limit)


def seconds_left(deadline: float) -> float:
    """The time until the deadline, and 0 after it."""
    return max(0.0, deadline - time.monotonic())
