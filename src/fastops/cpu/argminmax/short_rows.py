"""The search of argmin and argmax for many rows of a few elements."""

from collections.abc import Callable
from typing import Any

from fastops.cpu.argminmax.jobs import Arrays, Search
from fastops.cpu.argminmax.lanes import RUNNING_BYTES
from fastops.cpu.argminmax.traversals import COLUMN_BYTES, SHORT_ROW
from fastops.cpu.argminmax.winners import FINISHING_BYTES, SEARCHING_BYTES, WINNERS_BYTES
from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    load,
    prefetch,
    scratch,
    store,
)
from fastops.cpu.compiler.simd import (
    maximum,
    resize,
    select,
    splat,
    vector,
)
from fastops.cpu.compiler.target import LINE_BYTES, READ_AHEAD_BYTES, VECTOR_BYTES
from fastops.cpu.compiler.transposing import load_transposed, store_rows, unzip_pixels
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.memory import prefetch_range
from fastops.cpu.shared.scores import scorer
from fastops.cpu.shared.walker import locate
from fastops.plan.window import MAX_CHANNELS

BLOCKS_BYTES = SHORT_ROW * VECTOR_BYTES


def _pixel_searcher(width: int, floating: bool, length: int) -> Any:
    """For rows that adjoin, and are so short that the loop over one has to be written out."""
    kind, scores_of = vector(width), scorer(width, floating)
    step = length * VECTOR_BYTES

    @helper
    def scan(a: Search, source: int, size: int, running: int, from_end: bool) -> None:
        columns = scratch(step)
        for at in range(running, running + size, VECTOR_BYTES):
            for line in range(0, step, LINE_BYTES):
                prefetch(source + line + READ_AHEAD_BYTES)
            unzip_pixels(kind, columns, source, VECTOR_BYTES, length)
            best, found = scores_of(load(kind, columns), a.ordering), splat(kind, 0)
            for j in range(1, length):
                score = scores_of(load(kind, columns + j * VECTOR_BYTES), a.ordering)
                found = select(score >= best if from_end else score > best, j, found)
                best = maximum(best, score)
            store(at, best)
            store(at + COLUMN_BYTES, found)
            source += step

    @helper
    def search(a: Search, source: int, size: int, running: int) -> None:
        if a.from_end:  # as a constant, it costs no branch
            scan(a, source, size, running, True)
        else:
            scan(a, source, size, running, False)

    return search


def short_rows(width: int, floating: bool) -> Callable[..., int]:
    """Rows of a few elements are transposed, so that each lane follows a row of its own."""
    kind, wide = vector(width), vector(8, VECTOR_BYTES // width)
    scores_of = scorer(width, floating)
    lanes = kind.lanes
    carve = carver(
        WINNERS_BYTES,
        WINNERS_BYTES,
        RUNNING_BYTES,
        BLOCKS_BYTES,
        FINISHING_BYTES,
        within=SEARCHING_BYTES,
    )
    two, three, four = (_pixel_searcher(width, floating, length) for length in (2, 3, 4))

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Search, arguments), load(Arrays, operands)
        scores, indices, running, blocks, finishing = carve(space)
        length, stride = a.run.extent, a.output.lane.source
        row_bytes = (length - 1) * a.run.source + width
        # Visiting the preferred end first lets a strict comparison settle ties.
        start = length - 1 if a.from_end else 0
        direction = -1 if start else 1
        fetched = lanes * stride if stride <= SHORT_ROW * width else 0
        adjoin = a.run.source == width and stride == row_bytes and not a.stages
        like_pixels = adjoin and 1 < length <= MAX_CHANNELS
        for number in range(first, end):
            tile = locate(a.kept, number)
            rows = tile.counts[0]
            whole, source = rows & -lanes if like_pixels else 0, arrays.x + a.x_offset + tile.source
            if length == 2:
                two(a, source, whole * width, running)
            elif length == 3:
                three(a, source, whole * width, running)
            else:
                four(a, source, whole * width, running)
            for i in range(whole, rows, lanes):
                offset = a.x_offset + tile.source + i * stride
                row, pitch = arrays.x + offset, VECTOR_BYTES
                if a.stages or offset + (lanes - 1) * stride + row_bytes + 15 > a.limit:
                    for j in range(length):
                        element, count = row + j * a.run.source, min(lanes, rows - i)
                        call(
                            a.stage,
                            (blocks + j * pitch, element, count, stride, a.ordering.swapped),
                        )
                else:
                    prefetch_range(row + max(2 * lanes * stride, READ_AHEAD_BYTES), fetched)
                    for j in range(0, row_bytes, 16):
                        block = load_transposed(kind, row + j, stride, width)
                        store_rows(blocks + j * lanes, VECTOR_BYTES, block, width)
                    pitch = a.run.source * lanes
                address, position = blocks + start * pitch, splat(kind, start)
                best, found = scores_of(load(kind, address), a.ordering), position
                for _ in range(1, length):
                    address += direction * pitch
                    position += direction
                    score = scores_of(load(kind, address), a.ordering)
                    found = select(score > best, position, found)
                    best = maximum(best, score)
                store(running + i * width, best)
                store(running + COLUMN_BYTES + i * width, found)
            lanes_of = tile.target, rows, running, a.counts_down
            if a.deliver and call(a.deliver, (arguments, operands, *lanes_of)):
                continue
            for i in range(0, rows, lanes):
                found = load(kind, running + COLUMN_BYTES + i * width)
                if a.counts_down:
                    found = splat(kind, length - 1) - found
                store(scores + 8 * i, resize(wide, load(kind, running + i * width), True))
                store(indices + 8 * i, resize(wide, found, False))
            winners = tile.source, tile.target, 0, rows, scores, indices
            failure = call(a.output.finish, (arguments, operands, finishing, *winners))
            if failure:
                return failure
        return DONE

    return run
