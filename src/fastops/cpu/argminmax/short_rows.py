"""The search of argmin and argmax for many rows of a few elements."""

from collections.abc import Callable

from fastops.cpu.argminmax.jobs import Arrays, Search
from fastops.cpu.argminmax.lanes import RUNNING_BYTES
from fastops.cpu.argminmax.traversals import COLUMN_BYTES, SHORT_ROW
from fastops.cpu.argminmax.winners import FINISHING_BYTES, SEARCHING_BYTES, WINNERS_BYTES
from fastops.cpu.compiler.intrinsics import (
    call,
    load,
    store,
)
from fastops.cpu.compiler.simd import (
    maximum,
    resize,
    select,
    splat,
    vector,
)
from fastops.cpu.compiler.target import READ_AHEAD_BYTES, VECTOR_BYTES
from fastops.cpu.compiler.transposing import load_transposed, store_rows
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.memory import prefetch_range
from fastops.cpu.shared.scores import scorer
from fastops.cpu.shared.walker import locate

BLOCKS_BYTES = SHORT_ROW * VECTOR_BYTES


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

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Search, arguments), load(Arrays, operands)
        scores, indices, running, blocks, finishing = carve(space)
        length, stride = a.run.extent, a.output.lane.source
        row_bytes = (length - 1) * a.run.source + width
        # Visiting the preferred end first lets a strict comparison settle ties.
        start = length - 1 if a.from_end else 0
        direction = -1 if start else 1
        fetched = lanes * stride if stride <= SHORT_ROW * width else 0
        for number in range(first, end):
            tile = locate(a.kept, number)
            rows = tile.counts[0]
            for i in range(0, rows, lanes):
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
