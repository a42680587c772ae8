"""What both kernels of top_k share."""

from functools import cache
from typing import Any, NamedTuple

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import move_piece, quotient, set_word, word
from fastops.cpu.shared.walker import locate
from fastops.cpu.top_k.routes import Arrays, TopK


class Part(NamedTuple):
    """The same stretch of some neighbouring rows."""

    source: int  # of the first row's first element
    target: int
    rows: int
    start: int
    length: int


@helper
def locate_part(a: TopK, number: int) -> Part:
    tile, part = locate(a.rows, number % a.rows.tiles), quotient(number, a.rows.tiles)
    start = quotient(a.run.extent * part, a.parts)
    length = quotient(a.run.extent * (part + 1), a.parts) - start
    return Part(tile.source, tile.target + part * a.k, tile.counts[0], start, length)


@cache
def emitter(width: int) -> Any:
    """`emit(a, arrays, part, row, rank, position)` writes the element at a position in a part."""

    @helper
    def emit(a: TopK, arrays: Arrays, part: Part, row: int, rank: int, position: int) -> None:
        x, origins, values, indices = arrays
        index = part.start + position
        source = part.source + row * a.lane.source + index * a.run.source
        target = part.target + row * a.lane.target + rank * a.run.target
        move_piece(values + target * width, x + source, width)
        set_word(indices, target, word(origins, source // width) if origins else index)

    return emit
