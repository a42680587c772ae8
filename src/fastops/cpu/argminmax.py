"""Launches argmin and argmax, and splits long reductions among threads."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastops import threads
from fastops.cpu import library
from fastops.cpu.launch import PARALLEL_WORK, Launch, Table, bind, nothing
from fastops.cpu.staging import BYTES_PER_CYCLE
from fastops.cpu.tiles import Walk, walk
from fastops.cpu.traversals import COLUMN_BYTES, Lanes, choose
from fastops.plan.argminmax import ArgMinMaxPlan
from fastops.plan.ordering import Ordering
from fastops.plan.window import Axis, Window, even_block, padded, size, span

TILES_PER_THREAD = 4  # with fewer, a reduction is split into parts
SPLIT_WORK = 3 * PARALLEL_WORK // 2  # merging the parts takes a launch of its own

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
    lanes: Lanes  # this and what follows is for columns
    folds: int  # the lanes that count for a result
    fold_offsets: Table  # for each, how far it is from the first, and what it adds to the index
    ahead: int  # steps


class Merge(NamedTuple):
    output: Output
    kept: Walk
    parts: int
    tie: int


def _fold_offsets(lanes: Lanes, run: Axis, folded: Window) -> Table:
    offsets = np.zeros((1, 2), np.int64)
    for extent, source, target in run._replace(extent=lanes.step_rows), *folded:
        steps = np.arange(extent)[:, None] * (source // lanes.stride, target)
        offsets = (offsets[:, None] + steps).reshape(-1, 2)
    return offsets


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
    chosen = choose(order, kept, reduced)
    walked = reduced[: len(reduced) - len(chosen.folded)]
    tiles, segments = walk(kept, [chosen.results]), walk(walked, [chosen.segments])
    run = walked[chosen.segments.axis]
    lane = kept[chosen.results.axis]

    work = results * (int(size(reduced) * max(order.width, BYTES_PER_CYCLE * chosen.cost)) + 8)
    team = threads.get_num_threads() if work >= SPLIT_WORK else 1
    wanted = TILES_PER_THREAD * team if team > 1 else 1
    part_segments = even_block(segments.tiles, segments.tiles // -(-wanted // tiles.tiles))
    parts = -(-segments.tiles // part_segments)

    output, x_offset = _output(plan, lane), plan.x_offset + plan.reduced_offset
    fold_offsets = _fold_offsets(chosen.lanes, run, chosen.folded)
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
        lanes=chosen.lanes,
        folds=len(fold_offsets),
        fold_offsets=fold_offsets,
        ahead=max(COLUMN_BYTES // order.width // chosen.lanes.for_results(chosen.results.block), 4),
    )
    kernel = library.address(chosen.kernel, order.width, order.floating)
    search = bind(kernel, arguments, tiles.tiles * parts, work)
    if parts == 1:
        return partial(search, _NO_PARTIALS)

    merging = Merge(output, tiles, parts, plan.tie)
    merge = bind(library.address("winners.merge"), merging, tiles.tiles, 32 * parts * results)

    def search_and_merge(*arrays: Any) -> int:
        partials = np.empty((parts, 2, results), np.int64)
        return search(partials, *arrays) or merge(partials, *arrays)

    return search_and_merge
