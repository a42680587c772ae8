"""Converts on_value, off_value, default and fill_value, refusing any that would be damaged."""

from math import copysign
from numbers import Number
from typing import Any

import numpy as np

from fastops import backends
from fastops.ops import arrays
from fastops.ops.arrays import as_array
from fastops.plan.arguments import refuse_lazy, show
from fastops.plan.base import DType, cached

PLAIN = frozenset({bool, int, float})


def exact(operator: str, name: str, value: Any, dtype: DType) -> Any:
    """`value` as an array of `dtype`. Floats may round; nothing may truncate, wrap or overflow."""
    if type(value) in PLAIN:
        # 0.0 and -0.0 are equal as cache keys, so the sign is part of the key.
        return _recent(operator, name, value, dtype, value or copysign(1, value))
    return _exact(operator, name, value, dtype)


def _exact(operator: str, name: str, value: Any, dtype: DType, *_: object) -> Any:
    if backends.on_device(value):
        raise TypeError(f"{operator}: {name} is on a device; it must be a host value")
    if dtype.names and getattr(value, "dtype", None) != dtype:
        return _record(operator, name, value, dtype)
    # Python's own numbers, since NumPy would pass [2**53 + 1, 1.0] through floats.
    by_value = dtype.kind in "iu" and isinstance(value, arrays.LISTS)
    source = arrays.converted(operator, name, value, object) if by_value else None
    if source is None or not all(type(item) in (int, float) for item in source.flat):
        source = as_array(operator, name, value)
    if source.dtype == dtype:
        return source
    try:
        # Whatever the cast would warn of is found by comparing afterwards.
        with np.errstate(all="ignore"):
            converted = _converted(source, dtype)
    except (TypeError, ValueError, OverflowError):
        converted = None
    if converted is None:
        raise ValueError(
            f"{operator}: {name}={show(value)} does not fit the result's dtype, {dtype}; "
            "pass a value that it holds without truncation or overflow"
        )
    return converted


_recent = cached(_exact)


def exact_scalar(operator: str, name: str, value: Any, dtype: DType) -> Any:
    converted = exact(operator, name, value, dtype)
    if converted.shape:
        raise ValueError(f"{operator}: {name} must be a scalar, not of shape {converted.shape}")
    return converted


def _converted(source: Any, dtype: DType) -> Any:
    objects = source.dtype.kind in "OT" and not all(isinstance(x, Number) for x in source.flat)
    if dtype.kind in "Mm" and (objects or source.dtype.kind in "SU"):
        # One at a time, since NumPy's common unit for them can overflow.
        times = [_time(item, dtype) for item in source.ravel().tolist()]
        fit = all(time is not None for time in times)
        return np.array(times, dtype).reshape(source.shape) if fit else None
    if objects:
        items = source.ravel().tolist()
        if not all(isinstance(item, str | bytes) for item in items):
            return None
        source = np.array(items).reshape(source.shape)
    if dtype.kind in "SU":
        text = source.astype(dtype.kind)
        return text.astype(dtype) if (text.astype(dtype) == text).all() else None
    if dtype.kind in "Mm":
        converted = source.astype(dtype)
        if converted.dtype != dtype:  # with no unit of its own, `dtype` would drop the value's
            return None
        if source.dtype.kind == dtype.kind:
            same = converted.astype(source.dtype).astype(np.int64) == source.astype(np.int64)
        else:
            same = converted.astype(np.int64) == source
        return converted if same.all() and source.dtype.kind in "biu" + dtype.kind else None
    if issubclass(dtype.type, np.void):
        fits = source.dtype.kind in "SVbiu" and source.dtype.itemsize <= dtype.itemsize
        return source.astype(dtype) if fits or not source.any() else None
    return None if source.dtype.kind in "SUTMm" else _number(source, dtype)


def _time(item: Any, dtype: DType) -> Any:
    """NumPy does not know pandas' NaT, and would cut pandas' other times to microseconds."""
    if str(item) == "NaT":
        return np.array("NaT", dtype)
    return _converted(np.array(getattr(item, "asm8", item), dtype.kind + "8"), dtype)


def _number(source: Any, dtype: DType) -> Any:
    if source.dtype.kind == "c" and dtype.kind != "c":
        if source.imag.any():
            return None
        source = source.real
    if dtype.kind in "biu" or not np.array(0.5).astype(dtype):  # the second: ml_dtypes' integers
        converted = source.astype(dtype)
        # Some processors saturate, and the largest integer equals the next float above it.
        inside = (
            dtype.kind not in "iu"
            or source.dtype.kind != "f"
            or (source < np.float64(np.iinfo(dtype).max + 1)).all()
        )
        return converted if inside and (converted == source).all() else None
    wide = source.astype(np.float64) if source.dtype.kind == "O" else source
    converted = wide.astype(dtype)
    same = np.isfinite(converted) == np.isfinite(wide)
    same &= ~np.isinf(wide) | (wide == source)  # a Decimal can overflow float64
    if dtype.itemsize == 1:  # these floats may saturate, or have no infinity
        same &= np.isclose(converted.astype(float), wide.astype(float), 1 / 3, 1, equal_nan=True)
    return converted if same.all() else None


def _record(operator: str, name: str, value: Any, dtype: DType) -> Any:
    """A tuple gives each field its own value; a scalar goes to all of them."""
    fields, given = dtype.names or (), getattr(getattr(value, "dtype", None), "names", None)
    if given and len(given) == len(fields):
        shape, parts = value.shape, [value[field] for field in given]
    else:
        refuse_lazy(operator, name, value)
        try:
            loose = np.array(value, [(field, object, dtype[field].shape) for field in fields])
        except (TypeError, ValueError):
            raise ValueError(
                f"{operator}: {name}={show(value)} does not match the fields of {dtype}"
            ) from None
        shape, parts = loose.shape, [loose[field].tolist() for field in fields]
    record = np.zeros(shape, dtype)
    for field, part in zip(fields, parts, strict=True):
        record[field] = exact(operator, name, part, dtype[field].base)
    return record
