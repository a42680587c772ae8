"""Transposes blocks of a result in place, with a copy kernel."""

from collections.abc import Callable

from fastops.cpu.compiler.intrinsics import (
    call,
    free,
    load,
    malloc,
    memcpy,
    scratch,
    store,
)
from fastops.cpu.copy.jobs import Arrays as CopyArrays
from fastops.cpu.gather.loops import Arrays
from fastops.cpu.gather.routes import Transposes
from fastops.cpu.runtime.status import DONE, NO_MEMORY
from fastops.cpu.shared.walker import locate


def transposes() -> Callable[..., int]:
    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Transposes, arguments), load(Arrays, operands)
        pair, columns = scratch(16), malloc(a.block_bytes)
        if not columns:
            return NO_MEMORY
        for number in range(first, end):
            block = arrays.result + a.offset + locate(a.walk, number).target
            memcpy(columns, block, a.block_bytes)
            store(pair, CopyArrays(columns, block))
            call(a.copy.kernel, (a.copy.arguments, pair, space, 0, a.copy.tiles))
        free(columns)
        return DONE

    return run
