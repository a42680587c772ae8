"""The way from Python into a kernel, and the one parallel loop.

A kernel is `kernel(arguments, operands, space, first_tile, end_tile)`, where `operands` holds the
addresses of the call's arrays and `space` is a workspace. It returns one of `status.py`.
"""

from collections.abc import Callable
from functools import partial

import numba
from numba import types

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    fence,
    fetch_add,
    load,
    raise_to,
    record_bytes,
    scratch,
    set_word,
    shared_word,
    static,
    word,
)
from fastops.cpu.compiler.target import LINE_BYTES
from fastops.cpu.compiler.workspace import borrow, carver, give_back, space_in
from fastops.cpu.runtime.launch import DATA_OFFSET, MAX_OPERANDS, SLOT_BITS, Header
from fastops.cpu.runtime.status import DONE, NO_MEMORY
from fastops.cpu.runtime.team import MAX_TEAM

HEADER_BYTES = record_bytes(Header)
OPERANDS_BYTES = 8 * MAX_OPERANDS
MEMBER_LINES_BYTES = LINE_BYTES * MAX_TEAM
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
        block, team = (
            word(word(objects, 0) + DATA_OFFSET, 0),
            word(word(objects, 1) + DATA_OFFSET, 0),
        )
        header, arrays = load(Header, block), scratch(OPERANDS_BYTES)
        for slot in range(MAX_OPERANDS):
            set_word(arrays, slot, 0)
        for i in range(count - 2):
            slot = header.slots >> SLOT_BITS * i & MAX_OPERANDS - 1
            set_word(arrays, slot, word(word(objects, i + 2) + DATA_OFFSET, 0))
        shelf = static(8)
        borrowed = borrow(shelf)
        if not borrowed:
            return python_int(NO_MEMORY)
        space = space_in(borrowed)
        thread_state = release_gil() if header.releases_gil else 0
        if word(team, 0):
            status = call(word(team, 0), (block, arrays, space, word(team, 1)))
        else:
            status = call(header.kernel, (block + HEADER_BYTES, arrays, space, 0, header.tiles))
        give_back(shelf, borrowed)
        if header.releases_gil:
            fence()  # only a call this large can have streamed
            acquire_gil(thread_state)
        return python_int(status)

    return run


@helper
def _work(block: int, arrays: int, size: int, member: int, cursors: int, status: int) -> None:
    """Do this member's share of the tiles, then help with the others'.

    Shares are contiguous, so that two threads seldom fault on the same fresh huge page.
    """
    header = load(Header, block)
    shelf = static(MEMBER_LINES_BYTES) + member * LINE_BYTES
    borrowed = borrow(shelf)
    if not borrowed:
        raise_to(status, NO_MEMORY)
        return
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
            operands = block + HEADER_BYTES, arrays, space_in(borrowed), first, last
            failure = call(header.kernel, operands)
            if failure:
                raise_to(status, failure)
    give_back(shelf, borrowed)
    fence()


@partial(helper, parallel=True)
def _in_parallel(block: int, arrays: int, size: int, cursors: int, status: int) -> None:
    for member in numba.prange(size):
        _work(block, arrays, size, numba.int64(member), cursors, status)


def team() -> Callable[..., int]:
    carve = carver(MEMBER_LINES_BYTES, 8)

    def run(block: int, arrays: int, space: int, size: int) -> int:
        cursors, status = carve(space)
        set_word(status, 0, DONE)
        for member in range(size):
            set_word(cursors + member * LINE_BYTES, 0, 0)
        callers_size = get_team_size()
        set_team_size(size)
        _in_parallel(block, arrays, size, cursors, status)
        set_team_size(callers_size)
        return word(status, 0)

    return run
