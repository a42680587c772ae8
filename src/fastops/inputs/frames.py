"""Reads pandas' extension arrays and frames.

Their Arrow export is no help: it needs PyArrow, makes NaNs nulls and adds a frame's index.
"""

import weakref
from typing import Any

import numpy as np

from fastops.inputs.column import (
    NUMBERS,
    TEXT,
    Column,
    Parts,
    Rows,
    blank,
    decoded,
    if_any,
    rectangular,
)
from fastops.inputs.text import Text


def read(value: Any, pandas: Any, parts: Parts) -> Column | None:
    """None for anything else. What has a NumPy dtype is an ordinary array."""
    if isinstance(value, pandas.DataFrame):
        return _frame(value, parts)
    if not isinstance(getattr(value, "dtype", None), pandas.api.extensions.ExtensionDtype):
        return None
    if not isinstance(value, pandas.api.extensions.ExtensionArray):
        value = value.array if hasattr(value, "array") else value.data  # the second: xarray
    if isinstance(value, pandas.Categorical):
        return _categorical(value, parts)
    if isinstance(value, pandas.arrays.ArrowExtensionArray):
        return parts.read(value.__arrow_array__())
    if isinstance(value.dtype, pandas.DatetimeTZDtype):
        return Column(NUMBERS, np.asarray(value, value.dtype.base))  # in UTC
    if hasattr(value, "_mask"):
        dtype = value.dtype.numpy_dtype
        return Column(NUMBERS, value.to_numpy(dtype, na_value=dtype.type(0)), if_any(value.isna()))
    column = parts.read(np.asarray(value))
    if isinstance(value.dtype, pandas.StringDtype) and column.kind != TEXT:  # only nulls
        return Column(TEXT, np.asarray(value), if_any(np.ones(len(value), bool)))
    return column


def _frame(frame: Any, parts: Parts) -> Column:
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        return parts.read(np.asarray(frame))
    columns = [rectangular(parts.read(column)) for _, column in frame.items()]
    return parts.stack(columns, 1) if columns else blank(frame.shape)


_read_categories: dict[int, Column | None] = {}  # by identity, while they live


def _strings_in(categories: Any, parts: Parts) -> Column | None:
    """If they are one Arrow array of strings. pandas takes longer over a few than a whole call."""
    if id(categories) not in _read_categories:
        strings, arrow = None, getattr(categories, "_pa_array", None)
        if (
            arrow is not None
            and arrow.num_chunks == 1
            and str(arrow.type) in ("string", "large_string")
        ):
            strings = parts.read(arrow.chunk(0))
        weakref.finalize(categories, _read_categories.pop, id(categories), None)
        _read_categories[id(categories)] = strings
    return _read_categories[id(categories)]


def _categorical(array: Any, parts: Parts) -> Column:
    categories, codes = array.categories.array, array.codes

    def entries(rows: Rows) -> Column:
        if not isinstance(rows, slice) and (strings := _strings_in(categories, parts)):
            return Column(strings.kind, Text((strings.values.runs[0].at(rows),), rows.shape))
        return parts.read(categories[rows])

    column = decoded(entries, len(categories), codes, if_any(codes < 0))
    if array.ordered and column.kind == NUMBERS:
        return column._replace(orders=(entries(slice(0, len(categories))).values,))
    return column
