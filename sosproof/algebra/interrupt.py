"""A deadline for exact algebra, whose long loops lie far below the code that knows the time."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


@contextmanager
def until(deadline: float) -> Iterator[None]:
    """Inside the block, `check` fails from this reading of `time.monotonic` on."""
    token = _deadline.set(deadline)
    try:
        yield
    finally:
        _deadline.reset(token)


def check() -> None:
    """Raise `TimeoutError` if the deadline has passed."""
    if time.monotonic() >= _deadline.get():
        raise TimeoutError
