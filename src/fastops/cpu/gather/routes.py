"""The routes of take and of a table's lookup. All but the first are for some takes only."""

from typing import NamedTuple

from fastops.cpu.compiler.target import CACHED_BYTES, LINE_BYTES
from fastops.cpu.copy import routes as copy
from fastops.cpu.gather.loops import GATHER, Arrays, gather_cost, gather_job
from fastops.cpu.runtime.launch import Job, Launch, bind
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.elements import WIDTHS
from fastops.cpu.shared.resolver import BLOCK, RESOLVING, Resolver, resolver, type_name
from fastops.cpu.shared.tiles import Cut, Walk, walk
from fastops.plan import routes
from fastops.plan.base import UINT8, Result
from fastops.plan.copy import CopyPlan
from fastops.plan.gather import GatherPlan
from fastops.plan.indices import Indices
from fastops.plan.routes import Route, always
from fastops.plan.window import Axis, Window, even_block, padded, size

# Single elements need no separate passes to resolve their indices.
ELEMENT_WORK = 20  # an element takes about as long as moving this many bytes
AHEAD = 96  # elements that are on their way, to cover the latency of memory
UNFETCHED_BYTES = 4 << 20  # with up to this much source and indices, prefetching gains nothing
REUSES = 16  # where each line is read this often, only the current run has to be cached
MAX_RUNS = 8  # that share a block of resolved indices
DIRECT_TYPES = ["uint8", "int32", "int64"]  # the usual indices; others are widened first

ELEMENTS = Kernel(
    "gather.elements.elements", [(t, width) for t in DIRECT_TYPES for width in WIDTHS]
)


class Elements(NamedTuple):
    resolver: Resolver
    walk: Walk
    outer: Axis  # from one run to the next
    source_step: int
    first: int  # index
    result_offset: int
    in_place: int  # whether the indices can be used as they lie
    ahead: int


def _in_place(indices: Indices) -> bool:
    return (
        indices.contiguous and indices.dtype.isnative and type_name(indices.dtype) in DIRECT_TYPES
    )


def _is_take(plan: GatherPlan) -> bool:
    return not plan.gives_hits and plan.largest_bytes > 0


def _has_elements(plan: GatherPlan) -> bool:
    return _is_take(plan) and not plan.inner and plan.item in WIDTHS


def _elements_cost(plan: GatherPlan) -> float:
    """For many runs, few indices or ones to convert are better resolved once, as a gather does."""
    repeatable = plan.rows.indices.length > BLOCK and _in_place(plan.rows.indices)
    apart = all(abs(axis.source) > abs(plan.source_step) for axis in plan.outer)
    return gather_cost(plan) * (0.5 if apart and (not plan.outer or repeatable) else 2)


def _elements(plan: GatherPlan) -> Job:
    count = plan.rows.indices.length
    return _from_runs(plan, plan.outer, range(count), even_block(count, BLOCK, 64))


