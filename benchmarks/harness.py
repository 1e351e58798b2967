"""What every benchmark shares: its options, its rows and the clock."""

import resource
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    """How to run. A row that lacks its outside data or its peer says so and is skipped."""

    data: Path | None = None  # the folder of outside data sets
    full: bool = False  # also run the slow rows
    seed: int = 0  # added to every seed, so that a run can use inputs that nothing was tuned on


@dataclass(frozen=True)
class Row:
    """One measurement beside its baseline. Less is better, so the ratio is `peer / ours`."""

    case: str
    ours: float | None
    unit: str = "s"
    peer_name: str = ""
    peer: float | None = None
    note: str = ""


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def timed[T](job: Callable[[], T], repeat: int = 1) -> tuple[T, float]:
    """The job's result and its least wall time in seconds."""
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return result, min(times)
