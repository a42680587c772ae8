"""Turns `scale` and `offset` into the operand that converting kernels read."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from fastops.inputs.fills import cache_key, exact, read_fill
from fastops.plan.arguments import show
from fastops.plan.base import DType, Shape, remember
from fastops.plan.conversion import MAX_LANES, MAX_TABLED, Channels

# With these, a step gives back its operand, a negative zero too.
IDENTITIES = {"scale": 1.0, "offset": -0.0}

_recent: dict[object, tuple[Any, Channels]] = {}


def read_factors(
    operator: str, shape: Shape, dtype: DType, scale: Any, offset: Any
) -> tuple[Any, Channels]:
    """Recent ones are kept, since reading them takes as long as converting a small image."""
    key = shape, dtype, _key(scale), _key(offset)
    found = _recent.get(key)
    if found is None:
        found = by_position(shape, *along_axis(operator, shape, dtype, scale, offset))
        if None not in key[2:]:
            remember(_recent, key, found)
    return found


def _key(given: Any) -> object:
    if type(given) is not np.ndarray:
        return () if given is None else cache_key(given)
    plain = given.dtype.kind == "f" and given.size <= MAX_LANES
    return (given.shape, given.dtype, given.tobytes()) if plain else None


def _numbers(operator: str, name: str, given: Any, dtype: DType) -> Any:
    column = read_fill(operator, name, given)
    if column.nulls is None:
        with suppress(ValueError):
            return exact(operator, name, column, dtype)
    raise ValueError(f"{operator}: {name}={show(given)} must be real numbers that {dtype} holds")


def along_axis(
    operator: str, shape: Shape, dtype: DType, scale: Any, offset: Any
) -> tuple[Any, int | None]:
    """A row of scales and one of offsets, and the axis of `shape` along which they vary."""
    rows = []
    axes: set[int] = set()
    for (name, identity), given in zip(IDENTITIES.items(), (scale, offset), strict=True):
        if type(given) is np.ndarray and given.dtype == dtype:
            row = given
        else:
            row = _numbers(operator, name, identity if given is None else given, dtype)
        varying = {i: n for i, n in enumerate(row.shape, len(shape) - row.ndim) if n != 1}
        if row.ndim > len(shape) or any(shape[i] != n for i, n in varying.items()):
            raise ValueError(
                f"{operator}: {name} has shape {row.shape}; it must broadcast to {shape}"
            )
        rows.append(row.ravel())
        axes |= varying.keys()
    if len(axes) > 1:
        raise ValueError(
            f"{operator}: scale and offset vary along the axes {sorted(axes)}; only one is allowed"
        )
    axis = axes.pop() if axes else None
    factors = np.empty((2, 1 if axis is None else shape[axis]), dtype)
    factors[0], factors[1] = rows
    return factors, axis


def by_position(shape: Shape, factors: Any, axis: int | None) -> tuple[Any, Channels]:
    if axis is None or 0 in shape:
        return factors, Channels()
    count, repeat = shape[axis], math.prod(shape[axis + 1 :])
    period = count * repeat
    if repeat > 1 and (period > MAX_TABLED or repeat >= 4 * MAX_LANES):
        return factors, Channels(count, repeat, period)
    channels = Channels(period * -(-MAX_LANES // period), 1, period)
    return factors.take(np.arange(channels.pitch) // repeat % count, 1), channels
