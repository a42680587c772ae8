"""Reads lazy arguments."""

from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np

from fastops.inputs.roles import as_moved
from fastops.plan.arguments import is_lazy


def checked(operator: str, x: Any, out: Any) -> Any:
    if out is not None:
        raise TypeError(f"{operator}: out cannot be used with a Dask array, whose result is lazy")
    array = x if isinstance(x, da.Array) else getattr(x, "data", None)  # as xarray holds one
    if not isinstance(array, da.Array):
        method = "to_dataarray" if hasattr(type(x), "to_dataarray") else "to_dask_array"
        advice = f"use {method}()" if hasattr(type(x), method) else "make one of it first"
        raise TypeError(f"{operator}: {type(x).__name__} is not a Dask array; {advice}")
    return array


def as_lazy(operator: str, name: str, x: Any, out: Any = None) -> Any:
    """For an argument beside a lazy one. A host array becomes one chunk."""
    if not is_lazy(x):
        x = x if isinstance(x, np.ma.MaskedArray) else as_moved(operator, name, x)
        if not isinstance(x, np.ndarray):
            raise TypeError(f"{operator}: beside a Dask array, {name} must be on the host")
        x = da.from_array(x, -1)
    return checked(operator, x, out)


def sample(x: Any, shape: Any = None) -> Any:
    """Stands in for a block, to check the arguments now and to learn the result's dtype."""
    return np.broadcast_to(np.zeros((), x.dtype), (0,) * max(x.ndim, 1) if shape is None else shape)


def known_shape(x: Any) -> tuple[int, ...]:
    """With -1 for a length that is unknown."""
    return tuple(-1 if np.isnan(n) else n for n in x.shape)


def known_extents(operator: str, x: Any, axes: Sequence[int]) -> tuple[int, ...]:
    extents = tuple(x.shape[i] for i in axes)
    if np.isnan(extents).any():
        raise ValueError(
            f"{operator}: x has chunks of unknown size along the axis; call x.compute_chunk_sizes()"
        )
    return extents
