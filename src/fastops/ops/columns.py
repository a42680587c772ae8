"""Reads keys and indices by their logical values, from lists, pandas and Arrow.

`np.asarray` would turn [2**63 + 1, 1], or integers with a null, into floats, and ["a", nan]
into text. pandas and PyArrow are never imported here: their objects bring them along.
"""

import sys
from typing import Any, NamedTuple

import numpy as np

from fastops import backends
from fastops.ops import arrays
from fastops.ops.arrays import as_array
from fastops.ops.transfer import on_host
from fastops.plan.arguments import show
from fastops.plan.base import Shape
from fastops.plan.text import Strings
from fastops.plan.window import Axis, span


class Text(NamedTuple):
    """A flat run of strings."""

    strings: Strings
    data: Any
    offsets: Any


class Column(NamedTuple):
    """`kind` is "integers", "text" or "bytes", or None if there is no value to tell by."""

    kind: str | None
    shape: Shape
    values: Any  # Text, or an array. An object array holds integers beyond 64 bits.
    nulls: Any = None  # a bool array of `shape`, if there are any
    codes: Any = None  # for categorical text: each element's position in `values`


def read_column(operator: str, name: str, value: Any) -> Column:
    if backends.on_device(value):
        array = as_array(operator, name, value)
        return Column("integers", array.shape, array)  # a plan refuses any other dtype
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if arrow and isinstance(value, arrow.Array | arrow.ChunkedArray):
        return _from_arrow(operator, name, value, arrow)
    if pandas and isinstance(getattr(value, "dtype", None), pandas.api.extensions.ExtensionDtype):
        return _from_pandas(operator, name, getattr(value, "array", value), pandas)
    if isinstance(value, (*arrays.LISTS, range, int, float, str, bytes, type(None))):
        first = value
        while isinstance(first, (*arrays.LISTS, range)) and first:
            first = first[0]
        if isinstance(first, int | np.integer | np.bool_) or hasattr(first, "ndim"):
            array = arrays.converted(operator, name, value)
            if array.dtype.kind in "biuMm":  # a plan refuses times
                return Column("integers", array.shape, array)
        return _from_objects(operator, name, arrays.converted(operator, name, value, object))
    array = as_array(operator, name, value)
    if array.dtype.kind in "OT":
        return _from_objects(operator, name, array.astype(object, copy=False))
    if array.dtype.kind in "SU":
        return _from_fixed_width(array)
    return Column("integers", array.shape, array)  # a plan refuses any other dtype


def _from_fixed_width(array: Any) -> Column:
    dtype = array.dtype
    flat = array.astype(dtype.newbyteorder("="), copy=False).reshape(-1)
    (length,), (stride,) = flat.shape, flat.strides
    nbytes = span((Axis(length, stride, 0),), dtype.itemsize)[1]
    strings = Strings(
        length, nbytes, 0, dtype.itemsize, stride, dtype.kind == "U" and dtype.itemsize > 0
    )
    return Column("text" if dtype.kind == "U" else "bytes", array.shape, Text(strings, flat, flat))


def with_offsets(data: Any, offsets: Any) -> Text:
    return Text(Strings(len(offsets) - 1, data.nbytes, offsets.itemsize), data, offsets)


def _is_null(item: Any) -> bool:
    if item is None or item is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    return isinstance(item, float | np.floating) and item != item


KINDS: dict[str, Any] = {"integers": int | np.integer, "text": str, "bytes": bytes}
BLANKS: dict[str | None, Any] = {"integers": 0, "text": "", "bytes": b"", None: 0}


def _from_objects(operator: str, name: str, objects: Any) -> Column:
    items, nulls = objects.ravel().tolist(), None
    types = set(map(type, items))
    kinds = [kind for kind, base in KINDS.items() if any(issubclass(t, base) for t in types)]
    kind = kinds[0] if kinds else None
    base = KINDS[kind] if kind else ()
    if not all(issubclass(t, base) for t in types):
        nulls = np.array([not isinstance(item, base) for item in items]).reshape(objects.shape)
        for item in objects[nulls]:
            if not _is_null(item):
                error = ValueError if isinstance(item, list | tuple) else TypeError
                strings = ", only str or only bytes" if name in ("keys", "lookups") else ""
                raise error(
                    f"{operator}: {name} holds {show(item)}, of type {type(item).__name__}; "
                    f"it must be a regular array of only integers{strings}"
                )
        items = [item if isinstance(item, base) else BLANKS[kind] for item in items]

    if kind in ("integers", None):
        numbers = np.array(list(map(int, items)), object).reshape(objects.shape)
        return Column(kind, objects.shape, arrays.narrowed(numbers), nulls)
    joined = BLANKS[kind].join(items)
    if kind == "text":
        if not joined.isascii():
            items = [item.encode("utf-8", "surrogatepass") for item in items]
        joined = joined.encode("utf-8", "surrogatepass")
    offsets = np.zeros(len(items) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, items), np.int64, len(items)), out=offsets[1:])
    return Column(
        kind, objects.shape, with_offsets(np.frombuffer(joined, np.uint8), offsets), nulls
    )


