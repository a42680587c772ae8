"""The routes of take, which differ in how indices are checked, and of a table's lookups."""

from typing import Any, NamedTuple

from fastops.cl.runtime.arguments import (
    Count,
    Dimension,
    Divisor,
    alignment,
    ceil_power,
    dimensions,
    divisor,
    floor_power,
)
from fastops.cl.runtime.call import Call, is_readable
from fastops.cl.runtime.device import Device
from fastops.cl.runtime.error_flag import EVIDENCE_BYTES
from fastops.cl.runtime.launch import Launch, Offsets, Operands, bind
from fastops.cl.shared.numbers import number_macros
from fastops.cl.shared.rows import Resolver, resolver, row_macros, rows_reach
from fastops.plan.gather import FindPlan, GatherPlan
from fastops.plan.routes import Route, always, general, only_way, pays_if
from fastops.plan.window import (
    Axis,
    collapse,
    even_block,
    padded,
    reach,
    size,
)

BYTES_PER_ITEM = 64  # half of them are in flight at once
MAX_MOVES_PER_ITEM = 16
CROSSWISE_CHUNK = 64
CHECKS_PER_ITEM = 8
MAX_ROUNDS = 8  # of resolving an index in every work-item
CACHED_BYTES = 32 << 20  # about what a large GPU's cache holds
# A longer take checks many indices in a kernel of their own, and waits only for that.
EARLY_CHECK_BYTES = 1 << 20
MAX_CHECKED_BYTES = 128 << 20  # reading more indices twice takes longer than the wait that it saves


class Find(NamedTuple):
    resolver: Resolver
    length: Count
    row_bytes: int
    swapped: int


class Check(NamedTuple):
    resolver: Resolver
    length: Count


class Gather(NamedTuple):
    """A group takes `outers` outer positions, a `block` of indices and a `chunk` of their units."""

    resolver: Resolver
    length: Count
    outer: tuple[Dimension, ...]
    inner: tuple[Dimension, ...]
    outer_count: int
    units: int
    outers: int
    block: Divisor
    blocks: Divisor
    chunk: Divisor
    unit_chunks: Divisor
    source_step: int
    target_step: int
    fill_step: int


