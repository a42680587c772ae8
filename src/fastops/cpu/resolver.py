"""Describes to the kernels how a block of indices or keys becomes rows."""

from typing import NamedTuple

from fastops.cpu import library
from fastops.cpu.indices import BLOCK, Reader, reader
from fastops.cpu.tiles import Cut, Walk, walk
from fastops.plan.lookup import Rows
from fastops.plan.table import SEED
from fastops.plan.window import UNIT, Axis, Window, even_block


class Resolver(NamedTuple):
    reader: Reader
    resolve: int
    limit: int
    wrap: int
    seed: int = 0
    buckets: int = 0
    group_mask: int = 0
    top_bit_misses: int = 0


def resolver(rows: Rows) -> Resolver:
    if rows.table is None:
        return Resolver(
            reader(rows.indices), library.address("lookup.bounded"), rows.limit, rows.wrap
        )
    table = SEED, rows.table.buckets, rows.table.group_mask, rows.top_bit_misses
    return Resolver(reader(rows.indices), library.address("table.probe"), 0, 0, *table)


def blocks(count: int, outer: Window = (UNIT,), positions: int = 1) -> Walk:
    """A tile for each block of indices, and each few positions along the last outer axis."""
    cuts = Cut(-1, even_block(count, BLOCK, 64)), Cut(-2, positions)
    return walk((*outer, Axis(count, 0, 0)), cuts)
