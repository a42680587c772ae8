"""The malloc and free of the allocator in `cpu/recycling.py`. A spare block holds its own size."""

from collections.abc import Callable

from fastops.cpu.kernels.intrinsics import call, exchange, set_word, word
from fastops.cpu.recycling import (
    FREE,
    FRESH_BYTES,
    KEEPING,
    MALLOC,
    MAX_SPARE_BYTES,
    REALLOC,
    SPARE,
)


def acquire() -> Callable[..., int]:
    def run(shelf: int, size: int) -> int:
        spare = exchange(shelf + 8 * SPARE, 0)
        if spare:
            # A block only shrinks: growing it could copy it.
            block = call(word(shelf, REALLOC), (0, spare, size)) if word(spare, 0) >= size else 0
            if block:
                return block
            call(word(shelf, FREE), (0, spare, word(spare, 0)))
        return call(word(shelf, MALLOC), (0, size))

    return run


def release() -> Callable[..., int]:
    def run(shelf: int, block: int, size: int) -> int:
        if word(shelf, KEEPING) and FRESH_BYTES <= size <= MAX_SPARE_BYTES:
            set_word(block, 0, size)
        else:
            call(word(shelf, FREE), (0, block, size))
            block = 0
        older = exchange(shelf + 8 * SPARE, block)
        if older:
            call(word(shelf, FREE), (0, older, word(older, 0)))
        return 0

    return run
