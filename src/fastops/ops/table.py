"""HashTable and hashtable_lookup."""

from os import PathLike
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastops.dispatch import outputs
from fastops.inputs import roles
from fastops.ops import lazy
from fastops.ops.any_table import Table, read_only
from fastops.ops.types import Backend, Queue, ValuesHits
from fastops.plan.arguments import check_index_dtype, dtype_of, is_lazy
from fastops.plan.base import BOOL, INT64, DType
from fastops.plan.table import check_keys_shape
from fastops.tables import pooled
from fastops.tables.keys import IntegerKeys
from fastops.tables.text_keys import TextKeys, keys_of
from fastops.tables.values import ArrayValues, StringValues, values_of


class HashTable(Table):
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
    keys : array_like, set or mapping
        1-D, in any order: integers, whole floats, times, str, bytes, UUIDs or records of integers,
        in any container. Of duplicates the
        last wins. The table takes a snapshot. A mapping gives the values too.
    values : array_like, optional
        One row for each key. An array is held by reference, so a memory map stays on disk and
        rows updated in place show in the next lookup. Strings give `S` or `U` results if they came
        in a list or in such an array, and else objects. Without values, only `find` and
        `contains` work.

    Notes
    -----
    A pickle holds the keys and the values and nothing of the hash layout. A subclass keeps its
    class and its attributes.
    """

    __module__ = "fastops"  # the name in pickles, whatever the package's layout becomes
    _OWN_FIELDS = "_keys", "_values", "_file"
    _file: tuple[str, str] | None = None  # the path and the identity of the one that it maps
    _keys: IntegerKeys | TextKeys
    _values: ArrayValues | StringValues | None

    def __init__(self, keys: ArrayLike, values: ArrayLike | None = None) -> None:
        self._adopt("HashTable", *roles.unpacked(keys, values))
        self._keys = self._keys.snapshot()

    def _adopt(self, operator: str, keys: Any, values: Any) -> None:
        rows = None if values is None else values_of(operator, roles.read_values(operator, values))
        column = roles.read_keys(operator, keys, has_values=rows is not None)
        check_keys_shape(operator, column.shape, None if rows is None else rows.shape)
        self._keys, self._values = keys_of(operator, column), rows

    @classmethod
    def _of(
        cls,
        keys: IntegerKeys | TextKeys,
        values: ArrayValues | StringValues | None,
        file: Any = None,
    ) -> Self:
        table = cls.__new__(cls)
        table._keys, table._values, table._file = keys, values, file
        return table

    def _stored(self) -> tuple[Any, Any]:
        return self._keys.stored(), self._values and self._values.stored()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the keys, the values and an index to one file, whole or not at all.

        Tables that were loaded from a file of that name keep their own contents. A subclass's
        attributes are not saved.
        """
        lazy.files().save(path, self._keys, self._values)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Map a saved table, read-only and in constant time. Processes share its pages.

        >>> import fastops as fo, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     fo.HashTable(["a", "b"], [1.5, 2.5]).save(f"{folder}/table")
        ...     fo.HashTable.load(f"{folder}/table").lookup(["b"]).values
        array([2.5])

        Raises
        ------
        ValueError
            If the file is truncated, of another kind or from a newer release, or its header is
            damaged.
        """
        lazy.files().send_by_reference(cls)
        return cls._of(*lazy.files().load(path))

    @classmethod
    def _reopen(cls, path: str, identity: str) -> Self:
        """What `multiprocessing` is sent for a loaded table."""
        return lazy.files().reopened(cls, path, identity)  # type: ignore[no-any-return]

    @property
    def keys(self) -> Any:
        """As they were given, row for row, in a read-only array.

        Strings are objects unless they came in an `S` or `U` array.
        """
        return read_only(self._keys.array())

    @property
    def values(self) -> Any:
        """A read-only view of them, or None. From a device, or for strings, it is a copy."""
        return self._values and read_only(self._values.stored())

    @property
    def _numba_type_(self) -> Any:
        """Numba asks for this, so that it loads none of fastops for its other users."""
        return lazy.jit().type_of(self._keys)

    def to_device(self, queue: Queue | None = None) -> Self:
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
        values = self._values and self._values.to_device(keys.keys.queue)
        twin, state = self._of(keys, values), object.__getstate__(self)
        fields, slots = state if isinstance(state, tuple) else (state, {})
        for name, value in (fields | slots).items():
            if name not in self._OWN_FIELDS:
                object.__setattr__(twin, name, value)
        return twin

    def __len__(self) -> int:
        """The number of rows, duplicates included."""
        return self._keys.count

    def __repr__(self) -> str:
        values = self._values
        rows = "no values" if values is None else f"{values.dtype} values of shape {values.shape}"
        return f"<fastops.HashTable: {len(self)} keys ({self._keys.type.kind or 'none'}), {rows}>"

    @property
    def nbytes(self) -> int:
        """The bytes of the keys' snapshot and the index. The values are not counted."""
        return int(self._keys.nbytes)

    def lookup(
        self,
        lookups: ArrayLike,
        *,
        default: Any = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        backend: Backend = None,
    ) -> Any:
        """The row of each key, and whether the key was found.

        >>> import fastops as fo
        >>> volume = [5, 9, 7]
        >>> fo.HashTable([5, 7], [1, 2]).lookup(volume, default=volume).values
        array([1, 9, 2])

        Parameters
        ----------
        lookups : array_like
            Keys, in any shape. A null, a NaN or a fraction is a miss.
        default : array_like, optional
            What a miss gives in place of zeros: a scalar, one row, or an array of the result's
            shape, which has to fit the values' dtype only where it is used. A longer string
            widens `S` or `U` values.
        dtype : dtype, optional
            Convert the rows that are found, as `copy` does. `default` is then in this dtype.
        out : pair of arrays or None, optional
            Where to write the values and the hits.
        backend : {"auto", "cpu", "opencl"}, optional

        Returns
        -------
        ValuesHits
            Values of shape ``lookups.shape + values.shape[1:]``, and bools of `lookups`' shape.
        """
        if type(lookups) is not np.ndarray and is_lazy(lookups):
            return ValuesHits(*lazy.operators().lookup(self, lookups, default, dtype, out, backend))
        return self._lookup("HashTable.lookup", lookups, default, dtype, out, backend)

    def find(
        self,
        lookups: ArrayLike,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        backend: Backend = None,
    ) -> Any:
        """The row number of each key, or -1 for a miss.

        >>> import fastops as fo
        >>> fo.HashTable([30, 10, 20]).find([20, 99, 30])
        array([ 2, -1,  0])

        -1 is a valid index to `take`, so use `lookup` to get the rows themselves. The
        parameters are those of `lookup`, with one array as `out`. `dtype` is any signed integer
        type that holds the last row: by default `out`'s, else int64.
        """
        operator = "HashTable.find"
        if dtype is None and out is not None:
            dtype = outputs.dtype_in(operator, out)
        if dtype is not None:
            check_index_dtype(
                operator, dtype := dtype_of(operator, dtype), len(self) - 1, misses=True
            )
        return self._find(operator, lookups, INT64 if dtype is None else dtype, out, backend)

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
        dtype: DTypeLike | None = None,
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
            Keys. Without `offsets`, each run along the last axis is a bag. So is each list of a
            list column or of a ragged list.
        offsets : array_like, optional
            For 1-D lookups, bag i is ``lookups[offsets[i]:offsets[i + 1]]``. They start at 0,
            never decrease and end at ``len(lookups)``.
        mode : {"sum", "mean", "max"}
            Misses are left out, of the mean's count too. A bag with no hit gives zeros.
        weights : array_like, optional
            For "sum" only: a factor for each lookup.
        dtype : dtype, optional
            Of the result, by default the values'. The sum is rounded once.
        out : array, optional
            Where to write.
        backend : {"auto", "cpu", "opencl"}, optional

        Returns
        -------
        array
            The values must be floats. Halves accumulate in float32.
        """
        values = self._rows(pooled.OPERATOR)
        bags = self._keys.resolve(pooled.OPERATOR, lookups, backend, bags=offsets is None)
        return pooled.run(bags, values, offsets, mode, weights, dtype, out, backend)

    def _rows(self, operator: str) -> ArrayValues | StringValues:
        if self._values is None:
            raise ValueError(f"{operator}: this table has no values; use find or contains")
        return self._values

    def _find(self, operator: str, lookups: Any, answer: DType, out: Any, backend: Backend) -> Any:
        if type(lookups) is not np.ndarray and is_lazy(lookups):
            return lazy.operators().find(self, operator, lookups, answer, out, backend)
        keys = self._keys
        return keys.resolve(operator, lookups, backend).find(
            operator, keys.hashing.keys, answer, out, backend
        )

    def _lookup(
        self, operator: str, lookups: Any, default: Any, dtype: Any, out: Any, backend: Backend
    ) -> Any:
        values = self._values or self._rows(operator)
        resolved = self._keys.resolve(operator, lookups, backend)
        return ValuesHits(*values.lookup(operator, resolved, default, dtype, out, backend))


def hashtable_lookup(
    lookups: ArrayLike,
    keys: ArrayLike,
    values: ArrayLike,
    *,
    default: Any = None,
    dtype: DTypeLike | None = None,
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
    table._adopt(operator, keys, values)
    return table._lookup(operator, lookups, default, dtype, out, backend)
