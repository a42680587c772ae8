"""Reads a tile into scratch, converts it, and writes it. A dense end needs no step of its own."""

from collections.abc import Callable

from fastops.cpu.compiler.intrinsics import call, load
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.convert.routes import STAGED_BYTES, Arrays, Tiles
from fastops.cpu.copy.inner import run_copy
from fastops.cpu.copy.turning import TRANSPOSE_SCRATCH
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.walker import locate

_carve = carver(STAGED_BYTES, STAGED_BYTES, TRANSPOSE_SCRATCH)


def tiles() -> Callable[..., int]:
    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Tiles, arguments), load(Arrays, operands)
        staged, converted, copying = _carve(space)
        for number in range(first, end):
            tile = locate(a.walk, number)
            x, result = arrays.x + a.offset + tile.source, arrays.result + tile.target
            position = locate(a.positions, number).target
            # A tile at an edge moves back until it is whole, and writes some results again.
            i, j, k = a.column, a.row, a.plane
            back = i.extent - tile.counts[0], j.extent - tile.counts[1], k.extent - tile.counts[2]
            x -= back[0] * i.source + back[1] * j.source + back[2] * k.source
            result -= back[0] * i.target + back[1] * j.target + back[2] * k.target
            position -= back[0] * i.position + back[1] * j.position + back[2] * k.position
            if a.read.kernel:
                run_copy(a.read, x, staged, copying)
                x = staged
            start = converted if a.write.kernel else result
            for outer in range(a.outer.extent):
                places = x + outer * a.outer.source, start + outer * a.outer.target
                factors = position + outer * a.outer.position, arrays.factors
                failure = call(a.converter.convert, (arguments, *places, a.length, *factors))
                if failure:
                    return failure
            if a.write.kernel:
                run_copy(a.write, converted, result, copying)
        return DONE

    return run
