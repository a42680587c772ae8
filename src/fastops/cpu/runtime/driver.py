"""The one parallel loop, which shares a kernel's tiles among a team of threads.

A kernel is `kernel(arguments, operands, space, first_tile, end_tile)`, where `operands` holds the
addresses of the call's arrays and `space` is a workspace. It returns one of `status.py`.
"""

from collections.abc import Callable
from functools import partial

import numba

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    fence,
    fetch_add,
    load,
    raise_to,
    record_bytes,
    set_shared_word,
    set_word,
    shared_word,
    static,
    word,
)
from fastops.cpu.compiler.target import LINE_BYTES
from fastops.cpu.compiler.workspace import borrow, give_back, space_in
from fastops.cpu.runtime.launch import Header
from fastops.cpu.runtime.pool import MAX_TEAM
from fastops.cpu.runtime.status import DONE
from fastops.cpu.runtime.threads import help_may_come, leave_pool, take_pool

HEADER_BYTES = record_bytes(Header)
MEMBER_LINES_BYTES = LINE_BYTES * MAX_TEAM
# Tiles are claimed this many times per share: often enough to even out a stalled thread.
CLAIMS_PER_SHARE = 16
WORK_PER_MEMBER = 128 << 10  # at least, or its part in the loop costs more than it saves
STATUS, ALL_CLAIMED = 0, 8  # offsets in the line that a team shares


@helper
def _work(
    block: int, arrays: int, size: int, member: int, cursors: int, shared: int, space: int
) -> None:
    """Do this member's share of the tiles, then help with the others'.

    Shares are contiguous, so that two threads seldom fault on the same fresh huge page.
    """
    if shared_word(shared + ALL_CLAIMED):
        return
    header, shelf = load(Header, block), static(MEMBER_LINES_BYTES) + member * LINE_BYTES
    borrowed = borrow(shelf) if member else 0
    if member and not borrowed:  # the caller, which has a workspace, does this share
        return
    own_space = space_in(borrowed) if member else space
    claim = header.tiles // (size * CLAIMS_PER_SHARE) + 1
    for turn in range(size):
        owner = (member + turn) % size
        start, end = header.tiles * owner // size, header.tiles * (owner + 1) // size
        # Only reading a finished cursor lets all members share its cache line.
        while start + shared_word(cursors + owner * LINE_BYTES) < end:
            first = start + fetch_add(cursors + owner * LINE_BYTES, claim)
            if first >= end:
                break
            operands = block + HEADER_BYTES, arrays, own_space, first, min(first + claim, end)
            failure = call(header.kernel, operands)
            if failure:
                raise_to(shared + STATUS, failure)
    if member:
        give_back(shelf, borrowed)
    else:
        set_shared_word(shared + ALL_CLAIMED, 1)
    fence()


@partial(helper, parallel=True)
def _in_parallel(block: int, arrays: int, size: int, cursors: int, shared: int, space: int) -> None:
    for member in numba.prange(size):
        _work(block, arrays, size, numba.int64(member), cursors, shared, space)


def team() -> Callable[..., int]:
    def run(block: int, arrays: int, space: int) -> int:
        header = load(Header, block)
        size = min(header.threads, header.tiles, header.work // WORK_PER_MEMBER)
        has_pool = take_pool(header.work)
        if has_pool and help_may_come():
            cursors, shared = static(MEMBER_LINES_BYTES), static(LINE_BYTES)
            set_word(shared + STATUS, 0, DONE)
            set_word(shared + ALL_CLAIMED, 0, 0)
            for member in range(size):
                set_word(cursors + member * LINE_BYTES, 0, 0)
            _in_parallel(block, arrays, size, cursors, shared, space)
            status = word(shared + STATUS, 0)
        else:
            status = call(header.kernel, (block + HEADER_BYTES, arrays, space, 0, header.tiles))
        if has_pool:
            leave_pool()
        return status

    return run
