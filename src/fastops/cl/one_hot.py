"""Chooses a form for one_hot."""

import math
from typing import Any, NamedTuple

from fastops.cl.chain import Bytes, Chain
from fastops.cl.device import Device
from fastops.cl.indices import Reader, index_reach, index_width, reader
from fastops.cl.program import Divisor, Launch, alignment, bind, constant_buffer, divisor, nothing
from fastops.plan.one_hot import OneHotPlan
from fastops.plan.window import even_block

FILES = "indices", "one_hot"
REPEATS = 4  # vectors that a work-item writes
PLANES_PER_ITEM = 4  # at least, and more where the indices are wider than the values
# From this many bytes for each index, placing the on values costs little beside the fill.
SPARSE_BYTES = 8192
# Runs of fewer bytes than this would not be written in whole memory transactions.
COALESCED_BYTES = 32
LONG_PLANE_BYTES = 1024  # from here few of an unaligned plane's vectors are partial


class Pattern(NamedTuple):
    """A value repeated over 16 bytes."""

    low: int
    high: int


class OneHot(NamedTuple):
    reader: Reader
    length: int
    elements: int
    width: int
    wrap: int
    on: Pattern
    off: Pattern
    depth: Divisor
    inner: Divisor
    period: Divisor
    vectors: Divisor = divisor(1)  # in a plane
    chunk: int = 1
    chunks: Divisor = divisor(1)


def _pattern(value: bytes) -> Pattern:
    return Pattern(*(int.from_bytes((value * 16)[i : i + 8], "little") for i in (0, 8)))


def _planes(plan: OneHotPlan, arguments: OneHot) -> tuple[int, OneHot, int, int]:
    """The work-items, their arguments, COLUMNS and PHASES."""
    depth, width, index_bytes = plan.depth, plan.width, plan.indices.dtype.itemsize
    columns, phases = 16 // width, 16 // math.gcd(plan.inner * width, 16)
    # Each phase reads the indices again. Where that outweighs the result, elements go one by one.
    pays = plan.inner * width >= LONG_PLANE_BYTES and phases * index_bytes <= depth * width
    if phases > 1 and not pays:
        columns = phases = 1
    in_phase = -(-depth // phases)
    chunk = even_block(in_phase, PLANES_PER_ITEM * max(index_bytes // width, 1))
    chunks = -(-in_phase // chunk) * min(phases, depth)
    vectors = -(-plan.inner // columns) + (phases > 1)
    planar = arguments._replace(vectors=divisor(vectors), chunk=chunk, chunks=divisor(chunks))
    return plan.outer * vectors * chunks, planar, columns, phases


def prepare(plan: OneHotPlan, device: Device, offsets: tuple[int, ...]) -> Launch:
    depth, inner, width, count = plan.depth, plan.inner, plan.width, plan.indices.length
    nbytes = plan.results[0].nbytes
    if not count or not (nbytes or plan.refuses):
        return nothing
    period = math.lcm(width, 16) // 16
    arguments = OneHot(
        reader(plan.indices),
        count,
        count * depth,
        width,
        plan.wrap,
        _pattern(plan.on),
        _pattern(plan.off),
        Divisor(depth, *divisor(depth)[1:]),
        divisor(inner),
        divisor(period),
    )
    macros = {
        "INDEX_WIDTH": index_width(plan.indices, offsets[0]),
        "STRICT": plan.refuses,
        "REPEATS": REPEATS,
    }

    def kernel(name: str, items: int, block: OneHot = arguments, **more: int) -> Launch:
        return bind(
            device, FILES, name, macros | more, block, items, max(nbytes, index_reach(plan.indices))
        )

    vector_items = -(-nbytes // (16 * REPEATS))
    compares = period == 1 and 0 < depth * width < SPARSE_BYTES
    patterns = None
    if compares and inner == 1:
        lanes = 16 // width
        lines = (
            1 if depth % lanes == 0 else (lanes + depth - math.gcd(depth, lanes) - 1) // depth + 1
        )
        steps = [kernel("lines", vector_items, WIDTH=width, LINES=lines)]
    elif compares and inner * width >= COALESCED_BYTES:
        items, planar, columns, phases = _planes(plan, arguments)
        steps = [kernel("planes", items, planar, WIDTH=width, COLUMNS=columns, PHASES=phases)]
    else:
        content = plan.off * (16 * period // width) + plan.on
        patterns = Bytes(constant_buffer(device, content), len(content))
        steps = [
            kernel(name, items, UNIT=alignment(width))
            for name, items in [("fill", vector_items), ("scatter", count)]
            if items
        ]

    def launch(chain: Chain, indices: Any, result: Any, refused: Any = None) -> None:
        for step in steps:
            step(chain, indices, result, refused, patterns)

    return launch
