"""Checks of single arguments. Each message names the operator, the argument and the value."""

import reprlib
from collections.abc import Sequence
from operator import index
from typing import Any

import numpy as np

from fastops.plan.base import DType, Shape


def show(value: object) -> str:
    """A repr that stays short for any value."""
    if isinstance(value, int) and value.bit_length() > 256:
        return f"an integer of {value.bit_length()} bits"
    if hasattr(value, "base_data"):  # its repr would fetch it
        return "a device array"
    return reprlib.repr(value)


def is_lazy(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__") and value.__dask_graph__() is not None


def lazy_advice(value: Any) -> str:
    to_array = next(
        (name for name in ("to_dask_array", "to_dataarray") if hasattr(type(value), name)), ""
    )
    first = f"turn it into an array with .{to_array}(), and then " if to_array else ""
    return (
        "is backed by Dask, and is never computed silently; "
        f"{first}compute it, or call the operator on each block with map_blocks"
    )


def refuse_lazy(operator: str, name: str, value: Any) -> None:
    if is_lazy(value):
        raise TypeError(f"{operator}: {name} {lazy_advice(value)}")


def integer(operator: str, name: str, value: Any) -> int:
    if type(value) is int:
        return value
    refuse_lazy(operator, name, value)
    try:
        if not isinstance(value, bool | np.bool_):
            return index(value)
    except TypeError:
        pass
    raise TypeError(f"{operator}: {name} must be an integer, not {show(value)}")


def integers(operator: str, name: str, values: Any) -> tuple[int, ...]:
    if type(values) is list or type(values) is tuple:
        for value in values:
            if type(value) is not int:
                break
        else:
            return tuple(values)
    is_sequence = isinstance(values, Sequence) and not isinstance(values, bytes | str)
    for part in values if is_sequence else [values]:
        refuse_lazy(operator, name, part)
    try:
        if is_sequence or (hasattr(values, "__array__") and not hasattr(values, "base_data")):
            return tuple(map(index, values if is_sequence else np.asanyarray(values)))
    except TypeError:
        pass
    raise TypeError(f"{operator}: {name} must be a sequence of integers, not {show(values)}")


def axes(operator: str, value: Any) -> int | tuple[int, ...] | None:
    if isinstance(value, tuple):
        return tuple(integer(operator, "axis", one) for one in value)
    return None if value is None else integer(operator, "axis", value)


def natural(operator: str, name: str, value: Any) -> int:
    number = integer(operator, name, value)
    if number < 0:
        raise ValueError(f"{operator}: {name} must be 0 or more, not {show(number)}")
    return number


def shape_of(operator: str, name: str, value: Any) -> Shape:
    shape = integers(operator, name, value)
    if min(shape, default=0) < 0:
        raise ValueError(f"{operator}: {name} must have lengths of 0 or more, not {show(shape)}")
    return shape


def flag(operator: str, name: str, value: Any) -> bool:
    if isinstance(value, int | np.bool_ | np.integer):
        return bool(value)
    raise TypeError(f"{operator}: {name} must be True or False, not {show(value)}")


def choice(operator: str, name: str, value: Any, allowed: tuple[str, ...]) -> str:
    if isinstance(value, str) and value in allowed:
        return value
    options = ", ".join(map(repr, allowed))
    raise ValueError(f"{operator}: {name} must be one of {options}, not {show(value)}")


def axis_in(operator: str, value: Any, rank: int) -> int:
    axis = integer(operator, "axis", value)
    if not -rank <= axis < rank:
        allowed = f"axis must lie in [{-rank}, {rank - 1}]" if rank else "the input has no axis"
        raise np.exceptions.AxisError(axis, rank, f"{operator}: {allowed}")
    return axis % rank


def dtype_of(operator: str, value: Any) -> DType:
    try:
        dtype: DType = np.dtype(value)
    except (TypeError, ValueError, SyntaxError):
        raise TypeError(f"{operator}: dtype must name a NumPy dtype, not {show(value)}") from None
    return dtype


def check_index_dtype(operator: str, dtype: DType, last_index: int, misses: bool = False) -> None:
    """With `misses`, it has to hold -1 too."""
    if dtype.kind not in "iu":
        raise TypeError(f"{operator}: dtype of the indices must be an integer type, not {dtype}")
    if misses and dtype.kind == "u":
        raise ValueError(f"{operator}: dtype {dtype} cannot hold -1; choose a signed integer type")
    if max(last_index, 0) >> (8 * dtype.itemsize - (dtype.kind == "i")):
        raise ValueError(
            f"{operator}: dtype {dtype} cannot hold the last index, {last_index}; "
            "choose a wider integer type"
        )


def check_movable(operator: str, name: str, dtype: DType) -> None:
    if dtype.hasobject or dtype.subdtype or not dtype.itemsize:
        raise TypeError(
            f"{operator}: {name} has dtype {dtype}; only dtypes of a fixed, nonzero size that "
            "hold no Python objects are allowed"
        )
