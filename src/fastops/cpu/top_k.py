"""Launches top_k, and splits long rows among threads."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastops import threads
from fastops.cpu import library
from fastops.cpu.launch import PARALLEL_WORK, Launch, bind, nothing
from fastops.cpu.target import LINE_BYTES, VECTOR_BYTES
from fastops.cpu.tiles import Cut, Walk, even_block, walk
from fastops.plan.ordering import Ordering
from fastops.plan.top_k import TopKPlan
from fastops.plan.window import Axis, padded, size, span

MAX_BLOCK_BYTES = 8192
CACHED_BYTES = 1 << 20
TILE_BYTES = 64 << 10
# A part is at least this many times k long, so that the partial results stay small.
PART_PER_K = 128
# Neighbouring strided rows share cache lines, which a part of this many elements keeps cached.
STRIDED_PART = 4096
# The maxima of a longer part would no longer fit in a core's cache.
MAX_PART_BYTES = 16 << 20


class TopK(NamedTuple):
    ordering: Ordering
    k: int
    rows: Walk
    lane: Axis  # the axis along which a tile's rows lie
    run: Axis
    parts: int
    relabels: int
    block: int  # elements that share one vector of maxima
    fetched_bytes: int  # of a block, ahead of its second reading
    capacity: int  # of the list of candidates
    limit: int
    stage: int
    stages: int


def _launch(plan: TopKPlan) -> Launch:
    order, run, rows = plan.ordering, plan.run, padded(plan.rows, 1)
    length = -(-run.extent // plan.parts)
    # Larger blocks mean fewer maxima to rank, but more to read again around each of the best.
    vectors = min(max(math.isqrt(length // plan.k) // 2, 1), MAX_BLOCK_BYTES // VECTOR_BYTES)
    block = vectors * VECTOR_BYTES // order.width
    stages = run.source != order.width or order.swapped
    tiles = walk(
        rows, [Cut(-1, even_block(rows[-1].extent, TILE_BYTES // (length * order.width + 256)))]
    )
    arguments = TopK(
        order,
        plan.k,
        tiles,
        rows[-1],
        run,
        plan.parts,
        plan.relabels,
        block,
        fetched_bytes=block * order.width * (not stages and length * order.width > CACHED_BYTES),
        capacity=min(2 * plan.k + 1024, length) + block,
        limit=span((*rows, run), order.width)[1],
        stage=library.address("staging.stage", order.width),
        stages=stages,
    )
    kernel = library.address("top_k.top_k", order.width, order.floating)
    return bind(kernel, arguments, tiles.tiles * plan.parts, _work(plan))


def _work(plan: TopKPlan) -> int:
    return size(plan.rows) * (plan.run.extent * 2 * plan.ordering.width + 256 * plan.k + 1024)


def prepare(plan: TopKPlan) -> Launch:
    if not plan.results[0].nbytes:
        return nothing
    run = plan.run
    wanted = (
        2 * threads.get_num_threads() // size(plan.rows) if _work(plan) >= 4 * PARALLEL_WORK else 1
    )
    longest = (
        STRIDED_PART if abs(run.source) >= LINE_BYTES else MAX_PART_BYTES // plan.ordering.width
    )
    parts = min(max(wanted, -(-run.extent // longest)), run.extent // (PART_PER_K * plan.k))
    if parts < 2:
        return _launch(plan)
    first, second = plan.split(parts)
    of_parts, of_all = _launch(first), _launch(second)

    def launch(x: Any, labels: Any, *results: Any) -> int:
        partials = [np.empty(result.shape, result.dtype) for result in first.results]
        return of_parts(x, labels, *partials) and of_all(*partials, *results)

    return launch
