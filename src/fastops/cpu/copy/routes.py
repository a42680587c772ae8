"""The routes of copy and strided_slice."""

from functools import lru_cache
from typing import Any, NamedTuple

from fastops.cpu.compiler.target import (
    CACHED_BYTES,
    LINE_BYTES,
    PERMUTE_BYTES,
    READ_AHEAD_BYTES,
    VECTOR_BYTES,
    WRITE_AHEAD_BYTES,
)
from fastops.cpu.copy import turning
from fastops.cpu.copy.jobs import ALIASING_BYTES, TILE_BYTES, copy_job, in_vectors, writes_in_order
from fastops.cpu.copy.patterns import MAX_SHUFFLE_LOADS, cheapest_pattern, tabulate
from fastops.cpu.runtime.blocks import Attached
from fastops.cpu.runtime.launch import Inner, Job, inner
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.shared.elements import EACH_WIDTH, ITEM_CLASSES, WIDTHS, item_class, streaming_pays
from fastops.cpu.shared.tiles import Cut, Walk, walk
from fastops.plan import routes
from fastops.plan.base import UINT8, Result
from fastops.plan.copy import CopyPlan
from fastops.plan.routes import Route, always
from fastops.plan.window import (
    Axis,
    Window,
    even_block,
    padded,
    size,
    span,
    split_run,
    with_row_axis,
)

PIECE_BYTES = 128 << 10  # of a long item: memcpy takes a while to reach its speed
# Where the source is read across its rows, a tile's lines must all stay in the L1 cache.
CROSSWISE_BYTES = 8 << 10
SHORT_LOOP = 8
EVICTING_ROWS = 16  # more than a set has ways
UNCACHED_BYTES = 8 << 20
FOLLOWED_STREAMS = 24  # fewer far-apart rows than this are prefetched by the hardware

ITEMS = Kernel("copy.items.items", ITEM_CLASSES)
SHUFFLE = Kernel("copy.shuffle.shuffle", [(n,) for n in range(1, MAX_SHUFFLE_LOADS + 1)])
STEPS = Kernel("copy.steps.steps", EACH_WIDTH[:3])


class Items(NamedTuple):
    walk: Walk
    offset: int
    column: Axis
    row: Axis
    plane: Axis
    ahead: int
    fetches: int
    streams: int = 0


class Shuffle(NamedTuple):
    walk: Walk
    offset: int
    row: Axis
    period: int
    chunk: int
    advance: int
    ahead: int
    target_ahead: int
    outputs: int
    output_step: int
    safe_start: int  # chunks that start in this range can be loaded as whole vectors
    safe_length: int
    starts: Attached
    tables: Attached
    offsets: Attached


class Steps(NamedTuple):
    walk: Walk
    offset: int
    row: Axis
    step: int
    ahead: int


def _item_window(plan: CopyPlan) -> tuple[Window, bool]:
    """As `with_row_axis`, but a last axis that is too short for a loop trades places."""
    (*outer, row, column), crosswise = with_row_axis(plan.window)
    if crosswise and column.extent < min(SHORT_LOOP, row.extent, LINE_BYTES / plan.item):
        row, column = column, row
    return (*outer, row, column), crosswise


def _items_cost(plan: CopyPlan) -> float:
    (*_, column), crosswise = _item_window(plan)
    _, one_piece = item_class(plan.item)
    cost = size(plan.window) * ((1 if one_piece else 3) + 5 / column.extent)
    if crosswise and column.extent >= EVICTING_ROWS and column.source % ALIASING_BYTES == 0:
        return 3 * cost
    if crosswise and column.extent < FOLLOWED_STREAMS:
        return cost
    low, high = span(plan.window, plan.item)
    return cost * (2 if high - low > UNCACHED_BYTES else 1)  # the other kernels prefetch


