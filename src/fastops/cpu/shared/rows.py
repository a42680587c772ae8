"""A block of rows: one word for each index or key, and -1 for a miss."""

from collections.abc import Callable
from functools import partial

from numba import int32

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import call, load, quotient, scratch, set_word, store, word
from fastops.cpu.compiler.simd import (
    WORD_LANES,
    WORDS,
    below,
    bits,
    lane_numbers,
    resize,
    select,
    vector,
)
from fastops.cpu.runtime.status import BAD_DATA, DONE
from fastops.cpu.shared.memory import copy_bytes
from fastops.cpu.shared.resolver import BLOCK, MAX_AHEAD, Resolver, Starts
from fastops.cpu.shared.walker import locate

ROWS_BYTES = 8 * (BLOCK + MAX_AHEAD + WORD_LANES)
FLAGS = vector(1, WORD_LANES)
# The hardware follows a longer row by itself once it has seen the start.
PREFETCHED_BYTES = 1024


def bounded() -> Callable[..., int]:
    """Resolves a block of indices to rows. One that is out of range is bad data, and gives -1."""

    def run(
        resolver: int, indices: int, buckets: int, space: int, first: int, count: int, rows: int
    ) -> int:
        a = load(Resolver, resolver)
        call(a.reader.read, (resolver, indices, first, count, rows))
        outside = 0
        for i in range(0, count, WORD_LANES):
            row = load(WORDS, rows + 8 * i)
            row += (row >> 63) & a.wrap
            inside = below(row, a.limit)
            outside |= ~bits(inside) & bits(lane_numbers(WORDS) < count - i)
            store(rows + 8 * i, select(inside, row, -1))
        return BAD_DATA if outside else DONE

    return run


def along() -> Callable[..., int]:
    """As `bounded`, but each index counts along a run of its own, and gives an offset in x."""

    def run(
        resolver: int, indices: int, buckets: int, space: int, first: int, count: int, rows: int
    ) -> int:
        a = load(Starts, load(Resolver, resolver).starts)
        status = call(a.bounded, (resolver, indices, buckets, space, first, count, rows))
        line = quotient(first, a.run.extent)
        column, steps = first - line * a.run.extent, lane_numbers(WORDS) * a.run.source
        while count:
            start = locate(a.rows, line).source + column * a.run.source - a.lowest
            length = min(count, a.run.extent - column)
            whole = length - length % WORD_LANES
            for i in range(0, whole, WORD_LANES):
                row = load(WORDS, rows + 8 * i)
                store(rows + 8 * i, row * a.step + steps + (start + i * a.run.source) | row >> 63)
            for i in range(whole, length):
                one = word(rows, i)
                set_word(rows, i, one * a.step + start + i * a.run.source | one >> 63)
            rows, count, line, column = rows + 8 * length, count - length, line + 1, 0
        return status

    return run


@partial(helper, unrolled=True)
def _read_rows(rows: int, count: int) -> None:
    for i in range(count):
        set_word(rows, i, load(int32, word(rows, i)))


def mapped() -> Callable[..., int]:
    """Resolves a block of keys to rows, where the table has the row of each in a narrow range."""

    def run(
        resolver: int, lookups: int, known: int, space: int, first: int, count: int, rows: int
    ) -> int:
        a, miss = load(Resolver, resolver), scratch(8)
        set_word(miss, 0, -1)
        call(a.reader.read, (resolver, lookups, first, count, rows))
        for i in range(0, 8 * count, 8 * WORD_LANES):
            place = load(WORDS, rows + i) - a.low
            store(
                rows + i, select(below(place, a.limit), (place << 2) + (known + a.map_offset), miss)
            )
        _read_rows(rows, count)
        return DONE

    return run


@helper
def write_hits(target: int, rows: int, count: int) -> None:
    flags = scratch(BLOCK)
    for i in range(0, count, WORD_LANES):
        store(flags + i, resize(FLAGS, load(WORDS, rows + 8 * i) >= 0, False))
    copy_bytes(target, flags, count)
