"""HashTable and hashtable_lookup."""

from types import GenericAlias
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from fastops.inputs import roles, text
from fastops.inputs.column import STRINGS
from fastops.ops import lazy
from fastops.ops.types import Backend, Queue, ValuesHits
from fastops.plan.arguments import is_lazy
from fastops.plan.base import BOOL, INT64, DType
from fastops.plan.table import check_keys_shape
from fastops.tables import pooled
from fastops.tables.keys import IntegerKeys
from fastops.tables.text_keys import TextKeys
from fastops.tables.values import ArrayValues, StringValues, values_of

OWN_FIELDS = "_keys", "_values"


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
    keys : array_like, set or mapping
        1-D, in any order: integers, whole floats, str or bytes, in any container. Of duplicates the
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
    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]
    _keys: IntegerKeys | TextKeys
    _values: ArrayValues | StringValues | None

    def __init__(self, keys: ArrayLike, values: ArrayLike | None = None) -> None:
        self._adopt("HashTable", *roles.unpacked(keys, values))
        self._keys = self._keys.snapshot("HashTable")

    def _adopt(self, operator: str, keys: Any, values: Any) -> None:
        rows = None if values is None else values_of(operator, roles.read_values(operator, values))
        column = roles.read_keys(operator, keys, has_values=rows is not None)
        check_keys_shape(operator, column.shape, None if rows is None else rows.shape)
        if column.kind in STRINGS:
            self._keys = TextKeys(operator, column.kind, text.encoded(column.values, None))
        else:
            self._keys = IntegerKeys(operator, column.values, column.kind)
        self._values = rows

    @classmethod
    def _restore(cls, keys: Any, values: Any) -> Self:
        """Pickles of subclasses name this, since their own `__init__` may take anything."""
        table = cls.__new__(cls)
        HashTable.__init__(table, keys, values)
        return table

    def _attributes(self) -> Any:
        """The state that a subclass or a user added."""
        state = self.__getstate__()
        fields, slots = state if type(state) is tuple and len(state) == 2 else (state, None)
        if type(fields) is not dict or not fields.keys() & OWN_FIELDS:
            return state
        fields = {name: value for name, value in fields.items() if name not in OWN_FIELDS}
        if slots is not None:
            return fields, slots
        return fields if fields or hasattr(self, "__setstate__") else None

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
        values = self._values and self._values.to_device(keys.queue)
        twin, state = self._restore(keys, values), object.__getstate__(self)
        fields, slots = state if isinstance(state, tuple) else (state, {})
        for name, value in (fields | slots).items():
            if name not in OWN_FIELDS:
                object.__setattr__(twin, name, value)
        return twin

    def __len__(self) -> int:
        """The number of rows, duplicates included."""
        return self._keys.hashing.keys

    def __repr__(self) -> str:
        values = self._values
        rows = "no values" if values is None else f"{values.dtype} values of shape {values.shape}"
        return f"<fastops.HashTable: {len(self)} keys ({self._keys.kind or 'none'}), {rows}>"

    def __reduce__(self) -> tuple[Any, ...]:
        make = HashTable if type(self) is HashTable else self._restore
        return (
            make,
            (self._keys.stored(), self._values and self._values.stored()),
            self._attributes(),
        )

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
            Keys, in any shape. A null, a NaN or a fraction is a miss.
        default : array_like, optional
            What a miss gives in place of zeros: a scalar, one row, or an array of the result's
            shape, which has to fit the values' dtype only where it is used. A longer string
            widens `S` or `U` values.
        out : pair of arrays or None, optional
            Where to write the values and the hits.
        backend : {"auto", "cpu", "opencl"}, optional

        Returns
        -------
        ValuesHits
            Values of shape ``lookups.shape + values.shape[1:]``, and bools of `lookups`' shape.
        """
        if type(lookups) is not np.ndarray and is_lazy(lookups):
            return ValuesHits(*lazy.operators().lookup(self, lookups, default, out, backend))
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
            Keys. Without `offsets`, each run along the last axis is a bag. So is each list of a
            list column or of a ragged list.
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
        bags = self._keys.resolve(pooled.OPERATOR, lookups, backend, bags=offsets is None)
        return pooled.run(bags, values, offsets, mode, weights, out, backend)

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

    def _lookup(self, operator: str, lookups: Any, default: Any, out: Any, backend: Backend) -> Any:
        values = self._values or self._rows(operator)
        resolved = self._keys.resolve(operator, lookups, backend)
        return ValuesHits(*values.lookup(operator, resolved, default, out, backend))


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
    table._adopt(operator, keys, values)
    return table._lookup(operator, lookups, default, out, backend)
