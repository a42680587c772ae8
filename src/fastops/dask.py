"""The operators on Dask arrays: each block runs the ordinary operator, and nothing is computed."""

import contextlib
import hashlib
import mmap
import pickle
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

import cloudpickle
import dask.array as da
import numpy as np
from dask.delayed import Delayed

from fastops.inputs.devices import on_device
from fastops.inputs.fills import exact, read_fill, with_none
from fastops.plan.argminmax import reduced_axes
from fastops.plan.arguments import is_lazy
from fastops.plan.base import BOOL, DType
from fastops.tables.values import check_default_shape

LOOKUP = "HashTable.lookup"


def _checked(operator: str, x: Any, out: Any) -> Any:
    if out is not None:
        raise TypeError(f"{operator}: out cannot be used with a Dask array, whose result is lazy")
    array = x if isinstance(x, da.Array) else getattr(x, "data", None)  # as xarray holds one
    if not isinstance(array, da.Array):
        method = "to_dataarray" if hasattr(type(x), "to_dataarray") else "to_dask_array"
        advice = f"use {method}()" if hasattr(type(x), method) else "make one of it first"
        raise TypeError(f"{operator}: {type(x).__name__} is not a Dask array; {advice}")
    return array


def _sample(x: Any, shape: Any = None) -> Any:
    """Stands in for a block, to check the arguments now and to learn the result's dtype."""
    return np.broadcast_to(np.zeros((), x.dtype), (0,) * max(x.ndim, 1) if shape is None else shape)


def search(
    run: Callable[..., Any], operator: str, x: Any, axis: Any, keepdims: Any, dtype: Any, ties: Any,
    return_values: Any, fill: Any, out: Any, backend: Any,
) -> Any:  # fmt: skip
    """Each block gives candidates (value, index), and a tree of the same operator merges them."""
    x = _checked(operator, x, out)
    axes = tuple(reduced_axes(operator, x.shape, axis))
    extents = tuple(x.shape[i] for i in axes)
    if np.isnan(extents).any():
        raise ValueError(
            f"{operator}: x has chunks of unknown size along the axis; call x.compute_chunk_sizes()"
        )
    empty = _sample(x, (0, *extents))
    index_dtype = run(
        operator,
        empty,
        tuple(range(1, empty.ndim)),
        keepdims,
        dtype,
        ties,
        return_values,
        fill,
        None,
        backend,
    )
    index_dtype = (index_dtype[1] if return_values else index_dtype).dtype

    def best(block: Any, over: Any, kind: Any, blank: Any, values: bool = True) -> Any:
        return run(operator, block, over, True, kind, ties, values, blank, None, backend)

    # Blocks that are empty along a reduced axis have no candidate.
    x = x.rechunk({i: tuple(filter(None, x.chunks[i])) for i in axes if 0 in x.chunks[i]})
    if all(x.numblocks[i] == 1 for i in axes) and not return_values:
        whole = partial(best, over=axes, kind=index_dtype, blank=fill, values=False)
        chunks = tuple((1,) if i in axes else c for i, c in enumerate(x.chunks))
        indices = x.map_blocks(whole, chunks=chunks, meta=np.empty((0,) * x.ndim, index_dtype))
        return indices if keepdims else indices.squeeze(axes)

    record = np.dtype([("value", x.dtype), ("index", np.int64)])
    chunks = tuple((1,) * len(c) if i in axes else c for i, c in enumerate(x.chunks))
    candidates = x.map_blocks(
        partial(_candidates, best, axes, extents, record),
        chunks=chunks,
        meta=np.empty((0,) * x.ndim, record),
    )
    merge = partial(_merge, best)
    winners = da.reduction(
        candidates, merge, merge, axis=axes, keepdims=True, dtype=record, meta=candidates._meta
    )
    indices = winners.map_blocks(
        partial(_settle, best, axes, index_dtype, fill), meta=np.empty((0,) * x.ndim, index_dtype)
    )
    results = [part if keepdims else part.squeeze(axes) for part in (winners["value"], indices)]
    return results if return_values else results[1]


def _candidates(
    best: Any, axes: Any, extents: Any, record: Any, block: Any, block_info: Any = None
) -> Any:
    values, local = best(block, axes, None, -1)
    corner = [block_info[0]["array-location"][i][0] for i in axes]
    inside = (
        np.unravel_index(np.maximum(local, 0), [block.shape[i] for i in axes])
        if len(axes) > 1
        else [local] * len(axes)
    )
    result = np.zeros(np.shape(local), record)
    result["value"] = values
    for extent, start, position in zip(extents, corner, inside, strict=True):
        result["index"] = result["index"] * extent + start + position
    return result


def _merge(best: Any, candidates: Any, axis: Any, keepdims: bool) -> Any:
    kept = [1 if i in axis else n for i, n in enumerate(candidates.shape)]
    if candidates.shape == tuple(kept) or not candidates.size:
        return candidates if candidates.size else np.empty(kept, candidates.dtype)
    rows = np.moveaxis(candidates, axis, range(len(axis))).reshape(-1, *kept)
    if len(axis) > 1:  # blocks then interleave, and the tie rule needs index order
        rows = np.take_along_axis(rows, rows["index"].argsort(0), 0)
    return np.take_along_axis(rows, best(rows["value"], 0, None, 0, False), 0)[0]


