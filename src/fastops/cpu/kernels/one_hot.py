"""The three traversals of one_hot. Arrays: (indices, result)."""

from collections.abc import Callable

from fastops.cpu.indices import BLOCK
from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import call, load, move_piece, prefetch, scratch, store, word
from fastops.cpu.kernels.memory import copy_short, mover, part_storer
from fastops.cpu.kernels.simd import (
    below,
    bits,
    lane_numbers,
    permute,
    resize,
    select,
    vector,
)
from fastops.cpu.kernels.walker import locate
from fastops.cpu.one_hot import NO_CLASS, OneHot
from fastops.cpu.target import LINE_BYTES, PERMUTE_BYTES, VECTOR_BYTES

AHEAD_BYTES = 1024
HALVES = vector(2)
HALF_LANES = HALVES.lanes
CLASSES = vector(1, HALF_LANES)
BLOCK_BYTES = 8 * BLOCK + LINE_BYTES
LINE = vector(1, LINE_BYTES)


@helper
def _read_classes(arguments: int, indices: int, first: int, count: int, classes: int) -> bool:
    """One byte for each index, NO_CLASS if it is out of range. False if that is an error."""
    a = load(OneHot, arguments)
    call(a.reader.read, (arguments, indices, first, count, classes))
    for i in range(0, count, HALF_LANES):
        index = load(HALVES, classes + 2 * i)
        index = select(index < 0, index + a.wrap, index)
        outside = below(a.depth - 1, index)
        if a.strict and bits(outside & (lane_numbers(HALVES) < count - i)):
            return False
        store(classes + i, resize(CLASSES, select(outside, NO_CLASS, index), False))
    return True


def lines() -> Callable[..., int]:
    """The new axis is last and so short that one vector holds several lines."""
    kind = vector(1, PERMUTE_BYTES)
    store_part = part_storer(PERMUTE_BYTES)

    def run(arguments: int, arrays: int, first: int, end: int) -> int:
        a = load(OneHot, arguments)
        classes = scratch(BLOCK_BYTES)
        on, off = load(kind, a.on), load(kind, a.off)
        line_of, class_of = scratch(PERMUTE_BYTES), load(kind, a.class_of_byte)
        store(line_of, load(kind, a.line_of_byte))  # aligned, since it is read for every vector
        line_bytes = a.depth * a.width
        together = PERMUTE_BYTES // line_bytes
        for number in range(first, end):
            tile = locate(a.walk, number)
            count = tile.counts[1]
            source = word(arrays, 0) + tile.source
            if tile.source + count + PERMUTE_BYTES > a.ready_classes:
                if not _read_classes(arguments, word(arrays, 0), tile.source, count, classes):
                    return 0
                source = classes
            target = word(arrays, 1) + tile.target
            tile_end = target + count * line_bytes
            # A short first step aligns the later stores, where the length of a line allows it.
            step = -target % PERMUTE_BYTES // line_bytes or together
            while target < tile_end:
                prefetch(source + AHEAD_BYTES)
                labels = permute(load(kind, source), line_of)
                value = select(labels == class_of, on, off)
                if target + PERMUTE_BYTES <= tile_end:
                    store(target, value)  # the next store overwrites the excess
                else:
                    store_part(target, value, tile_end - target)
                source += step
                target += step * line_bytes
                step = together
        return 1

    return run


def planes(width: int) -> Callable[..., int]:
    """The new axis lies before a long one: each class is a comparison with a run of indices."""
    kind = vector(width)
    lanes = kind.lanes
    narrow = vector(1, lanes)

    def run(arguments: int, arrays: int, first: int, end: int) -> int:
        a = load(OneHot, arguments)
        classes = scratch(BLOCK_BYTES)
        on, off = load(kind, a.on), load(kind, a.off)
        for number in range(first, end):
            tile = locate(a.walk, number)
            inners, outers, _, _ = tile.counts
            # A last tile that is shorter than a vector moves back over its neighbour.
            back = max(lanes - inners, 0)
            last = inners + back - lanes
            if not _read_classes(
                arguments, word(arrays, 0), tile.source - back, (inners + back) * outers, classes
            ):
                return 0
            target = word(arrays, 1) + tile.target - back * width
            for outer in range(outers):
                source = classes + outer * inners
                for label in range(a.depth):
                    store(target, select(load(narrow, source) == label, on, off))
                    for i in range(lanes - target % VECTOR_BYTES // width, last, lanes):
                        store(
                            target + i * width, select(load(narrow, source + i) == label, on, off)
                        )
                    store(
                        target + last * width, select(load(narrow, source + last) == label, on, off)
                    )
                    target += a.inner * width
        return 1

    return run


@helper
def _fill(target: int, size: int, pattern: int, period: int) -> None:
    """`pattern` repeats every `period` bytes, and is a line longer than that."""
    if size <= LINE_BYTES:
        copy_short(target, pattern, size)
        return
    move_piece(target, pattern, LINE_BYTES)
    aligned = LINE_BYTES - target % LINE_BYTES
    phase, advance = aligned % period, LINE_BYTES % period
    if advance:
        for offset in range(aligned, size - LINE_BYTES, LINE_BYTES):
            move_piece(target + offset, pattern + phase, LINE_BYTES)
            phase += advance - (period if phase + advance >= period else 0)
    else:
        line = load(LINE, pattern + phase)
        for offset in range(aligned, size - LINE_BYTES, LINE_BYTES):
            store(target + offset, line)
    move_piece(target + size - LINE_BYTES, pattern + (size - LINE_BYTES) % period, LINE_BYTES)


def scatter(piece: int, exact: bool) -> Callable[..., int]:
    """Any shape and dtype: fill a tile with the off value, then place the on values."""
    move = mover(piece, exact)

    def run(arguments: int, arrays: int, first: int, end: int) -> int:
        a = load(OneHot, arguments)
        indices = scratch(BLOCK_BYTES)
        plane = a.inner * a.width
        for number in range(first, end):
            tile = locate(a.walk, number)
            inners, outers, labels, _ = tile.counts
            target = word(arrays, 1) + tile.target
            lowest = tile.target // plane % a.depth if labels < a.depth else 0
            if a.fills and inners == a.inner:
                _fill(target, outers * labels * plane, a.off, a.width)
            elif a.fills:
                for label in range(labels):
                    _fill(target + label * plane, inners * a.width, a.off, a.width)
            call(a.reader.read, (arguments, word(arrays, 0), tile.source, outers * inners, indices))
            inner = 0
            for i in range(outers * inners):
                index = word(indices, i)
                index += a.wrap & (index >> 63)
                if below(index - lowest, labels):
                    move(target + (index - lowest) * plane + inner * a.width, a.on, a.width)
                elif a.strict and not below(index, a.depth):
                    return 0
                inner += 1
                if inner == inners:
                    inner, target = 0, target + a.depth * plane
        return 1

    return run
