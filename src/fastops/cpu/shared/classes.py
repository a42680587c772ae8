"""Labels of up to 255 classes, as one byte each."""

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import call, load, store
from fastops.cpu.compiler.simd import below, bits, lane_numbers, resize, select, vector
from fastops.cpu.shared.resolver import NO_CLASS, Reader

HALVES = vector(2)
HALF_LANES = HALVES.lanes
CLASSES = vector(1, HALF_LANES)


@helper
def read_classes(
    reader: int,
    indices: int,
    first: int,
    count: int,
    classes: int,
    depth: int,
    wrap: int,
    checks: int,
) -> bool:
    """NO_CLASS stands for one out of range. False if that is an error. It needs two bytes each."""
    call(load(Reader, reader).read, (reader, indices, first, count, classes))
    for i in range(0, count, HALF_LANES):
        index = load(HALVES, classes + 2 * i)
        index = select(index < 0, index + wrap, index)
        outside = below(depth - 1, index)
        if checks and bits(outside & (lane_numbers(HALVES) < count - i)):
            return False
        store(classes + i, resize(CLASSES, select(outside, NO_CLASS, index), False))
    return True
