"""Chooses a traversal for top_k, and splits long rows among threads."""

import math
from mmap import PAGESIZE
from typing import Any, NamedTuple

import numpy as np

from fastops import threads
from fastops.cpu import library
from fastops.cpu.launch import PARALLEL_WORK, Launch, bind, nothing
from fastops.cpu.staging import BYTES_PER_CYCLE, needs_staging, read_cost
from fastops.cpu.target import CACHED_BYTES, L1_BYTES, LINE_BYTES, VECTOR_BYTES
from fastops.cpu.tiles import Cut, Walk, walk
from fastops.plan.ordering import Ordering
from fastops.plan.top_k import TopKPlan
from fastops.plan.window import Axis, even_block, padded, size, span

MAX_BLOCK_BYTES = 8192
TILE_BYTES = 64 << 10
# A part is at least this many times k long, so that the partial results stay small.
PART_PER_K = 128
# Interleaved rows share cache lines, and a part keeps this many bytes of them cached.
INTERLEAVED_PART_BYTES = 256 << 10
MAX_POSITIONS = 1 << 16  # that a lane of one or two bytes can count
# The maxima of a longer part would no longer fit in a core's cache.
MAX_PART_BYTES = 16 << 20
COLUMN_BYTES = 512
FAR_COST = 5  # cycles more for an element of a row that has at most two on each page
MAX_KEPT = 64  # with more ranks, columns are no faster than rows


class TopK(NamedTuple):
    ordering: Ordering
    k: int
    rows: Walk
    lane: Axis  # the axis along which a tile's rows lie
    run: Axis
    parts: int
    relabels: int
    stage: int
    fetched_bytes: int = 0  # ahead of a block's second reading, or with each column
    block: int = 0  # elements that share one vector of maxima
    capacity: int = 0  # of the list of candidates
    limit: int = 0
    stages: int = 0
    ahead: int = 0  # from a column to what is fetched with it
    ahead_step: int = 0
    pitch: int = 0  # from one field of a rank to the next


def _arguments(plan: TopKPlan, axis: int, tile_rows: int) -> TopK:
    rows, stage = padded(plan.rows, 1), library.address("staging.stage", plan.ordering.width)
    tiles = walk(rows, [Cut(axis, tile_rows)])
    return TopK(
        plan.ordering, plan.k, tiles, rows[axis], plan.run, plan.parts, plan.relabels, stage
    )


def _rows(plan: TopKPlan, length: int) -> TopK:
    width, run, rows = plan.ordering.width, plan.run, padded(plan.rows, 1)
    # Larger blocks mean fewer maxima to rank, but more to read again around each of the best.
    vectors = min(max(math.isqrt(length // plan.k) // 2, 1), MAX_BLOCK_BYTES // VECTOR_BYTES)
    block, stages = vectors * VECTOR_BYTES // width, needs_staging(run, plan.ordering)
    tile_rows = even_block(rows[-1].extent, TILE_BYTES // (length * width + 256))
    return _arguments(plan, -1, tile_rows)._replace(
        fetched_bytes=0 if stages or length * width <= CACHED_BYTES else block * width,
        block=block,
        capacity=min(2 * plan.k + 1024, length) + block,
        limit=span((*rows, run), width)[1],
        stages=stages,
    )


def rank_fields(width: int) -> int:
    """A rank has keys, then their positions. Those of one-byte keys have a second, high byte."""
    return 3 if width == 1 else 2


def _columns(plan: TopKPlan, length: int, axis: int) -> TopK:
    lane, run, width = plan.rows[axis], plan.run, plan.ordering.width
    busy_fields = min(plan.k, length // 2 + 1) * rank_fields(width)  # which must stay in the cache
    pitch = min(L1_BYTES // (busy_fields * LINE_BYTES) * LINE_BYTES, COLUMN_BYTES)
    rows = pitch // width
    if abs(lane.source) < abs(run.source):  # fetch a later column, or the next tile's
        fetched, step = abs(rows * lane.source), 0
        ahead = 8 * run.source if length > 64 else rows * lane.source
    else:  # fetch a share of the next tile
        rows = min(rows, max(L1_BYTES // 2 // length, VECTOR_BYTES) // width)
        fetched = abs(rows * lane.source) // length
        ahead, step = rows * lane.source, fetched - run.source
    return _arguments(plan, axis, rows)._replace(
        fetched_bytes=min(fetched, 2 * COLUMN_BYTES), ahead=ahead, ahead_step=step, pitch=pitch
    )


def _column_cost(plan: TopKPlan, length: int, lane: Axis) -> float:
    """Rough cycles for a row."""
    width, k = plan.ordering.width, plan.k
    if k > MAX_KEPT or (width <= 2 and length > MAX_POSITIONS):
        return math.inf
    lanes = min(VECTOR_BYTES // width, lane.extent)
    inserts = min(length, lanes * k * (2 + math.log(length)))
    reads = length * (read_cost(lane, plan.ordering) + 30 / lane.extent)
    return reads + inserts * (3 + rank_fields(width) * k) / lanes + 4 * k


def _launch(plan: TopKPlan) -> Launch:
    order, length = plan.ordering, -(-plan.run.extent // plan.parts)
    costs = [_column_cost(plan, length, lane) for lane in plan.rows]
    far = FAR_COST * min(2 * abs(plan.run.source) / PAGESIZE, 1)
    cost = 150 + 50 * plan.k + length * (read_cost(plan.run, order) + far)
    if costs and min(costs) < cost:
        name, cost = "top_k_columns.columns", min(costs)
        arguments = _columns(plan, length, costs.index(cost))
    else:
        name, arguments = "top_k_rows.rows", _rows(plan, length)
    work = int(size(plan.rows) * plan.parts * cost * BYTES_PER_CYCLE)
    kernel = library.address(name, order.width, order.floating)
    return bind(kernel, arguments, arguments.rows.tiles * plan.parts, work)


def prepare(plan: TopKPlan) -> Launch:
    if not plan.results[0].nbytes:
        return nothing
    run = plan.run
    shared = size(plan.rows) * run.extent * plan.ordering.width >= 2 * PARALLEL_WORK
    wanted = 2 * threads.get_num_threads() // size(plan.rows) if shared else 1
    longest, step = MAX_PART_BYTES // plan.ordering.width, min(abs(run.source), LINE_BYTES)
    if step == LINE_BYTES or any(abs(lane.source) < step for lane in plan.rows):
        longest = min(INTERLEAVED_PART_BYTES // step, MAX_POSITIONS)
    parts = min(max(wanted, -(-run.extent // longest)), run.extent // (PART_PER_K * plan.k))
    if parts < 2:
        return _launch(plan)
    first, second = plan.split(parts)
    of_parts, of_all = _launch(first), _launch(second)

    def launch(x: Any, labels: Any, *results: Any) -> int:
        partials = [np.empty(result.shape, result.dtype) for result in first.results]
        return of_parts(x, labels, *partials) or of_all(*partials, *results)

    return launch
