"""Describes to rows.cl how indices or keys become rows."""

from typing import NamedTuple

from fastops.cl.runtime.arguments import Dimension, dimensions
from fastops.cl.shared.indices import Reader, index_reach, index_width, reader
from fastops.plan import table as layout
from fastops.plan.gather import Rows


class Resolver(NamedTuple):
    reader: Reader
    limit: int
    wrap: int
    seed: int
    buckets: int
    group_mask: int
    top_bit_misses: int
    starts: tuple[Dimension, ...]
    step: int
    lowest: int


def resolver(rows: Rows) -> Resolver:
    table = rows.hashing or layout.Hashing(1, 0, True)
    hashing = table.seed, table.buckets, table.group_mask, rows.top_bit_misses
    starts, step, lowest, _ = rows.along or ((), 0, 0, 0)
    along = dimensions(starts), step, lowest
    return Resolver(reader(rows.indices), rows.limit, rows.wrap, *hashing, *along)


def row_macros(rows: Rows, offset: int) -> dict[str, int]:
    constants = {
        name: getattr(layout, name) for name in ("MIX_1", "MIX_2", "SLOTS", "BUCKET_BYTES")
    }
    return {
        "INDEX_WIDTH": index_width(rows.indices, offset),
        "PROBES": rows.hashing is not None,
        "ALONG": rows.along is not None,
        **constants,
    }


def rows_reach(rows: Rows) -> int:
    return max(index_reach(rows.indices), rows.limit, rows.bound)
