"""The routes of bincount."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastops.cl.convert import routes as convert
from fastops.cl.runtime.arguments import Divisor, divisor
from fastops.cl.runtime.call import Call
from fastops.cl.runtime.device import Device
from fastops.cl.runtime.launch import Launch, Offsets, Operands, bind
from fastops.cl.shared.indices import Reader, index_reach, index_width, reader
from fastops.cl.shared.numbers import number_macros
from fastops.errors import BackendError
from fastops.plan.conversion import Channels
from fastops.plan.copy import ConvertPlan, View
from fastops.plan.count import LABELS, MAX_ARRAYS, OPERATOR, CountPlan
from fastops.plan.routes import Route, always, general, pays_if
from fastops.plan.window import Axis, collapse, even_block, padded

COUNTER = np.dtype(np.uint32)
LABELS_PER_ITEM = 32  # at least, before an axis is split further
BATCH = 4  # labels that a work-item has in flight


class Labels(NamedTuple):
    reader: Reader
    depth: int
    wrap: int


class Count(NamedTuple):
    """A group takes `outers` by `inners` results, and one of the `parts` of their length."""

    source_0: Labels
    source_1: Labels
    source_2: Labels
    source_3: Labels
    source_4: Labels
    source_5: Labels
    source_6: Labels
    source_7: Labels
    outer: int
    length: int
    inner: int
    classes: int
    outers: int
    inners: Divisor
    lines: Divisor  # of a part
    parts: Divisor
    inner_tiles: Divisor


def _kernel(
    plan: CountPlan, device: Device, offsets: Offsets, counters: int
) -> tuple[Launch, bool]:
    """With room for this many local counters, or none. And whether it writes the result itself."""
    if plan.length >= 2**32:
        raise BackendError(
            "a device counts fewer than 2**32 labels for a result; use backend='cpu'"
        )
    classes, length = max(plan.classes, 1), max(plan.length, 1)
    together = counters // classes if counters else device.group
    inners = even_block(plan.inner, min(together, device.group))
    wanted = device.group * LABELS_PER_ITEM // (length * inners)
    outers = even_block(plan.outer, min(together // inners, wanted)) if inners == plan.inner else 1
    inner_tiles = -(-plan.inner // inners)
    tiles = -(-plan.outer // outers) * inner_tiles
    least = max(device.group * LABELS_PER_ITEM // inners, 4 * classes * bool(counters))
    lines = even_block(length, max(length * tiles * device.group // device.busy_items, least))
    parts = -(-length // lines)
    writes = bool(counters) and parts == 1
    rank = max(len(x.window) for x, *_ in plan.labels)  # a struct's windows have one length
    sources: list[Any] = [
        Labels(reader(x._replace(window=padded(x.window, rank))), depth, wrap)
        for x, depth, wrap in plan.labels
    ]
    sources += sources[:1] * (MAX_ARRAYS - len(sources))
    grid = map(divisor, (inners, lines, parts, inner_tiles))
    arguments = Count(*sources, plan.outer, plan.length, plan.inner, plan.classes, outers, *grid)  # type: ignore[call-arg]
    widths = {
        index_width(x, offsets[name]) for name, (x, *_) in zip(LABELS, plan.labels, strict=False)
    }
    macros = number_macros(plan.conversion_from(COUNTER), device, 1) | {
        "INDEX_WIDTH": widths.pop() if len(widths) == 1 else 0,
        "ARRAYS": len(plan.labels),
        "COUNTERS": counters,
        "WRITES": writes,
        "BATCH": BATCH,
        "MANY_INNERS": inners > 1,
        "MANY_OUTERS": outers > 1,
        "CHECKS_DATA": plan.checks_data,
    }
    results = max(plan.largest_bytes, 4 * plan.outer * plan.inner * classes)
    farthest = max(
        results, 2 * plan.outer * length * plan.inner, *(index_reach(x) for x, *_ in plan.labels)
    )
    return bind(
        device, "count/tally", macros, arguments, tiles * parts * device.group, farthest
    ), writes


def _launch(plan: CountPlan, device: Device, offsets: Offsets, counters: int) -> Launch:
    tally, writes = _kernel(plan, device, offsets, counters)
    count = plan.outer * plan.inner * plan.classes
    if writes or not count:
        return tally
    window = collapse([Axis(count, COUNTER.itemsize, plan.results[0].dtype.itemsize)])
    steps = (
        window,
        View((count,), (COUNTER.itemsize,), 0),
        plan.conversion_from(COUNTER),
        Channels(),
    )
    converting = ConvertPlan(OPERATOR, ("x",), plan.results, *steps)
    write = convert.packs(converting, device, {"x": 0, "result": offsets["result"]})

    def launch(call: Call, operands: Operands) -> None:
        totals = call.zero(call.scratch(-(-count // 4) * 16))
        tally(call, operands | {"totals": totals})
        write(call, {"x": totals, "result": operands["result"]})

    return launch


def _local_counters(device: Device) -> int:
    return device.local_bytes // COUNTER.itemsize


def _fits_locally(plan: CountPlan, device: Device, _: Any) -> bool:
    return plan.classes <= _local_counters(device)


ROUTES = (
    Route(
        "count.local",
        _fits_locally,
        pays_if(always),
        lambda plan, device, offsets: _launch(plan, device, offsets, _local_counters(device)),
    ),
    Route("count.global", always, general, partial(_launch, counters=0)),
)
