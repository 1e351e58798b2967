"""Where the blocks of a data set are processed."""

from typing import Any


def runner_for(data: Any) -> Any:
    """The kernel's `Runner` for these arrays, or None to take their blocks in turn."""
    return None
