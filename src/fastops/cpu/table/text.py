"""Hashes, packs and looks up strings."""

from collections.abc import Callable

from numba import int32

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    folded_product,
    free,
    load,
    malloc,
    prefetch,
    scratch,
    set_word,
    store,
    store_as,
    word,
)
from fastops.cpu.compiler.simd import below, bits, select
from fastops.cpu.compiler.workspace import carver, room_for
from fastops.cpu.runtime.status import DONE, NO_MEMORY
from fastops.cpu.shared.hashing import RESOLVING_BYTES
from fastops.cpu.shared.memory import copy_bytes
from fastops.cpu.shared.rows import ROWS_BYTES
from fastops.cpu.table.routes import Text, TextArrays
from fastops.cpu.table.strings import PIECE, WIDE, piece_at, readable
from fastops.plan.table import MIX_1, MIX_2
from fastops.plan.text import PIECE_BYTES, Stored

AHEAD = 16
FINDING = ROWS_BYTES, ROWS_BYTES, RESOLVING_BYTES
_carve_finding = carver(*FINDING)


@helper
def _hash_all(seed: int, starts: int, sizes: int, count: int, hashes: int) -> None:
    """Every factor depends on the seed, so no two strings collide under all seeds."""
    words, secret = scratch(PIECE_BYTES), folded_product(seed, MIX_1)
    for i in range(count):
        size, state = word(sizes, i), seed
        for offset in range(0, size, PIECE_BYTES):
            store(words, piece_at(word(starts, i) + offset, size - offset))
            state = folded_product(word(words, 0) ^ secret, word(words, 1) ^ state)
            state = folded_product(word(words, 2) ^ secret, word(words, 3) ^ state)
        set_word(hashes, i, folded_product(state ^ MIX_2, size ^ secret))


@helper
def _measure(
    arguments: int,
    arrays: TextArrays,
    space: int,
    first: int,
    count: int,
    starts: int,
    sizes: int,
) -> None:
    if arrays.sizes:
        copy_bytes(arrays.sizes + 8 * first, sizes, 8 * count)
    _hash_all(load(Text, arguments).seed, starts, sizes, count, arrays.hashes + 8 * first)


@helper
def _pack(
    arguments: int,
    arrays: TextArrays,
    space: int,
    first: int,
    count: int,
    starts: int,
    sizes: int,
) -> None:
    for i in range(count):
        start, end = word(arrays.key_offsets, first + i), word(arrays.key_offsets, first + i + 1)
        copy_bytes(arrays.key_data + start, word(starts, i), min(word(sizes, i), end - start))


@helper
def _bounds(stored: Stored, offsets: int, row: int) -> tuple[int, int]:
    """Where a key starts, and its size. Those of a miss mean nothing."""
    if not stored.stride:
        return max(row, 0) * stored.width, stored.width
    bounds = offsets + max(row, 0) * stored.stride
    return word(bounds, 0), word(bounds, row >= 0) - word(bounds, 0)


@helper
def _find(
    arguments: int,
    arrays: TextArrays,
    space: int,
    first: int,
    count: int,
    starts: int,
    sizes: int,
) -> None:
    a = load(Text, arguments)
    keys, offsets = arrays.key_data, arrays.key_offsets
    hashes, rows, resolving = _carve_finding(space)
    spare = scratch(PIECE_BYTES)
    _hash_all(a.seed, starts, sizes, count, hashes)
    call(a.resolver.resolve, (arguments, hashes, arrays.buckets, resolving, 0, count, rows))
    for i in range(count):
        prefetch(offsets + a.stored.stride * word(rows, min(i + 2 * AHEAD, count - 1)))
        soon = keys + _bounds(a.stored, offsets, word(rows, min(i + AHEAD, count - 1)))[0]
        prefetch(soon)
        prefetch(soon + PIECE_BYTES - 1)
        row, size = word(rows, i), word(sizes, i)
        key, key_size = _bounds(a.stored, offsets, row)
        differs = key_size ^ size | (not below(key, max(a.stored.nbytes - size + 1, 0)))
        for offset in range(0, 0 if differs else size, PIECE_BYTES):
            theirs = readable(word(starts, i) + offset, size - offset, spare)
            unequal = bits(load(PIECE, keys + key + offset) != load(PIECE, theirs))
            differs |= unequal & ((1 << min(size - offset, PIECE_BYTES)) - 1)
        store_as(int32, arrays.rows + 4 * (first + i), select(differs != 0, -1, row))


def text(step: str) -> Callable[..., int]:
    handle = {"measure": _measure, "pack": _pack, "find": _find}[step]
    carve = carver(ROWS_BYTES, ROWS_BYTES, room_for(*FINDING))

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Text, arguments), load(TextArrays, operands)
        starts, sizes, finding = carve(space)
        encoded = malloc((a.strings.form == WIDE) * a.block * a.strings.width + PIECE_BYTES)
        if not encoded:
            return NO_MEMORY
        status = DONE
        for number in range(first, end):
            start = number * a.block
            count = min(a.block, a.strings.length - start)
            status = call(a.find_spans, (arguments, operands, start, count, starts, sizes, encoded))
            if status != DONE:
                break
            handle(arguments, arrays, finding, start, count, starts, sizes)
        free(encoded)
        return status

    return run
