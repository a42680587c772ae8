"""Numba's thread pool, lent to one call at a time. Every other call runs on its own thread."""

import os
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastops import forks, threads
from fastops.cpu import library

MAX_TEAM = 256  # the driver keeps a cursor for each member on the stack

Team = NDArray[np.int64]  # the parallel driver's address, or 0 for none, and a thread count
ALONE: Team = np.array([0, 1])

# The workqueue layer aborts on concurrent use, and a busy pool has nothing to give anyway.
_in_use = threading.Lock()


def run(entry: Callable[..., int], block: NDArray[np.int64], *arrays: Any) -> int:
    count = threads.get_num_threads()
    if count > 1 and _in_use.acquire(blocking=False):
        try:
            return entry(block, _team(count), *arrays)
        finally:
            _in_use.release()
    return entry(block, ALONE, *arrays)


@cache
def _team(count: int) -> Team:
    size = min(count, MAX_TEAM, _pool_size())
    return np.array([driver(), size]) if size > 1 else ALONE


@cache
def _pool_size() -> int:
    if forks.inherited_openmp():
        return 1
    return _start()


def driver() -> int:
    with forks.LOADING:
        _start()
        import numba
        from numba.core.registry import cpu_target

        # Unlike the kernels, the driver calls Numba's C library, which this context links in.
        assert cpu_target.target_context
        return library.address("driver.team", tag=f"-numba{numba.__version__}")


@cache
def _start() -> int:
    """Start the pool, and undo what Numba does to the rest of the program along the way."""
    with forks.LOADING:
        import multiprocessing

        import numba

        method = multiprocessing.get_start_method(allow_none=True)
        # The start resets OpenMP's count, which is also PyTorch's, on the thread that does it.
        starter = threading.Thread(target=numba.get_num_threads)
        starter.start()
        starter.join()
        multiprocessing.set_start_method(method, force=True)
        return int(numba.config.NUMBA_NUM_THREADS)


def _after_fork() -> None:
    """A child has none of its parent's threads, so a pool that had started stays off limits."""
    global _in_use
    _in_use = threading.Lock()
    if _start.cache_info().currsize:
        _in_use.acquire()


os.register_at_fork(after_in_child=_after_fork)
