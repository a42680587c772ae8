"""Takes single elements from runs."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import types

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import call, load, move_piece, prefetch
from fastops.cpu.compiler.simd import below
from fastops.cpu.compiler.target import READ_AHEAD_BYTES
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.gather.loops import Arrays
from fastops.cpu.gather.routes import Elements
from fastops.cpu.runtime.status import BAD_DATA, DONE
from fastops.cpu.shared.hashing import RESOLVING_BYTES
from fastops.cpu.shared.memory import prefetch_range
from fastops.cpu.shared.rows import ROWS_BYTES
from fastops.cpu.shared.walker import locate

BATCH = 8  # elements between two checks of a loop's end, and at most a line of indices
RUNS_AHEAD = 2


def _taker(index: Any, width: int) -> Any:
    index_width = index.bitwidth // 8

    @partial(helper, unrolled=True)
    def take_few(
        target: int, x: int, indices: int, count: int, a: Elements, step: int, ahead: int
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
    def take_all(target: int, x: int, indices: int, count: int, a: Elements, step: int) -> bool:
        """Gives up at an index that is negative or too large."""
        end = indices + count * index_width
        while a.ahead and indices + (a.ahead + BATCH) * index_width <= end:
            # Among so many misses, the hardware stops following the indices.
            prefetch(indices + READ_AHEAD_BYTES)
            if not take_few(target, x, indices, BATCH, a, step, a.ahead):
                return False
            target, indices = target + BATCH * width, indices + BATCH * index_width
        while indices + BATCH * index_width <= end:
            if not take_few(target, x, indices, BATCH, a, step, 0):
                return False
            target, indices = target + BATCH * width, indices + BATCH * index_width
        return take_few(target, x, indices, (end - indices) // index_width, a, step, 0)

    return take_all


def elements(index_type: str, width: int) -> Callable[..., int]:
    """Indices are used as they are. Only a block where that fails is resolved, once a tile."""
    index = getattr(types, index_type)
    index_width = index.bitwidth // 8
    take_all, take_resolved = _taker(index, width), _taker(types.int64, width)
    carve = carver(ROWS_BYTES, RESOLVING_BYTES)

    @helper
    def take_unchecked(target: int, x: int, indices: int, count: int, a: Elements) -> bool:
        if a.source_step == width:  # as a constant, it costs no multiplication
            return take_all(target, x, indices, count, a, width)
        return take_all(target, x, indices, count, a, a.source_step)

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Elements, arguments), load(Arrays, operands)
        indices = arrays.indices
        rows, resolving = carve(space)
        for number in range(first, end):
            tile = locate(a.walk, number)
            start, count, x = a.first + tile.start, tile.counts[0], arrays.x + tile.source
            target = arrays.result + a.result_offset + tile.target
            unchecked, resolved = rows, False
            for run in range(tile.counts[1]):
                if a.own_indices:
                    start, resolved = (target - arrays.result) // width, False
                    prefetch_range(x + RUNS_AHEAD * a.outer.source, a.fetched)
                if a.in_place:
                    unchecked = indices + start * index_width
                elif a.own_indices or not run:
                    call(a.resolver.reader.read, (arguments, indices, start, count, rows))
                if not resolved and not take_unchecked(target, x, unchecked, count, a):
                    resolved = True
                    call(a.resolver.resolve, (arguments, indices, 0, resolving, start, count, rows))
                if resolved and not take_resolved(target, x, rows, count, a, a.source_step):
                    return BAD_DATA
                x, target = x + a.outer.source, target + a.outer.target
        return DONE

    return run
