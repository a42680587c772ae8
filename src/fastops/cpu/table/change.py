"""Enters keys into an index and removes them, as `ChangePlan` says."""

from collections.abc import Callable

from numba import int8, int32, uint32

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    load,
    lowest_bit,
    prefetch,
    scratch,
    set_word,
    store_as,
    word,
)
from fastops.cpu.compiler.simd import bits
from fastops.cpu.compiler.target import LINE_BYTES
from fastops.cpu.runtime.status import BAD_DATA, DONE
from fastops.cpu.shared.hashing import (
    AHEAD,
    ALL_SLOTS,
    BUCKET,
    FILTER_OFFSET,
    carve_blocks,
    entry_for,
    first_bucket,
    free_slots,
    hash_block,
    hash_of,
    home_of,
    list_between,
    next_bucket,
    row_of,
)
from fastops.cpu.shared.memory import copy_bytes, copy_short
from fastops.cpu.shared.resolver import BLOCK
from fastops.cpu.table.routes import Change, ChangeArrays
from fastops.plan.table import BUCKET_BYTES, ROWS_OFFSET, SLOTS


@helper
def _trade(first: int, second: int, size: int) -> None:
    spare = scratch(LINE_BYTES)
    for offset in range(0, size, LINE_BYTES):
        piece = min(size - offset, LINE_BYTES)
        copy_short(spare, first + offset, piece)
        copy_short(first + offset, second + offset, piece)
        copy_short(second + offset, spare, piece)


def enter() -> Callable[..., int]:
    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Change, arguments), load(ChangeArrays, operands)
        hashes, homes, wanted, _ = carve_blocks(space)
        base, known = first_bucket(arrays.buckets), word(arrays.filled, 0)
        row = 0
        for start in range(0, a.length, BLOCK):
            count = min(BLOCK, a.length - start)
            if arrays.rows:
                rows = arrays.rows + 8 * start
                if count < BLOCK:  # which could not be read in whole vectors
                    copy_bytes(hashes, rows, 8 * count)
                count = list_between(wanted, rows if count == BLOCK else hashes, count, -1, 0)
            for turn in range(count):
                i = start + (word(wanted, turn) if arrays.rows else turn)
                set_word(wanted, turn, i)
                set_word(hashes, turn, word(arrays.keys, i))
            hash_block(hashes, hashes, homes, count, a.seed, base, a.buckets)
            for turn in range(min(count, AHEAD)):
                prefetch(word(homes, turn))
            for turn in range(count):
                prefetch(word(homes, turn + AHEAD))
                i = word(wanted, turn)
                key = word(arrays.keys, i)
                if arrays.rows and turn and word(hashes, turn) == word(hashes, turn - 1):
                    set_word(arrays.rows, i, row)
                    continue
                if (
                    known == a.capacity
                    and row_of(key, a.seed, base, a.buckets, a.group_mask, known) < 0
                ):
                    return BAD_DATA
                entry = entry_for(word(hashes, turn), word(homes, turn), base, a.group_mask)
                row = load(uint32, entry) - 1
                if row < 0:
                    row, known = known, known + 1
                    store_as(int32, entry, known)
                    set_word(arrays.filled, 0, known)
                    set_word(arrays.known, row, key)
                    size = a.tag_bytes
                    copy_short(arrays.tags + row * size, arrays.new_tags + i * size, size)
                size = a.value_bytes
                _trade(arrays.values + row * size, arrays.new_values + i * size, size)
                if arrays.rows:
                    set_word(arrays.rows, i, row)
        return DONE

    return run


@helper
def _locate(a: Change, base: int, key: int) -> tuple[int, int]:
    """The bucket and the slot of a key, or 0 for the bucket if it has none."""
    hashed = hash_of(key, a.seed)
    bucket = home_of(hashed, base, a.buckets)
    for _ in range(a.group_mask + 1):
        same = bits(load(BUCKET, bucket) == hashed) & ALL_SLOTS & ~free_slots(bucket)
        if same:
            return bucket, lowest_bit(same)
        if not load(uint32, bucket + FILTER_OFFSET):
            break
        bucket = next_bucket(bucket, base, a.group_mask)
    return 0, 0


@helper
def _fetch(a: Change, base: int, key: int) -> None:
    prefetch(home_of(hash_of(key, a.seed), base, a.buckets))


@helper
def _move(target: int, target_slot: int, source: int, source_slot: int) -> None:
    entry = load(uint32, source + ROWS_OFFSET + 4 * source_slot)
    set_word(target, target_slot, word(source, source_slot))
    store_as(int32, target + ROWS_OFFSET + 4 * target_slot, entry)


@helper
def _last_slot(bucket: int) -> int:
    return lowest_bit(free_slots(bucket) | 1 << SLOTS) - 1


@helper
def _vacate(a: Change, base: int, hole: int, hole_slot: int) -> None:
    """Keys that overflowed move back, so that the index is like one that never had this key."""
    bucket, ring = hole, a.group_mask * BUCKET_BYTES
    for _ in range(a.group_mask):
        if not load(uint32, bucket + FILTER_OFFSET):
            break
        bucket = next_bucket(bucket, base, a.group_mask)
        for slot in range(_last_slot(bucket) + 1):
            home = home_of(word(bucket, slot), base, a.buckets)
            if (bucket - home) & ring >= (bucket - hole) & ring:
                _move(hole, hole_slot, bucket, slot)
                hole, hole_slot = bucket, slot
                break
    last = _last_slot(hole)
    _move(hole, hole_slot, hole, last)
    set_word(hole, last, 0)
    store_as(int32, hole + ROWS_OFFSET + 4 * last, 0)
    store_as(int32, hole + FILTER_OFFSET, 0)


def remove() -> Callable[..., int]:
    """The last row takes the place of one that goes."""

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Change, arguments), load(ChangeArrays, operands)
        base = first_bucket(arrays.buckets)
        for i in range(a.length):
            last = word(arrays.filled, 0) - 1
            _fetch(a, base, word(arrays.keys, min(i + AHEAD, a.length - 1)))
            _fetch(a, base, word(arrays.known, max(last - AHEAD, 0)))
            bucket, slot = _locate(a, base, word(arrays.keys, i))
            store_as(int8, arrays.hits + i, bucket != 0)
            if not bucket:
                continue
            row = load(uint32, bucket + ROWS_OFFSET + 4 * slot) - 1
            _vacate(a, base, bucket, slot)
            set_word(arrays.filled, 0, last)
            if row != last:
                bucket, slot = _locate(a, base, word(arrays.known, last))
                store_as(int32, bucket + ROWS_OFFSET + 4 * slot, row + 1)
                set_word(arrays.known, row, word(arrays.known, last))
                copy_short(
                    arrays.tags + row * a.tag_bytes, arrays.tags + last * a.tag_bytes, a.tag_bytes
                )
                size = a.value_bytes
                _trade(arrays.values + row * size, arrays.values + last * size, size)
        return DONE

    return run
