"""The searches of argmin and argmax for a reduced axis that is dense in memory."""

from collections.abc import Callable

from fastops.cpu.argminmax import Search
from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import (
    call,
    highest_bit,
    load,
    lowest_bit,
    prefetch,
    quotient,
    store,
    word,
)
from fastops.cpu.kernels.keys import key_function, top_finder, wins
from fastops.cpu.kernels.memory import prefetch_range
from fastops.cpu.kernels.simd import (
    SIGNED,
    bits,
    highest_lane,
    lane_numbers,
    maximum,
    resize,
    select,
    shift_right,
    splat,
    vector,
)
from fastops.cpu.kernels.transposing import load_transposed, store_rows
from fastops.cpu.kernels.walker import locate
from fastops.cpu.kernels.winners import FINISHING_BYTES, WINNERS_BYTES
from fastops.cpu.kernels.workspace import carver
from fastops.cpu.status import DONE
from fastops.cpu.target import LINE_BYTES, READ_AHEAD_BYTES, VECTOR_BYTES
from fastops.cpu.traversals import SHORT_ROW, STAGED_BYTES
from fastops.plan.ordering import Ordering

LOWEST = -(2**63)
# A row is read once for the maximum of each block, and only the winning block is read again.
BLOCK_BYTES = 2048
BLOCKS_BYTES = SHORT_ROW * VECTOR_BYTES


def long_rows(width: int, floating: bool) -> Callable[..., int]:
    """Vectors run along a reduced axis."""
    kind, keys_of, top_keys = (
        vector(width),
        key_function(width, floating),
        top_finder(width, floating),
    )
    element = SIGNED[width]
    carve = carver(WINNERS_BYTES, WINNERS_BYTES, STAGED_BYTES, FINISHING_BYTES)

    @helper
    def best_block(row: int, size: int, order: Ordering, from_end: bool) -> tuple[int, int]:
        # Where NaNs are common, a row's first vector settles it.
        if floating and not from_end and bits(keys_of(load(kind, row), order) == order.ceiling):
            return order.ceiling, 0
        best, found = LOWEST, 0
        last = row + size - VECTOR_BYTES
        for block in range(row, row + size, BLOCK_BYTES):
            prefetch(block + BLOCK_BYTES - LINE_BYTES + READ_AHEAD_BYTES)
            key = highest_lane(
                top_keys(block, min(block + BLOCK_BYTES - VECTOR_BYTES, last), order)
            )
            found = select((key > best) | (from_end & (key == best)), block - row, found)
            best = max(best, key)
            if best == order.ceiling and not from_end:
                break
        return best, found

    @helper
    def position_of(
        key: int, row: int, size: int, block: int, count: int, order: Ordering, from_end: bool
    ) -> int:
        last = size - VECTOR_BYTES
        offset = min(block + BLOCK_BYTES - VECTOR_BYTES if from_end else block, last)
        real = shift_right(-1, max(64 - count, 0))  # not the padding of a short row
        step = -VECTOR_BYTES if from_end else VECTOR_BYTES
        # The bound only matters if another thread changes x meanwhile.
        for _ in range(BLOCK_BYTES // VECTOR_BYTES):
            matches = bits(keys_of(load(kind, row + offset), order) == key) & real
            if matches:
                return offset // width + (highest_bit(matches) if from_end else lowest_bit(matches))
            offset = max(min(offset + step, last), 0)
        return 0

    @helper
    def whole_vectors(a: Search, x: int, offset: int, count: int, staged: int) -> int:
        """The address of a run's elements: contiguous, native, and at least a vector long."""
        row = x + offset
        if a.stages or offset + VECTOR_BYTES > a.limit:
            call(a.stage, (staged, row, count, a.run.source, a.ordering.swapped))
            row = staged
        if count * width >= VECTOR_BYTES:
            return row
        store(staged, select(lane_numbers(kind) < count, load(kind, row), load(element, row)))
        return staged

    @helper
    def scan(
        a: Search,
        x: int,
        offset: int,
        count: int,
        origin: int,
        fresh: bool,
        staged: int,
        key_at: int,
        index_at: int,
    ) -> None:
        """Let a run of `count` elements, whose indices count from `origin`, challenge a winner."""
        order, from_end = a.ordering, a.from_end != 0
        best, best_index = word(key_at, 0), word(index_at, 0)
        preferred = origin + from_end * (count - 1) * a.run.target
        if fresh or wins(order.ceiling, preferred, best, best_index, a.tie):
            row = whole_vectors(a, x, offset, count, staged)
            size = max(count * width, VECTOR_BYTES)
            key, block = best_block(row, size, order, from_end)
            if fresh or wins(key, preferred, best, best_index, a.tie):
                index = (
                    origin
                    + position_of(key, row, size, block, count, order, from_end) * a.run.target
                )
                if fresh or wins(key, index, best, best_index, a.tie):
                    store(key_at, key)
                    store(index_at, index)

    def run(arguments: int, arrays: int, space: int, first: int, end: int) -> int:
        a = load(Search, arguments)
        keys, indices, staged, finishing = carve(space)
        for number in range(first, end):
            tile = locate(a.kept, quotient(number, a.parts))
            part, rows = number % a.parts, tile.counts[0]
            start = part * a.part_segments
            for segment in range(start, min(start + a.part_segments, a.reduced.tiles)):
                piece = locate(a.reduced, segment)
                count, origin, fresh = (
                    piece.counts[0],
                    a.index_offset + piece.target,
                    segment == start,
                )
                for i in range(rows):
                    offset = a.x_offset + tile.source + piece.source + i * a.output.lane.source
                    winner = keys + 8 * i, indices + 8 * i
                    scan(a, word(arrays, 1), offset, count, origin, fresh, staged, *winner)
            winners = tile.source, tile.target, part, rows, keys, indices
            failure = call(a.output.finish, (arguments, arrays, finishing, *winners))
            if failure:
                return failure
        return DONE

    return run


def short_rows(width: int, floating: bool) -> Callable[..., int]:
    """Rows of a few elements are transposed, so that each lane follows a row of its own."""
    kind, wide = vector(width), vector(8, VECTOR_BYTES // width)
    keys_of = key_function(width, floating)
    lanes = kind.lanes
    carve = carver(WINNERS_BYTES, WINNERS_BYTES, BLOCKS_BYTES, FINISHING_BYTES)

    def run(arguments: int, arrays: int, space: int, first: int, end: int) -> int:
        a = load(Search, arguments)
        keys, indices, blocks, finishing = carve(space)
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
                row, pitch = word(arrays, 1) + offset, VECTOR_BYTES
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
                best, found = keys_of(load(kind, address), a.ordering), position
                for _ in range(1, length):
                    address += direction * pitch
                    position += direction
                    key = keys_of(load(kind, address), a.ordering)
                    found = select(key > best, position, found)
                    best = maximum(best, key)
                if a.output.skips_nan:
                    store(keys + 8 * i, resize(wide, best, True))
                if a.run.target < 0:
                    found = splat(kind, length - 1) - found
                store(indices + 8 * i, resize(wide, found, False))
            winners = tile.source, tile.target, 0, rows, keys, indices
            failure = call(a.output.finish, (arguments, arrays, finishing, *winners))
            if failure:
                return failure
        return DONE

    return run
