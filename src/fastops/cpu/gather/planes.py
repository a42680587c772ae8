"""take_along_axis among a few planes. Each passes by, and leaves its elements where it is named."""

from collections.abc import Callable

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import load, prefetch, store
from fastops.cpu.compiler.simd import SIGNED, resize, select, splat, vector
from fastops.cpu.compiler.target import VECTOR_BYTES
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.gather.loops import Arrays
from fastops.cpu.gather.stages import PICKED_BYTES, Planes
from fastops.cpu.runtime.status import BAD_DATA, DONE
from fastops.cpu.shared.classes import read_classes
from fastops.cpu.shared.memory import copy_bytes
from fastops.cpu.shared.walker import locate

_carve = carver(2 * PICKED_BYTES + 2 * VECTOR_BYTES, PICKED_BYTES, PICKED_BYTES)


def planes(width: int) -> Callable[..., int]:
    kind, element = vector(width), SIGNED[width]
    lanes, narrow = kind.lanes, vector(1, kind.lanes)

    @helper
    def pick(a: Planes, x: int, size: int, named: int, picked: int, following: int) -> None:
        """Two planes at a time. `following` is where the next band or tile begins."""
        for plane in range(0, a.limit, 2):
            other = min(plane + 1, a.limit - 1)
            first, second = x + plane * a.step, x + other * a.step
            ahead = 2 * a.step if plane + 2 < a.limit else following - first
            for start in range(0, size, VECTOR_BYTES):
                i = min(start, size - VECTOR_BYTES)
                prefetch(first + i + ahead)
                prefetch(second + i + ahead)
                wanted = load(kind, named + start)
                value = select(wanted == plane, load(kind, first + i), load(kind, picked + i))
                store(picked + i, select(wanted == other, load(kind, second + i), value))

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Planes, arguments), load(Arrays, operands)
        classes, named, picked = _carve(space)
        fill = splat(kind, load(element, arrays.fill) if arrays.fill else 0)
        for number in range(first, end):
            tile = locate(a.walk, number)
            back = max(lanes - tile.counts[0], 0)  # a short last tile moves back
            count, position = tile.counts[0] + back, tile.target - back
            rule = a.limit, a.wrap, arrays.fill == 0
            if not read_classes(arguments, arrays.indices, position, count, classes, *rule):
                return BAD_DATA
            size = count * width
            for start in range(0, count, lanes):
                some = load(narrow, classes + min(start, count - lanes))
                store(named + start * width, resize(kind, some, False))
            for band in range(a.band.extent):
                x = arrays.x + tile.source - back * width + band * a.band.source
                for start in range(0, size if arrays.fill else 0, VECTOR_BYTES):
                    store(picked + start, fill)
                following = x + a.band.source
                if band + 1 == a.band.extent:
                    following = x - band * a.band.source + size
                pick(a, x, size, named, picked, following)
                copy_bytes(arrays.result + (position + band * a.band.target) * width, picked, size)
        return DONE

    return run
