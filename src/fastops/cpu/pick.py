"""Launches a take of single elements from contiguous runs, which needs no separate passes."""

from typing import NamedTuple

from fastops.cpu import library
from fastops.cpu.indices import BLOCK
from fastops.cpu.launch import Launch, bind
from fastops.cpu.resolver import Resolver, blocks, resolver
from fastops.cpu.target import CACHED_BYTES, LINE_BYTES
from fastops.cpu.tiles import Walk
from fastops.cpu.variants import PICKED_TYPES, WIDTHS
from fastops.plan.indices import Indices
from fastops.plan.lookup import GatherPlan
from fastops.plan.window import Axis, even_block, padded, size

ELEMENT_WORK = 20  # an element takes about as long as streaming this many bytes
AHEAD = 96  # elements
UNFETCHED_BYTES = 4 << 20  # with up to this much source and indices, prefetching gains nothing
REUSES = 16  # where each line is read this often, only the current run has to be cached
MAX_RUNS = 8  # that share a block of resolved indices


class Pick(NamedTuple):
    resolver: Resolver
    walk: Walk
    outer: Axis  # from one run to the next
    in_place: int  # whether the indices can be used as they lie
    ahead: int


def _in_place(indices: Indices) -> bool:
    return indices.contiguous and indices.dtype.isnative and indices.dtype.name in PICKED_TYPES


def suits(plan: GatherPlan) -> bool:
    """For many runs, few indices or ones to convert are better resolved once, as a gather does."""
    indices = plan.rows.indices
    single = not plan.inner and plan.source_step == plan.item and plan.item in WIDTHS
    repeatable = size(plan.outer) > 0 and indices.length > BLOCK and _in_place(indices)
    return plan.refuses and single and (not plan.outer or repeatable)


def prepare(plan: GatherPlan) -> Launch:
    indices, outer = plan.rows.indices, padded(plan.outer, 1)
    in_place = _in_place(indices)
    kernel = library.address("pick.pick", indices.dtype.name if in_place else "int64", plan.item)
    run_bytes = plan.rows.limit * plan.item
    # The next block of indices reads the same runs, so they have to stay in the cache.
    runs = even_block(outer[-1].extent, min(CACHED_BYTES // 8 // max(run_bytes, 1), MAX_RUNS))
    tiles = blocks(indices.length, outer, runs)
    reused = indices.length * LINE_BYTES > REUSES * run_bytes
    source_bytes = run_bytes if reused else run_bytes * size(plan.outer)
    cached = source_bytes + indices.nbytes // 4 <= UNFETCHED_BYTES  # the indices are read in order
    arguments = Pick(resolver(plan.rows), tiles, outer[-1], in_place, 0 if cached else AHEAD)
    return bind(kernel, arguments, tiles.tiles, size(plan.outer) * indices.length * ELEMENT_WORK)
