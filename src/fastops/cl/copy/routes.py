"""The routes of copy and strided_slice. Data moves in units of up to 16 bytes."""

import math
from typing import NamedTuple, cast

from fastops.cl.runtime.arguments import (
    Dimension,
    Divisor,
    alignment,
    ceil_power,
    dimensions,
    divisor,
)
from fastops.cl.runtime.device import Device
from fastops.cl.runtime.launch import Launch, Offsets, bind
from fastops.plan.copy import CopyPlan
from fastops.plan.routes import Route, always, general, pays_if
from fastops.plan.window import Axis, Window, collapse, reach, size, span, with_row_axis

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


class Words(NamedTuple):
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


class Tiling(NamedTuple):
    planes: Window
    row: Axis
    across: Window
    pixel: Axis
    rows: int  # of a tile
    columns: int


def _in_units(plan: CopyPlan, device: Device, offsets: Offsets) -> tuple[Window, int]:
    strides = [stride for axis in plan.window for stride in axis[1:]]
    starts = offsets["x"] + plan.offset, offsets["result"], device.skew
    unit = alignment(plan.item, *starts, *strides)
    window = collapse([*plan.window, Axis(plan.item // unit, unit, unit)])
    return window or (Axis(1, unit, unit),), unit


def _scatter(plan: CopyPlan, device: Device, offsets: Offsets) -> Launch:
    window, unit = _in_units(plan, device, offsets)
    arguments = Scatter(dimensions(window), plan.offset, size(window))
    return bind(
        device, "copy/scatter", {"UNIT": unit}, arguments, size(window), reach(window, unit)
    )


def _writes_vectors(plan: CopyPlan, device: Device, offsets: Offsets) -> bool:
    """Whether the result is contiguous and aligned."""
    window = plan.window
    return not offsets["result"] and all(
        axis.target == plan.item * size(window[i + 1 :]) for i, axis in enumerate(window)
    )


def _tiling(window: Window, unit: int, device: Device) -> Tiling | None:
    """None unless the source is read across its rows, in tiles that a group can share."""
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
    if not crosswise or rows * columns < device.group:
        return None
    return Tiling(tuple(planes), row, across, pixel, rows, columns)


def _tile(rows: int, columns: int, item: int, device: Device) -> tuple[int, int]:
    """As square as these extents allow, and no larger than they need."""
    rows, columns = (ceil_power(min(extent, TILE_UNITS)) for extent in (rows, columns))
    while (
        rows * columns > TILE_UNITS or columns * (rows * item + max(item, 4)) > device.local_bytes
    ):
        rows, columns = (rows // 2, columns) if rows > columns else (rows, columns // 2)
    return rows, columns


def _transposes(plan: CopyPlan, device: Device, offsets: Offsets) -> bool:
    return _writes_vectors(plan, device, offsets) and bool(
        _tiling(*_in_units(plan, device, offsets), device)
    )


def _tiles_pay(plan: CopyPlan, device: Device, offsets: Offsets) -> bool:
    window, unit = _in_units(plan, device, offsets)
    _, row, across, pixel, _, _ = cast(Tiling, _tiling(window, unit, device))
    item, many_pixels = pixel.extent * unit, across[-1].extent >= MIN_PIXEL_COLUMNS
    return (
        row.extent * item >= MIN_ROW_BYTES
        and size(across) * item >= MIN_COLUMN_BYTES
        and row.extent * row.target >= MIN_PLANE_BYTES
        and (item == unit or (row.extent >= MIN_PIXEL_ROWS and many_pixels))
    )


def _transpose(plan: CopyPlan, device: Device, offsets: Offsets) -> Launch:
    window, unit = _in_units(plan, device, offsets)
    planes, row, across, pixel, rows, columns = cast(Tiling, _tiling(window, unit, device))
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
    items = size(planes) * math.prod(tiles) * device.group
    batch = min(rows * columns // device.group, TILE_BATCH)
    macros = {
        "UNIT": unit,
        "ROWS": rows,
        "COLUMNS": columns,
        "CHANNELS": pixel.extent,
        "BATCH": batch,
    }
    return bind(device, "copy/transpose", macros, arguments, items, reach(window, unit))


def _words(plan: CopyPlan, device: Device, offsets: Offsets) -> Launch:
    window, unit = _in_units(plan, device, offsets)
    word = min(UNITS_PER_WORD * unit, 16)
    count, repeats = word // unit, LOADS_PER_ITEM // 4 if word < 16 else 4

    def steps_per_hop(axis: Axis) -> int:
        """A hop is a whole number of words, and wide enough for a group's stores to coalesce."""
        whole = word // math.gcd(axis.target, word)
        aligned = 128 // math.gcd(axis.target, 128)
        multiple = aligned if axis.extent >= 64 * repeats * aligned else whole
        return -(-max(device.group * word // axis.target, 1) // multiple) * multiple

    # The innermost axis that seldom ends within a work-item's hops, or else the best there is.
    hops = [(axis, steps_per_hop(axis)) for axis in reversed(window)]
    axis, steps = max(hops, key=lambda hop: min(hop[0].extent / hop[1], 16 * repeats))
    units = size(window)
    hop = steps * axis.target // word
    period = divisor(axis.extent * axis.target // unit)
    arguments = Words(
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
    farthest = reach(window, unit) + 2 * hop * word * repeats
    return bind(device, "copy/words", macros, arguments, items, farthest)


ROUTES = (
    Route("copy.transpose", _transposes, pays_if(_tiles_pay), _transpose),
    Route("copy.words", _writes_vectors, general, _words),
    Route("copy.scatter", always, general, _scatter),
)
