"""Cuts a window into tiles, and describes them to the kernels' walker."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

from fastops.cpu.runtime.launch import Attached
from fastops.plan.window import Window

WHOLE = 2**62  # a block that covers any axis


class Cut(NamedTuple):
    """A tile covers `block` positions along this axis of the window."""

    axis: int
    block: int


class Step(NamedTuple):
    """One axis of the grid of tiles."""

    tiles: int
    block: int
    extent: int
    cut: int  # which of the tile's counts this axis sets, or -1
    source: int
    target: int


class Walk(NamedTuple):
    steps: Attached  # of Step, innermost first
    rank: int
    tiles: int


def walk(window: Window, cuts: Sequence[Cut] = ()) -> Walk:
    """Tiles in the window's order. Along an axis with no cut, a tile has one position."""
    blocks = {axis % len(window): (block, i) for i, (axis, block) in enumerate(cuts)}
    steps, total = [], 1
    for axis, (extent, source, target) in enumerate(window):
        if extent != 1:
            block, cut = blocks.get(axis, (1, -1))
            tiles = -(-extent // block)
            steps.append(Step(tiles, block, extent, cut, source, target))
            total *= tiles
    return Walk(
        array("q", [word for step in reversed(steps) for word in step]).tobytes(), len(steps), total
    )
