"""Copies a few long planes into pixels."""

from collections.abc import Callable

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import load, prefetch, scratch
from fastops.cpu.compiler.simd import vector
from fastops.cpu.compiler.target import LINE_BYTES
from fastops.cpu.compiler.transposing import load_planes, store_pixels
from fastops.cpu.copy.jobs import Arrays
from fastops.cpu.copy.turning import Interleave
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.memory import copy_bytes, write_ahead
from fastops.cpu.shared.walker import locate

PLANE_AHEAD_BYTES = 256


def interleave(width: int) -> Callable[..., int]:
    """A pixel is stored 16 bytes at a time. A shorter one spills into those written after it."""
    kind = vector(width)
    lanes, side = kind.lanes, 16 // width
    spare_bytes = 16 * lanes

    @helper
    def move_block(target: int, source: int, stride: int, columns: int) -> None:
        for left in range(0, columns, side):
            column = max(min(left, columns - side), 0)
            pixels = load_planes(kind, source + column * stride, stride, columns)
            store_pixels(target + column * width, columns * width, pixels)

    @helper
    def move_rows(target: int, source: int, stride: int, columns: int, rows: int) -> None:
        pitch, spare = columns * width, scratch(spare_bytes)
        for top in range(0, rows, lanes):
            row = min(top, rows - lanes)  # a last block overlaps the one before it
            pixels, planes = target + row * pitch, source + row * width
            for column in range(columns):
                prefetch(planes + column * stride + PLANE_AHEAD_BYTES)
            for offset in range(0, lanes * pitch, LINE_BYTES):
                write_ahead(pixels + offset)
            # What lies beyond the tile may be another thread's, or not the result's at all.
            spills_out = pitch < 16 and (rows - row - lanes) * pitch < 16
            move_block(spare if spills_out else pixels, planes, stride, columns)
            if spills_out:
                copy_bytes(pixels, spare, lanes * pitch)

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Interleave, arguments), load(Arrays, operands)
        for number in range(first, end):
            tile = locate(a.walk, number)
            rows, images, _, _ = tile.counts
            for image in range(images):
                source = arrays.x + a.offset + tile.source + image * a.image.source
                target = arrays.result + tile.target + image * a.image.target
                move_rows(target, source, a.column.source, a.column.extent, rows)
        return DONE

    return run
