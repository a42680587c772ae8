"""Moves bytes, never touching one outside the given range."""

from functools import cache
from typing import Any

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    memcpy,
    move_ends,
    move_piece,
    prefetch,
    prefetch_to_write,
    scratch,
    store,
)
from fastops.cpu.compiler.simd import Vec, lane_numbers, store_where, vector
from fastops.cpu.compiler.target import LINE_BYTES, MASKED_BYTES, WRITE_AHEAD_BYTES

# From here the C library wins: it can write whole lines without reading them first.
MEMCPY_BYTES = 8192
TWO_LINES = 2 * LINE_BYTES


@helper
def write_ahead(target: int) -> None:
    """For each line of a result that is written in order."""
    prefetch_to_write(target + WRITE_AHEAD_BYTES)


@helper
def copy_short(target: int, source: int, size: int) -> None:
    """Up to 64 bytes, as two pieces that may overlap."""
    if size >= 32:
        move_ends(target, source, size, 32)
    elif size >= 16:
        move_ends(target, source, size, 16)
    elif size >= 8:
        move_ends(target, source, size, 8)
    elif size >= 4:
        move_ends(target, source, size, 4)
    elif size >= 2:
        move_ends(target, source, size, 2)
    elif size:
        move_piece(target, source, 1)


@helper
def _copy(target: int, source: int, size: int, in_order: bool) -> None:
    if size <= LINE_BYTES:
        copy_short(target, source, size)
        return
    if in_order:
        write_ahead(target)
        write_ahead(target + LINE_BYTES)
    if size <= TWO_LINES:
        move_ends(target, source, size, LINE_BYTES)
        return
    if size <= 2 * TWO_LINES:
        if in_order:
            write_ahead(target + 2 * LINE_BYTES)
            write_ahead(target + 3 * LINE_BYTES)
        move_ends(target, source, size, TWO_LINES)
        return
    if size >= MEMCPY_BYTES:
        memcpy(target, source, size)
        return
    move_piece(target, source, LINE_BYTES)
    # Between the ends, stores are aligned: one that straddles two lines costs double.
    for offset in range(LINE_BYTES - target % LINE_BYTES, size - LINE_BYTES, LINE_BYTES):
        if in_order:
            write_ahead(target + offset)
        move_piece(target + offset, source + offset, LINE_BYTES)
    move_piece(target + size - LINE_BYTES, source + size - LINE_BYTES, LINE_BYTES)


@helper
def copy_bytes(target: int, source: int, size: int) -> None:
    _copy(target, source, size, False)


@cache
def mover(piece: int, exact: bool) -> Any:
    """`move(target, source, size, in_order)` for the items of one class.

    `in_order` says that the next items are written right behind this one.
    """
    if piece == LINE_BYTES and not exact:
        return _copy

    @helper
    def move(target: int, source: int, size: int, in_order: bool) -> None:
        if piece >= 32 and in_order:
            write_ahead(target)
        move_ends(target, source, piece if exact else size, piece)

    return move


@cache
def strided_mover(piece: int, exact: bool) -> Any:
    """`move_all(target, step, source, stride, count, size)` for the items of one class."""
    move = mover(piece, exact)

    def move_all(target: int, step: int, source: int, stride: int, count: int, size: int) -> None:
        for i in range(count):
            # What lies beyond a row of items may be another thread's.
            in_order = count == 1 or (step == size and (count - i) * size > WRITE_AHEAD_BYTES)
            move(target + i * step, source + i * stride, size, in_order)

    return helper(move_all, unrolled=piece <= 16)


@helper
def prefetch_range(address: int, size: int) -> None:
    """A count of lines that depended on the address would be mispredicted."""
    for offset in range(0, size, LINE_BYTES):
        prefetch(address + offset)
    prefetch(address + size - 1)


@cache
def part_storer(lanes: int) -> Any:
    """`store_part(address, value, size)` writes the first bytes of a vector of `lanes` bytes."""
    kind = vector(1, lanes)

    @helper
    def masked(address: int, value: Vec, size: int) -> None:
        store_where(address, value, lane_numbers(kind) < size)

    @helper
    def through_scratch(address: int, value: Vec, size: int) -> None:
        whole = scratch(lanes)
        store(whole, value)
        copy_short(address, whole, size)

    return masked if MASKED_BYTES else through_scratch
