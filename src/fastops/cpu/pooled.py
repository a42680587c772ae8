"""Launches lookup_pooled."""

from typing import NamedTuple

from fastops.cpu import library
from fastops.cpu.indices import BLOCK, Reader, reader
from fastops.cpu.launch import Launch, bind, nothing
from fastops.cpu.lookup import PROBE_WORK, rows_ahead
from fastops.cpu.resolver import Resolver, resolver
from fastops.cpu.tiles import Cut, Walk, walk
from fastops.plan.ordering import Ordering
from fastops.plan.pooled import PooledPlan
from fastops.plan.window import Axis, even_block, padded, size, span

MAX_COLUMNS = 2048  # of a row, pooled at a time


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
    ahead: int
    limit: int
    stage: int
    stages: int


def prepare(plan: PooledPlan) -> Launch:
    order, length = plan.ordering, plan.rows.indices.length
    if not (plan.results[0].nbytes or plan.refuses):
        return nothing
    inner = padded(plan.inner, 1)
    row_bytes = size(inner) * order.width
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
        ahead=rows_ahead(row_bytes),
        limit=span((Axis(plan.rows.limit, plan.source_step, 0), *inner), order.width)[1],
        stage=library.address("staging.stage", order.width),
        stages=order.swapped or (inner[-1].source != order.width and inner[-1].extent > 1),
    )
    kernel = library.address("pooled.pooled", plan.format, plan.mode == "max")
    return bind(
        kernel, arguments, tiles.tiles, length * (row_bytes + PROBE_WORK) + plan.bags * row_bytes
    )
