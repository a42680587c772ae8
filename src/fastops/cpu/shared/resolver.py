"""Describes to the kernels how indices or keys are read, and how a block of them becomes rows."""

from functools import cache
from typing import NamedTuple

from fastops.cpu.compiler.target import LINE_BYTES
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.shared.elements import WIDTHS
from fastops.cpu.shared.tiles import Walk, walk
from fastops.plan.base import DType
from fastops.plan.gather import Rows
from fastops.plan.indices import Indices
from fastops.plan.table import SEED
from fastops.plan.window import Axis, padded

INDEX_TYPES = ["bool", *(f"{sign}int{8 * width}" for sign in ("", "u") for width in WIDTHS)]
READ = Kernel("shared.indices.read", [(kind, width) for kind in INDEX_TYPES for width in (2, 8)])
BOUNDED, PROBE = Kernel("shared.rows.bounded"), Kernel("shared.hashing.probe")
RESOLVING = READ, BOUNDED, PROBE

# Enough indices to hide the start of a prefetch pipeline, few enough to stay in the L1 cache.
BLOCK = 1024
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


@cache
def type_name(dtype: DType) -> str:
    """NumPy works it out in Python, each time."""
    return dtype.name


def reader(indices: Indices, width: int = 8) -> Reader:
    *rows, run = padded(indices.window, 1)
    read = READ.address(type_name(indices.dtype), width)
    return Reader(read, walk(tuple(rows)), run, not indices.dtype.isnative)


def resolver(rows: Rows) -> Resolver:
    if rows.hashing is None:
        return Resolver(reader(rows.indices), BOUNDED.address(), rows.limit, rows.wrap)
    hashing = SEED, rows.hashing.buckets, rows.hashing.group_mask, rows.top_bit_misses
    return Resolver(reader(rows.indices), PROBE.address(), 0, 0, *hashing)


def rows_ahead(row_bytes: int) -> int:
    return max(MAX_AHEAD * LINE_BYTES // (row_bytes + LINE_BYTES), 4)
