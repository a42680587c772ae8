"""Races workloads on the CPU."""

from collections.abc import Callable
from typing import Any

import numpy as np

import fastops as fo
from asv_benchmarks import kinds
from comparison import peers, timing, wall


def parts(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple) else (result,)


def _wall(work: Any, data: tuple[Any, ...], expected: tuple[Any, ...]) -> Callable[[], Any]:
    if isinstance(work, kinds.Take):
        return wall.gathering(0, *data, work.count)
    if isinstance(work, kinds.Lookup):
        lookups, keys, values = data
        rows = fo.HashTable(keys).find(lookups).ravel()
        look_up = wall.gathering(len(keys), values, rows, len(rows))
        build = wall.gathering(len(keys), values, np.full(len(keys), -1), 0)
        return (lambda: (build(), look_up())) if work.builds else look_up
    source = work.view(data[0]) if isinstance(work, kinds.Slice) else data[0]
    return wall.streaming(source, sum(part.nbytes for part in expected))


def race(work: Any, rounds: int, chosen: dict[str, tuple[str, str]]) -> dict[str, float]:
    data = work.data()
    expected = parts(work.numpy(*data))
    contenders = {"fastops": work.fastops(*data), **peers.calls(chosen, work, data)}
    for name, call in contenders.items():
        for actual, wanted in zip(parts(call()), expected, strict=True):
            assert np.array_equal(actual, wanted), f"{name} is wrong on {work}"
    contenders["wall"] = _wall(work, data, expected)
    contenders["wall"]()
    return timing.race(contenders, rounds)
