"""one_hot for up to 255 classes, each of which is one byte."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    load,
    prefetch,
    scratch,
    store,
)
from fastops.cpu.compiler.simd import (
    Vec,
    permute,
    select,
    vector,
)
from fastops.cpu.compiler.target import (
    LINE_BYTES,
    PERMUTE_BATCH,
    PERMUTE_BYTES,
    WRITE_AHEAD_BYTES,
)
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.one_hot.routes import LINES_BYTES, Arrays, OneHot
from fastops.cpu.runtime.status import BAD_DATA, DONE
from fastops.cpu.shared.classes import read_classes
from fastops.cpu.shared.memory import (
    copy_short,
    part_storer,
    write_ahead,
)
from fastops.cpu.shared.resolver import BLOCK
from fastops.cpu.shared.streaming import streamed_lines, write_next
from fastops.cpu.shared.walker import locate

AHEAD_BYTES = 1024
_carve = carver(8 * BLOCK + LINE_BYTES)  # a block of indices


@helper
def _read_classes(arguments: int, indices: int, first: int, count: int, classes: int) -> bool:
    a = load(OneHot, arguments)
    return read_classes(arguments, indices, first, count, classes, a.depth, a.wrap, a.checks_data)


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

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(OneHot, arguments), load(Arrays, operands)
        (classes,), line_of = _carve(space), scratch(LINES_BYTES)
        store(line_of, load(kind, a.line_of_byte))  # aligned, since it is read for every vector
        pattern = line_of, load(kind, a.class_of_byte), load(kind, a.on), load(kind, a.off)
        line_bytes = a.depth * a.width
        together = min(LINES_BYTES // line_bytes, PERMUTE_BYTES)
        step = together * line_bytes  # the next store overwrites a vector's excess
        for number in range(first, end):
            tile = locate(a.walk, number)
            count = tile.counts[1]
            source = arrays.indices + tile.source
            if tile.source + count + PERMUTE_BYTES > a.ready_classes:
                if not _read_classes(arguments, arrays.indices, tile.source, count, classes):
                    return BAD_DATA
                source = classes
            target = arrays.result + tile.target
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


def planes(width: int) -> Callable[..., int]:
    """The new axis lies before another: each class is a comparison with a run of indices."""
    kind = vector(width, LINE_BYTES // width)  # on any processor, to share the cost of the loop
    lanes = kind.lanes
    narrow = vector(1, lanes)

    @helper
    def short_runs(a: OneHot, target: int, classes: int, outers: int, on: Vec, off: Vec) -> None:
        """A run is stored as a whole vector, and the next overwrites the excess."""
        last = scratch(LINE_BYTES)
        end = target + outers * a.depth * a.inner * width
        for outer in range(outers):
            run = load(narrow, classes + outer * a.inner)
            for label in range(a.depth):
                values = select(run == label, on, off)
                if target + LINE_BYTES <= end:
                    write_ahead(target)
                    store(target, values)
                else:
                    store(last, values)
                    copy_short(target, last, a.inner * width)
                target += a.inner * width

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(OneHot, arguments), load(Arrays, operands)
        (classes,) = _carve(space)
        on, off = load(kind, a.on), load(kind, a.off)
        for number in range(first, end):
            tile = locate(a.walk, number)
            inners, outers, _, _ = tile.counts
            # A last tile that is shorter than a vector moves back over its neighbour.
            back = max(lanes - inners, 0) if a.inner >= lanes else 0
            last = inners + back - lanes
            if not _read_classes(
                arguments, arrays.indices, tile.source - back, (inners + back) * outers, classes
            ):
                return BAD_DATA
            target = arrays.result + tile.target - back * width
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
                    for i in range(lanes - target % LINE_BYTES // width, last, lanes):
                        values = select(load(narrow, source + i) == label, on, off)
                        ahead = WRITE_AHEAD_BYTES + skip * (i * width + WRITE_AHEAD_BYTES >= size)
                        write_next(target + i * width, values, streamed, ahead)
                    store(
                        target + last * width, select(load(narrow, source + last) == label, on, off)
                    )
                    target += plane
        return DONE

    return run
