"""A table's lookups of lazy keys."""

import contextlib
import hashlib
import mmap
import pickle
import uuid
from functools import partial
from typing import Any

import cloudpickle
import dask.array as da
import numpy as np
from dask.delayed import Delayed

from fastops.dask import arrays
from fastops.inputs.devices import on_device
from fastops.inputs.fills import exact, read_fill, with_none
from fastops.plan.arguments import is_lazy
from fastops.plan.base import BOOL, DType
from fastops.tables.values import check_default_shape

LOOKUP = "HashTable.lookup"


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
    lookups = arrays.checked(operator, lookups, out)
    meta = _on_host(operator, _found(arrays.sample(lookups), table, operator, answer, backend))
    shipped = _shipped(table) if shipped is None else shipped
    return lookups.map_blocks(_found, shipped, operator, answer, backend, meta=meta, dtype=answer)


def _rows(
    block: Any, table: Any, default: Any, dtype: Any, backend: Any, result: DType | None = None
) -> Any:
    rows = table._lookup(LOOKUP, block, default, dtype, None, backend).values
    if result is None or rows.dtype == result:
        return rows
    return exact(LOOKUP, "default", rows, result)  # strings that another block widens


def lookup(
    table: Any, lookups: Any, default: Any, wanted: Any, out: Any, backend: Any
) -> tuple[Any, Any]:
    lookups = arrays.checked(LOOKUP, lookups, out)
    nothing = arrays.sample(lookups, (0,))
    sample = _on_host(LOOKUP, _rows(nothing, table, None, wanted, backend))
    row, dtype, shipped = sample.shape[1:], sample.dtype, _shipped(table)
    axes, default_axes = tuple(range(lookups.ndim + len(row))), None
    if is_lazy(default):
        default = arrays.checked(LOOKUP, default, None)
        if dtype.kind in "SU" and default.dtype.kind == dtype.kind:
            dtype = max(dtype, default.dtype, key=lambda one: one.itemsize)
    elif default is not None:
        dtype = table._values.widened(LOOKUP, default) if wanted is None else dtype
        default = _host_default(default, lookups.shape + row, dtype)
    if default is not None:
        check_default_shape(LOOKUP, default.shape, lookups.shape, row)
        default_axes = axes[len(axes) - default.ndim :]
        chunks = (*lookups.chunks, *((n,) for n in row))[len(axes) - default.ndim :]
        default = default.rechunk(chunks) if is_lazy(default) else da.from_array(default, chunks)
    values = da.blockwise(
        partial(_rows, dtype=wanted, backend=backend, result=dtype),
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
