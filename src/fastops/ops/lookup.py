"""HashTable and hashtable_lookup."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastops import backends, dispatch
from fastops.ops import arrays
from fastops.ops.arrays import as_array
from fastops.ops.given import exact
from fastops.ops.strided_slice import copy
from fastops.ops.transfer import on_host, to_device
from fastops.ops.types import Backend, Queue, ValuesHits
from fastops.plan import arguments
from fastops.plan.base import DType
from fastops.plan.lookup import BOOL, INT64, plan_find, plan_lookup
from fastops.plan.table import check_keys_shape, plan_build


class HashTable:
    """An index from keys to rows: built once, then safe to read from many threads.

    >>> import fastops as fo
    >>> table = fo.HashTable([30, 10, 20], [[3.0, 3.5], [1.0, 1.5], [2.0, 2.5]])
    >>> values, hits = table.lookup([20, 99])
    >>> values
    array([[2. , 2.5],
           [0. , 0. ]])
    >>> hits
    array([ True, False])

    Parameters
    ----------
    keys : array_like
        1-D integers, in any order. Of duplicates the last wins. The table takes a snapshot.
    values : array_like, optional
        One row for each key. An array is held by reference, so a memory map stays on disk and
        rows updated in place show in the next lookup. Without values, only `find` and
        `contains` work.

    Notes
    -----
    A pickle holds the keys and the values and nothing of the hash layout.
    """

    __module__ = "fastops"  # the name in pickles, whatever the package's layout becomes
    _keys: Any
    _values: Any

    def __init__(self, keys: ArrayLike, values: ArrayLike | None = None) -> None:
        self._adopt("HashTable", keys, values)
        self._adopt("HashTable", copy(self._keys, backend="auto"), self._values)
        self._index.on(self._keys.queue if backends.on_device(self._keys) else None)

    def _adopt(self, operator: str, keys: Any, values: Any) -> None:
        self._keys = _as_keys(operator, keys)
        self._values = None
        if values is not None:
            # A view of its own, so that reshaping the caller's array cannot move the rows.
            rows = as_array(operator, "values", values)
            self._values = rows if backends.on_device(rows) else rows.view()
            arguments.check_movable(operator, "values", self._values.dtype)
        check_keys_shape(operator, self._keys.shape, getattr(self._values, "shape", None))
        build = plan_build(operator, self._keys.shape, self._keys.strides, self._keys.dtype)
        self._table, self._index = build.table, dispatch.Derived(build, self._keys)

    def to_device(self, queue: Queue | None = None) -> "HashTable":
        """A second table: a snapshot of this one on an OpenCL device, where its results stay.

        >>> import fastops as fo
        >>> table = fo.HashTable([30, 10], [3.5, 1.5]).to_device()
        >>> fo.to_host(table.lookup([10, 20]).values)
        array([1.5, 0. ])

        Parameters
        ----------
        queue : pyopencl.CommandQueue, optional
            By default fastops' own queue on the default device.
        """
        keys = to_device(self._keys, queue)
        return HashTable(
            keys, None if self._values is None else to_device(self._values, keys.queue)
        )

    def __len__(self) -> int:
        """The number of rows, duplicates included."""
        return int(self._keys.shape[0])

    def __repr__(self) -> str:
        values = self._values
        rows = "no values" if values is None else f"{values.dtype} values of shape {values.shape}"
        return f"<fastops.HashTable: {len(self)} {self._keys.dtype} keys, {rows}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return HashTable, (on_host(self._keys), on_host(self._values))

    @property
    def nbytes(self) -> int:
        """The bytes of the keys' snapshot and the index. The values are not counted."""
        return int(self._keys.nbytes + self._table.nbytes)

    def lookup(
        self, lookups: ArrayLike, *, default: Any = None, out: Any = None, backend: Backend = None
    ) -> Any:
        """The row of each key, and whether the key was found.

        >>> import fastops as fo
        >>> volume = [5, 9, 7]
        >>> fo.HashTable([5, 7], [1, 2]).lookup(volume, default=volume).values
        array([1, 9, 2])

        Parameters
        ----------
        lookups : array_like
            Keys, in any shape.
        default : array_like, optional
            What a miss gives in place of zeros: a scalar, one row, or an array of the result's
            shape.
        out : pair of arrays or None, optional
            Where to write the values and the hits.
        backend : {"auto", "cpu", "opencl"}, optional

        Returns
        -------
        ValuesHits
            Values of shape ``lookups.shape + values.shape[1:]``, and bools of `lookups`' shape.
        """
        return self._lookup("HashTable.lookup", lookups, default, out, backend)

    def find(self, lookups: ArrayLike, *, out: Any = None, backend: Backend = None) -> Any:
        """The int64 row number of each key, or -1 for a miss.

        >>> import fastops as fo
        >>> fo.HashTable([30, 10, 20]).find([20, 99, 30])
        array([ 2, -1,  0])

        -1 is a valid index to `take`, so use `lookup` to get the rows themselves. The
        parameters are those of `lookup`, with one array as `out`.
        """
        return self._find("HashTable.find", lookups, INT64, out, backend)

    def contains(self, lookups: ArrayLike, *, out: Any = None, backend: Backend = None) -> Any:
        """Whether each key is in the table.

        >>> import fastops as fo
        >>> fo.HashTable([30, 10, 20]).contains([20, 99])
        array([ True, False])

        The parameters are those of `lookup`, with one array as `out`.
        """
        return self._find("HashTable.contains", lookups, BOOL, out, backend)

    def _find(self, operator: str, lookups: Any, answer: DType, out: Any, backend: Backend) -> Any:
        keys = self._as_lookups(operator, lookups)
        plan = plan_find(operator, keys.shape, keys.strides, keys.dtype, self._table, answer)
        return dispatch.run(plan, (keys, self._index), out, backend)[0]

    def _lookup(self, operator: str, lookups: Any, default: Any, out: Any, backend: Backend) -> Any:
        values = self._values
        if values is None:
            raise ValueError(f"{operator}: this table has no values; use find or contains")
        keys = self._as_lookups(operator, lookups)
        misses, rank = dispatch.NOTHING, None
        if default is not None:
            misses = _default(operator, default, keys, values)
            rank = misses.ndim
        layout = keys.shape, keys.strides, keys.dtype
        plan = plan_lookup(
            operator, layout, self._table, values.shape, values.strides, values.dtype, rank
        )
        return ValuesHits(*dispatch.run(plan, (keys, values, misses, self._index), out, backend))

    def _as_lookups(self, operator: str, lookups: Any) -> Any:
        if type(lookups) is np.ndarray:
            return lookups
        numbers = arrays.odd_integers(lookups)
        if numbers is None:
            return as_array(operator, "lookups", lookups)
        domain = np.iinfo(np.int64 if self._table.signed else np.uint64)
        possible = (numbers >= domain.min) & (numbers <= domain.max)
        absent = 0 if np.all(possible) else self._absent_key()
        return np.where(possible, numbers, absent).astype(domain.dtype)

    def _absent_key(self) -> int:
        """Stands in for lookups that no key can equal."""
        key = 0
        while not key or on_host(self.contains(key, backend="auto")):
            key = int.from_bytes(os.urandom(8)) >> 1
        return key


