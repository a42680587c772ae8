"""The routes of bincount. A tile counts into 32-bit counters, which the converter then writes."""

from typing import Any, NamedTuple

import numpy as np

from fastops.cpu.compiler.target import L1_BYTES, VECTOR_BYTES
from fastops.cpu.convert.routes import CONVERT, NO_STEP, Converter, converter
from fastops.cpu.copy import routes as copy
from fastops.cpu.runtime.blocks import Attached, attachable
from fastops.cpu.runtime.launch import PARALLEL_WORK, Inner, Job, Launch, bind
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.runtime.status import BAD_DATA
from fastops.cpu.shared.resolver import BLOCK, READ, Reader, reader
from fastops.cpu.shared.tiles import Cut, Walk, walk
from fastops.plan.base import INT32, INT64, UINT8
from fastops.plan.conversion import Channels
from fastops.plan.count import CountPlan
from fastops.plan.routes import Route, always
from fastops.plan.window import Axis, collapse, even_block
from fastops.system import cores

TILE_COUNTERS = L1_BYTES // 4
SCRATCH_COUNTERS = 32 << 10  # more are allocated
# Equal neighbours would each wait for the one before, so they count in copies of a small table.
COPIES = 8
MAX_PART = 2**30  # labels for a counter
PARTS_PER_THREAD = 4
SPARE_BYTES = 4 << 20  # that the parts' counters may take, beyond the size of the result
TALLY_COST = 2  # cycles for a label
COMPARE_COST = 0.6  # cycles for a class and a vector of labels
COMPARED_BLOCK = 128 * min(VECTOR_BYTES, 32)  # a lane of a byte counts its share of these
MAX_COMPARED, MAX_VOTES = 64, 255  # classes, and the count that a byte holds
VOTE_BYTES = 32 << 10  # of a tile's labels, and of its counts

TALLY, MERGE = Kernel("count.tally.tally", [(2,), (8,)]), Kernel("count.tally.merge")
RUNS, VOTES = Kernel("count.compare.runs"), Kernel("count.compare.votes")


class Arrays(NamedTuple):
    labels_0: int
    labels_1: int
    labels_2: int
    labels_3: int
    labels_4: int
    labels_5: int
    labels_6: int
    labels_7: int
    result: int
    partials: int


class Source(NamedTuple):
    reader: Reader
    depth: int
    wrap: int
    ready: int  # whether the labels are contiguous bytes that need no check


class Count(NamedTuple):
    converter: Converter  # first, so that the block's address is also its own
    walk: Walk  # source: a label's position; target: a result's. It cuts length, inner and outer.
    sources: Attached  # one for each array
    arrays: int
    classes: int
    inner: int
    length: int
    lines: int  # of a tile, along `length`, that are read at once
    copies: int
    counters: int  # of a tile
    slots: Attached  # for each label that is read at once, the first counter of its result
    parts: int
    part_length: int
    results: int
    checks_data: int
    transpose: Inner = NO_STEP


