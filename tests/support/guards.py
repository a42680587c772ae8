"""Runs kernels on copies of their arrays that touch unreadable pages, so a stray access crashes."""

import contextlib
import ctypes
import mmap
import sys
from unittest import mock

import numpy as np

from asv_benchmarks.forcing import without_shortcuts
from fastops.cpu import engine
from fastops.plan.table import ChangePlan
from fastops.plan.text import PIECE_BYTES

PADDING = {"key_data": PIECE_BYTES}  # that a kernel may read after an input
_libc = sys.platform != "win32" and ctypes.CDLL(None)


def forbid(address, size):
    page = ctypes.c_void_p(address), ctypes.c_size_t(size)
    if sys.platform == "win32":
        no_access, former = 1, ctypes.byref(ctypes.c_uint32())
        assert ctypes.windll.kernel32.VirtualProtect(*page, no_access, former)
    else:
        assert _libc.mprotect(*page, 0) == 0


def guarded_copy(x, at_end, padding=0):
    if not x.nbytes:
        return x
    low, high = np.lib.array_utils.byte_bounds(x)
    if padding:
        owner = x
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        high += padding
        assert high <= np.lib.array_utils.byte_bounds(owner)[1]
    page = mmap.PAGESIZE
    pages = -(-(high - low) // page)
    memory = np.frombuffer(mmap.mmap(-1, (pages + 2) * page), np.uint8)
    for guard in (0, pages + 1):
        forbid(memory.ctypes.data + guard * page, page)
    start = (pages + 1) * page - (high - low) if at_end else page
    ctypes.memmove(memory.ctypes.data + start, low, high - low)
    return np.ndarray(x.shape, x.dtype, memory, start + x.ctypes.data - low, x.strides)


@contextlib.contextmanager
def around_every_array(at_end):
    launch_for = engine._launch_for

    def guarded_launch_for(plan):
        def launch(*arrays):
            # Buckets begin at their array's first whole cache line, so they cannot be moved. Nor can
            # what is changed in place.
            copies = [
                x
                if name == "buckets" or isinstance(plan, ChangePlan)
                else guarded_copy(x, at_end, PADDING.get(name, 0) * (name in plan.inputs))
                for name, x in zip(plan.operands, arrays, strict=True)
            ]
            status = launch_for(plan)(*copies)
            for result, copy in list(zip(arrays, copies, strict=True))[len(plan.inputs) :]:
                raw = f"V{result.itemsize}"
                result.view(raw)[...] = copy.view(raw)
            return status

        return launch

    with without_shortcuts(), mock.patch.object(engine, "_launch_for", guarded_launch_for):
        yield
