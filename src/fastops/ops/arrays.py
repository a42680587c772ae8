"""Turns what users pass into arrays, without a copy and without losing meaning."""

import copy
import sys
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy import ndarray

from fastops import backends
from fastops.plan.arguments import refuse_lazy, show
from fastops.plan.base import MAX_RANK

INT64_MIN, INT64_MAX, UINT64_MAX = -(2**63), 2**63 - 1, 2**64 - 1
EXACT_IN_FLOAT = 2**53
LISTS = list, tuple, deque


def as_array(operator: str, name: str, value: Any) -> Any:
    if type(value) is ndarray:
        return value
    if backends.on_device(value):
        return _with_python_ints(value)
    array = converted(operator, name, value)
    if array.dtype.kind == "f" and isinstance(value, LISTS):
        return _without_rounding(operator, name, value, array)
    if array.dtype.kind in "SU" and isinstance(value, LISTS):
        for item in np.array(value, object).flat:
            if not isinstance(item, str | bytes):
                raise TypeError(
                    f"{operator}: {name} mixes strings with {show(item)}, which would become "
                    "a string; convert or replace it first"
                )
    if array.dtype.kind == "f" and _holds_integers(value):
        raise TypeError(
            f"{operator}: {name} has an integer column with nulls, which would become floats; "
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


def converted(operator: str, name: str, value: Any, dtype: Any = None) -> Any:
    parts = [value, *_arrays_in(value)]
    for part in parts:
        if isinstance(part, ndarray) and hasattr(type(part), "mask"):
            raise TypeError(
                f"{operator}: {name} {'is' if part is value else 'holds'} a masked array, whose "
                "mask would be dropped; pass its .filled(fill_value) or its .data"
            )
        refuse_lazy(operator, name, part)
    try:
        whole, *_ = map(from_tensor, parts)  # the others are only checked
        return np.asarray(whole, dtype)
    except (ValueError, TypeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"{operator}: {name}={show(value)} is not a host array: {error}") from None


def _arrays_in(value: Any) -> Iterator[Any]:
    """The arrays inside nested lists, which NumPy would convert unseen."""
    level = value if isinstance(value, LISTS) else ()
    for _ in range(MAX_RANK):
        types = set(map(type, level))
        if any(hasattr(kind, "ndim") and not issubclass(kind, np.generic) for kind in types):
            yield from (item for item in level if hasattr(item, "ndim"))
        if not any(issubclass(kind, LISTS) for kind in types):
            return
        level = [*chain.from_iterable(item for item in level if isinstance(item, LISTS))]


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
    """Whether a pandas or Arrow column, or a frame's column with nulls, has an integer type."""
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pandas and isinstance(column, pandas.DataFrame):
        return any(_holds_integers(part) and part.hasnans for _, part in column.items())
    if arrow and isinstance(column, arrow.Table | arrow.RecordBatch):
        return any(_holds_integers(part) and part.null_count for part in column.columns)
    if arrow and isinstance(column, arrow.Array | arrow.ChunkedArray):
        return bool(arrow.types.is_integer(getattr(column.type, "value_type", column.type)))
    dtype = getattr(column, "dtype", None)
    dtype = getattr(getattr(dtype, "categories", None), "dtype", dtype)
    return getattr(dtype, "kind", None) in ("i", "u")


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
