"""Describes a gather of any layout to its kernel: the order of its loops, and its tiles."""

from typing import NamedTuple

import numpy as np

from fastops.cpu.compiler.target import CACHED_BYTES, L1_BYTES, LINE_BYTES
from fastops.cpu.runtime.launch import Job
from fastops.cpu.runtime.library import Kernel, forever
from fastops.cpu.shared.elements import (
    BYTES_PER_CYCLE,
    ITEM_CLASSES,
    item_class,
    moving_work,
    streaming_pays,
)
from fastops.cpu.shared.resolver import BLOCK, PROBE_WORK, Resolver, resolver, rows_ahead
from fastops.cpu.shared.tiles import Cut, Walk, walk
from fastops.plan.gather import GatherPlan
from fastops.plan.window import Axis, Window, even_block, padded, size

TILE_BYTES = 128 << 10
LOOP_COST = 12  # of starting a loop, in units of a store to a line of its own
# The items of an innermost loop that writes with a stride, and of one that reads across rows.
STRIDED_RUN = 128
CROSSWISE_RUN = 16

ITEM_COST = 4  # cycles to resolve an index and move a short item
_ZEROS_ADDRESS = forever(np.zeros(TILE_BYTES, np.uint8)).ctypes.data

GATHER = Kernel("gather.rows.gather", ITEM_CLASSES)


class Arrays(NamedTuple):
    indices: int
    x: int
    fill: int
    buckets: int
    result: int
    hits: int
    rows: int


class Gather(NamedTuple):
    resolver: Resolver
    walk: Walk
    inner: Axis
    outer: Axis
    source_step: int
    target_step: int
    fill_step: int
    fill_inner: int  # the default's strides along those two axes
    fill_outer: int
    offset: int
    zeros: int  # the address of what a miss gives if there is no default, else 0
    allows_misses: int
    moves: int
    by_rows: int
    ahead: int
    streams: int = 0


def _gap(nbytes: int) -> int:
    return 0 if nbytes < 0 else LINE_BYTES if nbytes > LINE_BYTES else nbytes


