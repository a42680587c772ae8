"""Plans for argmax, argmin, nanargmax and nanargmin."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastops.plan import arguments
from fastops.plan.base import SMALL_BYTES, DType, Plan, Result, Shape, planner
from fastops.plan.ordering import Ordering, ordering
from fastops.plan.window import Axis, Window, c_strides, in_memory_order, outline, size, window_of

Axes = int | tuple[int, ...] | None
# An axis has two strides. While axes merge and turn, a mask's rides in the target's, this high up.
TARGET_BITS = 80


class Mask(NamedTuple):
    """Its windows have the extents of the search's, and the bytes of `where` as their source."""

    kept: Window
    reduced: Window
    offset: int  # of the first element of both
    first_step: int  # along the first axis of x
    hides: bool  # whether true places lose, as in a masked array
    blank: int  # the bits of the value of a slice with no candidate


@dataclass(frozen=True, eq=False)
class ArgMinMaxPlan(Plan):
    """Takes x and maybe where; gives indices, or values and indices.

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
    fill: int | None  # the index of a slice with no candidate; None makes such a slice an error
    mask: Mask | None = None

    @property
    def input_steps(self) -> Shape:
        return (self.mask.first_step,) if self.mask else ()

    @property
    def index_dtype(self) -> DType:
        return self.results[-1].dtype

    def _likeness(self) -> object:
        small = size(self.kept + self.reduced) * self.ordering.width <= SMALL_BYTES
        return (
            (self.ordering, outline(self.kept), outline(self.reduced), not self.mask)
            if small
            else None
        )

    def prefers_end(self, axis: Axis) -> bool:
        """Whether, along this reduced axis, ties go to the end that is higher in memory."""
        return (axis.target < 0) != bool(self.tie)


def sorted_axes(operator: str, axis: tuple[int, ...] | None, rank: int) -> list[int]:
    if axis is None:
        return list(range(rank))
    axes = sorted(arguments.axis_in(operator, one, rank) for one in axis)
    if len(set(axes)) < len(axes):
        raise ValueError(f"{operator}: axis={axis} repeats an axis; each may appear once")
    return axes


def reduced_axes(operator: str, shape: Shape, axis: Axes) -> list[int]:
    rank = len(shape)
    if axis is None or isinstance(axis, tuple):
        axes = sorted_axes(operator, axis, rank)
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


def mask_strides(operator: str, shape: Shape, own: Shape, strides: Shape, dtype: DType) -> Shape:
    """Of a mask that is broadcast to `shape`."""
    if dtype.kind != "b":
        raise TypeError(
            f"{operator}: where has dtype {dtype}; it must be bool, such as `mask != 0`"
        )
    if own == shape and 1 not in shape:
        return strides
    extra = len(shape) - len(own)
    if extra < 0 or any(n not in (1, m) for n, m in zip(own, shape[extra:], strict=True)):
        raise ValueError(f"{operator}: where has shape {own}; it must broadcast to x's, {shape}")
    return (0,) * extra + tuple([0 if n == 1 else s for n, s in zip(own, strides, strict=True)])


def _unpacked(target: int) -> tuple[int, int]:
    """The target's own stride or offset, and the mask's."""
    mask = (target + (1 << TARGET_BITS - 1)) >> TARGET_BITS
    return target - (mask << TARGET_BITS), mask


def _with_mask(
    shape: Shape, strides: Shape, mask: Shape, axes: list[int]
) -> tuple[tuple[Window, int, int], Window, int]:
    """`in_memory_order` of these axes, and the mask's window and offset."""
    targets = c_strides([shape[i] for i in axes])
    both, source_offset, offsets = in_memory_order(
        Axis(shape[i], strides[i], target + (mask[i] << TARGET_BITS))
        for i, target in zip(axes, targets, strict=True)
    )
    window = tuple([Axis(n, source, _unpacked(t)[0]) for n, source, t in both])
    target_offset, mask_offset = _unpacked(offsets)
    of_mask = tuple([Axis(n, _unpacked(t)[1], 0) for n, _, t in both])
    return (window, source_offset, target_offset), of_mask, mask_offset


def _blank(dtype: DType) -> int:
    value = (
        np.zeros((), dtype)
        if dtype.kind in "biu"
        else np.array("NaT" if dtype.kind in "Mm" else np.nan, dtype)
    )
    return int.from_bytes(value.tobytes(), "little", signed=True)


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
    where: tuple[Shape, bool] | None = None,
) -> ArgMinMaxPlan:
    """`where` has the mask's strides, and whether it hides places."""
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
    mask = None
    if where:
        steps, hides = where
        others = [i for i in range(len(shape)) if i not in axes]
        (kept, x_offset, result_offset), across, start = _with_mask(shape, strides, steps, others)
        (reduced, reduced_offset, index_offset), along, shift = _with_mask(
            shape, strides, steps, axes
        )
        mask = Mask(across, along, start + shift, sum(steps[:1]), hides, _blank(dtype))
    indices = Result("indices", result_shape(operator, shape, axes, keepdims), index_dtype)
    with_values = arguments.flag(operator, "return_values", return_values)
    return ArgMinMaxPlan(
        operator,
        ("x", "where") if mask else ("x",),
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
        checks_data=bool(skips_nan or mask) and fill is None,
        mask=mask,
        fill=None if fill is None else int(np.array(fill, index_dtype).astype(np.int64)),
    )
