"""Describes an array of indices to indices.cl."""

from typing import NamedTuple

from fastops.cl.runtime.arguments import Dimension, alignment, dimensions
from fastops.plan.indices import Indices
from fastops.plan.window import reach


class Reader(NamedTuple):
    window: tuple[Dimension, ...]
    width: int
    sign: int  # the sign bit, or 0 if there is none
    swapped: int
    is_bool: int


def reader(indices: Indices) -> Reader:
    dtype = indices.dtype
    sign = indices.signed << (8 * dtype.itemsize - 1)
    return Reader(
        dimensions(indices.window), dtype.itemsize, sign, not dtype.isnative, dtype.kind == "b"
    )


def index_width(indices: Indices, offset: int) -> int:
    """The value of INDEX_WIDTH."""
    dtype = indices.dtype
    aligned = alignment(offset, *(axis.source for axis in indices.window)) >= dtype.itemsize
    return dtype.itemsize if aligned and dtype.isnative and dtype.kind != "b" else 0


def index_reach(indices: Indices) -> int:
    return reach(indices.window, indices.dtype.itemsize)
