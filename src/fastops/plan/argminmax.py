"""Plans for argmax, argmin, nanargmax and nanargmin."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastops.plan import arguments
from fastops.plan.base import SMALL_BYTES, DType, Plan, Result, Shape, planner
from fastops.plan.ordering import Ordering, ordering
from fastops.plan.window import Axis, Window, c_strides, in_memory_order, outline, size, window_of

Axes = int | tuple[int, ...] | None


@dataclass(frozen=True, eq=False)
class ArgMinMaxPlan(Plan):
    """Takes x; gives indices, or values and indices.

    A candidate is (score, index). The higher score wins, then the lower ``index ^ tie``.
    """

    ordering: Ordering
    kept: Window  # in memory order; source: bytes of x; target: elements of the result
    reduced: Window  # in memory order; source: bytes of x; target: the index
    by_index: Window  # the reduced axes in index order, to read a winner's value back
    x_offset: int  # of the first element of `kept`, at index 0
    result_offset: int
    reduced_offset: int  # from index 0 to the first element of `reduced`
    index_offset: int
    tie: int
    skips_nan: bool
    fill: int | None  # the index of an all-NaN slice; None makes such a slice an error

    @property
    def index_dtype(self) -> DType:
        return self.results[-1].dtype

    def _likeness(self) -> object:
        small = size(self.kept + self.reduced) * self.ordering.width <= SMALL_BYTES
        return (self.ordering, outline(self.kept), outline(self.reduced)) if small else None

    def prefers_end(self, axis: Axis) -> bool:
        """Whether, along this reduced axis, ties go to the end that is higher in memory."""
        return (axis.target < 0) != bool(self.tie)


def reduced_axes(operator: str, shape: Shape, axis: Axes) -> list[int]:
    rank = len(shape)
    if axis is None:
        axes = list(range(rank))
    elif isinstance(axis, tuple):
        axes = sorted(arguments.axis_in(operator, one, rank) for one in axis)
        if len(set(axes)) < len(axes):
            raise ValueError(f"{operator}: axis={axis} repeats an axis; each may appear once")
    elif rank == 0 and arguments.integer(operator, "axis", axis) in (0, -1):
        axes = []  # as NumPy, which treats a scalar as one element here
    else:
        axes = [arguments.axis_in(operator, axis, rank)]
    if any(shape[i] == 0 for i in axes):
        raise ValueError(
            f"{operator}: axis={axis} of shape {shape} is empty; "
            "a reduced axis needs at least one element"
        )
    return axes


def result_shape(operator: str, shape: Shape, axes: list[int], keepdims: Any) -> Shape:
    if arguments.flag(operator, "keepdims", keepdims):
        return tuple(1 if i in axes else n for i, n in enumerate(shape))
    return tuple(n for i, n in enumerate(shape) if i not in axes)


@planner
def plan_argminmax(
    shape: Shape,
    strides: Shape,
    dtype: DType,
    operator: str,
    axis: Axes,
    keepdims: bool,
    index_dtype: DType,
    ties: str,
    return_values: bool,
    fill: int | None,
) -> ArgMinMaxPlan:
    skips_nan = operator.startswith("nan") and dtype.kind not in "biu"
    order = ordering(operator, dtype, operator.endswith("min"), not skips_nan)
    axes = reduced_axes(operator, shape, axis)
    reduced_shape, reduced_strides, kept_shape, kept_strides = [], [], [], []  # type: ignore[var-annotated]
    for i, (extent, stride) in enumerate(zip(shape, strides, strict=True)):
        (reduced_shape if i in axes else kept_shape).append(extent)
        (reduced_strides if i in axes else kept_strides).append(stride)
    arguments.check_index_dtype(operator, index_dtype, math.prod(reduced_shape) - 1)

    by_index = window_of(reduced_shape, reduced_strides, c_strides(reduced_shape))
    reduced, reduced_offset, index_offset = in_memory_order(by_index)
    kept, x_offset, result_offset = in_memory_order(
        map(Axis, kept_shape, kept_strides, c_strides(kept_shape))
    )
    indices = Result("indices", result_shape(operator, shape, axes, keepdims), index_dtype)
    with_values = arguments.flag(operator, "return_values", return_values)
    return ArgMinMaxPlan(
        operator,
        ("x",),
        (Result("values", indices.shape, dtype), indices) if with_values else (indices,),
        ordering=order,
        kept=kept,
        reduced=reduced,
        by_index=by_index,
        x_offset=x_offset,
        result_offset=result_offset,
        reduced_offset=reduced_offset,
        index_offset=index_offset,
        tie=-(arguments.choice(operator, "ties", ties, ("first", "last")) == "last"),
        skips_nan=skips_nan,
        separable=bool(shape) and 0 not in axes,
        checks_data=skips_nan and fill is None,
        fill=None if fill is None else int(np.array(fill, index_dtype).astype(np.int64)),
    )
