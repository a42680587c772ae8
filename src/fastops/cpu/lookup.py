"""Launches take, and a table's lookup, find and contains."""

from typing import NamedTuple

import numpy as np

from fastops.cpu import library
from fastops.cpu.indices import BLOCK, Reader, reader
from fastops.cpu.launch import Launch, bind, nothing
from fastops.cpu.target import LINE_BYTES
from fastops.cpu.tiles import Cut, Walk, even_block, walk
from fastops.cpu.variants import item_class
from fastops.plan.lookup import FindPlan, GatherPlan, Rows
from fastops.plan.table import SEED
from fastops.plan.window import Axis, padded, size

TILE_BYTES = 128 << 10
PROBE_WORK = 2 * LINE_BYTES  # a probe takes about as long as streaming this many bytes
# Rows are fetched this many cache lines ahead, unless the source is small enough to be cached.
MAX_AHEAD = 64
CACHED_BYTES = 1 << 20

_ZEROS = np.zeros(TILE_BYTES, np.uint8)


class Resolver(NamedTuple):
    reader: Reader
    resolve: int
    limit: int
    wrap: int
    seed: int = 0
    buckets: int = 0
    group_mask: int = 0
    top_bit_misses: int = 0


class Find(NamedTuple):
    resolver: Resolver
    walk: Walk
    gives_rows: int


class Gather(NamedTuple):
    resolver: Resolver
    walk: Walk
    inner: Axis
    outer: Axis
    source_step: int
    target_step: int
    default_step: int
    zeros: int  # the address of what a miss gives if there is no default, else 0
    strict: int
    moves: int
    by_rows: int
    ahead: int


def resolver(rows: Rows) -> Resolver:
    if rows.table is None:
        return Resolver(
            reader(rows.indices), library.address("lookup.bounded"), rows.limit, rows.wrap
        )
    table = SEED, rows.table.buckets, rows.table.group_mask, rows.top_bit_misses
    return Resolver(reader(rows.indices), library.address("table.probe"), 0, 0, *table)


def prepare_find(plan: FindPlan) -> Launch:
    count = plan.rows.indices.length
    if not count:
        return nothing
    tiles = walk((Axis(count, 0, 0),), [Cut(0, even_block(count, BLOCK, 64))])
    arguments = Find(resolver(plan.rows), tiles, plan.results[0].dtype.kind == "i")
    return bind(library.address("lookup.find"), arguments, tiles.tiles, count * PROBE_WORK)


def prepare_gather(plan: GatherPlan) -> Launch:
    count = plan.rows.indices.length
    if not count:
        return nothing
    # With nothing to move, the indices still have to be checked or probed.
    moves = plan.results[0].nbytes > 0
    outer, inner = (padded(part if moves else (), 1) for part in (plan.outer, plan.inner))
    item = plan.item if moves else 1
    window = (*outer, Axis(count, 0, plan.target_step), *inner, Axis(item, 1, 1))

    piece = even_block(item, TILE_BYTES)
    # Rows with gaps are walked one by one, unless the source is denser down its columns.
    by_rows = inner[-1].extent >= 4 and abs(inner[-1].source) < abs(plan.source_step)
    inners = even_block(inner[-1].extent, TILE_BYTES // piece // (1 if by_rows else 256))
    most = BLOCK if inners == 1 or by_rows else 128  # whose lines stay in the L1 cache
    block = even_block(count, min(most, TILE_BYTES // (piece * inners)))
    outers = even_block(outer[-1].extent, TILE_BYTES // (piece * inners * block))
    cuts = Cut(len(outer), block), Cut(-1, piece), Cut(-2, inners), Cut(len(outer) - 1, outers)
    tiles = walk(window, cuts)

    cached = plan.rows.limit * abs(plan.source_step) <= CACHED_BYTES
    row_bytes = inners * abs(inner[-1].source) if by_rows else piece
    ahead = 0 if cached else min(max(MAX_AHEAD * LINE_BYTES // (row_bytes + LINE_BYTES), 4), block)
    zeros = _ZEROS.ctypes.data if plan.default_step is None else 0
    steps = plan.source_step, plan.target_step, plan.default_step or 0
    arguments = Gather(
        resolver(plan.rows),
        tiles,
        inner[-1],
        outer[-1],
        *steps,
        zeros,
        plan.refuses,
        moves,
        by_rows,
        ahead,
    )
    work = size(window[:-1]) * (2 * item + (32 if cached else LINE_BYTES))
    work += count * PROBE_WORK if plan.rows.table else 0
    return bind(library.address("lookup.gather", *item_class(item)), arguments, tiles.tiles, work)
