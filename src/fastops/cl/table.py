"""Describes a hash index to table.cl, and builds one on the device."""

from typing import Any, NamedTuple

from fastops.cl.chain import Chain
from fastops.cl.device import Device
from fastops.cl.indices import Reader, index_reach, index_width, reader
from fastops.cl.program import Launch, bind, nothing
from fastops.plan import table as layout
from fastops.plan.lookup import Rows
from fastops.plan.table import BuildPlan

FILES = "indices", "table"


class Resolver(NamedTuple):
    reader: Reader
    limit: int
    wrap: int
    seed: int
    buckets: int
    group_mask: int
    top_bit_misses: int


class Build(NamedTuple):
    resolver: Resolver
    length: int
    row_mask: int  # the low bits that can hold any row plus one


def resolver(rows: Rows) -> Resolver:
    table = rows.table or layout.Table(1, 0, True)
    hashing = layout.SEED, table.buckets, table.group_mask, rows.top_bit_misses
    return Resolver(reader(rows.indices), rows.limit, rows.wrap, *hashing)


def defines(rows: Rows, offset: int) -> dict[str, int]:
    constants = {
        name: getattr(layout, name) for name in ("MIX_1", "MIX_2", "SLOTS", "BUCKET_BYTES")
    }
    return {
        "INDEX_WIDTH": index_width(rows.indices, offset),
        "PROBES": rows.table is not None,
        **constants,
    }


def prepare(plan: BuildPlan, device: Device, offsets: tuple[int, ...]) -> Launch:
    rows, count = Rows(plan.keys, plan.table), plan.keys.length
    arguments = Build(resolver(rows), count, (1 << count.bit_length()) - 1)

    def kernel(name: str, items: int) -> Launch:
        macros, farthest = defines(rows, offsets[0]), index_reach(plan.keys)
        return bind(device, (*FILES, "build"), name, macros, arguments, items, farthest)

    claim = kernel("claim", count) if count else nothing
    spread = kernel("spread", plan.table.nbytes // 16)
    claim_bytes = plan.table.buckets * (layout.BUCKET_BYTES - layout.ROWS_OFFSET)

    def launch(chain: Chain, keys: Any, index: Any) -> None:
        claims = chain.zero(chain.scratch(claim_bytes))
        claim(chain, keys, claims)
        spread(chain, keys, claims, index)

    return launch
