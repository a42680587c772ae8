"""Picks the protocol by which a container is read."""

import sys
from array import array as typed_array
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from fastops.inputs import arrow, devices, frames, objects, tensors
from fastops.inputs.column import NUMBERS, Column, of_array, ragged_error, rectangular, stacked
from fastops.inputs.devices import on_device
from fastops.inputs.refusal import RefusalError
from fastops.plan.arguments import is_lazy, lazy_advice, show
from fastops.plan.base import MAX_RANK

BUFFERS = bytearray, memoryview, typed_array
Rule = Callable[[Column], Column]


def read(
    operator: str, name: str, value: Any, rule: Rule, bags: bool = False, masks: bool = False
) -> Column:
    """`rule` admits a role's values. It sees each part of a frame or a list before they merge."""
    try:
        if type(value) is not np.ndarray and on_device(value):
            return Column(NUMBERS, devices.with_python_ints(value))  # a plan refuses a wrong dtype
        column = rectangular(_Reader(rule, masks).read(value))
        if column.bounds is not None and not bags:
            raise ragged_error()
        return rule(column)
    except RefusalError as refusal:
        raise refusal.about(operator, name) from None


class _Reader:
    def __init__(self, rule: Rule, masks: bool) -> None:
        self.rule, self.masks, self.depth = rule, masks, 0

    def stack(self, parts: Sequence[Column], axis: int) -> Column:
        return stacked([self.rule(part) for part in parts], axis)

    def read(self, value: Any) -> Column:
        if type(value) is np.ndarray and value.dtype.kind not in "OT":
            return of_array(value)
        if self.depth > MAX_RANK:
            raise objects.too_deep()
        self.depth += 1
        column = self._container(value)
        self.depth -= 1
        return column

    def _container(self, value: Any) -> Column:
        if isinstance(value, objects.LISTS):
            return objects.read(value, (len(value),), self)
        if isinstance(value, objects.SCALARS):
            return objects.read([value], (), self)
        if isinstance(value, np.ndarray):
            return self._array(value)
        _refuse_unreadable(value, self.depth > 1)
        pandas = sys.modules.get("pandas")
        if pandas and (column := frames.read(value, pandas, self)) is not None:
            return column
        if hasattr(type(value), "as_py"):  # an Arrow scalar, whose buffer is not its value
            return self.read(value.as_py())
        if isinstance(value, Sequence) and not isinstance(value, BUFFERS):
            return self.read(list(value))
        try:
            if _speaks_arrow(value):
                if not any(map(_is_polars_object, _column_types(value))):
                    return arrow.read(value, self)
                return self.stack([rectangular(self.read(column)) for column in value], 1)
            array = tensors.as_ndarray(value)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            kind = ValueError if isinstance(error, ValueError) else TypeError
            raise RefusalError(kind, f"is {show(value)}, not a host array: {error}") from None
        if array.dtype == object and not array.shape and array[()] is value:
            return objects.unknown(value)
        return self._array(array)

    def _array(self, array: Any) -> Column:
        is_masked = hasattr(type(array), "mask")
        if is_masked and self.masks and self.depth == 1:
            hidden = array.mask if array.mask.ndim or array.mask else None
            return self._array(np.asarray(array))._replace(hidden=hidden)
        if is_masked and np.asarray(array.mask).tobytes().strip(b"\0"):
            raise RefusalError(
                TypeError,
                f"{'holds' if self.depth > 1 else 'is'} a masked array, whose mask would be "
                "dropped; pass its .filled(fill_value), or as x to nanargmax or nanargmin",
            )
        array = np.asarray(array)
        if array.dtype.kind not in "OT":
            return of_array(array)
        array = array.astype(object, copy=False)
        return objects.read(array.ravel().tolist(), array.shape, self, array)


def _refuse_unreadable(value: Any, inner: bool) -> None:
    verb = "holds" if inner else "is"
    if is_lazy(value):
        raise RefusalError(TypeError, lazy_advice(value))
    if on_device(value):
        raise RefusalError(TypeError, f"{verb} a device array; fetch it with to_host first")
    if isinstance(value, Set):
        raise RefusalError(
            TypeError,
            f"{verb} a set, which has no order, so it can only be the keys of a table without "
            "values; pass a list",
        )
    if isinstance(value, Mapping) and not hasattr(value, "__array__"):
        raise RefusalError(TypeError, f"{verb} a mapping; pass its .keys() or its .values()")


def _speaks_arrow(value: Any) -> bool:
    """Arrow's protocol keeps nulls, so it comes first, unless NumPy's types say everything."""
    if not any(hasattr(type(value), f"__arrow_c_{form}__") for form in ("array", "stream")):
        return False
    dtype = getattr(value, "dtype", None)
    return not (isinstance(dtype, np.dtype) or _is_polars_object(dtype))


def _column_types(frame: Any) -> Any:
    return frame.dtypes if hasattr(type(frame), "get_columns") else ()


def _is_polars_object(dtype: Any) -> bool:
    """Polars exports the addresses of such objects as if they were bytes."""
    return type(dtype).__name__ == "Object"
