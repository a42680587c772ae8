"""Strings as the kernels read them: where they lie, with no Python object for each."""

import ctypes
import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from fastops.plan.base import Shape
from fastops.plan.text import INLINE_BYTES, Form, Strings
from fastops.plan.window import Axis, span

VIEW = np.dtype([(field, "u4") for field in ("size", "prefix", "buffer", "start")])
DAMAGED = "a string column's offsets point outside its data"


class Run(NamedTuple):
    """A flat run of strings. `plan.text.Form` says what the two arrays hold."""

    strings: Strings
    data: Any
    offsets: Any = None
    owner: Any = None  # of the buffers that views point into

    def at(self, rows: Any) -> "Run":
        if self.strings.form == Form.VIEWS:
            return of_views(self.data[rows], self.offsets, self.owner)
        if self.strings.form == Form.OFFSETS:
            first = rows.astype(np.int64) * (self.strings.stride // self.offsets.itemsize)
            return of_pairs(self.data, self.offsets[first[:, None] + (0, 1)])
        return of_fixed_width(self.data[rows])

    def items(self) -> list[bytes]:
        if self.strings.form == Form.OFFSETS:
            step = self.strings.stride // self.offsets.itemsize
            starts, ends = self.offsets[:-1:step].tolist(), self.offsets[1::step].tolist()
            data = memoryview(self.data)
            return [data[start:end].tobytes() for start, end in zip(starts, ends, strict=True)]
        if self.strings.form == Form.VIEWS:
            return list(map(self._viewed, self.data.tolist(), self.data.view("V16").tolist()))
        return [_utf8(item) if isinstance(item, str) else item for item in self.data.tolist()]

    def _viewed(self, view: tuple[int, ...], raw: bytes) -> bytes:
        size, _, buffer, start = view
        if size <= INLINE_BYTES:
            return raw[4 : 4 + size]
        if buffer >= len(self.offsets) or start + size > self.offsets[buffer, 1]:
            raise ValueError(DAMAGED)
        return ctypes.string_at(int(self.offsets[buffer, 0]) + start, size)


class Text(NamedTuple):
    """An array of strings: its runs end to end, in C order or at the positions in `codes`."""

    runs: tuple[Run, ...]
    shape: Shape
    codes: Any = None

    @property
    def length(self) -> int:
        return sum(run.strings.length for run in self.runs)

    def positions(self) -> Any:
        return np.arange(self.length).reshape(self.shape) if self.codes is None else self.codes

    def rearranged(self, move: Callable[[Any], Any]) -> "Text":
        codes = np.asarray(move(self.positions()))
        return Text(self.runs, codes.shape, codes)

    def rows(self, rows: Any) -> "Text":
        """As indexing the first axis, in a time that does not depend on its length."""
        if self.codes is not None:
            return self.rearranged(lambda codes: codes[rows])
        inner = np.arange(math.prod(self.shape[1:])).reshape(self.shape[1:])
        codes = np.asarray(np.add.outer(rows * inner.size, inner))
        return Text(self.runs, codes.shape, codes)

    def objects(self, decodes: bool) -> Any:
        """An object array of bytes or str. Strings that it does not hold are not read."""
        if self.codes is None or self.codes.size >= self.length:
            objects = _objects([item for run in self.runs for item in run.items()], decodes)
            return (objects if self.codes is None else objects[self.codes.ravel()]).reshape(
                self.shape
            )
        codes, objects, start = self.codes.ravel(), np.empty(self.codes.size, object), 0
        for run in self.runs:
            mine = np.flatnonzero((codes >= start) & (codes < start + run.strings.length))
            objects[mine] = _objects(run.at(codes[mine].astype(np.int64) - start).items(), decodes)
            start += run.strings.length
        return objects.reshape(self.shape)


def varies_in_length(strings: Any) -> bool:
    return type(strings) is Text or strings.dtype.hasobject


def _utf8(item: str) -> bytes:
    return str.encode(item, "utf-8", "surrogatepass")


def _objects(items: list[bytes], decodes: bool) -> Any:
    strings = (item.decode("utf-8", "surrogatepass") for item in items) if decodes else items
    return np.fromiter(strings, object, len(items))


def of_offsets(data: Any, offsets: Any) -> Run:
    width = offsets.itemsize
    return Run(Strings(Form.OFFSETS, len(offsets) - 1, data.nbytes, width, width), data, offsets)


def of_pairs(data: Any, bounds: Any) -> Run:
    """`bounds` has a row for each string: its start and its end."""
    width = bounds.itemsize
    return Run(
        Strings(Form.OFFSETS, len(bounds), data.nbytes, width, 2 * width), data, bounds.reshape(-1)
    )


def of_views(views: Any, places: Any, owner: Any) -> Run:
    return Run(Strings(Form.VIEWS, len(views), places.nbytes), views, places, owner)


def of_fixed_width(array: Any) -> Run:
    dtype = array.dtype
    flat = array.astype(dtype.newbyteorder("="), copy=False).reshape(-1)
    (length,), (stride,) = flat.shape, flat.strides
    nbytes = span((Axis(length, stride, 0),), dtype.itemsize)[1]
    forms = {"U": Form.WIDE, "V": Form.FIXED}
    form = forms.get(dtype.kind, Form.PADDED) if dtype.itemsize else Form.PADDED
    return Run(Strings(form, length, nbytes, dtype.itemsize, stride), flat)


def of_list(items: list[Any]) -> Run | None:
    """To look up, if all are str with no NUL. One join takes a tenth of the time of any loop.

    Each string has the NUL after it, which does not count.
    """
    try:
        data = np.frombuffer(_utf8("\0".join(items)) + b"\0", np.uint8)
    except TypeError:
        return None
    (ends,) = (data == 0).nonzero()
    if len(ends) != len(items):
        return None
    return trimmed(of_offsets(data, np.concatenate([[0], ends + 1])))


def trimmed(run: Run) -> Run:
    return run._replace(strings=run.strings._replace(trims=True))


def _of_objects(objects: Any, nulls: Any) -> Run:
    items = objects.ravel().tolist()
    first = next((item for item in items if isinstance(item, str | bytes)), b"")
    empty: Any = "" if isinstance(first, str) else b""
    if nulls is not None:
        items = np.where(nulls, np.array(empty, object), objects).ravel().tolist()
    joined = empty.join(items)
    if isinstance(joined, str):
        items = items if joined.isascii() else list(map(_utf8, items))
        joined = _utf8(joined)
    offsets = np.zeros(len(items) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, items), np.int64, len(items)), out=offsets[1:])
    return of_offsets(np.frombuffer(joined, np.uint8), offsets)


def encoded(strings: Any, nulls: Any) -> Text:
    """From Text, an `S`, `U` or `V` array, or an object array."""
    if type(strings) is Text:
        return strings
    run = _of_objects(strings, nulls) if strings.dtype == object else of_fixed_width(strings)
    return Text((run,), strings.shape)


def joined(parts: Sequence[Text]) -> Text:
    """Along the first axis."""
    runs, codes = tuple(run for part in parts for run in part.runs), None
    if any(part.codes is not None for part in parts):
        starts = accumulate((part.length for part in parts), initial=0)
        shifted = zip(parts, starts, strict=False)
        codes = np.concatenate([part.positions().astype(np.int64) + n for part, n in shifted])
    return Text(runs, (sum(part.shape[0] for part in parts), *parts[0].shape[1:]), codes)
