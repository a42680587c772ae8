"""Launches a take of rows from a column-major array, as in shuffling a data frame's values.

Row by row, each element would cost a cache miss. Instead one column at a time is picked, while it
is in the cache. Each block of the result is column-major at first, and is then transposed in place.
"""

from typing import Any, NamedTuple

from fastops.cpu import library, pick, strided_slice
from fastops.cpu.indices import BLOCK
from fastops.cpu.launch import Launch, bind
from fastops.cpu.status import DONE
from fastops.cpu.target import CACHED_BYTES, LINE_BYTES
from fastops.cpu.tiles import Walk, walk
from fastops.cpu.variants import WIDTHS
from fastops.plan.base import UINT8, Result
from fastops.plan.lookup import GatherPlan
from fastops.plan.strided_slice import CopyPlan
from fastops.plan.window import Axis, size

BLOCK_BYTES = 128 << 10
RUN_BYTES = 256  # that a block takes from each column at least
MAX_COLUMNS = 2048  # so that a block's scratch stays within 512 kB
REUSES = 2  # a gather is as fast if it reads each line of a column fewer times


class Transposes(NamedTuple):
    """The copy kernel's own arguments follow."""

    walk: Walk
    offset: int
    block_bytes: int
    copy: int
    tiles: int  # of one block


def suits(plan: GatherPlan) -> bool:
    count, step = plan.rows.indices.length, abs(plan.source_step)
    if not (plan.refuses and plan.inner and plan.results[0].nbytes and plan.item in WIDTHS):
        return False
    column_bytes = plan.rows.limit * step
    return (
        step < LINE_BYTES
        and all(abs(axis.source) >= column_bytes for axis in plan.inner)
        and column_bytes * size(plan.inner) > 2 * CACHED_BYTES
        and count * LINE_BYTES >= REUSES * column_bytes
        and size(plan.inner) <= MAX_COLUMNS
    )


def _transposes(plan: GatherPlan, rows: range, block: int) -> Launch:
    width, row_bytes = plan.item, plan.target_step
    window = Axis(block, width, row_bytes), Axis(size(plan.inner), block * width, width)
    block_bytes = block * row_bytes
    one = CopyPlan(plan.operator, (Result((block_bytes,), UINT8),), window, width, 0)
    copy, copying = strided_slice.choose(one)
    blocks = walk((*plan.outer, Axis(len(rows) // block, 0, block_bytes)))
    arguments = Transposes(blocks, rows.start * row_bytes, block_bytes, copy, copying.walk.tiles)
    kernel, work = library.address("column_take.transposes"), 2 * blocks.tiles * block_bytes
    return bind(kernel, (arguments, copying), blocks.tiles, work)


def prepare(plan: GatherPlan) -> Launch:
    count = plan.rows.indices.length
    most = min(max(BLOCK_BYTES // plan.target_step, RUN_BYTES // plan.item), BLOCK)
    even = count // -(-count // most)
    whole = count - count % even
    steps = []
    for rows, block in (range(whole), even), (range(whole, count), count - whole):
        if rows:
            columns = tuple(axis._replace(target=axis.target * block) for axis in plan.inner)
            picking = pick.from_runs(plan, plan.outer + columns, rows, block)
            steps.append((picking, _transposes(plan, rows, block)))

    def launch(indices: Any, x: Any, result: Any) -> int:
        for picking, transposing in steps:
            if failure := picking(indices, x, result) or transposing(result):
                return failure
        return DONE

    return launch
