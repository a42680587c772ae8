"""Logical values, whatever held them, and the ways in which containers combine them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastops.inputs import numbers, text
from fastops.inputs.refusal import RefusalError
from fastops.inputs.text import Text
from fastops.plan.base import Shape

NUMBERS, TEXT, BYTES, OBJECTS = "numbers", "text", "bytes", "objects"
STRINGS = TEXT, BYTES
TIMES, DURATIONS, RECORDS = (
    "times",
    "durations",
    "records",
)  # only keys and lookups are told apart so
Rows = Any  # a slice with both ends, or a 1-D array of positions


class Column(NamedTuple):
    """`kind` is None if there is no value to tell by. Times and records count as NUMBERS.

    An object array of NUMBERS holds several types, or integers beyond 64 bits.
    """

    kind: str | None
    values: Any  # an array, or Text. What lies under a null means nothing.
    nulls: Any = None  # a bool array of the same shape, if there are any
    bounds: Any = None  # of lists with unequal lengths, which lie end to end in `values`
    orders: tuple[Any, ...] = ()  # the categories of ordered categoricals, lowest first
    origin: Any = None  # of keys that were converted: the dtype or the class that they had
    hidden: Any = None  # the mask of a masked array, for a role that asked for it

    @property
    def shape(self) -> Shape:
        return tuple(self.values.shape)

    def rearranged(self, move: Callable[[Any], Any]) -> "Column":
        """`move` reshapes, transposes or indexes an array."""
        values = self.values.rearranged(move) if type(self.values) is Text else move(self.values)
        nulls = None if self.nulls is None else if_any(move(self.nulls))
        return self._replace(values=values, nulls=nulls)

    def reshaped(self, shape: Shape) -> "Column":
        return self if shape == self.shape else self.rearranged(lambda x: x.reshape(shape))

    def with_nulls(self, rows: Any) -> "Column":
        """Also null wherever this mask of the leading axes is true."""
        if rows is None or not rows.any():
            return self
        rows = rows if self.bounds is None else np.repeat(rows, np.diff(self.bounds))
        mask = np.broadcast_to(rows.T, self.shape[::-1]).T
        return self._replace(nulls=mask if self.nulls is None else mask | self.nulls)


class Parts(Protocol):
    """How a reader gets at what its container holds."""

    def read(self, value: Any) -> Column: ...

    def stack(self, parts: Sequence[Column], axis: int) -> Column: ...


def if_any(mask: Any) -> Any:
    return mask if mask.any() else None


def blank(shape: Shape, null: bool = False) -> Column:
    return Column(None, np.zeros(shape, np.int64), if_any(np.full(shape, null)))


def null_lists(count: int) -> Column:
    """As one null each. With no items at all, no role would see that they are null."""
    return blank((count,), null=True)._replace(bounds=np.arange(count + 1))


def of_array(array: Any) -> Column:
    """Not for object arrays."""
    return Column({"U": TEXT, "S": BYTES}.get(array.dtype.kind, NUMBERS), array)


def decoded(entries: Callable[[Rows], Column], count: int, codes: Any, nulls: Any) -> Column:
    """The entries of a dictionary at `codes`. One that is longer than those is never read whole."""
    if nulls is not None:
        if nulls.all():
            none = entries(slice(0, 0))
            if none.bounds is not None:
                return null_lists(len(codes))
            dtype = object if none.kind in STRINGS else none.values.dtype
            zeros = np.zeros(codes.shape + none.shape[1:], dtype)
            return Column(none.kind, zeros).with_nulls(nulls)
        codes = np.where(nulls, codes[nulls.argmin()], codes)
    if len(codes) and not 0 <= codes.min() <= codes.max() < count:
        raise RefusalError(ValueError, f"has codes outside its dictionary of {count} entries")
    dictionary = entries(slice(0, count)) if count <= len(codes) else None
    if dictionary is None or dictionary.bounds is not None or dictionary.kind == OBJECTS:
        return entries(codes.astype(np.int64)).with_nulls(nulls)
    if dictionary.kind in STRINGS:  # each is then hashed once
        dictionary = dictionary._replace(values=text.encoded(dictionary.values, dictionary.nulls))
    return dictionary.rearranged(lambda x: x[codes]).with_nulls(nulls)


def rectangular(column: Column) -> Column:
    """Lists that have one length are an axis."""
    if column.bounds is None:
        return column
    lengths = np.diff(column.bounds)
    length = int(lengths.max(initial=0))
    if (lengths != length).any():
        return column
    return column._replace(bounds=None).reshaped((len(lengths), length, *column.shape[1:]))


def ragged_error() -> RefusalError:
    return RefusalError(
        ValueError, "is not a host array: its rows have unequal lengths; pad them to one length"
    )


def concatenated(parts: Sequence[Column]) -> Column:
    if len(parts) == 1:
        return parts[0]
    if len({part.shape[1:] for part in parts if part.shape[0]}) > 1:
        raise ragged_error()
    bounds = parts[0].bounds
    if bounds is not None:
        bounds = np.cumsum(np.concatenate([[0], *(np.diff(part.bounds) for part in parts)]))
    parts = [part for part in parts if part.shape[0]] or parts[:1]
    kind, nulls = _common_kind(parts), None
    if any(part.nulls is not None for part in parts):
        masks = [np.zeros(p.shape, bool) if p.nulls is None else p.nulls for p in parts]
        nulls = np.concatenate(masks)
    orders = tuple(order for part in parts for order in part.orders)
    return Column(kind, _joined_values(kind, parts), nulls, bounds, orders)


def stacked(parts: Sequence[Column], axis: int) -> Column:
    if any(part.bounds is not None for part in parts):
        raise ragged_error()
    whole = concatenated([part.reshaped((1, *part.shape)) for part in parts])
    return whole.rearranged(lambda x: np.moveaxis(x, 0, axis)) if axis else whole


def _common_kind(parts: Sequence[Column]) -> str | None:
    kinds = sorted({part.kind for part in parts if part.kind})
    if len(kinds) > 1:
        raise RefusalError(
            TypeError, f"mixes {' with '.join(kinds)}; convert its parts to one type first"
        )
    return kinds[0] if kinds else None


def _joined_values(kind: str | None, parts: Sequence[Column]) -> Any:
    if len(parts) == 1:
        return parts[0].values
    known = next((part.values for part in parts if part.kind), parts[0].values)
    if kind in STRINGS:
        empty = "" if kind == TEXT else b""
        values = [part.values if part.kind else np.full(part.shape, empty) for part in parts]
        if any(type(strings) is Text for strings in values):
            return text.joined(list(map(text.encoded, values, (part.nulls for part in parts))))
        return np.concatenate(values)
    return numbers.joined([p.values if p.kind else np.zeros(p.shape, known.dtype) for p in parts])
