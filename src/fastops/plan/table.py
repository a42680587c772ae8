"""The hash index of a table, whose layout both back ends share.

The index is an array of 64-byte buckets, so that a probe reads one cache line::

    bytes  0-39   five 64-bit hashes. The hash is a bijection, so equal hashes mean equal keys.
    bytes 40-59   five 32-bit rows, each plus one. Zero marks a free slot: no key is reserved.
    bytes 60-63   the overflow filter. A key that found this bucket full set bit `hash % 32`.

The first slot that matches counts. Free slots come last, and a bucket with one has an empty filter.
A key that overflows goes to the next bucket, wrapping around
inside its group of buckets, so threads can build different groups without locks.
"""

import os
from dataclasses import dataclass
from typing import NamedTuple

from fastops.plan.base import BOOL, INT64, UINT8, DType, Plan, Result, Shape, cached
from fastops.plan.indices import Indices, plan_indices

BUCKET_BYTES = 64
SLOTS = 5
ROWS_OFFSET = 8 * SLOTS
MAX_KEYS = 2**32 - 2

# The hash starts as (key ^ SEED) * MIX_1. Two rounds of h = (h ^ h >> 32) * MIX_2 follow: with
# only one, multiples of a large power of two cluster under some seeds. Both factors are odd.
MIX_1 = 0x9E37_79B9_7F4A_7C15 - 2**64
MIX_2 = 0xD6E8_FEB8_6659_FD93 - 2**64
# Drawn per process, so that nobody can prepare keys that collide.
SEED = int.from_bytes(os.urandom(8), signed=True)

# A group has 5120 slots for 3360 keys on average, 30 standard deviations short of filling.
GROUP_BUCKETS = 1024
# With the 8-byte snapshot of each key, a large table stays under 28 bytes a key.
BYTES_PER_KEY = 19.5
# A smaller index sits in cache whatever its load, so it is kept sparse and rarely overflows.
SPARSE_BUCKETS = 8192


class Hashing(NamedTuple):
    """What a kernel needs to know of an index, besides where its buckets are."""

    buckets: int
    keys: int
    signed: bool  # whether a key whose top bit is set is negative
    seed: int = SEED
    # Short cuts for the CPU, which a table works out when it is asked many keys at once:
    listed: tuple[tuple[int, int], ...] = ()  # every key with its row, if they are few
    # A map has an int32 row for each number, then a byte for each that says if it is a key, then 0.
    mapped: range | None = None  # if all keys lie in this, a map replaces the buckets

    @property
    def nbytes(self) -> int:
        return self.buckets * BUCKET_BYTES

    @property
    def group_mask(self) -> int:
        return min(self.buckets, GROUP_BUCKETS) - 1


@dataclass(frozen=True, eq=False)
class BuildPlan(Plan):
    """Takes keys; gives buckets, and on the CPU maybe repeats: whether a key came twice."""

    keys: Indices
    hashing: Hashing


def check_keys_shape(operator: str, keys: Shape, values: Shape | None) -> None:
    if len(keys) != 1:
        raise ValueError(f"{operator}: keys must be 1-D, not of shape {keys}")
    if values is not None and values[:1] != keys:
        raise ValueError(
            f"{operator}: values has shape {values}; it needs one row for each of the "
            f"{keys[0]} keys"
        )
    if keys[0] > MAX_KEYS:
        raise ValueError(f"{operator}: keys has {keys[0]} entries; at most {MAX_KEYS} are allowed")


def bucket_count(keys: int) -> int:
    sparse = min(1 << (keys // 2).bit_length(), SPARSE_BUCKETS)
    groups = int(keys * BYTES_PER_KEY / BUCKET_BYTES / GROUP_BUCKETS) + 1
    return sparse if sparse * BUCKET_BYTES >= keys * BYTES_PER_KEY else groups * GROUP_BUCKETS


def hashing_for(keys: int, signed: bool, seed: int = SEED) -> Hashing:
    return Hashing(bucket_count(keys), keys, signed, seed)


def _buckets(hashing: Hashing) -> Result:
    """One spare bucket lets a back end start the index on a cache line."""
    return Result("buckets", (hashing.nbytes + BUCKET_BYTES,), UINT8)


@cached
def plan_build(
    operator: str,
    shape: Shape,
    strides: Shape,
    dtype: DType,
    hashing: Hashing,
    repeats: bool = False,
) -> BuildPlan:
    keys = plan_indices(operator, "keys", shape, strides, dtype, allow_bool=True)
    results = _buckets(hashing), *[Result("repeats", (), BOOL, zeroed=True)] * repeats
    return BuildPlan(operator, ("keys",), results, keys, hashing)


@dataclass(frozen=True, eq=False)
class ChangePlan(Plan):
    """Enters or removes int64 keys, in order and in place, on the CPU. Rows stay dense.

    A row has its key, and maybe a tag and a value. A tag is copied when its key is entered. A value
    trades places with the new one, which keeps the counts of Python objects right.

    With rows among the results, only keys whose row is -1 are entered, and get theirs. A key that
    finds the table full is bad data. A removal gives hits.
    """

    removes: bool
    length: int
    hashing: Hashing
    tag_bytes: int
    value_bytes: int

    @property
    def has_work(self) -> bool:
        return self.length > 0


@cached
def plan_change(
    operator: str, length: int, hashing: Hashing, tag_bytes: int, value_bytes: int, answer: str
) -> ChangePlan:
    """`answer` is "hits" for a removal, and else "rows" or nothing."""
    state = "keys", "buckets", "filled", "known", "tags", "values"
    inputs = state if answer == "hits" else (*state, "new_tags", "new_values")
    results = (Result(answer, (length,), BOOL if answer == "hits" else INT64),) if answer else ()
    return ChangePlan(
        operator, inputs, results, answer == "hits", length, hashing, tag_bytes, value_bytes
    )
