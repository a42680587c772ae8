"""Numba's thread pool, lent to one call at a time. Every other call runs on its own thread."""

import os
import threading
from collections.abc import Callable
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastops.cpu.runtime.library import Kernel
from fastops.system import cores, forks, loading

DRIVER = Kernel("runtime.driver.team")
MAX_TEAM = 256  # the driver keeps a cursor and a workspace for each member

Team = NDArray[np.int64]  # the parallel driver's address, or 0 for none, and a thread count
ALONE: Team = np.array([0, 1])

# The workqueue layer aborts on concurrent use, and a busy pool has nothing to give anyway.
_in_use = threading.Lock()
_inherited = False


# When other processes hold the cores, a short call waits milliseconds for a worker to be
# scheduled. Such stalls may take a tenth of the time, after a burst of 20 ms; beyond that,
# short calls stay on their own thread.
SHORT_WORK = 32 << 20
STALL_SECONDS = 5e-4  # on top of a nanosecond for each byte of work
STALL_SHARE = 0.1
BURST_SECONDS = 0.02
_stalls_paid_at = 0.0


def run(entry: Callable[..., int], block: NDArray[np.int64], work: int, *arrays: Any) -> int:
    global _stalls_paid_at
    team, short = _team(cores.limit()), work < SHORT_WORK
    start = perf_counter()
    crowded = short and (_stalls_paid_at - start) * STALL_SHARE > BURST_SECONDS
    if team is ALONE or crowded or not _in_use.acquire(blocking=False):
        return entry(block, ALONE, *arrays)
    try:
        return entry(block, team, *arrays)
    finally:
        _in_use.release()
        stall = perf_counter() - start - work * 1e-9
        if stall > STALL_SECONDS and short:
            _stalls_paid_at = (
                max(_stalls_paid_at, start) + min(stall, BURST_SECONDS / 2) / STALL_SHARE
            )


@cache
@loading.step
def _team(count: int) -> Team:
    if count == 1 or _inherited or forks.inherited_openmp():
        return ALONE
    try:
        size = min(count, MAX_TEAM, _start())
    except loading.NoThreadError:
        return ALONE
    return np.array([driver(), size]) if size > 1 else ALONE


@loading.step
def driver() -> int:
    _start()
    return DRIVER.address()


@cache
def _start() -> int:
    """Start the pool, without what Numba would do to the rest of the program along the way."""
    import numba

    from fastops.cpu.compiler import internals

    internals.prepare_pool()
    # The start resets OpenMP's count, which is also PyTorch's, on the thread that does it.
    loading.on_new_thread(numba.get_num_threads)
    return int(numba.config.NUMBA_NUM_THREADS)


def _after_fork() -> None:
    """A child has none of its parent's threads, so a pool that had started stays off limits."""
    global _in_use, _inherited
    _in_use, _inherited = threading.Lock(), bool(_start.cache_info().currsize)
    _team.cache_clear()


os.register_at_fork(after_in_child=_after_fork)
