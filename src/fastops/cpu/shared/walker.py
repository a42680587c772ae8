"""Finds a tile's place in the window."""

from typing import NamedTuple

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import load, quotient, record_bytes
from fastops.cpu.shared.tiles import Step, Walk

STEP_BYTES = record_bytes(Step)


class Tile(NamedTuple):
    source: int
    target: int
    start: int  # the position along the first cut
    counts: tuple[int, int, int, int]  # the extent along each cut


@helper
def locate(walk: Walk, number: int) -> Tile:
    source = target = start = 0
    first = second = third = fourth = 1
    for axis in range(walk.rank):
        step = load(Step, walk.steps + axis * STEP_BYTES)
        rest = quotient(number, step.tiles) if number >= step.tiles else 0
        position = (number - rest * step.tiles) * step.block
        number = rest
        source += position * step.source
        target += position * step.target
        count = min(step.block, step.extent - position)
        if step.cut == 0:
            first, start = count, position
        elif step.cut == 1:
            second = count
        elif step.cut == 2:
            third = count
        elif step.cut == 3:
            fourth = count
    return Tile(source, target, start, (first, second, third, fourth))
