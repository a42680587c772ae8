"""The ways in which each search kernel could cover a window, with their costs."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastops.cpu.compiler.target import LINE_BYTES, VECTOR_BYTES
from fastops.cpu.shared.elements import needs_staging, read_cost
from fastops.cpu.shared.tiles import WHOLE, Cut
from fastops.plan.ordering import Ordering
from fastops.plan.window import MAX_CHANNELS, UNIT, Axis, Window, even_block, padded, size, span

MAX_WINNERS = 2048  # results in a tile
COLUMN_BYTES = 4096  # the width of a tile of columns: a page, which memory streams well
SHORT_ROW = 256  # elements that a transposed row may span: a one-byte lane can count them
STAGED_BYTES = 8192
TILE_BYTES = 64 << 10
TOGETHER = 4  # steps that columns make in one pass over their running bests
STEP_BYTES = 1024  # short rows of columns are read this many bytes at a time

Option = tuple[int | None, ...]


class Lanes(NamedTuple):
    """Where the elements of a tile of columns lie in its vectors. Other lanes are ignored."""

    stride: int = 1  # bytes of x from one lane to the next
    spacing: int = 0  # lanes from one result to the next
    extent: int = 1  # lanes from a result's first to its last
    step_rows: int = 1  # positions along the run that lie side by side

    def for_results(self, count: int) -> int:
        return (count - 1) * self.spacing + self.extent


class Traversal(NamedTuple):
    cost: float  # rough cycles for each element, fitted to random views
    results: Cut  # of the kept window
    segments: Cut  # of the reduced window, less the axes that are folded
    stages: bool
    lanes: Lanes = Lanes()
    folded: Window = ()  # the densest reduced axes, if they are searched as lanes
    in_lanes: bool = False  # whether neighbouring results have neighbouring lanes
    woven: Window = ()  # the densest kept axis, if a tile has all of it besides its results


def _candidates(window: Window) -> set[int]:
    """The axes worth running along: the densest and the longest."""
    return {len(window) - 1, _longest(window)} if len(window) > 1 else {0}


def _longest(window: Window) -> int:
    extents = [axis.extent for axis in window]
    return extents.index(max(extents))


def _long_rows(order: Ordering, kept: Window, reduced: Window, axis: int) -> Traversal:
    run, width = reduced[axis], order.width
    stages = needs_staging(run, order)
    cost = read_cost(run, order) + (45 + 30 * stages) / run.extent
    segment = even_block(run.extent, (STAGED_BYTES if stages else TILE_BYTES) // width, 64)
    lane = max(_candidates(kept), key=lambda i: min(kept[i].extent, 16)) if kept[1:] else 0
    # Rows that share cache lines go in one tile, so that memory is read once.
    shared = kept[lane].source < run.source
    rows = LINE_BYTES // width if shared else TILE_BYTES // (size(reduced) * width)
    results = Cut(lane, even_block(kept[lane].extent, min(rows, MAX_WINNERS)))
    return Traversal(cost, results, Cut(axis, segment), stages)


def _woven(order: Ordering, kept: Window, reduced: Window) -> Traversal | None:
    (run, *others), few, outer, width = reduced, kept[-1], padded(kept[:-1], 1), order.width
    positions = VECTOR_BYTES // (few.extent * width)
    adjoin = few.source == width and run.source == few.extent * width
    if others or order.swapped or not (adjoin and positions):
        return None
    steps, slab_bytes = -(-run.extent // positions), run.extent * run.source
    if not 1 < steps <= 256**width or slab_bytes > TILE_BYTES:  # a lane counts its own steps
        return None
    axis = max(_candidates(outer), key=lambda i: (min(outer[i].extent, 16), i))
    most = min(TILE_BYTES // slab_bytes, (MAX_WINNERS - 8) // few.extent)
    slabs = even_block(outer[axis].extent, most)
    slab_cost = steps * (2.5 + order.floating) + few.extent * (18 + 30 / slabs)
    cuts, lanes = (Cut(axis, slabs), Cut(0, WHOLE)), Lanes(width, step_rows=positions)
    return Traversal(slab_cost * width / slab_bytes, *cuts, False, lanes, woven=(few,))


def _short_rows(order: Ordering, kept: Window, reduced: Window, axis: int) -> Traversal | None:
    lane, (run, *others), width = kept[axis], reduced, order.width
    row_bytes = (run.extent - 1) * run.source + width
    if others or run.source % width or max(row_bytes // width, run.extent) > SHORT_ROW:
        return None
    most = min(TILE_BYTES // max(lane.source, 1), MAX_WINNERS // min(max(width, 2), 4))
    rows = even_block(lane.extent, most, 64)
    filled = lane.extent / max(lane.extent, VECTOR_BYTES // width)
    scattered = lane.source > 2 * row_bytes + LINE_BYTES
    row_cost = -(-row_bytes // 16) * 1.2 / filled + 1.3 + 4 * scattered + 65 / lane.extent
    if run.source == width and lane.source == row_bytes and run.extent <= MAX_CHANNELS:
        row_cost -= 1
    cost = row_cost / run.extent + 2 * order.swapped
    return Traversal(cost, Cut(axis, rows), Cut(0, WHOLE), order.swapped, in_lanes=True)


def _lay_out(
    width: int, stride: int, across: Axis, folded: Window, run: Axis, rows: int
) -> tuple[Lanes, int] | None:
    """The lanes of a tile that has `rows` positions to walk, and how many results they hold."""
    most_lanes = min(COLUMN_BYTES // width, MAX_WINNERS)
    if not stride or across.source % stride or any(axis.source % stride for axis in folded):
        return None
    lanes = Lanes(stride, across.source // stride, span(folded, stride)[1] // stride)
    if max(lanes.extent, size(folded)) > most_lanes:
        return None
    most = (most_lanes - lanes.extent) // max(lanes.spacing, 1) + 1
    results = min(even_block(across.extent, most, min(most, 64)), across.extent)
    pitch, rest = divmod(run.source, stride)
    if rest or not 0 <= (pitch - lanes.for_results(results)) * stride <= LINE_BYTES:
        return lanes, results
    # A result's lanes are merged one by one, which must stay a small part of the work.
    worthwhile = min(math.isqrt(2 * rows // (results * size(folded))), most_lanes // size(folded))
    step_rows = max(min(STEP_BYTES // (pitch * width), worthwhile, run.extent), 1)
    extent = lanes.extent + (step_rows - 1) * pitch
    return Lanes(stride, lanes.spacing, extent, step_rows), results


def _columns(
    order: Ordering, kept: Window, reduced: Window, axis: int | None, split: int, stride: int
) -> Traversal | None:
    """Lanes lie `stride` bytes apart. They cover a kept axis, if any, and `reduced[split:]`."""
    across, walked, folded = UNIT if axis is None else kept[axis], reduced[:split], reduced[split:]
    along, rows = _longest(walked), size(walked)
    run = walked[along]
    if not (layout := _lay_out(order.width, stride, across, folded, run, rows)):
        return None
    lanes, results = layout
    count, step_rows = lanes.for_results(results), lanes.step_rows
    # A lane counts its own steps.
    steps = min(256**order.width, max(4 * TILE_BYTES // (count * order.width), 64))
    segment = even_block(run.extent, steps * step_rows, step_rows)
    stages = stride != order.width or order.swapped

    step_cost = 7 + 12 * stages + count * read_cost(Axis(count, stride, 0), order)
    run_cost = step_cost * max(run.extent / step_rows, TOGETHER)
    run_cost += -(-run.extent // segment) * (55 + 0.8 * count)
    used = results * size(folded)
    tile_cost = 35 + 3 * used * step_rows * (count != results or bool(folded))
    cost = (run_cost / run.extent + tile_cost / rows) / used
    cuts = Cut(axis or 0, results), Cut(along, segment)
    return Traversal(cost, *cuts, stages, lanes, folded, lanes.spacing == 1)


def _along_reduced(order: Ordering, kept: Window, reduced: Window) -> Iterator[Option]:
    return ((axis,) for axis in _candidates(reduced))


def _along_kept(order: Ordering, kept: Window, reduced: Window) -> Iterator[Option]:
    return ((axis,) for axis in _candidates(kept))


def _across(order: Ordering, kept: Window, reduced: Window) -> Iterator[Option]:
    for across in (*_candidates(kept), None):
        for split in range(1, len(reduced) + 1):
            covered = (() if across is None else (kept[across],)) + reduced[split:]
            densest = min((axis.source for axis in covered), default=reduced[-1].source)
            for stride in {order.width, densest}:
                yield across, split, stride


class Way(NamedTuple):
    """A kernel's traversals. Both functions take the ordering, the kept and the reduced window."""

    options: Callable[..., Iterator[Option]]
    traversal: Callable[..., Traversal | None]  # and then one of those


WAYS = {
    "long_rows": Way(_along_reduced, _long_rows),
    "short_rows": Way(_along_kept, _short_rows),
    "columns": Way(_across, _columns),
    "woven": Way(lambda *search: iter([()]), _woven),
}