def hashtable_lookup(
    lookups: ArrayLike,
    keys: ArrayLike,
    values: ArrayLike,
    *,
    default: Any = None,
    out: Any = None,
    backend: Backend = None,
) -> Any:
    """Build a table for one call: the row of each lookup, and whether it was found.

    >>> import fastops as fo
    >>> fo.hashtable_lookup([20, 99], [10, 20], [1.5, 2.5], default=-1)
    ValuesHits(values=array([ 2.5, -1. ]), hits=array([ True, False]))

    The parameters and the result are those of `HashTable` and `HashTable.lookup`. To look up
    in the same keys again, keep a `HashTable`.
    """
    operator = "hashtable_lookup"
    table = HashTable.__new__(HashTable)
    table._adopt(operator, keys, as_array(operator, "values", values))
    return table._lookup(operator, lookups, default, out, backend)


def _as_keys(operator: str, keys: Any) -> Any:
    numbers = arrays.odd_integers(keys)
    return (
        as_array(operator, "keys", keys)
        if numbers is None
        else arrays.fitted(operator, "keys", numbers)
    )


def _default(operator: str, default: Any, lookups: Any, values: Any) -> Any:
    """One C-contiguous row, or one for each lookup."""
    row = values.shape[1:]
    if backends.on_device(default) and default.dtype != values.dtype:
        raise TypeError(
            f"{operator}: default is a device array of dtype {default.dtype}; "
            f"it must have the values' dtype, {values.dtype}"
        )
    converted = (
        default
        if backends.on_device(default)
        else exact(operator, "default", default, values.dtype)
    )
    if row and not converted.shape:
        return np.full(row, on_host(converted))
    if converted.shape not in (row, lookups.shape + row):
        raise ValueError(
            f"{operator}: default has shape {converted.shape}; it must be a scalar, one row of "
            f"shape {row}, or have the result's shape {lookups.shape + row}"
        )
    return converted if converted.flags.c_contiguous else copy(converted, backend="auto")
