"""Brings numbers to one dtype, without changing any."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastops.inputs.refusal import RefusalError
from fastops.plan.arguments import show
from fastops.plan.base import DType

INT64_MIN, INT64_MAX, UINT64_MAX = -(2**63), 2**63 - 1, 2**64 - 1
EXACT_IN_FLOAT64 = 2**53
INTEGER_TYPES = int, np.integer, np.bool_


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or dtype.name == "bfloat16"


def missing(dtype: DType) -> Any:
    return np.array("NaT" if dtype.kind in "Mm" else np.nan, dtype)


def narrowed(integers: Any) -> Any:
    """An object array of integers as int64 or uint64, or of ints if neither holds them all."""
    exact = np.array(list(map(int, integers.flat)), object).reshape(integers.shape)
    low, high = exact.min(initial=0), exact.max(initial=0)
    if low >= INT64_MIN and high <= INT64_MAX:
        return exact.astype(np.int64)
    return exact.astype(np.uint64) if low >= 0 and high <= UINT64_MAX else exact


def too_wide(integers: Any) -> RefusalError:
    return RefusalError(
        ValueError,
        f"runs from {show(integers.min())} to {show(integers.max())}; "
        "all its integers must fit in int64, or all in uint64",
    )


def _large(integers: Any, floats: Any) -> list[tuple[int, Any]]:
    """The integers that promotion may have rounded, each with its float."""
    if integers.dtype.kind not in "iuO" or floats.dtype.kind not in "fc":
        return []
    large = abs(floats) >= np.float64(EXACT_IN_FLOAT64)
    pairs = zip(integers[large].tolist(), floats[large].tolist(), strict=True)
    return [(int(x), y) for x, y in pairs if isinstance(x, INTEGER_TYPES)]


def joined(arrays: Sequence[Any]) -> Any:
    """End to end in NumPy's common dtype, or as objects if that could round an integer."""
    dtypes = {array.dtype for array in arrays}
    try:
        if len({dtype.kind == "m" for dtype in dtypes}) > 1:
            raise TypeError  # NumPy would give numbers a unit
        common = np.result_type(*dtypes)
    except (TypeError, OverflowError):
        names = " and ".join(sorted(map(str, dtypes)))
        raise RefusalError(TypeError, f"mixes {names}; cast its parts to one dtype first") from None
    for array in (array for array in arrays if array.dtype != common):
        if common.kind in "Mm":
            try:
                again = array.astype(common).astype(array.dtype)
            except OverflowError:  # NumPy 2.4 wraps around instead
                raise _would_change(
                    array.flat[abs(array.astype(np.int64)).argmax()], common
                ) from None
            if len(changed := array[again.astype(np.int64) != array.astype(np.int64)]):
                raise _would_change(changed[0], common)
        elif _large(array, array.astype(common)):
            return np.concatenate(arrays, dtype=object)
    return np.concatenate(arrays)


def in_one_dtype(objects: Any) -> Any:
    """NumPy's common dtype for an object array of numbers."""
    items = objects.ravel().tolist()
    try:
        array = np.array(items).reshape(objects.shape)
        if array.dtype.kind in "fO" and all(isinstance(x, INTEGER_TYPES) for x in items):
            array = narrowed(objects)
            if array.dtype == object:
                raise too_wide(array)
        elif array.dtype == object:
            array = objects.astype(np.float64)
    except (TypeError, OverflowError) as error:
        raise RefusalError(
            TypeError, f"holds numbers with no common dtype ({error}); cast them to one first"
        ) from None
    if changed := [x for x, y in _large(objects, array) if x != y]:
        raise _would_change(changed[0], array.dtype)
    return array


def _would_change(value: Any, dtype: DType) -> RefusalError:
    return RefusalError(
        ValueError,
        f"holds {show(value)}, which would change in its parts' common dtype, {dtype}; "
        "cast them to one dtype first, or pass them separately",
    )


def whole(floats: Any, nulls: Any, reach: Any = None) -> tuple[Any, Any]:
    """Floats as integers, and a mask of those that are none: NaNs and nulls, or None if no such.

    Only lookups have a `reach`, which gives the largest magnitude of a key. For them a fraction
    is no integer either, and nor is a magnitude that no key could have been rounded to.
    """
    digits = 8 if floats.dtype.kind != "f" else min(np.finfo(floats.dtype).nmant + 1, 63)
    given, limit = floats.dtype, 2**digits
    with np.errstate(invalid="ignore", over="ignore"):
        floats = np.atleast_1d(floats.astype(np.float32) if floats.itemsize < 4 else floats)
        integers = floats.astype(np.int32 if digits < 32 else np.int64)
        exact = integers.astype(floats.dtype) == floats
        if nulls is None and exact.all():
            low, high = integers.min(initial=0), integers.max(initial=0)
            if -limit < low and high < limit:
                return integers, None
        known = floats == floats if nulls is None else (floats == floats) & ~nulls
        large = known & (abs(floats) >= limit)
        doubtful = floats[large]
        if reach is not None and len(doubtful):
            doubtful = doubtful[abs(doubtful) <= np.array(float(reach())).astype(given)]
    if len(doubtful):
        raise RefusalError(
            ValueError,
            f"holds {doubtful[0]}, which may have lost digits, since {given} holds every integer "
            f"only below 2**{digits}; keep such numbers in an integer type, nullable if need be",
        )
    if reach is None and (fractions := floats[known & ~exact]).size:
        raise RefusalError(
            ValueError, f"holds the fraction {fractions[0]}; round it first if it is a label"
        )
    absent = ~(known & exact) | large
    integers[absent] = 0
    return integers, absent if absent.any() else None
