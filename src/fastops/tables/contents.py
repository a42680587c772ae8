"""What a MutableHashTable holds, and how that changes.

Whatever can fail comes first, and leaves equal contents with more room. One kernel then makes the
whole change.
"""

import math
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from fastops.inputs import text
from fastops.inputs.column import NUMBERS, Column
from fastops.inputs.fills import exact, read_fill, with_none
from fastops.inputs.text import Text
from fastops.plan.base import BOOL, INT64, UINT8, Shape
from fastops.plan.text import NO_ROW, PIECE_BYTES
from fastops.tables import strings, text_keys
from fastops.tables.growing import NO_COLUMN, GrowingIndex
from fastops.tables.key_types import KeyType, type_of
from fastops.tables.keys import IntegerKeys, Lookups
from fastops.tables.text_keys import TextKeys
from fastops.tables.values import ArrayValues, StringValues, check_default_shape

OPERATOR = "MutableHashTable"
UINT64 = np.dtype(np.uint64)
NO_BOUNDS = np.empty((0, 2), INT64)


def _roomy(needed: int) -> int:
    """With a quarter to spare, old and new together are under 2.5 times what is needed."""
    return needed + needed // 4 + 16


class Contents(NamedTuple):
    """For strings, the index has their hashes, and each tag is a string's bounds in `arena`."""

    type: KeyType
    index: GrowingIndex  # type: ignore[assignment]
    string_values: StringValues | None  # with no rows, if the values are Python's strings
    has_values: bool
    arena: Any = None
    used: int = 0  # bytes of the arena, those of removed strings included
    seed: int = 0

    def keys(self) -> IntegerKeys | TextKeys:
        """Valid until the next change."""
        index = self.index
        if self.type.is_text:
            run = text.of_pairs(self.arena[:-PIECE_BYTES], index.tags[: len(index)])
            return TextKeys(self.type, run, self.seed, index.hashing, index.buckets)
        signed = self.type.dtype != UINT64
        keys = index.keys[: len(index)].view(INT64 if signed else UINT64)
        return IntegerKeys(self.type, keys, index.hashing._replace(signed=signed), index.buckets)

    def values(self) -> ArrayValues | StringValues | None:
        """With the spare rows, so that plans do not depend on the count."""
        if self.string_values:
            return StringValues(self.string_values.column._replace(values=self.index.values))
        return ArrayValues(OPERATOR, self.index.values) if self.has_values else None

    def own_rows(self, operator: str, values: Any, keys: Shape) -> Any:
        """A new array with one row for each key."""
        if (values is not None) != self.has_values:
            has = "has values, so each key needs one" if self.has_values else "has no values"
            raise ValueError(f"{operator}: this table {has}")
        if values is None:
            return NO_COLUMN
        dtype, row = self.index.values.dtype, self.index.values.shape[1:]
        if self.string_values:
            fill = read_fill(operator, "values", values)
            objects = with_none(fill).astype(object)
            given = np.asarray(
                self.string_values.admitted(operator, "values", objects, fill.kind), object
            )
        else:
            given = exact(operator, "values", values, dtype)
        rows = np.empty(keys + row, dtype)
        if given.size or math.prod(keys):  # an empty list has no shape to go by
            check_default_shape(operator, given.shape, keys, row, "values")
            rows[...] = given
        return rows

    def ready_for(self, operator: str, column: Column) -> tuple["Contents", Any, Any]:
        """With room for these keys; and their integers and tags."""
        own = self if self.type.kind else self._with_type(type_of(column))
        keys = own.type.indexed(operator, "keys", column)
        if keys.nulls is not None:
            raise ValueError(
                f"{operator}: keys{list(map(int, np.argwhere(keys.nulls)[0]))} does not fit the "
                f"table's keys, whose dtype is {own.type.dtype}"
            )
        if own.type.is_text:
            flat = text.encoded(keys.values if keys.kind else np.empty(0, "S1"), None)
            flat = flat._replace(
                shape=(math.prod(flat.shape),),
                codes=None if flat.codes is None else flat.codes.ravel(),
            )
            own, integers, tags = own._with_strings(operator, flat)
        else:
            own, tags = own._with_integers(operator, keys.values), NO_COLUMN
            integers = np.ravel(keys.values.astype(INT64))
        index = own.index
        if len(index) + len(integers) > index.capacity:
            needed = len(index) + len(integers) - np.count_nonzero(own._has(integers))
            if needed > index.capacity:
                own = own._replace(index=index.resized(_roomy(int(needed))))
        return own, integers.reshape(keys.shape), tags

    def fitted(self) -> "Contents":
        """Smaller, if it has much room to spare and there is memory to move it."""
        if self.index.capacity > _roomy(_roomy(len(self.index))):
            with suppress(MemoryError):
                own = self._replace(index=self.index.resized(_roomy(len(self.index))))
                return own._repacked(0) if self.type.is_text else own
        return self

    def _has(self, integers: Any) -> Any:
        lookups = Lookups(integers, self.index.hashing, (self.index.buckets,))
        return lookups.find(OPERATOR, 0, BOOL, None, "cpu")

    def _with_type(self, key_type: KeyType) -> "Contents":
        if not key_type.is_text:
            dtype = INT64 if key_type.kind in (NUMBERS, None) else key_type.dtype
            return self._replace(type=KeyType(key_type.kind, dtype))
        index = GrowingIndex(OPERATOR, 1, self.index.keys[:0], NO_BOUNDS, self.index.values[:0])
        arena = np.zeros(PIECE_BYTES, UINT8)
        return self._replace(type=key_type, index=index, arena=arena, seed=text_keys.FIRST_SEED)

    def _with_integers(self, operator: str, keys: Any) -> "Contents":
        """Its keys are int64 or uint64, whichever holds them all."""
        signed = self.type.dtype != UINT64
        if self.type.kind != NUMBERS or not keys.size:
            return self
        if not (keys.max() >= 2**63 if signed else keys.min() < 0):
            return self
        if self.index.keys[: len(self.index)].min(initial=0) < 0:
            raise ValueError(
                f"{operator}: keys holds {keys.max() if signed else keys.min()}, but a table's "
                "keys must all fit in int64, or all in uint64"
            )
        return self._replace(type=KeyType(NUMBERS, UINT64 if signed else INT64))

    def _with_strings(self, operator: str, given: Text) -> tuple["Contents", Any, Any]:
        run = strings.packed(operator, given)
        run = strings.end_to_end(operator, (text.trimmed(run) if self.type.is_padded else run,))
        if self.type.width and (np.diff(run.offsets) != self.type.width).any():
            raise ValueError(
                f"{operator}: keys must have {self.type.width} bytes each, as the table's do"
            )
        own = self
        while True:  # until no two different strings, old or new, share a hash
            seed = text_keys.indexed(operator, self.type, run, own.seed).seed
            if seed == own.seed:
                hashes, keys = strings.hashes(operator, (run,), seed), own.keys()
                if (own._has(hashes) == (keys.probe(operator, run) != NO_ROW)).all():  # type: ignore[union-attr]
                    break
            own = own._rehashed(max(seed, own.seed + 1))
        if own.used + len(run.data) > len(own.arena) - PIECE_BYTES:
            own = own._repacked(len(run.data))
        own.arena[own.used : own.used + len(run.data)] = run.data
        return own._replace(used=own.used + len(run.data)), hashes, _bounds(run.offsets + own.used)

    def _live_strings(self) -> text.Run:
        return strings.end_to_end(OPERATOR, (self.keys().run,))  # type: ignore[union-attr]

    def _rehashed(self, seed: int) -> "Contents":
        run, index = self._live_strings(), self.index
        seed = text_keys.indexed(OPERATOR, self.type, run, seed).seed
        columns = (
            strings.hashes(OPERATOR, (run,), seed),
            index.tags[: len(index)],
            index.values[: len(index)],
        )
        return self._replace(index=GrowingIndex(OPERATOR, index.capacity, *columns), seed=seed)

    def _repacked(self, more: int) -> "Contents":
        run = self._live_strings()
        arena = np.zeros(_roomy(len(run.data) + more) + PIECE_BYTES, UINT8)
        arena[: len(run.data)] = run.data
        return self._replace(
            index=self.index.retagged(_bounds(run.offsets)), arena=arena, used=len(run.data)
        )


def _bounds(offsets: Any) -> Any:
    return np.stack([offsets[:-1], offsets[1:]], 1)


def empty_like(values: ArrayValues | StringValues | None) -> Contents:
    """With no key yet, and no kind of key."""
    rows = NO_COLUMN if values is None else np.empty((0, *values.shape[1:]), values.dtype)
    index = GrowingIndex(OPERATOR, 1, np.empty(0, INT64), values=rows)
    of_strings = (
        StringValues(Column(values.column.kind, rows)) if isinstance(values, StringValues) else None
    )
    return Contents(KeyType(None, INT64), index, of_strings, values is not None)
