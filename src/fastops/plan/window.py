"""The window: the few axes that a kernel iterates, with a stride for each operand.

Slicing a (8, 100, 200, 3) uint8 batch as ``x[:, 10:90]`` reads with the strides
(60000, 600, 3, 1) and writes with (48000, 600, 3, 1). The last three axes chain in both
operands, so the window has two: 8 steps of (60000, 48000) and 48000 steps of (1, 1).

Kernels iterate up to four axes. Further ones slide that 4-D window over the arrays.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from fastops.plan.base import Shape


class Axis(NamedTuple):
    """An extent, and how far each of two operands moves with one step along it."""

    extent: int
    source: int
    target: int


Window = tuple[Axis, ...]  # outermost axis first

UNIT = Axis(1, 0, 0)
MAX_CHANNELS = 4


def c_strides(shape: Sequence[int], itemsize: int = 1) -> Shape:
    strides = []
    for extent in reversed(shape):
        strides.append(itemsize)
        itemsize *= extent
    return tuple(strides[::-1])


def collapse(axes: Iterable[Axis]) -> Window:
    """Drop axes of length 1, and merge neighbours whose strides chain in both operands."""
    window: list[Axis] = []
    for axis in axes:
        extent, source, target = axis
        if extent == 0:
            return (Axis(0, 0, 0),)
        if extent == 1:
            continue
        if window and window[-1].source == extent * source and window[-1].target == extent * target:
            window[-1] = Axis(window[-1].extent * extent, source, target)
        else:
            window.append(axis)
    return tuple(window)


def window_of(shape: Sequence[int], source: Sequence[int], target: Shape) -> Window:
    return collapse(map(Axis, shape, source, target))


def in_memory_order(axes: Iterable[Axis]) -> tuple[Window, int, int]:
    """Flip and sort axes so that the source is read upwards, for work that may go in any order.

    Returns the window, and the source and target offsets of its first element.
    """
    upward, source_offset, target_offset = [], 0, 0
    for extent, source, target in axes:
        if source < 0 < extent:
            source_offset += (extent - 1) * source
            target_offset += (extent - 1) * target
            source, target = -source, -target
        upward.append(Axis(extent, source, target))
    if len(upward) > 1:
        upward.sort(key=lambda axis: -axis.source)
    return collapse(upward), source_offset, target_offset


def split_run(window: Window, itemsize: int) -> tuple[Window, int]:
    """Fold an innermost axis that is contiguous in both operands into the size of an item."""
    if window and window[-1].source == window[-1].target == itemsize:
        return window[:-1], window[-1].extent * itemsize
    return window, itemsize


def padded(window: Window, rank: int) -> Window:
    return (UNIT,) * (rank - len(window)) + window


def size(window: Window) -> int:
    count = 1
    for extent, _, _ in window:
        count *= extent
    return count


def span(window: Window, itemsize: int) -> tuple[int, int]:
    """The offsets of the lowest source byte and of the byte after the highest."""
    low, high = 0, itemsize
    for extent, source, _ in window:
        if (far := (extent - 1) * source) < 0:
            low += far
        else:
            high += far
    return low, high


def outline(window: Window) -> tuple[tuple[int, int], ...]:
    """Extents and source strides: exact where routes turn on them, and else their magnitude."""
    return tuple(
        [
            (n if n < 16 else 16 + n.bit_length(), s if abs(s) <= 64 else 64 + s.bit_length())
            for n, s, _ in window
        ]
    )


def reach(window: Window, itemsize: int) -> int:
    """A bound on the size of every offset, in either operand."""
    return itemsize + sum(
        extent * max(abs(source), abs(target)) for extent, source, target in window
    )


@lru_cache(16)  # several routes ask
def with_row_axis(window: Window) -> tuple[Window, bool]:
    """At least three axes, and whether the source is denser along another axis than the last.

    If so, a copy reads across its rows, and that axis is moved to second to last.
    """
    *outer, last = padded(window, 3)
    densest = min(range(len(outer)), key=lambda i: (outer[i].extent == 1, abs(outer[i].source)))
    crosswise = outer[densest].extent > 1 and abs(outer[densest].source) < abs(last.source)
    if crosswise:
        outer.append(outer.pop(densest))
    return (*outer, last), crosswise


def channel_axes(window: Window, old: int, new: int) -> tuple[int, int] | None:
    """The axis of a few channels and that of their pixels, if those adjoin on just one side.

    `old` and `new` are the bytes of an item in the source and in the target.
    """
    for i, (count, source, target) in enumerate(window):
        for j, (_, *steps) in enumerate(window if count <= MAX_CHANNELS else ()):
            zips = target == new and steps == [old, count * new]
            if zips or (abs(source) == old and steps == [count * old, new]):
                return i, j
    return None


def even_block(extent: int, most: int, multiple: int = 1) -> int:
    """A block of about `most` that leaves no tiny last tile. It never exceeds a multiple's."""
    count = -(-extent // multiple)  # of multiples
    if count <= 1 or most < 2 * multiple:
        return multiple
    return -(-count // -(-count // (most // multiple))) * multiple
