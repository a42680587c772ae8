"""Runs a copy kernel for each index of a take."""

from collections.abc import Callable

from fastops.cpu.compiler.intrinsics import (
    call,
    load,
    quotient,
    record_bytes,
    scratch,
    store,
    word,
)
from fastops.cpu.compiler.target import VECTOR_BYTES
from fastops.cpu.copy.routes import Arrays as CopyArrays
from fastops.cpu.gather.loops import Arrays
from fastops.cpu.gather.routes import Subarrays
from fastops.cpu.runtime.status import DONE

OWN_BYTES = record_bytes(Subarrays)


def subarrays() -> Callable[..., int]:
    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Subarrays, arguments), load(Arrays, operands)
        row, pair = scratch(VECTOR_BYTES), scratch(16)
        for i in range(quotient(first, a.tiles), quotient(end - 1, a.tiles) + 1):
            failure = call(a.resolver.resolve, (arguments, arrays.indices, 0, space, i, 1, row))
            if failure:
                return failure
            source = arrays.x + word(row, 0) * a.source_step
            store(pair, CopyArrays(source, arrays.result + i * a.target_step))
            tiles = max(first - i * a.tiles, 0), min(end - i * a.tiles, a.tiles)
            call(a.copy, (arguments + OWN_BYTES, pair, space, *tiles))
        return DONE

    return run
