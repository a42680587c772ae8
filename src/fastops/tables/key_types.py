"""Brings every kind of key to one of the two that are indexed, integers and strings, and back."""

from typing import Any, NamedTuple

import numpy as np

from fastops.inputs.column import (
    BYTES,
    DURATIONS,
    NUMBERS,
    RECORDS,
    STRINGS,
    TEXT,
    TIMES,
    Column,
    if_any,
)
from fastops.inputs.roles import BYTES_ADVICE
from fastops.inputs.wide_keys import fields
from fastops.plan.base import INT64, DType


class KeyType(NamedTuple):
    kind: str | None  # None while there has been no key to tell by
    dtype: DType | None = None  # of `keys`, unless those are Python's strings or UUIDs
    uuids: bool = False

    @property
    def is_text(self) -> bool:
        """Whether it is indexed as strings."""
        return self.kind in (*STRINGS, RECORDS)

    @property
    def is_padded(self) -> bool:
        return self.dtype is not None and self.dtype.kind == "S"

    @property
    def width(self) -> int:
        """Of the strings that stand for its keys, if they all have to have one."""
        if self.dtype is None or self.dtype.kind != "V":
            return 16 * self.uuids
        return _packed(self.dtype).itemsize

    def indexed(self, operator: str, name: str, column: Column) -> Column:
        """As integers or strings. What no key of this type can equal becomes a null."""
        if self.kind == RECORDS and column.kind in (RECORDS, NUMBERS):
            return _as_bytes(operator, name, column, _packed(self.dtype))
        if self.kind and column.kind and column.kind != self.kind:
            raw = column.kind == BYTES and not column.shape
            raise TypeError(
                f"{operator}: {name} holds {column.kind}, but the table's keys are {self.kind}; "
                + (BYTES_ADVICE if raw else "convert one to the other first")
            )
        if self.kind and column.kind in (TIMES, DURATIONS):
            return _in_unit(operator, name, column, self.dtype)
        return column

    def restored(self, indexed: Any) -> Any:
        """`keys`, from integers, from an array of `width` raw bytes, or from Python's strings."""
        if self.uuids:
            from uuid import UUID

            return np.fromiter((UUID(bytes=raw) for raw in indexed.tolist()), object, len(indexed))
        if self.dtype is None:
            return indexed
        if self.kind == RECORDS:
            keys = np.zeros(len(indexed), self.dtype)
            keys[...] = indexed.view(_packed(self.dtype))
            return keys
        if self.kind in STRINGS and not self.width:
            keys = np.array(indexed.tolist(), "U" if self.kind == TEXT else "S")
            return keys if keys.itemsize > self.dtype.itemsize else keys.astype(self.dtype)
        return indexed.astype(self.dtype, copy=False)


def type_of(column: Column) -> KeyType:
    if isinstance(column.origin, type):
        return KeyType(BYTES, uuids=True)
    dtype = getattr(column.values, "dtype", None) if column.origin is None else column.origin
    return KeyType(column.kind, None if dtype is None or dtype.hasobject else dtype)


def _with_nulls(column: Column, values: Any, impossible: Any) -> Column:
    impossible = np.asarray(impossible if column.nulls is None else impossible | column.nulls)
    return column._replace(values=values, nulls=if_any(impossible))


def _in_unit(operator: str, name: str, column: Column, dtype: Any) -> Column:
    times, unit = column.values, dtype.newbyteorder("=")
    if times.dtype == unit:
        return column._replace(kind=NUMBERS, values=times.view(INT64))
    if not np.can_cast(times.dtype, unit, "same_kind"):
        raise TypeError(
            f"{operator}: {name} has dtype {times.dtype}, which has no equal in {dtype}; "
            "cast one to the other's unit first"
        )
    times = times.astype(times.dtype.newbyteorder("="), copy=False)
    inside = np.ones(times.shape, bool)
    if np.can_cast(times.dtype, unit):  # to a finer unit, which could overflow
        most = (2**63 - 1) // max(int(np.ones((), times.dtype).astype(unit).view(INT64)), 1)
        inside = np.asarray(abs(times.view(INT64)) <= most)
    converted = np.where(inside, times, np.zeros((), times.dtype)).astype(unit)
    exact = inside & (converted.astype(times.dtype) == times)
    return _with_nulls(column._replace(kind=NUMBERS), converted.view(INT64), ~exact)


def _packed(dtype: Any) -> DType:
    """A record with no padding, little-endian."""
    if dtype.subdtype:
        return np.dtype((_packed(dtype.base), dtype.shape))
    if dtype.names:
        return np.dtype([(name, _packed(dtype[name])) for name in dtype.names])
    little: DType = dtype.newbyteorder("<")
    return little


def _as_bytes(operator: str, name: str, column: Column, packed: Any) -> Column:
    """Records are equal if their fields are. A last axis of integers can stand for the fields."""
    given, raw = column.values, f"V{packed.itemsize}"
    if given.dtype == packed:
        return column._replace(kind=BYTES, values=given.view(raw))
    if given.dtype.names:
        by_name = set(given.dtype.names) == set(packed.names)
        shape, sources = given.shape, list(fields(given[list(packed.names)] if by_name else given))
    else:
        shape, sources = given.shape[:-1], [given[..., i] for i in range(sum(given.shape[-1:]))]
        column = column._replace(nulls=None if column.nulls is None else column.nulls.any(-1))
    records, impossible = np.zeros(shape, packed), np.zeros(shape, bool)
    targets = list(fields(records))
    if [source.shape for source in sources] != [target.shape for target in targets]:
        raise TypeError(
            f"{operator}: {name} has dtype {given.dtype} and shape {given.shape}, which do not "
            f"match the keys' fields, {packed}"
        )
    for source, target in zip(sources, targets, strict=True):
        wide = source.dtype == object  # Python's integers do not wrap
        target[...] = np.asarray(source % 2**64).astype(np.uint64) if wide else source
        impossible |= np.any(target != source, tuple(range(len(shape), target.ndim)))
    return _with_nulls(column._replace(kind=BYTES), records.view(raw), impossible)
