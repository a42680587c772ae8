"""Cuts a window into tiles, and describes them to the kernels' walker."""

from collections.abc import Sequence
from typing import NamedTuple

from fastops.cpu.runtime.blocks import Attached, as_words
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
    blocks = [(1, -1)] * len(window)
    for i, (axis, block) in enumerate(cuts):
        blocks[axis] = block, i
    words: list[int] = []
    rank, total = 0, 1
    for (extent, source, target), (block, cut) in zip(window[::-1], blocks[::-1], strict=True):
        if extent != 1:
            tiles = -(-extent // block)
            words += tiles, block, extent, cut, source, target  # a Step
            rank, total = rank + 1, total * tiles
    return Walk(as_words(words), rank, total)
