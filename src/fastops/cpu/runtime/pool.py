"""The state of fastops' own threads, which `threads.py` runs on.

Numba has one pool for the whole process. Starting it loads an OpenMP runtime, which hangs or kills
forked workers, and each of its loops waits for every thread, however busy the host is.
"""

import ctypes

from fastops.cpu.runtime.library import Kernel, forever, publish
from fastops.system import forks, loading

MAX_TEAM = 256

# Byte offsets of words. Only the call that has set OWNED writes any but the seats'.
OWNED, LAST_END, BURST_WORK, WORKER = range(0, 32, 8)
WAKES, SPIN, BODY, ARGUMENTS, ARGUMENT_COUNT, DIMENSIONS, STEPS, FIRST = range(128, 192, 8)
SEATS, SEAT_BYTES = 256, 128  # one for each member of a team, of whom the caller is the first
OFFER, PRESENCE, BELL = range(0, 24, 8)  # in a seat

# A seat's offer is its iteration of the loop. The caller takes back one that has not begun.
NONE, OFFERED, BEGUN, AWAITED = range(4)
GONE, AWAKE, ASLEEP = range(3)

SERVE = Kernel("runtime.threads.serve")
# These stand in for Numba's threading layer, under the names by which a `prange` calls it.
LAYER = {
    "allocate_sched": Kernel("runtime.threads.new_schedule"),
    "do_scheduling_unsigned": Kernel("runtime.threads.fill_schedule"),
    "numba_parallel_for": Kernel("runtime.threads.parallel_for"),
}
DRIVER = Kernel("runtime.driver.team", layer=LAYER)
KERNELS = SERVE, *LAYER.values(), DRIVER

state = forever((ctypes.c_char * (SEATS + (MAX_TEAM + 1) * SEAT_BYTES))())
ADDRESS = ctypes.addressof(state) + -ctypes.addressof(state) % SEAT_BYTES
publish("fastops_pool", ADDRESS)


@loading.step
def _load() -> int:
    for kernel in KERNELS:  # each needs those before it
        kernel.address()
    return DRIVER.address()


def driver() -> int:
    return DRIVER.address() if DRIVER.is_loaded() else _load()


# A child has none of its parent's threads, and starts its own.
forks.on_fork(after_in_child=lambda: ctypes.memset(state, 0, len(state)))
