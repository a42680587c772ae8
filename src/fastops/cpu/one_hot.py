"""Chooses a traversal for one_hot."""

from typing import NamedTuple

import numpy as np

from fastops.cpu import library, recycling, streaming
from fastops.cpu.indices import BLOCK, Reader, reader
from fastops.cpu.launch import Launch, Table, nothing
from fastops.cpu.status import BAD_DATA
from fastops.cpu.target import LINE_BYTES, PERMUTE_BYTES, VECTOR_BYTES
from fastops.cpu.tiles import WHOLE, Cut, Walk, walk
from fastops.cpu.variants import WIDTHS, item_class
from fastops.plan.base import UINT8
from fastops.plan.one_hot import OneHotPlan
from fastops.plan.window import Axis, even_block

NO_CLASS = 255  # the comparing kernels keep each index in one byte
CLASS_BLOCK = 4 * BLOCK  # they read two bytes an index, not eight
# Unless it is streamed, a filled tile is still in the L1 cache when its on values are placed.
FILL_BYTES = 32 << 10
# In planes that are far apart, a shorter run would stall the processor's prefetcher.
RUN_INDICES = 8192
BYTES_PER_INDEX = 128  # that a tile fills at least, since each tile reads its indices again
# With shorter lines, writing every element is faster than picking out the on values.
SPARSE_LINE_BYTES = 64
WINDOW_BYTES = 256  # longer lines are filled faster than they are copied
# One permutation can spread a narrow vector of indices over a wider one.
LINES_BYTES = max(PERMUTE_BYTES, min(VECTOR_BYTES, 32))


class OneHot(NamedTuple):
    reader: Reader
    walk: Walk
    depth: int
    inner: int
    width: int
    wrap: int
    strict: int
    fills: int
    off_period: int
    ready_classes: int  # how many indices are contiguous bytes that need no check
    on: Table
    off: Table
    strip: Table
    line_of_byte: Table
    class_of_byte: Table
    streams: int = 0


def _repeated(value: bytes) -> Table:
    length = -(-(len(value) + LINE_BYTES) // 8) * 8
    return np.frombuffer((value * (length // len(value) + 1))[:length], np.uint8)


def prefers_zeros(plan: OneHotPlan) -> bool:
    """Whether a large result should be fresh pages, which are zeros until they are touched."""
    line_bytes = plan.depth * plan.width
    if any(plan.off) or line_bytes < SPARSE_LINE_BYTES:
        return False
    return line_bytes > recycling.page_bytes() or plan.largest_bytes > recycling.spare_bytes()


def prepare(plan: OneHotPlan) -> Launch:
    depth, inner, width = plan.depth, plan.inner, plan.width
    result = plan.results[0]
    if not plan.indices.length or not (result.nbytes or plan.refuses):
        return nothing
    if not depth:
        return lambda *arrays: BAD_DATA  # every index is out of range

    line_bytes = depth * width
    compares = depth <= NO_CLASS and not result.zeroed
    labels, strip, run_bytes = WHOLE, b"0", 0
    if compares and inner == 1 and line_bytes <= LINES_BYTES:
        kernel, index_width = library.address("one_hot.lines"), 2
        inners, outers = 1, even_block(plan.outer, CLASS_BLOCK, 64)
    elif compares and inner == 1 and line_bytes <= WINDOW_BYTES:
        kernel, index_width = library.address("one_hot.windows"), 2
        inners, outers = (
            1,
            even_block(plan.outer, min(CLASS_BLOCK, 4 * FILL_BYTES // line_bytes), 64),
        )
        strip = plan.off * depth + plan.on + plan.off * depth
    elif compares and width in WIDTHS and inner >= min(VECTOR_BYTES // width, depth):
        kernel, index_width = library.address("one_hot.planes", width), 2
        inners = even_block(inner, CLASS_BLOCK, 64) if inner > CLASS_BLOCK else inner
        outers = even_block(
            plan.outer, min(CLASS_BLOCK // inner, 4 * FILL_BYTES // (inner * line_bytes))
        )
        run_bytes = inners * width
    else:
        kernel, index_width = library.address("one_hot.scatter", *item_class(width)), 8
        inners = even_block(inner, max(RUN_INDICES, FILL_BYTES // width))
        outers = even_block(plan.outer, min(BLOCK // inner, FILL_BYTES // (inner * line_bytes)))
        labels = even_block(depth, max(16 * FILL_BYTES // inners, BYTES_PER_INDEX) // width)
        run_bytes = line_bytes if inners == inner else min(line_bytes, inners * width)

    plane = inner * width
    window = Axis(plan.outer, inner, depth * plane), Axis(depth, 0, plane), Axis(inner, 1, width)
    tiles = walk(window, [Cut(2, inners), Cut(0, outers), Cut(1, labels)])
    ready = plan.indices.contiguous and plan.indices.dtype == UINT8 and not plan.refuses
    byte = np.arange(LINES_BYTES)
    arguments = OneHot(
        reader(plan.indices, index_width),
        tiles,
        depth,
        inner,
        width,
        plan.wrap,
        plan.refuses,
        not result.zeroed,
        1 if len(set(plan.off)) == 1 else width,
        plan.indices.length if ready else 0,
        _repeated(plan.on),
        _repeated(plan.off),
        _repeated(strip),
        (byte // line_bytes).astype(np.uint8),
        (byte // width % depth).astype(np.uint8),
    )
    work = result.nbytes + 8 * plan.indices.length
    return streaming.bind_for(plan, kernel, arguments, work, run_bytes=run_bytes, read_bytes=0)