def _from_runs(plan: GatherPlan, runs: Window, positions: range, block: int) -> Job:
    """Takes the indices at these positions. What a block takes from one run lies together."""
    indices, outer, count = plan.rows.indices, padded(runs, 1), len(positions)
    in_place = _in_place(indices)
    kernel = ELEMENTS.address(type_name(indices.dtype) if in_place else "int64", plan.item)
    run_bytes = plan.rows.limit * min(abs(plan.source_step), LINE_BYTES)
    # The next block of indices reads the same runs, so they have to stay in the cache.
    together = even_block(outer[-1].extent, min(CACHED_BYTES // 8 // max(run_bytes, 1), MAX_RUNS))
    tiles = walk((*outer, Axis(count, 0, plan.target_step)), [Cut(-1, block), Cut(-2, together)])
    reused = count * LINE_BYTES > REUSES * run_bytes
    source_bytes = run_bytes if reused else run_bytes * size(runs)
    cached = source_bytes + indices.nbytes // 4 <= UNFETCHED_BYTES  # the indices are read in order
    place = positions.start, positions.start * plan.target_step
    arguments = Elements(
        resolver(plan.rows),
        tiles,
        outer[-1],
        plan.source_step,
        *place,
        in_place,
        0 if cached else AHEAD,
    )
    return Job(kernel, Arrays, arguments, tiles.tiles, size(runs) * count * ELEMENT_WORK)


# Row by row, each element of a column-major array would cost a cache miss. So its columns are taken
# one at a time, while each is in the cache, and each block of the result is then transposed.
BLOCK_BYTES = 128 << 10  # which stays in the cache between the two steps
RUN_BYTES = 256  # that a block takes from each column at least, so that it writes whole lines
MAX_COLUMNS = 2048  # so that a block's scratch stays within 512 kB
COLUMN_REUSES = 2  # a gather is as fast if it reads each line of a column fewer times

TRANSPOSES = Kernel("gather.columns.transposes")


class Transposes(NamedTuple):
    """The copy kernel's own arguments follow."""

    walk: Walk
    offset: int
    block_bytes: int
    copy: int
    tiles: int  # of one block


def _has_columns(plan: GatherPlan) -> bool:
    return _is_take(plan) and plan.item in WIDTHS and 1 < size(plan.inner) <= MAX_COLUMNS


def _columns_cost(plan: GatherPlan) -> float:
    step = abs(plan.source_step)
    column_bytes = plan.rows.limit * step
    column_major = step < LINE_BYTES and all(abs(a.source) >= column_bytes for a in plan.inner)
    uncached = column_bytes * size(plan.inner) > 2 * CACHED_BYTES
    reused = plan.rows.indices.length * LINE_BYTES >= COLUMN_REUSES * column_bytes
    return gather_cost(plan) * (0.4 if column_major and uncached and reused else 2)


def _copy_of(window: Window, item: int) -> CopyPlan:
    result = Result("result", (size(window), item), UINT8)
    return CopyPlan("take", ("x",), (result,), window, item, 0)


def _transposes(plan: GatherPlan, rows: range, block: int) -> Job:
    width, row_bytes, block_bytes = plan.item, plan.target_step, block * plan.target_step
    one = _copy_of(
        (Axis(block, width, row_bytes), Axis(size(plan.inner), block * width, width)), width
    )
    copying = routes.choose(copy.ROUTES, one).bind(one)
    blocks = walk((*plan.outer, Axis(len(rows) // block, 0, block_bytes)))
    own = Transposes(blocks, rows.start * row_bytes, block_bytes, copying.kernel, copying.tiles)
    work = 2 * blocks.tiles * block_bytes
    return Job(TRANSPOSES.address(), Arrays, own, blocks.tiles, work, inner=(copying.arguments,))


def _columns(plan: GatherPlan) -> Launch:
    count = plan.rows.indices.length
    most = min(max(BLOCK_BYTES // plan.target_step, RUN_BYTES // plan.item), BLOCK)
    even = count // -(-count // most)
    whole, jobs = count - count % even, []
    for rows, block in (range(whole), even), (range(whole, count), count - whole):
        if rows:
            columns = tuple(axis._replace(target=axis.target * block) for axis in plan.inner)
            jobs += [
                _from_runs(plan, plan.outer + columns, rows, block),
                _transposes(plan, rows, block),
            ]
    steps = [bind(job, plan.operands) for job in jobs]
    return lambda *arrays: next(filter(None, (step(*arrays) for step in steps)), DONE)


# A large strided subarray goes through a copy's vector kernel.
WIDE_ITEM_BYTES = 8  # these move as fast one by one, and a gather also prefetches them

SUBARRAYS = Kernel("gather.subarrays.subarrays")


class Subarrays(NamedTuple):
    """The copy kernel's own arguments follow."""

    resolver: Resolver
    source_step: int
    target_step: int
    copy: int
    tiles: int  # of one subarray


def _subarrays_cost(plan: GatherPlan) -> float:
    one = _copy_of(plan.outer + plan.inner, plan.item)
    apart = abs(plan.source_step) >= LINE_BYTES and plan.item < WIDE_ITEM_BYTES
    in_vectors = apart and routes.choose(copy.ROUTES, one).name != "copy.items"
    return gather_cost(plan) * (0.5 if in_vectors else 2)


def _subarrays(plan: GatherPlan) -> Job:
    one, count = _copy_of(plan.outer + plan.inner, plan.item), plan.rows.indices.length
    copying = routes.choose(copy.ROUTES, one).bind(one)
    steps = plan.source_step, plan.target_step
    own = Subarrays(resolver(plan.rows), *steps, copying.kernel, copying.tiles)
    tiles, work = count * copying.tiles, count * copying.work
    return Job(SUBARRAYS.address(), Arrays, own, tiles, work, inner=(copying.arguments,))


ROUTES = (
    Route("gather.rows", always, gather_cost, gather_job, (GATHER, *RESOLVING)),
    Route("gather.elements", _has_elements, _elements_cost, _elements, (ELEMENTS, *RESOLVING)),
    Route("gather.columns", _has_columns, _columns_cost, _columns, (TRANSPOSES,)),
    Route(
        "gather.subarrays",
        lambda plan: _is_take(plan) and bool(plan.inner),
        _subarrays_cost,
        _subarrays,
        (SUBARRAYS,),
    ),
)
