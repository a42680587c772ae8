"""The routes of argmin and argmax."""

from contextlib import suppress
from typing import Any, NamedTuple

from fastops.cl.argminmax import traversals
from fastops.cl.argminmax.traversals import Traversal
from fastops.cl.runtime.arguments import (
    Count,
    Dimension,
    Divisor,
    alignment,
    dimensions,
    divisor,
)
from fastops.cl.runtime.call import Call
from fastops.cl.runtime.device import PORTABLE, Device, Fence
from fastops.cl.runtime.launch import Launch, Offsets, Operands, bind
from fastops.cl.shared.scores import score_macros
from fastops.errors import BackendError
from fastops.plan.argminmax import ArgMinMaxPlan, Mask
from fastops.plan.base import INT64
from fastops.plan.ordering import Ordering
from fastops.plan.routes import Route, always
from fastops.plan.window import (
    Axis,
    Window,
    padded,
    reach,
    size,
)

SHORT_ROW_BYTES = 256
TEAM_ELEMENTS = 32  # from here a team reads several short runs faster than one work-item does
LONG_ROW = 192  # elements that fill a team's longer batch
# Starting a row takes as long as reading this much. A scattered element costs up to a line.
ROW_SETUP_BYTES, LINE_BYTES = 512, 128
POST_BYTES = 16  # at most, of a winner among the partials


class Masking(NamedTuple):
    kept: tuple[Dimension, ...]
    reduced: tuple[Dimension, ...]  # without the run
    lane: int
    run: int
    offset: int
    blank: int


NO_MASK = Masking(dimensions(()), dimensions(()), 0, 0, 0, 0)


def _masking(mask: Mask, run: int) -> Masking:
    reduced, lane = padded(mask.reduced, 1), padded(mask.kept, 1)[-1]
    windows = dimensions(mask.kept), dimensions(reduced[:run] + reduced[run + 1 :])
    return Masking(*windows, lane.source, reduced[run].source, mask.offset, mask.blank)


class Search(NamedTuple):
    ordering: Ordering
    tie: int
    from_end: int  # whether the end of the run that is higher in memory wins ties
    kept: tuple[Dimension, ...]
    reduced: tuple[Dimension, ...]  # without the run
    by_index: tuple[Dimension, ...]
    run: Axis
    runs: int
    results: Count
    x_offset: int
    result_offset: int
    reduced_offset: int
    index_offset: int
    index_width: int
    index_swapped: int
    writes_pairs: int
    skips_nan: int
    fills: int
    fill: int
    parts: Divisor
    team: Divisor  # work-items for a result and part; for columns, side by side in a part
    segments: Divisor  # of a run
    tiles: Divisor  # of results that share their groups
    wide: int  # results in a tile
    depth: int  # parts of a tile in each group
    shares: int  # groups for each tile
    block: int  # elements in a segment; for short rows, rows in one; for columns, runs at once
    mask: Masking


def _aligned(plan: ArgMinMaxPlan, device: Device, offsets: Offsets) -> int:
    """The alignment of the first element, or 0 if elements have to be read bytewise."""
    aligned = alignment(offsets["x"] + plan.x_offset + plan.reduced_offset, device.skew)
    strides, order = (axis.source for axis in plan.kept + plan.reduced), plan.ordering
    return 0 if order.swapped or alignment(aligned, *strides) < order.width else aligned


def _longest(window: Window) -> int:
    return max(range(len(window)), key=lambda i: window[i].extent)


