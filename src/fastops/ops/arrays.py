"""Turns what users pass into arrays, without a copy and without losing meaning."""

from typing import Any

import numpy as np
from numpy import ndarray

from fastops import backends
from fastops.plan.arguments import show

INT64_MIN, INT64_MAX, UINT64_MAX = -(2**63), 2**63 - 1, 2**64 - 1
EXACT_IN_FLOAT = 2**53


def as_array(operator: str, name: str, value: Any) -> Any:
    if type(value) is ndarray or backends.on_device(value):
        return value
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):
        raise TypeError(
            f"{operator}: {name} is a masked array, whose mask would be dropped; "
            f"pass {name}.filled(fill_value) or {name}.data"
        )
    try:
        array = np.asarray(value)
    except (ValueError, TypeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"{operator}: {name}={show(value)} is not an array: {error}") from None
    if array.dtype.kind == "f" and isinstance(value, list | tuple):
        return _without_rounding(operator, name, value, array)
    return array


def _without_rounding(operator: str, name: str, value: Any, array: Any) -> Any:
    """NumPy makes floats of a list such as [2**63 + 1, 1]."""
    if not (abs(array) >= np.float64(EXACT_IN_FLOAT)).any():
        return array
    numbers = python_integers(value)
    return array if numbers is None else fitted(operator, name, numbers)


def python_integers(value: Any) -> Any:
    """An object array of ints, or None if some element is not an integer."""
    objects = np.array(value, object)
    if not all(isinstance(item, int | np.integer) for item in objects.flat):
        return None
    return np.array([int(item) for item in objects.flat], object).reshape(objects.shape)


def fitted(operator: str, name: str, numbers: Any) -> Any:
    low, high = numbers.min(initial=0), numbers.max(initial=0)
    if low >= INT64_MIN and high <= INT64_MAX:
        return numbers.astype(np.int64)
    if low >= 0 and high <= UINT64_MAX:
        return numbers.astype(np.uint64)
    raise ValueError(
        f"{operator}: {name} runs from {show(low)} to {show(high)}; "
        "all its integers must fit in int64, or all in uint64"
    )


def as_indices(operator: str, name: str, value: Any) -> Any:
    """Like `as_array`. An integer too large for int64 becomes another that is out of any range."""
    if type(value) is ndarray:
        return value
    numbers = odd_integers(value)
    if numbers is not None:
        return np.asarray(np.clip(numbers, INT64_MIN, INT64_MAX), np.int64)
    return as_array(operator, name, value)


def odd_integers(value: Any) -> Any:
    """The elements of Python integers or lists of them that NumPy gives no integer dtype."""
    if not isinstance(value, list | tuple | int | range):
        return None
    try:
        return python_integers(value) if np.asarray(value).dtype.kind in "fO" else None
    except (ValueError, TypeError):
        return None  # as_array has the message


def first_outside(given: Any, indices: Any, low: int, high: int) -> str:
    """Names the first index outside [low, high), for an error message."""
    numbers = odd_integers(given)
    if numbers is None:
        numbers = indices.view(np.uint8).clip(0, 1) if indices.dtype.kind == "b" else indices
    position = np.unravel_index(np.argmax((numbers < low) | (numbers >= high)), numbers.shape)
    return f"indices[{', '.join(map(str, position)) or '()'}] is {show(int(numbers[position]))}"
