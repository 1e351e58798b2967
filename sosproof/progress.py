"""Progress bars for long loops. They are off unless a caller, such as the command line, asks."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_shown: ContextVar[bool] = ContextVar("progress", default=False)


@contextmanager
def showing(enabled: bool = True) -> Iterator[None]:
    """Draw a bar on standard error for each tracked loop that runs for over a second."""
    token = _shown.set(enabled)
    try:
        yield
    finally:
        _shown.reset(token)


def track[T](items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Iterate over `items`, with a bar when progress is being shown."""
    if not _shown.get():
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, delay=1, leave=False)
