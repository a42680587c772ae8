"""Converts on_value, off_value, default and fill_value, refusing any that would be damaged."""

from numbers import Number
from typing import Any

import numpy as np

from fastops import backends
from fastops.ops.arrays import as_array
from fastops.plan.arguments import show
from fastops.plan.base import DType


def exact(operator: str, name: str, value: Any, dtype: DType) -> Any:
    """`value` as an array of `dtype`. Floats may round; nothing may truncate, wrap or overflow."""
    if backends.on_device(value):
        raise TypeError(f"{operator}: {name} is on a device; it must be a host value")
    if dtype.names and getattr(value, "dtype", None) != dtype:
        return _record(operator, name, value, dtype)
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


def exact_scalar(operator: str, name: str, value: Any, dtype: DType) -> Any:
    converted = exact(operator, name, value, dtype)
    if converted.shape:
        raise ValueError(f"{operator}: {name} must be a scalar, not of shape {converted.shape}")
    return converted


def _converted(source: Any, dtype: DType) -> Any:
    if source.dtype.kind == "O" and not all(isinstance(item, Number) for item in source.flat):
        if dtype.kind not in "Mm":
            return None
        source = source.astype(dtype.kind + "8")
    if dtype.kind in "SU":
        text = source.astype(dtype.kind)
        return text.astype(dtype) if (text.astype(dtype) == text).all() else None
    if dtype.kind in "Mm":
        time = source.astype(dtype.kind + "8") if source.dtype.kind in "SU" else source
        converted = time.astype(dtype)
        same = converted.astype(time.dtype).astype(np.int64) == time.astype(np.int64)
        return converted if same.all() and time.dtype.kind in "biu" + dtype.kind else None
    if issubclass(dtype.type, np.void):
        fits = source.dtype.kind in "SVbiu" and source.dtype.itemsize <= dtype.itemsize
        return source.astype(dtype) if fits or not source.any() else None
    return None if source.dtype.kind in "SUTMm" else _number(source, dtype)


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
    return converted if (np.isfinite(converted) == np.isfinite(wide)).all() else None


def _record(operator: str, name: str, value: Any, dtype: DType) -> Any:
    """A tuple gives each field its own value; a scalar goes to all of them."""
    fields = dtype.names or ()
    try:
        loose = np.array(value, [(field, object, dtype[field].shape) for field in fields])
    except (TypeError, ValueError):
        raise ValueError(
            f"{operator}: {name}={show(value)} does not match the fields of {dtype}"
        ) from None
    record = np.zeros(loose.shape, dtype)
    for field in fields:
        record[field] = exact(operator, name, loose[field].tolist(), dtype[field].base)
    return record
