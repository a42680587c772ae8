"""take and take_along_axis."""

from functools import partial
from typing import Any

from numpy import ndarray
from numpy.typing import ArrayLike, DTypeLike

from fastops.dispatch import steps, transfers
from fastops.dispatch.shortcuts import Operator
from fastops.errors import BadDataError
from fastops.inputs.devices import on_device
from fastops.inputs.fills import exact
from fastops.inputs.roles import as_indices, as_moved
from fastops.ops import lazy
from fastops.ops.types import Backend
from fastops.plan.arguments import check_movable, dtype_of, integer, is_lazy
from fastops.plan.base import DType, Shape
from fastops.plan.gather import ALONG, along_shape, plan_take, plan_take_along_axis, take_shape
from fastops.plan.indices import first_outside

_take, _along = Operator(plan_take, scalars=True).run, Operator(plan_take_along_axis).run


def take(
    x: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    *,
    default: Any = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """The elements at `indices` along an axis. On axis 0 this is an embedding lookup.

    >>> import fastops as fo
    >>> fo.take([[0, 1], [10, 11], [20, 21]], [2, 0, -1], axis=0)
    array([[20, 21],
           [ 0,  1],
           [20, 21]])
    >>> fo.take([10, 20], [1, -1, 255], default=0.5, dtype="float32")
    array([20. ,  0.5,  0.5], dtype=float32)

    Parameters
    ----------
    x : array_like
        Of any fixed-size dtype.
    indices : array_like
        Integers of any shape. Negative ones count from the end; others out of range are an
        IndexError.
    axis : int, optional
        May be left out only for a 1-D `x`.
    default : array_like, optional
        What every index outside ``[0, n)`` gives, a negative one too: a scalar, or one row of
        shape ``x.shape[axis + 1:]``.
    dtype : dtype, optional
        Convert the elements that are taken, as `copy` does.
    out : array, optional
        Where to write.
    backend : {"auto", "cpu", "opencl"}, optional

    Returns
    -------
    array
        Of shape ``x.shape[:axis] + indices.shape + x.shape[axis + 1:]``. A result with no axes
        is a NumPy scalar.
    """
    data, rows = x, indices
    if type(axis) is not int and axis is not None:
        axis = integer("take", "axis", axis)
    if type(rows) is not ndarray or rows.dtype.kind not in "iu":
        if is_lazy(indices):
            blocks = partial(take, dtype=dtype, backend=backend)
            return lazy.operators().take(blocks, x, indices, axis, default, out)
        rows, indices = as_indices("take", "indices", indices)
    if type(data) is not ndarray or data.dtype.hasobject:
        if is_lazy(x):
            raise TypeError("take: x is a Dask array; pass the indices as one too")
        data = as_moved("take", "x", x)
    new = data.dtype if dtype is None else dtype_of("take", dtype)
    inputs: tuple[Any, ...] = rows, data
    fills = default is not None
    if fills:
        row = data.shape[take_shape(data.shape, rows.shape, axis, True)[1] + 1 :]
        inputs = rows, data, steps.beside(data, _default("take", default, new, row, row))
    key = rows.shape, rows.strides, rows.dtype, data.shape, data.strides, data.dtype
    try:
        return _take((*key, axis, fills, new, backend), inputs, new, out)
    except BadDataError:
        pass
    if new == data.dtype:
        raise _outside("take", indices, data.shape[axis or 0])
    unconverted = take(data, indices, axis, default=0 if fills else None, backend=backend)
    raise steps.unfit("take", "result", unconverted, new)


def take_along_axis(
    x: ArrayLike,
    indices: ArrayLike,
    axis: int | None = -1,
    *,
    default: Any = None,
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """From each line along an axis, the elements at that line's own indices.

    >>> import fastops as fo
    >>> fo.take_along_axis([[0, 1, 2], [10, 11, 12]], [[2, 0], [1, -1]])
    array([[ 2,  0],
           [11, 12]])

    Parameters
    ----------
    x : array_like
        Of any fixed-size dtype.
    indices : array_like
        Integers with as many axes as `x`, such as those from `top_k` or from `argmax` with
        `keepdims`. The other axes broadcast. Negative ones count from the end.
    axis : int or None
        None flattens `x`.
    default : scalar, optional
        What every index outside ``[0, n)`` gives, a negative one too.
    out : array, optional
        Where to write.
    backend : {"auto", "cpu", "opencl"}, optional

    Returns
    -------
    array
    """
    data, (rows, indices) = as_moved(ALONG, "x", x), as_indices(ALONG, "indices", indices)
    if axis is None:
        data, axis = (data if data.flags.c_contiguous else transfers.copied(data)), 0
        data = data.reshape(data.size)
    axis = integer(ALONG, "axis", axis)
    inputs: tuple[Any, ...] = rows, data
    if default is not None:
        shape, _, covered = along_shape(data.shape, rows.shape, axis)
        fill = _default(ALONG, default, data.dtype, shape[covered:], ())
        inputs = rows, data, steps.beside(data, fill)
    key = rows.shape, rows.strides, rows.dtype, data.shape, data.strides, data.dtype
    try:
        return _along((*key, axis, default is not None, backend), inputs, data.dtype, out)
    except BadDataError:
        raise _outside(ALONG, indices, data.shape[axis]) from None


def _default(operator: str, default: Any, dtype: DType, row: Shape, allowed: Shape) -> Any:
    check_movable(operator, "the result", dtype)
    if not on_device(default):
        default = exact(operator, "default", default, dtype)
    if default.shape not in ((), allowed):
        other = f", or one row of shape {allowed}" if allowed else ""
        raise ValueError(
            f"{operator}: default has shape {default.shape}; it must be a scalar{other}"
        )
    return steps.dense_default(operator, default, dtype, row)


def _outside(operator: str, indices: Any, length: int) -> IndexError:
    return IndexError(
        f"{operator}: {first_outside(transfers.on_host(indices), -length, length)}; "
        f"an axis of length {length} allows [{-length}, {length})"
    )