def _units(plan: GatherPlan, device: Device, offsets: Offsets) -> dict[str, int]:
    """The macros for what moves in one access: UNIT bytes of x, and TARGET_UNIT of the result."""
    along, fill = plan.rows.along, alignment(offsets.get("fill", 0))
    strides = [axis.source for axis in plan.outer + plan.inner + (along.starts if along else ())]
    unit = alignment(plan.item, along.step if along else plan.source_step, offsets["x"], *strides)
    if not plan.conversion:
        return {"UNIT": min(unit, fill), "TARGET_UNIT": min(unit, fill), "CONVERTS": False}
    old, new = plan.conversion.source.width, plan.conversion.target.width
    lanes = min(unit // old, fill // new)
    macros = number_macros(plan.conversion, device, lanes or 1)
    return macros | {"UNIT": (lanes or 1) * old, "BYTEWISE": not lanes, "CONVERTS": True}


def _rows(plan: GatherPlan, device: Device, offsets: Offsets) -> Launch:
    rows, count, sizes = plan.rows, plan.rows.indices.length, _units(plan, device, offsets)
    unit = sizes["UNIT"]
    inner = collapse([*plan.inner, Axis(plan.item // unit, unit, unit)])
    # With nothing to move, one pass still has to check or probe the indices.
    units, outer_count = (size(inner), size(plan.outer)) if plan.results[0].nbytes else (0, 1)

    per_item = min(BYTES_PER_ITEM // max(unit, sizes["TARGET_UNIT"]), MAX_MOVES_PER_ITEM)
    moves = per_item * device.group
    # Where rows lie closer together than their units do, a group takes a little of many rows.
    crosswise = (
        count > 1 and not rows.along and abs(plan.source_step) < abs(padded(inner, 1)[-1].source)
    )
    widest = max(moves // count, min(moves, CROSSWISE_CHUNK)) if crosswise else moves
    chunk = max(min(units, widest), 1)
    # Longer blocks keep more loads in flight, and read a plane's cache lines fewer times.
    rounds = min(count * outer_count // device.busy_items, device.local_bytes // (8 * device.group))
    block = min(count, floor_power(min(rounds, MAX_ROUNDS)) * device.group, moves // chunk)
    if outer_count > 1:  # a tiny last block would leave many groups idle
        block = even_block(count, block)
    outers = min(outer_count, moves // (chunk * block))
    if count > block:  # other groups read the same planes, which have to stay in the cache
        outers = min(outers, CACHED_BYTES // 2 // (rows.limit * abs(plan.source_step) + 1) + 1)
    blocks, unit_chunks = -(-count // block), max(-(-units // chunk), 1)
    arguments = Gather(
        resolver(rows),
        count,
        dimensions(plan.outer),
        dimensions(inner),
        outer_count,
        units,
        outers,
        block=divisor(block),
        blocks=divisor(blocks),
        chunk=divisor(chunk),
        unit_chunks=divisor(unit_chunks),
        source_step=plan.source_step,
        target_step=plan.target_step,
        fill_step=plan.fill_step,
    )
    source = (*plan.outer, Axis(rows.bound, plan.source_step, 0), *plan.inner)
    farthest = max(rows_reach(rows), reach(source, plan.item), plan.results[0].nbytes)
    items = -(-outer_count // outers) * blocks * unit_chunks * device.group
    macros = row_macros(rows, offsets["indices"]) | {
        **sizes,
        "REPEATS": min(per_item // 2, ceil_power(-(-outers * block * chunk // device.group))),
        "ROUNDS": ceil_power(-(-block // device.group)),
        "MANY_UNITS": chunk > 1,
        "MANY_INDICES": block > 1,
        "MANY_OUTERS": outers > 1,
        "HAS_FILL": "fill" in plan.inputs,
        "ALLOWS_MISSES": plan.allows_misses,
    }
    return bind(device, "gather/rows", macros, arguments, items, farthest)


def _checks_only_indices(plan: GatherPlan, *_: Any) -> bool:
    return plan.checks_data and not (plan.conversion and plan.conversion.checks)


def _are_few(plan: GatherPlan, *_: Any) -> bool:
    indices = plan.rows.indices
    return _checks_only_indices(plan) and indices.contiguous and indices.nbytes <= EVIDENCE_BYTES


def _checked_on_host(plan: GatherPlan, device: Device, offsets: Offsets) -> Launch:
    """The call waits only for the indices, and for nothing if they came from the host."""
    gather, rows = _rows(plan, device, offsets), plan.rows
    dtype = rows.indices.dtype

    def any_outside(evidence: Any) -> bool:
        indices = evidence.view(dtype)
        low, high = indices.item(indices.argmin()), indices.item(indices.argmax())  # beats min()
        return bool(low < -rows.wrap or high >= rows.limit)

    def launch(call: Call, operands: Operands) -> None:
        if is_readable(indices := operands["indices"]):
            operands.pop("error_flag").request(call, indices, indices.nbytes, any_outside)
        gather(call, operands)

    return launch


def _outlasts_its_check(plan: GatherPlan, *_: Any) -> bool:
    return plan.largest_bytes >= EARLY_CHECK_BYTES and plan.rows.indices.nbytes <= MAX_CHECKED_BYTES


def _checked_first(plan: GatherPlan, device: Device, offsets: Offsets) -> Launch:
    """The call waits for a kernel that only checks, and the host is free while the rows move."""
    gather, rows, count = _rows(plan, device, offsets), plan.rows, plan.rows.indices.length
    macros = row_macros(rows, offsets["indices"]) | {"CHECKS": CHECKS_PER_ITEM}
    arguments, items = Check(resolver(rows), count), -(-count // CHECKS_PER_ITEM)
    check = bind(device, "gather/check", macros, arguments, items, rows_reach(rows))

    def launch(call: Call, operands: Operands) -> None:
        check(call, operands)
        operands.pop("error_flag").request_flag(call)
        gather(call, operands)

    return launch


def find(plan: FindPlan, device: Device, offsets: Offsets) -> Launch:
    rows, count = plan.rows, plan.rows.indices.length
    dtype = plan.results[0].dtype
    arguments = Find(resolver(rows), count, dtype.itemsize, not dtype.isnative)
    macros = row_macros(rows, offsets["indices"])
    return bind(device, "gather/find", macros, arguments, count, rows_reach(rows))


FIND_ROUTES = (Route("gather.find", always, only_way, find, shortens=always),)
ROUTES = (
    Route("gather.checked_on_host", _are_few, pays_if(always), _checked_on_host, shortens=always),
    Route(
        "gather.checked_first",
        _checks_only_indices,
        pays_if(_outlasts_its_check),
        _checked_first,
        shortens=always,
    ),
    Route("gather.rows", always, general, _rows, shortens=always),
)
