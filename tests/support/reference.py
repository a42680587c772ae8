"""Slow and plain versions of the operators, which share no code with fastops."""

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


def arg_extreme(name, x, axis, ties="first", fill=-1):
    """Values and indices."""
    rows = as_rows(x, axis)
    numbers = as_numbers(rows)
    nan = numbers != numbers
    extreme = np.fmin if name.endswith("min") else np.fmax
    with np.errstate(invalid="ignore"):
        quiet = np.where(nan, np.nan, numbers) if nan.any() else numbers
        best = numbers == extreme.reduce(quiet, axis=-1, keepdims=True)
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
