"""Passes the memory of a dropped large result on to the next, while such calls keep coming.

Fresh pages are faulted in and cleared by the system, which can take longer than the call itself.
This is a NumPy allocator (NEP 49), so results are ordinary arrays that own their data.
"""

import contextvars
import ctypes
import math
import time
from collections.abc import Callable
from ctypes import PYFUNCTYPE, c_char_p, c_int64, c_void_p, py_object, pythonapi
from functools import cache
from typing import Any

from numpy._core import multiarray

from fastops.cpu.runtime.library import Kernel, forever
from fastops.cpu.runtime.native import capsule_pointer, numpy_api
from fastops.plan.base import DType, Shape
from fastops.system import forks, memory

# glibc reuses smaller blocks by itself. It maps fresh pages for one that rounds up to 32 MiB.
FRESH_BYTES = (32 << 20) - 2 * memory.SMALL_PAGE_BYTES
# It also gives its heap back when two blocks of half that are dropped together, as a pair is.
MIN_SPARE_BYTES = FRESH_BYTES // 2
# The one spare block is what recycling can add to a program's peak.
MAX_SPARE_BYTES = 512 << 20
# Calls that are further apart than this spend no more than a few percent of the time in faults.
HOLD_SECONDS = 0.25

KERNELS = ACQUIRE, ACQUIRE_ZEROS, RELEASE, TIMER, KEEP = tuple(
    Kernel(f"runtime.allocator.{name}")
    for name in ("acquire", "acquire_zeros", "release", "timer", "keep")
)
SET_HANDLER, DEFAULT_HANDLER = 304, 306  # places in NumPy's C API table
CAPSULE_NAME = b"mem_handler"


class _Handler(ctypes.Structure):
    """NumPy's PyDataMem_Handler."""

    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        *((field, c_void_p) for field in ("context", "malloc", "calloc", "realloc", "free")),
    )


# The words that the allocator's functions share. The last four are NumPy's own functions.
SPARE, SPARE_BYTES, KEEPING, DEADLINE, MALLOC, CALLOC, REALLOC, FREE = range(8)
_shelf = forever((c_int64 * 8)())
_last_call = -math.inf


def spare_bytes() -> int:
    """Only a hint, since another thread can take the block."""
    return int(_shelf[SPARE] and _shelf[SPARE_BYTES])


def allocate(make: Callable[[Shape, DType], Any], shape: Shape, dtype: DType) -> Any:
    """`make(shape, dtype)`, in recycled memory if another large call came just before."""
    global _last_call
    if math.prod(shape) * dtype.itemsize < MIN_SPARE_BYTES:  # the smaller of a call's two results
        return make(shape, dtype)
    previous, _last_call = _last_call, time.monotonic()
    if _last_call - previous > HOLD_SECONDS or multiarray.get_handler_name() != "default_allocator":
        return make(shape, dtype)
    context = _context()
    keep = PYFUNCTYPE(None, c_void_p, c_void_p, c_int64)(KEEP.address())
    keep(_shelf, TIMER.address(), int(HOLD_SECONDS * 1e9))
    return context.copy().run(make, shape, dtype)


def _stop_keeping() -> None:
    _shelf[KEEPING] = False
    if _shelf[SPARE]:
        release = PYFUNCTYPE(None, c_void_p, c_void_p, c_int64)
        release(RELEASE.address())(_shelf, None, 0)


@cache
def _context() -> contextvars.Context:
    """NumPy keeps its allocator in a context variable, so other arrays never meet this one."""
    wrap = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", pythonapi))
    default = capsule_pointer(py_object.from_address(numpy_api[DEFAULT_HANDLER]), CAPSULE_NAME)
    handler = _Handler.from_buffer_copy(_Handler.from_address(default))
    if handler.context is not None:  # the kernels call NumPy's functions without one
        return contextvars.Context()
    _shelf[MALLOC:] = [handler.malloc, handler.calloc, handler.realloc, handler.free]
    handler.name, handler.context = b"fastops", ctypes.addressof(_shelf)
    handler.malloc = ACQUIRE.address()
    handler.calloc = ACQUIRE_ZEROS.address()
    handler.free = RELEASE.address()
    forever((handler, CAPSULE_NAME))
    context = contextvars.Context()
    set_handler = PYFUNCTYPE(py_object, py_object)(numpy_api[SET_HANDLER])
    context.run(set_handler, wrap(ctypes.addressof(handler), CAPSULE_NAME, None))
    return context


forks.on_fork(after_in_child=_stop_keeping)  # the child has no thread that would
