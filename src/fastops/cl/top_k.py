"""Launches top_k, and splits long rows across the device."""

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
# Ranking a slot takes about as long as reading this many elements.
ELEMENTS_PER_SLOT = 256
MAX_PART = 2**30  # places in a part are 32-bit


class TopK(NamedTuple):
    ordering: Ordering
    k: int
    hands: Divisor
    rows: tuple[Dimension, ...]
    run: Axis
    parts: Divisor
    part_vectors: int
    relabels: int


def _ceil_power(n: int) -> int:
    return 1 << (n - 1).bit_length()


def _launch(plan: TopKPlan, device: Device, offset: int) -> Launch:
    order, run, k = plan.ordering, plan.run, plan.k
    length, strides = run.extent // plan.parts, [axis.source for axis in plan.rows]
    bytewise = order.swapped or alignment(offset, run.source, *strides) < order.width
    slots = _ceil_power(
        max(2 * k, MIN_GROUP, min(length // ELEMENTS_PER_SLOT, 8 * k + device.group, MAX_K))
    )
    sorts_all = plan.parts == 1 and length <= slots
    dense = (
        run.source == order.width and alignment(offset, run.extent * order.width, *strides) == 16
    )
    lanes = (
        16 // order.width
        if dense and not bytewise and length * order.width >= 16 * slots and not sorts_all
        else 1
    )
    if slots * (max(order.width, 4) + 5) + 8 > device.device.local_mem_size:
        raise BackendError(f"k={k} needs more local memory than the device has; use backend='cpu'")

    group = min(device.group, slots if slots <= 128 or length > 64 * slots else slots // 2)
    part_vectors = run.extent // lanes // plan.parts
    arguments = TopK(
        order,
        k,
        divisor(k),
        dimensions(plan.rows),
        run,
        divisor(plan.parts),
        part_vectors,
        plan.relabels,
    )
    macros = key_defines(order, lanes, bytewise) | {
        "SLOTS": slots,
        "SORTS_ALL": sorts_all,
        "BATCH": 4,
    }
    farthest = max(
        reach((*plan.rows, run), order.width) * (8 if plan.relabels else 1), plan.results[1].nbytes
    )
    items = size(plan.rows) * plan.parts * group
    return bind(device._replace(group=group), FILES, "top_k", macros, arguments, items, farthest)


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

    def launch(chain: Chain, x: Any, labels: Any, *results: Any) -> None:
        partials = [chain.empty(result.shape, result.dtype) for result in first.results]
        of_parts(chain, x, labels, *partials)
        of_all(chain, *partials, *results)

    return launch
