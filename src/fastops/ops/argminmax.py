"""argmax, argmin, nanargmax and nanargmin."""

from typing import Any, Literal

from numpy import ndarray
from numpy.typing import ArrayLike, DTypeLike

from fastops.dispatch import outputs, transfers
from fastops.dispatch.shortcuts import Operator
from fastops.errors import BadDataError
from fastops.inputs.fills import exact_scalar
from fastops.inputs.roles import as_compared, as_moved
from fastops.ops import lazy
from fastops.ops.take import take_along_axis
from fastops.ops.types import Backend, ValuesIndices
from fastops.plan import arguments
from fastops.plan.argminmax import Axes, mask_strides, plan_argminmax
from fastops.plan.arguments import is_lazy
from fastops.plan.base import INT64, Shape

Ties = Literal["first", "last"]
_run = Operator(plan_argminmax, scalars=True).run


def argmax(
    x: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    ties: Ties = "first",
    return_values: bool = False,
    where: ArrayLike | None = None,
    fill_value: int | None = None,
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """The indices of the largest values.

    >>> import fastops as fo
    >>> fo.argmax([[1, 7, 0, 7], [4, 4, 9, 4]], axis=1)
    array([1, 2])
    >>> fo.argmax([[1, 7, 0, 7], [4, 4, 9, 4]], axis=1, ties="last", return_values=True)
    ValuesIndices(values=array([7, 9]), indices=array([3, 2]))
    >>> fo.argmax([[1, 7, 0, 7], [4, 4, 9, 4]], axis=1, where=[True, False, False, True])
    array([3, 0])

    Parameters
    ----------
    x : array_like
        Bool, integers, times, float16, bfloat16, float32 or float64. A NaN or NaT beats
        everything, and -0.0 equals 0.0. A column with nulls needs `nanargmax`.
    axis : int, tuple of int or None
        Several axes give the flat C-order position over them, in ascending order of axis.
        None means all.
    keepdims : bool
        Keep the reduced axes, with length 1.
    dtype : dtype, optional
        Any integer type that holds the last index. By default `out`'s, else int64.
    ties : {"first", "last"}
        Which of equal values wins.
    return_values : bool
        Return ``(values, indices)``.
    where : array_like of bool, optional
        Only its true places can win. It broadcasts to `x`, and indices count every place.
    fill_value : int, optional
        The index of a slice with no candidate, whose value is then NaN, or 0 for integers.
        Without it, such a slice is a ValueError.
    out : array, or a pair of arrays or None, optional
        Where to write. It must have exactly the result's shape and dtype.
    backend : {"auto", "cpu", "opencl"}, optional
        By default ``FASTOPS_BACKEND``, else "auto".

    Returns
    -------
    array or ValuesIndices
        A result with no axes is a NumPy scalar.
    """
    return _search(
        "argmax", x, axis, keepdims, dtype, ties, return_values, where, fill_value, out, backend
    )


def argmin(
    x: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    ties: Ties = "first",
    return_values: bool = False,
    where: ArrayLike | None = None,
    fill_value: int | None = None,
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """The indices of the smallest values.

    >>> import fastops as fo
    >>> fo.argmin([[1, 7, 0, 7], [4, 4, 9, 4]], axis=1, dtype="uint8")
    array([2, 0], dtype=uint8)

    The parameters and the result are those of `argmax`. Here too a NaN beats everything.
    """
    return _search(
        "argmin", x, axis, keepdims, dtype, ties, return_values, where, fill_value, out, backend
    )


def nanargmax(
    x: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    ties: Ties = "first",
    return_values: bool = False,
    where: ArrayLike | None = None,
    fill_value: int | None = None,
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """The indices of the largest values, skipping NaNs, NaTs, nulls and masked places.

    >>> import fastops as fo
    >>> from numpy import nan
    >>> fo.nanargmax([[nan, 2.0, 5.0], [nan, nan, nan]], axis=1, fill_value=-1)
    array([ 2, -1])

    The parameters and the result are those of `argmax`. An all-NaN slice has no candidate.
    """
    return _search(
        "nanargmax", x, axis, keepdims, dtype, ties, return_values, where, fill_value, out, backend
    )


def nanargmin(
    x: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    ties: Ties = "first",
    return_values: bool = False,
    where: ArrayLike | None = None,
    fill_value: int | None = None,
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """The indices of the smallest values, skipping NaNs, NaTs, nulls and masked places.

    >>> import fastops as fo
    >>> from numpy import inf, nan
    >>> fo.nanargmin([nan, inf])
    np.int64(1)

    The parameters and the result are those of `nanargmax`.
    """
    return _search(
        "nanargmin", x, axis, keepdims, dtype, ties, return_values, where, fill_value, out, backend
    )


def _search(
    operator: str,
    x: Any,
    axis: Any,
    keepdims: Any,
    dtype: Any,
    ties: Any,
    return_values: Any,
    where: Any,
    fill: Any,
    out: Any,
    backend: Any,
) -> Any:
    hidden = mask = None
    if type(x) is not ndarray or x.dtype.hasobject or (where is not None and is_lazy(where)):
        if is_lazy(x) or is_lazy(where):
            options = keepdims, dtype, ties, return_values, where, fill, out, backend
            found = lazy.operators().search(_search, take_along_axis, operator, x, axis, *options)
            return ValuesIndices(*found) if return_values else found
        x, hidden = as_compared(operator, x)
    inputs: tuple[Any, ...] = (x,)
    if where is not None or hidden is not None:
        where, mask = _mask(operator, x, where, hidden)
        inputs = x, where
    if out is not None and dtype is None:
        dtype = outputs.dtype_in(operator, out[-1] if isinstance(out, tuple) and out else out)
    dtype = INT64 if dtype is None else arguments.dtype_of(operator, dtype)
    if fill is not None and dtype.kind in "iu":
        fill = int(exact_scalar(operator, "fill_value", fill, dtype))
    if type(axis) is not int and axis is not None:
        axis = arguments.axes(operator, axis)
    if type(keepdims) is not bool or type(return_values) is not bool:
        keepdims = arguments.flag(operator, "keepdims", keepdims)
        return_values = arguments.flag(operator, "return_values", return_values)
    key = (
        x.shape,
        x.strides,
        x.dtype,
        operator,
        axis,
        keepdims,
        dtype,
        ties,
        return_values,
        fill,
        mask,
        backend,
    )
    try:
        found = _run(key, inputs, x.dtype if return_values else dtype, out)
    except BadDataError:
        empty = "a slice with no candidate, all-NaN or masked," if mask else "an all-NaN slice"
        raise ValueError(
            f"{operator}: x has {empty} along axis={axis}; "
            "pass fill_value to give such slices an index"
        ) from None
    return ValuesIndices(*found) if return_values else found


def _mask(operator: str, x: Any, where: Any, hidden: Any) -> tuple[Any, tuple[Shape, bool]]:
    """The operand, and what a plan needs to know of it."""
    mask = as_moved(operator, "where", hidden if where is None else where)
    strides = mask_strides(operator, x.shape, mask.shape, mask.strides, mask.dtype)
    if where is None or hidden is None:
        return mask, (strides, where is None)
    return _mask(operator, x, transfers.on_host(mask) > hidden, None)
