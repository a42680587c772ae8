"""Plans for lookup_pooled."""

import math
from dataclasses import dataclass

import numpy as np

from fastops.plan import arguments
from fastops.plan.base import DType, Layout, Plan, Result, Shape, checked_rank, planner, present
from fastops.plan.gather import Rows
from fastops.plan.indices import Indices, plan_indices
from fastops.plan.ordering import INFINITY_BITS, Ordering, ordering
from fastops.plan.table import Hashing
from fastops.plan.window import Window, c_strides, window_of

OPERATOR = "HashTable.lookup_pooled"
MODES = ("sum", "mean", "max")
FLOAT_FORMATS = tuple(INFINITY_BITS)


@dataclass(frozen=True, eq=False)
class PooledPlan(Plan):
    """Takes indices, x and maybe offsets, weights and buckets; gives result. Checks offsets."""

    rows: Rows
    bags: int
    offsets: Indices | None  # without them, the bags have equal lengths
    weights: DType | None  # contiguous and native
    mode: str
    format: str  # of the values
    ordering: Ordering  # of the values
    source_step: int  # bytes between rows of the values
    inner: Window  # of one row; both strides in bytes

    @property
    def has_work(self) -> bool:
        return self.checks_data or super().has_work

    @property
    def result_width(self) -> int:
        return self.results[0].dtype.itemsize


def sum_dtype(dtype: DType) -> DType:
    return np.dtype(np.float64 if dtype.itemsize == 8 else np.float32)


def result_shape(lookups: Shape, values: Shape, offsets: Shape | None) -> Shape:
    if offsets is None and not lookups:
        raise ValueError(f"{OPERATOR}: lookups has shape (); its last axis must hold the bags")
    if offsets is not None and (len(lookups) != 1 or len(offsets) != 1 or not offsets[0]):
        raise ValueError(
            f"{OPERATOR}: lookups and offsets have the shapes {lookups} and {offsets}; both must "
            "be 1-D, and offsets needs one more entry than there are bags"
        )
    bags = lookups[:-1] if offsets is None else (offsets[0] - 1,)
    return checked_rank(OPERATOR, bags + values[1:])


@planner
def plan_pooled(
    index_shape: Shape,
    index_strides: Shape,
    index_dtype: DType,
    hashing: Hashing | None,
    values: Layout,
    offsets: Layout | None,
    weights: Layout | None,
    mode: str,
    unrounded: bool = False,
) -> PooledPlan:
    """With `unrounded`, a sum of halves stays a float32."""
    (shape, strides, dtype), lookups = values, (index_shape, index_strides, index_dtype)
    if (name := dtype.name) not in FLOAT_FORMATS:
        raise TypeError(
            f"{OPERATOR}: values has dtype {dtype}; pooling needs {', '.join(FLOAT_FORMATS)}"
        )
    mode = arguments.choice(OPERATOR, "mode", mode, MODES)
    if weights is not None and mode != "sum":
        raise ValueError(f"{OPERATOR}: weights were given with mode={mode!r}; they need 'sum'")
    if weights is not None and weights[0] != lookups[0]:
        raise ValueError(
            f"{OPERATOR}: weights has shape {weights[0]}; it needs that of lookups, {lookups[0]}"
        )
    new_shape = result_shape(lookups[0], shape, offsets and offsets[0])
    new_dtype = sum_dtype(dtype) if unrounded and dtype.itemsize == 2 and mode != "max" else dtype
    return PooledPlan(
        OPERATOR,
        ("indices", "x", *present(offsets=offsets, weights=weights, buckets=hashing)),
        (Result("result", new_shape, new_dtype),),
        rows=Rows(plan_indices(OPERATOR, "lookups", *lookups, True), hashing, limit=shape[0]),
        bags=math.prod(new_shape[: len(new_shape) - len(shape) + 1]),
        offsets=offsets and plan_indices(OPERATOR, "offsets", *offsets),
        weights=weights and weights[2],
        mode=mode,
        format=name,
        ordering=ordering(OPERATOR, dtype, False, True),
        source_step=strides[0],
        inner=window_of(shape[1:], strides[1:], c_strides(shape[1:], new_dtype.itemsize)),
        separable=len(index_shape) > 1 and weights is None,
        checks_data=offsets is not None,
    )
