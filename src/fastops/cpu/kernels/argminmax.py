"""The three searches of argmin and argmax. Each hands its winners to `winners.finish`."""

from collections.abc import Callable

from fastops.cpu.argminmax import COLUMN_BYTES, SHORT_ROW_BYTES, STAGED_BYTES, Search
from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import (
    call,
    highest_bit,
    load,
    lowest_bit,
    prefetch,
    quotient,
    scratch,
    set_word,
    store,
    word,
)
from fastops.cpu.kernels.keys import AHEAD_BYTES, key_function, top_finder, wins
from fastops.cpu.kernels.memory import prefetch_range
from fastops.cpu.kernels.simd import (
    SIGNED,
    WORD_LANES,
    WORDS,
    bits,
    highest_lane,
    lane_numbers,
    load_transposed,
    maximum,
    minimum,
    resize,
    select,
    shift_right,
    splat,
    store_rows,
    vector,
)
from fastops.cpu.kernels.walker import locate
from fastops.cpu.kernels.winners import WINNERS_BYTES
from fastops.cpu.target import LINE_BYTES, VECTOR_BYTES
from fastops.plan.ordering import Ordering

LOWEST = -(2**63)
# A row is read once for the maximum of each block, and only the winning block is read again.
BLOCK_BYTES = 2048
BLOCKS_BYTES = SHORT_ROW_BYTES * VECTOR_BYTES


def long_rows(width: int, floating: bool) -> Callable[..., int]:
    """Vectors run along a reduced axis."""
    kind, keys_of, top_keys = vector(width), key_function(floating), top_finder(width, floating)
    element = SIGNED[width]

    @helper
    def best_block(row: int, size: int, order: Ordering, from_end: bool) -> tuple[int, int]:
        best, found = LOWEST, 0
        last = row + size - VECTOR_BYTES
        for block in range(row, row + size, BLOCK_BYTES):
            prefetch(block + BLOCK_BYTES - LINE_BYTES + AHEAD_BYTES)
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

    def run(arguments: int, arrays: int, first: int, end: int) -> int:
        a = load(Search, arguments)
        keys, indices, staged = (
            scratch(WINNERS_BYTES),
            scratch(WINNERS_BYTES),
            scratch(STAGED_BYTES),
        )
        from_end = a.from_end != 0
        for number in range(first, end):
            tile = locate(a.kept, quotient(number, a.parts))
            part, rows = number % a.parts, tile.counts[0]
            start = part * a.part_segments
            for segment in range(start, min(start + a.part_segments, a.reduced.tiles)):
                piece = locate(a.reduced, segment)
                count = piece.counts[0]
                size = max(count * width, VECTOR_BYTES)
                preferred = a.index_offset + piece.target + from_end * (count - 1) * a.run.target
                for i in range(rows):
                    if segment > start and not wins(
                        a.ordering.ceiling, preferred, word(keys, i), word(indices, i), a.tie
                    ):
                        continue
                    offset = a.x_offset + tile.source + i * a.output.lane.source + piece.source
                    row = word(arrays, 1) + offset
                    if a.stages or offset + size > a.limit:
                        call(a.stage, (staged, row, count, a.run.source, a.ordering.swapped))
                        row = staged
                    if count * width < size:  # pad the vector with its first element
                        filler = load(element, row)
                        store(staged, select(lane_numbers(kind) < count, load(kind, row), filler))
                        row = staged
                    key, block = best_block(row, size, a.ordering, from_end)
                    if segment == start or key >= word(keys, i):
                        position = position_of(key, row, size, block, count, a.ordering, from_end)
                        index = a.index_offset + piece.target + position * a.run.target
                        if segment == start or wins(
                            key, index, word(keys, i), word(indices, i), a.tie
                        ):
                            set_word(keys, i, key)
                            set_word(indices, i, index)
            if not call(
                a.output.finish,
                (arguments, arrays, tile.source, tile.target, part, rows, keys, indices),
            ):
                return 0
        return 1

    return run


