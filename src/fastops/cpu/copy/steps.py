"""Copies rows backwards, or their every second, third or fourth element."""

from collections.abc import Callable
from typing import Any

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import load, prefetch, store
from fastops.cpu.compiler.simd import reverse_lanes, vector
from fastops.cpu.compiler.target import LINE_BYTES, VECTOR_BYTES
from fastops.cpu.compiler.transposing import load_plane
from fastops.cpu.copy.jobs import Arrays
from fastops.cpu.copy.routes import Steps
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.memory import write_ahead
from fastops.cpu.shared.walker import locate


def _mover(width: int, step: int) -> Any:
    kind, skipped = vector(width), step - 1

    @helper
    def fetch(source: int) -> None:
        for line in range(0, step * VECTOR_BYTES, LINE_BYTES):
            prefetch(source + line)

    @helper
    def move(target: int, source: int, size: int, ahead: int) -> None:
        # Each load but the first ends with a wanted element. What follows may not be readable, and
        # LLVM trims a load with an unused end to a size that Arm moves lane by lane.
        last, early = size - VECTOR_BYTES, source - skipped * width
        if last:
            fetch(source + ahead)
            write_ahead(target)
            store(target, load_plane(kind, source, step, 0))
        for i in range(VECTOR_BYTES, last, VECTOR_BYTES):
            fetch(source + step * i + ahead)
            write_ahead(target + i)
            store(target + i, load_plane(kind, early + step * i, step, skipped))
        fetch(source + step * last + ahead)
        store(target + last, load_plane(kind, early + step * last, step, skipped))

    return move


def steps(width: int) -> Callable[..., int]:
    two, three, four = (_mover(width, step) for step in (2, 3, 4))
    kind = vector(width)

    @helper
    def backwards(target: int, source: int, size: int, ahead: int) -> None:
        for start in range(0, size, VECTOR_BYTES):
            i = min(start, size - VECTOR_BYTES)
            prefetch(source - i + ahead)
            write_ahead(target + i)
            store(target + i, reverse_lanes(load(kind, source - i - VECTOR_BYTES + width)))

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Steps, arguments), load(Arrays, operands)
        for number in range(first, end):
            tile = locate(a.walk, number)
            count, rows, _, _ = tile.counts
            back = max(VECTOR_BYTES // width - count, 0)  # a short last tile moves back
            source = arrays.x + a.offset + tile.source - back * a.step * width
            target, size = arrays.result + tile.target - back * width, (count + back) * width
            for _ in range(rows):
                if a.step < 0:
                    backwards(target, source, size, a.ahead)
                elif a.step == 2:
                    two(target, source, size, a.ahead)
                elif a.step == 3:
                    three(target, source, size, a.ahead)
                else:
                    four(target, source, size, a.ahead)
                source, target = source + a.row.source, target + a.row.target
        return DONE

    return run
