"""Launches take, and a table's lookup, find and contains."""

from typing import Any, NamedTuple

from fastops.cl import table
from fastops.cl.chain import Chain
from fastops.cl.device import Device
from fastops.cl.indices import index_reach
from fastops.cl.program import (
    Dimension,
    Divisor,
    Launch,
    alignment,
    bind,
    dimensions,
    divisor,
    nothing,
)
from fastops.plan.lookup import FindPlan, GatherPlan
from fastops.plan.window import Axis, collapse, reach, size

FILES = *table.FILES, "lookup"
REPEATS = 2  # loads that a work-item has in flight
MOVES_PER_ITEM = 4


class Find(NamedTuple):
    resolver: table.Resolver
    length: int
    gives_rows: int


class Gather(NamedTuple):
    """A group takes `outers` outer positions, a `block` of indices and a `chunk` of their units."""

    resolver: table.Resolver
    length: int
    outer: tuple[Dimension, ...]
    inner: tuple[Dimension, ...]
    outer_count: int
    units: int
    outers: int
    block: Divisor
    blocks: Divisor
    chunk: Divisor
    unit_chunks: Divisor
    source_step: int
    target_step: int
    default_step: int
    strict: int


def prepare_find(plan: FindPlan, device: Device, offsets: tuple[int, ...]) -> Launch:
    rows, count = plan.rows, plan.rows.indices.length
    if not count:
        return nothing
    arguments = Find(table.resolver(rows), count, plan.results[0].dtype.kind == "i")
    farthest = max(index_reach(rows.indices), rows.limit)
    return bind(device, FILES, "find", table.defines(rows, offsets[0]), arguments, count, farthest)


def prepare_gather(plan: GatherPlan, device: Device, offsets: tuple[int, ...]) -> Launch:
    rows, count = plan.rows, plan.rows.indices.length
    if not count:
        return nothing
    strides = [axis.source for axis in plan.outer + plan.inner]
    unit = alignment(
        plan.item, plan.source_step, plan.target_step, offsets[1], offsets[2], *strides
    )
    inner = collapse([*plan.inner, Axis(plan.item // unit, unit, unit)])
    # With nothing to move, one pass still has to check or probe the indices.
    units, outer_count = (size(inner), size(plan.outer)) if plan.results[0].nbytes else (0, 1)

    moves = MOVES_PER_ITEM * device.group
    chunk = max(min(units, moves), 1)
    block = min(count, device.group, moves // chunk)
    outers = min(outer_count, moves // (chunk * block))
    blocks, unit_chunks = -(-count // block), max(-(-units // chunk), 1)
    arguments = Gather(
        table.resolver(rows),
        count,
        dimensions(plan.outer),
        dimensions(inner),
        outer_count,
        units,
        outers,
        block=divisor(block),
        blocks=divisor(blocks),
        chunk=divisor(chunk),
        unit_chunks=divisor(unit_chunks),
        source_step=plan.source_step,
        target_step=plan.target_step,
        default_step=plan.default_step or 0,
        strict=plan.refuses,
    )
    source = (*plan.outer, Axis(rows.limit, plan.source_step, 0), *plan.inner)
    farthest = max(index_reach(rows.indices), reach(source, plan.item), plan.results[0].nbytes)
    items = -(-outer_count // outers) * blocks * unit_chunks * device.group
    macros = table.defines(rows, offsets[0]) | {
        "UNIT": unit,
        "REPEATS": min(REPEATS, -(-outers * block * chunk // device.group)),
        "HAS_DEFAULT": plan.default_step is not None,
    }
    gather = bind(device, FILES, "gather", macros, arguments, items, farthest)

    def take(chain: Chain, indices: Any, x: Any, result: Any, refused: Any) -> None:
        gather(chain, indices, x, None, None, result, refused)

    return take if plan.refuses else gather
