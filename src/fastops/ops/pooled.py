"""The arguments of HashTable.lookup_pooled."""

from typing import Any

import numpy as np

from fastops import backends, dispatch
from fastops.errors import BadDataError
from fastops.ops.arrays import as_array
from fastops.ops.columns import as_indices, read_column
from fastops.ops.keys import Lookups
from fastops.ops.strided_slice import copy
from fastops.ops.transfer import on_host
from fastops.plan.arguments import show
from fastops.plan.base import DType, Layout
from fastops.plan.pooled import FLOAT_FORMATS, OPERATOR, plan_pooled, sum_dtype

__all__ = ["OPERATOR", "run"]


def run(
    lookups: Lookups, values: Any, offsets: Any, mode: Any, weights: Any, out: Any, backend: Any
) -> Any:
    bounds = None if offsets is None else as_indices(OPERATOR, "offsets", offsets)
    factors = None if weights is None else _weights(weights, sum_dtype(values.dtype))
    keys, table, index = lookups
    plan = plan_pooled(
        _layout(keys), table, _layout(values), _layout(bounds), _layout(factors), mode
    )
    optional = [dispatch.NOTHING if array is None else array for array in (bounds, factors)]
    try:
        return dispatch.run(plan, (keys, values, *optional, index), out, backend, values.dtype)[0]
    except BadDataError:
        given = on_host(read_column(OPERATOR, "offsets", offsets).values)  # `bounds` is clipped
        raise ValueError(
            f"{OPERATOR}: {_first_fault(given, keys.size)}; offsets must start at 0, "
            f"never decrease, and end at len(lookups), which is {keys.size}"
        ) from None


def _layout(array: Any) -> Any:
    layout: Layout | None = None if array is None else (array.shape, array.strides, array.dtype)
    return layout


def _weights(weights: Any, dtype: DType) -> Any:
    array = as_array(OPERATOR, "weights", weights)
    is_float, there = array.dtype.name in FLOAT_FORMATS, backends.on_device(array)
    if not (is_float and array.dtype.isnative if there else is_float or array.dtype.kind in "biu"):
        allowed = "on a device they must be native floats" if there else "they must be real numbers"
        raise TypeError(f"{OPERATOR}: weights has dtype {array.dtype}; {allowed}")
    if not there:
        return np.asarray(array, dtype, order="C")
    return (
        array if array.flags.c_contiguous and not array.offset % 8 else copy(array, backend="auto")
    )


def _first_fault(offsets: Any, length: int) -> str:
    faults = np.concatenate([offsets[:1] != 0, offsets[1:] < offsets[:-1]]) | (offsets > length)
    position = int(faults.argmax()) if faults.any() else len(offsets) - 1
    return f"offsets[{position}] is {show(int(offsets[position]))}"
