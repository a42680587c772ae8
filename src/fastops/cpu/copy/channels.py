"""Copies two to four planes into pixels, or such pixels into planes."""

from collections.abc import Callable
from typing import Any

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import load, prefetch, prefetch_to_write
from fastops.cpu.compiler.simd import vector
from fastops.cpu.compiler.target import LINE_BYTES, READ_AHEAD_BYTES, VECTOR_BYTES
from fastops.cpu.compiler.transposing import unzip_pixels, zip_planes
from fastops.cpu.copy.jobs import Arrays
from fastops.cpu.copy.turning import Channels
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.walker import locate

PLANE_AHEAD_BYTES = 512


def _mover(width: int, count: int) -> Any:
    kind = vector(width)

    @helper
    def move(a: Channels, target: int, source: int, size: int) -> None:
        """`size` bytes of each plane. A last vector overlaps the one before it."""
        for start in range(0, size, VECTOR_BYTES):
            i = min(start, size - VECTOR_BYTES)
            if a.zips:
                for plane in range(count):
                    prefetch(source + plane * a.step + i + PLANE_AHEAD_BYTES)
                for line in range(0, count * VECTOR_BYTES, LINE_BYTES):
                    prefetch_to_write(target + count * (i + PLANE_AHEAD_BYTES) + line)
                zip_planes(kind, target + count * i, source + i, a.step, count)
            else:
                for line in range(0, count * VECTOR_BYTES, LINE_BYTES):
                    prefetch(source + count * i + line + READ_AHEAD_BYTES)
                for plane in range(count):
                    prefetch_to_write(target + plane * a.step + i + PLANE_AHEAD_BYTES)
                unzip_pixels(kind, target + i, source + count * i, a.step, count)

    return move


def channels(width: int) -> Callable[..., int]:
    two, three, four = (_mover(width, count) for count in (2, 3, 4))

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Channels, arguments), load(Arrays, operands)
        for number in range(first, end):
            tile = locate(a.walk, number)
            pixels, rows, _, _ = tile.counts
            back = max(VECTOR_BYTES // width - pixels, 0)  # a short last tile moves back
            source = arrays.x + a.offset + tile.source - back * a.run.source
            target = arrays.result + a.result_offset + tile.target - back * a.run.target
            for _ in range(rows):
                if a.planes == 3:
                    three(a, target, source, (pixels + back) * width)
                elif a.planes == 4:
                    four(a, target, source, (pixels + back) * width)
                else:
                    two(a, target, source, (pixels + back) * width)
                source, target = source + a.row.source, target + a.row.target
        return DONE

    return run
