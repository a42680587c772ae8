"""A table's keys and their index: integers, or strings by way of integer hashes."""

import itertools
import os
from typing import Any, NamedTuple

import numpy as np

from fastops import backends, dispatch
from fastops.errors import BackendError, BadDataError
from fastops.ops.arrays import too_wide
from fastops.ops.columns import Column, Text, read_column, with_offsets, without_nulls
from fastops.ops.strided_slice import copy
from fastops.ops.transfer import on_host, to_device
from fastops.plan import text as text_plans
from fastops.plan.base import INT64, Plan
from fastops.plan.lookup import plan_find
from fastops.plan.table import SEED, Table, check_keys_shape, plan_build


class Lookups(NamedTuple):
    """Integer keys to probe `index` for, or, with no table, rows that are already found."""

    array: Any
    table: Table | None
    index: Any


def _read_lookups(operator: str, lookups: Any, kind: str | None) -> Column:
    column = read_column(operator, "lookups", lookups)
    if kind and column.kind and column.kind != kind:
        held = getattr(column.values, "dtype", column.kind)
        raise TypeError(f"{operator}: lookups holds {held}, but the table's keys are {kind}")
    return column


def _all_missing(column: Column) -> Lookups:
    return Lookups(np.broadcast_to(np.int64(-1), column.shape), None, dispatch.NOTHING)


class IntegerKeys:
    def __init__(self, operator: str, keys: Any, kind: str | None = "integers") -> None:
        build = plan_build(operator, keys.shape, keys.strides, keys.dtype)
        self.keys, self.kind, self.table = keys, kind, build.table
        self.index = dispatch.Derived(build, keys)
        self.nbytes = int(keys.nbytes) + build.table.nbytes

    def snapshot(self, operator: str) -> "IntegerKeys":
        """Keys of its own, with their index built where they are."""
        own = IntegerKeys(operator, copy(self.keys, backend="auto"), self.kind)
        own.index.on(getattr(own.keys, "queue", None))
        return own

    def stored(self) -> Any:
        return on_host(self.keys) if self.kind else []

    def to_device(self, queue: Any) -> Any:
        return to_device(self.keys, queue)

    def resolve(self, operator: str, lookups: Any, backend: Any) -> Lookups:
        if type(lookups) is np.ndarray and lookups.dtype.kind in "iu":
            return Lookups(lookups, self.table, self.index)
        column = _read_lookups(operator, lookups, self.kind)
        array, impossible = column.values, column.nulls
        if isinstance(array, Text):
            return _all_missing(column)
        if array.dtype == object or (impossible is not None and array.dtype.kind in "iu"):
            domain = np.iinfo(np.int64 if self.table.signed else np.uint64)
            outside = (array < domain.min) | (array > domain.max)
            impossible = outside if impossible is None else outside | impossible
            array = np.where(impossible, 0, array).astype(domain.dtype)
            array[impossible] = self._absent_key(operator)
        return Lookups(array, self.table, self.index)

    def _absent_key(self, operator: str) -> int:
        """Stands in for nulls, and for numbers that no key can equal."""
        plan = plan_find(operator, (), (), INT64, self.table, self.table.keys, INT64)
        while True:
            key = np.array(int.from_bytes(os.urandom(8)) >> 1, INT64)
            if on_host(dispatch.run(plan, (key, self.index), None, "auto")[0]) < 0:
                return int(key)


class TextKeys:
    """Always a snapshot: the keys' bytes end to end, with offsets."""

    def __init__(self, operator: str, column: Column) -> None:
        self.kind, given = column.kind, column.values
        offsets = np.zeros(given.strings.length + 1, INT64)
        # If two different keys share a hash, one of them is not found, and another seed is tried.
        for self.seed in itertools.count(SEED >> 1):
            lengths, hashes = _run(
                text_plans.plan_measure(operator, given.strings, self.seed), given
            )
            np.cumsum(lengths, out=offsets[1:])
            (data,) = _run(
                text_plans.plan_pack(operator, given.strings, int(offsets[-1])), given, offsets
            )
            self.text, integers = with_offsets(data, offsets), IntegerKeys(operator, hashes)
            self.table, self.index = integers.table, integers.index.on(None)
            if (self._find(operator, self.text) != text_plans.NO_ROW).all():
                break
        self.nbytes = data.nbytes + offsets.nbytes + self.table.nbytes

    def snapshot(self, operator: str) -> "TextKeys":
        return self

    def strings(self) -> list[Any]:
        data, bounds = self.text.data.tobytes(), itertools.pairwise(self.text.offsets.tolist())
        keys = [data[start:end] for start, end in bounds]
        return [key.decode(errors="surrogatepass") for key in keys] if self.kind == "text" else keys

    def stored(self) -> Any:
        return self.strings() or np.empty(0, "U1" if self.kind == "text" else "S1")

    def to_device(self, queue: Any) -> Any:
        raise BackendError(
            "HashTable.to_device: string keys stay on the CPU; find their rows there"
        )

    def _find(self, operator: str, text: Text) -> Any:
        plan = text_plans.plan_find_text(operator, text.strings, self.seed, self.table)
        return _run(plan, text, self.text.data, self.text.offsets, self.index)[0]

    def resolve(self, operator: str, lookups: Any, backend: Any) -> Lookups:
        if dispatch.named_backend(operator, backend) == "opencl" or backends.on_device(lookups):
            raise BackendError(
                f"{operator}: string keys run only on the CPU; use host lookups and backend='cpu'"
            )
        column = _read_lookups(operator, lookups, self.kind)
        if column.kind is None:
            return _all_missing(column)
        rows = self._find(operator, column.values)
        rows = (rows if column.codes is None else rows[column.codes]).reshape(column.shape)
        if column.nulls is not None:
            rows[column.nulls] = text_plans.NO_ROW
        return Lookups(rows, None, dispatch.NOTHING)


def _run(plan: Plan, text: Text, *more: Any) -> list[Any]:
    try:
        return dispatch.run(plan, (text.data, text.offsets, *more), None, "cpu")
    except BadDataError:
        raise ValueError(
            f"{plan.operator}: a string column's offsets point outside its data"
        ) from None


def read_keys(operator: str, keys: Any, values: Any) -> IntegerKeys | TextKeys:
    column = without_nulls(operator, "keys", read_column(operator, "keys", keys))
    check_keys_shape(operator, column.shape, None if values is None else values.shape)
    if column.codes is not None:  # each key needs its own bytes
        names = TextKeys(operator, column).strings()
        return read_keys(operator, [names[code] for code in column.codes], values)
    if isinstance(column.values, Text):
        return TextKeys(operator, column)
    if column.values.dtype == object:
        raise too_wide(operator, "keys", column.values)
    return IntegerKeys(operator, column.values, column.kind)
