"""one_hot by filling, and then placing the on values."""

from collections.abc import Callable

from numba import uint8

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    load,
    lowest_bit,
    memset,
    move_piece,
    store,
    word,
)
from fastops.cpu.compiler.simd import (
    WORD_LANES,
    WORDS,
    below,
    bits,
    shift_right,
)
from fastops.cpu.compiler.target import (
    LINE_BYTES,
    WRITE_AHEAD_BYTES,
)
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.one_hot.routes import Arrays, OneHot
from fastops.cpu.runtime.status import BAD_DATA, DONE
from fastops.cpu.shared.memory import (
    MEMCPY_BYTES,
    copy_short,
    mover,
)
from fastops.cpu.shared.resolver import BLOCK
from fastops.cpu.shared.streaming import LINE, streamed_lines, write_next
from fastops.cpu.shared.walker import locate

WORD_BITS = 64
_carve = carver(8 * BLOCK + LINE_BYTES)  # a block of indices


@helper
def fill(target: int, size: int, pattern: int, period: int, streams: int) -> None:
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

    @helper
    def whole_lines(a: OneHot, target: int, indices: int, count: int) -> bool:
        """The new axis is last. A few lines are filled at a time, so that writes keep coming."""
        line_bytes = a.depth * a.width
        for start in range(0, count, a.filled_lines):
            lines = min(a.filled_lines, count - start)
            if a.fills:
                fill(target, lines * line_bytes, a.off, a.off_period, a.streams)
            for i in range(start, start + lines):
                index = word(indices, i)
                index += (index >> 63) & a.wrap
                if below(index, a.depth):
                    move(target + index * a.width, a.on, a.width, False)
                elif a.checks_data:
                    return False
                target += line_bytes
        return True

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(OneHot, arguments), load(Arrays, operands)
        (indices,) = _carve(space)
        plane = a.inner * a.width
        for number in range(first, end):
            tile = locate(a.walk, number)
            inners, outers, labels, _ = tile.counts
            target = arrays.result + tile.target
            if a.filled_lines:
                call(a.reader.read, (arguments, arrays.indices, tile.source, outers, indices))
                if not whole_lines(a, target, indices, outers):
                    return BAD_DATA
                continue
            lowest = tile.target // plane % a.depth if labels < a.depth else 0
            if a.fills and inners == a.inner:
                fill(target, outers * labels * plane, a.off, a.off_period, a.streams)
            elif a.fills:
                for label in range(labels):
                    fill(target + label * plane, inners * a.width, a.off, a.off_period, a.streams)
            row_end = inners
            for start in range(0, outers * inners, WORD_BITS):
                left, group = outers * inners - start, indices + start % BLOCK * 8
                if group == indices:
                    count = min(BLOCK, left)
                    call(
                        a.reader.read,
                        (arguments, arrays.indices, tile.source + start, count, indices),
                    )
                found, outside = _among_labels(a, group, min(left, WORD_BITS), lowest, labels)
                if a.checks_data and outside:
                    return BAD_DATA
                while found:
                    i, found = lowest_bit(found), found & (found - 1)
                    while start + i >= row_end:
                        row_end, target = row_end + inners, target + (a.depth - 1) * plane
                    hot = target + word(group, i) * plane + (start + i) * a.width
                    move(hot, a.on, a.width, False)
        return DONE

    return run
