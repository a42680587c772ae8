"""Describes an array of indices to the kernel that reads them a block at a time."""

from typing import NamedTuple

from fastops.cpu import library
from fastops.cpu.tiles import Walk, walk
from fastops.plan.indices import Indices
from fastops.plan.window import Axis, padded

# Enough indices to hide the start of a prefetch pipeline, few enough to stay in the L1 cache.
BLOCK = 1024


class Reader(NamedTuple):
    """Comes first in an argument block, so that the block's address is also the reader's."""

    read: int
    rows: Walk
    run: Axis
    swapped: int


def reader(indices: Indices, width: int = 8) -> Reader:
    *rows, run = padded(indices.window, 1)
    read = library.address("indices.read", indices.dtype.name, width)
    return Reader(read, walk(tuple(rows)), run, not indices.dtype.isnative)
