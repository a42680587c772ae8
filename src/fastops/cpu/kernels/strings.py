"""Brings a block of strings of any kind to one form: where each one's bytes are, and how many."""

from collections.abc import Callable

from numba import int8, int32, uint32

from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import (
    highest_bit,
    load,
    prefetch,
    scratch,
    set_word,
    store,
    store_as,
    word,
)
from fastops.cpu.kernels.memory import copy_short
from fastops.cpu.kernels.simd import (
    Vec,
    below,
    bits,
    lane_numbers,
    reinterpret,
    resize,
    select,
    vector,
)
from fastops.cpu.text import Text
from fastops.plan.text import PIECE_BYTES

PIECE = vector(1, PIECE_BYTES)
CHARACTERS, LETTERS = vector(4, PIECE_BYTES // 4), vector(1, PIECE_BYTES // 4)
AHEAD_BYTES = 4096


@helper
def piece_at(address: int, size: int, limit: int) -> Vec:
    """The next bytes of a string with `size` left, padded with zeros. Memory ends at `limit`."""
    if address + PIECE_BYTES > limit:
        copy = scratch(PIECE_BYTES)
        copy_short(copy, address, min(size, PIECE_BYTES))
        address = copy
    return select(lane_numbers(PIECE) < min(size, PIECE_BYTES), load(PIECE, address), 0)


@helper
def _encode(target: int, source: int, characters: int) -> int:
    """UTF-8, with lone surrogates kept. Returns the bytes written."""
    start = target
    for i in range(characters):
        code = min(load(uint32, source + 4 * i), 0x1F_FFFF)  # no valid character is that high
        following = (code > 0x7F) + (code > 0x7FF) + (code > 0xFFFF)
        store_as(int8, target, code >> 6 * following | (0xF80 >> following if following else 0))
        for j in range(following):
            store_as(int8, target + following - j, 0x80 | code >> 6 * j & 0x3F)
        target += following + 1
    return target - start


def spans() -> Callable[..., int]:
    """`U` strings are encoded into `encoded`. Returns 0 if offsets point outside the data."""

    def run(
        arguments: int, arrays: int, first: int, count: int, starts: int, sizes: int, encoded: int
    ) -> int:
        a = load(Text, arguments).strings
        data, offsets = word(arrays, 0), word(arrays, 1)
        for i in range(count if a.offset_width else 0):
            if a.offset_width == 4:
                start, end = (
                    load(int32, offsets + 4 * (first + i)),
                    load(int32, offsets + 4 * (first + i + 1)),
                )
            else:
                start, end = word(offsets, first + i), word(offsets, first + i + 1)
            if not 0 <= start <= end <= a.nbytes:
                return 0
            set_word(starts, i, data + start)
            set_word(sizes, i, end - start)
        for i in range(0 if a.offset_width else count):
            start, size, plain = data + (first + i) * a.stride, 0, True
            for offset in range(0, a.width, PIECE_BYTES):
                prefetch(start + offset + AHEAD_BYTES)
                piece = piece_at(start + offset, a.width - offset, data + a.nbytes)
                used = bits(piece != 0)
                size = select(used != 0, offset + highest_bit(used) + 1, size)
                if a.wide:
                    characters = reinterpret(CHARACTERS, piece)
                    plain &= bits(below(0x7F, characters)) == 0
                    store(encoded + (offset >> 2), resize(LETTERS, characters, False))
            if a.wide:
                size = (size + 3) >> 2 if plain else _encode(encoded, start, (size + 3) >> 2)
                start, encoded = encoded, encoded + size
            set_word(starts, i, start)
            set_word(sizes, i, size)
        return 1

    return run
