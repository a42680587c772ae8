"""Plans for strided_slice and copy."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from fastops.plan import arguments
from fastops.plan.base import SMALL_BYTES, DType, Plan, Result, Shape, cached, checked_rank, planner
from fastops.plan.conversion import Channels, Conversion, conversion
from fastops.plan.window import Window, c_strides, outline, split_run, window_of

OPERATOR = "strided_slice"


class View(NamedTuple):
    shape: Shape
    strides: Shape
    offset: int


@dataclass(frozen=True, eq=False)
class CopyPlan(Plan):
    """Takes x; gives result. Moves one item for each position of the window."""

    window: Window  # in the result's order; both strides in bytes
    item: int  # bytes that are contiguous on both sides
    offset: int  # of the first item in x
    view: View | None = None  # of x, unless the copy is a step inside another kernel

    @cached
    def into(self, strides: Shape) -> Plan | None:
        return self.view and _plan(self.operator, self.view, self.results[0].dtype, strides)

    def _likeness(self) -> object:
        window, nbytes = self.window, self.largest_bytes
        dense = not window or (window[-1].target, window[0].extent * window[0].target) == (
            self.item,
            nbytes,
        )
        return (self.item, dense, outline(window)) if nbytes <= SMALL_BYTES else None


@dataclass(frozen=True, eq=False)
class ConvertPlan(Plan):
    """Takes x and maybe factors; gives result. Converts a number at each position."""

    window: Window  # in the result's order; both strides in bytes
    view: View
    conversion: Conversion
    channels: Channels

    @cached
    def into(self, strides: Shape) -> Plan:
        return replace(self, window=window_of(self.view.shape, self.view.strides, strides))


class Masks(NamedTuple):
    begin_mask: int
    end_mask: int
    ellipsis_mask: int
    new_axis_mask: int
    shrink_axis_mask: int

    def checked(self) -> "Masks":
        return Masks(*(arguments.integer(OPERATOR, *named) for named in self._asdict().items()))


def _entry_kinds(rank: int, count: int, masks: Masks) -> list[str]:
    """Say what each entry is. A mask earlier in this list outranks the later ones."""
    ranked = [
        ("ellipsis", masks.ellipsis_mask),
        ("new", masks.new_axis_mask),
        ("shrink", masks.shrink_axis_mask),
    ]
    kinds = [next((kind for kind, mask in ranked if mask >> i & 1), "range") for i in range(count)]
    if kinds.count("ellipsis") > 1:
        raise ValueError(
            f"{OPERATOR}: ellipsis_mask={masks.ellipsis_mask:#b} marks several entries; "
            "at most one is allowed"
        )
    used = kinds.count("shrink") + kinds.count("range")
    if used > rank:
        raise IndexError(f"{OPERATOR}: begin, end and strides index {used} axes; x has only {rank}")
    return kinds


def _shrunk_position(entry: int, begin: int, step: int, extent: int) -> int:
    if step < 0:
        raise ValueError(
            f"{OPERATOR}: strides[{entry}] is {arguments.show(step)}; "
            "a shrunk entry needs a positive stride"
        )
    if not -extent <= begin < extent:
        raise IndexError(
            f"{OPERATOR}: begin[{entry}] is {arguments.show(begin)}; a shrunk entry must lie in "
            f"[{-extent}, {extent}) on an axis of length {extent}"
        )
    return begin % extent


def sliced_view(
    shape: Shape, strides: Shape, begin: Shape, end: Shape, steps: Shape | None, masks: Masks
) -> View:
    steps = (1,) * len(begin) if steps is None else steps
    if not len(begin) == len(end) == len(steps):
        raise ValueError(
            f"{OPERATOR}: begin, end and strides must have equal lengths, "
            f"not {len(begin)}, {len(end)} and {len(steps)}"
        )
    if 0 in steps:
        raise ValueError(f"{OPERATOR}: strides[{steps.index(0)}] is 0; a stride must be nonzero")
    kinds = _entry_kinds(len(shape), len(begin), masks)

    remaining = list(zip(shape, strides, strict=True))
    axes, offset = [], 0
    for i, kind in enumerate(kinds):
        if kind == "ellipsis":
            covered = len(remaining) - sum(later != "new" for later in kinds[i + 1 :])
            axes += remaining[:covered]
            del remaining[:covered]
        elif kind == "new":
            axes.append((1, 0))
        elif kind == "shrink":
            extent, stride = remaining.pop(0)
            offset += stride * _shrunk_position(i, begin[i], steps[i], extent)
        else:
            extent, stride = remaining.pop(0)
            start = None if masks.begin_mask >> i & 1 else begin[i]
            stop = None if masks.end_mask >> i & 1 else end[i]
            taken = range(extent)[start : stop : steps[i]]
            axes.append((len(taken), stride * taken.step))
            offset += stride * taken.start
    axes += remaining
    view_shape = checked_rank(OPERATOR, tuple(extent for extent, _ in axes))
    return View(view_shape, tuple(stride for _, stride in axes), offset)


def _plan(operator: str, view: View, dtype: DType, target: Shape | None = None) -> CopyPlan:
    arguments.check_movable(operator, "x", dtype)
    target = target or c_strides(view.shape, dtype.itemsize)
    window, item = split_run(window_of(view.shape, view.strides, target), dtype.itemsize)
    results = (Result("result", view.shape, dtype),)
    separable = operator == "copy" and bool(view.shape)
    return CopyPlan(operator, ("x",), results, window, item, view.offset, view, separable=separable)


@planner
def plan_strided_slice(
    shape: Shape,
    strides: Shape,
    dtype: DType,
    begin: Shape,
    end: Shape,
    steps: Shape | None,
    masks: tuple[int, ...],
) -> CopyPlan:
    return _plan(OPERATOR, sliced_view(shape, strides, begin, end, steps, Masks(*masks)), dtype)


@cached
def plan_copy(shape: Shape, strides: Shape, dtype: DType, target: Shape | None = None) -> CopyPlan:
    """`target` gives the strides of a destination that is not C-contiguous."""
    return _plan("copy", View(shape, strides, 0), dtype, target)


@cached
def plan_convert(
    shape: Shape,
    strides: Shape,
    dtype: DType,
    offset: int,
    operator: str,
    new_dtype: DType,
    channels: Channels | None,
) -> Plan:
    """For a view of x. With `channels` it is scaled."""
    view, scaled = View(shape, strides, offset), channels is not None
    if new_dtype == dtype and not scaled:
        return _plan(operator, view, dtype)
    step, channels = conversion(operator, dtype, new_dtype, scaled), channels or Channels()
    rows_alike = math.prod(shape[1:]) % channels.cycle == 0
    return ConvertPlan(
        operator,
        ("x", "factors") if scaled else ("x",),
        (Result("result", shape, new_dtype),),
        window_of(shape, strides, c_strides(shape, new_dtype.itemsize)),
        view,
        step,
        channels,
        checks_data=bool(step.checks),
        separable=operator == "copy" and bool(shape) and rows_alike,
    )
