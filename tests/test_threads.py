"""A BLAS that was held to one thread gets its threads back."""

import pytest
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

from sosproof.threads import one_thread


def threads():
    return {library["filepath"]: library["num_threads"] for library in threadpool_info()}


def test_overlapping_holds_end_with_the_last():
    with threadpool_limits(2):
        before, first, second = threads(), one_thread("scipy"), one_thread("scipy")
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        for path, count in threads().items():
            own = "/scipy.libs/" in path or "/scipy/" in path
            assert count == (1 if own else before[path])
        second.__exit__(None, None, None)
        assert threads() == before


def test_an_error_ends_the_hold():
    with threadpool_limits(2):
        before = threads()
        with pytest.raises(ZeroDivisionError):
            one_thread("numpy")(divmod)(1, 0)
        assert threads() == before
