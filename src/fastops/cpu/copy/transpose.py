"""Copies a window that is read across its rows."""

from collections.abc import Callable

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import call, load, prefetch, prefetch_to_write, scratch
from fastops.cpu.compiler.simd import vector
from fastops.cpu.compiler.target import LINE_BYTES, VECTOR_BYTES
from fastops.cpu.compiler.transposing import load_transposed, store_rows
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.copy.jobs import Arrays
from fastops.cpu.copy.turning import TRANSPOSE_SCRATCH, TRANSPOSED_WIDTHS, Transpose
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.memory import copy_bytes, part_storer, prefetch_range
from fastops.cpu.shared.walker import locate

SOURCE_AHEAD_BYTES = 2 * LINE_BYTES


def transpose(item: int) -> Callable[..., int]:
    """Tiles whose rows are adjacent in x and whose columns are adjacent in the result."""
    width = TRANSPOSED_WIDTHS[item]
    kind, as_bytes = vector(width), vector(1)
    lanes, side = kind.lanes, 16 // width
    store_part = part_storer(VECTOR_BYTES)
    block_bytes = side * VECTOR_BYTES
    fetched_rows = side if width > 1 else 0  # sixteen at a time cost more than they save
    carve = carver(TRANSPOSE_SCRATCH)

    @helper
    def turn(
        target: int, pitch: int, source: int, stride: int, columns: int, rows: int, fetches: bool
    ) -> None:
        narrow = scratch(block_bytes)
        for top in range(0, rows, side):
            # A last block moves back to overlap its neighbour, where there is one.
            row = max(min(top, rows - side), 0)
            # To the next rows, and from the last to the first of the tile beside this one.
            down = min(side, rows - side - row) * pitch
            ahead = down if top + side < rows else columns * item - row * pitch
            # Each of the four blocks in a line asks for a quarter of the later lines.
            later = top * item + SOURCE_AHEAD_BYTES
            later += columns * stride - rows * item if later >= rows * item + LINE_BYTES else 0
            later += top // side % 4 * stride
            for left in range(0, columns, lanes):
                column = max(min(left, columns - lanes), 0)
                if fetches:
                    for i in range(0, lanes, 4):
                        prefetch(source + (column + i) * stride + later)
                block = load_transposed(kind, source + column * stride + row * item, stride, item)
                corner = target + row * pitch + column * item
                if rows >= side and columns >= lanes:
                    for i in range(fetched_rows):
                        prefetch_to_write(corner + ahead + i * pitch)
                    store_rows(corner, pitch, block, item)
                else:
                    store_rows(narrow, VECTOR_BYTES, block, item)
                    for i in range(min(rows, side)):
                        line = load(as_bytes, narrow + i * VECTOR_BYTES)
                        store_part(corner + i * pitch, line, min(columns, lanes) * item)

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Transpose, arguments), load(Arrays, operands)
        x, (staged,) = arrays.x + a.offset, carve(space)
        for number in range(first, end):
            tile = locate(a.walk, number)
            columns, rows, planes, _ = tile.counts
            for plane in range(planes):
                source, stride = x + tile.source + plane * a.plane.source, a.column.source
                reach = (max(columns, lanes) - 1) * stride + max(rows - side, 0) * item + 16
                if a.stages or source + reach > x + a.limit:
                    for i in range(columns):
                        line = source + i * stride
                        prefetch_range(line + a.ahead, rows * a.fetched)
                        copy = staged + i * a.staged_pitch
                        if item < width:
                            copy_bytes(copy, line, rows * item)
                        else:
                            call(a.stage, (copy, line, rows, a.row.source, 0))
                    source, stride = staged, a.staged_pitch
                target = arrays.result + a.result_offset + tile.target + plane * a.plane.target
                turn(target, a.row.target, source, stride, columns, rows, a.fetches != 0)
        return DONE

    return run
