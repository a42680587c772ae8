"""Brings a block of strings of any kind to one form: where each one's bytes are, and how many."""

from collections.abc import Callable

from numba import int8, int32, uint32

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    highest_bit,
    load,
    prefetch,
    scratch,
    set_word,
    store,
    store_as,
    word,
)
from fastops.cpu.compiler.simd import (
    Vec,
    below,
    bits,
    lane_numbers,
    resize,
    select,
    splat,
    vector,
)
from fastops.cpu.compiler.target import READ_AHEAD_BYTES, VECTOR_BYTES
from fastops.cpu.runtime.status import BAD_DATA, DONE
from fastops.cpu.shared.memory import copy_short
from fastops.cpu.table.routes import Text, TextArrays
from fastops.plan.text import INLINE_BYTES, PIECE_BYTES, Form, Strings

SMALLEST_PAGE = 4096
VIEW_BYTES = PLACE_BYTES = 16
PADDED, WIDE, FIXED, OFFSETS, VIEWS = map(int, Form)
PIECE = vector(1, PIECE_BYTES)
CHARACTERS = vector(4)
LANES = CHARACTERS.lanes
LETTERS = vector(1, LANES)


@helper
def readable(address: int, size: int, spare: int) -> int:
    """Where a whole piece of a string with `size` left can be read: in place, within one page."""
    if address % SMALLEST_PAGE <= SMALLEST_PAGE - PIECE_BYTES:
        return address
    copy_short(spare, address, min(size, PIECE_BYTES))
    return spare


@helper
def piece_at(address: int, size: int) -> Vec:
    """The next bytes of a string with `size` left, padded with zeros."""
    piece = load(PIECE, readable(address, size, scratch(PIECE_BYTES)))
    return select(lane_numbers(PIECE) < min(size, PIECE_BYTES), piece, 0)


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


@helper
def _from_offsets(
    a: Strings, data: int, offsets: int, first: int, count: int, starts: int, sizes: int
) -> int:
    for i in range(count):
        bounds = offsets + (first + i) * a.stride
        if a.width == 4:
            start, end = load(int32, bounds), load(int32, bounds + 4)
        else:
            start, end = word(bounds, 0), word(bounds, 1)
        if not 0 <= start <= end <= a.nbytes:
            return BAD_DATA
        set_word(starts, i, data + start)
        set_word(sizes, i, end - start)
    return DONE


@helper
def _from_views(
    a: Strings, views: int, buffers: int, first: int, count: int, starts: int, sizes: int
) -> int:
    """Short and long strings alternate at random, so neither takes a branch."""
    for i in range(count):
        view = views + (first + i) * VIEW_BYTES
        size, buffer, start = load(uint32, view), load(uint32, view + 8), load(uint32, view + 12)
        inline, known = size <= INLINE_BYTES, buffer * PLACE_BYTES < a.nbytes
        place = select(known, buffers + buffer * PLACE_BYTES, view)
        if not (inline | (known & (start + size <= word(place, 1)))):
            return BAD_DATA
        set_word(starts, i, select(inline, view + 4, word(place, 0) + start))
        set_word(sizes, i, size)
    return DONE


@helper
def _unpadded_size(start: int, width: int) -> int:
    size = 0
    for offset in range(0, width, PIECE_BYTES):
        prefetch(start + offset + READ_AHEAD_BYTES)
        used = bits(piece_at(start + offset, width - offset) != 0)
        size = select(used != 0, offset + highest_bit(used) + 1, size)
    return size


@helper
def _encode_ascii(target: int, source: int, width: int) -> int:
    """Returns the bytes written, or -1 for other text. Reads whole vectors."""
    size, seen = 0, splat(CHARACTERS, 0)
    for i in range(0, width >> 2, LANES):
        prefetch(source + 4 * i + READ_AHEAD_BYTES)
        inside = lane_numbers(CHARACTERS) < min((width >> 2) - i, LANES)
        codes = select(inside, load(CHARACTERS, source + 4 * i), 0)
        used = bits(codes != 0)
        size = select(used != 0, i + highest_bit(used) + 1, size)
        seen |= codes
        store(target + i, resize(LETTERS, codes, False))
    return select(bits(below(0x7F, seen)) != 0, -1, size)


def spans() -> Callable[..., int]:
    """`U` strings are encoded into `encoded`. Offsets that point outside the data are bad."""

    def run(
        arguments: int, operands: int, first: int, count: int, starts: int, sizes: int, encoded: int
    ) -> int:
        a, arrays = load(Text, arguments).strings, load(TextArrays, operands)
        data = arrays.data
        if a.form >= OFFSETS:
            if a.form == VIEWS:
                status = _from_views(a, data, arrays.offsets, first, count, starts, sizes)
            else:
                status = _from_offsets(a, data, arrays.offsets, first, count, starts, sizes)
            for i in range(count if a.trims and status == DONE else 0):
                set_word(sizes, i, _unpadded_size(word(starts, i), word(sizes, i)))
            return status
        limit = data + a.nbytes
        for i in range(count):
            start = data + (first + i) * a.stride
            if a.form != WIDE:
                whole = a.form == FIXED and not a.trims
                set_word(starts, i, start)
                set_word(sizes, i, a.width if whole else _unpadded_size(start, a.width))
                continue
            # Each string has a place of its own, so none has to wait for the last one's size.
            place, size = encoded + i * a.width, -1
            if start + a.width + VECTOR_BYTES <= limit:
                size = _encode_ascii(place, start, a.width)
            if size < 0:
                size = _encode(place, start, (_unpadded_size(start, a.width) + 3) >> 2)
            set_word(starts, i, place)
            set_word(sizes, i, size)
        return DONE

    return run