def _loop_axes(window: Window, indexed: int, limit: int) -> tuple[bool, int, int]:
    """Whether a tile goes row by row, and the two axes that it covers besides the indexed one.

    Row by row, the first is the innermost loop. Otherwise the indices are.
    """
    *axes, (item, _, _) = window

    def cost(extent: int, source: int, target: int) -> float:
        """Of an item: its share of the loop's set-up, and of the lines that it reads and writes."""
        read, written = _gap(abs(source) - item), _gap(target - item)
        return LOOP_COST / extent / (1 + item // LINE_BYTES) + (read / 2 + written) / LINE_BYTES

    others = [*range(indexed), *range(indexed + 1, len(axes))]
    lowest, first = min([(cost(*axes[i]), i) for i in others])
    count, step, target = axes[indexed]
    # Planes that share the source's lines would each fetch them again.
    shared = any(n > 1 and abs(s) < min(abs(step), LINE_BYTES) for n, s, _ in axes[:indexed])
    # Across long rows no line is found again, and only the loop over indices prefetches them.
    uncached = abs(axes[first].source) >= limit * abs(step) > CACHED_BYTES // 4
    if not uncached and lowest < cost(count, limit * step, target) + shared / 2:
        others.remove(first)
        return True, first, min(others, key=lambda i: (axes[i].extent == 1, abs(axes[i].source)))
    return False, len(axes) - 1, min(range(indexed), key=lambda i: abs(axes[i].source))


def _tile_by_rows(count: int, piece: int, inner: Axis, outer: Axis, step: int) -> tuple[int, int]:
    """The indices and inner positions. Lines that a tile comes back to must stay in the cache."""
    if inner.target >= 2 * piece:
        most = STRIDED_RUN
    elif abs(inner.source) > LINE_BYTES:
        most = max(LINE_BYTES // piece, CROSSWISE_RUN)
    elif count > 1 and abs(step) < abs(inner.source):  # the rows are interleaved
        most = L1_BYTES // abs(inner.source)
    else:
        most = TILE_BYTES
    inners = even_block(inner.extent, min(TILE_BYTES // piece, most))
    block = TILE_BYTES // (piece * inners)
    if outer.extent > 1 and abs(outer.source) < min(abs(inner.source), LINE_BYTES):
        block = L1_BYTES // (inners * min(abs(inner.source), LINE_BYTES))
    return even_block(count, min(block, BLOCK)), inners


def _tile_by_columns(count: int, piece: int, inner: Axis) -> tuple[int, int]:
    inners = even_block(inner.extent, min(TILE_BYTES // piece, STRIDED_RUN))
    block = (TILE_BYTES if inners == 1 else L1_BYTES) // (piece * inners)
    return even_block(count, min(block, BLOCK)), inners


def gather_job(plan: GatherPlan) -> Job:
    count, nbytes = plan.rows.indices.length, plan.results[0].nbytes
    # With nothing to move, the indices still have to be checked or probed.
    moves = nbytes > 0
    before, after = padded(plan.outer * moves, 1), padded(plan.inner * moves, 1)
    item, indexed = plan.item if moves else 1, len(before)
    window = (*before, Axis(count, plan.source_step, plan.target_step), *after, Axis(item, 1, 1))
    by_rows, first, second = _loop_axes(window, indexed, plan.rows.bound)
    window = (
        *before,
        Axis(count, 0, plan.target_step),
        *window[indexed + 1 :],
    )  # rows are looked up
    inner, outer = window[first], window[second]

    piece = even_block(item, TILE_BYTES)
    if by_rows:
        block, inners = _tile_by_rows(count, piece, inner, outer, plan.source_step)
    else:
        block, inners = _tile_by_columns(count, piece, inner)
    indexed_bytes = plan.rows.bound * abs(plan.source_step) * (1 if by_rows else inners)
    outers = TILE_BYTES // (piece * inners * block)
    if count > block and second < indexed and abs(outer.source) >= LINE_BYTES:
        # The next block of indices reads the same planes, so they have to stay in the cache.
        outers = min(outers, CACHED_BYTES // 4 // max(indexed_bytes, 1))
    if plan.allows_misses and not by_rows:  # where to read is worked out once for all planes
        outers = 1
    outers = even_block(outer.extent, outers)
    tiles = walk(
        window, [Cut(indexed, block), Cut(-1, piece), Cut(first, inners), Cut(second, outers)]
    )

    # Each of many planes is cold when its turn comes, unless it is small enough to stream in.
    cached = indexed_bytes <= max(CACHED_BYTES // size(before), L1_BYTES)
    row_bytes = inners * abs(inner.source) if by_rows else piece
    scattered = by_rows and abs(inner.source) > LINE_BYTES + piece
    ahead = 0 if cached or scattered else min(rows_ahead(row_bytes), block)
    zeros = 0 if "fill" in plan.inputs else _ZEROS_ADDRESS
    steps = plan.source_step, plan.target_step, plan.fill_step
    arguments = Gather(
        resolver(plan.rows),
        tiles,
        inner,
        outer,
        *steps,
        inner.target * (first > indexed),
        outer.target * (second > indexed),
        plan.rows.offset,
        zeros,
        plan.allows_misses,
        moves,
        by_rows,
        ahead,
    )
    work = size(window[:-1]) * (moving_work(item) + (32 if cached else LINE_BYTES))
    work += count * PROBE_WORK if plan.rows.hashing else 0
    source_bytes = plan.rows.bound * abs(plan.source_step) * size(before)
    streams = streaming_pays(piece, nbytes + min(nbytes, source_bytes))
    return Job(GATHER.address(*item_class(item)), Arrays, arguments, tiles.tiles, work, streams)


def gather_cost(plan: GatherPlan) -> float:
    return plan.results[0].nbytes / plan.item * (ITEM_COST + plan.item / BYTES_PER_CYCLE)