def _categorical(categories: Column, codes: Any, nulls: Any) -> Column:
    if not categories.shape[0]:
        return Column(None, codes.shape, np.zeros(codes.shape, np.int64), _if_any(nulls))
    codes = np.where(nulls, 0, codes)
    if categories.nulls is not None:
        nulls = nulls | categories.nulls[codes]
    if isinstance(categories.values, Text):
        return Column(categories.kind, codes.shape, categories.values, _if_any(nulls), codes)
    return Column(categories.kind, codes.shape, categories.values[codes], _if_any(nulls))


def _if_any(nulls: Any) -> Any:
    return nulls if nulls.any() else None


def _from_pandas(operator: str, name: str, array: Any, pandas: Any) -> Column:
    if isinstance(array, pandas.Categorical):
        return _categorical(
            read_column(operator, name, array.categories), array.codes, array.codes < 0
        )
    if isinstance(array, pandas.arrays.ArrowExtensionArray):
        return read_column(operator, name, array.__arrow_array__())
    if array.dtype.kind in "biu" and hasattr(array.dtype, "numpy_dtype"):
        values = array.to_numpy(array.dtype.numpy_dtype, na_value=array.dtype.numpy_dtype.type(0))
        return Column("integers", values.shape, values, _if_any(np.asarray(array.isna())))
    return _from_objects(operator, name, np.asarray(array, object))


def _from_arrow(operator: str, name: str, array: Any, arrow: Any) -> Column:
    types = arrow.types
    if types.is_dictionary(array.type) and getattr(array, "num_chunks", 1) > 1:
        array = array.cast(array.type.value_type)  # the chunks' dictionaries may not unify
    given = array.type
    is_text = given in (arrow.string(), arrow.large_string(), arrow.string_view())
    is_bytes = given in (
        arrow.binary(),
        arrow.large_binary(),
        arrow.binary_view(),
    ) or types.is_fixed_size_binary(given)
    pieces = getattr(array, "num_chunks", 1)
    if (is_text or is_bytes) and (pieces != 1 or given not in (arrow.string(), arrow.binary())):
        array = array.cast(arrow.large_string() if is_text else arrow.large_binary())
    if isinstance(array, arrow.ChunkedArray):
        array = array.chunk(0) if pieces == 1 else array.combine_chunks()
    shape, nulls = (len(array),), np.zeros(len(array), bool)
    if array.null_count:
        nulls = array.is_null().to_numpy(zero_copy_only=False)

    if types.is_dictionary(given):
        return _categorical(
            read_column(operator, name, array.dictionary),
            array.indices.fill_null(0).to_numpy(),
            nulls,
        )
    if types.is_integer(given) or types.is_boolean(given):
        filled = array.fill_null(arrow.scalar(False).cast(given)) if array.null_count else array
        return Column("integers", shape, filled.to_numpy(zero_copy_only=False), _if_any(nulls))
    if types.is_null(given):
        return Column(None, shape, np.zeros(shape, np.int64), _if_any(nulls))
    if not (is_text or is_bytes):
        raise TypeError(
            f"{operator}: {name} has the Arrow type {given}; integers or strings are required"
        )
    _, offsets, data = array.buffers()
    width = np.int32 if array.type in (arrow.string(), arrow.binary()) else np.int64
    bounds = (
        np.frombuffer(offsets, width, array.offset + len(array) + 1)[array.offset :]
        if len(array)
        else np.zeros(1, width)
    )
    text = with_offsets(np.frombuffer(data or b"", np.uint8), bounds)
    return Column("text" if is_text else "bytes", shape, text, _if_any(nulls))


def without_nulls(operator: str, name: str, column: Column) -> Column:
    if column.nulls is not None:
        position = ", ".join(map(str, np.argwhere(column.nulls)[0])) or "()"
        raise ValueError(f"{operator}: {name}[{position}] is null; drop or fill the nulls first")
    return column


def as_indices(operator: str, name: str, value: Any) -> Any:
    """An integer too large for int64 becomes another that is out of any range."""
    if type(value) is np.ndarray and value.dtype.kind != "O":
        return value
    if backends.on_device(value):
        return as_array(operator, name, value)
    column = without_nulls(operator, name, read_column(operator, name, value))
    if isinstance(column.values, Text):
        raise TypeError(f"{operator}: {name} holds {column.kind}; integers are required")
    if column.values.dtype == object:
        return np.asarray(np.clip(column.values, arrays.INT64_MIN, arrays.INT64_MAX), np.int64)
    return column.values


def first_outside(operator: str, indices: Any, low: int, high: int) -> str:
    """Names the first index outside [low, high), for an error message."""
    numbers = on_host(read_column(operator, "indices", indices).values)
    if numbers.dtype.kind == "b":
        numbers = numbers.astype(np.int8)
    position = np.unravel_index(np.argmax((numbers < low) | (numbers >= high)), numbers.shape)
    return f"indices[{', '.join(map(str, position)) or '()'}] is {show(int(numbers[position]))}"
