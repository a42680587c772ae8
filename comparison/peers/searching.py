"""Lookups for array libraries that have no hash table: a binary search in sorted keys."""

from collections.abc import Callable
from typing import Any

from asv_benchmarks.kinds import Lookup


def lookup(
    xp: Any, work: Lookup, lookups: Any, keys: Any, values: Any
) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """A function and its arguments. The keys are sorted beforehand unless the build counts."""
    values = xp.concatenate([values, xp.zeros_like(values[:1])])

    def search(lookups: Any, keys: Any, values: Any) -> Any:
        order = xp.argsort(keys) if work.builds else None
        ordered = keys[order] if work.builds else keys
        places = xp.searchsorted(ordered, lookups).clip(0, len(keys) - 1)
        hits = ordered[places] == lookups
        return values[xp.where(hits, order[places] if work.builds else places, len(keys))], hits

    if not work.builds:
        order = xp.argsort(keys)
        keys, values = keys[order], xp.concatenate([values[order], values[-1:]])
    return search, (lookups, keys, values)
