"""Runs a copy kernel for each index of a take, or for a group of them."""

from collections.abc import Callable

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import call, load, quotient, scratch, store, word
from fastops.cpu.compiler.target import VECTOR_BYTES
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.copy.inner import run_copy
from fastops.cpu.copy.jobs import Arrays as CopyArrays
from fastops.cpu.copy.turning import TRANSPOSE_SCRATCH
from fastops.cpu.gather.loops import Arrays
from fastops.cpu.gather.routes import GATHERED_BYTES, Subarrays
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.memory import copy_bytes, prefetch_range
from fastops.cpu.shared.rows import PREFETCHED_BYTES, ROWS_BYTES

_carve = carver(ROWS_BYTES, GATHERED_BYTES, TRANSPOSE_SCRATCH + VECTOR_BYTES)


@helper
def _in_groups(arguments: int, arrays: Arrays, space: int, first: int, end: int) -> int:
    a, (rows, gathered, copying) = load(Subarrays, arguments), _carve(space)
    for group in range(first, end):
        start = min(group * a.together, a.length - a.together)  # a last group moves back
        known = min(a.together + a.ahead, a.length - start)
        failure = call(a.resolver.resolve, (arguments, arrays.indices, 0, 0, start, known, rows))
        if failure:
            return failure
        x = arrays.x + a.low
        for i in range(a.together):
            soon = word(rows, min(i + a.ahead, known - 1))
            prefetch_range(x + soon * a.source_step, min(a.pitch, PREFETCHED_BYTES))
            copy_bytes(gathered + i * a.pitch, x + word(rows, i) * a.source_step, a.pitch)
        run_copy(a.copy, gathered - a.low, arrays.result + start * a.target_step, copying)
    return DONE


def subarrays() -> Callable[..., int]:
    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Subarrays, arguments), load(Arrays, operands)
        if a.together > 1:
            return _in_groups(arguments, arrays, space, first, end)
        row, pair = scratch(VECTOR_BYTES), scratch(16)
        for i in range(quotient(first, a.copy.tiles), quotient(end - 1, a.copy.tiles) + 1):
            failure = call(a.resolver.resolve, (arguments, arrays.indices, 0, space, i, 1, row))
            if failure:
                return failure
            source = arrays.x + word(row, 0) * a.source_step
            store(pair, CopyArrays(source, arrays.result + i * a.target_step))
            tiles = max(first - i * a.copy.tiles, 0), min(end - i * a.copy.tiles, a.copy.tiles)
            call(a.copy.kernel, (a.copy.arguments, pair, space, *tiles))
        return DONE

    return run
