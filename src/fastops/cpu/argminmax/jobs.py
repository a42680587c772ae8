"""Describes a search to its kernels. Any of them may split a long reduction among threads."""

from typing import Any, NamedTuple

import numpy as np

from fastops.cpu.argminmax.traversals import COLUMN_BYTES, Lanes, Traversal
from fastops.cpu.runtime.blocks import Attached, as_words
from fastops.cpu.runtime.launch import PARALLEL_WORK, Job, Launch, bind
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.shared.elements import BYTES_PER_CYCLE, SCORE_FORMATS, STAGE
from fastops.cpu.shared.tiles import Walk, walk
from fastops.plan.argminmax import ArgMinMaxPlan
from fastops.plan.ordering import Ordering
from fastops.plan.window import Axis, Window, even_block, padded, size, span
from fastops.system import cores

TILES_PER_THREAD = 4  # with fewer, a reduction is split into parts
SPLIT_WORK = 3 * PARALLEL_WORK // 2  # merging the parts takes a launch of its own

FINISH, MERGE = Kernel("argminmax.winners.finish"), Kernel("argminmax.winners.merge")
DELIVER = Kernel("argminmax.lanes.deliver", SCORE_FORMATS)


class Arrays(NamedTuple):
    x: int
    where: int
    values: int
    indices: int
    partials: int  # the scores and indices of each part's winners


class Output(NamedTuple):
    """Comes first in an argument block, so that the block's address is also the output's."""

    finish: int
    partial: int  # winners go to the partials, to be merged later
    results: int
    lane: Axis  # the kept axis along which a tile's results lie
    x_offset: int
    result_offset: int
    width: int
    by_index: Walk
    index_stride: int
    index_width: int
    index_swapped: int
    skips_nan: int
    nan_score: int
    nobody: int  # the index that a masked search gives for no candidate
    blank: int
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
    fold_offsets: Attached  # for each, how far it is from the first, and what it adds to the index
    ahead: int  # steps
    deliver: int  # writes results straight from a tile's lanes, if it can
    counts_down: int  # whether a step's index falls as its number rises
    woven: Axis
    masking: Attached = b""


class Merge(NamedTuple):
    output: Output
    kept: Walk
    parts: int
    tie: int


def _fold_offsets(lanes: Lanes, run: Axis, folded: Window) -> list[tuple[int, int]]:
    folds = [(0, 0)]
    for extent, source, target in (lanes.step_rows, *run[1:]), *folded:
        step = source // lanes.stride
        folds = [(a + i * step, b + i * target) for a, b in folds for i in range(extent)]
    return folds


def _output(plan: ArgMinMaxPlan, lane: Axis, partial: bool = False) -> Output:
    return Output(
        finish=FINISH.address(),
        partial=partial,
        results=size(plan.kept),
        lane=lane,
        x_offset=plan.x_offset,
        result_offset=plan.result_offset,
        width=plan.ordering.width,
        by_index=walk(plan.by_index),
        index_stride=padded(plan.by_index, 1)[-1].source,
        index_width=plan.index_dtype.itemsize,
        index_swapped=not plan.index_dtype.isnative,
        skips_nan=plan.skips_nan,
        nan_score=plan.ordering.nan_score,
        nobody=(2**63 - 1) ^ plan.tie,
        blank=plan.mask.blank if plan.mask else 0,
        fills=plan.fill is not None,
        fill=plan.fill or 0,
    )


def search_job(plan: ArgMinMaxPlan, kernel: int, chosen: Traversal, inner: bool = False) -> Job:
    """An `inner` one has one part, and leaves its winners among the partials."""
    results, order = size(plan.kept), plan.ordering
    kept, reduced = padded(plan.kept, 1), padded(plan.reduced, 1)
    walked = reduced[: len(reduced) - len(chosen.folded)]
    tiled = padded(kept[: len(kept) - len(chosen.woven)], 1)
    tiles, segments = walk(tiled, [chosen.results]), walk(walked, [chosen.segments])
    run = walked[chosen.segments.axis]
    lane = tiled[chosen.results.axis]

    work = results * (int(size(reduced) * max(order.width, BYTES_PER_CYCLE * chosen.cost)) + 8)
    team = cores.limit() if work >= SPLIT_WORK and not inner else 1
    wanted = TILES_PER_THREAD * team if team > 1 else 1
    part_segments = even_block(segments.tiles, segments.tiles // -(-wanted // tiles.tiles))
    parts = -(-segments.tiles // part_segments)

    x_offset = plan.x_offset + plan.reduced_offset
    folds = _fold_offsets(chosen.lanes, run, chosen.folded)
    whole = chosen.in_lanes and len(reduced) == segments.tiles == len(folds) == 1
    in_order = lane.target == 1 and plan.index_dtype.isnative and not order.swapped
    delivers = whole and in_order and not inner
    arguments = Search(
        _output(plan, lane, inner or parts > 1),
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
        stage=STAGE.address(order.width),
        stages=chosen.stages,
        lanes=chosen.lanes,
        folds=len(folds),
        fold_offsets=as_words([word for fold in folds for word in fold]),
        ahead=max(COLUMN_BYTES // order.width // chosen.lanes.for_results(chosen.results.block), 4),
        deliver=DELIVER.address(order.width, order.floating) if delivers else 0,
        counts_down=run.target < 0,
        woven=padded(chosen.woven, 1)[0],
    )
    return Job(kernel, Arrays, arguments, tiles.tiles * parts, work)


def with_merge(plan: ArgMinMaxPlan, job: Job) -> Job | Launch:
    own, operands = job.arguments, ("partials", *plan.operands)
    parts, results = own.parts, own.output.results
    if parts == 1:
        return job
    merging = Merge(_output(plan, own.output.lane), own.kept, parts, plan.tie)
    search = bind(job, operands)
    merge = bind(
        Job(MERGE.address(), Arrays, merging, own.kept.tiles, 32 * parts * results), operands
    )

    def search_and_merge(*arrays: Any) -> int:
        partials = np.empty((parts, 2, results), np.int64)
        return search(partials, *arrays) or merge(partials, *arrays)

    return search_and_merge
