"""Slow and plain versions of the operators, which share no code with fastops."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np


def as_rows(x, axis):
    """`x` with the reduced axes flattened into the last one."""
    axes = range(x.ndim) if axis is None else np.atleast_1d(axis).astype(int) % max(x.ndim, 1)
    kept = [i for i in range(x.ndim) if i not in axes]
    length = int(np.prod([x.shape[i] for i in axes]))
    return x.transpose(kept + sorted(axes)).reshape([*(x.shape[i] for i in kept), length])


def as_numbers(x):
    with np.errstate(invalid="ignore"):  # signalling NaNs
        return x if x.dtype.kind in "biu" else x.astype(np.float64)


def arg_extreme(name, x, axis, ties="first", fill=-1, where=True):
    """Values and indices."""
    rows = as_rows(x, axis)
    numbers = as_numbers(rows)
    allowed = as_rows(np.broadcast_to(where, x.shape), axis)
    nan = (numbers != numbers) & allowed
    extreme = np.fmin if name.endswith("min") else np.fmax
    with np.errstate(invalid="ignore"):
        quiet = np.where(nan, np.nan, numbers) if nan.any() else numbers
        any_candidate = np.take_along_axis(quiet, allowed.argmax(-1)[..., None], -1)
        top = extreme.reduce(np.where(allowed, quiet, any_candidate), axis=-1, keepdims=True)
        best = (numbers == top) & allowed
    if not name.startswith("nan"):
        best = np.where(nan.any(axis=-1, keepdims=True), nan, best)
    first = best.argmax(-1) if ties == "first" else rows.shape[-1] - 1 - best[..., ::-1].argmax(-1)
    values = np.take_along_axis(rows, np.asarray(first)[..., None], -1)[..., 0]
    return values, np.where(best.any(-1), first, fill)


def one_hot(indices, depth, on, off, axis, wrap=False):
    numbers = indices.astype(np.uint64 if indices.dtype.kind in "bu" else np.int64)
    if wrap and numbers.dtype.kind == "i":
        numbers = np.where(numbers < 0, numbers + depth, numbers)
    lines = np.full((*indices.shape, depth), off)
    lines[np.asarray(numbers)[..., None] == np.arange(depth)] = on
    return np.moveaxis(lines, -1, axis)


def find(keys, lookups):
    rows = {key: row for row, key in enumerate(keys.tolist())}
    found = [rows.get(key, -1) for key in lookups.ravel().tolist()]
    return np.array(found, np.int64).reshape(lookups.shape)


def lookup(keys, values, lookups, default=None):
    rows = find(keys, lookups)
    result = np.zeros(lookups.shape + values.shape[1:], values.dtype)
    if default is not None:
        result[...] = default
    result[rows >= 0] = values[rows[rows >= 0]]
    return result, rows >= 0


def top_k(x, k, axis, mode):
    """Indices, by a stable sort of each value's rank among the distinct values."""
    numbers = as_numbers(x)
    nan = numbers != numbers
    ranks = np.unique(np.where(nan, 0, numbers), return_inverse=True)[1].reshape(x.shape)
    order = np.where(nan, x.size, -ranks if mode == "largest" else ranks)
    return np.argsort(order, axis, kind="stable").take(np.arange(k), axis)


def pooled(keys, values, lookups, bounds, mode, weights):
    rows, numbers = find(keys, lookups), values.astype(np.float64)
    factors = np.ones(len(rows)) if weights is None else weights.astype(np.float64).ravel()
    result = np.zeros((len(bounds) - 1, *values.shape[1:]))
    for bag in range(len(result)):
        hits = [i for i in range(bounds[bag], bounds[bag + 1]) if rows[i] >= 0]
        if hits:
            result[bag] = getattr(np, mode)((numbers[rows[hits]].T * factors[hits]).T, axis=0)
    return result


def bincount(labels, depths, axis, wrap=False):
    counted, places = True, 0
    for x, depth in zip(labels, depths, strict=True):
        rows = as_rows(x, axis)
        rows = (rows.clip(max=2**62) if rows.dtype.name == "uint64" else rows).astype(np.int64)
        rows = np.where((rows < 0) & wrap, rows + depth, rows)
        counted, places = (
            counted & (rows >= 0) & (rows < depth),
            places * depth + rows.clip(0, depth),
        )
    result = np.zeros((math.prod(rows.shape[:-1]), math.prod(depths)), np.int64)
    lines = np.arange(len(result)).reshape(*rows.shape[:-1], 1) + 0 * places
    np.add.at(result, (lines[counted], places[counted]), 1)
    return result.reshape(*rows.shape[:-1], *depths)


def _nearest(number, dtype):
    """By exact arithmetic, since a library's cast may round twice."""
    if not number or not math.isfinite(number):
        return float(number)
    info, size = ml_dtypes.finfo(dtype), abs(Fraction(number))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    step = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    rounded = round(size / step) * step
    return math.copysign(math.inf if rounded > Fraction(float(info.max)) else rounded, number)


def convert(x, dtype, scale=None, offset=None):
    """Without scale and offset, the values have to fit."""
    dtype = np.dtype(dtype)
    native, scaled = dtype.newbyteorder("="), scale is not None or offset is not None
    with np.errstate(all="ignore"):
        if scaled:
            ends = x.dtype, dtype
            wide = any(
                end.itemsize == 8 or (end.itemsize == 4 and end.kind in "iu") for end in ends
            )
            x = x.astype(real := np.float64 if wide else np.float32)
            x = x if scale is None else x * np.asarray(scale).astype(real)
            x = np.asarray(x if offset is None else x + np.asarray(offset).astype(real))
        if dtype.kind == "b":
            return np.asarray(x != 0)
        if dtype.kind in "iu" and scaled:
            limits, whole = np.iinfo(native), np.rint(np.where(x != x, 0, x).astype(np.float64))
            top = whole >= float(limits.max)
            inside = np.where(top, 0, whole).clip(limits.min).astype(native)
            return np.where(top, native.type(limits.max), inside).astype(dtype)
        if dtype.name == "bfloat16" and x.dtype.itemsize >= 4 and x.dtype.name != "float32":
            numbers, places = np.unique(x.view(f"u{x.itemsize}"), return_inverse=True)
            nearest = np.array([_nearest(n, dtype) for n in numbers.view(x.dtype).tolist()])
            return np.asarray(nearest[places].reshape(x.shape).astype(dtype))
        return np.asarray((x.astype(np.float32) if x.dtype.name == "bfloat16" else x).astype(dtype))


def fits(x, dtype):
    limits = np.iinfo(np.dtype(dtype).newbyteorder("="))
    if x.dtype.kind in "biu":
        numbers = x.astype(np.uint8) if x.dtype.kind == "b" else x
        return (numbers >= limits.min) & (numbers <= limits.max)
    numbers = as_numbers(x)
    with np.errstate(invalid="ignore"):
        whole = numbers == np.floor(numbers)
    return whole & (numbers >= float(limits.min)) & (numbers < float(limits.max + 1))
