"""Hashes keys, and probes the hash index that `fastops.plan.table` lays out."""

from collections.abc import Callable
from functools import partial

from numba import int32, uint32

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    count_bits,
    load,
    lowest_bit,
    prefetch,
    set_word,
    store,
    store_as,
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
    splat,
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
BUCKET_ROWS = vector(4, BUCKET_BYTES // 4)
ALL_SLOTS = (1 << SLOTS) - 1
FILTER_OFFSET = ROWS_OFFSET + 4 * SLOTS
RUN_LENGTH = 4  # from this average on, each run of equal keys is probed once
BLOCKS = BLOCK_BYTES, BLOCK_BYTES, BLOCK_BYTES, BLOCK_BYTES // RUN_LENGTH + 8 * 64
RESOLVING_BYTES = room_for(*BLOCKS)  # the space that a resolver may use
carve_blocks = carver(*BLOCKS)


@helper
def first_bucket(buckets: int) -> int:
    return (buckets + BUCKET_BYTES - 1) & -BUCKET_BYTES


@helper
def hash_of(key: Vec, seed: int) -> Vec:
    """For scalars or vectors, as is `home_of`."""
    mixed = (key ^ seed) * MIX_1
    mixed = (mixed ^ shift_right(mixed, 32)) * MIX_2
    return (mixed ^ shift_right(mixed, 32)) * MIX_2


@helper
def home_of(hashed: Vec, base: int, buckets: int) -> Vec:
    """The address of the first bucket to look in."""
    return shift_right(shift_right(hashed, 32) * (buckets & 0xFFFF_FFFF), 32) * BUCKET_BYTES + base


@helper
def hash_block(
    keys: int, hashes: int, homes: int, count: int, seed: int, base: int, buckets: int
) -> None:
    for i in range(0, 8 * count, 8 * WORD_LANES):
        hashed = hash_of(load(WORDS, keys + i), seed)
        store(hashes + i, hashed)
        store(homes + i, home_of(hashed, base, buckets))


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
def _row(seen: Vec, hashed: Vec, rows: int) -> Vec:
    """From what `_look` saw: the row, -1 for a miss, or OVERFLOWED. For scalars or vectors.

    An index from a file may name any row, and may overflow everywhere.
    """
    entry = seen & 0xFFFF_FFFF
    found = select(entry > rows, -1, entry - 1)
    return select(seen < SLOTS << 32, found, (shift_right(entry, hashed & 31) & 1) ^ -1)


@helper
def row_of(key: int, seed: int, base: int, buckets: int, group_mask: int, rows: int) -> int:
    """Probes for one key."""
    hashed = hash_of(key, seed)
    bucket = home_of(hashed, base, buckets)
    for _ in range(group_mask + 1):
        row = _row(_look(bucket, hashed), hashed, rows)
        if row != OVERFLOWED:
            return row
        bucket = next_bucket(bucket, base, group_mask)
    return -1


@helper
def free_slots(bucket: int) -> int:
    return bits(load(BUCKET_ROWS, bucket) == 0) >> ROWS_OFFSET // 4 & ALL_SLOTS


@helper
def entry_for(hashed: int, bucket: int, base: int, group_mask: int) -> int:
    """The address of a key's entry, from its home on. A new key's is 0, and has to be set."""
    while True:
        usable = bits(load(BUCKET, bucket) == hashed) & ALL_SLOTS | free_slots(bucket)
        if usable:
            slot = lowest_bit(usable)
            set_word(bucket, slot, hashed)
            return bucket + ROWS_OFFSET + 4 * slot
        overflowed = load(uint32, bucket + FILTER_OFFSET) | 1 << (hashed & 31)
        store_as(int32, bucket + FILTER_OFFSET, overflowed)
        bucket = next_bucket(bucket, base, group_mask)


@helper
def _probe_all(a: Resolver, base: int, space: int, rows: int, count: int) -> None:
    """Turns keys into rows, in place."""
    hashes, homes, later, _ = carve_blocks(space)
    hash_block(rows, hashes, homes, count, a.seed, base, a.buckets)
    for i in range(min(count, AHEAD)):
        prefetch(word(homes, i))
    _look_all(rows, homes, hashes, count)
    for i in range(0, 8 * count, 8 * WORD_LANES):
        store(rows + i, _row(load(WORDS, rows + i), load(WORDS, hashes + i), a.limit))
    waiting, rounds = list_between(later, rows, count, OVERFLOWED, OVERFLOWED + 1), 0
    while waiting:
        for turn in range(waiting):
            i = word(later, turn)
            set_word(homes, i, next_bucket(word(homes, i), base, a.group_mask))
            prefetch(word(homes, i))
        turns, waiting, rounds = waiting, 0, rounds + 1
        for turn in range(turns):
            i = word(later, turn)
            row = _row(_look(word(homes, i), word(hashes, i)), word(hashes, i), a.limit)
            set_word(rows, i, max(row, -1))
            if row == OVERFLOWED and rounds < a.group_mask:
                set_word(later, waiting, i)
                waiting += 1


@helper
def _list_runs(starts: int, keys: int, count: int) -> int:
    """Lists where each run of equal keys starts, and then the end. 0 if they are too short."""
    set_word(starts, 0, 0)
    runs = 1
    for first in range(1, count, 64):
        marks = 0
        for i in range(0, 64, WORD_LANES):
            at = keys + 8 * (first + i)
            marks |= bits(load(WORDS, at) != load(WORDS, at - 8)) << i
        marks &= shift_right(-1, max(first + 64 - count, 0))
        if (runs + count_bits(marks)) * RUN_LENGTH > min(first + 128, count):
            return 0
        while marks:
            set_word(starts, runs, first + lowest_bit(marks))
            runs, marks = runs + 1, marks & marks - 1
    set_word(starts, runs, count)
    return runs


def probe() -> Callable[..., int]:
    """Resolves a block of keys to rows."""

    def run(
        resolver: int, lookups: int, buckets: int, space: int, first: int, count: int, rows: int
    ) -> int:
        a = load(Resolver, resolver)
        spare, _, _, starts = carve_blocks(space)
        call(a.reader.read, (resolver, lookups, first, count, rows))
        runs = _list_runs(starts, rows, count) if count >= 64 else 0
        for i in range(runs):
            set_word(rows, i, word(rows, word(starts, i)))
        foreign = 0
        if a.top_bit_misses:
            for i in range(0, 8 * (runs or count), 8 * WORD_LANES):
                foreign |= bits(load(WORDS, rows + i) < 0)
        _probe_all(a, first_bucket(buckets), space, rows, runs or count)
        for i in range(runs):
            set_word(spare, i, word(rows, i))
        for i in range(runs):  # the next run overwrites the excess
            row = splat(WORDS, word(spare, i))
            for at in range(word(starts, i), word(starts, i + 1), WORD_LANES):
                store(rows + 8 * at, row)
        if foreign:
            call(a.reader.read, (resolver, lookups, first, count, spare))
            for i in range(count):
                set_word(rows, i, select(word(spare, i) < 0, -1, word(rows, i)))
        return DONE

    return run
