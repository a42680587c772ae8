"""strided_slice and copy."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

from numpy import ndarray
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastops.dispatch import converting
from fastops.dispatch.shortcuts import Operator
from fastops.inputs.roles import as_moved, as_stacked
from fastops.ops.types import Backend
from fastops.plan.arguments import integers
from fastops.plan.copy import OPERATOR, Masks, View, plan_copy, plan_strided_slice

Entries = Sequence[SupportsIndex] | NDArray[Any]
_slice, _copy = Operator(plan_strided_slice).run, Operator(plan_copy).run


def strided_slice(
    x: ArrayLike,
    begin: Entries,
    end: Entries,
    strides: Entries | None = None,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    dtype: DTypeLike | None = None,
    scale: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """A copy of a slice, described as in TensorFlow, LiteRT and NNAPI.

    >>> import fastops as fo
    >>> x = [[0, 1, 2, 3], [4, 5, 6, 7]]
    >>> fo.strided_slice(x, [0, 0], [2, 4], [1, 2])  # x[0:2, 0:4:2]
    array([[0, 2],
           [4, 6]])
    >>> fo.strided_slice(x, [1, 0], [0, 0], [1, -1], begin_mask=2, end_mask=2, shrink_axis_mask=1)
    array([7, 6, 5, 4])

    Parameters
    ----------
    x : array_like
        Of any fixed-size dtype.
    begin, end, strides : sequence of int
        Of equal lengths. Bounds clamp as in Python. Strides are nonzero, and 1 by default.
        Axes that no entry reaches are taken whole.
    begin_mask, end_mask : int
        Bit i leaves out ``begin[i]`` or ``end[i]``, as in ``x[:5]`` or ``x[5:]``.
    ellipsis_mask, new_axis_mask, shrink_axis_mask : int
        Bit i makes entry i ``...``, ``None`` or the single index ``begin[i]``. They outrank
        each other in that order, and all outrank `begin_mask` and `end_mask`.
    dtype, scale, offset : optional
        Convert in the same pass, as `copy` does.
    out : array, optional
        Where to write. It may be strided, and may overlap `x`.
    backend : {"auto", "cpu", "opencl"}, optional

    Returns
    -------
    array
        C-contiguous. With every axis shrunk, it is 0-d.
    """
    array = as_moved(OPERATOR, "x", x)
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    for mask in masks:
        if type(mask) is not int:
            masks = Masks(*masks).checked()
    key = (
        array.shape,
        array.strides,
        array.dtype,
        integers(OPERATOR, "begin", begin),
        integers(OPERATOR, "end", end),
        None if strides is None else integers(OPERATOR, "strides", strides),
        masks,
        backend,
    )
    if dtype is None and scale is None and offset is None:
        return _slice(key, (array,), array.dtype, out)
    view: Any = plan_strided_slice(*key[:-1]).view
    return converting.convert(OPERATOR, array, view, dtype, scale, offset, out, backend)


def copy(
    x: ArrayLike,
    *,
    dtype: DTypeLike | None = None,
    scale: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """A C-contiguous copy of any view: sliced, reversed, transposed or broadcast.

    >>> import fastops as fo, numpy as np
    >>> image = np.zeros((1080, 1920, 3), np.uint8)
    >>> fo.copy(image[::2, ::2, ::-1].transpose(2, 0, 1)).strides
    (518400, 960, 1)
    >>> fo.copy(np.uint8([0, 51, 255]), scale=2 / 255, offset=-1, dtype="float16")
    array([-1. , -0.6,  1. ], dtype=float16)

    Parameters
    ----------
    x : array_like
        Of any fixed-size dtype. A list or tuple of equal-shaped arrays is stacked.
    dtype : dtype, optional
        Convert between bool, integers, float16, bfloat16, float32 and float64. Floats round once,
        and a value that an integer dtype cannot hold is a ValueError. By default `x`'s; with
        `scale` or `offset`, `out`'s, else float32 for integers.
    scale, offset : array_like, optional
        Give ``x * scale + offset``. They broadcast to the result, and vary along one axis at most.
        An integer result is then rounded half to even and saturated, and NaN gives 0.
    out : array, optional
        Where to write. It may be strided, and may overlap `x`.
    backend : {"auto", "cpu", "opencl"}, optional

    Returns
    -------
    array
    """
    if type(x) is not ndarray and (parts := as_stacked("copy", x)):
        return converting.stack(parts, dtype, scale, offset, out, backend)
    array = as_moved("copy", "x", x)
    if dtype is None and scale is None and offset is None:
        return _copy((array.shape, array.strides, array.dtype, backend), (array,), array.dtype, out)
    view = View(array.shape, array.strides, 0)
    return converting.convert("copy", array, view, dtype, scale, offset, out, backend)
