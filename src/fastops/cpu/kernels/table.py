"""Builds and probes the hash index that `fastops.plan.table` lays out."""

from collections.abc import Callable
from functools import partial

from numba import int32, uint32

from fastops.cpu.indices import BLOCK
from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import (
    call,
    load,
    lowest_bit,
    prefetch,
    set_word,
    store,
    store_as,
    word,
)
from fastops.cpu.kernels.simd import (
    WORD_LANES,
    WORDS,
    Vec,
    below,
    bits,
    select,
    shift_right,
    splat,
    vector,
)
from fastops.cpu.kernels.workspace import carver, room_for
from fastops.cpu.resolver import Resolver
from fastops.cpu.status import DONE
from fastops.cpu.table import Build
from fastops.plan.table import BUCKET_BYTES, MIX_1, MIX_2, ROWS_OFFSET, SLOTS

# How many keys ahead a bucket is fetched: enough to cover the latency of memory.
AHEAD = 48
BLOCK_BYTES = 8 * (BLOCK + AHEAD + WORD_LANES)
BUCKET, BUCKET_ROWS = vector(8, BUCKET_BYTES // 8), vector(4, BUCKET_BYTES // 4)
OVERFLOWED = -2  # in place of a row: the key may be in the next bucket
ALL_SLOTS = (1 << SLOTS) - 1
FILTER_OFFSET = ROWS_OFFSET + 4 * SLOTS
BLOCKS = BLOCK_BYTES, BLOCK_BYTES, BLOCK_BYTES
RESOLVING_BYTES = room_for(*BLOCKS)  # the space that a resolver may use
_carve = carver(*BLOCKS)


@helper
def _first_bucket(index: int) -> int:
    return (index + BUCKET_BYTES - 1) & -BUCKET_BYTES


@helper
def _hash(
    keys: int, hashes: int, homes: int, count: int, seed: int, base: int, buckets: int
) -> None:
    """Hash a block of keys, and find the address of each one's first bucket."""
    for i in range(0, 8 * count, 8 * WORD_LANES):
        mixed = (load(WORDS, keys + i) ^ seed) * MIX_1
        mixed = (mixed ^ shift_right(mixed, 32)) * MIX_2
        mixed = (mixed ^ shift_right(mixed, 32)) * MIX_2
        store(hashes + i, mixed)
        bucket = shift_right(shift_right(mixed, 32) * (buckets & 0xFFFF_FFFF), 32)
        store(homes + i, bucket * BUCKET_BYTES + base)


@helper
def _next_bucket(bucket: int, base: int, group_mask: int) -> int:
    offset, inside = bucket - base, group_mask * BUCKET_BYTES
    return base + (offset & ~inside | (offset + BUCKET_BYTES) & inside)


@helper
def _list_between(positions: int, words: int, count: int, low: int, high: int) -> int:
    """List where the words lie in [low, high), and return how many do."""
    listed = 0
    for start in range(0, count, 64):
        marks = 0
        for i in range(0, 64, WORD_LANES):
            marks |= bits(below(load(WORDS, words + 8 * (start + i)) - low, high - low)) << i
        marks &= shift_right(-1, max(start + 64 - count, 0))
        while marks:
            set_word(positions, listed, start + lowest_bit(marks))
            listed += 1
            marks &= marks - 1
    return listed


def build() -> Callable[..., int]:
    """Arrays: (keys, index). A tile is a range of groups, and takes its keys in order."""

    def run(arguments: int, arrays: int, space: int, first: int, end: int) -> int:
        a = load(Build, arguments)
        hashes, homes, mine = _carve(space)
        base, group_bytes = _first_bucket(word(arrays, 1)), (a.group_mask + 1) * BUCKET_BYTES
        groups = a.buckets // (a.group_mask + 1)
        low, high = (
            base + groups * first // a.parts * group_bytes,
            base + groups * end // a.parts * group_bytes,
        )
        for bucket in range(low, high, BUCKET_BYTES):
            store(bucket, splat(BUCKET, 0))
        for start in range(0, a.length, BLOCK):
            count = min(BLOCK, a.length - start)
            call(a.reader.read, (arguments, word(arrays, 0), start, count, hashes))
            _hash(hashes, hashes, homes, count, a.seed, base, a.buckets)
            taken = _list_between(mine, homes, count, low, high)
            for turn in range(min(taken, AHEAD)):
                prefetch(word(homes, word(mine, turn)))
            for turn in range(taken):
                prefetch(word(homes, word(mine, min(turn + AHEAD, taken - 1))))
                i = word(mine, turn)
                hashed, bucket = word(hashes, i), word(homes, i)
                while True:
                    same = bits(load(BUCKET, bucket) == hashed)
                    free = bits(load(BUCKET_ROWS, bucket) == 0) >> ROWS_OFFSET // 4
                    usable = (same | free) & ALL_SLOTS
                    if usable:
                        slot = lowest_bit(usable)
                        set_word(bucket, slot, hashed)
                        store_as(int32, bucket + ROWS_OFFSET + 4 * slot, start + i + 1)
                        break
                    overflowed = load(uint32, bucket + FILTER_OFFSET) | 1 << (hashed & 31)
                    store_as(int32, bucket + FILTER_OFFSET, overflowed)
                    bucket = _next_bucket(bucket, base, a.group_mask)
        return DONE

    return run


@helper
def _look(bucket: int, hashed: int) -> int:
    """The slot that matches in the high half, and its entry in the low: the filter, if none."""
    slot = lowest_bit(bits(load(BUCKET, bucket) == hashed) | 1 << SLOTS)
    return slot << 32 | load(uint32, bucket + ROWS_OFFSET + 4 * slot)


@partial(helper, unrolled=True)
def _look_all(seen: int, homes: int, hashes: int, count: int) -> None:
    """No branch and no store address depends on a bucket, so many are in flight at once."""
    for i in range(count):
        prefetch(word(homes, i + AHEAD))
        set_word(seen, i, _look(word(homes, i), word(hashes, i)))


@helper
def _row(seen: Vec, hashed: Vec) -> Vec:
    """From what `_look` saw: the row, -1 for a miss, or OVERFLOWED. For scalars or vectors."""
    entry = seen & 0xFFFF_FFFF
    return select(seen < SLOTS << 32, entry - 1, (shift_right(entry, hashed & 31) & 1) ^ -1)


def probe() -> Callable[..., int]:
    """Resolves a block of keys to rows."""

    def run(
        resolver: int, lookups: int, index: int, space: int, first: int, count: int, rows: int
    ) -> int:
        a = load(Resolver, resolver)
        hashes, homes, later = _carve(space)
        base = _first_bucket(index)
        call(a.reader.read, (resolver, lookups, first, count, rows))
        _hash(rows, hashes, homes, count, a.seed, base, a.buckets)
        foreign = 0
        if a.top_bit_misses:
            for i in range(0, 8 * count, 8 * WORD_LANES):
                foreign |= bits(load(WORDS, rows + i) < 0)
        for i in range(min(count, AHEAD)):
            prefetch(word(homes, i))
        _look_all(rows, homes, hashes, count)
        for i in range(0, 8 * count, 8 * WORD_LANES):
            store(rows + i, _row(load(WORDS, rows + i), load(WORDS, hashes + i)))
        waiting = _list_between(later, rows, count, OVERFLOWED, OVERFLOWED + 1)
        while waiting:
            for turn in range(waiting):
                i = word(later, turn)
                set_word(homes, i, _next_bucket(word(homes, i), base, a.group_mask))
                prefetch(word(homes, i))
            turns, waiting = waiting, 0
            for turn in range(turns):
                i = word(later, turn)
                set_word(rows, i, _row(_look(word(homes, i), word(hashes, i)), word(hashes, i)))
                if word(rows, i) == OVERFLOWED:
                    set_word(later, waiting, i)
                    waiting += 1
        if foreign:
            call(a.reader.read, (resolver, lookups, first, count, hashes))
            for i in range(count):
                set_word(rows, i, select(word(hashes, i) < 0, -1, word(rows, i)))
        return DONE

    return run
