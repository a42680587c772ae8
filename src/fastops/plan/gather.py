"""Plans for take and for a table's lookup, find and contains.

Each resolves indices or keys to rows; take and lookup then gather those rows.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from fastops.plan import arguments
from fastops.plan.base import (
    BOOL,
    INT32,
    INT64,
    DType,
    Plan,
    Result,
    Shape,
    cached,
    checked_rank,
    planner,
    present,
)
from fastops.plan.conversion import Conversion, conversion
from fastops.plan.indices import Indices, plan_indices
from fastops.plan.table import Hashing
from fastops.plan.window import Axis, Window, c_strides, span, split_run, window_of

ALONG = "take_along_axis"


class Along(NamedTuple):
    """Each index has a run of x to itself. Its row then counts bytes from the lowest of x."""

    starts: Window  # source: bytes of x; target: the index's flat position
    step: int  # bytes along a run
    lowest: int
    nbytes: int


class Rows(NamedTuple):
    """How indices become rows, with -1 for a miss.

    With `hashing` they are keys to probe for. Without, they are rows already: `wrap` is added
    to a negative one, and what then lies outside [0, limit) is a miss.
    """

    indices: Indices
    hashing: Hashing | None
    limit: int = 0
    wrap: int = 0
    along: Along | None = None

    @property
    def bound(self) -> int:
        """No row is this high."""
        return self.along.nbytes if self.along else self.limit

    @property
    def offset(self) -> int:
        """Of row 0 in x."""
        return self.along.lowest if self.along else 0

    @property
    def top_bit_misses(self) -> bool:
        """Whether equal 64-bit patterns with the top bit set stand for different numbers."""
        return self.hashing is not None and self.hashing.signed != self.indices.signed


@dataclass(frozen=True, eq=False)
class FindPlan(Plan):
    """Takes indices and maybe buckets; gives rows or hits.

    It checks data only on the CPU, for contiguous keys in a hash: a miss is reported at the end.
    """

    rows: Rows


@dataclass(frozen=True, eq=False)
class GatherPlan(Plan):
    """Moves an item for each position of (outer, indices, inner).

    Takes indices, x and maybe fill and buckets; gives result. A lookup also gives hits. With
    neither those nor a fill, a miss is an error.
    """

    rows: Rows
    outer: Window  # the axes before the indexed one; both strides in bytes
    inner: Window  # the axes after it; targets as if nothing were converted
    item: int  # bytes of x that are contiguous on both sides
    source_step: int  # bytes between rows of the source
    target_step: int  # bytes of the result for each index
    fill_step: int  # as target_step for a default of the result's shape, else 0
    conversion: Conversion | None = None

    @property
    def gives_hits(self) -> bool:
        return len(self.results) == 2

    @property
    def allows_misses(self) -> bool:
        return self.gives_hits or "fill" in self.inputs

    @property
    def moves_rows(self) -> bool:
        """Whether it copies bytes as they are, from rows a constant step apart."""
        return not (self.conversion or self.rows.along)

    @property
    def has_work(self) -> bool:
        """With nothing to move, the indices still have to be checked or probed."""
        return self.rows.indices.length > 0

    @cached
    def split(self) -> tuple[FindPlan, "GatherPlan"]:
        """A lookup in two steps: finding the rows on a device, and gathering them."""
        found = Result("rows", self.results[1].shape, INT32 if self.rows.limit < 2**31 else INT64)
        strides = c_strides(found.shape, found.dtype.itemsize)
        indices = plan_indices(self.operator, "rows", found.shape, strides, found.dtype)
        gather = replace(self, inputs=self.inputs[:-1], rows=Rows(indices, None, self.rows.limit))
        return FindPlan(self.operator, ("indices", "buckets"), (found,), self.rows), gather


def take_shape(
    shape: Shape, indices: Shape, axis: Any, has_default: bool = False
) -> tuple[Shape, int]:
    """The shape, and the position of the indexed axis."""
    if axis is None and len(shape) != 1:
        raise ValueError(f"take: axis may be None only for a 1-D x, not for shape {shape}")
    position = 0 if axis is None else arguments.axis_in("take", axis, len(shape))
    if shape[position] == 0 and 0 not in indices and not has_default:
        raise IndexError(f"take: axis {position} of x is empty, so indices must be empty too")
    return checked_rank("take", shape[:position] + indices + shape[position + 1 :]), position


def along_shape(shape: Shape, indices: Shape, axis: Any) -> tuple[Shape, int, int]:
    """The shape, the indexed axis, and how many axes are left before those that no index covers."""
    operator = ALONG
    if axis is None:
        shape, axis = (math.prod(shape),), 0
    position = arguments.axis_in(operator, axis, len(shape))
    pairs = [pair for i, pair in enumerate(zip(shape, indices, strict=False)) if i != position]
    if len(shape) != len(indices) or any(n != m and 1 not in (n, m) for n, m in pairs):
        raise ValueError(
            f"{operator}: x and indices have the shapes {shape} and {indices}; they need as many "
            f"axes, and all but axis {position} must broadcast"
        )
    result = tuple(
        m if i == position or n == 1 else n
        for i, (n, m) in enumerate(zip(shape, indices, strict=True))
    )
    last = max(i for i, n in enumerate(indices) if n != 1 or i == position)
    return checked_rank(operator, result), position, last + 1


def lookup_shape(operator: str, lookups: Shape, values: Shape) -> Shape:
    return checked_rank(operator, lookups + values[1:])


def _plan_gather(
    operator: str,
    results: tuple[Result, ...],
    rows: Rows,
    shape: Shape,
    strides: Shape,
    dtype: DType,
    axis: int,
    fill_rank: int | None,
) -> GatherPlan:
    new_dtype, itemsize = results[0].dtype, dtype.itemsize
    step = None if new_dtype == dtype else conversion(operator, dtype, new_dtype)
    before, after = slice(axis), slice(axis + 1, None)
    target = c_strides((*shape[before], rows.indices.length, *shape[after]), new_dtype.itemsize)
    row = c_strides(shape[after], itemsize) if step else target[after]
    inner, item = split_run(window_of(shape[after], strides[after], row), itemsize)
    fills_each = (fill_rank or 0) >= len(shape)
    return GatherPlan(
        operator,
        ("indices", "x", *present(fill=fill_rank, buckets=rows.hashing)),
        results,
        rows=rows,
        outer=window_of(shape[before], strides[before], target[before]),
        inner=inner,
        item=item,
        source_step=strides[axis],
        target_step=target[axis],
        fill_step=target[axis] * fills_each,
        conversion=step,
        separable=not (axis or fills_each or rows.along) and len(results[0].shape) >= len(shape),
        checks_data=(len(results) == 1 and fill_rank is None) or bool(step and step.checks),
    )


@planner
def plan_take(
    index_shape: Shape,
    index_strides: Shape,
    index_dtype: DType,
    shape: Shape,
    strides: Shape,
    dtype: DType,
    axis: int | None,
    has_default: bool = False,
    new_dtype: DType | None = None,
) -> GatherPlan:
    arguments.check_movable("take", "x", dtype)
    indices = plan_indices("take", "indices", index_shape, index_strides, index_dtype)
    new_shape, axis = take_shape(shape, index_shape, axis, has_default)
    rows = Rows(indices, None, shape[axis], shape[axis] * (indices.signed and not has_default))
    results = (Result("result", new_shape, dtype if new_dtype is None else new_dtype),)
    return _plan_gather(
        "take", results, rows, shape, strides, dtype, axis, 0 if has_default else None
    )


@planner
def plan_take_along_axis(
    index_shape: Shape,
    index_strides: Shape,
    index_dtype: DType,
    shape: Shape,
    strides: Shape,
    dtype: DType,
    axis: int,
    has_default: bool,
) -> GatherPlan:
    operator = ALONG
    arguments.check_movable(operator, "x", dtype)
    new_shape, axis, rank = along_shape(shape, index_shape, axis)
    covered = new_shape[:rank]
    steps, index_steps = (
        tuple(0 if n == 1 else s for n, s in zip(*layout, strict=True))
        for layout in ((shape, strides), (index_shape, index_strides))
    )
    indices = plan_indices(operator, "indices", covered, index_steps[:rank], index_dtype)
    starts = window_of(covered, (*steps[:axis], 0, *steps[axis + 1 : rank]), c_strides(covered))
    low, high = span((*starts, Axis(max(shape[axis], 1), steps[axis], 0)), 1)
    wrap = shape[axis] * (indices.signed and not has_default)
    rows = Rows(indices, None, shape[axis], wrap, Along(starts, steps[axis], low, high - low))
    results = (Result("result", new_shape, dtype),)
    in_bytes = (high - low, *shape[rank:]), (1, *steps[rank:])
    return _plan_gather(operator, results, rows, *in_bytes, dtype, 0, 0 if has_default else None)


@cached
def plan_lookup(
    index_shape: Shape,
    index_strides: Shape,
    index_dtype: DType,
    operator: str,
    hashing: Hashing | None,
    shape: Shape,
    strides: Shape,
    dtype: DType,
    fill_rank: int | None,
    new_dtype: DType,
) -> GatherPlan:
    arguments.check_movable(operator, "values", dtype)
    indices = plan_indices(operator, "lookups", index_shape, index_strides, index_dtype, True)
    rows = Rows(indices, hashing, limit=shape[0])
    values = Result("result", lookup_shape(operator, index_shape, shape), new_dtype)
    results = values, Result("hits", index_shape, BOOL)
    return _plan_gather(operator, results, rows, shape, strides, dtype, 0, fill_rank)


@cached
def plan_find(
    shape: Shape,
    strides: Shape,
    dtype: DType,
    operator: str,
    hashing: Hashing | None,
    limit: int,
    answer: DType,
) -> FindPlan:
    indices = plan_indices(operator, "lookups", shape, strides, dtype, allow_bool=True)
    inputs = "indices", *present(buckets=hashing)
    result = Result("hits" if answer == BOOL else "rows", shape, answer)
    return FindPlan(
        operator, inputs, (result,), Rows(indices, hashing, limit), separable=bool(shape)
    )
