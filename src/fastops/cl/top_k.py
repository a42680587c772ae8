"""Chooses a traversal for top_k, and splits long rows across the device."""

from typing import Any, NamedTuple

from fastops.cl.chain import Chain
from fastops.cl.device import Device
from fastops.cl.keys import key_defines
from fastops.cl.program import (
    Dimension,
    Divisor,
    Launch,
    alignment,
    bind,
    ceil_power,
    dimensions,
    divisor,
    nothing,
)
from fastops.errors import BackendError
from fastops.plan.ordering import Ordering
from fastops.plan.top_k import TopKPlan
from fastops.plan.window import Axis, reach, size

FILES = "keys", "top_k"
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
    row_count: int
    run: Axis
    parts: Divisor
    part_vectors: int
    relabels: int


def _fits_registers(plan: TopKPlan, device: Device) -> bool:
    """Whether a work-item can take each row. That pays for short rows, and for interleaved ones."""
    interleaved = plan.rows and abs(plan.rows[-1].source) < abs(plan.run.source)
    return (
        plan.k <= MAX_KEPT
        and size(plan.rows) >= BUSY_SHARE * device.busy_items
        and plan.run.extent <= (MAX_PART if interleaved else SHORT_ROW)
    )


def _launch(plan: TopKPlan, device: Device, offset: int) -> Launch:
    order, run, k = plan.ordering, plan.run, plan.k
    length, strides = run.extent // plan.parts, [axis.source for axis in plan.rows]
    bytewise = order.swapped or alignment(offset, run.source, *strides) < order.width
    dense = (
        run.source == order.width and alignment(offset, run.extent * order.width, *strides) == 16
    )
    lanes = 16 // order.width if dense and not bytewise else 1
    if plan.parts == 1 and _fits_registers(plan, device):
        items = size(plan.rows)
        macros = {"KEPT": ceil_power(k), "BATCH": max(8 // lanes, 1)}
    else:
        slots = ceil_power(
            max(2 * k, MIN_GROUP, min(length // ELEMENTS_PER_SLOT, 8 * k + device.group, MAX_K))
        )
        if slots * (max(order.width, 4) + 5) + 8 > device.device.local_mem_size:
            raise BackendError(
                f"k={k} needs more local memory than the device has; use backend='cpu'"
            )
        sorts_all = plan.parts == 1 and length <= slots
        lanes = 1 if sorts_all or length < lanes * slots else lanes
        group = min(device.group, slots if slots <= 128 or length > 64 * slots else slots // 2)
        if sorts_all:
            group = min(group, max(slots // SORTED_PER_ITEM, MIN_GROUP))
        device, items = device._replace(group=group), size(plan.rows) * plan.parts * group
        macros = {"SLOTS": slots, "SORTS_ALL": sorts_all, "BATCH": 4}

    arguments = TopK(
        order,
        k,
        divisor(k),
        dimensions(plan.rows),
        size(plan.rows),
        run,
        divisor(plan.parts),
        run.extent // lanes // plan.parts,
        plan.relabels,
    )
    farthest = max(
        reach((*plan.rows, run), order.width) * (8 if plan.relabels else 1), plan.results[1].nbytes
    )
    macros |= key_defines(device, order, lanes, bytewise)
    return bind(device, FILES, "top_k", macros, arguments, items, farthest)


def prepare(plan: TopKPlan, device: Device, offsets: tuple[int, ...]) -> Launch:
    if plan.k > MAX_K:
        raise BackendError(f"k is {plan.k}; with OpenCL it is at most {MAX_K}, so use the CPU")
    if not plan.results[0].nbytes:
        return nothing
    length = plan.run.extent
    wanted = device.busy_items // device.group // size(plan.rows)
    parts = max(min(wanted, length // (64 * max(plan.k, device.group))), -(-length // MAX_PART))
    if parts == 1:
        return _launch(plan, device, offsets[0])
    first, second = plan.split(parts)
    of_parts, of_all = _launch(first, device, offsets[0]), _launch(second, device, 0)
    partial_bytes = [result.nbytes for result in first.results]

    def launch(chain: Chain, x: Any, labels: Any, *results: Any) -> None:
        partials = [chain.scratch(nbytes) for nbytes in partial_bytes]
        of_parts(chain, x, labels, *partials)
        of_all(chain, *partials, *results)

    return launch
