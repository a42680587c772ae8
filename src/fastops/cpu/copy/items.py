"""Copies any window, one item at a time."""

from collections.abc import Callable

from fastops.cpu.compiler.intrinsics import load
from fastops.cpu.compiler.target import LINE_BYTES
from fastops.cpu.copy.jobs import Arrays
from fastops.cpu.copy.routes import Items
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.memory import mover, prefetch_range, strided_mover
from fastops.cpu.shared.streaming import stream_all
from fastops.cpu.shared.walker import locate

SHORT_ITEM_BYTES = 512  # the hardware follows the writes of longer ones better by itself


def items(piece: int, exact: bool) -> Callable[..., int]:
    move = mover(piece, exact)
    move_all = strided_mover(piece, exact)

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Items, arguments), load(Arrays, operands)
        for number in range(first, end):
            tile = locate(a.walk, number)
            size, columns, rows, planes = tile.counts
            for plane in range(planes):
                x = arrays.x + a.offset + tile.source + plane * a.plane.source
                result = arrays.result + tile.target + plane * a.plane.target
                for row in range(rows):
                    source, target = x + row * a.row.source, result + row * a.row.target
                    step, stride = a.column.target, a.column.source
                    if piece == LINE_BYTES and a.streams:
                        stream_all(target, step, source, stride, columns, size, a.ahead)
                    elif piece == LINE_BYTES and a.fetches:
                        in_order = step == size <= SHORT_ITEM_BYTES
                        for i in range(columns):
                            prefetch_range(source + i * stride + a.ahead, size)
                            move(target + i * step, source + i * stride, size, in_order)
                    else:
                        move_all(target, step, source, stride, columns, size)
        return DONE

    return run
