"""The routes of copy and strided_slice."""

import math
from collections.abc import Callable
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
from fastops.cpu.copy.patterns import MAX_SHUFFLE_LOADS, cheapest_pattern, tabulate
from fastops.cpu.runtime.blocks import Attached
from fastops.cpu.runtime.launch import Inner, Job, inner
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.shared.elements import (
    EACH_WIDTH,
    ITEM_CLASSES,
    STAGE,
    WIDTHS,
    item_class,
    moving_work,
    streaming_pays,
)
from fastops.cpu.shared.tiles import Cut, Walk, walk
from fastops.plan import routes
from fastops.plan.base import UINT8, Result
from fastops.plan.copy import CopyPlan
from fastops.plan.routes import Route, always
from fastops.plan.window import (
    Axis,
    Window,
    channel_axes,
    even_block,
    in_memory_order,
    padded,
    size,
    span,
    split_run,
    with_row_axis,
)

TILE_BYTES = 32 << 10
PIECE_BYTES = 128 << 10  # of a long item: memcpy takes a while to reach its speed
# Where the source is read across its rows, a tile's lines must all stay in the L1 cache.
CROSSWISE_BYTES = 8 << 10
# For less, moving items one by one is over before a vector kernel has been set up.
VECTOR_KERNEL_BYTES = 2048
SHORT_LOOP = 8
TRANSPOSE_SCRATCH = 72 << 10
TRANSPOSE_ROW_BYTES = 512
NEAR_ROW_BYTES = 256
FAR_ROWS = 64  # that a tile reads in place, since a line of each must stay in the first cache
ALIASING_BYTES = 256  # lines that are multiples of this apart share a quarter of a cache's sets
EVICTING_ROWS = 16  # more than a set has ways
UNCACHED_BYTES = 8 << 20
FOLLOWED_STREAMS = 24  # fewer far-apart rows than this are prefetched by the hardware
MAX_INTERLEAVED = 64  # more planes are read faster by a transpose
# Of the lane that holds each size of item.
TRANSPOSED_WIDTHS = {item: 1 << (item - 1).bit_length() for item in range(1, 9)}

ITEMS = Kernel("copy.items.items", ITEM_CLASSES)
SHUFFLE = Kernel("copy.shuffle.shuffle", [(n,) for n in range(1, MAX_SHUFFLE_LOADS + 1)])
TRANSPOSE = Kernel("copy.transpose.transpose", [(item,) for item in TRANSPOSED_WIDTHS])
INTERLEAVE = Kernel("copy.interleave.interleave", EACH_WIDTH)
CHANNELS = Kernel("copy.channels.channels", EACH_WIDTH[:3])
STEPS = Kernel("copy.steps.steps", EACH_WIDTH[:3])


class Arrays(NamedTuple):
    x: int
    result: int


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


class Transpose(NamedTuple):
    walk: Walk
    offset: int
    result_offset: int
    column: Axis
    row: Axis
    plane: Axis
    limit: int
    stage: int
    stages: int
    fetches: int  # whether rows that are read in place need prefetching
    staged_pitch: int
    ahead: int
    fetched: int  # bytes for each row


class Interleave(NamedTuple):
    walk: Walk
    offset: int
    column: Axis
    image: Axis


class Channels(NamedTuple):
    walk: Walk
    offset: int
    result_offset: int
    run: Axis  # from one pixel to the next
    row: Axis
    planes: int
    step: int  # from one plane to the next
    zips: int  # whether x has the planes


class Steps(NamedTuple):
    walk: Walk
    offset: int
    row: Axis
    step: int
    ahead: int


def work_of(plan: CopyPlan) -> int:
    (low, high), items = span(plan.window, plan.item), size(plan.window)
    skipped = min(max(high - low - items * plan.item, 0), items * LINE_BYTES)  # read, but unwanted
    return items * moving_work(plan.item) + skipped


def _job(plan: CopyPlan, kernel: int, arguments: Any, streams: bool = False) -> Job:
    return Job(kernel, Arrays, arguments, arguments.walk.tiles, work_of(plan), streams)


