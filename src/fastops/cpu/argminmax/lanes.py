"""Writes results straight from a search's lanes.

Over a short axis, widening each winner to two words and reading its value back would take longer
than the search. A tile's running bests are its scores, and COLUMN_BYTES further on their steps.
"""

from collections.abc import Callable

from fastops.cpu.argminmax.jobs import Arrays, Search
from fastops.cpu.argminmax.traversals import COLUMN_BYTES
from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import load, store
from fastops.cpu.compiler.simd import Vec, bits, resize, select, splat, vector
from fastops.cpu.compiler.target import LINE_BYTES
from fastops.cpu.shared.elements import WIDTHS
from fastops.cpu.shared.memory import write_ahead

RUNNING_BYTES = 2 * COLUMN_BYTES


def deliver(width: int, floating: bool) -> Callable[..., int]:
    """Gives 0 for a tile that needs `finish`.

    That is a short one, or one with a NaN, a float's zero, or a slice with no candidate.
    """
    kind = vector(width)
    lanes = kind.lanes
    one, two, four, eight = (vector(index_width, lanes) for index_width in WIDTHS)

    @helper
    def write_indices(target: int, index_width: int, steps: Vec, empty: Vec, fill: int) -> None:
        if index_width == 8:
            for line in range(0, 8 * lanes, LINE_BYTES):
                write_ahead(target + line)
            store(target, select(empty, fill, resize(eight, steps, False)))
        elif index_width == 1:
            store(target, select(empty, fill, resize(one, steps, False)))
        elif index_width == 4:
            store(target, select(empty, fill, resize(four, steps, False)))
        else:
            store(target, select(empty, fill, resize(two, steps, False)))

    @helper
    def write(
        a: Search, arrays: Arrays, target: int, count: int, running: int, down: int, plain: bool
    ) -> int:
        order, index_width = a.ordering, a.output.index_width
        for start in range(0, count, lanes):
            i = min(start, count - lanes)
            score = load(kind, running + i * width)
            if not plain and a.output.skips_nan and bits(score == order.nan_score):
                return 0
            if arrays.values:
                value = score ^ order.flip
                if floating:
                    if bits((value == 0) | (score == order.nan_score)):
                        return 0
                    value = select(value < 0, (splat(kind, 0) - value) | ~order.magnitude, value)
                store(arrays.values + (target + i) * width, value - order.bias)
            steps = load(kind, running + COLUMN_BYTES + i * width)
            empty, indices = steps == -1, arrays.indices + (target + i) * index_width
            if not plain and down:
                steps = splat(kind, a.run.extent - 1) - steps
            if plain or not arrays.where:
                write_indices(indices, index_width, steps, splat(kind, 0) != 0, 0)
            elif (a.output.fills and not arrays.values) or not bits(empty):
                write_indices(indices, index_width, steps, empty, a.output.fill)
            else:
                return 0
        return 1

    def run(arguments: int, operands: int, target: int, count: int, running: int, down: int) -> int:
        a, arrays = load(Search, arguments), load(Arrays, operands)
        target += a.output.result_offset
        if count < lanes:
            return 0
        if a.output.skips_nan or arrays.where or down:
            return write(a, arrays, target, count, running, down, False)
        return write(a, arrays, target, count, running, down, True)  # a loop with fewer branches

    return run
