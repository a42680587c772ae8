"""Races workloads on the CPU."""

from collections.abc import Callable
from typing import Any

import numpy as np

import fastops as fo
from asv_benchmarks import around, kinds
from comparison import peers, timing, wall


def parts(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple) else (result,)


def judged(work: Any, result: Any) -> tuple[Any, ...]:
    """The parts on which contenders must agree. Libraries order top_k's ties as they like."""
    return parts(result)[: 1 if isinstance(work, kinds.TopK) else None]


def tolerance(work: Any) -> float:
    """Sums differ in their order, and peers fuse a multiplication with an addition."""
    return {"pooled": 1e-4, "convert": 2e-3}.get(work.family, 0)


def _wall(work: Any, data: tuple[Any, ...], expected: tuple[Any, ...]) -> Callable[[], Any]:
    if isinstance(work, kinds.Take):
        return wall.gathering(0, *data, work.count)
    if isinstance(work, kinds.Pooled | kinds.Text):
        lookups, keys, values = data
        rows = fo.HashTable(keys).find(lookups).ravel()
        reads = wall.gathering(len(keys), values, rows, 0)
        streams = wall.streaming(lookups.view(np.uint8), expected[0].nbytes)
        return lambda: (streams(), reads())
    if isinstance(work, kinds.Lookup):
        lookups, keys, values = data
        rows = fo.HashTable(keys).find(lookups).ravel()
        look_up = wall.gathering(len(keys), values, rows, len(rows))
        build = wall.gathering(len(keys), values, np.full(len(keys), -1), 0)
        return (lambda: (build(), look_up())) if work.builds else look_up
    if isinstance(work, around.Along):
        picks = wall.streaming(data[1], 0)
        moves = wall.streaming(
            data[0].reshape(-1)[: wall.picked_bytes(work) // data[0].itemsize], expected[0].nbytes
        )
        return lambda: (picks(), moves())
    if len(data) > 1:
        return wall.streaming(
            np.concatenate([x.view(np.uint8).ravel() for x in data]), expected[0].nbytes
        )
    source = work.view(data[0]) if isinstance(work, kinds.Slice) else data[0]
    return wall.streaming(source, sum(part.nbytes for part in expected))


def race(work: Any, rounds: int, chosen: dict[str, tuple[str, str]]) -> dict[str, float]:
    data = work.data()
    expected = parts(work.numpy(*data))
    contenders = {"fastops": work.fastops(*data), **peers.calls(chosen, work, data)}
    for name, call in contenders.items():
        for actual, wanted in zip(judged(work, call()), judged(work, expected), strict=True):
            close = tolerance(work) and np.allclose(actual, wanted, 0, tolerance(work))
            assert close or np.array_equal(actual, wanted), f"{name} is wrong on {work}"
    contenders["wall"] = _wall(work, data, expected)
    contenders["wall"]()
    return timing.race(contenders, rounds)
