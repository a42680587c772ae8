"""A table's values, and what a miss gives in their place."""

import os
from functools import cached_property
from typing import Any

import numpy as np

from fastops.dispatch import outputs, steps, transfers
from fastops.dispatch.shortcuts import Operator
from fastops.errors import BackendError, BadDataError
from fastops.inputs.column import BYTES, NUMBERS, TEXT, Column
from fastops.inputs.devices import on_device
from fastops.inputs.fills import PLAIN, exact, read_fill, with_none
from fastops.inputs.tensors import Borrowed
from fastops.inputs.text import Text, varies_in_length
from fastops.plan import arguments
from fastops.plan.base import BOOL, INT64, DType, Plan, Result, Shape
from fastops.plan.gather import lookup_shape, plan_lookup
from fastops.tables.keys import Lookups

STRING_KINDS = {"U": TEXT, "S": BYTES}
_string_or_none = np.frompyfunc(lambda x: x if isinstance(x, str | bytes) else None, 1, 1)
_lookup = Operator(plan_lookup).run


def check_default_shape(
    operator: str, shape: Shape, lookups: Shape, row: Shape, name: str = "default"
) -> None:
    if shape not in ((), row, lookups + row):
        raise ValueError(
            f"{operator}: {name} has shape {shape}; it must be a scalar, one row of "
            f"shape {row}, or have a row for each key: the result's shape {lookups + row}"
        )


def _delivered(operator: str, results: list[Any], out: Any) -> list[Any]:
    """For results that no kernel wrote."""
    if out is None:
        return results
    plan = Plan(operator, (), tuple(Result("", x.shape, x.dtype) for x in results))
    for result, target in zip(results, outputs.checked(plan, out), strict=True):
        if on_device(target):
            raise BackendError(f"{operator}: these strings stay on the CPU; use a host out")
        if target is not None:
            target[...] = result
    return outputs.returned(results, out)


class ArrayValues:
    """Rows of a fixed size, held by reference."""

    def __init__(self, operator: str, rows: Any) -> None:
        arguments.check_movable(operator, "values", rows.dtype)
        self.shape, self.dtype = rows.shape, rows.dtype
        self.memory = Borrowed(rows)

    @cached_property
    def identity(self) -> bytes:
        return os.urandom(16)

    def stored(self) -> Any:
        return transfers.on_host(self.memory.array())

    def to_device(self, queue: Any) -> "ArrayValues":
        return ArrayValues("HashTable", transfers.to_device(self.memory.array(), queue))

    def lookup(
        self, operator: str, lookups: Lookups, default: Any, dtype: Any, out: Any, backend: Any
    ) -> Any:
        values, (keys, hashing, buckets, _) = self.memory.array(), lookups
        inputs, rank = (keys, values, *buckets), None
        new = self.dtype if dtype is None else arguments.dtype_of(operator, dtype)
        if default is not None:
            if not (type(default) in PLAIN or new.names or on_device(default)):
                default = read_fill(operator, "default", default)
            if dtype is None and (wider := self.widened(operator, default)) is not new:
                return self._lookup_wider(operator, lookups, default, wider, out, backend)
            misses = self._misses(operator, lookups, default, new, backend)
            inputs, rank = (keys, values, misses, *buckets), misses.ndim
        rows = self.shape, values.strides, self.dtype
        key = keys.shape, keys.strides, keys.dtype, operator, hashing, *rows, rank, new, backend
        try:
            return _lookup(key, inputs, new, out)
        except BadDataError:
            unconverted, _ = self.lookup(operator, lookups, None, None, None, backend)
            raise steps.unfit(operator, "result", unconverted, new) from None

    def widened(self, operator: str, default: Any) -> DType:
        """The result's dtype: `S` and `U` values make room for a longer default."""
        dtype: DType = self.dtype
        if dtype.kind not in STRING_KINDS or on_device(default):
            return dtype
        fill = read_fill(operator, "default", default)
        if fill.kind != STRING_KINDS[dtype.kind]:
            return dtype
        strings = fill.values if fill.nulls is None else fill.values[~fill.nulls]
        longest = int(np.strings.str_len(strings.astype(dtype.kind)).max(initial=0))
        wider = np.dtype(f"{dtype.kind}{longest}")
        return wider if wider.itemsize > dtype.itemsize else dtype

    def _lookup_wider(
        self, operator: str, lookups: Lookups, default: Any, dtype: DType, out: Any, backend: Any
    ) -> list[Any]:
        misses = self._converted(operator, lookups, default, dtype, backend)
        check_default_shape(operator, misses.shape, lookups.array.shape, self.shape[1:])
        found = self.lookup(operator, lookups, None, None, None, backend)
        rows, hits = map(transfers.on_host, found)
        rows = rows.astype(dtype)
        np.copyto(rows.T, np.broadcast_to(misses, rows.shape).T, where=~hits.T)
        if on_device(found[0]) and out is None:
            return [transfers.to_device(rows, found[0].queue), found[1]]
        return _delivered(operator, [rows, hits], out)

    def _misses(
        self, operator: str, lookups: Lookups, default: Any, dtype: DType, backend: Any
    ) -> Any:
        """One C-contiguous row, or one for each lookup."""
        row = self.shape[1:]
        if not on_device(default):
            default = self._converted(operator, lookups, default, dtype, backend)
        check_default_shape(operator, default.shape, lookups.array.shape, row)
        return steps.dense_default(operator, default, dtype, row)

    def _converted(
        self, operator: str, lookups: Lookups, default: Any, dtype: DType, backend: Any
    ) -> Any:
        """A default of the result's shape has to fit only where it is used."""
        try:
            return exact(operator, "default", default, dtype)
        except ValueError:
            fill = read_fill(operator, "default", default)
            if not lookups.array.shape or fill.shape != lookups.array.shape + self.shape[1:]:
                raise
        used = ~transfers.on_host(lookups.find(operator, self.shape[0], BOOL, None, backend))
        converted = np.zeros(fill.shape, dtype)
        if used.any():
            part = with_none(fill.rearranged(lambda x: x[used]))
            converted[used] = exact(operator, "default", part, dtype)
        return converted


