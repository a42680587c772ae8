"""Chooses the kernel and the tiles of an argmin or argmax, by their estimated cost."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from fastops.cpu.staging import needs_staging, read_cost
from fastops.cpu.target import LINE_BYTES, VECTOR_BYTES
from fastops.cpu.tiles import WHOLE, Cut
from fastops.plan.ordering import Ordering
from fastops.plan.window import UNIT, Axis, Window, even_block, size, span

MAX_WINNERS = 2048  # results in a tile
COLUMN_BYTES = 4096  # the width of a tile of columns: a page, which memory streams well
SHORT_ROW = 256  # elements that a transposed row may span: a one-byte lane can count them
STAGED_BYTES = 8192
TILE_BYTES = 64 << 10
TOGETHER = 4  # steps that columns make in one pass over their running bests
STEP_BYTES = 1024  # short rows of columns are read this many bytes at a time


class Traversal(NamedTuple):
    kernel: str
    cost: float  # rough cycles for each element
    lanes: Cut  # of the kept window
    segments: Cut  # of the reduced window, less the axes that are folded
    stages: bool
    lane_stride: int = 1
    step_rows: int = 1
    folded: Window = ()  # the densest reduced axes, if they are searched as lanes


def _candidates(window: Window) -> set[int]:
    """The axes worth running along: the densest and the longest."""
    return {len(window) - 1, _longest(window)}


def _longest(window: Window) -> int:
    return max(range(len(window)), key=lambda i: window[i].extent)


def _long_rows(order: Ordering, kept: Window, reduced: Window, axis: int) -> Traversal:
    run, width = reduced[axis], order.width
    stages = needs_staging(run, order)
    cost = read_cost(run, order) + (45 + 30 * stages) / run.extent
    segment = even_block(run.extent, (STAGED_BYTES if stages else TILE_BYTES) // width, 64)
    lane = max(_candidates(kept), key=lambda i: min(kept[i].extent, 16))
    # Rows that share cache lines go in one tile, so that memory is read once.
    shared = kept[lane].source < run.source
    rows = LINE_BYTES // width if shared else TILE_BYTES // (size(reduced) * width)
    lanes = Cut(lane, even_block(kept[lane].extent, min(rows, MAX_WINNERS)))
    return Traversal("argminmax_rows.long_rows", cost, lanes, Cut(axis, segment), stages)


def _short_rows(order: Ordering, kept: Window, reduced: Window, axis: int) -> Traversal | None:
    lane, (run, *others), width = kept[axis], reduced, order.width
    row_bytes = (run.extent - 1) * run.source + width
    if others or run.source % width or max(row_bytes // width, run.extent) > SHORT_ROW:
        return None
    rows = even_block(lane.extent, min(TILE_BYTES // max(lane.source, 1), MAX_WINNERS // 4), 64)
    filled = lane.extent / max(lane.extent, VECTOR_BYTES // width)
    scattered = lane.source > 2 * row_bytes + LINE_BYTES
    row_cost = -(-row_bytes // 16) * 1.2 / filled + 1.3 + 4 * scattered + 65 / lane.extent
    cost = row_cost / run.extent + 2 * order.swapped
    return Traversal(
        "argminmax_rows.short_rows", cost, Cut(axis, rows), Cut(0, WHOLE), order.swapped
    )


def _columns(
    order: Ordering, kept: Window, reduced: Window, axis: int | None, split: int, unit: int
) -> Traversal | None:
    """Lanes lie `unit` bytes apart. They cover a kept axis, if any, and `reduced[split:]`."""
    width, most_lanes = order.width, min(COLUMN_BYTES // order.width, MAX_WINNERS)
    lane, walked, folded = UNIT if axis is None else kept[axis], reduced[:split], reduced[split:]
    if not unit or any(covered.source % unit for covered in (lane, *folded)):
        return None
    gap, fold_lanes = lane.source // unit, span(folded, unit)[1] // unit
    if max(fold_lanes, size(folded)) > most_lanes:
        return None
    most = min((most_lanes - fold_lanes) // max(gap, 1) + 1, most_lanes)
    results = min(even_block(lane.extent, most, min(most, 64)), lane.extent)
    lanes, used = (results - 1) * gap + fold_lanes, results * size(folded)

    along = _longest(walked)
    run, step_rows = walked[along], 1
    if run.source % unit == 0 and lanes * unit <= run.source <= lanes * unit + LINE_BYTES:
        # Folded lanes are merged one by one, which must stay a small part of the work.
        pitch = run.source // unit
        worthwhile = math.isqrt(2 * size(walked) // used)
        step_rows = max(min(STEP_BYTES // (pitch * width), worthwhile, run.extent), 1)
        lanes += (step_rows - 1) * pitch
    # A lane counts its own steps.
    steps = min(256**width, max(4 * TILE_BYTES // (lanes * width), 64))
    segments = Cut(along, even_block(run.extent, steps * step_rows, step_rows))
    stages = unit != width or order.swapped

    step_cost = 7 + 12 * stages + lanes * read_cost(Axis(lanes, unit, 0), order)
    run_cost = step_cost * max(run.extent / step_rows, TOGETHER)
    run_cost += -(-run.extent // segments.block) * (55 + 0.8 * lanes)
    unfolds = step_rows > 1 or bool(folded) or gap > 1
    cost = run_cost / (used * run.extent) + (3 * step_rows * unfolds + 35 / used) / size(walked)
    return Traversal(
        "argminmax_columns.columns",
        cost,
        Cut(axis or 0, results),
        segments,
        stages,
        unit,
        step_rows,
        folded,
    )


def _traversals(order: Ordering, kept: Window, reduced: Window) -> Iterator[Traversal | None]:
    for axis in _candidates(reduced):
        yield _long_rows(order, kept, reduced, axis)
    for axis in _candidates(kept):
        yield _short_rows(order, kept, reduced, axis)
    for across in (*_candidates(kept), None):
        for split in range(1, len(reduced) + 1):
            covered = (() if across is None else (kept[across],)) + reduced[split:]
            densest = min((axis.source for axis in covered), default=reduced[-1].source)
            for unit in {order.width, densest}:
                yield _columns(order, kept, reduced, across, split, unit)


def choose(order: Ordering, kept: Window, reduced: Window) -> Traversal:
    return min(filter(None, _traversals(order, kept, reduced)), key=lambda option: option.cost)
