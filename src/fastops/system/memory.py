"""What the system says of pages and caches."""

import contextlib
import ctypes
import math
import mmap
import os
from functools import cache
from pathlib import Path
from typing import Any

from numpy._core import multiarray

SMALL_PAGE_BYTES, HUGE_PAGE_BYTES = mmap.PAGESIZE, 2 << 20
CPUS = Path("/sys/devices/system/cpu")

_mincore: Any = os.name == "posix" and ctypes.CDLL(None).mincore


@cache
def page_bytes() -> int:
    """How much of a large fresh array one touch brings into memory."""
    with contextlib.suppress(OSError), open("/sys/kernel/mm/transparent_hugepage/enabled") as mode:
        if "[never]" not in mode.read() and multiarray._get_madvise_hugepage():  # type: ignore[attr-defined]
            return HUGE_PAGE_BYTES
    return mmap.PAGESIZE


def is_resident(address: int) -> bool:
    """False where the system cannot say."""
    if not _mincore:
        return False
    status = ctypes.c_uint8()
    _mincore(ctypes.c_void_p(address & -mmap.PAGESIZE), ctypes.c_size_t(1), ctypes.byref(status))
    return bool(status.value & 1)


@cache
def cache_bytes() -> float:
    """Of all third-level caches together, or infinity if that is unknown."""
    kilobytes = {}
    with contextlib.suppress(OSError, ValueError):
        kilobytes = {
            (level / "shared_cpu_list").read_text(): int((level / "size").read_text().rstrip("K\n"))
            for level in CPUS.glob("cpu*/cache/index3")
        }
    return 1024 * sum(kilobytes.values()) or math.inf
