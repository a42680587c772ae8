"""The routes of take, and of a table's lookup, find and contains."""

import math
from dataclasses import replace
from typing import NamedTuple

from fastops.cpu.compiler.target import CACHED_BYTES, L1_BYTES, LINE_BYTES
from fastops.cpu.convert.routes import CONVERT
from fastops.cpu.copy import routes as copy
from fastops.cpu.gather.codes import (
    CODED,
    FLAGS,
    coded_cost,
    coded_job,
    flags_job,
    has_codes,
    has_flags,
    item_bytes,
)
from fastops.cpu.gather.loops import GATHER, ITEM_COST, Arrays, gather_cost, gather_job
from fastops.cpu.gather.stages import (
    CONVERTED,
    PLANES,
    converted_job,
    has_planes,
    planes_cost,
    planes_job,
)
from fastops.cpu.runtime.launch import Inner, Job, Launch, bind, inner
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.elements import WIDTHS
from fastops.cpu.shared.resolver import (
    BLOCK,
    PROBE_WORK,
    RESOLVING,
    Resolver,
    resolver,
    rows_ahead,
    type_name,
)
from fastops.cpu.shared.tiles import Cut, Walk, walk
from fastops.plan import routes
from fastops.plan.base import Result
from fastops.plan.copy import CopyPlan
from fastops.plan.gather import FindPlan, GatherPlan
from fastops.plan.indices import Indices
from fastops.plan.routes import Route, Routes, always, only_way
from fastops.plan.window import (
    Axis,
    Window,
    collapse,
    even_block,
    padded,
    size,
    span,
    with_row_axis,
)

# Single elements need no separate passes to resolve their indices.
ELEMENT_WORK = 20  # an element takes about as long as moving this many bytes
AHEAD = 96  # elements that are on their way, to cover the latency of memory
UNFETCHED_BYTES = 4 << 20  # with up to this much source and indices, prefetching gains nothing
REUSES = 16  # where each line is read this often, only the current run has to be cached
MAX_RUNS = 8  # that share a block of resolved indices
FEW_PICKS = 8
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
    own_indices: int = 0  # whether each run has its own, as in take_along_axis
    fetched: int = 0  # bytes of such a run that are prefetched


def _in_place(indices: Indices) -> bool:
    return (
        indices.contiguous and indices.dtype.isnative and type_name(indices.dtype) in DIRECT_TYPES
    )


def _is_take(plan: GatherPlan) -> bool:
    return plan.moves_rows and not plan.allows_misses and plan.largest_bytes > 0


def _has_elements(plan: GatherPlan) -> bool:
    if plan.inner or plan.item not in WIDTHS:
        return False
    along = plan.rows.along
    return (
        not (plan.allows_misses or padded(along.starts, 1)[-1].source) if along else _is_take(plan)
    )


