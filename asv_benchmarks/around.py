"""Kinds of work around a model: converting, gathering along an axis, masks and counts."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import fastops as fo

from .kinds import Call, Data, Shape, Slice, random_array


@dataclass(frozen=True)
class Convert(Slice):
    new_dtype: str = "float32"
    scale: float | None = None
    channels: int | None = None  # the result's axis that has a scale and an offset for each place
    family = "convert"

    def __str__(self) -> str:
        how = ", scaled" if self.scale else ", normalised" if self.channels is not None else ""
        return f"{super().__str__().strip()} to {self.new_dtype}{how}"

    def factors(self, view: Any) -> dict[str, Any]:
        if self.channels is None:
            return {"scale": self.scale} if self.scale else {}
        shape = (-1, *[1] * (view.ndim - 1 - self.channels))
        steps = np.arange(view.shape[self.channels], dtype=np.float32).reshape(shape)
        return {"scale": 1 / (58 + steps), "offset": steps / 8 - 2}

    def fastops(self, x: Any, **options: Any) -> Call:
        view = self.view(x)
        return partial(fo.copy, view, dtype=self.new_dtype, **self.factors(view), **options)

    def expression(self, xp: Any, x: Any) -> Any:
        """For any library with NumPy's interface."""
        y = self.view(x)
        factors = {name: xp.asarray(f, "float32") for name, f in self.factors(y).items()}
        y = y * factors["scale"] if factors else y
        y = y + factors["offset"] if "offset" in factors else y
        if factors and "int" in self.new_dtype:
            y = xp.clip(xp.rint(y), np.iinfo(self.new_dtype).min, np.iinfo(self.new_dtype).max)
        return y

    def numpy(self, x: Any) -> Any:
        return self.expression(np, x).astype(self.new_dtype, order="C", copy=False)


@dataclass(frozen=True)
class Along:
    shape: Shape
    dtype: str
    picks: Shape
    axis: int
    family = "along"

    def __str__(self) -> str:
        return f"{self.shape} {self.dtype} by {self.picks}, axis {self.axis}"

    def data(self) -> Data:
        indices = np.random.default_rng(0).integers(0, self.shape[self.axis], self.picks)
        return random_array(self.shape, self.dtype), indices

    def fastops(self, x: Any, indices: Any, **options: Any) -> Call:
        return partial(fo.take_along_axis, x, indices, self.axis, **options)

    def numpy(self, x: Any, indices: Any) -> Any:
        return np.take_along_axis(x, indices, self.axis)


@dataclass(frozen=True)
class Masked:
    shape: Shape
    dtype: str
    axis: int
    mask: Shape | None = None  # if it is broadcast
    family = "masked"

    def __str__(self) -> str:
        mask = f", mask {self.mask}" if self.mask else ""
        return f"{self.shape} {self.dtype}, axis {self.axis}{mask}"

    @property
    def lowest(self) -> float:
        return -math.inf if "float" in self.dtype else int(np.iinfo(self.dtype).min)

    def data(self) -> Data:
        """Half of the places are allowed. None has the value that peers put in the others."""
        x = random_array(self.shape, self.dtype)
        where = random_array(self.mask or self.shape, "uint8", 1) < 128
        return np.maximum(x, self.lowest + 1, out=x), where

    def fastops(self, x: Any, where: Any, **options: Any) -> Call:
        return partial(fo.argmax, x, self.axis, where=where, fill_value=0, **options)

    def expression(self, xp: Any, x: Any, where: Any) -> Any:
        return xp.where(where, x, self.lowest).argmax(self.axis)

    def numpy(self, *data: Any) -> Any:
        return self.expression(np, *data)


@dataclass(frozen=True)
class Values:
    shape: Shape
    dtype: str
    axis: int
    family = "values"

    def __str__(self) -> str:
        return f"{self.shape} {self.dtype}, axis {self.axis}, uint8 indices"

    def data(self) -> Data:
        return (random_array(self.shape, self.dtype),)

    def fastops(self, x: Any, **options: Any) -> Call:
        return partial(fo.argmax, x, self.axis, dtype="uint8", return_values=True, **options)

    def expression(self, xp: Any, x: Any) -> Any:
        return x.max(self.axis), x.argmax(self.axis).astype("uint8")

    def numpy(self, x: Any) -> Any:
        return self.expression(np, x)


@dataclass(frozen=True)
class Columns:
    rows: int
    depths: Shape
    family = "columns"

    def __str__(self) -> str:
        return f"({self.rows}, {len(self.depths)}) codes into {sum(self.depths)} float32 columns"

    @property
    def starts(self) -> Any:
        return np.cumsum([0, *self.depths[:-1]])

    def data(self) -> Data:
        return (np.random.default_rng(0).integers(0, self.depths, (self.rows, len(self.depths))),)

    def fastops(self, codes: Any, **options: Any) -> Call:
        return partial(fo.one_hot, codes, self.depths, **options)

    def numpy(self, codes: Any) -> Any:
        result = np.zeros((self.rows, sum(self.depths)), np.float32)
        np.put_along_axis(result, codes + self.starts, 1, 1)
        return result


@dataclass(frozen=True)
class Count:
    shape: Shape
    labels: str
    depths: Shape
    axis: int | None = None
    dtype: str = "int64"
    patch: int = 1  # neighbours that are equal. Every 16th patch has an ignore label.
    family = "count"

    def __str__(self) -> str:
        patches = f" in patches of {self.patch}" if self.patch > 1 else ""
        depth = " × ".join(map(str, self.depths))
        return f"{self.shape} {self.labels}{patches}, depth {depth}, axis {self.axis}, {self.dtype}"

    def data(self) -> Data:
        rng, count, arrays = np.random.default_rng(0), math.prod(self.shape), []
        for shift, depth in enumerate(self.depths):
            labels = rng.integers(0, depth, -(-count // self.patch), self.labels)
            labels[:: 16 if self.patch > 1 else count] = 255 if self.patch > 1 else 0
            arrays.append(np.roll(labels.repeat(self.patch)[:count], 5 * shift).reshape(self.shape))
        return tuple(arrays)

    def fastops(self, *labels: Any, **options: Any) -> Call:
        return partial(fo.bincount, labels, self.depths, self.axis, dtype=self.dtype, **options)

    def result_shape(self) -> Shape:
        return fo.infer.bincount(self.shape, self.depths, self.axis)

    def bins(self, xp: Any, *labels: Any) -> Any:
        """The flat place in the result of each label, or the result's size if it is ignored."""
        classes, size = math.prod(self.depths), math.prod(self.result_shape())
        bins = labels[0]
        if len(labels) > 1:
            bins = xp.asarray(bins, dtype=xp.int32) * self.depths[1] + labels[1]
            bins = xp.where((labels[0] < 255) & (labels[1] < 255), bins, size)
        if self.axis is not None:
            kept = [1 if i == self.axis else n for i, n in enumerate(self.shape)]
            bins = bins + xp.arange(0, size, classes).reshape(kept)
        return bins.reshape(-1)

    def expression(self, xp: Any, *labels: Any) -> Any:
        shape = self.result_shape()
        counts = xp.bincount(self.bins(xp, *labels), minlength=math.prod(shape))
        return counts[: math.prod(shape)].reshape(shape)

    def numpy(self, *labels: Any) -> Any:
        return self.expression(np, *labels).astype(self.dtype, copy=False)
