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
    Layout,
    Plan,
    Result,
    Shape,
    cached,
    checked_rank,
    planner,
)
from fastops.plan.indices import Indices, plan_indices
from fastops.plan.table import Table
from fastops.plan.window import Window, c_strides, split_run, window_of


class Rows(NamedTuple):
    """How indices become rows, with -1 for a miss.

    With a table they are keys to probe for. Without, they are rows already: `wrap` is added
    to a negative one, and what then lies outside [0, limit) is a miss.
    """

    indices: Indices
    table: Table | None
    limit: int = 0
    wrap: int = 0

    @property
    def top_bit_misses(self) -> bool:
        """Whether equal 64-bit patterns with the top bit set stand for different numbers."""
        return self.table is not None and self.table.signed != self.indices.signed


@dataclass(frozen=True, eq=False)
class FindPlan(Plan):
    """Takes (lookups, index); gives (rows) or (hits), as the result's dtype says."""

    rows: Rows


@dataclass(frozen=True, eq=False)
class GatherPlan(Plan):
    """Moves an item for each position of (outer, indices, inner).

    A take `refuses` a miss: it takes (indices, x) and gives (result).
    A lookup takes (lookups, values, default, index) and gives (values, hits).
    """

    rows: Rows
    outer: Window  # the axes before the indexed one; both strides in bytes
    inner: Window  # the axes after it
    item: int  # bytes that are contiguous on both sides
    source_step: int  # bytes between rows of the source
    target_step: int  # bytes of the result for each index
    # As target_step for a default of the result's shape, 0 for one row, None for zeros.
    default_step: int | None

    @cached
    def split(self) -> tuple[FindPlan, "GatherPlan"]:
        """A lookup in two steps: finding the rows on a device, and gathering them."""
        found = Result(self.results[1].shape, INT32 if self.rows.limit < 2**31 else INT64)
        strides = c_strides(found.shape, found.dtype.itemsize)
        indices = plan_indices(self.operator, "rows", found.shape, strides, found.dtype)
        gather = replace(self, rows=Rows(indices, None, self.rows.limit))
        return FindPlan(self.operator, (found,), self.rows), gather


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
    default_rank: int | None = None,
) -> GatherPlan:
    itemsize = results[0].dtype.itemsize
    before, after = slice(axis), slice(axis + 1, None)
    target = c_strides((*shape[before], rows.indices.length, *shape[after]), itemsize)
    inner, item = split_run(window_of(shape[after], strides[after], target[after]), itemsize)
    return GatherPlan(
        operator,
        results,
        rows=rows,
        outer=window_of(shape[before], strides[before], target[before]),
        inner=inner,
        item=item,
        source_step=strides[axis],
        target_step=target[axis],
        default_step=None if default_rank is None else target[axis] * (default_rank >= len(shape)),
        refuses=len(results) == 1,
    )


@planner
def plan_take(
    shape: Shape,
    strides: Shape,
    dtype: DType,
    index_shape: Shape,
    index_strides: Shape,
    index_dtype: DType,
    axis: int | None,
) -> GatherPlan:
    arguments.check_movable("take", "x", dtype)
    indices = plan_indices("take", "indices", index_shape, index_strides, index_dtype)
    new_shape, axis = take_shape(shape, index_shape, axis)
    rows = Rows(indices, None, limit=shape[axis], wrap=shape[axis] if indices.signed else 0)
    return _plan_gather("take", (Result(new_shape, dtype),), rows, shape, strides, axis)


@cached
def plan_lookup(
    operator: str,
    lookup_layout: Layout,
    table: Table | None,
    shape: Shape,
    strides: Shape,
    dtype: DType,
    default_rank: int | None,
) -> GatherPlan:
    arguments.check_movable(operator, "values", dtype)
    rows = Rows(plan_indices(operator, "lookups", *lookup_layout, True), table, limit=shape[0])
    values = Result(lookup_shape(operator, lookup_layout[0], shape), dtype)
    results = values, Result(lookup_layout[0], BOOL)
    return _plan_gather(operator, results, rows, shape, strides, 0, default_rank)


@cached
def plan_find(
    operator: str,
    shape: Shape,
    strides: Shape,
    dtype: DType,
    table: Table | None,
    limit: int,
    answer: DType,
) -> FindPlan:
    indices = plan_indices(operator, "lookups", shape, strides, dtype, allow_bool=True)
    return FindPlan(operator, (Result(shape, answer),), Rows(indices, table, limit))
