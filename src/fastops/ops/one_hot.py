"""one_hot."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastops.dispatch import outputs, transfers
from fastops.dispatch.shortcuts import Operator
from fastops.errors import BadDataError
from fastops.inputs.fills import cache_key, exact_scalar
from fastops.inputs.roles import as_indices
from fastops.ops import lazy
from fastops.ops.types import Backend
from fastops.plan import arguments
from fastops.plan.arguments import is_lazy
from fastops.plan.base import BOOL, DType, cached
from fastops.plan.indices import first_outside
from fastops.plan.one_hot import OPERATOR, as_depth, plan_one_hot

_FLOAT32 = np.dtype(np.float32)
_USUAL = _FLOAT32, np.float32(1).tobytes(), np.float32(0).tobytes()
_run = Operator(plan_one_hot).run


def one_hot(
    indices: ArrayLike,
    depth: int | Sequence[int],
    *,
    on_value: Any = 1,
    off_value: Any = 0,
    axis: int = -1,
    dtype: DTypeLike | None = None,
    out_of_range: Literal["off", "wrap", "raise"] = "off",
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """Expand each index into a line that is on at that position and off elsewhere.

    >>> import fastops as fo
    >>> fo.one_hot([2, 0, -1], 3)
    array([[0., 0., 1.],
           [1., 0., 0.],
           [0., 0., 0.]], dtype=float32)
    >>> fo.one_hot([[1, 2], [0, 0]], [2, 3], dtype="uint8")
    array([[0, 1, 0, 0, 1],
           [1, 0, 1, 0, 0]], dtype=uint8)

    Parameters
    ----------
    indices : array_like
        Integers, bools or whole floats.
    depth : int or sequence of int
        The length of the new axis. A sequence has one for each column, along the last axis of
        `indices`, and their lines are laid side by side.
    on_value, off_value : scalar
        One that `dtype` would truncate, wrap or overflow is a ValueError. Floats may round.
    axis : int
        The position of the new axis in the result.
    dtype : dtype, optional
        By default `out`'s, else that of `on_value` and `off_value` where they are NumPy
        scalars, else bool if `on_value` is a bool, else float32.
    out_of_range : {"off", "wrap", "raise"}
        For an index outside ``[0, depth)``: leave its line off; count ``[-depth, -1]`` from the
        end and leave the others off; or raise an IndexError.
    out : array, optional
        Where to write.
    backend : {"auto", "cpu", "opencl"}, optional

    Returns
    -------
    array
    """
    array = indices
    if type(depth) is not int or type(axis) is not int:
        axis, depth = arguments.integer(OPERATOR, "axis", axis), as_depth(OPERATOR, depth)
    if type(array) is not np.ndarray or array.dtype.kind not in "iub":
        if is_lazy(indices):
            values = {"on_value": on_value, "off_value": off_value, "dtype": dtype}
            options: Any = {"axis": axis, "out_of_range": out_of_range, "backend": backend}
            encode = partial(one_hot, depth=depth, **values, **options)
            return lazy.operators().one_hot(encode, indices, depth, axis, out)
        array, indices = as_indices(OPERATOR, "indices", indices, labels=True)
    if dtype is None and out is not None:
        dtype = outputs.dtype_in(OPERATOR, out)
    if (
        dtype is None
        and type(on_value) is type(off_value) is int
        and (on_value, off_value) == (1, 0)
    ):
        dtype, on, off = _USUAL
    else:
        dtype, on, off = _dtype_and_values(dtype, on_value, off_value)
    key = (
        array.shape,
        array.strides,
        array.dtype,
        depth,
        axis,
        dtype,
        on,
        off,
        out_of_range,
        backend,
    )
    try:
        return _run(key, (array,), dtype, out)
    except BadDataError:
        raise IndexError(
            f"{OPERATOR}: {first_outside(transfers.on_host(indices), 0, depth)}; "
            f"out_of_range='raise' allows only [0, depth), and depth is {arguments.show(depth)}"
        ) from None


def _dtype_and_values(dtype: Any, on_value: Any, off_value: Any) -> tuple[DType, bytes, bytes]:
    keys: Any = on_value, off_value
    if type(on_value) is not int or type(off_value) is not int:
        keys = cache_key(on_value), cache_key(off_value)
    plain = None not in keys
    if dtype is not None:
        dtype = arguments.dtype_of(OPERATOR, dtype)
    elif plain:
        dtype = BOOL if type(on_value) is bool else _FLOAT32
    else:
        dtype = _default_dtype(on_value, off_value)
    on, off = (_recent_values if plain else _values)(on_value, off_value, dtype, keys)
    return dtype, on, off


def _values(on: Any, off: Any, dtype: DType, *_: object) -> tuple[bytes, bytes]:
    arguments.check_movable(OPERATOR, "the result", dtype)
    on_bytes = exact_scalar(OPERATOR, "on_value", on, dtype).tobytes()
    return on_bytes, exact_scalar(OPERATOR, "off_value", off, dtype).tobytes()


_recent_values = cached(_values)


def _default_dtype(on: Any, off: Any) -> DType:
    typed = [value.dtype for value in (on, off) if isinstance(value, np.generic | np.ndarray)]
    if not typed:
        return BOOL if type(on) is bool else _FLOAT32
    try:
        return typed[0] if typed[0] == typed[-1] else np.result_type(*typed)
    except TypeError:
        raise TypeError(
            f"{OPERATOR}: on_value and off_value have the dtypes {typed[0]} and {typed[1]}, "
            "which have no common one; pass dtype"
        ) from None
