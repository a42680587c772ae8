"""Describes the gathers that do more than move a row: converting it, or picking among planes."""

from typing import Any, NamedTuple

from fastops.cpu.compiler.target import VECTOR_BYTES
from fastops.cpu.convert.routes import Converter, converter
from fastops.cpu.gather.loops import TILE_BYTES, Arrays
from fastops.cpu.runtime.launch import Job
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.shared.elements import EACH_WIDTH, WIDTHS
from fastops.cpu.shared.resolver import (
    BLOCK,
    NO_CLASS,
    PROBE_WORK,
    Reader,
    Resolver,
    reader,
    resolver,
    rows_ahead,
)
from fastops.cpu.shared.tiles import Cut, Walk, walk
from fastops.plan.conversion import Channels, Conversion
from fastops.plan.gather import GatherPlan
from fastops.plan.window import Axis, Window, even_block

STAGED_LENGTH = 32  # a shorter item would leave most of a converter's lanes idle

CONVERTED = Kernel("gather.converted.converted")


class Converted(NamedTuple):
    resolver: Resolver
    converter: Converter
    walk: Walk
    inner: Walk  # over the items of a row
    length: int  # of an item
    stages: int
    source_step: int
    target_step: int
    fill_step: int
    ahead: int


def converted_job(plan: GatherPlan) -> Job:
    conversion: Conversion = plan.conversion  # type: ignore[assignment]
    count, moves = plan.rows.indices.length, plan.results[0].nbytes > 0
    block = even_block(count, min(TILE_BYTES // max(plan.target_step, 1), BLOCK))
    tiles = walk((*plan.outer * moves, Axis(count, 0, plan.target_step)), [Cut(-1, block)])
    length = plan.item // conversion.source.width
    arguments = Converted(
        resolver(plan.rows),
        converter(conversion, Channels(), 0),
        tiles,
        walk(plan.inner) if moves else walk(())._replace(tiles=0),
        length,
        length < STAGED_LENGTH,
        plan.source_step,
        plan.target_step,
        plan.fill_step,
        rows_ahead(plan.item),
    )
    work = 2 * plan.total_bytes + count * PROBE_WORK
    return Job(CONVERTED.address(), Arrays, arguments, tiles.tiles, work)


# Along a few planes, as after an argmax over them, every line of each is read anyway.
PICKED_BYTES = 4096  # of each plane at a time
PLANE_COST = 2.5  # cycles for a vector of one plane

PLANES = Kernel("gather.planes.planes", EACH_WIDTH)


class Planes(NamedTuple):
    reader: Reader
    walk: Walk  # source: bytes of x; target: an index's position
    band: Axis  # along which the indices repeat
    step: int
    limit: int
    wrap: int


def has_planes(plan: GatherPlan) -> bool:
    along = plan.rows.along
    if not (along and along.starts and plan.item in WIDTHS and not plan.inner):
        return False
    extent, source, _ = along.starts[-1]
    return source == plan.item and extent >= VECTOR_BYTES and 0 < plan.rows.limit < NO_CLASS


def planes_cost(plan: GatherPlan) -> float:
    vectors = plan.largest_bytes / VECTOR_BYTES
    return plan.rows.indices.length + vectors * plan.rows.limit * PLANE_COST


def planes_job(plan: GatherPlan) -> Job:
    along: Any = plan.rows.along
    starts: Window = along.starts
    rows, (first, *others), band = plan.rows, starts, Axis(1, 0, 0)
    bands, repeats, _ = rows.indices.window[0]
    part, rest = divmod(first.extent, bands)
    if not (repeats or rest) and (others or part >= VECTOR_BYTES):
        band, first = (
            Axis(bands, part * first.source, part * first.target),
            first._replace(extent=part),
        )
    window = (first, *others)
    block = even_block(window[-1].extent, PICKED_BYTES // plan.item, VECTOR_BYTES)
    tiles = walk(window, [Cut(-1, block)])
    arguments = Planes(reader(rows.indices, 2), tiles, band, along.step, rows.limit, rows.wrap)
    work = plan.largest_bytes * (rows.limit + 1)
    return Job(PLANES.address(plan.item), Arrays, arguments, tiles.tiles, work)
