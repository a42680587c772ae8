"""How each search kernel divides a window among work-items, and a long reduction into parts."""

from typing import NamedTuple

from fastops.cl.runtime.arguments import alignment, ceil_power, floor_power
from fastops.cl.runtime.device import Device
from fastops.plan.argminmax import ArgMinMaxPlan
from fastops.plan.window import (
    Window,
    even_block,
    size,
)

LOADS_PER_ITEM = 128  # at least, before a reduction is split further
UNSPLIT_LOADS = 128  # so few are not worth joining parts for
PART_BYTES = 64  # at least, of a column
TILE_BYTES, SECTOR_BYTES = 256, 32  # that a group reads of a row of columns: at most, and in steps
MAX_STEPS = 2**16  # a running best counts its steps in 16 bits


class Traversal(NamedTuple):
    run: int  # an axis of the reduced window
    items: int
    lanes: int = 1
    parts: int = 1
    team: int = 1
    segments: int = 1
    block: int = 0
    tiles: int = 1
    shares: int = 1


def _one_wave(device: Device) -> int:
    """Work-items that surely all run at once. A split any finer would end in a half-empty wave."""
    return device.busy_items // 2


def rows(
    plan: ArgMinMaxPlan, device: Device, reduced: Window, axis: int, bytewise: bool
) -> Traversal:
    run, width, results = reduced[axis], plan.ordering.width, size(plan.kept)
    lanes = 16 // width if run.source == width and not bytewise else 1
    loads, runs = -(-run.extent // lanes), size(reduced) // run.extent
    # Few results need large teams to fill the device; a team is never too small to coalesce.
    loads_per_item = max(min(LOADS_PER_ITEM, results * runs * loads // _one_wave(device)), 4)
    team = min(floor_power(max(loads // loads_per_item, min(loads // 2, 8))), device.group)
    wanted = max(_one_wave(device) // (results * team), 1)
    if team < device.group and runs * -(-loads // team) <= UNSPLIT_LOADS:
        wanted = 1
    segments = max(min(-(-wanted // runs), loads // (team * loads_per_item)), 1)
    block = -(-loads // (segments * team)) * team * lanes
    segments = -(-run.extent // block)
    parts = max(min(wanted, runs * segments, runs * loads // (team * loads_per_item)), 1)
    shares = -(-parts * team // device.group)
    parts = shares * min(ceil_power(parts), device.group // team)
    items = results * parts * team
    return Traversal(axis, items, lanes, parts, team, segments, block, results, shares)


def columns(
    plan: ArgMinMaxPlan, device: Device, reduced: Window, axis: int, aligned: int
) -> Traversal:
    lane, run, width = plan.kept[-1], reduced[axis], plan.ordering.width
    lanes = min(4, 16 // width)
    strides = (other.source for other in plan.kept[:-1] + reduced)
    in_vectors = lane.source == width and alignment(aligned, *strides) >= lanes * width
    if not in_vectors or lane.extent % lanes or lanes > device.group:
        lanes = 1
    team = size(plan.kept) // lanes
    # Narrow loads need more work-items to keep as many bytes in flight.
    items = device.busy_items if lanes * width < 4 else _one_wave(device)
    wanted = min(items // team, size(reduced) * width // PART_BYTES)
    if (wanted <= 1 or size(reduced) <= UNSPLIT_LOADS) and run.extent <= MAX_STEPS:
        return Traversal(axis, team, lanes, block=1)
    row = lane.extent // lanes
    widest = max(min(TILE_BYTES // width, device.group // 2) // lanes, 1)
    abreast = min(even_block(row, widest, SECTOR_BYTES // (lanes * width)), row, widest)
    # Few parts all fit in one group, whose tile then has at most one result for each work-item.
    abreast = min(max(abreast, device.group // ceil_power(max(wanted, lanes))), team)
    tiles, depth = -(-team // abreast), device.group // abreast
    wanted = depth * max(min(round(wanted / depth), items // device.group // tiles), 1)
    block = max(min(wanted, size(reduced) // run.extent), 1)
    segments = max(min(wanted // block, run.extent), -(-run.extent // MAX_STEPS))
    parts = segments * block
    shares = -(-parts // depth)
    items = tiles * shares * device.group
    return Traversal(axis, items, lanes, parts, abreast, segments, block, tiles, shares)


def short_rows(plan: ArgMinMaxPlan, device: Device) -> Traversal:
    lane = plan.kept[-1]
    block = min(device.local_bytes // lane.source - 1, 8 * device.group)
    block -= block % device.group if block > device.group else 0
    segments = -(-lane.extent // block)
    items = size(plan.kept[:-1]) * segments * device.group
    return Traversal(0, items, segments=segments, block=block)
