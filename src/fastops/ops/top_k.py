"""top_k."""

import math
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastops.dispatch import outputs, steps, transfers
from fastops.dispatch.shortcuts import Operator
from fastops.inputs.roles import as_compared
from fastops.ops import lazy
from fastops.ops.types import Backend, ValuesIndices
from fastops.plan import arguments
from fastops.plan.argminmax import Axes
from fastops.plan.base import INT64, DType, Plan, Result
from fastops.plan.top_k import OPERATOR, plan_top_k, result_shape, searched

_run = Operator(plan_top_k).run


def top_k(
    x: ArrayLike,
    k: int,
    *,
    axis: Axes = -1,
    mode: Literal["largest", "smallest"] = "largest",
    dtype: DTypeLike | None = None,
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """The k best values along an axis, best first, and their indices.

    >>> import fastops as fo
    >>> fo.top_k([3.0, 9.0, float("nan"), 9.0, 5.0], 3)
    ValuesIndices(values=array([9., 9., 5.]), indices=array([1, 3, 4]))

    Parameters
    ----------
    x : array_like
        Bool, integers, times, float16, bfloat16, float32 or float64. NaN, NaT and nulls come last
        in both modes, and equal values come in index order.
    k : int
        From 0 to the length of the axis. With OpenCL, at most 1024.
    axis : int, tuple of int or None
        A tuple gives flat positions over its axes, as in `argmax`. None means all.
    mode : {"largest", "smallest"}
    dtype : dtype, optional
        Any integer type that holds the last index. By default `out`'s, else int64.
    out : pair of arrays or None, optional
        Where to write the values and the indices.
    backend : {"auto", "cpu", "opencl"}, optional

    Returns
    -------
    ValuesIndices
        Both have `x`'s shape with k along the axis. For a tuple or None, k is the last axis.
    """
    array: Any = x
    if type(array) is not np.ndarray or array.dtype.hasobject:
        if arguments.is_lazy(x):
            blocks = partial(top_k, mode=mode, backend=backend)
            return ValuesIndices(*lazy.operators().top_k(blocks, x, k, axis, dtype, out))
        array, _ = as_compared(OPERATOR, x)
    if type(k) is not int or type(axis) is not int:
        k = arguments.integer(OPERATOR, "k", k)
        array, axis = _with_one_run(array, k, arguments.axes(OPERATOR, axis))
    key = array.shape, array.strides, array.dtype, k, axis, mode, backend
    if dtype is None and isinstance(out, tuple) and out:
        dtype = outputs.dtype_in(OPERATOR, out[-1])
    if dtype is None or (narrow := arguments.dtype_of(OPERATOR, dtype)) == INT64:
        return ValuesIndices(*_run(key, (array,), array.dtype, out))
    return ValuesIndices(*_with_narrow_indices(key, array, narrow, out))


def _with_one_run(x: Any, k: int, axis: Axes) -> tuple[Any, Axes]:
    """Axes whose strides do not chain are copied together first."""
    _, axes, _ = result_shape(x.shape, k, axis)
    if len(searched(x.shape, x.strides, axes)) <= 1:
        return x, axis
    kept = [i for i in range(x.ndim) if i not in axes]
    return transfers.copied(x.transpose((*kept, *axes))), tuple(range(len(kept), x.ndim))


def _with_narrow_indices(key: tuple[Any, ...], x: Any, dtype: DType, out: Any) -> tuple[Any, Any]:
    shape, axes, _ = result_shape(x.shape, *key[3:5])
    arguments.check_index_dtype(OPERATOR, dtype, math.prod([x.shape[i] for i in axes]) - 1)
    if out is not None:
        results = Result("values", shape, x.dtype), Result("indices", shape, dtype)
        outputs.checked(Plan(OPERATOR, (), results), out)
    values, indices = _run(key, (x,), x.dtype, out and (out[0], None))
    low_bytes = dtype.newbyteorder("=")  # reading only these needs no check, and so no wait
    return values, steps.converted(OPERATOR, indices, low_bytes, dtype, out and out[1])
