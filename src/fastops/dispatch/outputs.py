"""The rules for results and for `out=`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastops.dispatch import backends
from fastops.inputs import tensors
from fastops.inputs.devices import on_device
from fastops.plan.arguments import show
from fastops.plan.base import DType, Plan, Result


def checked(plan: Plan, out: Any) -> list[Any]:
    """One array or None for each of the plan's results."""
    if len(plan.results) == 1:
        return [_checked_one(plan.operator, "out", out, plan.results[0])]
    if not isinstance(out, tuple) or len(out) != 2:
        raise TypeError(
            f"{plan.operator}: out must be a tuple of two arrays or None, not {show(out)}"
        )
    first, second = (
        _checked_one(plan.operator, f"out[{i}]", out[i], plan.results[i]) for i in (0, 1)
    )
    if first is not None and second is not None and overlap(first, second):
        raise ValueError(f"{plan.operator}: out[0] and out[1] share memory; they must be separate")
    return [first, second]


def _is_tensor(out: Any) -> bool:
    return not isinstance(out, np.ndarray) and hasattr(out, "__dlpack__")


def returned(results: list[Any], out: Any) -> list[Any]:
    """What the caller provided comes back itself, and not an array over its memory."""
    for i, given in enumerate(out if isinstance(out, tuple) else (out,)):
        if given is not None:
            results[i] = given
    return results


def overlap(first: Any, second: Any) -> bool:
    if on_device(first) != on_device(second):
        return False
    return bool(
        (backends.opencl().overlap if on_device(first) else np.shares_memory)(first, second)
    )


def _checked_one(operator: str, name: str, out: Any, result: Result) -> Any:
    if out is None:
        return None
    resident = type(out) is not np.ndarray and on_device(out)
    if not resident and _is_tensor(out):
        out = tensors.as_target(operator, name, out)
    if not resident and (not isinstance(out, np.ndarray) or hasattr(type(out), "mask")):
        raise TypeError(
            f"{operator}: {name} must be a NumPy array, a CPU tensor or a device array, "
            f"not {type(out).__name__}"
        )
    if out.dtype != result.dtype:
        raise TypeError(f"{operator}: {name} has dtype {out.dtype}; the result has {result.dtype}")
    if out.shape != result.shape:
        raise ValueError(f"{operator}: {name} has shape {out.shape}; the result has {result.shape}")
    if not resident and not out.flags.writeable:
        raise ValueError(f"{operator}: {name} is read-only; it must be writable")
    return out


def filled(plan: Plan, outs: list[Any], fill: Callable[[list[Any]], list[Any]]) -> list[Any]:
    """Kernels write whole items, but the gaps in a view of some fields hold the other fields."""
    if not isinstance(outs[0], np.ndarray) or not _has_gaps(outs[0].dtype):
        return fill(outs)
    first, *others = outs
    whole, *others = fill([np.empty(first.shape, plan.results[0].dtype), *others])
    np.copyto(first, whole)
    return [first, *others]


def _has_gaps(dtype: DType) -> bool:
    if dtype.fields is None:
        return False
    covered = np.zeros(dtype.itemsize, bool)
    for field, offset, *_ in dtype.fields.values():
        covered[offset : offset + field.itemsize] |= not _has_gaps(field.base)
    return not covered.all()


def dtype_in(operator: str, out: Any) -> DType | None:
    """An `out` that is no array has none, and is refused later."""
    if _is_tensor(out):
        out = tensors.as_target(operator, "out", out)
    dtype = getattr(out, "dtype", None)
    return dtype if isinstance(dtype, np.dtype) else None


def is_apart(out: Any, inputs: tuple[Any, ...]) -> bool:
    for x in inputs:  # noqa: SIM110
        if np.may_share_memory(out, x):
            return False
    return True


def are_direct(outs: list[Any], inputs: tuple[Any, ...]) -> bool:
    """Whether a kernel can write straight into these host arrays."""
    for out in outs:
        if out is not None and not (out.flags.c_contiguous and is_apart(out, inputs)):
            return False
    return True


def only_direct(outs: list[Any], inputs: tuple[Any, ...]) -> list[Any]:
    return [out if are_direct([out], inputs) else None for out in outs]


def as_scalars(results: list[Any], out: Any) -> list[Any]:
    """Results with no axes become NumPy scalars, except those that the caller provided."""
    for i, result in enumerate(results):
        if type(result) is np.ndarray and (out[i] if isinstance(out, tuple) else out) is None:
            results[i] = result[()]
    return results
