"""one_hot and bincount of lazy labels."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from fastops.dask import arrays
from fastops.plan.argminmax import Axes
from fastops.plan.count import OPERATOR, counted_axes
from fastops.plan.one_hot import result_shape


def one_hot(encode: Callable[..., Any], indices: Any, depth: Any, axis: Any, out: Any) -> Any:
    indices = arrays.checked("one_hot", indices, out)
    if isinstance(depth, tuple) and indices.ndim:
        result_shape(arrays.known_shape(indices), depth, axis)
        indices = indices.rechunk({indices.ndim - 1: -1})
        sample = encode(arrays.sample(indices, (0, indices.shape[-1])))
        chunks = *indices.chunks[:-1], sample.shape[1:]
        return indices.map_blocks(
            encode, chunks=chunks, meta=np.empty((0,) * len(chunks), sample.dtype)
        )
    sample = encode(arrays.sample(indices, (0,) * indices.ndim))
    position = axis % sample.ndim
    chunks = (*indices.chunks[:position], (sample.shape[position],), *indices.chunks[position:])
    return indices.map_blocks(encode, new_axis=position, chunks=chunks, meta=sample)


def bincount(run: Callable[..., Any], labels: Any, axis: Axes, dtype: Any, out: Any) -> Any:
    """Blocks are counted in the narrowest type that holds the total, and then added."""
    labels = [arrays.as_lazy(OPERATOR, "x", x, out) for x in labels]
    first = max(labels, key=lambda x: x.npartitions)
    if any(not np.array_equal(x.shape, first.shape, equal_nan=True) for x in labels):
        raise ValueError(
            f"{OPERATOR}: x has the shapes {[x.shape for x in labels]}; they must be equal"
        )
    labels = [x if x.chunks == first.chunks else x.rechunk(first.chunks) for x in labels]
    axes = tuple(counted_axes(axis, first.ndim))
    # Where the length is unknown, it is checked as the most that a float64 counts.
    most = math.prod(first.shape[i] for i in axes)
    if math.isnan(most) and dtype.itemsize < 8 and dtype.kind != "b":
        arrays.known_extents(OPERATOR, first, axes)
    most = 2**53 if math.isnan(most) else most
    sample = run(tuple(arrays.sample(x, (0, most)) for x in labels), axis=1, dtype=dtype)
    own, classes = tuple(range(first.ndim)), range(first.ndim, first.ndim + len(labels))
    held = sample.dtype if sample.dtype == bool else np.min_scalar_type(most)
    counts = da.blockwise(
        partial(_counts, run, axes, held),
        (*own, *classes),
        *[operand for x in labels for operand in (x, own)],
        new_axes=dict(zip(classes, sample.shape[1:], strict=True)),
        adjust_chunks=dict.fromkeys(axes, 1),
        meta=np.empty((0,) * classes.stop, held),
        align_arrays=False,
    )
    return counts.sum(axes, held).astype(sample.dtype)


def _counts(run: Any, axes: tuple[int, ...], dtype: Any, *blocks: Any) -> Any:
    return np.expand_dims(run(blocks, axis=axes, dtype=dtype), axes)
