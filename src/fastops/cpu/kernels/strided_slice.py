"""The three traversals of strided_slice and copy. Arrays: (x, result)."""

from collections.abc import Callable

from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import (
    call,
    load,
    move_piece,
    nth,
    prefetch,
    scratch,
    store,
    word,
)
from fastops.cpu.kernels.memory import copy_bytes, part_storer, prefetch_range, strided_mover
from fastops.cpu.kernels.simd import (
    Vec,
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
from fastops.cpu.variants import MAX_SHUFFLE_LOADS

TABLES_BYTES = 2 * PERMUTE_BYTES * MAX_SHUFFLE_LOADS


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

    @helper
    def pick(vectors: Vec, lanes: int) -> Vec:
        owners, chunk = load(kind, lanes + PERMUTE_BYTES), permute(vectors[0], lanes)
        for i in range(1, loads):
            chunk = select(owners == i, permute(nth(vectors, i), lanes), chunk)
        return chunk

    @helper
    def shuffle_row(a: Shuffle, x: int, offset: int, target: int, size: int, tables: int) -> None:
        starts = word(a.starts, 0), word(a.starts, 1), word(a.starts, 2), word(a.starts, 3)
        outputs, end = a.outputs if loads > 1 else 1, target + size
        while target < end:
            source = x + offset
            if below(offset - a.safe_start, a.safe_length):
                for i in range(loads):
                    prefetch(source + nth(starts, i) + a.ahead)
                # Those beyond `loads` are never used, and so never read.
                vectors = (
                    load(kind, source + starts[0]),
                    load(kind, source + starts[1]),
                    load(kind, source + starts[2]),
                    load(kind, source + starts[3]),
                )
                for output in range(outputs):
                    chunk = pick(vectors, tables + output * 2 * PERMUTE_BYTES)
                    if target + PERMUTE_BYTES <= end:  # the next chunk overwrites the excess
                        store(target + output * a.output_step, chunk)
                    else:
                        store_part(target + output * a.output_step, chunk, end - target)
            else:  # whole vectors would reach outside x
                for output in range(outputs):
                    for i in range(min(a.chunk, end - target)):
                        byte = source + word(a.offsets, output * PERMUTE_BYTES + i)
                        move_piece(target + output * a.output_step + i, byte, 1)
            offset += a.advance
            target += a.chunk

    def run(arguments: int, arrays: int, first: int, end: int) -> int:
        a = load(Shuffle, arguments)
        tables = scratch(TABLES_BYTES)  # aligned, since they are read for every chunk
        copy_bytes(tables, a.tables, a.outputs * 2 * PERMUTE_BYTES)
        for number in range(first, end):
            tile = locate(a.walk, number)
            periods, rows, _, _ = tile.counts
            for row in range(rows):
                offset, target = tile.source + row * a.row.source, tile.target + row * a.row.target
                shuffle_row(
                    a,
                    word(arrays, 0) + a.offset,
                    offset,
                    word(arrays, 1) + target,
                    periods * a.period,
                    tables,
                )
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
