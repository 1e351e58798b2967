"""Keep the two BLAS thread pools out of each other's way.

The wheels of NumPy and SciPy each carry a BLAS, whose idle threads spin for a while. A loop that
alternates between them waits for a core at every turn, and can take twenty times as long. So such
a loop holds the library that does less of its work to one thread.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Any, Literal


class _Pool:
    """The BLAS that one package's wheel carries. There is none if it uses the system's."""

    def __init__(self, package: str) -> None:
        from threadpoolctl import ThreadpoolController

        import_module(f"{package}.linalg")
        loaded = ThreadpoolController().select(user_api="blas")
        paths = [Path(library["filepath"]) for library in loaded.info()]
        own = [p for p in paths if p.parent.name == f"{package}.libs" or p.match(f"{package}/*/*")]
        self._libraries = loaded.select(filepath=[*map(str, own)])
        self._lock, self._holders = Lock(), 0
        self._limit: Any = None

    def hold(self) -> None:
        with self._lock:
            if not self._holders:
                self._limit = self._libraries.limit(limits=1)
            self._holders += 1

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit.restore_original_limits()


_pool = cache(_Pool)


@contextmanager
def one_thread(package: Literal["numpy", "scipy"]) -> Iterator[None]:
    """Hold a package's own BLAS to one thread, in a `with` block or as a decorator."""
    pool = _pool(package)
    pool.hold()
    try:
        yield
    finally:
        pool.release()