def _fetched_bytes(run_bytes: int, picks: int) -> int:
    """Where most lines of a run are read, it streams in faster than its misses would bring it."""
    return run_bytes * (0 < run_bytes <= min(2 * picks * LINE_BYTES, L1_BYTES // 3))


def _elements_cost(plan: GatherPlan) -> float:
    """For many runs, few indices or ones to convert are better resolved once, as a gather does."""
    if along := plan.rows.along:  # only a gather prefetches a few picks from a long run
        count = padded(along.starts, 1)[-1].extent
        sparse = count < FEW_PICKS and not _fetched_bytes(plan.rows.limit * along.step, count)
        return gather_cost(plan) * (2 if sparse else 0.5)
    repeatable = plan.rows.indices.length > BLOCK and _in_place(plan.rows.indices)
    apart = all(abs(axis.source) > abs(plan.source_step) for axis in plan.outer)
    return gather_cost(plan) * (0.5 if apart and (not plan.outer or repeatable) else 2)


def _elements(plan: GatherPlan) -> Job:
    count, along = plan.rows.indices.length, plan.rows.along
    if not along:
        return _from_runs(plan, plan.outer, range(count), even_block(count, BLOCK, 64))
    *outer, (count, _, _) = padded(along.starts, 1)
    runs = tuple(axis._replace(target=axis.target * plan.item) for axis in outer)
    alike = replace(plan, rows=plan.rows._replace(along=None), source_step=along.step)
    block = even_block(count, BLOCK, 64)
    job = _from_runs(alike, runs, range(count), block, BLOCK // max(count, 1))
    fetched = _fetched_bytes(plan.rows.limit * along.step, count)
    return job._replace(arguments=job.arguments._replace(own_indices=True, fetched=fetched))


def _from_runs(plan: GatherPlan, runs: Window, positions: range, block: int, least: int = 0) -> Job:
    """Takes the indices at these positions, in tiles of at least `least` runs.

    What a block takes from one run lies together.
    """
    indices, outer, count = plan.rows.indices, padded(runs, 1), len(positions)
    in_place = _in_place(indices)
    kernel = ELEMENTS.address(type_name(indices.dtype) if in_place else "int64", plan.item)
    run_bytes = plan.rows.limit * min(abs(plan.source_step), LINE_BYTES)
    # The next block of indices reads the same runs, so they have to stay in the cache.
    cached_runs = min(CACHED_BYTES // 8 // max(run_bytes, 1), MAX_RUNS)
    together = even_block(outer[-1].extent, max(cached_runs, least))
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
    walk: Walk
    offset: int
    block_bytes: int
    copy: Inner  # of one block


def _has_columns(plan: GatherPlan) -> bool:
    return _is_take(plan) and plan.item in WIDTHS and 1 < size(plan.inner) <= MAX_COLUMNS


def _columns_cost(plan: GatherPlan) -> float:
    step = abs(plan.source_step)
    column_bytes = plan.rows.limit * step
    column_major = step < LINE_BYTES and all(abs(a.source) >= column_bytes for a in plan.inner)
    uncached = column_bytes * size(plan.inner) > 2 * CACHED_BYTES
    reused = plan.rows.indices.length * LINE_BYTES >= COLUMN_REUSES * column_bytes
    return gather_cost(plan) * (0.4 if column_major and uncached and reused else 2)


def _transposes(plan: GatherPlan, rows: range, block: int) -> Job:
    width, row_bytes, block_bytes = plan.item, plan.target_step, block * plan.target_step
    one = Axis(block, width, row_bytes), Axis(size(plan.inner), block * width, width)
    blocks = walk((*plan.outer, Axis(len(rows) // block, 0, block_bytes)))
    own = Transposes(blocks, rows.start * row_bytes, block_bytes, copy.inner_copy(one, width))
    work = 2 * blocks.tiles * block_bytes
    return Job(TRANSPOSES.address(), Arrays, own, blocks.tiles, work)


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


# Strided subarrays go through a copy's vector kernel: a large one from where it lies, and small
# ones together, once their memory has been gathered.
WIDE_ITEM_BYTES = 8  # these move as fast one by one, and a gather also prefetches them
GATHERED_BYTES = 16 << 10

SUBARRAYS = Kernel("gather.subarrays.subarrays")


class Subarrays(NamedTuple):
    resolver: Resolver
    source_step: int
    target_step: int
    length: int
    together: int
    low: int  # the memory of a subarray
    pitch: int
    ahead: int
    copy: Inner  # of that many together


def _gathered(plan: GatherPlan) -> tuple[int, CopyPlan]:
    """How many subarrays are copied at once, and that copy."""
    window = plan.outer + plan.inner
    low, high = span(window, plan.item)
    dense = not plan.outer and high - low <= 4 * plan.target_step
    together = min(GATHERED_BYTES // (high - low), plan.rows.indices.length, BLOCK // 2)
    if not dense or together < 4:
        return 1, copy.step_of(window, plan.item)
    together = even_block(plan.rows.indices.length, together)
    many = collapse([Axis(together, high - low, plan.target_step), *window])
    return together, copy.step_of(many, plan.item)


def _subarrays_cost(plan: GatherPlan) -> float:
    together, step = _gathered(plan)
    apart = (together > 1 or abs(plan.source_step) >= LINE_BYTES) and plan.item < WIDE_ITEM_BYTES
    in_vectors = apart and routes.choose(copy.ROUTES, step).name != "copy.items"
    return gather_cost(plan) * (0.5 if in_vectors else 2)


def _subarrays(plan: GatherPlan) -> Job:
    (together, step), count = _gathered(plan), plan.rows.indices.length
    copying, (low, high) = copy.job_of(step), span(plan.inner, plan.item)
    steps, memory = (plan.source_step, plan.target_step), (low, high - low, rows_ahead(high - low))
    own = Subarrays(resolver(plan.rows), *steps, count, together, *memory, inner(copying))
    groups = -(-count // together)
    tiles = groups if together > 1 else count * copying.tiles
    return Job(SUBARRAYS.address(), Arrays, own, tiles, groups * copying.work)


# Indices that lie across the result's rows, as a Fortran-ordered volume's do, would each be read
# from a cache line of their own.
CROSSWISE_SIDE = 128  # of a tile: whole lines of hits, and all of it in the second cache
CROSSWISE_LENGTH = 1 << 14  # fewer indices stay in the cache anyway

CROSSWISE = Kernel("gather.crosswise.crosswise")


class Crosswise(NamedTuple):
    walk: Walk
    row: Axis  # of a tile, along which the indices lie
    column: Axis
    item: int
    part_bytes: int  # room for a tile of indices, items or hits
    read: Inner
    gather: Inner
    write_items: Inner
    write_hits: Inner


def _lie_crosswise(plan: FindPlan | GatherPlan) -> bool:
    indices = plan.rows.indices
    fills_each = isinstance(plan, GatherPlan) and plan.fill_step
    if indices.contiguous or fills_each or not item_bytes(plan):
        return False
    return with_row_axis(indices.window)[1]


def _crosswise_cost(plan: FindPlan | GatherPlan) -> float:
    return 0 if plan.rows.indices.length >= CROSSWISE_LENGTH else math.inf


def _crosswise(plan: FindPlan | GatherPlan) -> Job:
    indices, item = plan.rows.indices, item_bytes(plan)
    width, (window, _) = indices.dtype.itemsize, with_row_axis(indices.window)
    row, column = window[-2:]
    columns = even_block(column.extent, max(CROSSWISE_SIDE, CROSSWISE_SIDE**2 // row.extent))
    rows = even_block(row.extent, CROSSWISE_SIDE**2 // columns)
    count = rows * columns

    def copying(axes: list[Axis], item: int) -> Inner:
        return copy.inner_copy(collapse(axes), item)

    def writing(item: int) -> Inner:
        return copying(
            [Axis(rows, item, row.target * item), Axis(columns, rows * item, item)], item
        )

    results = tuple(
        Result(r.name, (count, r.nbytes // indices.length // r.dtype.itemsize), r.dtype)
        for r in plan.results
    )
    in_order = Indices(collapse([Axis(count, width, 1)]), indices.dtype)
    one = replace(plan, results=results, rows=plan.rows._replace(indices=in_order))
    gather = routes.choose(FIND_ROUTES if isinstance(plan, FindPlan) else ROUTES, one).bind(one)
    tiles = walk(window, [Cut(-2, rows), Cut(-1, columns)])
    arguments = Crosswise(
        tiles,
        row._replace(extent=rows),
        column._replace(extent=columns),
        item,
        -(-count * max(width, item) // LINE_BYTES) * LINE_BYTES,
        copying([Axis(columns, column.source, rows * width), Axis(rows, row.source, width)], width),
        inner(gather),
        writing(item),
        writing(1),
    )
    return Job(CROSSWISE.address(), Arrays, arguments, tiles.tiles, 2 * tiles.tiles * gather.work)


FIND = Kernel("gather.find.find")


class Find(NamedTuple):
    resolver: Resolver
    walk: Walk
    row_bytes: int
    swapped: int
    checks_data: int


def _find(plan: FindPlan) -> Job:
    count, dtype = plan.rows.indices.length, plan.results[0].dtype
    tiles = walk((Axis(count, 0, 0),), [Cut(0, even_block(count, BLOCK, 64))])
    arguments = Find(
        resolver(plan.rows), tiles, dtype.itemsize, not dtype.isnative, plan.checks_data
    )
    return Job(FIND.address(), Arrays, arguments, tiles.tiles, count * PROBE_WORK)


FIND_ROUTES: Routes = (
    Route("gather.find", always, lambda plan: plan.rows.indices.length * ITEM_COST, _find, (FIND,)),
    Route("gather.find_coded", has_codes, coded_cost, coded_job),
    Route(
        "gather.find_flags", has_flags, lambda plan: plan.rows.indices.length, flags_job, (FLAGS,)
    ),
    Route("gather.find_crosswise", _lie_crosswise, _crosswise_cost, _crosswise),
)
ROUTES: Routes = (
    Route(
        "gather.rows",
        lambda plan: not plan.conversion,
        gather_cost,
        gather_job,
        (GATHER, *RESOLVING),
    ),
    Route(
        "gather.converted",
        lambda plan: bool(plan.conversion),
        only_way,
        converted_job,
        (CONVERTED, CONVERT),
    ),
    Route("gather.planes", has_planes, planes_cost, planes_job, (PLANES,)),
    Route("gather.elements", _has_elements, _elements_cost, _elements, (ELEMENTS, *RESOLVING)),
    Route("gather.coded", has_codes, coded_cost, coded_job, (CODED,)),
    Route("gather.crosswise", _lie_crosswise, _crosswise_cost, _crosswise, (CROSSWISE,)),
    Route("gather.columns", _has_columns, _columns_cost, _columns, (TRANSPOSES,)),
    Route(
        "gather.subarrays",
        lambda plan: _is_take(plan) and bool(plan.inner),
        _subarrays_cost,
        _subarrays,
        (SUBARRAYS,),
    ),
)
