"""Chooses a traversal for argmin and argmax, and splits long reductions across the device."""

from typing import Any, NamedTuple

from fastops.cl.chain import Chain
from fastops.cl.device import PORTABLE, Device, Fence
from fastops.cl.keys import key_defines
from fastops.cl.program import (
    Dimension,
    Divisor,
    Launch,
    alignment,
    bind,
    ceil_power,
    dimensions,
    divisor,
    floor_power,
    nothing,
)
from fastops.errors import BackendError
from fastops.plan.argminmax import ArgMinMaxPlan
from fastops.plan.base import INT64
from fastops.plan.ordering import Ordering
from fastops.plan.window import Axis, Window, even_block, padded, reach, size

FILES = "keys", "winners", "running", "board", "argminmax"
ROWS, COLUMNS, SHORT_ROWS = range(3)

LOADS_PER_ITEM = 128  # at least, before a reduction is split further
UNSPLIT_LOADS = 128  # so few are not worth joining parts for
PART_BYTES = 64  # at least, of a column
TILE_BYTES, SECTOR_BYTES = 256, 32  # that a group reads of a row of columns: at most, and in steps
MAX_STEPS = 2**16  # a running best counts its steps in 16 bits
SHORT_ROW_BYTES = 256
TEAM_ELEMENTS = 32  # from here a team reads several short runs faster than one work-item does
LONG_ROW = 192  # elements that fill a team's longer batch
# Starting a row takes as long as reading this much. A scattered element costs up to a line.
ROW_SETUP_BYTES, LINE_BYTES = 512, 128
POST_BYTES = 16  # at most, of a winner on the board


class Search(NamedTuple):
    ordering: Ordering
    tie: int
    from_end: int  # whether the end of the run that is higher in memory wins ties
    kept: tuple[Dimension, ...]
    reduced: tuple[Dimension, ...]  # without the run
    by_index: tuple[Dimension, ...]
    run: Axis
    runs: int
    results: int
    x_offset: int
    result_offset: int
    reduced_offset: int
    index_offset: int
    returns_values: int
    index_width: int
    index_swapped: int
    writes_pairs: int
    skips_nan: int
    fills: int
    fill: int
    parts: Divisor
    team: Divisor  # work-items for a result and part; for columns, side by side in a part
    segments: Divisor  # of a run
    tiles: Divisor  # of results that share their groups
    depth: int  # parts of a tile in each group
    shares: int  # groups for each tile
    block: int  # elements in a segment; for short rows, rows in one; for columns, runs at once


class Traversal(NamedTuple):
    kind: int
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


