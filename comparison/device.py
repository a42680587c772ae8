"""Races workloads on a CUDA GPU, with data and results on the device."""

import os
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import torch

import fastops as fo
from asv_benchmarks import around, kinds
from comparison import peers, wall
from comparison.host import judged, parts, tolerance

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
torch.set_default_device("cuda")
QUEUE = fo.to_device(0).queue
BURST_SECONDS = 0.01


def _wait(result: Any) -> None:
    first = parts(result)[0]
    if hasattr(first, "block_until_ready"):
        first.block_until_ready()
    QUEUE.finish()
    torch.cuda.synchronize()


def _seconds(call: Callable[[], Any], calls: int) -> float:
    """Calls are queued back to back, as in a pipeline, and waited for once."""
    start = time.perf_counter()
    for _ in range(calls - 1):
        call()
    _wait(call())
    return (time.perf_counter() - start) / calls


def race_calls(contenders: dict[str, Callable[[], Any]], rounds: int) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            calls = min(int(BURST_SECONDS / _seconds(call, 1)) + 1, 50)
            times[name].append(_seconds(call, calls))
    return {name: median(samples) for name, samples in times.items()}


def copy_wall(traffic: int) -> Callable[[], Any]:
    """A device copy that reads and writes this many bytes in all."""
    source = torch.empty(traffic // 8 + 1)
    return source.clone


def as_tensor(result: Any) -> torch.Tensor:
    return (
        torch.as_tensor(fo.to_host(result))
        if hasattr(result, "base_data")
        else torch.from_dlpack(result)
    )


def _traffic(work: Any, data: tuple[Any, ...], results: tuple[Any, ...]) -> int:
    written = sum(result.nbytes for result in results)
    if isinstance(work, kinds.Take):
        return int(2 * written + data[1].nbytes)
    if isinstance(work, kinds.Lookup):
        lookups, keys, _ = data
        sectors = 32 * (lookups.size + work.builds * keys.size)  # a random read moves no less
        return int(
            written
            + work.hit_rate * results[0].nbytes
            + lookups.nbytes
            + sectors
            + work.builds * keys.nbytes
        )
    if isinstance(work, around.Along):
        return int(written + data[1].nbytes + wall.picked_bytes(work))
    if len(data) > 1:
        return int(written + sum(x.nbytes for x in data))
    source = work.view(data[0]) if isinstance(work, kinds.Slice) else data[0]
    return int(written + wall.touched_lines(source).nbytes)


def race(work: Any, rounds: int, chosen: dict[str, tuple[str, str]]) -> dict[str, float]:
    data = work.data()
    ours = work.fastops(*map(fo.to_device, data))
    results = parts(ours())
    contenders = {"fastops": ours, **peers.calls(chosen, work, data)}
    expected = [as_tensor(result) for result in judged(work, results)]
    for name in list(contenders)[1:]:
        for theirs, wanted in zip(judged(work, contenders[name]()), expected, strict=True):
            actual, allowed = as_tensor(theirs), tolerance(work)
            same = (
                (actual.float() - wanted.float()).abs() <= allowed if allowed else actual == wanted
            )
            assert bool(same.all()), f"{name} and fastops differ on {work}"
    contenders["wall"] = copy_wall(_traffic(work, data, results))
    return race_calls(contenders, rounds)
