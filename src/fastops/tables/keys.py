"""Integer keys and their index, and what every kind of key resolves lookups to."""

import os
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastops.dispatch import choice, transfers
from fastops.dispatch.shortcuts import Operator
from fastops.inputs.column import NUMBERS, STRINGS, Column
from fastops.inputs.roles import BYTES_ADVICE, read_lookups
from fastops.plan.base import INT64, DType
from fastops.plan.gather import plan_find
from fastops.plan.table import Hashing, plan_build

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


def check_kind(operator: str, lookups: Any, column: Column, kind: str | None) -> None:
    if kind and column.kind and column.kind != kind:
        advice = BYTES_ADVICE if type(lookups) is bytes else "convert one to the other first"
        raise TypeError(
            f"{operator}: lookups holds {column.kind}, but the table's keys are {kind}; {advice}"
        )


def all_missing(column: Column) -> Lookups:
    rows = np.broadcast_to(np.int64(-1), column.shape)
    return Lookups(rows, bounds=column.bounds)


class IntegerKeys:
    def __init__(self, operator: str, keys: Any, kind: str | None = NUMBERS) -> None:
        build = plan_build(operator, keys.shape, keys.strides, keys.dtype)
        self.keys, self.kind, self.hashing = keys, kind, build.hashing
        self.buckets = choice.Buckets(build, keys)
        self.nbytes = int(keys.nbytes) + build.hashing.nbytes

    def snapshot(self, operator: str) -> "IntegerKeys":
        """Keys of its own, with their index built where they are."""
        own = IntegerKeys(operator, transfers.copied(self.keys), self.kind)
        own.buckets.on(getattr(own.keys, "queue", None))
        return own

    def stored(self) -> Any:
        return transfers.on_host(self.keys) if self.kind else []

    def to_device(self, queue: Any) -> Any:
        return transfers.to_device(self.keys, queue)

    def resolve(self, operator: str, lookups: Any, backend: Any, bags: bool = False) -> Lookups:
        if type(lookups) is np.ndarray and lookups.dtype.kind in "iu":
            return Lookups(lookups, self.hashing, (self.buckets,))
        column = read_lookups(operator, lookups, lambda: self._reach, bags)
        check_kind(operator, lookups, column, self.kind)
        array, impossible = column.values, column.nulls
        if column.kind in STRINGS:
            return all_missing(column)
        if array.dtype == object or impossible is not None:
            domain = np.iinfo(np.int64 if self.hashing.signed else np.uint64)
            array = array.astype(np.uint8) if array.dtype == bool else array
            outside = (array < domain.min) | (array > domain.max)
            impossible = outside if impossible is None else outside | impossible
            array = np.where(impossible, 0, array).astype(domain.dtype)
            array[impossible] = self._absent_key
        return Lookups(array, self.hashing, (self.buckets,), column.bounds)

    @cached_property
    def _reach(self) -> int:
        """The largest magnitude of a key."""
        keys = transfers.on_host(self.keys)
        return max(-int(keys.min(initial=0)), int(keys.max(initial=0)))

    @cached_property
    def _absent_key(self) -> int:
        """Stands in for nulls, and for numbers that no key can equal."""
        while True:
            key = np.array(int.from_bytes(os.urandom(8)) >> 1, INT64)
            row = Lookups(key, self.hashing, (self.buckets,)).find(
                "HashTable", 0, INT64, None, "auto"
            )
            if transfers.on_host(row) < 0:
                return int(key)
