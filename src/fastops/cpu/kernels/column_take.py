"""Transposes blocks of a result in place, with a copy kernel. Arrays: (result)."""

from collections.abc import Callable

from fastops.cpu.column_take import Transposes
from fastops.cpu.kernels.intrinsics import (
    call,
    free,
    load,
    malloc,
    memcpy,
    record_bytes,
    scratch,
    set_word,
    word,
)
from fastops.cpu.kernels.walker import locate
from fastops.cpu.status import DONE, NO_MEMORY

OWN_BYTES = record_bytes(Transposes)


def transposes() -> Callable[..., int]:
    def run(arguments: int, arrays: int, space: int, first: int, end: int) -> int:
        a = load(Transposes, arguments)
        pair, columns = scratch(16), malloc(a.block_bytes)
        if not columns:
            return NO_MEMORY
        set_word(pair, 0, columns)
        for number in range(first, end):
            block = word(arrays, 0) + a.offset + locate(a.walk, number).target
            memcpy(columns, block, a.block_bytes)
            set_word(pair, 1, block)
            call(a.copy, (arguments + OWN_BYTES, pair, space, 0, a.tiles))
        free(columns)
        return DONE

    return run
