"""take."""

from typing import Any

from numpy import ndarray
from numpy.typing import ArrayLike

from fastops.dispatch import transfers
from fastops.dispatch.shortcuts import Operator
from fastops.errors import BadDataError
from fastops.inputs.roles import as_indices, as_moved
from fastops.ops.types import Backend
from fastops.plan.arguments import integer
from fastops.plan.gather import plan_take
from fastops.plan.indices import first_outside

_run = Operator(plan_take, scalars=True).run


def take(
    x: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    *,
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """The elements at `indices` along an axis. On axis 0 this is an embedding lookup.

    >>> import fastops as fo
    >>> fo.take([[0, 1], [10, 11], [20, 21]], [2, 0, -1], axis=0)
    array([[20, 21],
           [ 0,  1],
           [20, 21]])

    Parameters
    ----------
    x : array_like
        Of any fixed-size dtype.
    indices : array_like
        Integers of any shape. Negative ones count from the end; others out of range are an
        IndexError.
    axis : int, optional
        May be left out only for a 1-D `x`.
    out : array, optional
        Where to write.
    backend : {"auto", "cpu", "opencl"}, optional

    Returns
    -------
    array
        Of shape ``x.shape[:axis] + indices.shape + x.shape[axis + 1:]``. A result with no axes
        is a NumPy scalar.
    """
    data, rows = as_moved("take", "x", x), indices
    if type(rows) is not ndarray or rows.dtype.kind not in "iu":
        rows, indices = as_indices("take", "indices", indices)
    if type(axis) is not int and axis is not None:
        axis = integer("take", "axis", axis)
    key = rows.shape, rows.strides, rows.dtype, data.shape, data.strides, data.dtype, axis, backend
    try:
        return _run(key, (rows, data), data.dtype, out)
    except BadDataError:
        length = data.shape[axis or 0]
        raise IndexError(
            f"take: {first_outside(transfers.on_host(indices), -length, length)}; "
            f"an axis of length {length} allows [{-length}, {length})"
        ) from None
