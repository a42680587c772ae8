"""take with lazy indices."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any

import dask.array as da
import numpy as np

from fastops.dask import arrays
from fastops.inputs.fills import exact
from fastops.plan.gather import take_shape


def take(run: Callable[..., Any], x: Any, indices: Any, axis: Any, default: Any, out: Any) -> Any:
    """Each block of the result meets the chunks along the axis one after the other."""
    indices, x = arrays.checked("take", indices, out), arrays.as_lazy("take", "x", x)
    _, axis = take_shape(arrays.known_shape(x), (), axis, True)
    row = [0 if np.isnan(n) else n for n in x.shape[axis:]]
    sample = run(arrays.sample(x, row), arrays.sample(indices, (0,)), 0, default=default)
    if default is not None:
        default = np.array(exact("take", "default", default, sample.dtype))  # as it is now
        if default.ndim:
            x = x.rechunk(dict.fromkeys(range(axis + 1, x.ndim), -1))
    own, others = range(x.ndim), range(x.ndim, x.ndim + indices.ndim)
    axes = (*own[:axis], *others, *own[axis + 1 :])

    def blockwise(function: Any, part: Any, *earlier: Any) -> Any:
        operands = part, tuple(own), indices, tuple(others), *earlier
        meta = np.empty((0,) * len(axes), sample.dtype)
        return da.blockwise(function, axes, *operands, meta=meta, align_arrays=False)

    if x.numblocks[axis] == 1:
        return blockwise(partial(_whole, run, axis, default), x)
    (length,), result = arrays.known_extents("take", x, [axis]), None
    for number, start in enumerate(accumulate(x.chunks[axis][:-1], initial=0)):
        step = partial(_overlaid, run, axis, default, length, start)
        part = x.blocks[(slice(None),) * axis + (number,)]
        result = blockwise(step, part, result, None if result is None else axes)
    return result


def _whole(run: Any, axis: int, default: Any, parts: list[Any], indices: Any) -> Any:
    return run(parts[0], indices, axis, default=default)


def _overlaid(
    run: Any,
    axis: int,
    default: Any,
    length: int,
    start: int,
    parts: Any,
    indices: Any,
    so_far: Any,
) -> Any:
    (part,) = parts
    if so_far is None:  # taking from zeros checks the indices, and places the default
        whole = arrays.sample(part, (*part.shape[:axis], length, *part.shape[axis + 1 :]))
        so_far = run(whole, indices, axis, default=default)
    rows = np.asarray(indices).astype(np.int64)
    rows = np.asarray((rows % length if default is None else rows) - start)
    here = (rows >= 0) & (rows < part.shape[axis])
    if not here.any():
        return so_far
    result = np.array(so_far)
    result[(slice(None),) * axis + (here,)] = run(part, rows[here], axis)
    return result
