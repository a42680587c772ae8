"""The route of a converting copy. A copy's own kernels bring each tile into order first."""

from typing import NamedTuple

from fastops.cpu.compiler.target import READ_AHEAD_BYTES
from fastops.cpu.copy import routes as copy
from fastops.cpu.runtime.launch import Inner, Job
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.shared.tiles import Cut, Walk, walk
from fastops.plan.conversion import (
    BFLOAT16,
    FLOAT,
    FLOAT16,
    MAX_LANES,
    SIGNED,
    UNSIGNED,
    Channels,
    Conversion,
    Format,
)
from fastops.plan.copy import ConvertPlan
from fastops.plan.routes import Route, always, only_way
from fastops.plan.window import (
    Axis,
    c_strides,
    collapse,
    even_block,
    padded,
    size,
    with_row_axis,
)

STAGED_BYTES = 12 << 10  # two of these and a transpose's scratch fill a workspace
DIRECT_ITEMS = 16 << 10  # of a tile that needs no staging
NO_STEP = Inner(0, b"", 0)

ANY = "any"
FORMATS = {
    "uint8": Format(UNSIGNED, 1, False),
    "int16": Format(SIGNED, 2, False),
    "uint16": Format(UNSIGNED, 2, False),
    "int32": Format(SIGNED, 4, False),
    "float16": Format(FLOAT16, 2, False),
    "bfloat16": Format(BFLOAT16, 2, False),
    "float32": Format(FLOAT, 4, False),
}
# Into and out of a model. A kernel of its own is twice as fast.
USUAL = [*((name, "float32") for name in FORMATS), ("uint8", "float16"), ("uint8", "bfloat16")]
USUAL += [("float32", name) for name in ("uint8", "int16", "float16", "bfloat16")]
VARIANTS = {(4, FORMATS[old], FORMATS[new]): (4, old, new) for old, new in USUAL}

CONVERT = Kernel("convert.numbers.convert", [(4, ANY, ANY), (8, ANY, ANY), *VARIANTS.values()])
TILES = Kernel("convert.tiles.tiles")


class Arrays(NamedTuple):
    x: int
    factors: int
    result: int


class Loop(NamedTuple):
    extent: int
    source: int
    target: int
    position: int  # in the result's C order


ONCE = Loop(1, 0, 0, 0)


class Converter(NamedTuple):
    convert: int
    conversion: Conversion
    channels: Channels
    pitch: int
    ahead: int  # the offset in the source to prefetch
    uniform: int  # whether a run has the factors of its first number throughout
    runs: Loop = ONCE  # that one call converts


class Tiles(NamedTuple):
    converter: Converter  # first, so that the block's address is also its own
    walk: Walk
    positions: Walk
    offset: int
    column: Loop  # the sides of a tile
    row: Loop
    plane: Loop
    outer: Loop  # over the runs of a tile, where the converter finds them
    length: int
    read: Inner
    write: Inner


def converter(c: Conversion, channels: Channels, ahead: int, uniform: bool = False) -> Converter:
    usual = not c.checks and VARIANTS.get((c.lane, c.source, c.target))
    address = CONVERT.address(*usual or (c.lane, ANY, ANY))
    return Converter(address, c, channels, channels.pitch, ahead, uniform)


def _sides(window: tuple[Axis, ...], crosswise: bool, items: int) -> tuple[int, int, int]:
    """The columns, rows and planes of a tile."""
    plane, row, column = (axis.extent for axis in window[-3:])
    most = max(MAX_LANES, items // row) if crosswise else items
    columns = min(even_block(column, most, MAX_LANES), column)
    rows = even_block(row, items // columns)
    return columns, rows, even_block(plane, items // (columns * rows))


def _tiles(plan: ConvertPlan) -> Job:
    old, new = plan.conversion.source.width, plan.conversion.target.width
    steps = c_strides([axis.extent for axis in plan.window])
    window, crosswise = with_row_axis(plan.window)
    places, _ = with_row_axis(
        tuple(a._replace(target=p) for a, p in zip(plan.window, steps, strict=True))
    )
    *_, row, last = window
    # Planes that become narrower pixels are converted first, which leaves fewer bytes to shuffle.
    alike = places[-2].target % plan.channels.cycle == 0
    planar = crosswise and new < old and row.source == old and row.extent >= MAX_LANES and alike
    dense = last.source == old and (len(plan.window) == 1 or last.extent >= MAX_LANES)
    reads = bool(plan.window) and not (dense or planar)
    writes = planar or (bool(plan.window) and last.target != new)
    staged = max(old * reads, new * writes)
    sides = _sides(window, crosswise, STAGED_BYTES // staged if staged else DIRECT_ITEMS)
    cuts = [Cut(-1 - i, side) for i, side in enumerate(sides)]
    tile = [Loop(n, *window[-1 - i][1:], places[-1 - i].target) for i, n in enumerate(sides)]

    # Scratch holds a tile in the result's order, so that its runs are as long as they can be.
    ordered = sorted((side for side in tile if side.extent > 1), key=lambda side: -side.position)
    if planar:
        ordered.sort(key=lambda side: side is tile[1])
    packed = c_strides([side.extent for side in ordered])
    pairs = list(zip(ordered, packed, strict=True))
    runs = [
        side._replace(
            source=p * old if reads else side.source, target=p * new if writes else side.target
        )
        for side, p in pairs
    ]
    length, spacing = 1, tile[1].position if planar else 1
    while runs and runs[-1][1:] == (length * old, length * new, length * spacing):
        length *= runs.pop().extent
    outer, inner = [ONCE] * (2 - len(runs)) + runs
    read = collapse(Axis(side.extent, side.source, p * old) for side, p in pairs)
    write = collapse(Axis(side.extent, p * new, side.target) for side, p in pairs)

    row = padded(plan.window, 2)[-2]
    ahead = (
        0 if reads else copy.ahead_of(READ_AHEAD_BYTES, last.extent * old, row.extent, row.source)
    )
    arguments = Tiles(
        converter(
            plan.conversion, plan.channels, length * old if planar else ahead, planar
        )._replace(runs=inner),
        walk(window, cuts),
        walk(places, cuts),
        plan.view.offset,
        tile[0],
        tile[1],
        tile[2],
        outer,
        length,
        copy.inner_copy(read, old) if reads else NO_STEP,
        copy.inner_copy(write, new) if writes else NO_STEP,
    )
    work = size(plan.window) * (old + new + 2 * staged)
    return Job(TILES.address(), Arrays, arguments, arguments.walk.tiles, work)


ROUTES = (Route("convert.tiles", always, only_way, _tiles, (TILES, CONVERT)),)
