"""The search of argmin and argmax for a reduced axis that is dense in memory."""

from collections.abc import Callable

from fastops.cpu.argminmax.jobs import Arrays, Search
from fastops.cpu.argminmax.traversals import STAGED_BYTES
from fastops.cpu.argminmax.winners import FINISHING_BYTES, SEARCHING_BYTES, WINNERS_BYTES
from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    highest_bit,
    load,
    lowest_bit,
    prefetch,
    quotient,
    store,
    word,
)
from fastops.cpu.compiler.simd import (
    SIGNED,
    bits,
    highest_lane,
    lane_numbers,
    select,
    shift_right,
    vector,
)
from fastops.cpu.compiler.target import LINE_BYTES, READ_AHEAD_BYTES, VECTOR_BYTES
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.scores import scorer, top_finder, wins
from fastops.cpu.shared.walker import locate
from fastops.plan.ordering import Ordering

LOWEST = -(2**63)
# A row is read once for the maximum of each block, and only the winning block is read again.
BLOCK_BYTES = 2048


def long_rows(width: int, floating: bool) -> Callable[..., int]:
    """Vectors run along a reduced axis."""
    kind, scores_of, top_scores = (
        vector(width),
        scorer(width, floating),
        top_finder(width, floating),
    )
    element = SIGNED[width]
    carve = carver(
        WINNERS_BYTES, WINNERS_BYTES, STAGED_BYTES, FINISHING_BYTES, within=SEARCHING_BYTES
    )

    @helper
    def best_block(row: int, size: int, order: Ordering, from_end: bool) -> tuple[int, int]:
        # Where NaNs are common, a row's first vector settles it.
        if floating and not from_end and bits(scores_of(load(kind, row), order) == order.ceiling):
            return order.ceiling, 0
        best, found = LOWEST, 0
        last = row + size - VECTOR_BYTES
        for block in range(row, row + size, BLOCK_BYTES):
            prefetch(block + BLOCK_BYTES - LINE_BYTES + READ_AHEAD_BYTES)
            score = highest_lane(
                top_scores(block, min(block + BLOCK_BYTES - VECTOR_BYTES, last), order)
            )
            found = select((score > best) | (from_end & (score == best)), block - row, found)
            best = max(best, score)
            if best == order.ceiling and not from_end:
                break
        return best, found

    @helper
    def position_of(
        score: int, row: int, size: int, block: int, count: int, order: Ordering, from_end: bool
    ) -> int:
        last = size - VECTOR_BYTES
        offset = min(block + BLOCK_BYTES - VECTOR_BYTES if from_end else block, last)
        real = shift_right(-1, max(64 - count, 0))  # not the padding of a short row
        step = -VECTOR_BYTES if from_end else VECTOR_BYTES
        # The bound only matters if another thread changes x meanwhile.
        for _ in range(BLOCK_BYTES // VECTOR_BYTES):
            matches = bits(scores_of(load(kind, row + offset), order) == score) & real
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
        score_at: int,
        index_at: int,
    ) -> None:
        """Let a run of `count` elements, whose indices count from `origin`, challenge a winner."""
        order, from_end = a.ordering, a.from_end != 0
        best, best_index = word(score_at, 0), word(index_at, 0)
        preferred = origin + from_end * (count - 1) * a.run.target
        if fresh or wins(order.ceiling, preferred, best, best_index, a.tie):
            row = whole_vectors(a, x, offset, count, staged)
            size = max(count * width, VECTOR_BYTES)
            score, block = best_block(row, size, order, from_end)
            if fresh or wins(score, preferred, best, best_index, a.tie):
                index = (
                    origin
                    + position_of(score, row, size, block, count, order, from_end) * a.run.target
                )
                if fresh or wins(score, index, best, best_index, a.tie):
                    store(score_at, score)
                    store(index_at, index)

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Search, arguments), load(Arrays, operands)
        scores, indices, staged, finishing = carve(space)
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
                    winner = scores + 8 * i, indices + 8 * i
                    scan(a, arrays.x, offset, count, origin, fresh, staged, *winner)
            winners = tile.source, tile.target, part, rows, scores, indices
            failure = call(a.output.finish, (arguments, operands, finishing, *winners))
            if failure:
                return failure
        return DONE

    return run
