"""The routes of copy for windows whose axes change places."""

from typing import Any, NamedTuple

from fastops.cpu.compiler.target import LINE_BYTES, VECTOR_BYTES
from fastops.cpu.copy.jobs import ALIASING_BYTES, TILE_BYTES, copy_job, in_vectors, writes_in_order
from fastops.cpu.runtime.launch import Job
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.shared.elements import EACH_WIDTH, STAGE, WIDTHS
from fastops.cpu.shared.tiles import Cut, Walk, walk
from fastops.plan.copy import CopyPlan
from fastops.plan.routes import Route
from fastops.plan.window import (
    Axis,
    channel_axes,
    even_block,
    in_memory_order,
    padded,
    span,
    with_row_axis,
)

TRANSPOSE_SCRATCH = 72 << 10
TRANSPOSE_ROW_BYTES = 512
NEAR_ROW_BYTES = 256
FAR_ROWS = 64  # that a tile reads in place, since a line of each must stay in the first cache
MAX_INTERLEAVED = 64  # more planes are read faster by a transpose
# Of the lane that holds each size of item.
TRANSPOSED_WIDTHS = {item: 1 << (item - 1).bit_length() for item in range(1, 9)}

TRANSPOSE = Kernel("copy.transpose.transpose", [(item,) for item in TRANSPOSED_WIDTHS])
INTERLEAVE = Kernel("copy.interleave.interleave", EACH_WIDTH)
CHANNELS = Kernel("copy.channels.channels", EACH_WIDTH[:3])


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


def _stages(row: Axis, column: Axis, item: int) -> bool:
    """Rows that would evict each other from the cache are each read whole, once."""
    evict = column.source > NEAR_ROW_BYTES and (column.source + 15) % (2 * ALIASING_BYTES) <= 30
    return abs(row.source) != item or column.source < 0 or evict


def _transposes(plan: CopyPlan) -> bool:
    (*_, row, column), crosswise = with_row_axis(plan.window)
    item, width = plan.item, TRANSPOSED_WIDTHS.get(plan.item)
    if not (crosswise and width and writes_in_order(plan)):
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
    return copy_job(plan, TRANSPOSE.address(item), arguments)


def _interleaves(plan: CopyPlan) -> bool:
    (*_, row, column), _ = with_row_axis(plan.window)
    item, fits = plan.item, plan.item in WIDTHS and writes_in_order(plan)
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
    return copy_job(
        plan, INTERLEAVE.address(plan.item), Interleave(tiles, plan.offset, column, image)
    )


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
    return copy_job(plan, CHANNELS.address(plan.item), arguments)


ROUTES = (
    Route(
        "copy.transpose", _transposes, in_vectors(_transpose_cost), _transpose, (TRANSPOSE, STAGE)
    ),
    Route(
        "copy.interleave", _interleaves, in_vectors(_interleave_cost), _interleave, (INTERLEAVE,)
    ),
    Route(
        "copy.channels",
        lambda plan: bool(_channel_axes(plan)),
        in_vectors(_channels_cost),
        _channels,
        (CHANNELS,),
    ),
)
