"""Gathers each tile of indices in their memory's order, and transposes it into the results."""

from collections.abc import Callable

from fastops.cpu.compiler.intrinsics import call, free, load, malloc, record_bytes, scratch, store
from fastops.cpu.compiler.target import LINE_BYTES
from fastops.cpu.copy.inner import run_copy
from fastops.cpu.gather.loops import Arrays
from fastops.cpu.gather.routes import Crosswise
from fastops.cpu.runtime.status import DONE, NO_MEMORY
from fastops.cpu.shared.walker import locate

ARRAYS_BYTES = record_bytes(Arrays)


def crosswise() -> Callable[..., int]:
    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Crosswise, arguments), load(Arrays, operands)
        memory, own = malloc(3 * a.part_bytes + LINE_BYTES), scratch(ARRAYS_BYTES)
        if not memory:
            return NO_MEMORY
        indices = memory + -memory % LINE_BYTES
        items, hits = indices + a.part_bytes, indices + 2 * a.part_bytes
        answers = arrays.result and items, arrays.hits and hits, arrays.rows and items
        store(own, Arrays(indices, arrays.x, arrays.fill, arrays.buckets, *answers))
        status = DONE
        for number in range(first, end):
            # A tile at an edge moves back until it is whole, and writes some results again.
            tile = locate(a.walk, number)
            rows, columns = a.row.extent - tile.counts[0], a.column.extent - tile.counts[1]
            source = tile.source - rows * a.row.source - columns * a.column.source
            position = tile.target - rows * a.row.target - columns * a.column.target
            run_copy(a.read, arrays.indices + source, indices, space)
            status = call(a.gather.kernel, (a.gather.arguments, own, space, 0, a.gather.tiles))
            if status != DONE:
                break
            if arrays.result or arrays.rows:
                run_copy(
                    a.write_items, items, (arrays.result or arrays.rows) + position * a.item, space
                )
            if arrays.hits:
                run_copy(a.write_hits, hits, arrays.hits + position, space)
        free(memory)
        return status

    return run
