"""Takes single elements from runs. Arrays: (indices, x, result)."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import types

from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import call, load, move_piece, prefetch, word
from fastops.cpu.kernels.lookup import ROWS_BYTES
from fastops.cpu.kernels.simd import below
from fastops.cpu.kernels.table import RESOLVING_BYTES
from fastops.cpu.kernels.walker import locate
from fastops.cpu.kernels.workspace import carver
from fastops.cpu.pick import Pick
from fastops.cpu.status import BAD_DATA, DONE
from fastops.cpu.target import READ_AHEAD_BYTES

BATCH = 8  # elements between two checks of a loop's end, and at most a line of indices


def _picker(index: Any, width: int) -> Any:
    index_width = index.bitwidth // 8

    @partial(helper, unrolled=True)
    def pick_few(
        target: int, x: int, indices: int, count: int, a: Pick, step: int, ahead: int
    ) -> bool:
        for i in range(count):
            if ahead:
                prefetch(x + load(index, indices + (i + ahead) * index_width) * step)
            row = load(index, indices + i * index_width)
            if not below(row, a.resolver.limit):
                return False
            move_piece(target + i * width, x + row * step, width)
        return True

    @helper
    def pick_all(target: int, x: int, indices: int, count: int, a: Pick, step: int) -> bool:
        """Gives up at an index that is negative or too large."""
        end = indices + count * index_width
        while a.ahead and indices + (a.ahead + BATCH) * index_width <= end:
            # Among so many misses, the hardware stops following the indices.
            prefetch(indices + READ_AHEAD_BYTES)
            if not pick_few(target, x, indices, BATCH, a, step, a.ahead):
                return False
            target, indices = target + BATCH * width, indices + BATCH * index_width
        while indices + BATCH * index_width <= end:
            if not pick_few(target, x, indices, BATCH, a, step, 0):
                return False
            target, indices = target + BATCH * width, indices + BATCH * index_width
        return pick_few(target, x, indices, (end - indices) // index_width, a, step, 0)

    return pick_all


def pick(index_type: str, width: int) -> Callable[..., int]:
    """Indices are used as they are. Only a block where that fails is resolved, once a tile."""
    index = getattr(types, index_type)
    index_width = index.bitwidth // 8
    pick_all, pick_resolved = _picker(index, width), _picker(types.int64, width)
    carve = carver(ROWS_BYTES, RESOLVING_BYTES)

    @helper
    def pick_given(target: int, x: int, indices: int, count: int, a: Pick) -> bool:
        if a.source_step == width:  # as a constant, it costs no multiplication
            return pick_all(target, x, indices, count, a, width)
        return pick_all(target, x, indices, count, a, a.source_step)

    def run(arguments: int, arrays: int, space: int, first: int, end: int) -> int:
        a = load(Pick, arguments)
        indices = word(arrays, 0)
        rows, resolving = carve(space)
        for number in range(first, end):
            tile = locate(a.walk, number)
            start, count, x = a.first + tile.start, tile.counts[0], word(arrays, 1) + tile.source
            target = word(arrays, 2) + a.result_offset + tile.target
            given = indices + start * index_width
            if not a.in_place:
                call(a.resolver.reader.read, (arguments, indices, start, count, rows))
                given = rows
            resolved = False
            for _ in range(tile.counts[1]):
                if not resolved and not pick_given(target, x, given, count, a):
                    resolved = True
                    call(a.resolver.resolve, (arguments, indices, 0, resolving, start, count, rows))
                if resolved and not pick_resolved(target, x, rows, count, a, a.source_step):
                    return BAD_DATA
                x, target = x + a.outer.source, target + a.outer.target
        return DONE

    return run
