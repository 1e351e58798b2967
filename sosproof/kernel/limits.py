"""Limits on input, and a budget that stops a short input from asking for long work."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sosproof.kernel.errors import LimitExceeded

DEGREE = 1_000
DIGITS = 20_000
BITS = DIGITS * 3321 // 1000
NESTING = 100
VARIABLES = 100_000
TERMS = 1_000_000
SUM_FACTORS = 64
NAME_LENGTH = 200
PROOF_DEGREE = 1_000_000
FORMULA_LENGTH = 2_000_000
FILE_BYTES = 128 * 2**20
FILE_VALUES = 4_000_000
MATRIX_ENTRIES = 30_000_000

# A unit of work is about one product of two terms with small coefficients.
BASE_WORK = 1_500_000
WORK_PER_BYTE = 20
WORK_PER_DATUM = 500

_left: ContextVar[list[int] | None] = ContextVar("work", default=None)


def within(size: int, limit: int, what: str) -> None:
    """Refuse when `size` is past `limit`."""
    if size > limit:
        raise LimitExceeded(f"{what} is past the limit of {limit:,}")


@contextmanager
def budget(work: int | None) -> Iterator[None]:
    """Allow `work` units inside the block, or any amount for None."""
    token = _left.set(None if work is None else [work])
    try:
        yield
    finally:
        _left.reset(token)


def spend(work: int) -> None:
    """Charge work to the budget before doing it. A negative amount extends the budget."""
    if (left := _left.get()) is not None:
        left[0] -= work
        if left[0] < 0:
            raise LimitExceeded("the input expands past the limit of work for its size")
