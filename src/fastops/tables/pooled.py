"""The arguments of HashTable.lookup_pooled."""

from typing import Any

import numpy as np

from fastops.dispatch import steps, transfers
from fastops.dispatch.shortcuts import Operator
from fastops.errors import BadDataError
from fastops.inputs.devices import on_device
from fastops.inputs.roles import as_indices, read_weights
from fastops.plan.arguments import dtype_of, show
from fastops.plan.base import DType, Layout
from fastops.plan.pooled import FLOAT_FORMATS, OPERATOR, plan_pooled, sum_dtype
from fastops.tables.keys import Lookups
from fastops.tables.values import ArrayValues, StringValues

__all__ = ["OPERATOR", "run"]
_run = Operator(plan_pooled).run


def run(
    lookups: Lookups,
    rows: ArrayValues | StringValues,
    offsets: Any,
    mode: Any,
    weights: Any,
    dtype: Any,
    out: Any,
    backend: Any,
) -> Any:
    if isinstance(rows, StringValues):
        raise TypeError(f"{OPERATOR}: values holds strings; pooling needs floats")
    values, (keys, hashing, buckets, bounds) = rows.memory.array(), lookups
    factors = None if weights is None else _weights(weights, bounds, sum_dtype(values.dtype))
    if offsets is not None:
        bounds, offsets = as_indices(OPERATOR, "offsets", offsets)
    key: Any = *_layout(keys), hashing, _layout(values), _layout(bounds), _layout(factors), mode
    inputs = keys, values, *[array for array in (bounds, factors) if array is not None], *buckets
    try:
        if dtype is None or (dtype := dtype_of(OPERATOR, dtype)) == values.dtype:
            return _run((*key, False, backend), inputs, values.dtype, out)
        key = *key, True
        held = plan_pooled(*key).results[0].dtype
        if dtype == held:
            return _run((*key, backend), inputs, dtype, out)
        sums = _run((*key, backend), inputs, held, None)
        return steps.converted(OPERATOR, sums, held, dtype, out)
    except BadDataError:
        raise ValueError(
            f"{OPERATOR}: {_first_fault(transfers.on_host(offsets), keys.size)}; offsets must "
            f"start at 0, never decrease, and end at len(lookups), which is {keys.size}"
        ) from None


def _layout(array: Any) -> Any:
    layout: Layout | None = None if array is None else (array.shape, array.strides, array.dtype)
    return layout


def _weights(weights: Any, bounds: Any, dtype: DType) -> Any:
    column = read_weights(OPERATOR, weights)
    if (bounds is not None or column.bounds is not None) and not np.array_equal(
        bounds, column.bounds
    ):
        raise ValueError(f"{OPERATOR}: weights must have bags of the same lengths as lookups")
    array = column.values
    is_float, there = array.dtype.name in FLOAT_FORMATS, on_device(array)
    if not (is_float and array.dtype.isnative if there else is_float or array.dtype.kind in "biu"):
        allowed = "on a device they must be native floats" if there else "they must be real numbers"
        raise TypeError(f"{OPERATOR}: weights has dtype {array.dtype}; {allowed}")
    if not there:
        return np.asarray(array, dtype, order="C")
    return array if array.flags.c_contiguous else transfers.copied(array)


def _first_fault(offsets: Any, length: int) -> str:
    faults = np.concatenate([offsets[:1] != 0, offsets[1:] < offsets[:-1]]) | (offsets > length)
    position = int(faults.argmax()) if faults.any() else len(offsets) - 1
    return f"offsets[{position}] is {show(int(offsets[position]))}"