def _bind(
    plan: ArgMinMaxPlan,
    device: Device,
    file: str,
    chosen: Traversal,
    bytewise: bool,
    wide: int = 1,
    **macros: int,
) -> Launch:
    results, order, reduced = size(plan.kept), plan.ordering, padded(plan.reduced, 1)
    run, others = reduced[chosen.run], reduced[: chosen.run] + reduced[chosen.run + 1 :]
    *outer, lane = padded(plan.kept, 1)
    even_targets = alignment(plan.result_offset, *(axis.target for axis in outer)) > 1
    arguments = Search(
        order,
        plan.tie,
        plan.prefers_end(run),
        kept=dimensions(plan.kept),
        reduced=dimensions(others),
        by_index=dimensions(plan.by_index),
        run=run,
        runs=size(others),
        results=results,
        x_offset=plan.x_offset,
        result_offset=plan.result_offset,
        reduced_offset=plan.reduced_offset,
        index_offset=plan.index_offset,
        index_width=plan.index_dtype.itemsize,
        index_swapped=not plan.index_dtype.isnative,
        writes_pairs=plan.index_dtype == INT64 and lane.target == 1 and even_targets,
        skips_nan=plan.skips_nan,
        fills=plan.fill is not None,
        fill=plan.fill or 0,
        parts=divisor(chosen.parts),
        team=divisor(chosen.team),
        segments=divisor(chosen.segments),
        tiles=divisor(chosen.tiles),
        wide=wide,
        depth=device.group // chosen.team,
        shares=chosen.shares,
        block=chosen.block,
        mask=_masking(plan.mask, chosen.run) if plan.mask else NO_MASK,
    )
    farthest = max(reach(plan.kept + reduced, order.width), results * size(reduced), 8 * results)
    posts = chosen.shares > 1
    macros |= {"MASKED": bool(plan.mask), "HIDES": bool(plan.mask and plan.mask.hides)}
    if plan.mask:
        farthest = max(farthest, reach(plan.mask.kept + plan.mask.reduced, 1))
    macros |= score_macros(device, order, chosen.lanes, bytewise) | {"POSTS": posts}

    def kernel(file: str, items: int, fence: Fence = Fence.NONE) -> Launch:
        language = device.language if fence is Fence.STANDARD else PORTABLE
        settings = macros | {"FENCE": fence}
        return bind(device, f"argminmax/{file}", settings, arguments, items, farthest, language)

    if not posts:
        return kernel(file, chosen.items)
    nbytes = chosen.tiles * 2 * chosen.shares * (4 + wide * POST_BYTES)  # as partials.cl lays out
    if device.fence:
        with suppress(BackendError):  # the other way needs only OpenCL 1.2
            whole = kernel(file, chosen.items, device.fence)
            return lambda call, operands: whole(call, operands | {"partials": call.zeros(nbytes)})
    search, join = kernel(file, chosen.items), kernel("join", chosen.tiles * device.group)

    def search_and_join(call: Call, operands: Operands) -> None:
        operands["partials"] = call.scratch(nbytes)
        search(call, operands)
        join(call, operands)

    return search_and_join


def _row_bytes(plan: ArgMinMaxPlan) -> int:
    densest = padded(plan.reduced, 1)[-1]
    return (densest.extent - 1) * densest.source + plan.ordering.width


def _has_long_rows(plan: ArgMinMaxPlan, device: Device, offsets: Offsets) -> bool:
    """Or rows of whole vectors."""
    *others, densest = padded(plan.reduced, 1)
    width, lane = plan.ordering.width, padded(plan.kept, 1)[-1]
    steps = _aligned(plan, device, offsets), _row_bytes(plan), lane.source
    whole_vectors = densest.source == width and alignment(*steps) == 16
    return densest.extent * width >= SHORT_ROW_BYTES or (whole_vectors and not others)


