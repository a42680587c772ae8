"""Finds the short repeating byte pattern of a window, for the shuffle kernel.

Reversing the channels of RGB pixels repeats with a period of 3 bytes, read from the offsets
0, -1, -2. A 16-byte vector holds five periods: one load, one permutation and one store move a
chunk of 15 bytes. Patterns whose sources lie further apart need up to four loads a chunk.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastops.cpu.compiler.target import PERMUTE_BYTES
from fastops.plan.window import UNIT, Axis, Window, with_row_axis

MAX_SHUFFLE_LOADS = 4
# Costs, in cycles, of which moving one item without this kernel takes one. They are
# fitted to random views.
LOAD_COST = 1 + PERMUTE_BYTES / 20  # with its permutation
CHUNK_COST = 1
FAR_CHUNK_COST = 12  # across rows that are this far apart, a tile is too narrow to fill lines
FAR_BYTES = 256
ROW_COST = 4
PLANE_COST = 70  # a tile has the rows of only one


class Pattern(NamedTuple):
    window: Window  # its last axis steps from one period to the next
    chunk: int  # bytes of the result, a whole number of periods
    outputs: Axis  # rows, such as colour planes, that are all picked from the same loads
    starts: Any  # where each load is
    offsets: Any  # for each output: where in the source each byte of a chunk is
    tables: Any  # for each output: the lane of each byte, and then the load that has it

    @property
    def reach(self) -> tuple[int, int]:
        return int(self.starts[0]), int(self.starts[-1]) + PERMUTE_BYTES


def _cover(offsets: list[int]) -> list[int]:
    """The fewest vectors that hold all these bytes."""
    starts: list[int] = []
    for offset in sorted(offsets):
        if not starts or offset >= starts[-1] + PERMUTE_BYTES:
            starts.append(offset)
    return starts


def _cover_of_rows(row: Axis, chunk: list[int], loads: list[int]) -> list[int] | None:
    """As many vectors as `loads` that hold this chunk of every row, if there are such."""
    if len(loads) == 1 or row.extent > MAX_SHUFFLE_LOADS:
        return None
    shared = _cover([offset + i * row.source for i in range(row.extent) for offset in chunk])
    return shared if len(shared) == len(loads) else None


def cheapest_chunk(window: Window, item: int) -> tuple[float, Window, list[int], list[int]]:
    """The cost of a byte, and what `tabulate` takes. An item fills half a vector at most."""
    best: Any = (math.inf,)
    period = list(range(item))
    for rank in range(len(window), 0, -1):
        run = window[rank - 1]
        if run.target != len(period):
            break
        (*_, row, _), crosswise = with_row_axis(window[:rank])
        per_row = ROW_COST + PLANE_COST / row.extent
        per_store = FAR_CHUNK_COST if crosswise and abs(run.source) > FAR_BYTES else CHUNK_COST
        most = min(PERMUTE_BYTES // len(period), run.extent)
        offsets = [i * run.source + offset for i in range(most) for offset in period]
        fitting = (PERMUTE_BYTES * loads // max(abs(run.source), 1) for loads in range(1, 5))
        for periods in {most, *(min(n + extra, most) for n in fitting for extra in (0, 1))} - {0}:
            chunk = offsets[: periods * len(period)]
            starts = _cover(chunk)
            chunks = -(-run.extent // periods)
            shared = crosswise and _cover_of_rows(row, chunk, starts)
            per_chunk = len(starts) * LOAD_COST / (2 if shared else 1) + per_store
            cost = (chunks * per_chunk + per_row) / (run.extent * len(period))
            if len(starts) <= MAX_SHUFFLE_LOADS and cost < best[0]:
                best = cost, window[:rank], chunk, starts
        if most < run.extent:
            break
        period = offsets
    return best


def tabulate(window: Window, chunk: list[int], loads: list[int]) -> Pattern:
    (*outer, row, run), crosswise = with_row_axis(window)
    outputs = UNIT
    if crosswise and (shared := _cover_of_rows(row, chunk, loads)):
        window, outputs, loads = (*outer, run), row, shared
    offsets = np.add.outer(
        np.arange(outputs.extent) * outputs.source, np.resize(chunk, PERMUTE_BYTES)
    )
    starts = np.array(loads)
    owners = np.searchsorted(starts, offsets, side="right") - 1
    tables = np.hstack([offsets - starts[owners], owners]).astype(np.uint8)
    return Pattern(window, len(chunk), outputs, starts, offsets, tables)
