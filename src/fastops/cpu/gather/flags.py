"""contains, for keys in a narrow range: one byte of a map for each."""

from collections.abc import Callable
from functools import partial

from numba import int8, uint32

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import load, prefetch, store, store_as
from fastops.cpu.compiler.simd import below, resize, select, vector
from fastops.cpu.compiler.target import READ_AHEAD_BYTES, VECTOR_BYTES
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.gather.codes import FLAGS_BLOCK, Flags
from fastops.cpu.gather.loops import Arrays
from fastops.cpu.runtime.status import DONE

_carve = carver(8 * FLAGS_BLOCK)


@partial(helper, unrolled=True)
def _read_flags(hits: int, flags: int, places: int, count: int) -> None:
    for i in range(count):
        store_as(int8, hits + i, load(int8, flags + load(uint32, places + 4 * i)))


def flags(width: int) -> Callable[..., int]:
    lanes = VECTOR_BYTES // max(width, 4)
    kind, wide, narrow = vector(width, lanes), vector(max(width, 4), lanes), vector(4, lanes)

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Flags, arguments), load(Arrays, operands)
        (places,) = _carve(space)
        for number in range(first, end):
            start = number * FLAGS_BLOCK
            left = a.length - start
            count = left if left < 2 * FLAGS_BLOCK else FLAGS_BLOCK  # so none is tiny
            for offset in range(0, count, lanes):
                i = min(offset, count - lanes)
                source = arrays.indices + (start + i) * width
                prefetch(source + READ_AHEAD_BYTES)
                place = resize(wide, load(kind, source) - a.low, False)
                place = select(below(place, a.keys), place + a.first, a.miss)
                store(places + 4 * i, resize(narrow, place, False))
            _read_flags(arrays.hits + start, arrays.buckets, places, count)
        return DONE

    return run
