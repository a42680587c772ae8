"""The way from Python into a kernel, and the one parallel loop.

A kernel is `kernel(arguments, arrays, first_tile, end_tile)`, where `arrays` holds the data
pointers of the call's arrays. It returns 0 if it refuses the data, and 1 otherwise.
"""

from collections.abc import Callable
from functools import partial

import numba
from numba import types

from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import (
    call,
    fence,
    fetch_add,
    load,
    record_bytes,
    scratch,
    set_word,
    shared_word,
    word,
)
from fastops.cpu.launch import DATA_OFFSET, Header
from fastops.cpu.pool import MAX_TEAM
from fastops.cpu.target import LINE_BYTES

HEADER_BYTES = record_bytes(Header)
ARRAYS_BYTES = 8 * 16
CURSORS_BYTES = LINE_BYTES * (MAX_TEAM + 1)
# Tiles are claimed this many times per share: often enough to even out a stalled thread.
CLAIMS_PER_SHARE = 16

release_gil = types.ExternalFunction("PyEval_SaveThread", types.int64())
acquire_gil = types.ExternalFunction("PyEval_RestoreThread", types.void(types.int64))
python_int = types.ExternalFunction("PyLong_FromLongLong", types.int64(types.int64))
# Numba's own functions would make the code uncacheable; these are what they call.
get_team_size = types.ExternalFunction("get_num_threads", types.int64())
set_team_size = types.ExternalFunction("set_num_threads", types.void(types.int32))


def entry() -> Callable[..., int]:
    """A METH_FASTCALL function, called as `entry(block, team, *arrays)`."""

    def run(module: int, objects: int, count: int) -> int:
        pointers = scratch(ARRAYS_BYTES)
        for i in range(count):
            set_word(pointers, i, word(word(objects, i) + DATA_OFFSET, 0))
        block, team, arrays = word(pointers, 0), word(pointers, 1), pointers + 16
        header = load(Header, block)
        thread_state = release_gil() if header.releases_gil else 0
        if word(team, 0):
            accepted = call(word(team, 0), (block, arrays, word(team, 1)))
        else:
            accepted = call(header.kernel, (block + HEADER_BYTES, arrays, 0, header.tiles))
        if header.releases_gil:
            fence()  # only a call this large can have streamed
            acquire_gil(thread_state)
        return python_int(accepted)

    return run


@helper
def _work(block: int, arrays: int, size: int, member: int, cursors: int) -> None:
    """Do this member's share of the tiles, then help with the others'.

    Shares are contiguous, so that two threads seldom fault on the same fresh huge page.
    """
    header = load(Header, block)
    claim = header.tiles // (size * CLAIMS_PER_SHARE) + 1
    for turn in range(size):
        owner = (member + turn) % size
        start, end = header.tiles * owner // size, header.tiles * (owner + 1) // size
        # Only reading a finished cursor lets all members share its cache line.
        while start + shared_word(cursors + owner * LINE_BYTES) < end:
            first = start + fetch_add(cursors + owner * LINE_BYTES, claim)
            if first >= end:
                break
            last = min(first + claim, end)
            if not call(header.kernel, (block + HEADER_BYTES, arrays, first, last)):
                fetch_add(cursors + size * LINE_BYTES, 1)
    fence()


@partial(helper, parallel=True)
def _in_parallel(block: int, arrays: int, size: int, cursors: int) -> None:
    for member in numba.prange(size):
        _work(block, arrays, size, numba.int64(member), cursors)


def team() -> Callable[..., int]:
    def run(block: int, arrays: int, size: int) -> int:
        cursors = scratch(CURSORS_BYTES)  # one for each member, then a count of refusals
        for member in range(size + 1):
            set_word(cursors + member * LINE_BYTES, 0, 0)
        callers_size = get_team_size()
        set_team_size(size)
        _in_parallel(block, arrays, size, cursors)
        set_team_size(callers_size)
        return word(cursors + size * LINE_BYTES, 0) == 0

    return run
