"""The routes of top_k. Long rows are split into parts, whose best are then ranked."""

from typing import NamedTuple

from fastops.cl.runtime.arguments import (
    Count,
    Dimension,
    Divisor,
    alignment,
    ceil_power,
    dimensions,
    divisor,
)
from fastops.cl.runtime.call import Call
from fastops.cl.runtime.device import Device
from fastops.cl.runtime.launch import Launch, Offsets, Operands, bind
from fastops.cl.shared.scores import score_macros
from fastops.errors import BackendError
from fastops.plan import routes
from fastops.plan.ordering import Ordering
from fastops.plan.routes import Route, Routes, always, general, pays_if
from fastops.plan.top_k import TopKPlan
from fastops.plan.window import Axis, reach, size

MAX_K = 1024  # twice as many candidates fit in the 32 kB of local memory that any device has
MIN_GROUP = 32
SORTED_PER_ITEM = 4  # where a whole row is sorted
# Ranking a slot takes about as long as reading this many elements.
ELEMENTS_PER_SLOT = 256
# A work-item takes a whole row up to this k and this length, if rows fill that much of the device.
MAX_KEPT = 16
SHORT_ROW = 256
BUSY_SHARE = 1 / 16
MAX_PART = 2**30  # places in a part are 32-bit


class TopK(NamedTuple):
    ordering: Ordering
    k: int
    hands: Divisor
    rows: tuple[Dimension, ...]
    row_count: Count
    run: Axis
    parts: Divisor
    part_vectors: int


def _access(plan: TopKPlan, offsets: Offsets) -> tuple[int, bool]:
    """The elements that can be read at once, and whether each has to be read bytewise."""
    order, run, strides = (
        plan.ordering,
        plan.run,
        [offsets["x"], *(axis.source for axis in plan.rows)],
    )
    bytewise = order.swapped or alignment(run.source, *strides) < order.width
    dense = run.source == order.width and alignment(run.extent * order.width, *strides) == 16
    return 16 // order.width if dense and not bytewise else 1, bytewise


def _bind(plan: TopKPlan, device: Device, file: str, macros: dict[str, int], items: int) -> Launch:
    order, run, k = plan.ordering, plan.run, plan.k
    vectors = run.extent // macros["LANES"] // plan.parts
    arguments = TopK(
        order,
        k,
        divisor(k),
        dimensions(plan.rows),
        size(plan.rows),
        run,
        divisor(plan.parts),
        vectors,
    )
    farthest = reach((*plan.rows, run), order.width) * (8 if "origins" in plan.inputs else 1)
    farthest, has_no_guard = max(farthest, plan.results[1].nbytes), file == "top_k/hands"
    return bind(device, file, macros, arguments, items, farthest, items_are_counted=has_no_guard)


def _has_many_rows(plan: TopKPlan, device: Device, _: Offsets) -> bool:
    """A work-item for each row pays for short rows, and for interleaved ones."""
    interleaved = plan.rows and abs(plan.rows[-1].source) < abs(plan.run.source)
    many = size(plan.rows) >= BUSY_SHARE * device.busy_items
    return many and bool(interleaved or plan.run.extent <= SHORT_ROW)


def _registers(plan: TopKPlan, device: Device, offsets: Offsets) -> Launch:
    lanes, bytewise = _access(plan, offsets)
    macros = score_macros(device, plan.ordering, lanes, bytewise)
    macros |= {"KEPT": ceil_power(plan.k), "BATCH": max(8 // lanes, 1)}
    return _bind(plan, device, "top_k/registers", macros, size(plan.rows))


def _hands_of_parts(plan: TopKPlan, device: Device, offsets: Offsets) -> Launch:
    order, k, length = plan.ordering, plan.k, plan.run.extent // plan.parts
    lanes, bytewise = _access(plan, offsets)
    slots = ceil_power(
        max(2 * k, MIN_GROUP, min(length // ELEMENTS_PER_SLOT, 8 * k + device.group, MAX_K))
    )
    if slots * (max(order.width, 4) + 5) + 8 > device.device.local_mem_size:
        raise BackendError(f"k={k} needs more local memory than the device has; use backend='cpu'")
    sorts_all = plan.parts == 1 and length <= slots
    lanes = 1 if sorts_all or length < lanes * slots else lanes
    group = min(device.group, slots if slots <= 128 or length > 64 * slots else slots // 2)
    if sorts_all:
        group = min(group, max(slots // SORTED_PER_ITEM, MIN_GROUP))
    macros = score_macros(device, order, lanes, bytewise)
    macros |= {"SLOTS": slots, "SORTS_ALL": sorts_all, "BATCH": 4}
    items = size(plan.rows) * plan.parts * group
    return _bind(plan, device._replace(group=group), "top_k/hands", macros, items)


def _hands(plan: TopKPlan, device: Device, offsets: Offsets) -> Launch:
    if plan.k > MAX_K:
        raise BackendError(f"k is {plan.k}; with OpenCL it is at most {MAX_K}, so use the CPU")
    length = plan.run.extent
    wanted = device.busy_items // device.group // size(plan.rows)
    parts = max(min(wanted, length // (64 * max(plan.k, device.group))), -(-length // MAX_PART))
    if parts == 1 or "origins" in plan.inputs:
        return _hands_of_parts(plan, device, offsets)
    first, second = plan.split(parts)
    of_parts, then = _hands_of_parts(first, device, offsets), (second, device, {"x": 0})
    of_all = routes.choose(ROUTES, *then).bind(*then)
    partial_bytes = [result.nbytes for result in first.results]

    def launch(call: Call, operands: Operands) -> None:
        values, indices = map(call.scratch, partial_bytes)
        of_parts(call, operands | {"values": values, "indices": indices})
        of_all(call, operands | {"x": values, "origins": indices})

    return launch


ROUTES: Routes = (
    Route(
        "top_k.registers",
        lambda plan, *_: plan.k <= MAX_KEPT and plan.run.extent <= MAX_PART,
        pays_if(_has_many_rows),
        _registers,
        shortens=always,
    ),
    Route("top_k.hands", always, general, _hands, shortens=always),
)
