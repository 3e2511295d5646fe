"""Keep BLAS on one thread for a while.

On matrices of a few thousand rows, a second thread gains little, and on a busy machine the
threads' waiting for each other makes a factorization ten times slower.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from importlib import import_module

from threadpoolctl import ThreadpoolController

from bayeslin.gp.observations import Observed

THREADED_ROWS = 4000

# The setting belongs to the process, so the first caller makes it and the last undoes it.
_lock, _limit, _callers = threading.Lock(), ExitStack(), list[None]()


def threads_for(data: Observed) -> AbstractContextManager[None]:
    """One thread, unless the matrix to be factored is large."""
    return one_thread() if len(data.support) < THREADED_ROWS else nullcontext()


@contextmanager
def one_thread() -> Iterator[None]:
    with _lock:
        if not _callers:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _callers.append(None)
    try:
        yield
    finally:
        with _lock:
            _callers.pop()
            if not _callers:
                _limit.close()


@cache
def _controller() -> ThreadpoolController:
    import_module("scipy.linalg")  # it brings a BLAS of its own, which must be loaded to be seen
    return ThreadpoolController()
