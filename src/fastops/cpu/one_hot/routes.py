"""The routes of one_hot."""

from typing import Any, NamedTuple

from fastops.cpu.compiler.target import LINE_BYTES, PERMUTE_BYTES, VECTOR_BYTES, WRITE_AHEAD_BYTES
from fastops.cpu.runtime import recycling
from fastops.cpu.runtime.blocks import Attached, as_words
from fastops.cpu.runtime.launch import Job, Launch
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.runtime.status import BAD_DATA
from fastops.cpu.shared.elements import EACH_WIDTH, ITEM_CLASSES, WIDTHS, item_class, streaming_pays
from fastops.cpu.shared.resolver import BLOCK, NO_CLASS, READ, Reader, reader
from fastops.cpu.shared.tiles import WHOLE, Cut, Walk, walk
from fastops.plan.base import UINT8
from fastops.plan.one_hot import OneHotPlan
from fastops.plan.routes import Route, only_way
from fastops.plan.window import Axis, even_block
from fastops.system import memory

CLASS_BLOCK = 4 * BLOCK  # the comparing kernels read two bytes an index, not eight
# Unless it is streamed, a filled tile is still in the L1 cache when its on values are placed.
FILL_BYTES = 32 << 10
FILLED_LINES = 24  # while more on values are placed, the prefetched writes would run dry
# In planes that are far apart, a shorter run would stall the processor's prefetcher.
RUN_INDICES = 8192
BYTES_PER_INDEX = 128  # that a tile fills at least, since each tile reads its indices again
# With shorter lines, writing every element is faster than picking out the on values.
SPARSE_LINE_BYTES = 64
VECTOR_COST = 2  # cycles to make and store one
PLACING_COST = 2  # cycles to find an on value's place, and store it
# One permutation can spread a narrow vector of indices over a wider one.
LINES_BYTES = max(PERMUTE_BYTES, min(VECTOR_BYTES, 32))

LINES = Kernel("one_hot.comparing.lines")
PLANES = Kernel("one_hot.comparing.planes", EACH_WIDTH)
SCATTER = Kernel("one_hot.scatter.scatter", ITEM_CLASSES)
COLUMNS = Kernel("one_hot.columns.columns")


class Arrays(NamedTuple):
    indices: int
    result: int


class OneHot(NamedTuple):
    reader: Reader
    walk: Walk
    depth: int
    inner: int
    width: int
    wrap: int
    checks_data: int
    fills: int
    off_period: int
    ready_classes: int  # how many indices are contiguous bytes that need no check
    on: Attached
    off: Attached
    line_of_byte: Attached = b""
    class_of_byte: Attached = b""
    depths: Attached = b""
    columns: int = 0
    filled_lines: int = 0  # at a time, where a tile is whole lines
    streams: int = 0


