"""Finds the short repeating byte pattern of a window, for the shuffle kernel.

Reversing the channels of RGB pixels repeats with a period of 3 bytes, read from the offsets
0, -1, -2. A 16-byte vector holds five periods: one load, one permutation and one store move a
chunk of 15 bytes. Patterns whose sources lie further apart need up to four loads a chunk.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fastops.cpu.compiler.target import PERMUTE_BYTES
from fastops.plan.base import cached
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


class Chunk(NamedTuple):
    """A whole number of periods, as the kernel moves them at once."""

    periods: int
    offsets: tuple[int, ...]  # where in the source each byte is
    starts: tuple[int, ...]  # where each load is
    shared: bool  # whether these loads hold the chunk of every row too, such as colour planes


class Pattern(NamedTuple):
    window: Window  # its last axis steps from one period to the next
    chunk: Chunk
    outputs: Axis  # the rows that are all picked from the same loads


def _cover(offsets: Iterable[int]) -> tuple[int, ...]:
    """The fewest vectors that hold all these bytes."""
    starts: list[int] = []
    for offset in sorted(offsets):
        if not starts or offset >= starts[-1] + PERMUTE_BYTES:
            starts.append(offset)
    return tuple(starts)


@cached
def _chunks(period: tuple[int, ...], step: int, most: int, rows: int, row_step: int) -> Any:
    """The offsets of `most` periods, and the chunks of them that are worth weighing."""
    offsets = tuple(i * step + offset for i in range(most) for offset in period)
    fitting = (PERMUTE_BYTES * loads // max(abs(step), 1) for loads in range(1, 5))
    chunks = []
    for periods in {most, *(min(n + extra, most) for n in fitting for extra in (0, 1))} - {0}:
        own = offsets[: periods * len(period)]
        starts = _cover(own)
        of_all = _cover(offset + i * row_step for i in range(rows) for offset in own)
        shared = len(of_all) == len(starts) > 1
        if len(starts) <= MAX_SHUFFLE_LOADS:
            chunks.append(Chunk(periods, own, of_all if shared else starts, shared))
    return offsets, chunks


def cheapest_pattern(window: Window, item: int) -> tuple[float, Pattern | None]:
    """With the cost of a byte. An item fills half a vector at most."""
    lowest, best = math.inf, None
    period = tuple(range(item))
    for rank in range(len(window), 0, -1):
        extent, step, target = window[rank - 1]
        if target != len(period):
            break
        axes, crosswise = with_row_axis(window[:rank])
        row = axes[-2]
        per_row = ROW_COST + PLANE_COST / row.extent
        per_store = FAR_CHUNK_COST if crosswise and abs(step) > FAR_BYTES else CHUNK_COST
        most = min(PERMUTE_BYTES // target, extent)
        rows = row[:2] if crosswise and row.extent <= MAX_SHUFFLE_LOADS else (0, 0)
        period, chunks = _chunks(period, step, most, *rows)
        for chunk in chunks:
            per_chunk = len(chunk.starts) * LOAD_COST / (1 + chunk.shared) + per_store
            cost = (-(-extent // chunk.periods) * per_chunk + per_row) / (extent * target)
            if cost < lowest:
                lowest, best = cost, (rank, chunk)
        if most < extent:
            break
    if best is None:
        return lowest, None
    rank, chunk = best
    if not chunk.shared:
        return lowest, Pattern(window[:rank], chunk, UNIT)
    (*outer, row, run), _ = with_row_axis(window[:rank])
    return lowest, Pattern((*outer, run), chunk, row)


@cached
def tabulate(chunk: Chunk, outputs: int, step: int) -> tuple[bytes, bytes, bytes]:
    """Where the loads start. Then for each output: each byte's lane and load, and its offset."""
    offsets = np.add.outer(np.arange(outputs) * step, np.resize(chunk.offsets, PERMUTE_BYTES))
    starts = np.array(chunk.starts)
    owners = np.searchsorted(starts, offsets, side="right") - 1
    tables = np.hstack([offsets - starts[owners], owners]).astype(np.uint8)
    return np.resize(starts, MAX_SHUFFLE_LOADS).tobytes(), tables.tobytes(), offsets.tobytes()
