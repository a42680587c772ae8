"""Reads nested lists and object arrays.

`np.asarray` would turn [2**63 + 1, 1] into floats and ["a", nan] into text, drop the masks and
nulls of the arrays in a list, and never return from a list that contains itself.
"""

import sys
from collections import deque
from collections.abc import MappingView, Sequence, Set
from itertools import chain
from typing import Any

import numpy as np

from fastops.inputs import numbers
from fastops.inputs.column import (
    BYTES,
    NUMBERS,
    OBJECTS,
    TEXT,
    Column,
    Parts,
    blank,
    concatenated,
    null_lists,
    of_array,
    ragged_error,
    rectangular,
)
from fastops.inputs.refusal import RefusalError
from fastops.plan.base import MAX_RANK, Shape, cached

LISTS: tuple[Any, ...] = list, tuple, deque, range, MappingView
SCALARS = int, float, complex, str, bytes, np.generic, type(None)
PROTOCOLS = (
    "__array__",
    "__array_interface__",
    "__array_struct__",
    "__arrow_c_array__",
    "__arrow_c_stream__",
    "__dask_graph__",
    "__dlpack__",
    "as_py",  # Arrow's scalars
)
NULL, LIST, CONTAINER = "null", "list", "container"


def too_deep() -> RefusalError:
    return RefusalError(ValueError, f"contains itself, or has more than {MAX_RANK} axes")


def is_endless(value: Any, rank: int = 0) -> bool:
    """Only rows of equal lengths are opened, so following the first items is enough."""
    while isinstance(value, LISTS) and rank <= MAX_RANK:
        value, rank = next(iter(value), None), rank + 1
    return rank > MAX_RANK


@cached
def kind_of(item_type: type) -> str:
    pandas = sys.modules.get("pandas")
    if item_type is type(None) or (pandas and item_type in (type(pandas.NA), type(pandas.NaT))):
        return NULL
    for kind, types in (TEXT, str), (BYTES, bytes), (NUMBERS, SCALARS), (LIST, LISTS):
        if issubclass(item_type, types):
            return kind
    speaks = any(hasattr(item_type, protocol) for protocol in PROTOCOLS)
    return CONTAINER if speaks or issubclass(item_type, Sequence | Set) else OBJECTS


def read(items: Any, shape: Shape, parts: Parts, array: Any = None) -> Column:
    """`items` are the elements of an array of this shape, which may already exist."""
    if is_endless(items, len(shape) - 1):
        raise too_deep()
    while (kinds := set(map(kind_of, types := set(map(type, items))))) == {LIST}:
        lengths = set(map(len, items))
        if len(lengths) > 1:
            break
        items, shape, array = list(chain.from_iterable(items)), (*shape, *lengths), None
    if LIST in kinds or CONTAINER in kinds:
        return _of_containers(items, shape, kinds, parts)
    return _of_scalars(items, types, shape, array)


def _of_containers(items: Any, shape: Shape, kinds: set[str], parts: Parts) -> Column:
    if NUMBERS in kinds:  # pandas has a NaN for a missing list
        items = [None if type(item) is float and item != item else item for item in items]
        kinds = {kind_of(type(item)) for item in items}
    if kinds <= {LIST, NULL}:
        rows = [() if kind_of(type(item)) == NULL else item for item in items]
        lengths = list(map(len, rows))
        if len(shape) > 1:
            raise ragged_error()
        if not any(lengths):
            return null_lists(len(rows))
        return _ragged(parts.read(list(chain.from_iterable(rows))), lengths)
    if all(type(item) is np.ndarray for item in items):
        (dtype, row), *others = {(item.dtype, item.shape) for item in items}
        if not (others or dtype.hasobject):
            return of_array(np.array(items, dtype).reshape(shape + row))
    columns = [rectangular(parts.read(item)) for item in items]
    if len({column.shape for column in columns}) == 1:
        whole = parts.stack(columns, 0)
        return whole.reshaped(shape + whole.shape[1:])
    columns = [blank((0,)) if c.kind is None and not c.shape else c for c in columns]
    if len(shape) > 1 or any(not c.shape or c.bounds is not None for c in columns):
        raise ragged_error()
    admitted = [parts.stack([c], 0).reshaped(c.shape) for c in columns if c.shape[0]]
    return _ragged(concatenated(admitted or columns[:1]), [c.shape[0] for c in columns])


def _ragged(flat: Column, lengths: list[int]) -> Column:
    flat = rectangular(flat)
    if flat.bounds is not None:
        raise ragged_error()
    return flat._replace(bounds=np.cumsum([0, *lengths]))


def _as_objects(items: Any, shape: Shape) -> Any:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _of_scalars(items: Any, types: set[type], shape: Shape, array: Any) -> Column:
    kinds, nulls = set(map(kind_of, types)), None
    strings = bool(kinds & {TEXT, BYTES})
    if NULL in kinds or (strings and NUMBERS in kinds):
        null_types = {t for t in types if kind_of(t) == NULL}
        float_types = {t for t in types if strings and issubclass(t, float | np.floating)}
        marks = [type(x) in null_types or (type(x) in float_types and x != x) for x in items]
        present = [item for item, null in zip(items, marks, strict=True) if not null]
        types = set(map(type, present))
        kinds, nulls = set(map(kind_of, types)), np.reshape(marks, shape) if any(marks) else None
    if not kinds:
        return blank(shape, null=True)
    if kinds != {NUMBERS}:
        kind = kinds.pop() if len(kinds) == 1 else OBJECTS
        return Column(kind, _as_objects(items, shape) if array is None else array, nulls)
    if nulls is not None:
        items = [present[0] if null else item for item, null in zip(items, marks, strict=True)]
    if any(issubclass(t, np.datetime64 | np.timedelta64 | np.void) for t in types):
        arrays = [np.array(item, ndmin=1) for item in items]  # each has a unit of its own
        return Column(NUMBERS, numbers.joined(arrays).reshape(shape), nulls)
    if len(types) > 1:
        return Column(NUMBERS, _as_objects(items, shape), nulls)
    values = np.array(items if type(items) is list else list(items)).reshape(shape)
    if values.dtype.kind in "fO" and issubclass(types.pop(), int):
        values = numbers.narrowed(_as_objects(items, shape))
    return Column(NUMBERS, values, nulls)


def unknown(item: Any) -> Column:
    """An object that no protocol could open."""
    return _of_scalars([item], {type(item)}, (), None)