class StringValues:
    """Strings of any lengths, held by reference. Only the rows that are asked for are decoded."""

    dtype = np.dtype(object)

    def __init__(self, column: Column) -> None:
        self.column, self.shape = column, column.shape

    def _objects(self, rows: Any) -> Any:
        strings, nulls = self.column.values, self.column.nulls
        if type(strings) is not Text:  # whose nulls may have been filled since
            return strings[rows] if nulls is None else _string_or_none(strings[rows])
        objects = strings.rows(rows).objects(self.column.kind == TEXT)
        return objects if nulls is None else np.where(nulls[rows], None, objects)

    def stored(self) -> Any:
        return self._objects(np.arange(self.shape[0]))

    def to_device(self, queue: Any) -> Any:
        raise BackendError(
            "HashTable.to_device: string values of varying lengths stay on the CPU; "
            "convert them to an S or U array first"
        )

    def widened(self, operator: str, default: Any) -> DType:
        return self.dtype

    def lookup(
        self, operator: str, lookups: Lookups, default: Any, dtype: Any, out: Any, backend: Any
    ) -> list[Any]:
        if dtype is not None:
            raise TypeError(f"{operator}: values holds strings; dtype converts only numbers")
        rows = lookups.find(operator, self.shape[0], INT64, None, backend)
        if on_device(rows):
            raise BackendError(
                f"{operator}: string values of varying lengths stay on the CPU; use host lookups"
            )
        hits = np.asarray(rows >= 0)
        result = np.empty(lookup_shape(operator, rows.shape, self.shape), object)
        result[~hits] = self._misses(operator, default, hits)
        result[hits] = self._objects(rows[hits])
        return _delivered(operator, [result, hits], out)

    def _misses(self, operator: str, default: Any, hits: Any) -> Any:
        if default is None:
            return b"" if self.column.kind == BYTES else ""
        fill, row = read_fill(operator, "default", default), self.shape[1:]
        check_default_shape(operator, fill.shape, hits.shape, row)
        objects = with_none(fill).astype(object)
        used = objects if fill.shape in ((), row) else objects[~hits]
        return self.admitted(operator, "default", used, fill.kind)

    def admitted(self, operator: str, name: str, objects: Any, kind: str | None) -> Any:
        """Strings of the values' kind, with None for a null."""
        allowed = {TEXT: str, BYTES: bytes}.get(self.column.kind or "", str | bytes)
        for item in () if kind == self.column.kind else objects.flat:
            if not (isinstance(item, allowed) or item is None or item != item):
                raise ValueError(
                    f"{operator}: {name}={arguments.show(item)} does not fit the values, "
                    f"which are {self.column.kind or 'strings'}; convert it first"
                )
        return _string_or_none(objects)


def values_of(operator: str, column: Column) -> ArrayValues | StringValues:
    if column.kind != NUMBERS and varies_in_length(column.values):
        return StringValues(column)
    return ArrayValues(operator, column.values)