def _repeated(value: bytes) -> bytes:
    return value * (LINE_BYTES // len(value) + 2)


def prefers_zeros(plan: OneHotPlan) -> bool:
    """Whether a large result should be fresh pages, which are zeros until they are touched."""
    line_bytes = plan.depth * plan.width
    if any(plan.off) or line_bytes < SPARSE_LINE_BYTES:
        return False
    return line_bytes > memory.page_bytes() or plan.largest_bytes > recycling.spare_bytes()


def _job(
    plan: OneHotPlan,
    kernel: int,
    index_width: int,
    tile: tuple[int, int, int],
    run_bytes: int = 0,
    **patterns: Any,
) -> Job:
    """`tile` is its extent along the inner axis, the outer one and the classes."""
    depth, inner, width, result = plan.depth, plan.inner, plan.width, plan.results[0]
    plane = inner * width
    window = Axis(plan.outer, inner, depth * plane), Axis(depth, 0, plane), Axis(inner, 1, width)
    tiles = walk(window, list(map(Cut, (2, 0, 1), tile)))
    ready = plan.indices.contiguous and plan.indices.dtype == UINT8 and not plan.checks_data
    arguments = OneHot(
        reader(plan.indices, index_width),
        tiles,
        depth,
        inner,
        width,
        plan.wrap,
        plan.checks_data,
        not result.zeroed,
        1 if len(set(plan.off)) == 1 else width,
        plan.indices.length if ready else 0,
        _repeated(plan.on),
        _repeated(plan.off),
        **patterns,
    )
    work = result.nbytes + 8 * plan.indices.length
    return Job(
        kernel, Arrays, arguments, tiles.tiles, work, streaming_pays(run_bytes, result.nbytes)
    )


def _compares(plan: OneHotPlan) -> bool:
    return 0 < plan.depth <= NO_CLASS and not (plan.results[0].zeroed or plan.depths)


def _has_lines(plan: OneHotPlan) -> bool:
    return _compares(plan) and plan.inner == 1 and plan.depth * plan.width <= LINES_BYTES


def _lines(plan: OneHotPlan) -> Job:
    line_of = bytes(byte // (plan.depth * plan.width) for byte in range(LINES_BYTES))
    class_of = bytes(byte // plan.width % plan.depth for byte in range(LINES_BYTES))
    tile = 1, even_block(plan.outer, CLASS_BLOCK, 64), WHOLE
    return _job(plan, LINES.address(), 2, tile, line_of_byte=line_of, class_of_byte=class_of)


def _planes_cost(plan: OneHotPlan) -> float:
    """A run takes a whole cache line, however short it is."""
    run_bytes = max(plan.inner * plan.width, LINE_BYTES)
    return plan.outer * plan.depth * run_bytes / VECTOR_BYTES * VECTOR_COST


def _planes(plan: OneHotPlan) -> Job:
    inner, line_bytes = plan.inner, plan.depth * plan.width
    inners = even_block(inner, CLASS_BLOCK, 64) if inner > CLASS_BLOCK else inner
    outers = even_block(
        plan.outer, min(CLASS_BLOCK // inner, 4 * FILL_BYTES // (inner * line_bytes))
    )
    return _job(plan, PLANES.address(plan.width), 2, (inners, outers, WHOLE), inners * plan.width)


def _writing_cost(plan: OneHotPlan) -> float:
    return plan.largest_bytes / VECTOR_BYTES * VECTOR_COST


def _scatter(plan: OneHotPlan) -> Job | Launch:
    depth, inner, width = plan.depth, plan.inner, plan.width
    if not depth:
        return lambda *arrays: BAD_DATA  # every index is out of range
    line_bytes, inners = depth * width, even_block(inner, max(RUN_INDICES, FILL_BYTES // width))
    filled = min(FILL_BYTES, max(FILLED_LINES * inner * line_bytes, WRITE_AHEAD_BYTES))
    outers = even_block(plan.outer, min(BLOCK // inner, filled // (inner * line_bytes)))
    labels = even_block(depth, max(16 * FILL_BYTES // inners, BYTES_PER_INDEX) // width)
    run_bytes = line_bytes if inners == inner else min(line_bytes, inners * width)
    lines = outers if inner == 1 and labels == depth else 0
    if lines:
        outers = even_block(plan.outer, min(BLOCK, FILL_BYTES // line_bytes))
    kernel = SCATTER.address(*item_class(width))
    return _job(plan, kernel, 8, (inners, outers, labels), run_bytes, filled_lines=lines)


def _columns(plan: OneHotPlan) -> Job | Launch:
    if not plan.depth:
        return lambda *arrays: BAD_DATA
    line_bytes, depths = plan.depth * plan.width, as_words(plan.depths)
    tile = 1, even_block(plan.outer, FILL_BYTES // 2 // line_bytes), WHOLE
    return _job(plan, COLUMNS.address(), 8, tile, depths=depths, columns=len(plan.depths))


ROUTES = (
    Route("one_hot.lines", _has_lines, _writing_cost, _lines, (LINES, READ)),
    Route(
        "one_hot.planes",
        lambda plan: _compares(plan) and plan.width in WIDTHS,
        _planes_cost,
        _planes,
        (PLANES, READ),
    ),
    Route(
        "one_hot.scatter",
        lambda plan: not plan.depths,
        lambda plan: _writing_cost(plan) + plan.indices.length * PLACING_COST,
        _scatter,
        (SCATTER, READ),
    ),
    Route("one_hot.columns", lambda plan: bool(plan.depths), only_way, _columns, (COLUMNS,)),
)