def _in_vectors(cost_of_byte: Callable[[CopyPlan], float]) -> Callable[[CopyPlan], float]:
    def cost(plan: CopyPlan) -> float:
        nbytes = plan.largest_bytes
        return nbytes * cost_of_byte(plan) if nbytes >= VECTOR_KERNEL_BYTES else math.inf

    return cost


def _writes_in_order(plan: CopyPlan) -> bool:
    return bool(plan.window) and plan.window[-1].target == plan.item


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
    return _job(plan, ITEMS.address(*item_class(plan.item)), arguments, streams)


def ahead_of(distance: int, row_bytes: int, rows: int = 1, row_step: int = 0) -> int:
    """The offset to prefetch: along a long row, else in a later one.

    A gap between short rows may be another thread's. `row_bytes` is negative for a backward row.
    """
    if rows == 1 or row_step == row_bytes or abs(row_bytes) > 4 * distance:
        return distance if row_bytes > 0 else -distance
    return -(-distance // (abs(row_bytes) or 1)) * row_step


_cheapest_pattern: Any = lru_cache(1)(lambda plan: cheapest_pattern(plan.window, plan.item))


def _shuffles(plan: CopyPlan) -> bool:
    fits = _writes_in_order(plan) and 2 * plan.item <= PERMUTE_BYTES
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
    return _job(plan, SHUFFLE.address(len(chunk.starts)), arguments)


def _stages(row: Axis, column: Axis, item: int) -> bool:
    """Rows that would evict each other from the cache are each read whole, once."""
    evict = column.source > NEAR_ROW_BYTES and (column.source + 15) % (2 * ALIASING_BYTES) <= 30
    return abs(row.source) != item or column.source < 0 or evict


def _transposes(plan: CopyPlan) -> bool:
    (*_, row, column), crosswise = with_row_axis(plan.window)
    item, width = plan.item, TRANSPOSED_WIDTHS.get(plan.item)
    if not (crosswise and width and _writes_in_order(plan)):
        return False
    # Pixels must adjoin, and fill vectors.
    return item == width or (abs(row.source) == item and column.extent >= VECTOR_BYTES // width)


def _transpose_cost(plan: CopyPlan) -> float:
    (*_, row, column), _ = with_row_axis(plan.window)
    item, width = plan.item, TRANSPOSED_WIDTHS[plan.item]
    lanes, apart = VECTOR_BYTES // width, abs(row.source) != item
    cost = 16 * lanes * -(-row.extent * width // 16) * -(-column.extent // lanes) / 7 + 4
    cost += 3 * row.extent * (column.extent < lanes)
    if _stages(row, column, item):
        cost += column.extent * (19 + 0.8 * row.extent * apart)
    return cost / (row.extent * column.extent * item)


def _transpose(plan: CopyPlan) -> Job:
    item, width = plan.item, TRANSPOSED_WIDTHS[plan.item]
    lanes = VECTOR_BYTES // width
    window, _ = with_row_axis(plan.window)
    plane, row, column = window[-3:]
    (row,), offset, result_offset = in_memory_order([row])
    window = (*window[:-2], row, column)
    stages = _stages(row, column, item)
    fetches = not stages and column.source > NEAR_ROW_BYTES
    rows = even_block(row.extent, TRANSPOSE_ROW_BYTES * (1 + fetches) // width, 16 // width)
    pitch = rows * item + 16
    most = min(TRANSPOSE_SCRATCH // pitch, FAR_ROWS if fetches else 2048 // width)
    columns = even_block(column.extent, most, lanes)
    planes = even_block(plane.extent, TILE_BYTES // (columns * rows * width))
    arguments = Transpose(
        walk(window, [Cut(-1, columns), Cut(-2, rows), Cut(-3, planes)]),
        plan.offset + offset,
        result_offset,
        column,
        row,
        plane,
        limit=span(window, item)[1],
        stage=STAGE.address(width),
        stages=stages,
        fetches=fetches,
        staged_pitch=pitch,
        ahead=16 * column.source,
        fetched=row.source if row.source <= LINE_BYTES else 0,
    )
    return _job(plan, TRANSPOSE.address(item), arguments)


def _interleaves(plan: CopyPlan) -> bool:
    (*_, row, column), _ = with_row_axis(plan.window)
    item, fits = plan.item, plan.item in WIDTHS and _writes_in_order(plan)
    adjoining = fits and (row.source, row.target) == (item, column.extent * item)
    return adjoining and row.extent >= VECTOR_BYTES // item and column.extent <= MAX_INTERLEAVED


def _interleave_cost(plan: CopyPlan) -> float:
    (*_, row, column), _ = with_row_axis(plan.window)
    pitch, lanes = column.extent * plan.item, VECTOR_BYTES // plan.item
    pixels = (-(-row.extent // lanes) + (pitch < 16)) * lanes
    return 1.6 * pixels * -(-pitch // 16) / (row.extent * pitch)


def _interleave(plan: CopyPlan) -> Job:
    (*outer, image, row, column), _ = with_row_axis(plan.window)
    rows = even_block(row.extent, TILE_BYTES // row.target, VECTOR_BYTES // plan.item)
    images = even_block(image.extent, TILE_BYTES // (rows * row.target))
    tiles = walk((*outer, image, row), [Cut(-1, rows), Cut(-2, images)])
    return _job(plan, INTERLEAVE.address(plan.item), Interleave(tiles, plan.offset, column, image))


def _channel_axes(plan: CopyPlan) -> tuple[int, int] | None:
    places = channel_axes(plan.window, plan.item, plan.item) if plan.item in WIDTHS[:3] else None
    return places if places and plan.window[places[1]].extent * plan.item >= VECTOR_BYTES else None


def _channels_cost(plan: CopyPlan) -> float:
    places: Any = _channel_axes(plan)
    return 2 / VECTOR_BYTES + 4 / (plan.window[places[1]].extent * plan.item)


def _channels(plan: CopyPlan) -> Job:
    places: Any = _channel_axes(plan)
    channel, run = (plan.window[i] for i in places)
    zips, offset, result_offset = run.source == plan.item, 0, 0
    if not zips:
        (channel,), offset, result_offset = in_memory_order([channel])
    *outer, row = padded(tuple(a for i, a in enumerate(plan.window) if i not in places), 1)
    pixels = even_block(run.extent, TILE_BYTES // (channel.extent * plan.item), VECTOR_BYTES)
    rows = even_block(row.extent, TILE_BYTES // (channel.extent * plan.item * pixels))
    tiles = walk((*outer, row, run), [Cut(-1, pixels), Cut(-2, rows)])
    step = channel.source if zips else channel.target
    arguments = Channels(
        tiles, plan.offset + offset, result_offset, run, row, channel.extent, step, zips
    )
    return _job(plan, CHANNELS.address(plan.item), arguments)


def _has_steps(plan: CopyPlan) -> bool:
    if plan.item not in WIDTHS[:3] or not _writes_in_order(plan):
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
    return _job(plan, STEPS.address(plan.item), arguments)


ROUTES = (
    Route("copy.items", always, _items_cost, _items, (ITEMS,)),
    Route(
        "copy.transpose", _transposes, _in_vectors(_transpose_cost), _transpose, (TRANSPOSE, STAGE)
    ),
    Route(
        "copy.interleave", _interleaves, _in_vectors(_interleave_cost), _interleave, (INTERLEAVE,)
    ),
    Route(
        "copy.channels",
        lambda plan: bool(_channel_axes(plan)),
        _in_vectors(_channels_cost),
        _channels,
        (CHANNELS,),
    ),
    Route("copy.steps", _has_steps, _in_vectors(_steps_cost), _steps, (STEPS,)),
    Route(
        "copy.shuffle",
        _shuffles,
        _in_vectors(lambda plan: _cheapest_pattern(plan)[0]),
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
