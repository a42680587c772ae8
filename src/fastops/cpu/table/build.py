"""Builds the hash index that `fastops.plan.table` lays out."""

from collections.abc import Callable

from numba import int32, uint32

from fastops.cpu.compiler.intrinsics import (
    call,
    load,
    lowest_bit,
    prefetch,
    set_word,
    store,
    store_as,
    word,
)
from fastops.cpu.compiler.simd import (
    bits,
    splat,
    vector,
)
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.hashing import (
    BUCKET,
    carve_blocks,
    first_bucket,
    hash_block,
    list_between,
    next_bucket,
)
from fastops.cpu.shared.resolver import BLOCK
from fastops.cpu.table.routes import Build, BuildArrays
from fastops.cpu.table.text import AHEAD
from fastops.plan.table import BUCKET_BYTES, ROWS_OFFSET, SLOTS

BUCKET_ROWS = vector(4, BUCKET_BYTES // 4)
ALL_SLOTS = (1 << SLOTS) - 1
FILTER_OFFSET = ROWS_OFFSET + 4 * SLOTS


def build() -> Callable[..., int]:
    """A tile is a range of groups, and takes its keys in order."""

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Build, arguments), load(BuildArrays, operands)
        hashes, homes, mine = carve_blocks(space)
        base, group_bytes = first_bucket(arrays.buckets), (a.group_mask + 1) * BUCKET_BYTES
        groups = a.buckets // (a.group_mask + 1)
        low, high = (
            base + groups * first // a.parts * group_bytes,
            base + groups * end // a.parts * group_bytes,
        )
        for bucket in range(low, high, BUCKET_BYTES):
            store(bucket, splat(BUCKET, 0))
        for start in range(0, a.length, BLOCK):
            count = min(BLOCK, a.length - start)
            call(a.reader.read, (arguments, arrays.keys, start, count, hashes))
            hash_block(hashes, hashes, homes, count, a.seed, base, a.buckets)
            taken = list_between(mine, homes, count, low, high)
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
                    bucket = next_bucket(bucket, base, a.group_mask)
        return DONE

    return run
