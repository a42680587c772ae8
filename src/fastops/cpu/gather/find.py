"""A table's find and contains."""

from collections.abc import Callable

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import call, load, store
from fastops.cpu.compiler.simd import (
    WORD_LANES,
    WORDS,
    bits,
    lane_numbers,
    resize,
    swap_lane_bytes,
    vector,
)
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.gather.loops import Arrays
from fastops.cpu.gather.routes import Find
from fastops.cpu.runtime.status import BAD_DATA, DONE
from fastops.cpu.shared.hashing import RESOLVING_BYTES
from fastops.cpu.shared.memory import copy_bytes
from fastops.cpu.shared.rows import ROWS_BYTES, write_hits
from fastops.cpu.shared.walker import locate

BYTES, SHORTS, INTS = (vector(width, WORD_LANES) for width in (1, 2, 4))


@helper
def _narrow(rows: int, count: int, width: int, swapped: int) -> None:
    for i in range(0, count if width < 8 or swapped else 0, WORD_LANES):
        row, target = load(WORDS, rows + 8 * i), rows + width * i
        if swapped:
            row = swap_lane_bytes(row) >> 64 - 8 * width
        if width == 8:
            store(target, row)
        elif width == 4:
            store(target, resize(INTS, row, False))
        elif width == 2:
            store(target, resize(SHORTS, row, False))
        else:
            store(target, resize(BYTES, row, False))


def find() -> Callable[..., int]:
    carve = carver(ROWS_BYTES, RESOLVING_BYTES)

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Find, arguments), load(Arrays, operands)
        rows, resolving = carve(space)
        misses = 0
        for number in range(first, end):
            tile = locate(a.walk, number)
            count = tile.counts[0]
            keys = arrays.indices, arrays.buckets
            call(a.resolver.resolve, (arguments, *keys, resolving, tile.start, count, rows))
            for i in range(0, count if a.checks_data else 0, WORD_LANES):
                inside = lane_numbers(WORDS) < count - i
                misses |= bits(load(WORDS, rows + 8 * i) < 0) & bits(inside)
            if arrays.rows:
                _narrow(rows, count, a.row_bytes, a.swapped)
                copy_bytes(arrays.rows + a.row_bytes * tile.start, rows, a.row_bytes * count)
            else:
                write_hits(arrays.hits + tile.start, rows, count)
        return BAD_DATA if misses else DONE

    return run
