"""Ordering keys (see `fastops.plan.ordering`) and the rule that picks between candidates."""

from functools import cache
from typing import Any

from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import load
from fastops.cpu.kernels.simd import Vec, below, select, splat, vector
from fastops.plan.ordering import Ordering


@cache
def key_loader(width: int, floating: bool) -> Any:
    """`keys_at(address, ordering)` reads one vector of elements as keys."""
    kind = vector(width)

    @helper
    def integer_keys(address: int, order: Ordering) -> Vec:
        return load(kind, address) ^ order.flip

    @helper
    def float_keys(address: int, order: Ordering) -> Vec:
        value = load(kind, address)
        magnitude = value & order.magnitude
        key = select(value < 0, splat(kind, 0) - magnitude, magnitude) ^ order.flip
        return select(below(order.infinity, magnitude), order.nan_key, key)

    return float_keys if floating else integer_keys


@helper
def wins(key: Vec, index: Vec, best_key: Vec, best_index: Vec, tie: int) -> Vec:
    """For scalars or vectors."""
    return (key > best_key) | ((key == best_key) & ((index ^ tie) < (best_index ^ tie)))
