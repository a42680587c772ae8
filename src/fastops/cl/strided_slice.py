"""Chooses a traversal for strided_slice and copy."""

import math
from functools import cache, partial
from typing import Any, NamedTuple

from fastops.cl.chain import Chain
from fastops.cl.device import Device
from fastops.cl.program import (
    Dimension,
    Divisor,
    Launch,
    alignment,
    bind,
    ceil_power,
    dimensions,
    divisor,
    fitted,
    nothing,
)
from fastops.plan.strided_slice import CopyPlan
from fastops.plan.window import Axis, Window, collapse, reach, size, span, with_row_axis

FILES = ("strided_slice",)
# Shorter axes and smaller planes gain nothing from tiles: the cache serves their reads as well.
MIN_ROW_BYTES = 6
MIN_COLUMN_BYTES = 12
MIN_PLANE_BYTES = 4096
# A short last axis, such as a pixel's channels, moves as one cell of a tile. That takes more
# instructions, so it pays only in planes of at least this many rows and columns.
MAX_PIXEL_BYTES = 16
MIN_PIXEL_ROWS, MIN_PIXEL_COLUMNS = 8, 512
TILE_SIDE = 64
TILE_UNITS = TILE_SIDE**2
TILE_BATCH = 16
UNITS_PER_WORD = 4
LOADS_PER_ITEM = 32
# The driver's own copy is slower to start, but up to a tenth faster between aligned ends.
DRIVER_COPY_BYTES = 64 << 20


class Gather(NamedTuple):
    window: tuple[Dimension, ...]
    offset: int
    lowest: int  # the least offset in the window
    units: int
    hop: Divisor  # words between those that one work-item writes
    source_hop: int
    period: Divisor  # units after which the hopping axis starts again


class Transpose(NamedTuple):
    planes: tuple[Dimension, ...]
    across: tuple[Dimension, ...]  # the result's last axes, whose positions are the columns
    columns: int
    offset: int
    row: Axis
    channel_step: int
    row_tiles: Divisor
    column_tiles: Divisor


class Scatter(NamedTuple):
    window: tuple[Dimension, ...]
    offset: int
    units: int


def prepare(plan: CopyPlan, device: Device, offsets: tuple[int, ...]) -> Launch:
    nbytes = plan.results[0].nbytes
    if not nbytes:
        return nothing
    aligned = alignment(offsets[0] + plan.offset, offsets[1]) >= 8
    if plan.window or not aligned or nbytes < DRIVER_COPY_BYTES:
        return _by_kernel(plan, device, offsets)
    kernel = cache(partial(fitted, _by_kernel, plan, device, offsets))

    def launch(chain: Chain, x: Any, result: Any) -> None:
        if chain.has_svm:
            kernel()(chain, x, result)
        else:
            chain.copy(x, plan.offset, result, nbytes)

    return launch


def _by_kernel(plan: CopyPlan, device: Device, offsets: tuple[int, ...]) -> Launch:
    strides = [stride for axis in plan.window for stride in axis[1:]]
    unit = alignment(plan.item, offsets[0] + plan.offset, offsets[1], device.skew, *strides)
    window = collapse([*plan.window, Axis(plan.item // unit, unit, unit)]) or (Axis(1, unit, unit),)
    farthest = reach(window, unit)
    contiguous = all(axis.target == unit * size(window[i + 1 :]) for i, axis in enumerate(window))
    if not contiguous or offsets[1]:
        arguments = Scatter(dimensions(window), plan.offset, size(window))
        return bind(device, FILES, "scatter", {"UNIT": unit}, arguments, size(window), farthest)

    return _transpose(plan, device, window, unit, farthest) or _gather(
        plan, device, window, unit, farthest
    )


def _transpose(
    plan: CopyPlan, device: Device, window: Window, unit: int, farthest: int
) -> Launch | None:
    """None if the source is not read across its rows, or if tiles would not pay."""
    (*planes, row, last), crosswise = with_row_axis(window)
    pixel = Axis(1, unit, unit)
    if not crosswise and last.extent * max(abs(last.source), unit) < MAX_PIXEL_BYTES:
        pixel = last
        (*planes, row, last), crosswise = with_row_axis(window[:-1])
    item = pixel.extent * unit
    across: Window = (last,)
    while size(across) < TILE_SIDE and planes and planes[-1].target == size(across) * item:
        across = (planes.pop(), *across)
    rows, columns = _tile(row.extent, size(across), item, device)
    if not (
        crosswise
        and row.extent * item >= MIN_ROW_BYTES
        and size(across) * item >= MIN_COLUMN_BYTES
        and row.extent * row.target >= MIN_PLANE_BYTES
        and rows * columns >= device.group
        and (item == unit or (row.extent >= MIN_PIXEL_ROWS and last.extent >= MIN_PIXEL_COLUMNS))
    ):
        return None
    tiles = -(-row.extent // rows), -(-size(across) // columns)
    arguments = Transpose(
        dimensions(collapse(planes)),
        dimensions(across),
        size(across),
        plan.offset,
        row,
        pixel.source,
        *map(divisor, tiles),
    )
    items = size(tuple(planes)) * math.prod(tiles) * device.group
    batch = min(rows * columns // device.group, TILE_BATCH)
    macros = {
        "UNIT": unit,
        "ROWS": rows,
        "COLUMNS": columns,
        "CHANNELS": pixel.extent,
        "BATCH": batch,
    }
    return bind(device, FILES, "transpose", macros, arguments, items, farthest)


def _tile(rows: int, columns: int, item: int, device: Device) -> tuple[int, int]:
    """As square as these extents allow, and no larger than they need."""
    rows, columns = (ceil_power(min(extent, TILE_UNITS)) for extent in (rows, columns))
    while (
        rows * columns > TILE_UNITS or columns * (rows * item + max(item, 4)) > device.local_bytes
    ):
        rows, columns = (rows // 2, columns) if rows > columns else (rows, columns // 2)
    return rows, columns


def _gather(plan: CopyPlan, device: Device, window: Window, unit: int, farthest: int) -> Launch:
    word = min(UNITS_PER_WORD * unit, 16)
    count, repeats = word // unit, LOADS_PER_ITEM // 4 if word < 16 else 4

    def steps_per_hop(axis: Axis) -> int:
        """A hop is a whole number of words, and wide enough for a group's stores to coalesce."""
        whole = word // math.gcd(axis.target, word)
        aligned = 128 // math.gcd(axis.target, 128)
        multiple = aligned if axis.extent >= 64 * repeats * aligned else whole
        return -(-max(device.group * word // axis.target, 1) // multiple) * multiple

    # The innermost axis that seldom ends within a work-item's hops, or else the best there is.
    axis = max(reversed(window), key=lambda a: min(a.extent / steps_per_hop(a), 16 * repeats))
    steps, units = steps_per_hop(axis), size(window)
    hop = steps * axis.target // word
    period = divisor(axis.extent * axis.target // unit)
    arguments = Gather(
        dimensions(window),
        plan.offset,
        span(window, unit)[0],
        units,
        divisor(hop),
        steps * axis.source,
        period,
    )
    items = -(-units // (hop * count * repeats)) * hop
    macros = {"UNIT": unit, "WORD": word, "REPEATS": repeats}
    return bind(
        device, FILES, "gather", macros, arguments, items, farthest + 2 * hop * word * repeats
    )
