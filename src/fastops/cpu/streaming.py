"""Decides when a result is written past the cache, which saves reading each line of it first.

That pays only for a result that the cache would not keep, and whose pages are already in memory:
the system clears a fresh page through the cache.
"""

import contextlib
import ctypes
import math
import mmap
from functools import cache
from pathlib import Path
from typing import Any

from numpy.lib.array_utils import byte_bounds

from fastops.cpu.launch import Launch, bind
from fastops.plan.base import Plan

# The lines at both ends of a run still go through the cache, so a shorter one gains nothing.
MIN_RUN_BYTES = 1024
CACHE_SHARE = 0.75  # that a call can count on for its source and its result
MIN_BYTES = 4 << 20  # a smaller call need not ask how large the cache is
ALIGNMENT = 16  # NumPy's own. Streaming whole elements from a misaligned start would crash.
CPUS = Path("/sys/devices/system/cpu")

_mincore = ctypes.CDLL(None).mincore


@cache
def _cache_bytes() -> float:
    """Of all third-level caches together. Without that knowledge, nothing is streamed."""
    kilobytes = {}
    with contextlib.suppress(OSError, ValueError):
        kilobytes = {
            (level / "shared_cpu_list").read_text(): int((level / "size").read_text().rstrip("K\n"))
            for level in CPUS.glob("cpu*/cache/index3")
        }
    return 1024 * sum(kilobytes.values()) or math.inf


def _outgrows_cache(nbytes: int) -> bool:
    return nbytes > MIN_BYTES and nbytes > CACHE_SHARE * _cache_bytes()


def _in_memory(address: int) -> bool:
    status = ctypes.c_uint8()
    _mincore(ctypes.c_void_p(address & -mmap.PAGESIZE), ctypes.c_size_t(1), ctypes.byref(status))
    return bool(status.value & 1)


def bind_for(
    plan: Plan, kernel: int, arguments: Any, work: int, *, run_bytes: int, read_bytes: int
) -> Launch:
    """Binds a kernel that writes its first result in such runs, and has a `streams` argument."""
    nbytes, tiles = plan.results[0].nbytes, arguments.walk.tiles
    cached = bind(kernel, arguments, tiles, work)
    if run_bytes < MIN_RUN_BYTES or not _outgrows_cache(nbytes + read_bytes):
        return cached
    streamed = bind(kernel, arguments._replace(streams=True), tiles, work)
    position = -len(plan.results)

    def launch(*arrays: Any) -> int:
        start, end = byte_bounds(arrays[position])
        streams = start % ALIGNMENT == 0 and _in_memory((start + end) // 2)
        return (streamed if streams else cached)(*arrays)

    return launch