def _count(plan: CountPlan, width: int, tile: tuple[int, int, int], **own: Any) -> Count:
    """`tile` is its extent along inner, length and outer."""
    inner, length = plan.inner, max(plan.length, 1)
    window = Axis(plan.outer, length * inner, inner), Axis(length, inner, 0), Axis(inner, 1, 1)
    sources = [
        Source(
            reader(x, width),
            depth,
            wrap,
            x.contiguous and x.dtype == UINT8 and not plan.checks_data,
        )
        for x, depth, wrap in plan.labels
    ]
    fields: dict[str, Any] = {
        "converter": converter(plan.conversion_from(INT32), Channels(), 0),
        "walk": walk(window, list(map(Cut, (1, 2, 0), (tile[1], tile[0], tile[2])))),
        "sources": attachable(*sources),
        "arrays": len(sources),
        "classes": plan.classes,
        "inner": inner,
        "length": plan.length,
        "lines": 1,
        "copies": 1,
        "counters": tile[0] * tile[2] * plan.classes,
        "slots": b"",
        "parts": -(-length // tile[1]),
        "part_length": tile[1],
        "results": plan.outer * inner * plan.classes,
        "checks_data": plan.checks_data,
    }
    return Count(**fields | own)


def _work(plan: CountPlan) -> int:
    return 16 * len(plan.labels) * plan.labels[0].indices.length + plan.largest_bytes


def _part_length(plan: CountPlan, tiles: int, step: int) -> int:
    """A long axis is split among threads, as far as that takes little memory and pays."""
    team = cores.limit() if _work(plan) >= 2 * PARALLEL_WORK else 1
    part_bytes = 4 * plan.outer * plan.inner * plan.classes
    wanted = (
        -(-team * (PARTS_PER_THREAD if part_bytes <= L1_BYTES else 1) // tiles) if team > 1 else 1
    )
    most = min((SPARE_BYTES + plan.largest_bytes) // part_bytes, plan.length // plan.classes)
    return min(
        even_block(plan.length, -(-plan.length // max(min(wanted, most), 1)) + step, step), MAX_PART
    )


def _launch(plan: CountPlan, kernel: int, own: Count, work: int) -> Job | Launch:
    job = Job(kernel, Arrays, own, own.walk.tiles, work)
    if own.parts == 1:
        return job
    operands, tiles = ("partials", *plan.operands), -(-own.results // BLOCK)
    sums = own._replace(converter=converter(plan.conversion_from(INT64), Channels(), 0))
    count = bind(job, operands)
    merge = bind(Job(MERGE.address(), Arrays, sums, tiles, 8 * own.parts * own.results), operands)

    def count_and_merge(*arrays: Any) -> int:
        partials = np.empty(own.parts * own.results + VECTOR_BYTES, INT32)
        return count(partials, *arrays) or merge(partials, *arrays)

    return count_and_merge


def _tally(plan: CountPlan) -> Job | Launch:
    classes, inner, length = plan.classes, plan.inner, plan.length
    if not classes:
        return lambda *arrays: BAD_DATA  # every label is out of range
    inners = even_block(inner, min(4 * TILE_COUNTERS // classes, BLOCK))
    lines = BLOCK // inner if inners == inner else 1
    outers = 1
    if inners == inner and length <= lines:
        outers = even_block(
            plan.outer, min(lines // max(length, 1), TILE_COUNTERS // (inner * classes))
        )
    room = min(TILE_COUNTERS, length // COPIES) // (inner * classes) if outers == 1 else 1
    copies, line = max(min(room, COPIES // inner), 1), np.arange(BLOCK + VECTOR_BYTES) // inners
    own = line // max(length, 1) if outers > 1 else line % copies
    slots = (np.arange(len(line)) % inners + own * inners) * classes
    tiles = -(-inner // inners) * -(-plan.outer // outers)
    tile = inners, _part_length(plan, tiles, lines), outers
    width = 2 if copies * inners * outers * classes + VECTOR_BYTES < 2**15 else 8
    fields = {"lines": lines, "copies": copies, "slots": slots.astype(f"i{width}").tobytes()}
    return _launch(plan, TALLY.address(width), _count(plan, width, tile, **fields), _work(plan))


def _is_compared(plan: CountPlan) -> bool:
    return len(plan.labels) == 1 and 0 < plan.classes <= MAX_COMPARED and plan.length > 0


def _comparing_cost(plan: CountPlan) -> float:
    """For each label."""
    return 0.2 + plan.classes * COMPARE_COST / VECTOR_BYTES


def _runs_cost(plan: CountPlan) -> float:
    return _comparing_cost(plan) + (30 + 8 * plan.classes) / min(plan.length, COMPARED_BLOCK)


def _runs(plan: CountPlan) -> Job | Launch:
    tile = 1, _part_length(plan, plan.outer, COMPARED_BLOCK), 1
    return _launch(plan, RUNS.address(), _count(plan, 2, tile), _work(plan) // 4)


def _has_votes(plan: CountPlan) -> bool:
    return _is_compared(plan) and plan.length <= MAX_VOTES and plan.inner >= VECTOR_BYTES


def _votes(plan: CountPlan) -> Job | Launch:
    most = VOTE_BYTES // max(plan.length, plan.classes) // VECTOR_BYTES * VECTOR_BYTES
    lanes = min(most, plan.inner // VECTOR_BYTES * VECTOR_BYTES, COMPARED_BLOCK)
    planes = collapse([Axis(lanes, 1, plan.classes), Axis(plan.classes, lanes, 1)])
    converting = converter(plan.conversion_from(UINT8), Channels(), 0)
    own = _count(
        plan,
        2,
        (lanes, plan.length, 1),
        converter=converting,
        lines=lanes,
        transpose=copy.inner_copy(planes, 1),
    )
    return _launch(plan, VOTES.address(), own, _work(plan) // 4 + plan.largest_bytes)


ROUTES = (
    Route("count.tally", always, lambda plan: TALLY_COST, _tally, (TALLY, MERGE, READ, CONVERT)),
    Route(
        "count.runs",
        lambda plan: _is_compared(plan) and plan.inner == 1,
        _runs_cost,
        _runs,
        (RUNS,),
    ),
    Route("count.votes", _has_votes, _comparing_cost, _votes, (VOTES,)),
)