def _batch(kind: int, steps: int, order: Ordering, lanes: int) -> int:
    """The loads that a work-item has in flight. A last batch repeats some."""
    if kind == ROWS and order.floating and order.width == 8 and lanes > 1 and steps >= LONG_ROW:
        return 8  # their keys take so long that shorter batches leave the memory idle
    if kind != COLUMNS:
        return 6 if kind == SHORT_ROWS else 4
    return min(steps, min((8, 7, 4), key=lambda batch: -steps % batch // (steps / 16 + 1)))


def _rows(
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
    return Traversal(ROWS, axis, items, lanes, parts, team, segments, block, results, shares)


def _columns(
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
        return Traversal(COLUMNS, axis, team, lanes, block=1)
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
    return Traversal(COLUMNS, axis, items, lanes, parts, abreast, segments, block, tiles, shares)


def _short_rows(plan: ArgMinMaxPlan, device: Device) -> Traversal:
    lane = plan.kept[-1]
    block = min(device.local_bytes // lane.source - 1, 8 * device.group)
    block -= block % device.group if block > device.group else 0
    segments = -(-lane.extent // block)
    items = size(plan.kept[:-1]) * segments * device.group
    return Traversal(SHORT_ROWS, 0, items, segments=segments, block=block)


def _choose(plan: ArgMinMaxPlan, device: Device, reduced: Window, aligned: int) -> Traversal:
    """`aligned` is the alignment of the first element, or 0 if elements are read bytewise."""
    densest, width = reduced[-1], plan.ordering.width
    longest = max(range(len(reduced)), key=lambda i: reduced[i].extent)
    row_bytes = (densest.extent - 1) * densest.source + width
    lane = padded(plan.kept, 1)[-1]
    if plan.kept and lane.source < densest.source:
        return _columns(plan, device, reduced, longest, aligned or 1)
    whole_vectors = densest.source == width and alignment(aligned, row_bytes, lane.source) == 16
    if densest.extent * width >= SHORT_ROW_BYTES or (whole_vectors and len(reduced) == 1):
        return _rows(plan, device, reduced, len(reduced) - 1, not aligned)
    packed = 0 < row_bytes <= lane.source <= min(2 * row_bytes + 32, device.local_bytes // 2)
    if len(reduced) == 1 and aligned and packed and lane.extent >= 64:
        return _short_rows(plan, device)
    alone = len(reduced) == 1 or size(reduced) < TEAM_ELEMENTS
    if alone and size(plan.kept) > reduced[longest].extent:
        return _columns(plan, device, reduced, longest, aligned or 1)
    scattered = densest.extent * min(reduced[longest].source, LINE_BYTES)
    axis = len(reduced) - 1 if scattered >= ROW_SETUP_BYTES else longest
    return _rows(plan, device, reduced, axis, not aligned)


def prepare(plan: ArgMinMaxPlan, device: Device, offsets: tuple[int, ...]) -> Launch:
    results, order = size(plan.kept), plan.ordering
    if not results:
        return nothing
    reduced, first = padded(plan.reduced, 1), offsets[0] + plan.x_offset + plan.reduced_offset
    strides = (axis.source for axis in plan.kept + reduced)
    aligned = alignment(first, device.skew)
    bytewise = order.swapped or alignment(aligned, *strides) < order.width
    chosen = _choose(plan, device, reduced, 0 if bytewise else aligned)
    run, others = reduced[chosen.run], reduced[: chosen.run] + reduced[chosen.run + 1 :]
    *outer, lane = padded(plan.kept, 1)
    even_targets = alignment(plan.result_offset, *(axis.target for axis in outer)) > 1
    arguments = Search(
        order,
        plan.tie,
        plan.prefers_end(run),
        kept=dimensions(plan.kept),
        reduced=dimensions(others),
        by_index=dimensions(plan.by_index),
        run=run,
        runs=size(others),
        results=results,
        x_offset=plan.x_offset,
        result_offset=plan.result_offset,
        reduced_offset=plan.reduced_offset,
        index_offset=plan.index_offset,
        returns_values=plan.returns_values,
        index_width=plan.index_dtype.itemsize,
        index_swapped=not plan.index_dtype.isnative,
        writes_pairs=plan.index_dtype == INT64 and lane.target == 1 and even_targets,
        skips_nan=plan.skips_nan,
        fills=plan.fill is not None,
        fill=plan.fill or 0,
        parts=divisor(chosen.parts),
        team=divisor(chosen.team),
        segments=divisor(chosen.segments),
        tiles=divisor(chosen.tiles),
        depth=device.group // chosen.team,
        shares=chosen.shares,
        block=chosen.block,
    )
    farthest = max(reach(plan.kept + reduced, order.width), results * size(reduced), 8 * results)
    kind, posts = chosen.kind, chosen.shares > 1
    fence = device.fence if posts else Fence.NONE
    macros = key_defines(device, order, chosen.lanes, bytewise) | {
        "TRAVERSAL": kind,
        "JOINS": kind == COLUMNS and chosen.parts > 1,
        "POSTS": posts,
        "FENCE": fence,
        "BATCH": _batch(kind, run.extent // chosen.segments, order, chosen.lanes),
        "ONE_RUN": kind != COLUMNS or not others,
        "STAGED_BYTES": device.local_bytes,
        "STEP_BYTES": (kind == SHORT_ROWS) * (-run.source if arguments.from_end else run.source),
    }
    language = device.language if fence is Fence.STANDARD else PORTABLE
    try:
        search = bind(device, FILES, "search", macros, arguments, chosen.items, farthest, language)
    except BackendError:
        if not fence:
            raise
        return prepare(plan, device._replace(fence=Fence.NONE), offsets)  # which needs only 1.2
    join = None
    if posts and not fence:
        join = bind(device, FILES, "join", macros, arguments, chosen.tiles * device.group, farthest)
    wide = chosen.team * chosen.lanes if kind == COLUMNS else 1
    board_bytes = chosen.tiles * 2 * chosen.shares * (4 + wide * POST_BYTES)  # as board.cl lays out

    def launch(chain: Chain, x: Any, *outputs: Any) -> None:
        values = outputs[0] if plan.returns_values else None
        indices, refused = outputs[-2:] if plan.refuses else (outputs[-1], None)
        board = chain.board(board_bytes) if fence else chain.scratch(board_bytes) if join else None
        search(chain, x, values, indices, board, refused)
        if join:
            join(chain, x, values, indices, board, refused)

    return launch
