"""top_k for a small k and rows that are short or interleaved: each lane follows a row.

A tile keeps its rows' best k keys in order, with their positions, and inserts one column at a time.
"""

from collections.abc import Callable

from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import call, load, scratch, store
from fastops.cpu.kernels.keys import key_function
from fastops.cpu.kernels.memory import prefetch_range
from fastops.cpu.kernels.simd import SIGNED, Vec, bits, select, splat, vector
from fastops.cpu.kernels.top_k import addresses, emitter, locate_part
from fastops.cpu.target import VECTOR_BYTES
from fastops.cpu.top_k import COLUMN_BYTES, MAX_KEPT, TopK

RANK_BYTES = 2 * COLUMN_BYTES  # the keys, then their positions
KEPT_BYTES = MAX_KEPT * RANK_BYTES


def columns(width: int, floating: bool) -> Callable[..., int]:
    kind, element = vector(width), SIGNED[width]
    lanes, keys_of, emit = kind.lanes, key_function(floating), emitter(width)
    unsigned = (1 << min(8 * width, 63)) - 1

    @helper
    def insert(key: Vec, position: int, kept: int, k: int) -> None:
        """An equal key stays behind the earlier ones. What it displaces moves down."""
        moving, place = key, splat(kind, position)
        for rank in range(kept, kept + min(position, k) * RANK_BYTES, RANK_BYTES):
            other, other_place = load(kind, rank), load(kind, rank + COLUMN_BYTES)
            store(rank, select(key > other, moving, other))
            store(rank + COLUMN_BYTES, select(key > other, place, other_place))
            moving = select(key > other, other, moving)
            place = select(key > other, other_place, place)
        if position < k:
            store(kept + position * RANK_BYTES, moving)
            store(kept + position * RANK_BYTES + COLUMN_BYTES, place)

    def run(arguments: int, arrays: int, first: int, end: int) -> int:
        a, operands = load(TopK, arguments), addresses(arrays)
        staged, kept = scratch(COLUMN_BYTES), scratch(KEPT_BYTES)
        worst = kept + (a.k - 1) * RANK_BYTES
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
                        insert(key, position, kept + c, a.k)
            for rank in range(a.k):
                positions = kept + rank * RANK_BYTES + COLUMN_BYTES
                for row in range(part.rows):
                    position = load(element, positions + row * width) & unsigned
                    emit(a, operands, part, row, rank, position)
        return 1

    return run
