"""Counts labels one by one."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import int32

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    free,
    load,
    malloc,
    memset,
    quotient,
    record_bytes,
    store,
    store_as,
    word,
)
from fastops.cpu.compiler.simd import (
    SIGNED,
    WORD_LANES,
    WORDS,
    below,
    bits,
    lane_numbers,
    resize,
    select,
    splat,
    vector,
)
from fastops.cpu.compiler.target import VECTOR_BYTES
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.count.routes import SCRATCH_COUNTERS, Arrays, Count, Source
from fastops.cpu.runtime.status import BAD_DATA, DONE, NO_MEMORY
from fastops.cpu.shared.memory import copy_bytes
from fastops.cpu.shared.resolver import BLOCK
from fastops.cpu.shared.rows import ROWS_BYTES
from fastops.cpu.shared.walker import Tile, locate

SOURCE_BYTES = record_bytes(Source)
COUNTERS = vector(4, WORD_LANES)
_carve = carver(ROWS_BYTES, ROWS_BYTES, 4 * (SCRATCH_COUNTERS + VECTOR_BYTES))


@helper
def write_counts(arguments: int, arrays: Arrays, tile: Tile, counters: int) -> None:
    a = load(Count, arguments)
    first, count = tile.target * a.classes, tile.counts[1] * tile.counts[2] * a.classes
    if a.parts > 1:
        part = quotient(tile.start, a.part_length)
        copy_bytes(arrays.partials + 4 * (part * a.results + first), counters, 4 * count)
    else:
        target = arrays.result + first * a.converter.conversion.target.width
        call(a.converter.convert, (arguments, counters, target, count, 0, 0))


def _counter_finder(width: int) -> Any:
    kind = vector(width)
    lanes = kind.lanes

    @helper
    def find(a: Count, operands: int, first: int, count: int, bins: int, labels: int) -> bool:
        """Numbers each label's counter, or one of the spare ones. False if that is an error."""
        spare, outside = lane_numbers(kind) + a.copies * a.counters, 0
        for number in range(a.arrays):
            address = a.sources + number * SOURCE_BYTES
            source = load(Source, address)
            call(source.reader.read, (address, word(operands, number), first, count, labels))
            for i in range(0, width * count, width * lanes):
                label = load(kind, labels + i)
                if source.wrap:
                    label = select(label < 0, label + source.wrap, label)
                inside = below(label, source.depth)
                if number:
                    so_far = load(kind, bins + i)
                    inside, label = inside & (so_far >= 0), so_far * source.depth + label
                if a.checks_data:
                    outside |= ~bits(inside) & bits(lane_numbers(kind) < count - i // width)
                if number + 1 < a.arrays:
                    store(bins + i, select(inside, label, -1))
                else:
                    store(bins + i, select(inside, label + load(kind, a.slots + i), spare))
        return not outside

    return find


@helper
def _join_copies(a: Count, counters: int) -> None:
    for i in range(a.counters if a.copies > 1 else 0):
        total = 0
        for copy in range(a.copies):
            total += load(int32, counters + 4 * (copy * a.counters + i))
        store_as(int32, counters + 4 * i, total)


def tally(width: int) -> Callable[..., int]:
    """Labels and the numbers of counters take `width` bytes."""
    find_counters, number_type = _counter_finder(width), SIGNED[width]

    @partial(helper, unrolled=True)
    def increment(counters: int, bins: int, count: int) -> None:
        for i in range(count):
            counter = counters + 4 * load(number_type, bins + i * width)
            store_as(int32, counter, load(int32, counter) + 1)

    @helper
    def count_tile(
        a: Count, operands: int, tile: Tile, counters: int, bins: int, labels: int
    ) -> bool:
        length, inners, outers, _ = tile.counts
        memset(counters, 0, 4 * a.copies * a.counters)
        lines = min(length, a.length) * outers
        for block in range(quotient(lines + a.lines - 1, a.lines)):
            done = block * a.lines
            count = min(a.lines, lines - done) * inners
            if not find_counters(a, operands, tile.source + done * a.inner, count, bins, labels):
                return False
            increment(counters, bins, count)
        _join_copies(a, counters)
        return True

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Count, arguments), load(Arrays, operands)
        bins, labels, counters = _carve(space)
        allocates, status = a.counters > SCRATCH_COUNTERS, DONE
        if allocates:
            counters = malloc(4 * (a.counters + VECTOR_BYTES))
            if not counters:
                return NO_MEMORY
        for number in range(first, end):
            tile = locate(a.walk, number)
            if not count_tile(a, operands, tile, counters, bins, labels):
                status = BAD_DATA
                break
            write_counts(arguments, arrays, tile, counters)
        if allocates:
            free(counters)
        return status

    return run


def merge() -> Callable[..., int]:
    """Adds the parts' counts."""

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Count, arguments), load(Arrays, operands)
        sums, _, _ = _carve(space)
        for start in range(first * BLOCK, end * BLOCK, BLOCK):
            count = min(BLOCK, a.results - start)
            for i in range(0, count, WORD_LANES):
                total = splat(WORDS, 0)
                for part in range(a.parts):
                    place = arrays.partials + 4 * (part * a.results + start + i)
                    total += resize(WORDS, load(COUNTERS, place), False)
                store(sums + 8 * i, total)
            target = arrays.result + start * a.converter.conversion.target.width
            call(a.converter.convert, (arguments, sums, target, count, 0, 0))
        return DONE

    return run
