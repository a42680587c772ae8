"""The three traversals of strided_slice and copy. Arrays: (x, result)."""

from collections.abc import Callable

from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import call, load, move_piece, prefetch, scratch, store, word
from fastops.cpu.kernels.memory import part_storer, prefetch_range, strided_mover
from fastops.cpu.kernels.simd import (
    below,
    load_transposed,
    permute,
    select,
    store_rows,
    vector,
)
from fastops.cpu.kernels.walker import locate
from fastops.cpu.strided_slice import TRANSPOSE_SCRATCH, Items, Shuffle, Transpose
from fastops.cpu.target import PERMUTE_BYTES, VECTOR_BYTES


def items(piece: int, exact: bool) -> Callable[..., int]:
    """Any window, one item at a time."""
    move_all = strided_mover(piece, exact)

    def run(arguments: int, arrays: int, first: int, end: int) -> int:
        a = load(Items, arguments)
        for number in range(first, end):
            tile = locate(a.walk, number)
            size, columns, rows, planes = tile.counts
            for plane in range(planes):
                x = word(arrays, 0) + a.offset + tile.source + plane * a.plane.source
                result = word(arrays, 1) + tile.target + plane * a.plane.target
                for row in range(rows):
                    source, target = x + row * a.row.source, result + row * a.row.target
                    move_all(target, a.column.target, source, a.column.source, columns, size)
        return 1

    return run


def shuffle(loads: int) -> Callable[..., int]:
    """Rows that repeat a short pattern: each chunk is picked from a few vectors by a table."""
    kind = vector(1, PERMUTE_BYTES)
    store_part = part_storer(PERMUTE_BYTES)

    def run(arguments: int, arrays: int, first: int, end: int) -> int:
        a = load(Shuffle, arguments)
        table, owner = scratch(PERMUTE_BYTES), load(kind, a.owners)
        store(table, load(kind, a.lanes))  # aligned, since it is read for every chunk
        starts = word(a.starts, 0), word(a.starts, 1), word(a.starts, 2), word(a.starts, 3)
        x = word(arrays, 0) + a.offset
        for number in range(first, end):
            tile = locate(a.walk, number)
            periods, rows, _, _ = tile.counts
            for row in range(rows):
                source = x + tile.source + row * a.row.source
                target = word(arrays, 1) + tile.target + row * a.row.target
                row_end = target + periods * a.period
                # Rows that read the same lines share the work of prefetching them.
                ahead = a.ahead + word(a.starts, row % loads * a.crosswise)
                while target < row_end:
                    if below(source - x - a.safe_start, a.safe_length):
                        prefetch(source + ahead)
                        if not a.crosswise:
                            for i in range(1, loads):
                                prefetch(source + starts[i] + a.ahead)
                        chunk = permute(load(kind, source + starts[0]), table)
                        for i in range(1, loads):
                            other = permute(load(kind, source + starts[i]), table)
                            chunk = select(owner == i, other, chunk)
                        if target + PERMUTE_BYTES <= row_end:
                            store(target, chunk)  # the next chunk overwrites the excess
                        else:
                            store_part(target, chunk, row_end - target)
                    else:  # whole vectors would reach outside x
                        for i in range(min(a.chunk, row_end - target)):
                            move_piece(target + i, source + word(a.offsets, i), 1)
                    source += a.advance
                    target += a.chunk
        return 1

    return run


def transpose(width: int) -> Callable[..., int]:
    """Tiles whose rows are adjacent in x and whose columns are adjacent in the result."""
    kind, as_bytes = vector(width), vector(1)
    lanes, side = kind.lanes, 16 // width
    store_part = part_storer(VECTOR_BYTES)
    block_bytes = side * VECTOR_BYTES

    @helper
    def turn(target: int, pitch: int, source: int, stride: int, columns: int, rows: int) -> None:
        narrow = scratch(block_bytes)
        for top in range(0, rows, side):
            # A last block moves back to overlap its neighbour, where there is one.
            row = max(min(top, rows - side), 0)
            for left in range(0, columns, lanes):
                column = max(min(left, columns - lanes), 0)
                block = load_transposed(kind, source + column * stride + row * width, stride)
                corner = target + row * pitch + column * width
                if rows >= side and columns >= lanes:
                    store_rows(corner, pitch, block)
                else:
                    store_rows(narrow, VECTOR_BYTES, block)
                    for i in range(min(rows, side)):
                        line = load(as_bytes, narrow + i * VECTOR_BYTES)
                        store_part(corner + i * pitch, line, min(columns, lanes) * width)

    def run(arguments: int, arrays: int, first: int, end: int) -> int:
        a = load(Transpose, arguments)
        x, staged = word(arrays, 0) + a.offset, scratch(TRANSPOSE_SCRATCH)
        for number in range(first, end):
            tile = locate(a.walk, number)
            columns, rows, planes, _ = tile.counts
            for plane in range(planes):
                source, stride = x + tile.source + plane * a.plane.source, a.column.source
                reach = (max(columns, lanes) - 1) * stride + max(rows, side) * width
                if a.stages or source + reach > x + a.limit:
                    for i in range(columns):
                        line = source + i * stride
                        prefetch_range(line + a.ahead, rows * width)
                        call(a.stage, (staged + i * a.staged_pitch, line, rows, a.row.source, 0))
                    source, stride = staged, a.staged_pitch
                target = word(arrays, 1) + tile.target + plane * a.plane.target
                turn(target, a.row.target, source, stride, columns, rows)
        return 1

    return run
