"""What a terminal shows while a command works."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sosproof.progress import showing

_TICK = 1  # second


@contextmanager
def waiting(command: str) -> Iterator[None]:
    """On a terminal, show a clock after the first second, and a bar for each long loop."""
    if not sys.stderr.isatty():
        yield
        return
    done = threading.Event()
    clock = threading.Thread(target=_tick, args=(command, done), daemon=True)
    clock.start()
    try:
        with showing():
            yield
    finally:
        done.set()
        clock.join()


def _tick(command: str, done: threading.Event) -> None:
    if done.wait(_TICK):
        return
    from tqdm import tqdm

    with tqdm(desc=command, bar_format="{desc}: working for {n} s", initial=1, leave=False) as bar:
        while not done.wait(_TICK):
            bar.update()
    sys.stderr.write("\r")  # under another bar, tqdm leaves the cursor in mid-line
