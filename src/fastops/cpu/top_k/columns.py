"""top_k for a small k and rows that are short or interleaved: each lane follows a row.

A tile keeps its rows' best k scores in order, with their positions, and inserts column by column.
"""

from collections.abc import Callable

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import call, free, load, malloc, scratch, store
from fastops.cpu.compiler.simd import SIGNED, Vec, bits, select, splat, vector
from fastops.cpu.compiler.target import VECTOR_BYTES
from fastops.cpu.runtime.status import DONE, NO_MEMORY
from fastops.cpu.shared.memory import prefetch_range
from fastops.cpu.shared.scores import scorer
from fastops.cpu.top_k.parts import emitter, locate_part
from fastops.cpu.top_k.routes import COLUMN_BYTES, Arrays, TopK, rank_fields


def columns(width: int, floating: bool) -> Callable[..., int]:
    kind, element = vector(width), SIGNED[width]
    lanes, scores_of, emit = kind.lanes, scorer(width, floating), emitter(width)
    unsigned = (1 << min(8 * width, 63)) - 1
    two_bytes, fields = width == 1, rank_fields(width)

    @helper
    def displace(address: int, moving: Vec, where: Vec) -> Vec:
        other = load(kind, address)
        store(address, select(where, moving, other))
        return select(where, other, moving)

    @helper
    def insert(score: Vec, position: int, kept: int, k: int, pitch: int) -> None:
        """An equal score stays behind the earlier ones. What it displaces moves down."""
        moving, low, high = score, splat(kind, position), splat(kind, position >> 8)
        for i in range(min(position, k)):
            rank = kept + i * fields * pitch
            beaten = score > load(kind, rank)
            moving, low = displace(rank, moving, beaten), displace(rank + pitch, low, beaten)
            if two_bytes and position >> 8:
                high = displace(rank + 2 * pitch, high, beaten)
        if position < k:
            end = kept + position * fields * pitch
            store(end, moving)
            store(end + pitch, low)
            if two_bytes:
                store(end + 2 * pitch, high)

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(TopK, arguments), load(Arrays, operands)
        rank_bytes = fields * a.pitch
        staged, memory = scratch(COLUMN_BYTES), malloc(a.k * rank_bytes + VECTOR_BYTES)
        if not memory:
            return NO_MEMORY
        kept = (memory + VECTOR_BYTES) & -VECTOR_BYTES
        worst = kept + (a.k - 1) * rank_bytes
        for number in range(first, end):
            part = locate_part(a, number)
            for position in range(part.length):
                column = arrays.x + part.source + (part.start + position) * a.run.source
                prefetch_range(column + a.ahead + position * a.ahead_step, a.fetched_bytes)
                call(a.stage, (staged, column, part.rows, a.lane.source, a.ordering.swapped))
                # Late in a random row, few vectors hold one of the best.
                rare = position > 2 * lanes * a.k
                for c in range(0, part.rows * width, VECTOR_BYTES):
                    score = scores_of(load(kind, staged + c), a.ordering)
                    if not rare or bits(score > load(kind, worst + c)):
                        insert(score, position, kept + c, a.k, a.pitch)
            for rank in range(a.k):
                positions = kept + rank * rank_bytes + a.pitch
                for row in range(part.rows):
                    position = load(element, positions + row * width) & unsigned
                    if two_bytes:
                        position |= (load(element, positions + a.pitch + row) & 255) << 8
                    emit(a, arrays, part, row, rank, position)
        free(memory)
        return DONE

    return run
