"""Builds the hash index that `fastops.plan.table` lays out."""

from collections.abc import Callable

from numba import int8, int32, uint32

from fastops.cpu.compiler.intrinsics import (
    call,
    load,
    prefetch,
    store,
    store_as,
    word,
)
from fastops.cpu.compiler.simd import (
    splat,
)
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.hashing import (
    BUCKET,
    carve_blocks,
    entry_for,
    first_bucket,
    hash_block,
    list_between,
)
from fastops.cpu.shared.resolver import BLOCK
from fastops.cpu.table.routes import Build, BuildArrays
from fastops.cpu.table.text import AHEAD
from fastops.plan.table import BUCKET_BYTES


def build() -> Callable[..., int]:
    """A tile is a range of groups, and takes its keys in order."""

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Build, arguments), load(BuildArrays, operands)
        hashes, homes, mine, _ = carve_blocks(space)
        base, group_bytes = first_bucket(arrays.buckets), (a.group_mask + 1) * BUCKET_BYTES
        groups = a.buckets // (a.group_mask + 1)
        low, high = (
            base + groups * first // a.parts * group_bytes,
            base + groups * end // a.parts * group_bytes,
        )
        for bucket in range(low, high, BUCKET_BYTES):
            store(bucket, splat(BUCKET, 0))
        repeats = 0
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
                entry = entry_for(word(hashes, i), word(homes, i), base, a.group_mask)
                repeats |= load(uint32, entry)
                store_as(int32, entry, start + i + 1)
        if repeats and arrays.repeats:
            store_as(int8, arrays.repeats, 1)
        return DONE

    return run
