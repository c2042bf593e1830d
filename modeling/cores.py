"""How many threads one piece of work may use."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from threadpoolctl import threadpool_limits

_most: ContextVar[int | None] = ContextVar("most_threads", default=None)


@contextmanager
def at_most(jobs: int | None) -> Iterator[None]:
    """Keep the block's arithmetic to so many cores. None sets no limit."""
    if jobs is None:
        yield
        return
    token = _most.set(jobs)
    try:
        # The limit on matrix products is for each call, and every task may be making one.
        with threadpool_limits(1, user_api="blas"):
            yield
    finally:
        _most.reset(token)


def available_threads() -> int:
    """Return the number of threads among which the caller may share a loop."""
    from numba import config

    # Whoever calls from another thread is already sharing out the cores.
    if threading.current_thread() is not threading.main_thread():
        return 1
    cores = int(config.NUMBA_NUM_THREADS)
    return min(cores, _most.get() or cores)
