"""Converts on_value, off_value, default and fill_value, refusing any that would be damaged."""

import struct
from numbers import Number
from typing import Any

import numpy as np

from fastops.inputs import numbers, objects
from fastops.inputs.column import NUMBERS, TEXT, Column
from fastops.inputs.devices import on_device
from fastops.inputs.reading import read
from fastops.inputs.text import Text
from fastops.plan.arguments import refuse_lazy, show
from fastops.plan.base import DType, cached

PLAIN = frozenset({bool, int, float})
SMALLEST_NORMAL = 2.0**-126  # of float32 and bfloat16
_bits = struct.Struct("d").pack
ZEROS = _bits(0.0), _bits(-0.0)


def cache_key(value: Any) -> Any:
    """What tells a plain number from others that equal it, or None if it must not be cached.

    How a subnormal converts depends on the processor's mode, which PyTorch can change.
    """
    if type(value) is not float:
        return value if type(value) in PLAIN else None
    bits = _bits(value)
    return None if abs(value) < SMALLEST_NORMAL and bits not in ZEROS else bits


def exact(operator: str, name: str, value: Any, dtype: DType) -> Any:
    """`value` as an array of `dtype`. Floats may round; nothing may truncate, wrap or overflow."""
    key = cache_key(value)
    return (_exact if key is None else _recent)(operator, name, value, dtype, key)


def read_fill(operator: str, name: str, value: Any) -> Column:
    """A stream can be read only once, so the result stands for `value` from here on."""
    if type(value) is Column:
        return value
    if on_device(value):
        raise TypeError(f"{operator}: {name} is on a device; it must be a host value")
    fill = read(operator, name, value, lambda column: column)
    if type(fill.values) is Text:
        return fill._replace(values=fill.values.objects(fill.kind == TEXT))
    return fill


def with_none(fill: Column) -> Any:
    """An array that has None for each null. `astype(object)` would make some times integers."""
    if fill.nulls is None:
        return fill.values
    scalars = np.fromiter(fill.values.flat, object, fill.values.size).reshape(fill.shape)
    scalars[fill.nulls] = None
    return scalars


def _exact(operator: str, name: str, value: Any, dtype: DType, *_: object) -> Any:
    if dtype.names and getattr(value, "dtype", None) != dtype and not on_device(value):
        return _record(operator, name, value, dtype)
    converted = None if value is None else _fitted(read_fill(operator, name, value), dtype)
    if converted is None:
        shown = with_none(value) if type(value) is Column else value
        raise ValueError(
            f"{operator}: {name}={show(shown)} does not fit the result's dtype, {dtype}; "
            "pass a value that it holds without truncation or overflow"
        )
    return converted


def _fitted(fill: Column, dtype: DType) -> Any:
    source = fill.values
    if fill.nulls is not None:
        has_nan = numbers.is_float(dtype) or dtype.kind in "Mm"
        rest = fill._replace(values=source[~fill.nulls], nulls=None)
        present = _fitted(rest, dtype) if rest.values.size else np.zeros(0, dtype)
        if not has_nan or present is None:
            return None
        filled = np.full(source.shape, numbers.missing(dtype))
        filled[~fill.nulls] = present
        return filled
    if source.dtype == dtype:
        return source
    try:
        # Integers are checked as Python's own, since [2**53 + 1, 1.0] has only floats in common.
        if source.dtype == object and fill.kind == NUMBERS and dtype.kind not in "iu":
            source = np.array(source.tolist())
        # Whatever the cast would warn of is found by comparing afterwards.
        with np.errstate(all="ignore"):
            return _converted(source, dtype)
    except (TypeError, ValueError, OverflowError):
        return None


_recent = cached(_exact)


def exact_scalar(operator: str, name: str, value: Any, dtype: DType) -> Any:
    converted = exact(operator, name, value, dtype)
    if converted.shape:
        raise ValueError(f"{operator}: {name} must be a scalar, not of shape {converted.shape}")
    return converted


def _converted(source: Any, dtype: DType) -> Any:
    loose = source.dtype.kind in "OT" and not all(isinstance(x, Number) for x in source.flat)
    if dtype.kind in "Mm" and (loose or source.dtype.kind in "SU"):
        # One at a time, since NumPy's common unit for them can overflow.
        times = [_time(item, dtype) for item in source.ravel().tolist()]
        fit = all(time is not None for time in times)
        return np.array(times, dtype).reshape(source.shape) if fit else None
    if loose:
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
    item = getattr(item, "asm8", item)
    known = isinstance(item, np.datetime64 | np.timedelta64)
    return _converted(np.array(item, None if known else dtype.kind + "8"), dtype)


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
    fields, fill = dtype.names or (), getattr(getattr(value, "dtype", None), "names", None)
    if fill and len(fill) == len(fields):
        shape, parts = value.shape, [value[field] for field in fill]
    else:
        refuse_lazy(operator, name, value)
        if objects.is_endless(value):
            raise objects.too_deep().about(operator, name)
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
