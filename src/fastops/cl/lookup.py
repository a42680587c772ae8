"""Launches take, and a table's lookup, find and contains."""

from typing import Any, NamedTuple

from fastops.cl import table
from fastops.cl.chain import Chain, is_readable
from fastops.cl.device import Device
from fastops.cl.indices import index_reach
from fastops.cl.program import (
    Dimension,
    Divisor,
    Launch,
    alignment,
    bind,
    ceil_power,
    dimensions,
    divisor,
    floor_power,
    nothing,
)
from fastops.cl.verdict import EVIDENCE_BYTES, Verdict
from fastops.plan.lookup import FindPlan, GatherPlan, Rows
from fastops.plan.table import BUCKET_BYTES
from fastops.plan.window import Axis, collapse, even_block, padded, reach, size

FILES = *table.FILES, "lookup"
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
    resolver: table.Resolver
    length: int
    answer_bytes: int


class Gather(NamedTuple):
    """A group takes `outers` outer positions, a `block` of indices and a `chunk` of their units."""

    resolver: table.Resolver
    length: int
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
    default_step: int
    strict: int


def prepare_find(plan: FindPlan, device: Device, offsets: tuple[int, ...]) -> Launch:
    rows, count = plan.rows, plan.rows.indices.length
    if not count:
        return nothing
    arguments = Find(table.resolver(rows), count, plan.results[0].dtype.itemsize)
    macros = table.defines(rows, offsets[0])
    return bind(device, FILES, "find", macros, arguments, count, _rows_reach(rows))


def _check_on_host(rows: Rows) -> Launch | None:
    """None unless the indices are few and contiguous."""
    dtype, nbytes = rows.indices.dtype, rows.indices.nbytes
    if nbytes > EVIDENCE_BYTES or not rows.indices.contiguous:
        return None

    def any_outside(evidence: Any) -> bool:
        indices = evidence.view(dtype)
        low, high = indices.item(indices.argmin()), indices.item(indices.argmax())  # beats min()
        return bool(low < -rows.wrap or high >= rows.limit)

    return lambda chain, indices, verdict: verdict.request(chain, indices, nbytes, any_outside)


def _check_on_device(rows: Rows, device: Device, offset: int) -> Launch:
    arguments = Find(table.resolver(rows), rows.indices.length, 0)
    macros = table.defines(rows, offset) | {"CHECKS": CHECKS_PER_ITEM}
    items = -(-rows.indices.length // CHECKS_PER_ITEM)
    check = bind(device, FILES, "check", macros, arguments, items, _rows_reach(rows))

    def launch(chain: Chain, indices: Any, verdict: Verdict) -> None:
        check(chain, indices, verdict)
        verdict.request_flag(chain)

    return launch


def _rows_reach(rows: Rows) -> int:
    return max(index_reach(rows.indices), rows.limit)


def prepare_gather(plan: GatherPlan, device: Device, offsets: tuple[int, ...]) -> Launch:
    rows = plan.rows
    if not rows.indices.length:
        return nothing
    if plan.refuses:
        return _take(plan, device, offsets)
    # Probes that would push the rows out of the cache all come first.
    if rows.table and min(rows.table.buckets, rows.indices.length) * BUCKET_BYTES > CACHED_BYTES:
        return _find_then_gather(plan, device, offsets)
    return _gather(plan, device, offsets)


def _take(plan: GatherPlan, device: Device, offsets: tuple[int, ...]) -> Launch:
    gather, rows = _gather(plan, device, offsets), plan.rows
    check = _check_on_host(rows)
    long = plan.results[0].nbytes >= EARLY_CHECK_BYTES
    if not check and long and rows.indices.nbytes <= MAX_CHECKED_BYTES:
        check = _check_on_device(rows, device, offsets[0])

    def launch(chain: Chain, indices: Any, x: Any, result: Any, verdict: Verdict) -> None:
        if check and is_readable(indices):
            check(chain, indices, verdict)
            gather(chain, indices, x, None, None, result, None)
        else:
            gather(chain, indices, x, None, None, result, verdict)

    return launch


def _find_then_gather(plan: GatherPlan, device: Device, offsets: tuple[int, ...]) -> Launch:
    first, second = plan.split()
    find, gather = prepare_find(first, device, offsets), _gather(second, device, (0, *offsets[1:]))

    def launch(chain: Chain, lookups: Any, x: Any, default: Any, index: Any, *results: Any) -> None:
        rows = chain.scratch(first.results[0].nbytes)
        find(chain, lookups, index, rows)
        gather(chain, rows, x, default, None, *results)

    return launch


def _gather(plan: GatherPlan, device: Device, offsets: tuple[int, ...]) -> Launch:
    rows, count = plan.rows, plan.rows.indices.length
    strides = [axis.source for axis in plan.outer + plan.inner]
    unit = alignment(
        plan.item, plan.source_step, plan.target_step, offsets[1], offsets[2], *strides
    )
    inner = collapse([*plan.inner, Axis(plan.item // unit, unit, unit)])
    # With nothing to move, one pass still has to check or probe the indices.
    units, outer_count = (size(inner), size(plan.outer)) if plan.results[0].nbytes else (0, 1)

    per_item = min(BYTES_PER_ITEM // unit, MAX_MOVES_PER_ITEM)
    moves = per_item * device.group
    # Where rows lie closer together than their units do, a group takes a little of many rows.
    crosswise = count > 1 and abs(plan.source_step) < abs(padded(inner, 1)[-1].source)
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
        table.resolver(rows),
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
        default_step=plan.default_step or 0,
        strict=plan.refuses,
    )
    source = (*plan.outer, Axis(rows.limit, plan.source_step, 0), *plan.inner)
    farthest = max(_rows_reach(rows), reach(source, plan.item), plan.results[0].nbytes)
    items = -(-outer_count // outers) * blocks * unit_chunks * device.group
    macros = table.defines(rows, offsets[0]) | {
        "UNIT": unit,
        "REPEATS": min(per_item // 2, ceil_power(-(-outers * block * chunk // device.group))),
        "ROUNDS": ceil_power(-(-block // device.group)),
        "MANY_UNITS": chunk > 1,
        "MANY_INDICES": block > 1,
        "MANY_OUTERS": outers > 1,
        "HAS_DEFAULT": plan.default_step is not None,
    }
    return bind(device, FILES, "gather", macros, arguments, items, farthest)
