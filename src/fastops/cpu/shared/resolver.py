"""Describes to the kernels how indices or keys are read, and how a block of them becomes rows."""

from functools import cache
from typing import NamedTuple

from fastops.cpu.compiler.target import LINE_BYTES
from fastops.cpu.runtime.blocks import Attached, attachable
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.shared.elements import WIDTHS
from fastops.cpu.shared.tiles import Walk, walk
from fastops.plan.base import DType
from fastops.plan.gather import Rows
from fastops.plan.indices import Indices
from fastops.plan.window import Axis, padded

INDEX_TYPES = ["bool", *(f"{sign}int{8 * width}" for sign in ("", "u") for width in WIDTHS)]
READ = Kernel("shared.indices.read", [(kind, width) for kind in INDEX_TYPES for width in (2, 8)])
BOUNDED, PROBE = Kernel("shared.rows.bounded"), Kernel("shared.hashing.probe")
MAPPED, ALONG = Kernel("shared.rows.mapped"), Kernel("shared.rows.along")
RESOLVING = READ, BOUNDED, MAPPED, ALONG, PROBE

# Enough indices to hide the start of a prefetch pipeline, few enough to stay in the L1 cache.
BLOCK = 1024
NO_CLASS = 255  # kernels that compare keep each label in one byte
PROBE_WORK = 2 * LINE_BYTES  # a probe takes about as long as moving this many bytes
MAX_AHEAD = 64  # cache lines of rows that are on their way, to cover the latency of memory


class Reader(NamedTuple):
    """Comes first in an argument block, so that the block's address is also the reader's."""

    read: int
    rows: Walk
    run: Axis
    swapped: int


class Resolver(NamedTuple):
    reader: Reader
    resolve: int
    limit: int
    wrap: int
    seed: int = 0
    buckets: int = 0
    group_mask: int = 0
    top_bit_misses: int = 0
    low: int = 0  # of the `limit` keys that are looked for in a map
    map_offset: int = 0
    starts: Attached = b""


class Starts(NamedTuple):
    """Of each index's own run of x."""

    bounded: int
    rows: Walk
    run: Axis
    step: int
    lowest: int


@cache
def type_name(dtype: DType) -> str:
    """NumPy works it out in Python, each time."""
    return dtype.name


def reader(indices: Indices, width: int = 8) -> Reader:
    *rows, run = padded(indices.window, 1)
    read = READ.address(type_name(indices.dtype), width)
    return Reader(read, walk(tuple(rows)), run, not indices.dtype.isnative)


def resolver(rows: Rows) -> Resolver:
    if along := rows.along:
        *outer, run = padded(along.starts, 1)
        starts = attachable(
            Starts(BOUNDED.address(), walk(tuple(outer)), run, along.step, along.lowest)
        )
        return Resolver(reader(rows.indices), ALONG.address(), rows.limit, rows.wrap, starts=starts)
    if rows.hashing is None:
        return Resolver(reader(rows.indices), BOUNDED.address(), rows.limit, rows.wrap)
    hashing, read = rows.hashing, reader(rows.indices)
    if hashing.mapped is not None:
        keys = within(hashing.mapped, rows.indices.dtype)
        place = {
            "low": as_word(keys.start),
            "map_offset": 4 * hashing.mapped.index(keys.start) if keys else 0,
        }
        return Resolver(read, MAPPED.address(), len(keys), 0, **place)
    layout = hashing.seed, hashing.buckets, hashing.group_mask, rows.top_bit_misses
    return Resolver(read, PROBE.address(), hashing.keys, 0, *layout)


def within(numbers: range, dtype: DType) -> range:
    """Those that this type holds."""
    count = 2 if dtype.kind == "b" else 256**dtype.itemsize
    low = -count // 2 if dtype.kind == "i" else 0
    return range(max(numbers.start, low), min(numbers.stop, low + count))


def as_word(number: int) -> int:
    """The int64 with the bits of an int64 or a uint64."""
    return (number + 2**63) % 2**64 - 2**63


def rows_ahead(row_bytes: int) -> int:
    return max(MAX_AHEAD * LINE_BYTES // (row_bytes + LINE_BYTES), 4)
