"""Keys that are neither plain numbers nor strings: times, UUIDs, raw bytes and records."""

import sys
from collections.abc import Iterator
from datetime import UTC, date, timedelta
from typing import Any

import numpy as np

from fastops.inputs import numbers
from fastops.inputs.column import BYTES, DURATIONS, NUMBERS, OBJECTS, RECORDS, TIMES, Column, if_any
from fastops.plan.base import DType


def _present(column: Column) -> Any:
    return column.values.ravel() if column.nulls is None else column.values[~column.nulls]


def _class_of(column: Column) -> Any:
    """The one class of key that all its objects belong to, if any."""
    types, uuid = set(map(type, _present(column))), sys.modules.get("uuid")
    classes: list[Any] = [(date, np.datetime64), (timedelta, np.timedelta64)]
    classes += [(uuid.UUID,)] if uuid else []
    return next((own[0] for own in classes if all(issubclass(t, own) for t in types)), None)


def fields(array: Any) -> Iterator[Any]:
    """Views of a record's innermost fields."""
    for name in array.dtype.names:
        yield from fields(array[name]) if array[name].dtype.names else [array[name]]


def _is_record(dtype: DType) -> bool:
    kinds = [field.dtype.kind for field in fields(np.empty(0, dtype))] if dtype.names else []
    return bool(kinds) and set(kinds) <= set("biu")


def is_wide(column: Column) -> bool:
    if column.kind == OBJECTS:
        return bool(_class_of(column))
    if column.kind != NUMBERS:
        return False
    dtype = column.values.dtype
    is_raw = dtype.type is np.void and dtype.names is None and dtype.itemsize > 0
    return dtype.kind in "Mm" or is_raw or _is_record(dtype)


def _time(item: Any) -> Any:
    if getattr(item, "tzinfo", None) is not None and not hasattr(item, "asm8"):
        item = item.astimezone(UTC).replace(tzinfo=None)
    item = getattr(item, "asm8", item)  # pandas', in UTC and with all its digits
    return np.array([item], "m8" if isinstance(item, timedelta | np.timedelta64) else "M8")


def _of_objects(column: Column) -> Column:
    own, items = _class_of(column), _present(column)
    if own in (date, timedelta):
        present, origin = numbers.joined(list(map(_time, items))), None
    else:
        present, origin = np.frombuffer(b"".join([item.bytes for item in items]), "V16"), own
    values = np.zeros(column.shape, present.dtype)
    values[np.ones(column.shape, bool) if column.nulls is None else ~column.nulls] = present
    return column._replace(kind=NUMBERS, values=values, origin=origin)


def told_apart(column: Column) -> Column:
    """Gives wide keys a kind of their own. Raw bytes are bytes, and NaT is a null."""
    if not isinstance(column.values, np.ndarray) or not is_wide(column):
        return column
    column = _of_objects(column) if column.kind == OBJECTS else column
    dtype = column.values.dtype
    if dtype.kind == "V":
        return column._replace(kind=RECORDS if dtype.names else BYTES)
    missing = np.asarray(np.isnat(column.values))
    nulls = if_any(missing if column.nulls is None else missing | column.nulls)
    return column._replace(kind=TIMES if dtype.kind == "M" else DURATIONS, nulls=nulls)
