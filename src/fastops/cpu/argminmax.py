"""Chooses a traversal for argmin and argmax, and splits long reductions among threads."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastops import threads
from fastops.cpu import library
from fastops.cpu.launch import PARALLEL_WORK, Launch, Table, bind, nothing
from fastops.cpu.staging import BYTES_PER_CYCLE, needs_staging, read_cost
from fastops.cpu.target import LINE_BYTES, VECTOR_BYTES
from fastops.cpu.tiles import WHOLE, Cut, Walk, walk
from fastops.plan.argminmax import ArgMinMaxPlan
from fastops.plan.ordering import Ordering
from fastops.plan.window import Axis, Window, even_block, padded, size, span

MAX_WINNERS = 2048  # results in a tile
COLUMN_BYTES = 4096  # the width of a tile of columns: a page, which memory streams well
SHORT_ROW = 256  # elements that a transposed row may span: a one-byte lane can count them
STAGED_BYTES = 8192
TILE_BYTES = 64 << 10
TILES_PER_THREAD = 4  # with fewer, a reduction is split into parts

_NO_PARTIALS = np.empty(0, np.int64)


class Output(NamedTuple):
    """Comes first in an argument block, so that the block's address is also the output's."""

    finish: int
    partial: int  # winners go to the partials, to be merged later
    results: int
    lane: Axis  # the kept axis along which a tile's results lie
    x_offset: int
    result_offset: int
    width: int
    returns_values: int
    by_index: Walk
    index_stride: int
    index_width: int
    index_swapped: int
    skips_nan: int
    nan_key: int
    fills: int
    fill: int


class Search(NamedTuple):
    output: Output
    ordering: Ordering
    tie: int
    from_end: int  # whether the end of the run that is higher in memory wins ties
    kept: Walk
    reduced: Walk  # its tiles are segments of `run`
    run: Axis
    x_offset: int
    index_offset: int
    limit: int  # the offset after x's last byte
    parts: int
    part_segments: int
    stage: int
    stages: int
    lane_stride: int  # this and what follows is for columns
    step_rows: int
    fold: int
    fold_indices: Table  # what each of a result's lanes adds to the index
    ahead: int  # steps


class Merge(NamedTuple):
    output: Output
    kept: Walk
    parts: int
    tie: int


class Traversal(NamedTuple):
    kernel: str
    cost: float  # rough cycles for each element
    lanes: Cut  # of the kept window
    segments: Cut  # of the reduced window, less the axes that are folded
    stages: bool
    lane_stride: int = 0
    step_rows: int = 1
    folded: Window = ()  # the densest reduced axes, if they are searched as lanes


def _candidates(window: Window) -> set[int]:
    """The axes worth running along: the densest and the longest."""
    return {len(window) - 1, _longest(window)}


def _longest(window: Window) -> int:
    return max(range(len(window)), key=lambda i: window[i].extent)


def _long_rows(order: Ordering, kept: Window, reduced: Window, axis: int) -> Traversal:
    run, width = reduced[axis], order.width
    stages = needs_staging(run, order)
    cost = read_cost(run, order) + (30 + 10 * (len(reduced) > 1)) / run.extent
    segment = even_block(run.extent, (STAGED_BYTES if stages else TILE_BYTES) // width, 64)
    lane = max(_candidates(kept), key=lambda i: min(kept[i].extent, 16))
    # Rows that share cache lines go in one tile, so that memory is read once.
    shared = kept[lane].source < run.source
    rows = LINE_BYTES // width if shared else TILE_BYTES // (size(reduced) * width)
    lanes = Cut(lane, even_block(kept[lane].extent, min(rows, MAX_WINNERS)))
    return Traversal("argminmax_rows.long_rows", cost, lanes, Cut(axis, segment), stages)


def _short_rows(order: Ordering, kept: Window, reduced: Window, axis: int) -> Traversal | None:
    lane, (run, *others), width = kept[axis], reduced, order.width
    row_bytes = (run.extent - 1) * run.source + width
    if others or run.source % width or max(row_bytes // width, run.extent) > SHORT_ROW:
        return None
    rows = even_block(lane.extent, min(TILE_BYTES // max(lane.source, 1), MAX_WINNERS // 4), 64)
    filled = lane.extent / max(lane.extent, VECTOR_BYTES // width)
    cost = (
        -(-row_bytes // 16) * 1.2 / filled + 60 / lane.extent
    ) / run.extent + 1.5 * order.swapped
    return Traversal(
        "argminmax_rows.short_rows", cost, Cut(axis, rows), Cut(0, WHOLE), order.swapped
    )


def _columns(
    order: Ordering, lanes: Cut, across: Axis, reduced: Window, folded: Window = ()
) -> Traversal:
    """Vectors run along `across`, which is a kept axis or stands for the folded ones."""
    width, axis = order.width, _longest(reduced)
    run, stages = reduced[axis], needs_staging(across, order)
    step_rows = 1
    if run.source == across.extent * across.source:
        # Folded lanes are merged one by one, which must stay a small part of the work.
        step_rows = max(min(1024 // (across.extent * width), run.extent * width // 256), 1)
    row_bytes = min(across.extent * step_rows * width, COLUMN_BYTES)
    steps = min(256**width, max(4 * TILE_BYTES // row_bytes, 64))  # a lane counts its own steps
    segments = Cut(axis, even_block(run.extent, steps * step_rows, step_rows))
    cost = read_cost(across, order) + (6 + 100 / run.extent) / (across.extent * step_rows)
    cost += 0.5 / run.extent + 4 * bool(folded) / size(reduced)
    return Traversal(
        "argminmax_columns.columns", cost, lanes, segments, stages, across.source, step_rows, folded
    )


def _traversals(order: Ordering, kept: Window, reduced: Window) -> Iterator[Traversal | None]:
    most_lanes = min(COLUMN_BYTES // order.width, MAX_WINNERS)
    for axis in _candidates(reduced):
        yield _long_rows(order, kept, reduced, axis)
    for axis in _candidates(kept):
        yield _columns(
            order, Cut(axis, even_block(kept[axis].extent, most_lanes, 64)), kept[axis], reduced
        )
        yield _short_rows(order, kept, reduced, axis)
    for split in range(len(reduced) - 1, 0, -1):
        across = Axis(size(reduced[split:]), reduced[-1].source, 0)
        if across.extent > most_lanes:
            break
        yield _columns(order, Cut(-1, 1), across, reduced[:split], reduced[split:])
        if reduced[split - 1].source != across.extent * across.source:
            break


def _fold_indices(run: Axis, chosen: Traversal) -> Table:
    indices = np.arange(chosen.step_rows) * run.target
    for axis in chosen.folded:
        indices = np.add.outer(indices, np.arange(axis.extent) * axis.target)
    return indices


def _output(plan: ArgMinMaxPlan, lane: Axis) -> Output:
    return Output(
        finish=library.address("winners.finish"),
        partial=False,
        results=size(plan.kept),
        lane=lane,
        x_offset=plan.x_offset,
        result_offset=plan.result_offset,
        width=plan.ordering.width,
        returns_values=plan.returns_values,
        by_index=walk(plan.by_index),
        index_stride=padded(plan.by_index, 1)[-1].source,
        index_width=plan.index_dtype.itemsize,
        index_swapped=not plan.index_dtype.isnative,
        skips_nan=plan.skips_nan,
        nan_key=plan.ordering.nan_key,
        fills=plan.fill is not None,
        fill=plan.fill or 0,
    )


def prepare(plan: ArgMinMaxPlan) -> Launch:
    results, order = size(plan.kept), plan.ordering
    if not results:
        return nothing
    kept, reduced = padded(plan.kept, 1), padded(plan.reduced, 1)
    chosen = min(filter(None, _traversals(order, kept, reduced)), key=lambda option: option.cost)
    walked = reduced[: len(reduced) - len(chosen.folded)]
    tiles, segments = walk(kept, [chosen.lanes]), walk(walked, [chosen.segments])
    run = walked[chosen.segments.axis]
    lane = kept[chosen.lanes.axis]

    work = results * (int(size(reduced) * max(order.width, BYTES_PER_CYCLE * chosen.cost)) + 8)
    wanted = TILES_PER_THREAD * threads.get_num_threads() if work >= PARALLEL_WORK else 1
    part_segments = even_block(segments.tiles, segments.tiles // -(-wanted // tiles.tiles))
    parts = -(-segments.tiles // part_segments)

    output, x_offset = _output(plan, lane), plan.x_offset + plan.reduced_offset
    fold = chosen.step_rows * size(chosen.folded)
    arguments = Search(
        output._replace(partial=parts > 1),
        order,
        plan.tie,
        plan.prefers_end(run),
        tiles,
        segments,
        run=run,
        x_offset=x_offset,
        index_offset=plan.index_offset,
        limit=x_offset + span(kept + reduced, order.width)[1],
        parts=parts,
        part_segments=part_segments,
        stage=library.address("staging.stage", order.width),
        stages=chosen.stages,
        lane_stride=chosen.lane_stride,
        step_rows=chosen.step_rows,
        fold=fold,
        fold_indices=_fold_indices(run, chosen),
        ahead=max(COLUMN_BYTES // (min(chosen.lanes.block, lane.extent) * fold * order.width), 4),
    )
    kernel = library.address(chosen.kernel, order.width, order.floating)
    search = bind(kernel, arguments, tiles.tiles * parts, work)
    if parts == 1:
        return partial(search, _NO_PARTIALS)

    merging = Merge(output, tiles, parts, plan.tie)
    merge = bind(library.address("winners.merge"), merging, tiles.tiles, 32 * parts * results)

    def search_and_merge(*arrays: Any) -> int:
        partials = np.empty((parts, 2, results), np.int64)
        search(partials, *arrays)
        return merge(partials, *arrays)

    return search_and_merge
