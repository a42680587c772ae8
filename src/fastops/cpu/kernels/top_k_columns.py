"""top_k for a small k and rows that are short or interleaved: each lane follows a row.

A tile keeps its rows' best k keys in order, with their positions, and inserts one column at a time.
"""

from collections.abc import Callable

from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import call, free, load, malloc, scratch, store
from fastops.cpu.kernels.keys import key_function
from fastops.cpu.kernels.memory import prefetch_range
from fastops.cpu.kernels.simd import SIGNED, Vec, bits, select, splat, vector
from fastops.cpu.kernels.top_k import addresses, emitter, locate_part
from fastops.cpu.status import DONE, NO_MEMORY
from fastops.cpu.target import VECTOR_BYTES
from fastops.cpu.top_k import COLUMN_BYTES, TopK, rank_fields


def columns(width: int, floating: bool) -> Callable[..., int]:
    kind, element = vector(width), SIGNED[width]
    lanes, keys_of, emit = kind.lanes, key_function(width, floating), emitter(width)
    unsigned = (1 << min(8 * width, 63)) - 1
    two_bytes, fields = width == 1, rank_fields(width)

    @helper
    def displace(address: int, moving: Vec, where: Vec) -> Vec:
        other = load(kind, address)
        store(address, select(where, moving, other))
        return select(where, other, moving)

    @helper
    def insert(key: Vec, position: int, kept: int, k: int, pitch: int) -> None:
        """An equal key stays behind the earlier ones. What it displaces moves down."""
        moving, low, high = key, splat(kind, position), splat(kind, position >> 8)
        for i in range(min(position, k)):
            rank = kept + i * fields * pitch
            beaten = key > load(kind, rank)
            moving, low = displace(rank, moving, beaten), displace(rank + pitch, low, beaten)
            if two_bytes and position >> 8:
                high = displace(rank + 2 * pitch, high, beaten)
        if position < k:
            end = kept + position * fields * pitch
            store(end, moving)
            store(end + pitch, low)
            if two_bytes:
                store(end + 2 * pitch, high)

    def run(arguments: int, arrays: int, space: int, first: int, end: int) -> int:
        a, operands = load(TopK, arguments), addresses(arrays)
        rank_bytes = fields * a.pitch
        staged, memory = scratch(COLUMN_BYTES), malloc(a.k * rank_bytes + VECTOR_BYTES)
        if not memory:
            return NO_MEMORY
        kept = (memory + VECTOR_BYTES) & -VECTOR_BYTES
        worst = kept + (a.k - 1) * rank_bytes
        for number in range(first, end):
            part = locate_part(a, number)
            for position in range(part.length):
                column = operands[0] + part.source + (part.start + position) * a.run.source
                prefetch_range(column + a.ahead + position * a.ahead_step, a.fetched_bytes)
                call(a.stage, (staged, column, part.rows, a.lane.source, a.ordering.swapped))
                # Late in a random row, few vectors hold one of the best.
                rare = position > 2 * lanes * a.k
                for c in range(0, part.rows * width, VECTOR_BYTES):
                    key = keys_of(load(kind, staged + c), a.ordering)
                    if not rare or bits(key > load(kind, worst + c)):
                        insert(key, position, kept + c, a.k, a.pitch)
            for rank in range(a.k):
                positions = kept + rank * rank_bytes + a.pitch
                for row in range(part.rows):
                    position = load(element, positions + row * width) & unsigned
                    if two_bytes:
                        position |= (load(element, positions + a.pitch + row) & 255) << 8
                    emit(a, operands, part, row, rank, position)
        free(memory)
        return DONE

    return run
