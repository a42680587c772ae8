"""A copy that converts, and a copy of several arrays into one."""

from typing import Any

import numpy as np

from fastops.dispatch import backends, choice, outputs, steps, transfers
from fastops.dispatch.shortcuts import Operator
from fastops.errors import BadDataError
from fastops.inputs import factors
from fastops.inputs.devices import on_device
from fastops.plan.arguments import dtype_of
from fastops.plan.base import DType, Plan, Result, checked_rank
from fastops.plan.conversion import conversion
from fastops.plan.copy import View, plan_convert

FLOATS = {4: np.dtype(np.float32), 8: np.dtype(np.float64)}
_run = Operator(plan_convert).run


def _dtypes(operator: str, old: DType, dtype: Any, scaled: bool, out: Any) -> tuple[DType, Any]:
    """Of the result, and of the factors if there are any."""
    if dtype is not None:
        dtype = dtype_of(operator, dtype)
    elif scaled and out is not None:
        dtype = outputs.dtype_in(operator, out)
    if dtype is None:
        dtype = FLOATS[4] if scaled and old.kind in "biu" else old
    return dtype, FLOATS[conversion(operator, old, dtype, True).lane] if scaled else None


def convert(
    operator: str, x: Any, view: View, dtype: Any, scale: Any, offset: Any, out: Any, backend: Any
) -> Any:
    scaled = scale is not None or offset is not None
    dtype, real = _dtypes(operator, x.dtype, dtype, scaled, out)
    inputs: tuple[Any, ...] = (x,)
    channels = None
    if scaled:
        rows, channels = factors.read_factors(operator, view.shape, real, scale, offset)
        inputs = x, rows if type(x) is np.ndarray else steps.beside(x, rows)
    source = view.shape, view.strides, x.dtype, view.offset, operator
    try:
        return _run((*source, dtype, channels, backend), inputs, dtype, out)
    except BadDataError:
        moved = _run((*source, x.dtype, None, backend), inputs, x.dtype, None)
        raise steps.unfit(operator, "x" if operator == "copy" else "result", moved, dtype) from None


def stack(parts: list[Any], dtype: Any, scale: Any, offset: Any, out: Any, backend: Any) -> Any:
    """Each part is copied straight into its place, unless that could overwrite a later one."""
    first, scaled = parts[0], scale is not None or offset is not None
    shape = checked_rank("copy", (len(parts), *first.shape))
    dtype, real = _dtypes("copy", first.dtype, dtype, scaled, out)
    rows, axis = factors.along_axis("copy", shape, real, scale, offset) if scaled else (None, None)
    (given,) = outputs.checked(Plan("copy", (), (Result("result", shape, dtype),)), out)
    result = given
    if given is None or any(outputs.overlap(given, part) for part in parts):
        resident = next(filter(on_device, parts), None)
        if resident is None:
            result = backends.cpu().new_array(shape, dtype)
        else:
            result = backends.opencl().new_array(shape, dtype, choice.queue_of(resident))
    for i, part in enumerate(parts):
        source = part.shape, part.strides, part.dtype, 0, "copy"
        inputs: tuple[Any, ...] = (part,)
        channels = None
        if rows is not None:
            own = (rows[:, i : i + 1].copy(), None) if axis == 0 else (rows, axis and axis - 1)
            table, channels = factors.by_position(part.shape, *own)
            inputs = part, table
        try:
            _run((*source, dtype, channels, backend), inputs, dtype, result[i, ...])
        except BadDataError:
            so_far = np.stack([transfers.on_host(earlier) for earlier in parts[: i + 1]])
            raise steps.unfit("copy", "x", so_far, dtype) from None
    if given is None or given is result:
        return result if out is None else out
    return steps.converted("copy", result, dtype, dtype, out)
