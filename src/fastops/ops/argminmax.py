"""argmax, argmin, nanargmax and nanargmin."""

from typing import Any, Literal

from numpy import ndarray
from numpy.typing import ArrayLike, DTypeLike

from fastops.dispatch import outputs
from fastops.dispatch.shortcuts import Operator
from fastops.errors import BadDataError
from fastops.inputs.fills import exact_scalar
from fastops.inputs.roles import as_compared
from fastops.ops import lazy
from fastops.ops.types import Backend, ValuesIndices
from fastops.plan import arguments
from fastops.plan.argminmax import Axes, plan_argminmax
from fastops.plan.arguments import is_lazy
from fastops.plan.base import INT64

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
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """The indices of the largest values.

    >>> import fastops as fo
    >>> fo.argmax([[1, 7, 0, 7], [4, 4, 9, 4]], axis=1)
    array([1, 2])
    >>> fo.argmax([[1, 7, 0, 7], [4, 4, 9, 4]], axis=1, ties="last", return_values=True)
    ValuesIndices(values=array([7, 9]), indices=array([3, 2]))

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
    out : array, or a pair of arrays or None, optional
        Where to write. It must have exactly the result's shape and dtype.
    backend : {"auto", "cpu", "opencl"}, optional
        By default ``FASTOPS_BACKEND``, else "auto".

    Returns
    -------
    array or ValuesIndices
        A result with no axes is a NumPy scalar.
    """
    return _search("argmax", x, axis, keepdims, dtype, ties, return_values, None, out, backend)


def argmin(
    x: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    ties: Ties = "first",
    return_values: bool = False,
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """The indices of the smallest values.

    >>> import fastops as fo
    >>> fo.argmin([[1, 7, 0, 7], [4, 4, 9, 4]], axis=1, dtype="uint8")
    array([2, 0], dtype=uint8)

    The parameters and the result are those of `argmax`. Here too a NaN beats everything.
    """
    return _search("argmin", x, axis, keepdims, dtype, ties, return_values, None, out, backend)


def nanargmax(
    x: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    ties: Ties = "first",
    return_values: bool = False,
    fill_value: int | None = None,
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """The indices of the largest values, skipping NaNs, NaTs and nulls.

    >>> import fastops as fo
    >>> from numpy import nan
    >>> fo.nanargmax([[nan, 2.0, 5.0], [nan, nan, nan]], axis=1, fill_value=-1)
    array([ 2, -1])

    The other parameters and the result are those of `argmax`.

    Parameters
    ----------
    fill_value : int, optional
        The index of an all-NaN slice, whose value is then NaN. Without it, such a slice is a
        ValueError.
    """
    return _search(
        "nanargmax", x, axis, keepdims, dtype, ties, return_values, fill_value, out, backend
    )


def nanargmin(
    x: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    ties: Ties = "first",
    return_values: bool = False,
    fill_value: int | None = None,
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """The indices of the smallest values, skipping NaNs, NaTs and nulls.

    >>> import fastops as fo
    >>> from numpy import inf, nan
    >>> fo.nanargmin([nan, inf])
    np.int64(1)

    The parameters and the result are those of `nanargmax`.
    """
    return _search(
        "nanargmin", x, axis, keepdims, dtype, ties, return_values, fill_value, out, backend
    )


def _search(
    operator: str,
    x: Any,
    axis: Any,
    keepdims: Any,
    dtype: Any,
    ties: Any,
    return_values: Any,
    fill: Any,
    out: Any,
    backend: Any,
) -> Any:
    if type(x) is not ndarray or x.dtype.hasobject:
        if is_lazy(x):
            options = keepdims, dtype, ties, return_values, fill, out, backend
            found = lazy.operators().search(_search, operator, x, axis, *options)
            return ValuesIndices(*found) if return_values else found
        x = as_compared(operator, x)
    if out is not None and dtype is None:
        dtype = outputs.dtype_in(operator, out[-1] if isinstance(out, tuple) and out else out)
    dtype = INT64 if dtype is None else arguments.dtype_of(operator, dtype)
    if fill is not None and dtype.kind in "iu":
        fill = int(exact_scalar(operator, "fill_value", fill, dtype))
    if type(axis) is not int and axis is not None:
        axis = _axes(operator, axis)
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
        backend,
    )
    try:
        found = _run(key, (x,), x.dtype if return_values else dtype, out)
    except BadDataError:
        raise ValueError(
            f"{operator}: x has an all-NaN slice along axis={axis}; "
            "pass fill_value to give such slices an index"
        ) from None
    return ValuesIndices(*found) if return_values else found


def _axes(operator: str, axis: Any) -> Axes:
    if isinstance(axis, tuple):
        return tuple(arguments.integer(operator, "axis", one) for one in axis)
    return arguments.integer(operator, "axis", axis)