def _settle(best: Any, axes: Any, dtype: Any, fill: Any, winners: Any) -> Any:
    """The operator on each winner alone gives 0, or applies the rule for an all-NaN slice."""
    verdict = best(winners["value"], axes, dtype, fill, False)
    all_nan = best(winners["value"], axes, np.int8, 1, False)
    return np.where(all_nan, verdict, winners["index"].astype(dtype))


def one_hot(encode: Callable[..., Any], indices: Any, axis: Any, out: Any) -> Any:
    indices = _checked("one_hot", indices, out)
    sample = encode(_sample(indices, (0,) * indices.ndim))
    position = axis % sample.ndim
    chunks = (*indices.chunks[:position], (sample.shape[position],), *indices.chunks[position:])
    return indices.map_blocks(encode, new_axis=position, chunks=chunks, meta=sample)


def _token(table: Any) -> str:
    """Equal for equal contents, so that Dask shares the work, but not across a change of values."""
    memory = getattr(table._values, "memory", None)
    mapped = memory and isinstance(memory.owner, mmap.mmap) and memoryview(memory.owner).readonly
    digest = hashlib.sha256()
    with contextlib.suppress(pickle.PicklingError, TypeError):  # threads need no pickle
        # A read-only file may be huge, so it stands for itself.
        state = (type(table), table._attributes(), table._values.identity) if mapped else table
        digest.update(cloudpickle.dumps(state, 5, lambda buffer: digest.update(buffer.raw())))
        return digest.hexdigest()[:32]
    return uuid.uuid4().hex


def _shipped(table: Any) -> Any:
    """The table as one node of the graph, which a worker fetches once and keeps."""
    key = f"hashtable-{_token(table)}"
    return Delayed(key, {key: table})


def _on_host(operator: str, sample: Any) -> Any:
    if on_device(sample):
        raise TypeError(f"{operator}: with Dask lookups, the table must be on the host")
    return sample


def _found(block: Any, table: Any, operator: str, answer: DType, backend: Any) -> Any:
    """Not through the public method: a subclass's own has already seen the whole array."""
    return table._find(operator, block, answer, None, backend)


def find(
    table: Any,
    operator: str,
    lookups: Any,
    answer: DType,
    out: Any,
    backend: Any,
    shipped: Any = None,
) -> Any:
    lookups = _checked(operator, lookups, out)
    meta = _on_host(operator, _found(_sample(lookups), table, operator, answer, backend))
    shipped = _shipped(table) if shipped is None else shipped
    return lookups.map_blocks(_found, shipped, operator, answer, backend, meta=meta, dtype=answer)


def _rows(block: Any, table: Any, default: Any, backend: Any, result: DType | None = None) -> Any:
    rows = table._lookup(LOOKUP, block, default, None, backend).values
    if result is None or rows.dtype == result:
        return rows
    return exact(LOOKUP, "default", rows, result)  # strings that another block widens


def lookup(table: Any, lookups: Any, default: Any, out: Any, backend: Any) -> tuple[Any, Any]:
    lookups = _checked(LOOKUP, lookups, out)
    nothing = _sample(lookups, (0,))
    sample = _on_host(LOOKUP, _rows(nothing, table, None, backend))
    row, dtype, shipped = sample.shape[1:], sample.dtype, _shipped(table)
    axes, default_axes = tuple(range(lookups.ndim + len(row))), None
    if is_lazy(default):
        default = _checked(LOOKUP, default, None)
        if dtype.kind in "SU" and default.dtype.kind == dtype.kind:
            dtype = max(dtype, default.dtype, key=lambda one: one.itemsize)
    elif default is not None:
        dtype = table._values.widened(LOOKUP, default)
        default = _host_default(default, lookups.shape + row, dtype)
    if default is not None:
        check_default_shape(LOOKUP, default.shape, lookups.shape, row)
        default_axes = axes[len(axes) - default.ndim :]
        chunks = (*lookups.chunks, *((n,) for n in row))[len(axes) - default.ndim :]
        default = default.rechunk(chunks) if is_lazy(default) else da.from_array(default, chunks)
    values = da.blockwise(
        partial(_rows, backend=backend, result=dtype),
        axes,
        lookups,
        axes[: lookups.ndim],
        shipped,
        None,
        default,
        default_axes,
        new_axes=dict(zip(axes[lookups.ndim :], row, strict=True)),
        meta=np.empty((0,) * len(axes), dtype),
        align_arrays=False,
    )
    return values, find(table, "HashTable.contains", lookups, BOOL, None, backend, shipped)


def _host_default(default: Any, shape: Any, dtype: DType) -> Any:
    """One of the result's shape is left for the blocks, which check it where it is used."""
    fill = None if dtype.names else read_fill(LOOKUP, "default", default)
    if fill is None or (fill.shape != shape and not dtype.hasobject):
        return exact(LOOKUP, "default", default, dtype)
    return with_none(fill)
