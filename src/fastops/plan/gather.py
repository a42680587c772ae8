"""Plans for take and for a table's lookup, find and contains.

Each resolves indices or keys to rows; take and lookup then gather those rows.
"""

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
from fastops.plan.indices import Indices, plan_indices
from fastops.plan.table import Hashing
from fastops.plan.window import Window, c_strides, split_run, window_of


class Rows(NamedTuple):
    """How indices become rows, with -1 for a miss.

    With `hashing` they are keys to probe for. Without, they are rows already: `wrap` is added
    to a negative one, and what then lies outside [0, limit) is a miss.
    """

    indices: Indices
    hashing: Hashing | None
    limit: int = 0
    wrap: int = 0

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

    Takes indices, x and maybe fill and buckets; gives result. A lookup also gives hits, and
    without those a miss is an error.
    """

    rows: Rows
    outer: Window  # the axes before the indexed one; both strides in bytes
    inner: Window  # the axes after it
    item: int  # bytes that are contiguous on both sides
    source_step: int  # bytes between rows of the source
    target_step: int  # bytes of the result for each index
    fill_step: int  # as target_step for a default of the result's shape, else 0

    @property
    def gives_hits(self) -> bool:
        return len(self.results) == 2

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


def take_shape(shape: Shape, indices: Shape, axis: Any) -> tuple[Shape, int]:
    """The shape, and the position of the indexed axis."""
    if axis is None and len(shape) != 1:
        raise ValueError(f"take: axis may be None only for a 1-D x, not for shape {shape}")
    position = 0 if axis is None else arguments.axis_in("take", axis, len(shape))
    if shape[position] == 0 and 0 not in indices:
        raise IndexError(f"take: axis {position} of x is empty, so indices must be empty too")
    return checked_rank("take", shape[:position] + indices + shape[position + 1 :]), position


def lookup_shape(operator: str, lookups: Shape, values: Shape) -> Shape:
    return checked_rank(operator, lookups + values[1:])


def _plan_gather(
    operator: str,
    results: tuple[Result, ...],
    rows: Rows,
    shape: Shape,
    strides: Shape,
    axis: int,
    fill_rank: int | None = None,
) -> GatherPlan:
    itemsize = results[0].dtype.itemsize
    before, after = slice(axis), slice(axis + 1, None)
    target = c_strides((*shape[before], rows.indices.length, *shape[after]), itemsize)
    inner, item = split_run(window_of(shape[after], strides[after], target[after]), itemsize)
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
        separable=not axis and not fills_each and len(results[0].shape) >= len(shape),
        checks_data=len(results) == 1,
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
) -> GatherPlan:
    arguments.check_movable("take", "x", dtype)
    indices = plan_indices("take", "indices", index_shape, index_strides, index_dtype)
    new_shape, axis = take_shape(shape, index_shape, axis)
    rows = Rows(indices, None, limit=shape[axis], wrap=shape[axis] if indices.signed else 0)
    return _plan_gather("take", (Result("result", new_shape, dtype),), rows, shape, strides, axis)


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
) -> GatherPlan:
    arguments.check_movable(operator, "values", dtype)
    indices = plan_indices(operator, "lookups", index_shape, index_strides, index_dtype, True)
    rows = Rows(indices, hashing, limit=shape[0])
    values = Result("result", lookup_shape(operator, index_shape, shape), dtype)
    results = values, Result("hits", index_shape, BOOL)
    return _plan_gather(operator, results, rows, shape, strides, 0, fill_rank)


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
