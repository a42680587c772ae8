"""The kinds of work that are timed. Each makes its data, and calls fastops and NumPy on it."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import fastops as fo

Shape = tuple[int, ...]
Data = tuple[Any, ...]
Call = Callable[[], Any]


def random_array(shape: Shape, dtype: str, seed: int = 0) -> Any:
    """Made in place where possible, so that set-up does not hide a benchmark's peak memory."""
    rng, kind = np.random.default_rng(seed), np.dtype(dtype)
    if kind.kind in "iu":
        return rng.integers(np.iinfo(kind).min, np.iinfo(kind).max, shape, kind, endpoint=True)
    x = np.empty(shape, kind)

    def fill(seed: Any, piece: Any) -> None:
        piece[:] = np.random.default_rng(seed).random(piece.size, np.float32) - 0.5

    pieces = np.array_split(x.reshape(-1), x.size // 2**18 + 1)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(fill, rng.spawn(len(pieces)), pieces))
    return x


def index_text(index: tuple[Any, ...]) -> str:
    def text(part: slice) -> str:
        bounds = ("" if n is None else str(n) for n in (part.start, part.stop, part.step))
        return ":".join(bounds).removesuffix(":")

    return f"[{', '.join(map(text, index))}]"


@dataclass(frozen=True)
class ArgMax:
    shape: Shape
    dtype: str
    axis: int
    family = "argmax"

    def __str__(self) -> str:
        return f"{self.shape} {self.dtype}, axis {self.axis}"

    def data(self) -> Data:
        return (random_array(self.shape, self.dtype),)

    def fastops(self, x: Any, **options: Any) -> Call:
        return partial(fo.argmax, x, self.axis, **options)

    def numpy(self, x: Any) -> Any:
        return x.argmax(self.axis)


@dataclass(frozen=True)
class Slice:
    shape: Shape
    dtype: str
    index: tuple[slice, ...]
    order: Shape | None = None  # a transposition, which makes this a `copy`
    family = "slice"

    def __str__(self) -> str:
        index = index_text(self.index) if self.index else ""
        order = f".transpose{self.order}" if self.order else ""
        return f"{self.shape} {self.dtype} {index}{order}"

    def data(self) -> Data:
        return (random_array(self.shape, self.dtype),)

    def view(self, x: Any) -> Any:
        sliced = x[self.index] if self.index else x
        return sliced.transpose(self.order) if self.order else sliced

    def entries(self) -> list[list[int]]:
        """Begin, end and strides, with no need for masks."""
        ranges = [range(n)[part] for n, part in zip(self.shape, self.index, strict=False)]
        ends = [-(2**31) if r.stop < 0 else r.stop for r in ranges]
        return [[r.start for r in ranges], ends, [r.step for r in ranges]]

    def fastops(self, x: Any, **options: Any) -> Call:
        if self.order:
            return partial(fo.copy, self.view(x), **options)
        return partial(fo.strided_slice, x, *self.entries(), **options)

    def numpy(self, x: Any) -> Any:
        return self.view(x).copy()


class Paste(Slice):
    """A copy into the slice, as of a picture into a letterbox."""

    def __str__(self) -> str:
        return f"into {super().__str__()}"

    def data(self) -> Data:
        (canvas,) = super().data()
        return self.view(canvas).copy(), canvas

    def fastops(self, x: Any, canvas: Any, **options: Any) -> Call:
        return partial(fo.copy, x, out=self.view(canvas), **options)


@dataclass(frozen=True)
class OneHot:
    shape: Shape
    index_dtype: str
    depth: int
    dtype: str = "float32"
    axis: int = -1
    on: float = 1
    off: float = 0
    family = "one_hot"

    def __str__(self) -> str:
        axis = f", axis {self.axis}" if self.axis != -1 else ""
        values = f", on {self.on}, off {self.off}" if self.off else ""
        return f"{self.shape} {self.index_dtype}, depth {self.depth}{axis}, {self.dtype}{values}"

    def data(self) -> Data:
        return (np.random.default_rng(0).integers(0, self.depth, self.shape, self.index_dtype),)

    def result_shape(self) -> Shape:
        return fo.infer.one_hot(self.shape, self.depth, axis=self.axis)

    def fastops(self, labels: Any, **options: Any) -> Call:
        given = {"on_value": self.on, "off_value": self.off, "axis": self.axis, "dtype": self.dtype}
        defaults = {"on_value": 1, "off_value": 0, "axis": -1, "dtype": "float32"}
        options.update(given.items() - defaults.items())
        return partial(fo.one_hot, labels, self.depth, **options)

    def numpy(self, labels: Any) -> Any:
        shape = self.result_shape()
        result = np.full(shape, self.off, self.dtype) if self.off else np.zeros(shape, self.dtype)
        np.put_along_axis(result, np.expand_dims(labels, self.axis), self.on, self.axis)
        return result


@dataclass(frozen=True)
class Lookup:
    keys: int
    lookups: int
    width: int
    hit_rate: float = 0.9
    key_dtype: str = "int64"
    builds: bool = False  # the table is built inside the timed call
    family = "lookup"

    def __str__(self) -> str:
        text = f"{self.keys} {self.key_dtype} keys, {self.lookups} lookups, width {self.width}"
        return f"{text}, {self.hit_rate:.0%} hits{', with its build' if self.builds else ''}"

    def data(self) -> Data:
        """Distinct even keys, so that odd numbers miss."""
        rng = np.random.default_rng(0)
        keys = 2 * rng.choice(np.iinfo(self.key_dtype).max // 2, self.keys, replace=False)
        lookups = rng.choice(keys, self.lookups) + (rng.random(self.lookups) >= self.hit_rate)
        values = random_array((self.keys, self.width), "float32")
        return lookups.astype(self.key_dtype), keys.astype(self.key_dtype), values

    def fastops(self, lookups: Any, keys: Any, values: Any, **options: Any) -> Call:
        if self.builds:
            return partial(fo.hashtable_lookup, lookups, keys, values, **options)
        return partial(fo.HashTable(keys, values).lookup, lookups, **options)

    def numpy(self, lookups: Any, keys: Any, values: Any) -> Any:
        order = keys.argsort()
        rows = order[np.searchsorted(keys[order], lookups).clip(max=len(keys) - 1)]
        hits = keys[rows] == lookups
        return np.where(hits[..., None], values[rows], 0), hits


class Find(Lookup):
    def __str__(self) -> str:
        return f"find {self.lookups} among {self.keys} {self.key_dtype} keys"

    def fastops(self, lookups: Any, keys: Any, values: Any, **options: Any) -> Call:
        return partial(fo.HashTable(keys).find, lookups, **options)


@dataclass(frozen=True)
class Take:
    shape: Shape
    count: int
    dtype: str = "float32"
    order: Shape | None = None  # a transposition of the array, before its rows are taken
    new_dtype: str | None = None
    index: tuple[slice, ...] = ()  # and a slice of it, before that
    family = "lookup"
    view = Slice.view

    def __str__(self) -> str:
        order = index_text(self.index) if self.index else ""
        order += f".transpose{self.order}" if self.order else ""
        new = f" to {self.new_dtype}" if self.new_dtype else ""
        return f"take {self.count} rows of {self.shape} {self.dtype}{order}{new}"

    def data(self) -> Data:
        x = random_array(self.shape, self.dtype)
        return x, np.random.default_rng(0).integers(0, len(self.view(x)), self.count)

    def fastops(self, x: Any, rows: Any, **options: Any) -> Call:
        options |= {"dtype": self.new_dtype} if self.new_dtype else {}
        return partial(fo.take, self.view(x), rows, 0, **options)

    def numpy(self, x: Any, rows: Any) -> Any:
        view = self.view(x)  # `take` would first copy all of a view
        taken = x.take(rows, 0) if view is x else np.ascontiguousarray(view[rows])
        return taken.astype(self.new_dtype) if self.new_dtype else taken


@dataclass(frozen=True)
class TopK:
    shape: Shape
    k: int
    dtype: str = "float32"
    family = "top_k"

    def __str__(self) -> str:
        return f"{self.shape} {self.dtype}, k {self.k}"

    def data(self) -> Data:
        return (random_array(self.shape, self.dtype),)

    def fastops(self, x: Any, **options: Any) -> Call:
        return partial(fo.top_k, x, self.k, **options)

    def numpy(self, x: Any) -> Any:
        indices = np.argpartition(x, -self.k)[..., -self.k :]
        indices = np.take_along_axis(indices, np.argsort(-np.take_along_axis(x, indices, -1)), -1)
        return np.take_along_axis(x, indices, -1), indices


@dataclass(frozen=True)
class Pooled:
    keys: int
    bags: int
    bag: int
    width: int
    family = "pooled"

    def __str__(self) -> str:
        return f"{self.keys} keys, {self.bags} bags of {self.bag}, width {self.width}, 90% hits"

    @property
    def lookup(self) -> Lookup:
        return Lookup(self.keys, self.bags * self.bag, self.width)

    def data(self) -> Data:
        lookups, keys, values = self.lookup.data()
        return lookups.reshape(self.bags, self.bag), keys, values

    def fastops(self, lookups: Any, keys: Any, values: Any, **options: Any) -> Call:
        return partial(fo.HashTable(keys, values).lookup_pooled, lookups, mode="sum", **options)

    def numpy(self, *data: Any) -> Any:
        return self.lookup.numpy(*data)[0].sum(1)


@dataclass(frozen=True)
class Text:
    keys: int
    lookups: int
    family = "text"

    def __str__(self) -> str:
        return f"{self.keys} keys of about 20 characters (U), {self.lookups} lookups, width 1"

    def data(self) -> Data:
        """Words of 16 to 24 letters. A tenth of the lookups are not keys."""
        rng, count = np.random.default_rng(0), self.keys * 10 // 9
        letters = rng.integers(ord("a"), ord("z") + 1, (count, 24), np.uint32)
        letters[np.arange(24) >= rng.integers(16, 25, (count, 1))] = 0
        words = letters.view("U24")[:, 0]
        return (
            rng.choice(words, self.lookups),
            words[: self.keys],
            random_array((self.keys, 1), "float32"),
        )

    def fastops(self, lookups: Any, keys: Any, values: Any, **options: Any) -> Call:
        return partial(fo.HashTable(keys, values).lookup, lookups, **options)

    numpy = Lookup.numpy
    builds = False
