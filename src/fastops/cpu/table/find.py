"""A table's find and contains."""

from collections.abc import Callable

from fastops.cpu.compiler.intrinsics import call, load
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.hashing import RESOLVING_BYTES
from fastops.cpu.shared.memory import copy_bytes
from fastops.cpu.shared.rows import ROWS_BYTES, write_hits
from fastops.cpu.shared.walker import locate
from fastops.cpu.table.routes import Find, FindArrays


def find() -> Callable[..., int]:
    carve = carver(ROWS_BYTES, RESOLVING_BYTES)

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Find, arguments), load(FindArrays, operands)
        rows, resolving = carve(space)
        for number in range(first, end):
            tile = locate(a.walk, number)
            count = tile.counts[0]
            keys = arrays.indices, arrays.buckets
            call(a.resolver.resolve, (arguments, *keys, resolving, tile.start, count, rows))
            if arrays.rows:
                copy_bytes(arrays.rows + 8 * tile.start, rows, 8 * count)
            else:
                write_hits(arrays.hits + tile.start, rows, count)
        return DONE

    return run
