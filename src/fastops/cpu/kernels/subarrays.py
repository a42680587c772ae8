"""Runs a copy kernel for each index of a take. Arrays: (indices, x, result)."""

from collections.abc import Callable

from fastops.cpu.kernels.intrinsics import (
    call,
    load,
    quotient,
    record_bytes,
    scratch,
    set_word,
    word,
)
from fastops.cpu.status import DONE
from fastops.cpu.subarrays import Subarrays
from fastops.cpu.target import VECTOR_BYTES

OWN_BYTES = record_bytes(Subarrays)


def subarrays() -> Callable[..., int]:
    def run(arguments: int, arrays: int, space: int, first: int, end: int) -> int:
        a = load(Subarrays, arguments)
        row, pair = scratch(VECTOR_BYTES), scratch(16)
        for i in range(quotient(first, a.tiles), quotient(end - 1, a.tiles) + 1):
            failure = call(a.resolver.resolve, (arguments, word(arrays, 0), 0, space, i, 1, row))
            if failure:
                return failure
            set_word(pair, 0, word(arrays, 1) + word(row, 0) * a.source_step)
            set_word(pair, 1, word(arrays, 2) + i * a.target_step)
            tiles = max(first - i * a.tiles, 0), min(end - i * a.tiles, a.tiles)
            call(a.copy, (arguments + OWN_BYTES, pair, space, *tiles))
        return DONE

    return run
