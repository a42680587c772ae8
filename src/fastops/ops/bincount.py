"""bincount."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from numpy import ndarray
from numpy.typing import ArrayLike, DTypeLike

from fastops.dispatch import outputs, transfers
from fastops.dispatch.shortcuts import Operator
from fastops.errors import BadDataError
from fastops.inputs.roles import as_indices
from fastops.ops import lazy
from fastops.ops.types import Backend
from fastops.plan import arguments
from fastops.plan.argminmax import Axes
from fastops.plan.base import INT64
from fastops.plan.count import OPERATOR, as_depths, plan_count
from fastops.plan.indices import first_outside
from fastops.plan.one_hot import are_several

_run = Operator(plan_count).run


def bincount(
    x: ArrayLike,
    depth: int | Sequence[int],
    axis: Axes = None,
    *,
    dtype: DTypeLike | None = None,
    out_of_range: Literal["off", "wrap", "raise"] = "off",
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """How often each class occurs: `one_hot`, summed over some axes without being made.

    >>> import fastops as fo
    >>> fo.bincount([[0, 2, 2], [1, 255, 1]], 3, axis=1)
    array([[1, 0, 2],
           [0, 2, 0]])
    >>> truth, predicted = [0, 0, 1, 1], [0, 1, 1, 1]
    >>> fo.bincount((truth, predicted), (2, 2))
    array([[1, 1],
           [0, 2]])

    Parameters
    ----------
    x : array_like, or a tuple of them
        Integers, bools or whole floats. A tuple has arrays of one shape, one for each depth.
    depth : int or tuple of int
        The number of classes. With a tuple, a place counts only if all its labels are in range.
    axis : int, tuple of int or None
        The axes to count along. None means all.
    dtype : dtype, optional
        Any that holds the highest possible count exactly. With bool, the result says which
        classes occur. By default `out`'s, else int64.
    out_of_range : {"off", "wrap", "raise"}
        As in `one_hot`. By default such a label is not counted.
    out : array, optional
        Where to write.
    backend : {"auto", "cpu", "opencl"}, optional

    Returns
    -------
    array
        The other axes of `x`, and then an axis for each depth.
    """
    depths, axis = as_depths(depth), arguments.axes(OPERATOR, axis)
    several = are_several(depth)
    given: Any = x if several else (x,)
    if not isinstance(given, tuple | list) or len(given) != len(depths):
        raise ValueError(
            f"{OPERATOR}: depth has {len(depths)} entries; x must be a tuple of as many arrays"
        )
    if dtype is None and out is not None:
        dtype = outputs.dtype_in(OPERATOR, out)
    dtype = INT64 if dtype is None else arguments.dtype_of(OPERATOR, dtype)
    labels = tuple(given)
    if any(type(one) is not ndarray or one.dtype.kind not in "iub" for one in given):
        if any(map(arguments.is_lazy, given)):
            blocks = partial(bincount, depth=depths, out_of_range=out_of_range, backend=backend)
            return lazy.operators().bincount(blocks, given, axis, dtype, out)
        labels, given = zip(
            *[
                as_indices(OPERATOR, _name(i, depths), one, labels=True)
                for i, one in enumerate(given)
            ],
            strict=True,
        )
    if several and len(shapes := {one.shape for one in labels}) > 1:
        raise ValueError(f"{OPERATOR}: x has the shapes {sorted(shapes)}; they must be equal")
    layouts = tuple([(one.strides, one.dtype) for one in labels])
    key = labels[0].shape, layouts, depths, axis, dtype, out_of_range, backend
    try:
        return _run(key, labels, dtype, out)
    except BadDataError:
        pass
    hosted = list(map(transfers.on_host, given))
    outside = [
        int(one.min()) < 0 or int(one.max()) >= n for one, n in zip(hosted, depths, strict=True)
    ]
    i = outside.index(max(outside))
    bad, limit = hosted[i], depths[i]
    raise IndexError(
        f"{OPERATOR}: {first_outside(bad, 0, limit, _name(i, depths))}; "
        f"out_of_range='raise' allows only [0, {limit})"
    )


def _name(position: int, depths: tuple[int, ...]) -> str:
    return f"x[{position}]" if depths[1:] else "x"