def _items(plan: CopyPlan) -> Job:
    window, crosswise = _item_window(plan)
    plane, row, column = window[-3:]
    piece = even_block(plan.item, PIECE_BYTES)
    items = max(TILE_BYTES // piece, 1)
    columns = even_block(column.extent, max(64, items // row.extent // 4) if crosswise else items)
    rows = even_block(row.extent, items // columns)
    planes = even_block(plane.extent, items // (columns * rows))
    cuts = Cut(-1, piece), Cut(-2, columns), Cut(-3, rows), Cut(-4, planes)
    tiles = walk((*window, Axis(plan.item, 1, 1)), cuts)
    ahead = ahead_of(READ_AHEAD_BYTES, plan.item, column.extent, column.source)
    # The hardware is slow to pick up each new item, unless that is long.
    fetches = plan.item <= READ_AHEAD_BYTES and plan.largest_bytes > 2 * CACHED_BYTES
    arguments = Items(tiles, plan.offset, column, row, plane, ahead, fetches)
    streams = streaming_pays(plan.item, 2 * plan.largest_bytes)
    return copy_job(plan, ITEMS.address(*item_class(plan.item)), arguments, streams)


def ahead_of(distance: int, row_bytes: int, rows: int = 1, row_step: int = 0) -> int:
    """The offset to prefetch: along a long row, else in a later one.

    A gap between short rows may be another thread's. `row_bytes` is negative for a backward row.
    """
    if rows == 1 or row_step == row_bytes or abs(row_bytes) > 4 * distance:
        return distance if row_bytes > 0 else -distance
    return -(-distance // (abs(row_bytes) or 1)) * row_step


_cheapest_pattern: Any = lru_cache(1)(lambda plan: cheapest_pattern(plan.window, plan.item))


def _shuffles(plan: CopyPlan) -> bool:
    fits = writes_in_order(plan) and 2 * plan.item <= PERMUTE_BYTES
    return fits and _cheapest_pattern(plan)[1] is not None


def _shuffle(plan: CopyPlan) -> Job:
    periodic, chunk, outputs = _cheapest_pattern(plan)[1]
    starts, tables, offsets = tabulate(chunk, outputs.extent, outputs.source)
    window, crosswise = with_row_axis(periodic)
    row, run = window[-2:]
    budget = CROSSWISE_BYTES // abs(run.source) if crosswise else TILE_BYTES // run.target
    periods = even_block(run.extent, budget, chunk.periods)
    rows = even_block(row.extent, TILE_BYTES // (periods * run.target))
    low, high = span(plan.window, plan.item)
    safe_start = low - chunk.starts[0]
    ahead = ahead_of(READ_AHEAD_BYTES, run.extent * run.source, row.extent, row.source)
    arguments = Shuffle(
        walk(window, [Cut(-1, periods), Cut(-2, rows)]),
        plan.offset,
        row,
        period=run.target,
        chunk=len(chunk.offsets),
        advance=chunk.periods * run.source,
        ahead=ahead_of(CROSSWISE_BYTES, run.source) if crosswise else ahead,
        target_ahead=ahead_of(WRITE_AHEAD_BYTES, run.extent * run.target, row.extent, row.target),
        outputs=outputs.extent,
        output_step=outputs.target,
        safe_start=safe_start,
        safe_length=max(high - chunk.starts[-1] - PERMUTE_BYTES - safe_start + 1, 0),
        starts=starts,
        tables=tables,
        offsets=offsets,
    )
    return copy_job(plan, SHUFFLE.address(len(chunk.starts)), arguments)


def _has_steps(plan: CopyPlan) -> bool:
    if plan.item not in WIDTHS[:3] or not writes_in_order(plan):
        return False
    extent, source, _ = plan.window[-1]
    return source / plan.item in (-1, 2, 3, 4) and extent * plan.item > VECTOR_BYTES


def _steps_cost(plan: CopyPlan) -> float:
    extent, source, _ = plan.window[-1]
    return (1 + abs(source) / plan.item) / VECTOR_BYTES + 4 / (extent * plan.item)


def _steps(plan: CopyPlan) -> Job:
    *_, row, run = window = padded(plan.window, 2)
    count = even_block(run.extent, TILE_BYTES // plan.item, 2 * VECTOR_BYTES)
    rows = even_block(row.extent, TILE_BYTES // (count * plan.item))
    tiles = walk(window, [Cut(-1, count), Cut(-2, rows)])
    ahead = ahead_of(READ_AHEAD_BYTES, run.extent * run.source, row.extent, row.source)
    arguments = Steps(tiles, plan.offset, row, run.source // plan.item, ahead)
    return copy_job(plan, STEPS.address(plan.item), arguments)


ROUTES = (
    Route("copy.items", always, _items_cost, _items, (ITEMS,)),
    *turning.ROUTES,
    Route("copy.steps", _has_steps, in_vectors(_steps_cost), _steps, (STEPS,)),
    Route(
        "copy.shuffle",
        _shuffles,
        in_vectors(lambda plan: _cheapest_pattern(plan)[0]),
        _shuffle,
        (SHUFFLE,),
    ),
)


def step_of(window: Window, item: int) -> CopyPlan:
    """The plan of a copy that runs inside another kernel."""
    window, item = split_run(window, item)
    return CopyPlan(
        "copy", ("x",), (Result("result", (size(window), item), UINT8),), window, item, 0
    )


def job_of(plan: CopyPlan) -> Job:
    job: Job = routes.choose(ROUTES, plan).bind(plan)
    return job


def inner_copy(window: Window, item: int) -> Inner:
    return inner(job_of(step_of(window, item)))
