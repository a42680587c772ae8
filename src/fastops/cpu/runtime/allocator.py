"""The malloc, calloc and free of `recycling.py`. A spare block holds its own size."""

from collections.abc import Callable

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import call, exchange, set_word, word
from fastops.cpu.runtime.recycling import (
    CALLOC,
    FREE,
    FRESH_BYTES,
    KEEPING,
    MALLOC,
    MAX_SPARE_BYTES,
    REALLOC,
    SPARE,
    SPARE_BYTES,
)


@helper
def _discard(shelf: int, spare: int) -> None:
    if spare:
        call(word(shelf, FREE), (0, spare, word(spare, 0)))


def acquire() -> Callable[..., int]:
    def run(shelf: int, size: int) -> int:
        spare = exchange(shelf + 8 * SPARE, 0)
        if spare and word(spare, 0) >= size:  # a block only shrinks: growing it could copy it
            block = call(word(shelf, REALLOC), (0, spare, size))
            if block:
                return block
        _discard(shelf, spare)
        return call(word(shelf, MALLOC), (0, size))

    return run


def acquire_zeros() -> Callable[..., int]:
    def run(shelf: int, count: int, width: int) -> int:
        _discard(shelf, exchange(shelf + 8 * SPARE, 0))
        return call(word(shelf, CALLOC), (0, count, width))

    return run


def release() -> Callable[..., int]:
    def run(shelf: int, block: int, size: int) -> int:
        if word(shelf, KEEPING) and FRESH_BYTES <= size <= MAX_SPARE_BYTES:
            set_word(block, 0, size)
            set_word(shelf, SPARE_BYTES, size)
        else:
            call(word(shelf, FREE), (0, block, size))
            block = 0
        _discard(shelf, exchange(shelf + 8 * SPARE, block))
        return 0

    return run
