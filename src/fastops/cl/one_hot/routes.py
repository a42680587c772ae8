"""The routes of one_hot."""

import math
from array import array
from itertools import accumulate
from typing import Any, NamedTuple

from fastops.cl.runtime.arguments import (
    Count,
    Divisor,
    alignment,
    divisor,
)
from fastops.cl.runtime.call import Bytes, Call
from fastops.cl.runtime.device import Device
from fastops.cl.runtime.launch import Launch, Offsets, Operands, bind, constant_buffer
from fastops.cl.shared.indices import Reader, index_reach, index_width, reader
from fastops.plan.one_hot import OneHotPlan
from fastops.plan.routes import Route, always, general, pays_if
from fastops.plan.window import (
    even_block,
)

REPEATS = 4  # vectors that a work-item writes
PLANES_PER_ITEM = 4  # at least, and more where the indices are wider than the values
# From this many bytes for each index, placing the on values costs little beside the fill.
SPARSE_BYTES = 8192
# Runs of fewer bytes than this would not be written in whole memory transactions.
COALESCED_BYTES = 32
LONG_PLANE_BYTES = 1024  # from here few of an unaligned plane's vectors are partial
GROUP_BYTES = 8 << 10  # that a group fills for several columns, before it places their on values


class Pattern(NamedTuple):
    """A value repeated over 16 bytes."""

    low: int
    high: int


class OneHot(NamedTuple):
    reader: Reader
    length: Count
    elements: Count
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
    columns: Divisor = divisor(1)


def _pattern(value: bytes) -> Pattern:
    return Pattern(*(int.from_bytes((value * 16)[i : i + 8], "little") for i in (0, 8)))


def _arguments(plan: OneHotPlan) -> OneHot:
    depth, count = plan.depth, plan.indices.length
    return OneHot(
        reader(plan.indices),
        count,
        count * depth,
        plan.width,
        plan.wrap,
        _pattern(plan.on),
        _pattern(plan.off),
        divisor(depth)._replace(value=depth),
        divisor(plan.inner),
        divisor(math.lcm(plan.width, 16) // 16),
    )


def _bind(
    plan: OneHotPlan,
    device: Device,
    offsets: Offsets,
    file: str,
    arguments: OneHot,
    items: int,
    **macros: int,
) -> Launch:
    macros |= {
        "INDEX_WIDTH": index_width(plan.indices, offsets["indices"]),
        "CHECKS_DATA": plan.checks_data,
    }
    farthest = max(plan.largest_bytes, index_reach(plan.indices))
    return bind(device, f"one_hot/{file}", macros, arguments, items, farthest)


def _vector_items(plan: OneHotPlan) -> int:
    return -(-plan.largest_bytes // (16 * REPEATS))


def _compares(plan: OneHotPlan, *_: Any) -> bool:
    return plan.depth > 0 and not plan.depths and 16 % plan.width == 0


def _is_dense(plan: OneHotPlan, *_: Any) -> bool:
    return plan.depth * plan.width < SPARSE_BYTES


def _lines(plan: OneHotPlan, device: Device, offsets: Offsets) -> Launch:
    depth, lanes = plan.depth, 16 // plan.width
    lines = (lanes + depth - math.gcd(depth, lanes) - 1) // depth + 1
    macros = {"WIDTH": plan.width, "LINES": lines, "REPEATS": REPEATS}
    return _bind(plan, device, offsets, "lines", _arguments(plan), _vector_items(plan), **macros)


def _planes(plan: OneHotPlan, device: Device, offsets: Offsets) -> Launch:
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
    planar = _arguments(plan)._replace(
        vectors=divisor(vectors), chunk=chunk, chunks=divisor(chunks)
    )
    macros = {"WIDTH": width, "COLUMNS": columns, "PHASES": phases}
    return _bind(plan, device, offsets, "planes", planar, plan.outer * vectors * chunks, **macros)


def _patterns(plan: OneHotPlan, device: Device, arguments: OneHot) -> Bytes:
    content = plan.off * (16 * arguments.period.value // plan.width) + plan.on
    return Bytes(constant_buffer(device, content), len(content))


def _columns(plan: OneHotPlan, device: Device, offsets: Offsets) -> Launch:
    """A group takes a `chunk` of rows, which starts with a whole vector."""
    line_bytes = max(plan.depth * plan.width, 1)
    whole = 16 // alignment(line_bytes)
    rows = whole * max(GROUP_BYTES // (whole * line_bytes), 1)
    arguments = _arguments(plan)._replace(
        elements=plan.outer * plan.depth, chunk=rows, columns=divisor(len(plan.depths))
    )
    starts = array("q", accumulate(plan.depths, initial=0))
    tables = {
        "patterns": _patterns(plan, device, arguments),
        "starts": Bytes(constant_buffer(device, starts), 8 * len(starts)),
    }
    items = -(-plan.outer // rows) * device.group
    kernel = _bind(plan, device, offsets, "columns", arguments, items, UNIT=alignment(plan.width))
    return lambda call, operands: kernel(call, operands | tables)


def _scatter(plan: OneHotPlan, device: Device, offsets: Offsets) -> Launch:
    arguments, macros = _arguments(plan), {"UNIT": alignment(plan.width), "REPEATS": REPEATS}
    patterns = _patterns(plan, device, arguments)
    steps = [
        _bind(plan, device, offsets, file, arguments, items, **macros)
        for file, items in [("fill", _vector_items(plan)), ("scatter", plan.indices.length)]
        if items
    ]

    def launch(call: Call, operands: Operands) -> None:
        operands["patterns"] = patterns
        for step in steps:
            step(call, operands)

    return launch


ROUTES = (
    Route(
        "one_hot.lines",
        lambda plan, *_: _compares(plan) and plan.inner == 1,
        pays_if(_is_dense),
        _lines,
        shortens=always,
    ),
    Route(
        "one_hot.planes",
        _compares,
        pays_if(lambda plan, *_: _is_dense(plan) and plan.inner * plan.width >= COALESCED_BYTES),
        _planes,
        shortens=always,
    ),
    Route("one_hot.scatter", lambda plan, *_: not plan.depths, general, _scatter, shortens=always),
    Route(
        "one_hot.columns", lambda plan, *_: bool(plan.depths), general, _columns, shortens=always
    ),
)
