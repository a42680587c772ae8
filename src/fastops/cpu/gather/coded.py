"""Turns indices into byte codes, and those into items: bytes by permuting, a vector at a time."""

from collections.abc import Callable
from functools import partial

from numba import int8, int32, uint8

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    load,
    lowest_bit,
    memset,
    move_piece,
    prefetch,
    scratch,
    set_word,
    store,
    store_as,
    word,
)
from fastops.cpu.compiler.simd import below, bits, permute, resize, select, splat, vector
from fastops.cpu.compiler.target import LINE_BYTES, PERMUTE_BYTES, READ_AHEAD_BYTES, VECTOR_BYTES
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.gather.codes import CODES, CODES_BLOCK, MAX_ITEM_BYTES, Coded
from fastops.cpu.gather.loops import Arrays
from fastops.cpu.runtime.status import BAD_DATA, DONE
from fastops.cpu.shared.memory import copy_short, write_ahead

PART = vector(1, PERMUTE_BYTES)
LINE = vector(1, LINE_BYTES)
MAX_PARTS = 4  # of a table of bytes. With more, loading them one by one is as fast.
_carve = carver(CODES_BLOCK + LINE_BYTES, (CODES + 1) * MAX_ITEM_BYTES, CODES + 1)


@helper
def _lay_out(a: Coded, arrays: Arrays, items: int, hits: int) -> None:
    """The item and the hit of each code. The values may have changed since the last call."""
    rows = arrays.buckets + a.map_offset if a.mapped else a.rows
    for code in range(a.codes + 1):
        row, item = load(int32, rows + 4 * code) if code < a.codes else -1, items + code * a.item
        store_as(int8, hits + code, row >= 0)
        if arrays.rows:
            set_word(item, 0, row)
        elif arrays.result and row >= 0:
            copy_short(item, arrays.x + row * a.source_step, a.item)
        elif arrays.fill:
            copy_short(item, arrays.fill, a.item)
        else:
            memset(item, 0, a.item)


def _picker(piece: int) -> Callable[..., None]:
    @partial(helper, unrolled=True)
    def pick(target: int, items: int, codes: int, count: int) -> None:
        for i in range(count):
            move_piece(target + i * piece, items + load(uint8, codes + i) * piece, piece)

    @helper
    def pick_all(target: int, items: int, codes: int, count: int) -> None:
        step = LINE_BYTES // piece
        for start in range(0, count, step):
            i = min(start, count - step)
            write_ahead(target + i * piece)
            pick(target + i * piece, items, codes + i, step)

    return pick_all


_pick_1, _pick_2, _pick_4, _pick_8 = map(_picker, (1, 2, 4, 8))


@helper
def _pick_bytes(target: int, items: int, codes: int, count: int, entries: int) -> None:
    if entries > MAX_PARTS * PERMUTE_BYTES:
        _pick_1(target, items, codes, count)
        return
    lanes = scratch(PERMUTE_BYTES)
    for start in range(0, count, PERMUTE_BYTES):
        i = min(start, count - PERMUTE_BYTES)
        code = load(PART, codes + i)
        store(lanes, code & PERMUTE_BYTES - 1)
        picked = permute(PART, load(PART, items), lanes)
        for first in range(PERMUTE_BYTES, entries, PERMUTE_BYTES):
            picked = select(
                below(code, first), picked, permute(PART, load(PART, items + first), lanes)
            )
        write_ahead(target + i)
        store(target + i, picked)


@helper
def _pick(a: Coded, target: int, items: int, codes: int, count: int, item: int) -> None:
    if item == 1:
        _pick_bytes(target, items, codes, count, min(a.codes + 1, CODES))
    elif item == 2:
        _pick_2(target, items, codes, count)
    elif item == 4:
        _pick_4(target, items, codes, count)
    elif item == 8:
        _pick_8(target, items, codes, count)
    else:
        for i in range(count):
            copy_short(target + i * item, items + load(uint8, codes + i) * item, item)


@helper
def _fill_misses(target: int, fill: int, hits: int, count: int, item: int) -> None:
    for start in range(0, count, LINE_BYTES):
        first = min(start, count - LINE_BYTES)
        misses = bits(load(LINE, hits + first) == 0)
        while misses:
            offset = (first + lowest_bit(misses)) * item
            copy_short(target + offset, fill + offset, item)
            misses &= misses - 1


def coded(width: int) -> Callable[..., int]:
    lanes = min(VECTOR_BYTES, 4 * VECTOR_BYTES // width)
    kind, narrow = vector(width, lanes), vector(1, lanes)

    @helper
    def classify(a: Coded, indices: int, codes: int, count: int) -> int:
        """Not 0 if an index is outside the range."""
        miss, outside = min(a.codes, CODES - 1), 0
        for start in range(0, count, lanes):
            i = min(start, count - lanes)
            for offset in range(0, lanes * width, LINE_BYTES):
                prefetch(indices + i * width + offset + READ_AHEAD_BYTES)
            index = load(kind, indices + i * width)
            code = splat(kind, miss)
            if a.listed:
                for other in range(a.codes):
                    code = select(index == word(a.keys, other), other, code)
            else:
                code = select(below(index - a.low, miss), index - a.low, code)
            store(codes + i, resize(narrow, code, False))
            outside |= bits(resize(narrow, code, False) == miss)
        return outside if a.codes < CODES else 0

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Coded, arguments), load(Arrays, operands)
        codes, items, hits = _carve(space)
        _lay_out(a, arrays, items, hits)
        for number in range(first, end):
            start = number * CODES_BLOCK
            left = a.length - start
            count = left if left < CODES_BLOCK + LINE_BYTES else CODES_BLOCK  # so none is tiny
            if classify(a, arrays.indices + start * width, codes, count) and a.checks_data:
                return BAD_DATA
            target = (arrays.result or arrays.rows) + start * a.item
            if arrays.hits:
                _pick(a, arrays.hits + start, hits, codes, count, 1)
            if arrays.result or arrays.rows:
                _pick(a, target, items, codes, count, a.item)
            if a.fill_step:
                _fill_misses(
                    target, arrays.fill + start * a.item, arrays.hits + start, count, a.item
                )
        return DONE

    return run
