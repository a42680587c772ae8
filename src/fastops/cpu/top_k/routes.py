"""The routes of top_k. Either may split long rows into parts, whose best are then ranked."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastops.cpu.compiler.target import CACHED_BYTES, L1_BYTES, LINE_BYTES, VECTOR_BYTES
from fastops.cpu.runtime.launch import PARALLEL_WORK, Job, Launch, bind
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.shared.elements import (
    BYTES_PER_CYCLE,
    SCORE_FORMATS,
    STAGE,
    needs_staging,
    read_cost,
)
from fastops.cpu.shared.tiles import Cut, Walk, walk
from fastops.plan import routes
from fastops.plan.ordering import Ordering
from fastops.plan.routes import Route, Routes, always
from fastops.plan.top_k import TopKPlan
from fastops.plan.window import Axis, even_block, padded, size, span
from fastops.system import cores
from fastops.system.memory import SMALL_PAGE_BYTES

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

ROWS = Kernel("top_k.rows.rows", SCORE_FORMATS)
COLUMNS = Kernel("top_k.columns.columns", SCORE_FORMATS)


class Arrays(NamedTuple):
    x: int
    origins: int
    values: int
    indices: int


class TopK(NamedTuple):
    ordering: Ordering
    k: int
    rows: Walk
    lane: Axis  # the axis along which a tile's rows lie
    run: Axis
    parts: int
    stage: int
    fetched_bytes: int = 0  # ahead of a block's second reading, or with each column
    block: int = 0  # elements that share one vector of maxima
    capacity: int = 0  # of the list of candidates
    limit: int = 0
    stages: int = 0
    ahead: int = 0  # from a column to what is fetched with it
    ahead_step: int = 0
    pitch: int = 0  # from one field of a rank to the next


def _arguments(plan: TopKPlan, axis: int, tile_rows: int, **more: int) -> TopK:
    rows, stage = padded(plan.rows, 1), STAGE.address(plan.ordering.width)
    tiles = walk(rows, [Cut(axis, tile_rows)])
    return TopK(plan.ordering, plan.k, tiles, rows[axis], plan.run, plan.parts, stage, **more)


def _rows(plan: TopKPlan, length: int) -> TopK:
    width, run, rows = plan.ordering.width, plan.run, padded(plan.rows, 1)
    # Larger blocks mean fewer maxima to rank, but more to read again around each of the best.
    vectors = min(max(math.isqrt(length // plan.k) // 2, 1), MAX_BLOCK_BYTES // VECTOR_BYTES)
    block, stages = vectors * VECTOR_BYTES // width, needs_staging(run, plan.ordering)
    tile_rows = even_block(rows[-1].extent, TILE_BYTES // (length * width + 256))
    return _arguments(
        plan,
        -1,
        tile_rows,
        fetched_bytes=0 if stages or length * width <= CACHED_BYTES else block * width,
        block=block,
        capacity=min(2 * plan.k + 1024, length) + block,
        limit=span((*rows, run), width)[1],
        stages=stages,
    )


def rank_fields(width: int) -> int:
    """A rank has scores, then their positions. Those of byte scores have a second, high byte."""
    return 3 if width == 1 else 2


def _columns(plan: TopKPlan, length: int) -> TopK:
    axis = min(range(len(plan.rows)), key=lambda i: _lane_cost(plan, length, plan.rows[i]))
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
    return _arguments(
        plan,
        axis,
        rows,
        fetched_bytes=min(fetched, 2 * COLUMN_BYTES),
        ahead=ahead,
        ahead_step=step,
        pitch=pitch,
    )


def _lane_cost(plan: TopKPlan, length: int, lane: Axis) -> float:
    width, k = plan.ordering.width, plan.k
    lanes = min(VECTOR_BYTES // width, lane.extent)
    inserts = min(length, lanes * k * (2 + math.log(length)))
    reads = length * (read_cost(lane, plan.ordering) + 30 / lane.extent)
    return reads + inserts * (3 + rank_fields(width) * k) / lanes + 4 * k


def _columns_cost(plan: TopKPlan, length: int) -> float:
    return min(_lane_cost(plan, length, lane) for lane in plan.rows)


def _has_columns(plan: TopKPlan) -> bool:
    countable = plan.ordering.width > 2 or -(-plan.run.extent // _parts(plan)) <= MAX_POSITIONS
    return bool(plan.rows) and plan.k <= MAX_KEPT and countable


def _rows_cost(plan: TopKPlan, length: int) -> float:
    far = FAR_COST * min(2 * abs(plan.run.source) / SMALL_PAGE_BYTES, 1)
    return 150 + 50 * plan.k + length * (read_cost(plan.run, plan.ordering) + far)


def _parts(plan: TopKPlan) -> int:
    if "origins" in plan.inputs:
        return 1
    run = plan.run
    shared = size(plan.rows) * run.extent * plan.ordering.width >= 2 * PARALLEL_WORK
    wanted = 2 * cores.limit() // size(plan.rows) if shared else 1
    longest, step = MAX_PART_BYTES // plan.ordering.width, min(abs(run.source), LINE_BYTES)
    if step == LINE_BYTES or any(abs(lane.source) < step for lane in plan.rows):
        longest = min(INTERLEAVED_PART_BYTES // step, MAX_POSITIONS)
    return max(min(max(wanted, -(-run.extent // longest)), run.extent // (PART_PER_K * plan.k)), 1)


def _route(
    kernel: Kernel,
    applies: Callable[[TopKPlan], bool],
    cost_of_part: Callable[[TopKPlan, int], float],
    describe: Callable[[TopKPlan, int], TopK],
) -> Route:
    def cost(plan: TopKPlan) -> float:
        parts = _parts(plan)
        return size(plan.rows) * parts * cost_of_part(plan, -(-plan.run.extent // parts))

    def launch_of(plan: TopKPlan) -> Job | Launch:
        parts, order = _parts(plan), plan.ordering
        first, second = plan.split(parts) if parts > 1 else (plan, None)
        length = -(-plan.run.extent // parts)
        arguments = describe(first, length)
        address = kernel.address(order.width, order.floating)
        work = size(plan.rows) * parts * cost_of_part(plan, length) * BYTES_PER_CYCLE
        job = Job(address, Arrays, arguments, arguments.rows.tiles * parts, int(work))
        if second is None:
            return job
        of_parts = bind(job, first.operands)
        of_all = bind(routes.choose(ROUTES, second).bind(second), second.operands)

        def launch(x: Any, *results: Any) -> int:
            partials = [np.empty(result.shape, result.dtype) for result in first.results]
            return of_parts(x, *partials) or of_all(*partials, *results)

        return launch

    return Route(kernel.name.rpartition(".")[0], applies, cost, launch_of, (kernel, STAGE))


ROUTES: Routes = (
    _route(ROWS, always, _rows_cost, _rows),
    _route(COLUMNS, _has_columns, _columns_cost, _columns),
)
