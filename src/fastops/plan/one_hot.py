"""Plans for one_hot."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fastops.plan import arguments
from fastops.plan.base import DType, Plan, Result, Shape, checked_rank, planner
from fastops.plan.indices import Indices, plan_indices

OPERATOR = "one_hot"


@dataclass(frozen=True, eq=False)
class OneHotPlan(Plan):
    """Takes indices, seen as (outer, inner); gives result, seen as (outer, depth, inner)."""

    indices: Indices
    outer: int
    depth: int
    inner: int
    on: bytes
    off: bytes
    wrap: int  # added to a negative index; with several depths, only whether it is 0 counts
    depths: Shape  # of the columns, if indices is (outer, columns) and their lines lie side by side

    @property
    def width(self) -> int:
        return len(self.on)

    @property
    def has_work(self) -> bool:
        return bool(self.indices.length and (self.depth or self.checks_data))

    @cached_property
    def on_zeros(self) -> "OneHotPlan":
        """The same call, with the allocator to provide the off values."""
        return replace(self, results=(self.results[0]._replace(zeroed=True),))


def are_several(depth: Any) -> bool:
    if not hasattr(depth, "__len__") or isinstance(depth, bytes | str | set | frozenset | dict):
        return False
    return bool(getattr(depth, "ndim", 1))


def as_depth(operator: str, depth: Any) -> int | Shape:
    if are_several(depth):
        return tuple([arguments.natural(operator, "depth", one) for one in depth])
    return arguments.natural(operator, "depth", depth)


def result_shape(shape: Shape, depth: int | Shape, axis: Any) -> tuple[Shape, int]:
    """The shape, and the position of the new axis in it."""
    if isinstance(depth, tuple):
        if shape[-1:] != (len(depth),) or arguments.integer(OPERATOR, "axis", axis) != -1:
            raise ValueError(
                f"{OPERATOR}: depth has {len(depth)} entries, indices has shape {shape} and "
                f"axis is {axis}; several depths need a last axis as long, and axis=-1"
            )
        return checked_rank(OPERATOR, (*shape[:-1], sum(depth))), len(shape) - 1
    position = arguments.axis_in(OPERATOR, axis, len(shape) + 1)
    depth = arguments.natural(OPERATOR, "depth", depth)
    return checked_rank(OPERATOR, (*shape[:position], depth, *shape[position:])), position


@planner
def plan_one_hot(
    shape: Shape,
    strides: Shape,
    index_dtype: DType,
    depth: int | Shape,
    axis: int,
    dtype: DType,
    on: bytes,
    off: bytes,
    out_of_range: str,
) -> OneHotPlan:
    indices = plan_indices(OPERATOR, "indices", shape, strides, index_dtype, allow_bool=True)
    rule = arguments.choice(OPERATOR, "out_of_range", out_of_range, ("off", "wrap", "raise"))
    new_shape, position = result_shape(shape, depth, axis)
    depths, depth = depth if isinstance(depth, tuple) else (), new_shape[position]
    return OneHotPlan(
        OPERATOR,
        ("indices",),
        (Result("result", new_shape, dtype),),
        indices=indices,
        outer=math.prod(shape[:position]),
        depth=depth,
        inner=1 if depths else math.prod(shape[position:]),
        depths=depths,
        on=on,
        off=off,
        wrap=depth if rule == "wrap" and indices.signed else 0,
        separable=position > 0,
        checks_data=rule == "raise",
    )
