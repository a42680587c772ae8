"""The malloc, calloc, free and timer of `recycling.py`. A spare block holds its own size."""

from collections.abc import Callable

from fastops.cpu.compiler.cpython import free_bell, new_bell, now, start_thread, wait_for
from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    exchange,
    fence,
    set_shared_word,
    set_word,
    shared_word,
    word,
)
from fastops.cpu.runtime.recycling import (
    CALLOC,
    DEADLINE,
    FREE,
    KEEPING,
    MALLOC,
    MAX_SPARE_BYTES,
    MIN_SPARE_BYTES,
    REALLOC,
    SPARE,
    SPARE_BYTES,
)

LONGEST_WAIT = 250_000  # microseconds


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
        if word(shelf, KEEPING) and MIN_SPARE_BYTES <= size <= MAX_SPARE_BYTES:
            set_word(block, 0, size)
            set_word(shelf, SPARE_BYTES, size)
        else:
            call(word(shelf, FREE), (0, block, size))
            block = 0
        _discard(shelf, exchange(shelf + 8 * SPARE, block))
        fence()
        if not shared_word(shelf + 8 * KEEPING):  # the timer ended meanwhile
            _discard(shelf, exchange(shelf + 8 * SPARE, 0))
        return 0

    return run


@helper
def _stop_keeping(shelf: int) -> None:
    set_shared_word(shelf + 8 * KEEPING, 0)
    fence()
    _discard(shelf, exchange(shelf + 8 * SPARE, 0))


def timer() -> Callable[..., int]:
    """A native thread, since Python's may be green, and cannot start while it exits."""

    def run(shelf: int) -> int:
        silent = new_bell()
        if silent:
            left = 1
            while left > 0:
                wait_for(silent, min(left // 1000 + 1, LONGEST_WAIT))
                left = shared_word(shelf + 8 * DEADLINE) - now()
            free_bell(silent)
        _stop_keeping(shelf)
        return 0

    return run


def keep() -> Callable[..., int]:
    def run(shelf: int, timer: int, nanoseconds: int) -> int:
        set_shared_word(shelf + 8 * DEADLINE, now() + nanoseconds)
        if not exchange(shelf + 8 * KEEPING, 1) and not start_thread(timer, shelf):
            _stop_keeping(shelf)
        return 0

    return run