def short_rows(width: int, floating: bool) -> Callable[..., int]:
    """Rows of a few elements are transposed, so that each lane follows a row of its own."""
    kind, wide = vector(width), vector(8, VECTOR_BYTES // width)
    keys_of = key_function(floating)
    lanes = kind.lanes

    def run(arguments: int, arrays: int, first: int, end: int) -> int:
        a = load(Search, arguments)
        keys, indices, blocks = (
            scratch(WINNERS_BYTES),
            scratch(WINNERS_BYTES),
            scratch(BLOCKS_BYTES),
        )
        length, stride = a.run.extent, a.output.lane.source
        row_bytes = (length - 1) * a.run.source + width
        # Visiting the preferred end first lets a strict comparison settle ties.
        start = length - 1 if a.from_end else 0
        direction = -1 if start else 1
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
                    prefetch_range(row + a.ahead, a.ahead_bytes)
                    for j in range(0, row_bytes, 16):
                        block = load_transposed(kind, row + j, stride)
                        store_rows(blocks + j * lanes, VECTOR_BYTES, block)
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
            if not call(
                a.output.finish,
                (arguments, arrays, tile.source, tile.target, 0, rows, keys, indices),
            ):
                return 0
        return 1

    return run


def columns(width: int, floating: bool) -> Callable[..., int]:
    """Vectors run along a kept axis, with a running best for each column of the tile.

    To fill its vectors, a narrow matrix is read `fold` rows at a time, as one wider row.
    """
    kind, narrow = vector(width), vector(width, WORD_LANES)
    keys_of = key_function(floating)
    floor = -(1 << (8 * width - 1))
    four_rows = 4 * COLUMN_BYTES

    def run(arguments: int, arrays: int, first: int, end: int) -> int:
        a = load(Search, arguments)
        keys, indices = scratch(WINNERS_BYTES), scratch(WINNERS_BYTES)
        best_keys, best_steps = scratch(COLUMN_BYTES), scratch(COLUMN_BYTES)
        staged, sources = scratch(four_rows), scratch(32)
        from_end = a.from_end != 0
        for number in range(first, end):
            tile = locate(a.kept, quotient(number, a.parts))
            part, results = number % a.parts, tile.counts[0]
            count = results * a.fold
            size = -(-count * width // VECTOR_BYTES) * VECTOR_BYTES
            start = part * a.part_segments
            for segment in range(start, min(start + a.part_segments, a.reduced.tiles)):
                piece = locate(a.reduced, segment)
                # A last folded step moves back over rows already seen, which changes nothing.
                last_row = piece.counts[0] - a.fold
                last_step = quotient(piece.counts[0] - 1, a.fold)
                first_row, stride = (last_step * a.fold, -a.fold) if from_end else (0, a.fold)
                for step in range(0, last_step + 1, 4):
                    for j in range(4):
                        row = min(first_row + min(step + j, last_step) * stride, last_row)
                        offset = a.x_offset + tile.source + piece.source + row * a.run.source
                        source = word(arrays, 1) + offset
                        if a.stages or offset + size > a.limit:
                            copy = staged + j * COLUMN_BYTES
                            call(
                                a.stage,
                                (copy, source, count, a.output.lane.source, a.ordering.swapped),
                            )
                            source = copy
                        set_word(sources, j, source)
                    rows = word(sources, 0), word(sources, 1), word(sources, 2), word(sources, 3)
                    ahead = (
                        4 * stride * a.run.source
                        if step + 4 <= last_step
                        else size - step * stride * a.run.source
                    )
                    for c in range(0, size, VECTOR_BYTES):
                        best = load(kind, best_keys + c) if step else splat(kind, floor)
                        found = load(kind, best_steps + c) if step else splat(kind, 0)
                        for j in range(4):
                            prefetch(rows[j] + c + ahead)
                            key = keys_of(load(kind, rows[j] + c), a.ordering)
                            found = select(key > best, step + j, found)
                            best = maximum(best, key)
                        store(best_keys + c, best)
                        store(best_steps + c, found)
                for i in range(0, count, WORD_LANES):
                    new_key = resize(WORDS, load(narrow, best_keys + i * width), True)
                    steps = resize(WORDS, load(narrow, best_steps + i * width), False)
                    row_of = steps if stride == 1 else minimum(steps * stride + first_row, last_row)
                    index = (row_of if a.run.target == 1 else row_of * a.run.target) + (
                        a.index_offset + piece.target
                    )
                    if segment > start:
                        old_key, old_index = load(WORDS, keys + 8 * i), load(WORDS, indices + 8 * i)
                        index = select(
                            wins(new_key, index, old_key, old_index, a.tie), index, old_index
                        )
                        new_key = maximum(new_key, old_key)
                    store(keys + 8 * i, new_key)
                    store(indices + 8 * i, index)
            for folded in range(1, a.fold):
                for i in range(results):
                    lane = folded * results + i
                    lane_key, lane_index = (
                        word(keys, lane),
                        word(indices, lane) + folded * a.run.target,
                    )
                    if wins(lane_key, lane_index, word(keys, i), word(indices, i), a.tie):
                        set_word(keys, i, lane_key)
                        set_word(indices, i, lane_index)
            if not call(
                a.output.finish,
                (arguments, arrays, tile.source, tile.target, part, results, keys, indices),
            ):
                return 0
        return 1

    return run
