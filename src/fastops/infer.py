"""Output shapes without data.

Each function takes shapes in place of arrays and raises its operator's argument errors.

>>> import fastops as fo
>>> fo.infer.argmax((4, 21, 512, 512), axis=1)
(4, 512, 512)
"""

from collections.abc import Sequence
from typing import SupportsIndex

from fastops.plan import argminmax as _argminmax
from fastops.plan import copy as _copy
from fastops.plan import count as _count
from fastops.plan import gather as _gather
from fastops.plan import one_hot as _one_hot
from fastops.plan import pooled as _pooled
from fastops.plan import top_k as _top_k
from fastops.plan.argminmax import Axes
from fastops.plan.arguments import integers, shape_of
from fastops.plan.base import Shape, checked_rank
from fastops.plan.table import check_keys_shape

__all__ = [
    "argmax",
    "argmin",
    "bincount",
    "copy",
    "hashtable_lookup",
    "lookup_pooled",
    "nanargmax",
    "nanargmin",
    "one_hot",
    "strided_slice",
    "take",
    "take_along_axis",
    "top_k",
]

Integers = Sequence[SupportsIndex]


def _reduced(operator: str, shape: Integers, axis: Axes, keepdims: bool) -> Shape:
    checked = shape_of(operator, "shape", shape)
    axes = _argminmax.reduced_axes(operator, checked, axis)
    return _argminmax.result_shape(operator, checked, axes, keepdims)


def argmax(shape: Integers, axis: Axes = None, *, keepdims: bool = False) -> Shape:
    """The shape of `fastops.argmax`'s result."""
    return _reduced("argmax", shape, axis, keepdims)


def argmin(shape: Integers, axis: Axes = None, *, keepdims: bool = False) -> Shape:
    """The shape of `fastops.argmin`'s result."""
    return _reduced("argmin", shape, axis, keepdims)


def nanargmax(shape: Integers, axis: Axes = None, *, keepdims: bool = False) -> Shape:
    """The shape of `fastops.nanargmax`'s result."""
    return _reduced("nanargmax", shape, axis, keepdims)


def nanargmin(shape: Integers, axis: Axes = None, *, keepdims: bool = False) -> Shape:
    """The shape of `fastops.nanargmin`'s result."""
    return _reduced("nanargmin", shape, axis, keepdims)


def strided_slice(
    shape: Integers,
    begin: Integers,
    end: Integers,
    strides: Integers | None = None,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Shape:
    """The shape of `fastops.strided_slice`'s result."""
    operator = _copy.OPERATOR
    checked = shape_of(operator, "shape", shape)
    return _copy.sliced_view(
        checked,
        (0,) * len(checked),
        integers(operator, "begin", begin),
        integers(operator, "end", end),
        None if strides is None else integers(operator, "strides", strides),
        _copy.Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask).checked(),
    ).shape


def copy(shape: Integers) -> Shape:
    """The shape of `fastops.copy`'s result."""
    return checked_rank("copy", shape_of("copy", "shape", shape))


def one_hot(shape: Integers, depth: int | Integers, *, axis: int = -1) -> Shape:
    """The shape of `fastops.one_hot`'s result."""
    checked = shape_of("one_hot", "shape", shape)
    return _one_hot.result_shape(checked, _one_hot.as_depth("one_hot", depth), axis)[0]


def bincount(shape: Integers, depth: int | Integers, axis: Axes = None) -> Shape:
    """The shape of `fastops.bincount`'s result."""
    checked = shape_of("bincount", "shape", shape)
    return _count.result_shape(checked, _count.as_depths(depth), axis)[0]


def take(shape: Integers, indices: Integers, axis: int | None = None) -> Shape:
    """The shape of `fastops.take`'s result."""
    checked = shape_of("take", "shape", shape)
    return _gather.take_shape(checked, shape_of("take", "indices", indices), axis)[0]


def take_along_axis(shape: Integers, indices: Integers, axis: int | None = -1) -> Shape:
    """The shape of `fastops.take_along_axis`'s result."""
    checked = shape_of(_gather.ALONG, "shape", shape)
    return _gather.along_shape(checked, shape_of(_gather.ALONG, "indices", indices), axis)[0]


def hashtable_lookup(lookups: Integers, keys: Integers, values: Integers) -> Shape:
    """The shape of the values from `fastops.hashtable_lookup`. Its hits have `lookups`' shape."""
    operator = "hashtable_lookup"
    rows = shape_of(operator, "values", values)
    check_keys_shape(operator, shape_of(operator, "keys", keys), rows)
    return _gather.lookup_shape(operator, shape_of(operator, "lookups", lookups), rows)


def top_k(shape: Integers, k: int, *, axis: Axes = -1) -> Shape:
    """The shape of both of `fastops.top_k`'s results."""
    return _top_k.result_shape(shape_of("top_k", "shape", shape), k, axis)[0]


def lookup_pooled(lookups: Integers, values: Integers, offsets: Integers | None = None) -> Shape:
    """The shape of the result of `fastops.HashTable.lookup_pooled`, for a table of `values`."""
    operator = _pooled.OPERATOR
    bounds = None if offsets is None else shape_of(operator, "offsets", offsets)
    return _pooled.result_shape(
        shape_of(operator, "lookups", lookups), shape_of(operator, "values", values), bounds
    )
