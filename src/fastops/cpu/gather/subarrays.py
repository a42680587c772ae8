"""Runs a copy kernel for each index of a take."""

from collections.abc import Callable

from fastops.cpu.compiler.intrinsics import (
    call,
    load,
    quotient,
    scratch,
    store,
    word,
)
from fastops.cpu.compiler.target import VECTOR_BYTES
from fastops.cpu.copy.routes import Arrays as CopyArrays
from fastops.cpu.gather.loops import Arrays
from fastops.cpu.gather.routes import Subarrays
from fastops.cpu.runtime.status import DONE


def subarrays() -> Callable[..., int]:
    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Subarrays, arguments), load(Arrays, operands)
        row, pair = scratch(VECTOR_BYTES), scratch(16)
        for i in range(quotient(first, a.copy.tiles), quotient(end - 1, a.copy.tiles) + 1):
            failure = call(a.resolver.resolve, (arguments, arrays.indices, 0, space, i, 1, row))
            if failure:
                return failure
            source = arrays.x + word(row, 0) * a.source_step
            store(pair, CopyArrays(source, arrays.result + i * a.target_step))
            tiles = max(first - i * a.copy.tiles, 0), min(end - i * a.copy.tiles, a.copy.tiles)
            call(a.copy.kernel, (a.copy.arguments, pair, space, *tiles))
        return DONE

    return run
