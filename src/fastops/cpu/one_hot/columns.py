"""one_hot with a depth for each column."""

from collections.abc import Callable

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import call, load, move_piece, word
from fastops.cpu.compiler.simd import below
from fastops.cpu.compiler.target import LINE_BYTES
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.one_hot.routes import Arrays, OneHot
from fastops.cpu.one_hot.scatter import fill
from fastops.cpu.runtime.status import BAD_DATA, DONE
from fastops.cpu.shared.memory import copy_bytes
from fastops.cpu.shared.resolver import BLOCK
from fastops.cpu.shared.walker import locate

_carve = carver(8 * BLOCK + LINE_BYTES)


@helper
def _place(a: OneHot, indices: int, count: int, column: int, line: int, width: int) -> int:
    """Gives the address of the next column's line, or 0 for bad data."""
    for i in range(count):
        index, depth = word(indices, i), word(a.depths, column)
        if not below(index, depth) and a.wrap and index < 0:
            index += depth
        if below(index, depth):
            if width == 4:
                move_piece(line + 4 * index, a.on, 4)
            else:
                copy_bytes(line + width * index, a.on, width)
        elif a.checks_data:
            return 0
        line, column = line + depth * width, column + 1 if column + 1 < a.columns else 0
    return line


def columns() -> Callable[..., int]:
    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(OneHot, arguments), load(Arrays, operands)
        (indices,) = _carve(space)
        for number in range(first, end):
            tile = locate(a.walk, number)
            rows, line = tile.counts[1], arrays.result + tile.target
            if a.fills:
                fill(line, rows * a.depth * a.width, a.off, a.off_period, 0)
            for start in range(0, rows * a.columns, BLOCK):
                count, position = min(BLOCK, rows * a.columns - start), tile.source * a.columns
                call(a.reader.read, (arguments, arrays.indices, position + start, count, indices))
                block = indices, count, start % a.columns, line
                line = _place(a, *block, 4) if a.width == 4 else _place(a, *block, a.width)
                if not line:
                    return BAD_DATA
        return DONE

    return run
