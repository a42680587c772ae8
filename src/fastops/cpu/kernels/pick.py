"""Takes single elements from contiguous runs. Arrays: (indices, x, result)."""

from collections.abc import Callable
from typing import Any

from numba import types

from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import call, load, move_piece, prefetch, scratch, word
from fastops.cpu.kernels.lookup import ROWS_BYTES
from fastops.cpu.kernels.simd import below
from fastops.cpu.kernels.walker import locate
from fastops.cpu.pick import Pick

INDICES_AHEAD_BYTES = 4096


def _picker(index: Any, width: int) -> Any:
    index_width = index.bitwidth // 8

    @helper
    def pick_one(target: int, x: int, indices: int, i: int, limit: int) -> bool:
        row = load(index, indices + i * index_width)
        if below(row, limit):
            move_piece(target + i * width, x + row * width, width)
        return below(row, limit)

    def pick_all(target: int, x: int, indices: int, count: int, limit: int, ahead: int) -> bool:
        """Gives up at an index that is negative or too large."""
        fetching = max(count - ahead, 0) if ahead else 0
        for i in range(fetching):
            # Among so many misses, the hardware stops following the indices.
            prefetch(indices + i * index_width + INDICES_AHEAD_BYTES)
            prefetch(x + load(index, indices + (i + ahead) * index_width) * width)
            if not pick_one(target, x, indices, i, limit):
                return False
        for i in range(fetching, count):  # noqa: SIM110  (Numba has no generators here)
            if not pick_one(target, x, indices, i, limit):
                return False
        return True

    return helper(pick_all, unrolled=True)


def pick(index_type: str, width: int) -> Callable[..., int]:
    """Indices are used as they are. Only a block where that fails is resolved, once a tile."""
    index = getattr(types, index_type)
    index_width = index.bitwidth // 8
    pick_given, pick_resolved = _picker(index, width), _picker(types.int64, width)

    def run(arguments: int, arrays: int, first: int, end: int) -> int:
        a = load(Pick, arguments)
        indices, limit, rows = word(arrays, 0), a.resolver.limit, scratch(ROWS_BYTES)
        for number in range(first, end):
            tile = locate(a.walk, number)
            start, count, x = tile.start, tile.counts[0], word(arrays, 1) + tile.source
            target = word(arrays, 2) + tile.target + start * width
            given = indices + start * index_width
            if not a.in_place:
                call(a.resolver.reader.read, (arguments, indices, start, count, rows))
                given = rows
            resolved = False
            for _ in range(tile.counts[1]):
                if not resolved and not pick_given(target, x, given, count, limit, a.ahead):
                    resolved = True
                    call(a.resolver.resolve, (arguments, indices, 0, start, count, rows))
                if resolved and not pick_resolved(target, x, rows, count, limit, a.ahead):
                    return 0
                x, target = x + a.outer.source, target + a.outer.target
        return 1

    return run
