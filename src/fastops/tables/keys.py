"""Integer keys and their index, and what every kind of key resolves lookups to."""

import copy
import os
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastops.dispatch import transfers
from fastops.dispatch.choice import Buckets
from fastops.dispatch.shortcuts import Operator
from fastops.inputs.column import DURATIONS, NUMBERS, TIMES, Column
from fastops.inputs.devices import on_device
from fastops.inputs.roles import read_lookups
from fastops.plan.base import INT32, INT64, UINT8, DType
from fastops.plan.gather import plan_find
from fastops.plan.table import Hashing, hashing_for, plan_build
from fastops.tables.key_types import KeyType

MANY_LOOKUPS = 1 << 14  # probing fewer takes less time than looking for a short cut
MAX_MAPPED = 1 << 19  # keys in a range whose map of rows takes 2.5 MiB
MAX_LISTED = 16  # keys that are compared one by one, unless they lie as close as MAX_CODED
MAX_CODED = 255

_find = Operator(plan_find).run


class Lookups(NamedTuple):
    """Integer keys to probe a table's buckets for, or, without `hashing`, rows that are found."""

    array: Any
    hashing: Hashing | None = None
    buckets: tuple[Any, ...] = ()  # the operand, if there is any probing
    bounds: Any = None  # of bags with unequal lengths

    def find(self, operator: str, rows: int, answer: DType, out: Any, backend: Any) -> Any:
        keys, hashing, buckets, _ = self
        key = keys.shape, keys.strides, keys.dtype, operator, hashing, rows, answer, backend
        return _find(key, (keys, *buckets), answer, out)


def all_missing(column: Column) -> Lookups:
    rows = np.broadcast_to(np.int64(-1), column.shape)
    return Lookups(rows, bounds=column.bounds)


class IntegerKeys:
    def __init__(
        self,
        key_type: KeyType,
        keys: Any,
        hashing: Hashing | None = None,
        host_buckets: Any = None,
        operator: str = "HashTable",
    ) -> None:
        """The index is built when it is needed, unless it is given."""
        self.type, self.keys, self.count = key_type, keys, keys.shape[0]
        self.hashing = hashing or hashing_for(self.count, keys.dtype.kind == "i")
        build = plan_build(operator, keys.shape, keys.strides, keys.dtype, self.hashing)
        self.buckets = Buckets(build, keys, host_buckets)
        self._short_cut: tuple[Hashing, tuple[Buckets]] | None = None

    @property
    def nbytes(self) -> int:
        mapped = self._short_cut and self._short_cut[0].mapped
        return int(self.keys.nbytes) + self.hashing.nbytes + 5 * len(mapped or ())

    def snapshot(self) -> "IntegerKeys":
        """Keys of its own, with their index built where they are."""
        own = IntegerKeys(self.type, transfers.copied(self.keys))
        own.buckets.on(getattr(own.keys, "queue", None))
        return own

    def array(self) -> Any:
        return self.type.restored(transfers.on_host(self.keys))

    def stored(self) -> Any:
        return self.array() if self.type.kind else []

    def to_device(self, queue: Any) -> "IntegerKeys":
        return IntegerKeys(self.type, transfers.to_device(self.keys, queue)).snapshot()

    def resolve(self, operator: str, lookups: Any, backend: Any, bags: bool = False) -> Lookups:
        if type(lookups) is np.ndarray and lookups.dtype.kind in "iu" and self.type.kind == NUMBERS:
            return self.probing(lookups)
        column = read_lookups(operator, lookups, lambda: self._reach, bags)
        if (
            self.type.kind in (TIMES, DURATIONS)
            and on_device(lookups)
            and lookups.dtype == self.type.dtype
        ):
            return self.probing(lookups.view(INT64))
        column = self.type.indexed(operator, "lookups", column)
        array, impossible = column.values, column.nulls
        if column.kind not in (NUMBERS, None):
            return all_missing(column)
        if array.dtype == object or impossible is not None:
            domain = np.iinfo(np.int64 if self.hashing.signed else np.uint64)
            array = array.astype(np.uint8) if array.dtype == bool else array
            outside = (array < domain.min) | (array > domain.max)
            impossible = outside if impossible is None else outside | impossible
            array = np.where(impossible, 0, array).astype(domain.dtype)
            array[impossible] = self._absent_key
        return self.probing(array, column.bounds)

    def probing(self, array: Any, bounds: Any = None) -> Lookups:
        if array.size >= MANY_LOOKUPS and not self._short_cut and type(array) is np.ndarray:
            self._short_cut = self._cut_short(array.size)
        hashing, buckets = self._short_cut or (self.hashing, (self.buckets,))
        return Lookups(array, hashing, buckets, bounds)

    def _cut_short(self, lookups: int) -> tuple[Hashing, tuple[Buckets]] | None:
        """None if working that out would take too long for so few lookups."""
        if on_device(self.keys) or not 0 < self.count <= MAX_MAPPED:
            return self.hashing, (self.buckets,)
        if lookups < self.count:
            return None
        span = self._span
        if span.stop - span.start > (MAX_CODED if self.count <= MAX_LISTED else MAX_MAPPED):
            few = self.keys.tolist() if self.count <= MAX_LISTED else []
            rows = {int(key): row for row, key in enumerate(few)}
            return self.hashing._replace(listed=tuple(rows.items())), (self.buckets,)
        if lookups < len(span):
            return None
        keys = np.arange(len(span), dtype=INT64 if self.hashing.signed else np.uint64) + span.start
        buckets = copy.copy(self.buckets)
        rows = self._rows_of(keys, INT32, "cpu")
        buckets.host = np.concatenate([rows.view(UINT8), rows >= 0, [False]])
        return self.hashing._replace(mapped=span), (buckets,)

    def _rows_of(self, keys: Any, dtype: DType, backend: str) -> Any:
        lookups = Lookups(keys, self.hashing, (self.buckets,))
        return transfers.on_host(lookups.find("HashTable", 0, dtype, None, backend))

    @cached_property
    def _span(self) -> range:
        keys = transfers.on_host(self.keys)
        return range(int(keys.min()), int(keys.max()) + 1) if self.count else range(1)

    @property
    def _reach(self) -> int:
        """The largest magnitude of a key."""
        return max(-self._span.start, self._span.stop - 1)

    @cached_property
    def _absent_key(self) -> int:
        """Stands in for nulls, and for numbers that no key can equal."""
        while True:
            key = np.array(int.from_bytes(os.urandom(8)) >> 1, INT64)
            if self._rows_of(key, INT64, "auto") < 0:
                return int(key)
