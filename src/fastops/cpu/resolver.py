"""Describes to the kernels how a block of indices or keys becomes rows."""

from typing import NamedTuple

from fastops.cpu import library
from fastops.cpu.indices import Reader, reader
from fastops.plan.lookup import Rows
from fastops.plan.table import SEED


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
