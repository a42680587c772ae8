"""Chooses a traversal for strided_slice and copy."""

from typing import NamedTuple

import numpy as np

from fastops.cpu import library
from fastops.cpu.launch import Launch, Table, bind, nothing
from fastops.cpu.shuffle import find_pattern
from fastops.cpu.target import LINE_BYTES, VECTOR_BYTES
from fastops.cpu.tiles import Cut, Walk, even_block, walk
from fastops.cpu.variants import WIDTHS, item_class
from fastops.plan.strided_slice import CopyPlan
from fastops.plan.window import Axis, size, span, with_row_axis

TILE_BYTES = 32 << 10
AHEAD_BYTES = 4096
# Where the source is read across its rows, a tile's lines must all stay in the L1 cache.
CROSSWISE_BYTES = 8 << 10
# For less, moving items one by one is over before a vector kernel has been set up.
VECTOR_KERNEL_BYTES = 2048
TRANSPOSE_SCRATCH = 40 << 10
TRANSPOSE_ROW_BYTES = 256


class Items(NamedTuple):
    walk: Walk
    offset: int
    column: Axis
    row: Axis
    plane: Axis


class Shuffle(NamedTuple):
    walk: Walk
    offset: int
    row: Axis
    period: int
    chunk: int
    advance: int
    ahead: int
    safe_start: int  # chunks that start in this range can be loaded as whole vectors
    safe_length: int
    starts: Table
    lanes: Table
    owners: Table
    offsets: Table


class Transpose(NamedTuple):
    walk: Walk
    offset: int
    column: Axis
    row: Axis
    plane: Axis
    limit: int
    stage: int
    stages: int
    staged_pitch: int
    ahead: int


Choice = tuple[int, Items | Shuffle | Transpose]


def prepare(plan: CopyPlan) -> Launch:
    nbytes = plan.results[0].nbytes
    if not nbytes:
        return nothing
    choice = None
    if nbytes >= VECTOR_KERNEL_BYTES and plan.window and plan.window[-1].target == plan.item:
        choice = _shuffle(plan) or _transpose(plan)
    kernel, arguments = choice or _items(plan)
    low, high = span(plan.window, plan.item)
    read = min(high - low, size(plan.window) * (plan.item + LINE_BYTES))
    return bind(kernel, arguments, arguments.walk.tiles, nbytes + max(read, nbytes))


def _items(plan: CopyPlan) -> Choice:
    window, crosswise = with_row_axis(plan.window)
    plane, row, column = window[-3:]
    piece = even_block(plan.item, TILE_BYTES)
    items = max(TILE_BYTES // piece, 1)
    columns = even_block(column.extent, max(64, items // row.extent // 4) if crosswise else items)
    rows = even_block(row.extent, items // columns)
    planes = even_block(plane.extent, items // (columns * rows))
    cuts = Cut(-1, piece), Cut(-2, columns), Cut(-3, rows), Cut(-4, planes)
    tiles = walk((*window, Axis(plan.item, 1, 1)), cuts)
    kernel = library.address("strided_slice.items", *item_class(plan.item))
    return kernel, Items(tiles, plan.offset, column, row, plane)


def _ahead(row: Axis, run: Axis, crosswise: bool) -> int:
    """From a source address to one that will be read soon: along a long row, else in a later one."""
    row_bytes = run.extent * abs(run.source) or 1
    if crosswise or row.extent == 1 or row_bytes > 4 * AHEAD_BYTES:
        return (CROSSWISE_BYTES if crosswise else AHEAD_BYTES) * (1 if run.source > 0 else -1)
    return -(-AHEAD_BYTES // row_bytes) * row.source


def _shuffle(plan: CopyPlan) -> Choice | None:
    pattern = find_pattern(plan.window, plan.item)
    if pattern is None:
        return None
    window, crosswise = with_row_axis(pattern.window)
    row, run = window[-2:]
    budget = CROSSWISE_BYTES // abs(run.source) if crosswise else TILE_BYTES // run.target
    periods = even_block(run.extent, budget, pattern.chunk // run.target)
    rows = even_block(row.extent, TILE_BYTES // (periods * run.target))
    low, high = span(plan.window, plan.item)
    safe_start = low - pattern.reach[0]
    arguments = Shuffle(
        walk(window, [Cut(-1, periods), Cut(-2, rows)]),
        plan.offset,
        row,
        period=run.target,
        chunk=pattern.chunk,
        advance=pattern.chunk // run.target * run.source,
        ahead=_ahead(row, run, crosswise),
        safe_start=safe_start,
        safe_length=max(high - pattern.reach[1] - safe_start + 1, 0),
        starts=np.resize(pattern.starts, 4),
        lanes=pattern.lanes,
        owners=pattern.owners,
        offsets=pattern.offsets,
    )
    return library.address("strided_slice.shuffle", len(pattern.starts)), arguments


def _transpose(plan: CopyPlan) -> Choice | None:
    width = plan.item
    window, crosswise = with_row_axis(plan.window)
    plane, row, column = window[-3:]
    lanes = VECTOR_BYTES // width
    if not crosswise or width not in WIDTHS or row.extent * column.extent * width < 256:
        return None
    rows = even_block(row.extent, TRANSPOSE_ROW_BYTES // width, 16 // width)
    pitch = rows * width + 16
    columns = even_block(column.extent, min(TRANSPOSE_SCRATCH // pitch, 2048 // width), lanes)
    planes = even_block(plane.extent, TILE_BYTES // (columns * rows * width))
    arguments = Transpose(
        walk(window, [Cut(-1, columns), Cut(-2, rows), Cut(-3, planes)]),
        plan.offset,
        column,
        row,
        plane,
        limit=span(plan.window, width)[1],
        stage=library.address("staging.stage", width),
        # Rows that lie far apart evict each other from the cache, so each is read whole, once.
        stages=row.source != width or not 0 <= column.source <= TRANSPOSE_ROW_BYTES,
        staged_pitch=pitch,
        ahead=16 * column.source,
    )
    return library.address("strided_slice.transpose", width), arguments
