"""Hashes keys, and probes the hash index that `fastops.plan.table` lays out."""

from collections.abc import Callable
from functools import partial

from numba import uint32

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    load,
    lowest_bit,
    prefetch,
    set_word,
    store,
    word,
)
from fastops.cpu.compiler.simd import (
    WORD_LANES,
    WORDS,
    Vec,
    below,
    bits,
    select,
    shift_right,
    vector,
)
from fastops.cpu.compiler.workspace import carver, room_for
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.resolver import BLOCK, Resolver
from fastops.plan.table import BUCKET_BYTES, MIX_1, MIX_2, ROWS_OFFSET, SLOTS

# How many keys ahead a bucket is fetched: enough to cover the latency of memory.
AHEAD = 48
BLOCK_BYTES = 8 * (BLOCK + AHEAD + WORD_LANES)
BUCKET = vector(8, BUCKET_BYTES // 8)
OVERFLOWED = -2  # in place of a row: the key may be in the next bucket
BLOCKS = BLOCK_BYTES, BLOCK_BYTES, BLOCK_BYTES
RESOLVING_BYTES = room_for(*BLOCKS)  # the space that a resolver may use
carve_blocks = carver(*BLOCKS)


@helper
def first_bucket(buckets: int) -> int:
    return (buckets + BUCKET_BYTES - 1) & -BUCKET_BYTES


@helper
def hash_block(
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
def next_bucket(bucket: int, base: int, group_mask: int) -> int:
    offset, inside = bucket - base, group_mask * BUCKET_BYTES
    return base + (offset & ~inside | (offset + BUCKET_BYTES) & inside)


@helper
def list_between(positions: int, words: int, count: int, low: int, high: int) -> int:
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
        resolver: int, lookups: int, buckets: int, space: int, first: int, count: int, rows: int
    ) -> int:
        a = load(Resolver, resolver)
        hashes, homes, later = carve_blocks(space)
        base = first_bucket(buckets)
        call(a.reader.read, (resolver, lookups, first, count, rows))
        hash_block(rows, hashes, homes, count, a.seed, base, a.buckets)
        foreign = 0
        if a.top_bit_misses:
            for i in range(0, 8 * count, 8 * WORD_LANES):
                foreign |= bits(load(WORDS, rows + i) < 0)
        for i in range(min(count, AHEAD)):
            prefetch(word(homes, i))
        _look_all(rows, homes, hashes, count)
        for i in range(0, 8 * count, 8 * WORD_LANES):
            store(rows + i, _row(load(WORDS, rows + i), load(WORDS, hashes + i)))
        waiting = list_between(later, rows, count, OVERFLOWED, OVERFLOWED + 1)
        while waiting:
            for turn in range(waiting):
                i = word(later, turn)
                set_word(homes, i, next_bucket(word(homes, i), base, a.group_mask))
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