def _is_in_step(plan: ArgMinMaxPlan, device: Device, offsets: Offsets, axis: int) -> bool:
    """Whether the bytes of the mask, if any, are aligned wherever a vector of elements is."""
    if not (mask := plan.mask):
        return True
    width, windows = plan.ordering.width, (plan.kept + plan.reduced, mask.kept + mask.reduced)
    start = (offsets["x"] + plan.x_offset + plan.reduced_offset) // width
    drifts = [x.source // width - flags.source for x, flags in zip(*windows, strict=True)]
    drift = alignment(start - offsets["where"] - mask.offset, *drifts)
    return not device.skew and padded(mask.reduced, 1)[axis].source == 1 and drift * width >= 16


def _rows(plan: ArgMinMaxPlan, device: Device, offsets: Offsets) -> Launch:
    reduced, bytewise = padded(plan.reduced, 1), not _aligned(plan, device, offsets)
    axis, order = _longest(reduced), plan.ordering
    scattered = reduced[-1].extent * min(reduced[axis].source, LINE_BYTES)
    if scattered >= ROW_SETUP_BYTES or _has_long_rows(plan, device, offsets):
        axis = len(reduced) - 1
    chosen = traversals.rows(
        plan, device, reduced, axis, bytewise or not _is_in_step(plan, device, offsets, axis)
    )
    # The scores of doubles take so long that shorter batches leave the memory idle.
    doubles = order.floating and order.width == 8 and chosen.lanes > 1
    batch = 8 if doubles and reduced[axis].extent // chosen.segments >= LONG_ROW else 4
    return _bind(plan, device, "rows", chosen, bytewise, BATCH=batch)


def _columns_cost(plan: ArgMinMaxPlan, *_: Any) -> float:
    reduced = padded(plan.reduced, 1)
    if plan.kept[-1].source < reduced[-1].source:
        return 1
    alone = len(reduced) == 1 or size(reduced) < TEAM_ELEMENTS
    return 3 if alone and size(plan.kept) > reduced[_longest(reduced)].extent else 8


def _columns(plan: ArgMinMaxPlan, device: Device, offsets: Offsets) -> Launch:
    reduced, aligned = padded(plan.reduced, 1), _aligned(plan, device, offsets)
    chosen = traversals.columns(plan, device, reduced, _longest(reduced), aligned or 1)
    # The loads that a work-item has in flight. A last batch repeats some.
    steps = reduced[chosen.run].extent // chosen.segments
    batch = min(steps, min((8, 7, 4), key=lambda batch: -steps % batch // (steps / 16 + 1)))
    macros = {"BATCH": batch, "JOINS": chosen.parts > 1, "ONE_RUN": len(reduced) == 1}
    return _bind(plan, device, "columns", chosen, not aligned, chosen.team * chosen.lanes, **macros)


def _has_whole_vectors(plan: ArgMinMaxPlan) -> bool:
    """At any length, since the first axis is not among those that a vector of columns spans."""
    return len(plan.kept) > 1 or plan.kept[0].source != plan.ordering.width


def _has_short_rows(plan: ArgMinMaxPlan, device: Device, offsets: Offsets) -> bool:
    fits = plan.kept and 0 < _row_bytes(plan) <= plan.kept[-1].source <= device.local_bytes // 2
    return bool(
        fits and not plan.mask and len(plan.reduced) <= 1 and _aligned(plan, device, offsets)
    )


def _short_rows_cost(plan: ArgMinMaxPlan, *_: Any) -> float:
    lane = plan.kept[-1]
    return 2 if lane.source <= 2 * _row_bytes(plan) + 32 and lane.extent >= 64 else 8


def _short_rows(plan: ArgMinMaxPlan, device: Device, _: Offsets) -> Launch:
    (run,) = padded(plan.reduced, 1)
    step = -run.source if plan.prefers_end(run) else run.source
    macros = {"BATCH": 6, "STAGED_BYTES": device.local_bytes, "STEP_BYTES": step}
    return _bind(plan, device, "short_rows", traversals.short_rows(plan, device), False, **macros)


ROUTES = (
    Route(
        "argminmax.columns",
        lambda plan, *_: bool(plan.kept),
        _columns_cost,
        _columns,
        shortens=_has_whole_vectors,
    ),
    Route(
        "argminmax.rows",
        always,
        lambda *call: 1.2 if _has_long_rows(*call) else 4,
        _rows,
        shortens=always,
    ),
    Route("argminmax.short_rows", _has_short_rows, _short_rows_cost, _short_rows, shortens=always),
)
