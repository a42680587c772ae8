"""Runs each operator on a realistic input, verifies it against NumPy and prints both times."""

import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import fastops as fo
from fastops.dispatch.transfers import on_host
from fastops.inputs.devices import on_device


class Check(NamedTuple):
    name: str
    inputs: tuple[Any, ...]
    fastops: Callable[..., Any]
    numpy: Callable[..., Any]
    backends: tuple[str, ...] = ("cpu", "opencl")


def _numpy_lookup(lookups: Any, keys: Any, values: Any) -> tuple[Any, Any]:
    order = keys.argsort()
    rows = order[np.searchsorted(keys[order], lookups).clip(max=len(keys) - 1)]
    hits = keys[rows] == lookups
    return np.where(hits[..., None], values[rows], 0), hits


def checks() -> Iterator[Check]:
    rng = np.random.default_rng(0)
    scores = rng.random((21, 512, 512), np.float32)
    for name in "argmax", "argmin", "nanargmax", "nanargmin":
        ours, numpy = (partial(getattr(module, name), axis=0) for module in (fo, np))
        yield Check(f"{name} over 21 channels", (scores,), ours, numpy)

    frame = rng.integers(0, 256, (1080, 1920, 3), np.uint8)
    halve = partial(fo.strided_slice, begin=[0, 0], end=[1080, 1920], strides=[2, 2])
    yield Check("strided_slice of a 1080p frame", (frame,), halve, lambda x: x[::2, ::2].copy())
    yield Check(
        "copy to channel-first",
        (frame,),
        lambda x, backend: fo.copy(x.transpose((2, 0, 1)), backend=backend),
        lambda x: x.transpose(2, 0, 1).copy(),
    )

    yield Check(
        "copy to scaled float32",
        (frame,),
        partial(fo.copy, scale=1 / 255),
        lambda x: x * np.float32(1 / 255),
    )
    yield Check(
        "bincount of a frame",
        (frame,),
        partial(fo.bincount, depth=256),
        lambda x: np.bincount(x.ravel()),
    )
    yield Check(
        "argmax with a mask",
        (scores, scores < 0.9),
        lambda x, where, backend: fo.argmax(x, 0, where=where, backend=backend),
        lambda x, where: np.where(where, x, -1).argmax(0),
    )
    best = scores.argmax(0, keepdims=True)
    ours, numpy = (partial(module.take_along_axis, axis=0) for module in (fo, np))
    yield Check("take_along_axis of 21 channels", (scores, best), ours, numpy)

    labels, lines = rng.integers(0, 21, (512, 512)), np.eye(21, dtype=np.float32)
    yield Check(
        "one_hot of a label image", (labels,), partial(fo.one_hot, depth=21), lambda i: lines[i]
    )

    values, ids = rng.random((200_000, 16), np.float32), rng.integers(0, 200_000, 200_000)
    yield Check(
        "take of embeddings", (values, ids), partial(fo.take, axis=0), partial(np.take, axis=0)
    )
    keys = rng.choice(2**62, len(values), replace=False)
    lookups = keys[ids] + (ids % 10 == 0)
    yield Check("hashtable_lookup", (lookups, keys, values), fo.hashtable_lookup, _numpy_lookup)
    yield Check(
        "lookup_pooled, with its build",
        (lookups.reshape(-1, 20), keys, np.round(16 * values)),  # whole numbers add exactly
        lambda bags, *table, backend: fo.HashTable(*table).lookup_pooled(
            bags, mode="sum", backend=backend
        ),
        lambda *inputs: _numpy_lookup(*inputs)[0].sum(1),
    )
    words = lookups[:50_000].astype(str), keys[:50_000].astype(str), values[:50_000]
    yield Check("hashtable_lookup of strings", words, fo.hashtable_lookup, _numpy_lookup, ("cpu",))

    logits = rng.random((16, 128_256), np.float32)
    yield Check(
        "top_k of logits",
        (logits,),
        partial(fo.top_k, k=50),
        lambda x: -np.sort(np.partition(-x, 50)[:, :50]),
    )


def _parts(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _milliseconds(call: Callable[[], Any]) -> float:
    def finished() -> None:
        result = _parts(call())[0]
        if on_device(result):
            result.finish()

    return 1e3 * min(timeit.repeat(finished, number=1, repeat=3))


def _placements() -> dict[str, Callable[[Any], Any]]:
    """How data gets to each usable back end."""
    try:
        print(f"OpenCL runs on {fo.to_device(0).queue.device.name}, with its data there.")  # type: ignore[union-attr]
    except fo.BackendError as error:
        print(f"OpenCL is left out: {error}.")
        return {"cpu": np.asarray}
    return {"cpu": np.asarray, "opencl": fo.to_device}


def main() -> int:
    placements = _placements()
    print("A first run compiles each kernel, which takes a few seconds.")
    print(f"{'':34}{'back end':10}{'fastops':>10}{'NumPy':>12}")
    failures = 0
    for check in checks():
        expected = _parts(check.numpy(*check.inputs))
        numpy_time = _milliseconds(partial(check.numpy, *check.inputs))
        for backend in filter(placements.__contains__, check.backends):
            place = placements[backend]
            call = partial(check.fastops, *map(place, check.inputs), backend=backend)
            right = all(map(np.array_equal, map(on_host, _parts(call())), expected))
            failures += not right
            times = f"{_milliseconds(call):7.2f} ms{numpy_time:9.2f} ms"
            print(f"{check.name:34}{backend:10}{times}  {'ok' if right else 'WRONG'}", flush=True)
    print(f"{failures} results differ from NumPy's." if failures else "All results match NumPy's.")
    return int(failures > 0)
