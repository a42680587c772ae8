"""The route of lookup_pooled."""

from typing import NamedTuple

from fastops.cpu.runtime.launch import Job
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.shared.elements import STAGE
from fastops.cpu.shared.resolver import (
    BLOCK,
    PROBE_WORK,
    RESOLVING,
    Reader,
    Resolver,
    reader,
    resolver,
    rows_ahead,
)
from fastops.cpu.shared.tiles import Cut, Walk, walk
from fastops.plan.ordering import Ordering
from fastops.plan.pooled import FLOAT_FORMATS, PooledPlan
from fastops.plan.routes import Route, always, only_way
from fastops.plan.window import Axis, even_block, padded, size, span

MAX_COLUMNS = 2048  # of a row, pooled at a time, so that its sums stay in the first cache

POOLED = Kernel(
    "pooled.bags.pooled", [(name, top) for name in FLOAT_FORMATS for top in (False, True)]
)


class Arrays(NamedTuple):
    indices: int
    x: int
    offsets: int
    weights: int
    buckets: int
    result: int


class Pooled(NamedTuple):
    offsets: Reader  # first, so that a kernel can find both of these by address
    resolver: Resolver
    ordering: Ordering
    walk: Walk
    ragged: int
    bags: int
    length: int
    row_bytes: int
    source_step: int
    column_stride: int
    weighted: int
    averages: int
    unrounded: int
    ahead: int
    limit: int
    stage: int
    stages: int


def _bags(plan: PooledPlan) -> Job:
    order, length = plan.ordering, plan.rows.indices.length
    inner = padded(plan.inner, 1)
    row_bytes = size(inner) * plan.result_width
    # An empty result still has its offsets checked, by one tile with nothing to write.
    window = Axis(max(plan.bags, 1), 0, row_bytes), *(inner if row_bytes else padded((), 1))
    bags = even_block(plan.bags, min(BLOCK * plan.bags // max(length, 1), BLOCK - 1))
    tiles = walk(window, [Cut(0, bags), Cut(-1, even_block(inner[-1].extent, MAX_COLUMNS, 16))])
    arguments = Pooled(
        reader(plan.offsets or plan.rows.indices),
        resolver(plan.rows),
        order,
        tiles,
        ragged=plan.offsets is not None,
        bags=plan.bags,
        length=length,
        row_bytes=row_bytes,
        source_step=plan.source_step,
        column_stride=inner[-1].source,
        weighted=plan.weights is not None,
        averages=plan.mode == "mean",
        unrounded=plan.result_width > order.width,
        ahead=2 * rows_ahead(row_bytes),  # adding a row takes less time than moving it
        limit=span((Axis(plan.rows.limit, plan.source_step, 0), *inner), order.width)[1],
        stage=STAGE.address(order.width),
        stages=order.swapped or (inner[-1].source != order.width and inner[-1].extent > 1),
    )
    work = length * (row_bytes + PROBE_WORK) + plan.bags * row_bytes
    return Job(
        POOLED.address(plan.format, plan.mode == "max"), Arrays, arguments, tiles.tiles, work
    )


ROUTES = (Route("pooled.bags", always, only_way, _bags, (POOLED, STAGE, *RESOLVING)),)
