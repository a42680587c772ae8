"""How an array of indices or keys is read: in C order, by mathematical value."""

from typing import Any, NamedTuple

import numpy as np

from fastops.plan.arguments import show
from fastops.plan.base import DType, Shape
from fastops.plan.window import Window, c_strides, size, window_of


class Indices(NamedTuple):
    window: Window  # source: bytes; target: flat position
    dtype: DType

    @property
    def length(self) -> int:
        return size(self.window)

    @property
    def contiguous(self) -> bool:
        return all(axis.source == axis.target * self.dtype.itemsize for axis in self.window)

    @property
    def nbytes(self) -> int:
        return self.length * self.dtype.itemsize

    @property
    def signed(self) -> bool:
        return self.dtype.kind == "i"


def plan_indices(
    operator: str, name: str, shape: Shape, strides: Shape, dtype: DType, allow_bool: bool = False
) -> Indices:
    if dtype.kind not in ("biu" if allow_bool else "iu"):
        raise TypeError(f"{operator}: {name} has dtype {dtype}; cast it to integers")
    return Indices(window_of(shape, strides, c_strides(shape)), dtype)


def first_outside(indices: Any, low: int, high: Any, name: str = "indices") -> str:
    """Names the first index outside [low, high), for an error message."""
    numbers = indices.astype(np.int8) if indices.dtype.kind == "b" else indices
    position = np.unravel_index(np.argmax((numbers < low) | (numbers >= high)), numbers.shape)
    return f"{name}[{', '.join(map(str, position)) or '()'}] is {show(int(numbers[position]))}"
