"""The four traversals of one_hot. Arrays: (indices, result)."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import uint8

from fastops.cpu.indices import BLOCK
from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import (
    call,
    load,
    lowest_bit,
    memset,
    move_piece,
    prefetch,
    scratch,
    store,
    word,
)
from fastops.cpu.kernels.memory import (
    MEMCPY_BYTES,
    copy_short,
    mover,
    part_storer,
    write_ahead,
)
from fastops.cpu.kernels.simd import (
    WORD_LANES,
    WORDS,
    Vec,
    below,
    bits,
    lane_numbers,
    permute,
    resize,
    select,
    shift_right,
    vector,
)
from fastops.cpu.kernels.streaming import LINE, streamed_lines, write_next
from fastops.cpu.kernels.walker import locate
from fastops.cpu.kernels.workspace import carver
from fastops.cpu.one_hot import LINES_BYTES, NO_CLASS, OneHot
from fastops.cpu.status import BAD_DATA, DONE
from fastops.cpu.target import (
    LINE_BYTES,
    PERMUTE_BATCH,
    PERMUTE_BYTES,
    VECTOR_BYTES,
    WRITE_AHEAD_BYTES,
)

AHEAD_BYTES = 1024
WORD_BITS = 64
HALVES = vector(2)
HALF_LANES = HALVES.lanes
CLASSES = vector(1, HALF_LANES)
_carve = carver(8 * BLOCK + LINE_BYTES)  # a block of indices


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
    kind, labels = vector(1, LINES_BYTES), vector(1, PERMUTE_BYTES)
    store_part = part_storer(LINES_BYTES)

    @helper
    def lines_at(source: int, pattern: Any) -> Vec:
        line_of, class_of, on, off = pattern
        return select(permute(kind, load(labels, source), line_of) == class_of, on, off)

    @partial(helper, unrolled=True)
    def store_batch(target: int, step: int, source: int, together: int, pattern: Any) -> None:
        prefetch(source + AHEAD_BYTES)
        write_ahead(target)
        for i in range(PERMUTE_BATCH):
            store(target + i * step, lines_at(source + i * together, pattern))

    def run(arguments: int, arrays: int, space: int, first: int, end: int) -> int:
        a = load(OneHot, arguments)
        (classes,), line_of = _carve(space), scratch(LINES_BYTES)
        store(line_of, load(kind, a.line_of_byte))  # aligned, since it is read for every vector
        pattern = line_of, load(kind, a.class_of_byte), load(kind, a.on), load(kind, a.off)
        line_bytes = a.depth * a.width
        together = min(LINES_BYTES // line_bytes, PERMUTE_BYTES)
        step = together * line_bytes  # the next store overwrites a vector's excess
        for number in range(first, end):
            tile = locate(a.walk, number)
            count = tile.counts[1]
            source = word(arrays, 0) + tile.source
            if tile.source + count + PERMUTE_BYTES > a.ready_classes:
                if not _read_classes(arguments, word(arrays, 0), tile.source, count, classes):
                    return BAD_DATA
                source = classes
            target = word(arrays, 1) + tile.target
            tile_end = target + count * line_bytes
            # A short first step aligns the later stores, where the length of a line allows it.
            lead = min(-target % LINES_BYTES // line_bytes, together) or together
            while target < tile_end:
                store_part(target, lines_at(source, pattern), min(tile_end - target, step))
                source, target, lead = source + lead, target + lead * line_bytes, together
                while target + (PERMUTE_BATCH - 1) * step + LINES_BYTES <= tile_end:
                    store_batch(target, step, source, together, pattern)
                    source += PERMUTE_BATCH * together
                    target += PERMUTE_BATCH * step
        return DONE

    return run


def windows() -> Callable[..., int]:
    """The new axis is last and short: each line is a window on a strip that has one on value."""

    def run(arguments: int, arrays: int, space: int, first: int, end: int) -> int:
        a = load(OneHot, arguments)
        (classes,), line_bytes = _carve(space), a.depth * a.width
        last = line_bytes - LINES_BYTES
        for number in range(first, end):
            tile = locate(a.walk, number)
            count, target = tile.counts[1], word(arrays, 1) + tile.target
            if not _read_classes(arguments, word(arrays, 0), tile.source, count, classes):
                return BAD_DATA
            for i in range(count):
                source = a.strip + line_bytes - min(load(uint8, classes + i), a.depth) * a.width
                write_ahead(target + last)
                if last <= LINES_BYTES:  # a loop this short would take longer than its moves
                    write_ahead(target)
                    move_piece(target, source, LINES_BYTES)
                else:
                    for offset in range(0, last, LINES_BYTES):
                        write_ahead(target + offset)
                        move_piece(target + offset, source + offset, LINES_BYTES)
                move_piece(target + last, source + last, LINES_BYTES)
                target += line_bytes
        return DONE

    return run


def planes(width: int) -> Callable[..., int]:
    """The new axis lies before another: each class is a comparison with a run of indices."""
    kind = vector(width)
    lanes = kind.lanes
    narrow = vector(1, lanes)

    @helper
    def short_runs(a: OneHot, target: int, classes: int, outers: int, on: Vec, off: Vec) -> None:
        """A run is stored as a whole vector, and the next overwrites the excess."""
        last = scratch(VECTOR_BYTES)
        end = target + outers * a.depth * a.inner * width
        for outer in range(outers):
            run = load(narrow, classes + outer * a.inner)
            for label in range(a.depth):
                values = select(run == label, on, off)
                if target + VECTOR_BYTES <= end:
                    write_ahead(target)
                    store(target, values)
                else:
                    store(last, values)
                    copy_short(target, last, a.inner * width)
                target += a.inner * width

    def run(arguments: int, arrays: int, space: int, first: int, end: int) -> int:
        a = load(OneHot, arguments)
        (classes,) = _carve(space)
        on, off = load(kind, a.on), load(kind, a.off)
        for number in range(first, end):
            tile = locate(a.walk, number)
            inners, outers, _, _ = tile.counts
            # A last tile that is shorter than a vector moves back over its neighbour.
            back = max(lanes - inners, 0) if a.inner >= lanes else 0
            last = inners + back - lanes
            if not _read_classes(
                arguments, word(arrays, 0), tile.source - back, (inners + back) * outers, classes
            ):
                return BAD_DATA
            target = word(arrays, 1) + tile.target - back * width
            if a.inner < lanes:
                short_runs(a, target, classes, outers, on, off)
                continue
            size, plane = (last + lanes) * width, a.inner * width
            for outer in range(outers):
                source = classes + outer * inners
                for label in range(a.depth):
                    streamed = streamed_lines(target, size, a.streams)
                    # What follows a part of a plane is another thread's, so prefetches skip it.
                    follows = label + 1 < a.depth or size == plane
                    skip = plane - size if follows else -WRITE_AHEAD_BYTES
                    store(target, select(load(narrow, source) == label, on, off))
                    for i in range(lanes - target % VECTOR_BYTES // width, last, lanes):
                        values = select(load(narrow, source + i) == label, on, off)
                        ahead = WRITE_AHEAD_BYTES + skip * (i * width + WRITE_AHEAD_BYTES >= size)
                        write_next(target + i * width, values, streamed, ahead)
                    store(
                        target + last * width, select(load(narrow, source + last) == label, on, off)
                    )
                    target += plane
        return DONE

    return run


@helper
def _fill(target: int, size: int, pattern: int, period: int, streams: int) -> None:
    """`pattern` repeats every `period` bytes, and is a line longer than that."""
    if size <= LINE_BYTES:
        copy_short(target, pattern, size)
        return
    if period == 1 and size >= MEMCPY_BYTES and not streams:
        memset(target, load(uint8, pattern), size)
        return
    move_piece(target, pattern, LINE_BYTES)
    aligned, streamed = LINE_BYTES - target % LINE_BYTES, streamed_lines(target, size, streams)
    phase, advance = aligned % period, LINE_BYTES % period
    if advance:
        for offset in range(aligned, size - LINE_BYTES, LINE_BYTES):
            write_next(target + offset, load(LINE, pattern + phase), streamed, WRITE_AHEAD_BYTES)
            phase += advance - (period if phase + advance >= period else 0)
    else:
        line = load(LINE, pattern + phase)
        for offset in range(aligned, size - LINE_BYTES, LINE_BYTES):
            write_next(target + offset, line, streamed, WRITE_AHEAD_BYTES)
    move_piece(target + size - LINE_BYTES, pattern + (size - LINE_BYTES) % period, LINE_BYTES)


@helper
def _among_labels(a: OneHot, indices: int, count: int, lowest: int, labels: int) -> tuple[int, int]:
    """A bit for each index that is among the labels, and for each that is out of range.

    The indices are left counting from the lowest label.
    """
    found = outside = 0
    for i in range(0, count, WORD_LANES):
        index = load(WORDS, indices + 8 * i)
        index += (index >> 63) & a.wrap
        store(indices + 8 * i, index - lowest)
        found |= bits(below(index - lowest, labels)) << i
        outside |= bits(below(a.depth - 1, index)) << i
    wanted = shift_right(-1, WORD_BITS - count)
    return found & wanted, outside & wanted


def scatter(piece: int, exact: bool) -> Callable[..., int]:
    """Any shape and dtype: fill a tile with the off value, then place the on values."""
    move = mover(piece, exact)

    def run(arguments: int, arrays: int, space: int, first: int, end: int) -> int:
        a = load(OneHot, arguments)
        (indices,) = _carve(space)
        plane = a.inner * a.width
        for number in range(first, end):
            tile = locate(a.walk, number)
            inners, outers, labels, _ = tile.counts
            target = word(arrays, 1) + tile.target
            lowest = tile.target // plane % a.depth if labels < a.depth else 0
            if a.fills and inners == a.inner:
                _fill(target, outers * labels * plane, a.off, a.off_period, a.streams)
            elif a.fills:
                for label in range(labels):
                    _fill(target + label * plane, inners * a.width, a.off, a.off_period, a.streams)
            row_end = inners
            for start in range(0, outers * inners, WORD_BITS):
                left, group = outers * inners - start, indices + start % BLOCK * 8
                if group == indices:
                    count = min(BLOCK, left)
                    call(
                        a.reader.read,
                        (arguments, word(arrays, 0), tile.source + start, count, indices),
                    )
                found, outside = _among_labels(a, group, min(left, WORD_BITS), lowest, labels)
                if a.strict and outside:
                    return BAD_DATA
                while found:
                    i, found = lowest_bit(found), found & (found - 1)
                    while start + i >= row_end:
                        row_end, target = row_end + inners, target + (a.depth - 1) * plane
                    hot = target + word(group, i) * plane + (start + i) * a.width
                    move(hot, a.on, a.width, False)
        return DONE

    return run
