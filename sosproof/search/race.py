"""Searches as coroutines, so that the cheapest next piece of work always goes first.

A search yields the forecast cost in seconds of what it is about to do, and returns what it found
or None. Forecasts come from sizes and never from the clock, so the order of work is repeatable.
"""

import heapq
import time
from collections.abc import Generator, Iterable

from sosproof.algebra import interrupt
from sosproof.clock import seconds_left
from sosproof.kernel import limits
from sosproof.kernel.errors import LimitExceeded

_WORK_A_SECOND = 1_500_000

type Search[T] = Generator[float, None, T | None]


def race[T](entrants: Iterable[tuple[float, Search[T]]]) -> Search[T]:
    """The first result of any search. One with handicap h gets a share 1/h of the work."""
    queue = [(0.0, n, 0.0, handicap, search) for n, (handicap, search) in enumerate(entrants)]
    while queue:
        spent, n, cost, handicap, search = heapq.heappop(queue)
        if cost:
            yield cost
        try:
            cost = next(search)
        except StopIteration as end:
            if end.value is not None:
                return end.value
        except LimitExceeded, OverflowError:
            continue  # too large for this entrant, though perhaps not for another
        else:
            heapq.heappush(queue, (spent + handicap * cost, n, cost, handicap, search))
    return None


def within[T](budget: float, search: Search[T]) -> Search[T]:
    """The search, given up once its forecasts pass the budget."""
    try:
        while (budget := budget - (cost := next(search))) >= 0:
            yield cost
    except StopIteration as end:
        return end.value
    return None


def after[T](cost: float, search: Search[T]) -> Search[T]:
    """The search, held back in a race until the others have spent `cost`."""
    yield cost
    return (yield from search)


def run[T](search: Search[T], deadline: float) -> T | None:
    """The result, or None at the deadline, which is a reading of `time.monotonic`."""
    try:
        while time.monotonic() < deadline:
            with limits.budget(work_until(deadline)), interrupt.until(deadline):
                next(search)
    except StopIteration as end:
        return end.value
    except TimeoutError:
        pass
    return None


def work_until(deadline: float) -> int:
    """The exact arithmetic that one piece of work may do, so that it ends near the deadline."""
    return int(_WORK_A_SECOND * min(seconds_left(deadline) + 0.2, 60))
