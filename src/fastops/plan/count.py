"""Plans for bincount."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from fastops.plan import arguments
from fastops.plan.argminmax import Axes, sorted_axes
from fastops.plan.base import DType, Plan, Result, Shape, checked_rank, planner
from fastops.plan.conversion import Conversion, conversion
from fastops.plan.indices import Indices, plan_indices
from fastops.plan.one_hot import as_depth

OPERATOR = "bincount"
MAX_ARRAYS = 8
LABELS = tuple(f"labels_{i}" for i in range(MAX_ARRAYS))
EXACT_UP_TO = {"bfloat16": 2**8, "float16": 2**11, "float32": 2**24, "float64": 2**53}


class Labels(NamedTuple):
    indices: Indices
    depth: int
    wrap: int  # added to a negative one


@dataclass(frozen=True, eq=False)
class CountPlan(Plan):
    """Takes labels, as (outer, length, inner); gives result, as (outer, inner, classes)."""

    labels: tuple[Labels, ...]
    outer: int
    length: int
    inner: int
    first_steps: Shape

    @property
    def classes(self) -> int:
        return math.prod([labels.depth for labels in self.labels])

    @property
    def input_steps(self) -> Shape:
        return self.first_steps[1:]

    @property
    def has_work(self) -> bool:
        return super().has_work or (self.checks_data and self.labels[0].indices.length > 0)

    def conversion_from(self, counter: DType) -> Conversion:
        """Every count fits, so nothing is checked, and a narrow one needs no wide lane."""
        dtype = self.results[0].dtype
        lane = max(counter.itemsize, dtype.itemsize, 4)
        return conversion(OPERATOR, counter, dtype)._replace(lane=lane, checks=False)


def as_depths(depth: Any) -> Shape:
    depths = as_depth(OPERATOR, depth)
    depths = depths if isinstance(depths, tuple) else (depths,)
    if not 1 <= len(depths) <= MAX_ARRAYS:
        raise ValueError(f"{OPERATOR}: depth has {len(depths)} entries; it needs 1 to {MAX_ARRAYS}")
    return depths


def counted_axes(axis: Axes, rank: int) -> list[int]:
    return sorted_axes(OPERATOR, axis if axis is None or isinstance(axis, tuple) else (axis,), rank)


def result_shape(shape: Shape, depths: Shape, axis: Axes) -> tuple[Shape, list[int]]:
    """The shape, and the counted axes."""
    axes = counted_axes(axis, len(shape))
    kept = [n for i, n in enumerate(shape) if i not in axes]
    return checked_rank(OPERATOR, (*kept, *depths)), axes


def _check_dtype(dtype: DType, most: int) -> None:
    if dtype.kind in "iu":
        limit = 256**dtype.itemsize // (2 if dtype.kind == "i" else 1) - 1
    elif (limit := most if dtype.kind == "b" else EXACT_UP_TO.get(dtype.name, -1)) < 0:
        raise TypeError(
            f"{OPERATOR}: dtype is {dtype}; it must be bool, an integer, or float16 to float64"
        )
    if most > limit:
        raise ValueError(
            f"{OPERATOR}: dtype {dtype} cannot hold every count up to {most} exactly; "
            "choose a wider one"
        )


@planner
def plan_count(
    shape: Shape,
    layouts: tuple[tuple[Shape, DType], ...],
    depths: Shape,
    axis: Axes,
    dtype: DType,
    out_of_range: str,
) -> CountPlan:
    rule = arguments.choice(OPERATOR, "out_of_range", out_of_range, ("off", "wrap", "raise"))
    new_shape, axes = result_shape(shape, depths, axis)
    _check_dtype(dtype, length := math.prod([shape[i] for i in axes]))
    # Labels are read in about the first array's order in memory. Results keep theirs.
    gaps = [abs(stride) for stride in layouts[0][0]]
    densest = min([gaps[i] for i in axes if shape[i] > 1], default=0)
    outer = [i for i in range(len(shape)) if i not in axes]
    inner: list[int] = []
    while outer and (gaps[outer[-1]] < densest or shape[outer[-1]] == 1):
        inner.insert(0, outer.pop())
    order = outer + sorted(axes, key=lambda i: -gaps[i]) + inner
    labels = []
    for (strides, own), depth in zip(layouts, depths, strict=True):
        extents, steps = (tuple([both[i] for i in order]) for both in (shape, strides))
        indices = plan_indices(OPERATOR, "x", extents, steps, own, allow_bool=True)
        labels.append(Labels(indices, depth, depth * (rule == "wrap" and indices.signed)))
    return CountPlan(
        OPERATOR,
        LABELS[: len(labels)],
        (Result("result", new_shape, dtype),),
        tuple(labels),
        outer=math.prod([shape[i] for i in outer]),
        length=length,
        inner=math.prod([shape[i] for i in inner]),
        first_steps=tuple([sum(strides[:1]) for strides, _ in layouts]),
        separable=bool(shape) and 0 not in axes,
        checks_data=rule == "raise",
    )
