"""MutableHashTable."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastops.dispatch.choice import named_backend
from fastops.errors import BackendError
from fastops.inputs import roles
from fastops.inputs.column import Column
from fastops.inputs.devices import on_device
from fastops.ops.any_table import Table, read_only
from fastops.ops.table import HashTable
from fastops.ops.types import Backend
from fastops.plan.arguments import is_lazy, refuse_lazy
from fastops.plan.base import INT64
from fastops.plan.table import check_keys_shape
from fastops.system import forks
from fastops.tables.contents import OPERATOR, empty_like
from fastops.tables.values import values_of


class MutableHashTable(Table):
    """A dict for arrays, on the CPU. It owns its values, holds each key once and grows as needed.

    >>> import fastops as fo
    >>> live = fo.MutableHashTable([30, 10], [3.5, 1.5])
    >>> live.insert([20, 30], [2.5, 0.5])
    >>> live.remove([10, 99])
    array([ True, False])
    >>> live.lookup([10, 20, 30]).values
    array([0. , 2.5, 0.5])

    The parameters are those of `HashTable`. `values` sets the dtype and the shape of a row for
    good, so an empty table takes an array with no rows.

    Notes
    -----
    Calls from several threads take turns, so each sees a change wholly or not at all. A change
    that fails changes nothing.
    """

    __module__ = "fastops"
    _OWN_FIELDS = "_contents", "_view", "_lock"

    def __init__(self, keys: ArrayLike, values: ArrayLike | None = None) -> None:
        _refuse_devices(OPERATOR, keys, values)
        keys, values = roles.unpacked(keys, values)
        rows = None if values is None else values_of(OPERATOR, roles.read_values(OPERATOR, values))
        column = roles.read_keys(OPERATOR, keys, has_values=rows is not None)
        check_keys_shape(OPERATOR, column.shape, None if rows is None else rows.shape)
        self._contents, self._lock = empty_like(rows), forks.lock()
        self._view: HashTable | None = None
        self._insert(OPERATOR, column, rows and rows.stored())

    def insert(self, keys: ArrayLike, values: ArrayLike | None = None) -> None:
        """Add keys, or overwrite their values. Of repeats the last wins.

        Parameters
        ----------
        keys : array_like or mapping
            Of the table's kind, in any shape.
        values : array_like, optional
            A row for each key, one row for all, or a scalar. One that the table's dtype would
            truncate, wrap or overflow is a ValueError.
        """
        operator = f"{OPERATOR}.insert"
        _refuse_devices(operator, keys, values)
        keys, values = roles.unpacked(keys, values)
        self._insert(operator, roles.read_keys(operator, keys, values is not None), values)

    def _insert(self, operator: str, keys: Column, values: Any) -> None:
        with self._lock:
            contents, integers, tags = self._contents.ready_for(operator, keys)
            rows = contents.own_rows(operator, values, integers.shape)
            self._view, self._contents = None, contents
            contents.index.enter(integers.reshape(-1), tags, rows)
            self._contents = contents.fitted()

    def remove(self, keys: ArrayLike) -> Any:
        """Remove keys, and say whether each was there. Of repeats only the first was."""
        operator = f"{OPERATOR}.remove"
        keys = list(keys) if isinstance(keys, set | frozenset) else keys
        refuse_lazy(operator, "keys", keys)
        _refuse_devices(operator, keys)
        with self._lock:
            rows, index = (
                self._table()._find(operator, keys, INT64, None, "cpu"),
                self._contents.index,
            )
            hits = np.asarray(rows >= 0)
            known, removed = index.keys[rows[hits]], np.zeros(rows.shape, bool)
            self._view = None
            removed[hits] = index.remove(known)
            if self._contents.string_values:
                index.values[len(index) : len(index) + len(known)] = None
            self._contents = self._contents.fitted()
        return removed

    def freeze(self) -> HashTable:
        """A `HashTable` with copies of the keys and the values, to save or to send to a device."""
        with self._lock:
            return HashTable(*self._stored())

    def lookup(
        self,
        lookups: ArrayLike,
        *,
        default: Any = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        backend: Backend = None,
    ) -> Any:
        """As `HashTable.lookup`."""
        with self._lock:
            return self._reader(lookups, backend).lookup(
                lookups, default=default, dtype=dtype, out=out, backend="cpu"
            )

    def contains(self, lookups: ArrayLike, *, out: Any = None, backend: Backend = None) -> Any:
        """As `HashTable.contains`."""
        with self._lock:
            return self._reader(lookups, backend).contains(lookups, out=out, backend="cpu")

    def lookup_pooled(
        self,
        lookups: ArrayLike,
        offsets: ArrayLike | None = None,
        *,
        mode: Literal["sum", "mean", "max"],
        weights: ArrayLike | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        backend: Backend = None,
    ) -> Any:
        """As `HashTable.lookup_pooled`."""
        with self._lock:
            table = self._reader(lookups, backend)
            return table.lookup_pooled(
                lookups, offsets, mode=mode, weights=weights, dtype=dtype, out=out, backend="cpu"
            )

    @property
    def keys(self) -> Any:
        """A read-only copy, in the order of `values`. Only a change alters that order."""
        with self._lock:
            return read_only(self._contents.keys().array().copy())

    @property
    def values(self) -> Any:
        """A read-only copy, or None."""
        with self._lock:
            index = self._contents.index
            return (
                read_only(index.values[: len(index)].copy()) if self._contents.has_values else None
            )

    @property
    def nbytes(self) -> int:
        """The bytes of the keys and the index, with the room to spare. Values are not counted."""
        contents = self._contents
        arrays = contents.index.keys, contents.index.tags, contents.index.buckets, contents.arena
        return sum(array.nbytes for array in arrays if array is not None)

    def __len__(self) -> int:
        with self._lock:
            return len(self._contents.index)

    def __repr__(self) -> str:
        return f"<fastops.{OPERATOR}: {len(self)} keys ({self._contents.type.kind or 'none'})>"

    def _stored(self) -> tuple[Any, Any]:
        with self._lock:
            keys, index = self._contents.keys().stored(), self._contents.index
            values = index.values[: len(index)].copy() if self._contents.has_values else None
            return keys.copy(), values

    def _table(self) -> HashTable:
        """A view that is valid until the next change."""
        if self._view is None:
            self._view = HashTable._of(self._contents.keys(), self._contents.values())
        return self._view

    def _reader(self, lookups: Any, backend: Any) -> HashTable:
        if backend is not None and named_backend(OPERATOR, backend) == "opencl":
            raise BackendError(f"{OPERATOR}: it runs on the CPU; freeze it for a device")
        if type(lookups) is np.ndarray:
            return self._table()
        _refuse_devices(OPERATOR, lookups)
        return self.freeze() if is_lazy(lookups) else self._table()


def _refuse_devices(operator: str, *arrays: Any) -> None:
    if any(map(on_device, arrays)):
        raise BackendError(
            f"{operator}: it runs on the CPU; fetch device arrays with to_host, or freeze it"
        )
