"""HashTable and hashtable_lookup."""

from types import GenericAlias
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fastops import backends, dispatch
from fastops.ops import pooled
from fastops.ops.arrays import as_array
from fastops.ops.given import exact
from fastops.ops.keys import IntegerKeys, TextKeys, read_keys
from fastops.ops.strided_slice import copy
from fastops.ops.transfer import on_host, to_device
from fastops.ops.types import Backend, Queue, ValuesHits
from fastops.plan import arguments
from fastops.plan.arguments import is_lazy
from fastops.plan.base import BOOL, INT64, DType
from fastops.plan.lookup import plan_find, plan_lookup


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
        1-D, in any order: integers, str or bytes, as an array, a list, or a pandas or Arrow column.
        Of duplicates the last wins. The table takes a snapshot.
    values : array_like, optional
        One row for each key. An array is held by reference, so a memory map stays on disk and
        rows updated in place show in the next lookup. Without values, only `find` and
        `contains` work.

    Notes
    -----
    A pickle holds the keys and the values and nothing of the hash layout.
    """

    __module__ = "fastops"  # the name in pickles, whatever the package's layout becomes
    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]
    _keys: IntegerKeys | TextKeys

    def __init__(self, keys: ArrayLike, values: ArrayLike | None = None) -> None:
        self._adopt("HashTable", keys, values)
        self._keys = self._keys.snapshot("HashTable")

    def _adopt(self, operator: str, keys: Any, values: Any) -> None:
        self._values: Any = None
        if values is not None:
            rows = as_array(operator, "values", values)
            arguments.check_movable(operator, "values", rows.dtype)
            # A view of its own, so that reshaping the caller's array cannot move the rows.
            self._values = rows if backends.on_device(rows) else rows.view()
        self._keys = read_keys(operator, keys, self._values)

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
        keys = self._keys.to_device(queue)
        values: Any = None if self._values is None else to_device(self._values, keys.queue)
        return HashTable(keys, values)

    def __len__(self) -> int:
        """The number of rows, duplicates included."""
        return self._keys.table.keys

    def __repr__(self) -> str:
        values = self._values
        rows = "no values" if values is None else f"{values.dtype} values of shape {values.shape}"
        return f"<fastops.HashTable: {len(self)} keys ({self._keys.kind or 'none'}), {rows}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return HashTable, (self._keys.stored(), on_host(self._values))

    @property
    def nbytes(self) -> int:
        """The bytes of the keys' snapshot and the index. The values are not counted."""
        return int(self._keys.nbytes)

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
            Keys, in any shape. A null is a miss.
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
        if type(lookups) is not np.ndarray and is_lazy(lookups):
            return backends.dask().lookup(self, lookups, default, out, backend)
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

    def lookup_pooled(
        self,
        lookups: ArrayLike,
        offsets: ArrayLike | None = None,
        *,
        mode: Literal["sum", "mean", "max"],
        weights: ArrayLike | None = None,
        out: Any = None,
        backend: Backend = None,
    ) -> Any:
        """Reduce each bag of lookups to one row, without materialising the rows.

        >>> import fastops as fo
        >>> table = fo.HashTable([10, 20], [[1.0, 2.0], [3.0, 6.0]])
        >>> table.lookup_pooled([10, 20, 99, 99], offsets=[0, 3, 4], mode="mean")
        array([[2., 4.],
               [0., 0.]])

        Parameters
        ----------
        lookups : array_like
            Keys. Without `offsets`, each run along the last axis is a bag.
        offsets : array_like, optional
            For 1-D lookups, bag i is ``lookups[offsets[i]:offsets[i + 1]]``. They start at 0,
            never decrease and end at ``len(lookups)``.
        mode : {"sum", "mean", "max"}
            Misses are left out, of the mean's count too. A bag with no hit gives zeros.
        weights : array_like, optional
            For "sum" only: a factor for each lookup.
        out : array, optional
            Where to write.
        backend : {"auto", "cpu", "opencl"}, optional

        Returns
        -------
        array
            Of the values' dtype, which must be a float. Halves accumulate in float32.
        """
        values = self._rows(pooled.OPERATOR)
        return pooled.run(
            self._keys.resolve(pooled.OPERATOR, lookups, backend),
            values,
            offsets,
            mode,
            weights,
            out,
            backend,
        )

    def _rows(self, operator: str) -> Any:
        if self._values is None:
            raise ValueError(f"{operator}: this table has no values; use find or contains")
        return self._values

    def _find(self, operator: str, lookups: Any, answer: DType, out: Any, backend: Backend) -> Any:
        if type(lookups) is not np.ndarray and is_lazy(lookups):
            return backends.dask().find(
                self, operator.removeprefix("HashTable."), lookups, out, backend
            )
        keys, table, index = self._keys.resolve(operator, lookups, backend)
        plan = plan_find(operator, keys.shape, keys.strides, keys.dtype, table, len(self), answer)
        return dispatch.run(plan, (keys, index), out, backend)[0]

    def _lookup(self, operator: str, lookups: Any, default: Any, out: Any, backend: Backend) -> Any:
        values = self._rows(operator)
        keys, table, index = self._keys.resolve(operator, lookups, backend)
        misses, rank = dispatch.NOTHING, None
        if default is not None:
            misses = _default(operator, default, keys, values)
            rank = misses.ndim
        layout = keys.shape, keys.strides, keys.dtype
        plan = plan_lookup(
            operator, layout, table, values.shape, values.strides, values.dtype, rank
        )
        return ValuesHits(
            *dispatch.run(plan, (keys, values, misses, index), out, backend, values.dtype)
        )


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
        full = np.full(row, on_host(converted))
        return to_device(full, converted.queue) if backends.on_device(converted) else full
    if converted.shape not in (row, lookups.shape + row):
        raise ValueError(
            f"{operator}: default has shape {converted.shape}; it must be a scalar, one row of "
            f"shape {row}, or have the result's shape {lookups.shape + row}"
        )
    return converted if converted.flags.c_contiguous else copy(converted, backend="auto")
