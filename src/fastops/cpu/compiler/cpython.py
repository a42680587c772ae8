"""CPython's C functions. Its threads, locks and clock need no GIL, and exist on every platform."""

import sys
from typing import Any

from numba import int32, int64, types, void

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import scratch, word

FOREVER = -1  # as a timeout


def _function(name: str, result: Any, *parameters: Any) -> Any:
    return types.ExternalFunction(name, result(*parameters))


release_gil = _function("PyEval_SaveThread", int64)
acquire_gil = _function("PyEval_RestoreThread", void, int64)
new_reference = _function("Py_NewRef", int64, int64)
drop_reference = _function("Py_DecRef", void, int64)
new_int = _function("PyLong_FromLongLong", int64, int64)
new_tuple = _function("PyTuple_New", int64, int64)
set_tuple_item = _function("PyTuple_SetItem", int32, int64, int64, int64)

ring = _function("PyThread_release_lock", void, int64)
free_bell = _function("PyThread_free_lock", void, int64)
_new_lock = _function("PyThread_allocate_lock", int64)
_acquire = _function("PyThread_acquire_lock_timed", int32, int64, int64, int32)
_start_thread = _function("PyThread_start_new_thread", int32, int64, int64)

if sys.version_info >= (3, 13):
    _read_clock = _function("PyTime_MonotonicRaw", int32, int64)

    @helper
    def now() -> int:
        """As `time.monotonic_ns`."""
        time = scratch(8)
        _read_clock(time)
        return word(time, 0)
else:
    now = _function("_PyTime_GetMonotonicClock", int64)


@helper
def new_bell() -> int:
    """A lock that is held until someone rings it, or 0 for no memory."""
    lock = _new_lock()
    if lock:
        _acquire(lock, 0, 0)
    return lock


@helper
def wait_for(bell: int, microseconds: int) -> bool:
    return _acquire(bell, microseconds, 0) == 1


@helper
def start_thread(function: int, argument: int) -> bool:
    """The identifier is a C long, of which every platform has the low half."""
    return _start_thread(function, argument) != -1
