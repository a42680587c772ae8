"""top_k."""

from typing import Any, Literal

from numpy.typing import ArrayLike

from fastops.dispatch.shortcuts import Operator
from fastops.inputs.roles import as_compared
from fastops.ops.types import Backend, ValuesIndices
from fastops.plan.arguments import integer
from fastops.plan.top_k import OPERATOR, plan_top_k

_run = Operator(plan_top_k).run


def top_k(
    x: ArrayLike,
    k: int,
    *,
    axis: int = -1,
    mode: Literal["largest", "smallest"] = "largest",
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
    axis : int
    mode : {"largest", "smallest"}
    out : pair of arrays or None, optional
        Where to write the values and the indices.
    backend : {"auto", "cpu", "opencl"}, optional

    Returns
    -------
    ValuesIndices
        Both have `x`'s shape with k along the axis. The indices are int64.
    """
    array = as_compared(OPERATOR, x)
    if type(k) is not int or type(axis) is not int:
        axis, k = integer(OPERATOR, "axis", axis), integer(OPERATOR, "k", k)
    key = array.shape, array.strides, array.dtype, k, axis, mode, backend
    return ValuesIndices(*_run(key, (array,), array.dtype, out))
