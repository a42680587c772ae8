"""Searches and top_k. Blocks give candidates, and a tree of the same operator merges them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.core import flatten

from fastops.dask import arrays
from fastops.dispatch import backends
from fastops.plan import arguments
from fastops.plan.argminmax import mask_strides, reduced_axes
from fastops.plan.base import DType, Shape
from fastops.plan.top_k import OPERATOR as TOP_K
from fastops.plan.top_k import result_shape

MERGED_PARTS = 8  # at once: their stacked values should be small beside the array


class Candidates(NamedTuple):
    values: Any
    indices: Any  # over the whole array, or -1 for none. One number can stand for all.
    allowed: Any = None


def _merged(
    x: Any, axes: Shape, first: Callable[..., Any], merge: Callable[..., Any], *others: Any
) -> Any:
    """An array whose blocks are Candidates, with one block along each of the axes."""
    meta = np.empty((0,) * x.ndim, x.dtype)
    chunks = tuple((1,) * len(c) if i in axes else c for i, c in enumerate(x.chunks))
    parts = da.map_blocks(first, x, *others, chunks=chunks, meta=meta)
    step = partial(_step, merge)
    options: Any = {"keepdims": True, "concatenate": False, "split_every": MERGED_PARTS}
    return da.reduction(parts, _same, step, axes, dtype=x.dtype, meta=meta, **options)


def _same(part: Any, axis: Any, keepdims: bool) -> Any:
    return part


def _step(merge: Any, parts: Any, axis: Any = None, keepdims: bool = True) -> Any:
    if isinstance(parts, np.ndarray):  # Dask tries each step on an empty array
        return parts
    return merge(list(flatten([parts])))


def _without_empty_blocks(x: Any, axes: Shape) -> Any:
    return x.rechunk({i: tuple(filter(None, x.chunks[i])) for i in axes if 0 in x.chunks[i]})


def _in_whole(local: Any, axes: Shape, extents: Shape, block_info: Any) -> Any:
    """Flat positions in a block become those in the array, in the narrowest signed type."""
    bounds = [block_info[0]["array-location"][i] for i in axes]
    dtype = np.min_scalar_type(-math.prod(extents) - 1).type
    local, indices, step = np.asarray(local, dtype), dtype(0), 1
    for extent, (start, stop) in zip(extents[:0:-1], bounds[:0:-1], strict=True):
        local, position = np.divmod(local, stop - start)
        indices, step = indices + (start + position) * step, step * extent
    return np.asarray(indices + (local + (bounds[0][0] if bounds else 0)) * step)


def _stacked(parts: list[Any]) -> Any:
    whole = backends.cpu().new_array((len(parts), *np.shape(parts[0])), parts[0].dtype)
    for i, part in enumerate(parts):
        whole[i] = part
    return whole


def search(
    run: Callable[..., Any], gather: Callable[..., Any], operator: str, x: Any, axis: Any,
    keepdims: Any, dtype: Any, ties: Any, return_values: Any, where: Any, fill: Any, out: Any,
    backend: Any,
) -> Any:  # fmt: skip
    x = arrays.as_lazy(operator, "x", x, out)
    axes = tuple(reduced_axes(operator, x.shape, axis))
    extents = arrays.known_extents(operator, x, axes)
    empty = arrays.sample(x, (0, *extents))
    options = keepdims, dtype, ties, return_values, None, fill, None, backend
    sample = run(operator, empty, tuple(range(1, empty.ndim)), *options)
    dtype = (sample[1] if return_values else sample).dtype

    def best(block: Any, where: Any, over: Any, kind: Any, blank: Any, values: bool = True) -> Any:
        return run(operator, block, over, True, kind, ties, values, where, blank, None, backend)

    x = _without_empty_blocks(x, axes)
    mask = None if where is None else _aligned(operator, where, x)
    indices_meta = np.empty((0,) * x.ndim, dtype)
    if all(x.numblocks[i] == 1 for i in axes) and not return_values:
        whole = partial(best, over=axes, kind=dtype, blank=fill, values=False)
        chunks = tuple((1,) if i in axes else c for i, c in enumerate(x.chunks))
        indices = x.map_blocks(whole, mask, chunks=chunks, meta=indices_meta)
        return indices if keepdims else indices.squeeze(axes)

    first = partial(_candidates, best, axes, extents)
    winners = _merged(x, axes, first, partial(_best_of, best, gather, len(axes) > 1), mask)
    indices = winners.map_blocks(partial(_settled, best, axis, dtype, fill), meta=indices_meta)
    values = winners.map_blocks(_field, "values", meta=winners._meta)
    results = [part if keepdims else part.squeeze(axes) for part in (values, indices)]
    return results if return_values else results[1]


def _aligned(operator: str, where: Any, x: Any) -> Any:
    """In the chunks of x, except along axes where it is broadcast."""
    mask = arrays.as_lazy(operator, "where", where)
    if not arguments.is_lazy(where):
        arrays.known_extents(
            operator, x, [-1 - i for i, n in enumerate(mask.shape[::-1][: x.ndim]) if n > 1]
        )
    mask_strides(operator, arrays.known_shape(x), arrays.known_shape(mask), mask.shape, mask.dtype)
    mask = mask[(None,) * (x.ndim - mask.ndim)]
    chunks = tuple((1,) if n == 1 else c for n, c in zip(mask.shape, x.chunks, strict=True))
    return mask if chunks == mask.chunks else mask.rechunk(chunks)


def _candidates(
    best: Any, axes: Shape, extents: Shape, block: Any, where: Any, block_info: Any = None
) -> Candidates:
    if type(block) is np.ndarray and all(block.shape[i] == 1 for i in axes):
        return Candidates(block, _in_whole(0, axes, extents, block_info), where)
    values, local = best(block, where, axes, np.min_scalar_type(-math.prod(extents) - 1), -1)
    return Candidates(values, np.where(local < 0, -1, _in_whole(local, axes, extents, block_info)))


def _allowed(part: Candidates) -> Any:
    if part.indices.ndim or part.indices < 0:
        return part.indices >= 0 if part.indices.min(initial=0) < 0 else None
    return part.allowed


def _best_of(best: Any, gather: Any, interleaved: bool, parts: list[Candidates]) -> Candidates:
    """Blocks are `interleaved` if several axes are searched, and the tie rule needs index order."""
    shape, masks = np.shape(parts[0].values), list(map(_allowed, parts))
    values, allowed = _stacked([part.values for part in parts]), None
    if any(mask is not None for mask in masks):
        allowed = _stacked([np.broadcast_to(mask is None or mask, shape) for mask in masks])
    each = np.broadcast_arrays(np.zeros((1,) * len(shape), bool), *[p.indices for p in parts])
    indices = _stacked(list(each[1:]))
    if interleaved:
        order = indices.argsort(0)
        values, indices = gather(values, order, 0), gather(indices, order, 0)
        allowed = None if allowed is None else gather(allowed, order, 0)
    values, which = best(values, allowed, 0, np.int8, -1)
    return Candidates(values[0], np.asarray(gather(indices, which, 0, default=-1)[0]))


def _settled(best: Any, axis: Any, dtype: DType, fill: Any, winners: Candidates) -> Any:
    """The operator on each winner alone gives 0, or applies the rule for a slice with none."""
    found, indices = winners.indices >= 0, winners.indices.astype(dtype)
    if found.all():
        return indices
    return np.where(found, indices, best(winners.values, found, axis, dtype, fill, False))


def _field(winners: Candidates, name: str) -> Any:
    return getattr(winners, name)


def top_k(run: Callable[..., Any], x: Any, k: Any, axis: Any, dtype: Any, out: Any) -> Any:
    x, axis = arrays.checked(TOP_K, x, out), arguments.axes(TOP_K, axis)
    _, searched, position = result_shape((1,) * x.ndim, 0, axis)
    axes, extents = tuple(searched), arrays.known_extents(TOP_K, x, searched)
    sample = run(arrays.sample(x, (0, math.prod(extents))), k, dtype=dtype)
    k = sample.values.shape[1]
    if not all(extents):
        x = x.rechunk(dict.fromkeys(axes, -1))
    first = partial(_top_of_block, run, k, axes, extents)
    winners = _merged(
        _without_empty_blocks(x, axes) if all(extents) else x, axes, first, partial(_top_of, run, k)
    )
    kept = [i for i in range(x.ndim) if i not in axes]
    order = (*kept[:position], x.ndim, *kept[position:])
    return [
        da.blockwise(
            partial(_placed, name, position, part.dtype),
            order,
            winners,
            tuple(range(x.ndim)),
            new_axes={x.ndim: k},
            meta=np.empty((0,) * len(order), part.dtype),
            align_arrays=False,
        )
        for name, part in sample._asdict().items()
    ]


def _top_of_block(
    run: Any, k: int, axes: Shape, extents: Shape, block: Any, block_info: Any = None
) -> Candidates:
    values, local = run(block, min(k, math.prod(block.shape[i] for i in axes)), axis=axes)
    return Candidates(values, _in_whole(local, axes, extents, block_info) if k else local)


def _top_of(run: Any, k: int, parts: list[Candidates]) -> Candidates:
    values, indices = (np.concatenate(field, -1) for field in list(zip(*parts, strict=True))[:2])
    order = indices.argsort(-1)  # for the tie rule
    values, which = run(np.take_along_axis(values, order, -1), min(k, order.shape[-1]))
    return Candidates(values, np.take_along_axis(indices, np.take_along_axis(order, which, -1), -1))


def _placed(name: str, position: int, dtype: DType, winners: Any) -> Any:
    (part,) = flatten([winners])
    return np.moveaxis(getattr(part, name), -1, position).astype(dtype, order="C")
