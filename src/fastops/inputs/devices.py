"""Recognises device arrays, without importing PyOpenCL."""

import copy
import sys
from typing import Any


def on_device(value: Any) -> bool:
    """Whether this is a `pyopencl.array.Array`. None can exist before PyOpenCL is imported."""
    return isinstance(value, getattr(sys.modules.get("pyopencl.array"), "Array", ()))


def with_python_ints(array: Any) -> Any:
    """PyOpenCL keeps NumPy's integers in a shape, and those would overflow in a plan."""
    if type(sum(array.shape) + sum(array.strides)) is int:
        return array
    twin = copy.copy(array)
    twin.shape, twin.strides = tuple(map(int, array.shape)), tuple(map(int, array.strides))
    return twin
