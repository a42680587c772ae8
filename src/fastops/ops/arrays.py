"""Turns what users pass into arrays, without a copy and without losing meaning."""

import copy
import sys
from typing import Any

import numpy as np
from numpy import ndarray

from fastops import backends
from fastops.plan.arguments import show

INT64_MIN, INT64_MAX, UINT64_MAX = -(2**63), 2**63 - 1, 2**64 - 1
EXACT_IN_FLOAT = 2**53


def as_array(operator: str, name: str, value: Any) -> Any:
    if type(value) is ndarray:
        return value
    if backends.on_device(value):
        return _with_python_ints(value)
    array = converted(operator, name, value)
    if array.dtype.kind == "f" and isinstance(value, list | tuple):
        return _without_rounding(operator, name, value, array)
    if array.dtype.kind == "f" and _holds_integers(value):
        raise TypeError(
            f"{operator}: {name} is an integer column with nulls, which would become floats; "
            "fill the nulls first"
        )
    return array


def _with_python_ints(array: Any) -> Any:
    """PyOpenCL keeps NumPy's integers in a shape, and those would overflow in a plan."""
    if type(sum(array.shape) + sum(array.strides)) is int:
        return array
    twin = copy.copy(array)
    twin.shape, twin.strides = tuple(map(int, array.shape)), tuple(map(int, array.strides))
    return twin


def converted(operator: str, name: str, value: Any) -> Any:
    if isinstance(value, ndarray) and hasattr(type(value), "mask"):
        raise TypeError(
            f"{operator}: {name} is a masked array, whose mask would be dropped; "
            f"pass {name}.filled(fill_value) or {name}.data"
        )
    if is_lazy(value):
        raise TypeError(
            f"{operator}: {name} is backed by Dask, and is never computed silently; "
            f"pass {name}.compute(), or call {operator} on each block with map_blocks"
        )
    try:
        return np.asarray(from_tensor(value))
    except (ValueError, TypeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"{operator}: {name}={show(value)} is not a host array: {error}") from None


def is_lazy(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__") and value.__dask_graph__() is not None


def from_tensor(value: Any) -> Any:
    """PyTorch's CPU tensors as NumPy arrays. Anything else comes back unchanged."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(value, torch.Tensor):
        # JAX would copy from its device without a word.
        if hasattr(value, "sharding") and any(d.platform != "cpu" for d in value.devices()):
            raise TypeError("it is on an accelerator; pass jax.device_get(array)")
        return value
    if value.device.type != "cpu":
        raise TypeError(f"it is on {value.device}; pass tensor.cpu()")
    if value.requires_grad:
        raise TypeError("it needs gradients, which fastops does not track; pass tensor.detach()")
    if value.dtype != torch.bfloat16:
        return value.resolve_conj().resolve_neg().numpy()
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError(
            "NumPy has no bfloat16; install ml_dtypes, or pass tensor.float()"
        ) from None
    return value.view(torch.int16).numpy().view(ml_dtypes.bfloat16)


def _holds_integers(column: Any) -> bool:
    """Whether a pandas or Arrow column's own type is an integer, or a category of them."""
    dtype = getattr(column, "dtype", None)
    if getattr(getattr(getattr(dtype, "categories", None), "dtype", dtype), "kind", None) in (
        "i",
        "u",
    ):
        return True
    arrow = sys.modules.get("pyarrow")
    is_arrow = arrow and isinstance(column, arrow.Array | arrow.ChunkedArray)
    return bool(
        arrow
        and is_arrow
        and arrow.types.is_integer(getattr(column.type, "value_type", column.type))
    )


def _without_rounding(operator: str, name: str, value: Any, array: Any) -> Any:
    """NumPy makes floats of a list such as [2**63 + 1, 1]."""
    if not (abs(array) >= np.float64(EXACT_IN_FLOAT)).any():
        return array
    objects = np.array(value, object)
    if not all(isinstance(item, int | np.integer) for item in objects.flat):
        return array
    numbers = narrowed(np.array(list(map(int, objects.flat)), object).reshape(objects.shape))
    if numbers.dtype == object:
        raise too_wide(operator, name, numbers)
    return numbers


def narrowed(numbers: Any) -> Any:
    """An object array of ints as int64 or uint64, or unchanged if neither holds them all."""
    low, high = numbers.min(initial=0), numbers.max(initial=0)
    if low >= INT64_MIN and high <= INT64_MAX:
        return numbers.astype(np.int64)
    return numbers.astype(np.uint64) if low >= 0 and high <= UINT64_MAX else numbers


def too_wide(operator: str, name: str, numbers: Any) -> ValueError:
    return ValueError(
        f"{operator}: {name} runs from {show(numbers.min())} to {show(numbers.max())}; "
        "all its integers must fit in int64, or all in uint64"
    )
