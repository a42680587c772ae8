"""Calls as a server makes them: with new shapes, and far apart on an idle or a busy host."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np

import fastops as fo

from . import workloads
from .common import BACKENDS, _Workloads, finished, placed
from .kinds import Call, random_array

LONGEST = 2048


def _sized_calls(backend: str) -> dict[str, Callable[[int], Call]]:
    """Each gives a call whose shape depends on a number below LONGEST."""
    ids = np.random.default_rng(0).integers(0, 1000, LONGEST)
    arrays = random_array((LONGEST, 32), "float32"), random_array((128, 128, 3), "uint8")
    ids, rows, image, keys = placed(backend, (ids, *arrays, np.arange(LONGEST)))
    table, logits = fo.HashTable(keys, rows), rows.reshape(-1)
    return {
        "lookup": lambda n: partial(table.lookup, ids[:n]),
        "argmax": lambda n: partial(fo.argmax, rows[:n], 1),
        "one_hot": lambda n: partial(fo.one_hot, ids[:n], 24),
        "take": lambda n: partial(fo.take, rows, ids[:n], 0),
        "crop to planes": lambda n: partial(
            fo.copy, image[: 64 + n % 64, : 64 + n // 64].transpose((2, 0, 1))
        ),
        "top_k of one row": lambda n: partial(fo.top_k, logits[: 8000 + n], 10),
    }


KINDS = [*_sized_calls("cpu")]


def seconds(call: Call) -> float:
    start = time.perf_counter()
    finished(call())
    return time.perf_counter() - start


def new_and_repeated(kind: str, backend: str) -> list[tuple[float, float]]:
    """For each of 1000 shapes, the seconds of its first call and of its fourth."""
    sized = _sized_calls(backend)[kind]
    calls = [sized(int(n)) for n in np.random.default_rng(1).permutation(range(16, LONGEST))[:1100]]
    for call in calls[1000:]:  # so that the kernels are loaded
        finished(call())
    firsts = list(map(seconds, calls[:1000]))
    return [(new, [seconds(call) for _ in range(3)][-1]) for new, call in zip(firsts, calls)]  # noqa: B905


@contextmanager
def busy_host() -> Iterator[None]:
    """A spinning process for every core."""
    with ExitStack() as stack:
        for _ in range(os.cpu_count() or 1):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            stack.callback(spinner.kill)
        yield


def spaced(nbytes: int, threads: int, calls: int = 20) -> list[float]:
    """The seconds of an argmax of rows, called every 0.1 s."""
    call = partial(fo.argmax, random_array((nbytes // 4096, 1024), "float32"), 1)
    former = fo.get_num_threads()
    fo.set_num_threads(threads)
    try:
        call()
        return [time.sleep(0.1) or seconds(call) for _ in range(calls)]  # type: ignore[func-returns-value]
    finally:
        fo.set_num_threads(former)


class NewShapes:
    params = (KINDS, BACKENDS)
    param_names = ("kind", "backend")
    timeout = 300
    unit = "seconds"

    def track_added_time(self, kind: str, backend: str) -> float:
        return statistics.median(new - old for new, old in new_and_repeated(kind, backend))


class SpacedCalls:
    params = ([256 << 10, 1 << 20, 8 << 20], ["idle", "busy"])
    param_names = ("bytes", "host")
    unit = "seconds"

    def track_median(self, nbytes: int, host: str) -> float:
        context: Any = busy_host if host == "busy" else ExitStack
        with context():
            return statistics.median(spaced(nbytes, fo.get_num_threads()))


class MediumCalls(_Workloads):
    works = workloads.MEDIUM
    backends = ("cpu",)
