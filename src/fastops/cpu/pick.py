"""Launches a take of single elements, which needs no separate passes."""

from typing import NamedTuple

from fastops.cpu import library
from fastops.cpu.indices import BLOCK
from fastops.cpu.launch import Launch, bind
from fastops.cpu.resolver import Resolver, resolver
from fastops.cpu.target import CACHED_BYTES, LINE_BYTES
from fastops.cpu.tiles import Cut, Walk, walk
from fastops.cpu.variants import PICKED_TYPES, WIDTHS
from fastops.plan.indices import Indices
from fastops.plan.lookup import GatherPlan
from fastops.plan.window import Axis, Window, even_block, padded, size

ELEMENT_WORK = 20  # an element takes about as long as streaming this many bytes
AHEAD = 96  # elements
UNFETCHED_BYTES = 4 << 20  # with up to this much source and indices, prefetching gains nothing
REUSES = 16  # where each line is read this often, only the current run has to be cached
MAX_RUNS = 8  # that share a block of resolved indices


class Pick(NamedTuple):
    resolver: Resolver
    walk: Walk
    outer: Axis  # from one run to the next
    source_step: int
    first: int  # index
    result_offset: int
    in_place: int  # whether the indices can be used as they lie
    ahead: int


def _in_place(indices: Indices) -> bool:
    return indices.contiguous and indices.dtype.isnative and indices.dtype.name in PICKED_TYPES


def suits(plan: GatherPlan) -> bool:
    """For many runs, few indices or ones to convert are better resolved once, as a gather does."""
    indices = plan.rows.indices
    single = not plan.inner and plan.item in WIDTHS
    repeatable = size(plan.outer) > 0 and indices.length > BLOCK and _in_place(indices)
    apart = all(abs(axis.source) > abs(plan.source_step) for axis in plan.outer)
    return plan.refuses and single and apart and (not plan.outer or repeatable)


def prepare(plan: GatherPlan) -> Launch:
    count = plan.rows.indices.length
    return from_runs(plan, plan.outer, range(count), even_block(count, BLOCK, 64))


def from_runs(plan: GatherPlan, runs: Window, positions: range, block: int) -> Launch:
    """Picks by the indices at these positions. What a block takes from one run lies together."""
    indices, outer, count = plan.rows.indices, padded(runs, 1), len(positions)
    in_place = _in_place(indices)
    kernel = library.address("pick.pick", indices.dtype.name if in_place else "int64", plan.item)
    run_bytes = plan.rows.limit * min(abs(plan.source_step), LINE_BYTES)
    # The next block of indices reads the same runs, so they have to stay in the cache.
    together = even_block(outer[-1].extent, min(CACHED_BYTES // 8 // max(run_bytes, 1), MAX_RUNS))
    tiles = walk((*outer, Axis(count, 0, plan.target_step)), [Cut(-1, block), Cut(-2, together)])
    reused = count * LINE_BYTES > REUSES * run_bytes
    source_bytes = run_bytes if reused else run_bytes * size(runs)
    cached = source_bytes + indices.nbytes // 4 <= UNFETCHED_BYTES  # the indices are read in order
    arguments = Pick(
        resolver(plan.rows),
        tiles,
        outer[-1],
        plan.source_step,
        positions.start,
        positions.start * plan.target_step,
        in_place,
        ahead=0 if cached else AHEAD,
    )
    return bind(kernel, arguments, tiles.tiles, size(runs) * count * ELEMENT_WORK)
