"""How many threads a call may use."""

import contextlib
import math
import os
from collections.abc import Callable
from functools import cache
from itertools import accumulate

from fastops.system import forks

ROOT = "/"

_chosen: int | None = None
# Called when the limit changes, by caches of work that was divided for the old one.
on_change: list[Callable[[], None]] = []


def set_limit(count: int | None) -> None:
    global _chosen
    former, _chosen = _chosen, count
    if count != former:
        _forget()


def limit() -> int:
    return _chosen or _default()


@cache
def _default() -> int:
    return min([_affinity(), *cpu_quotas(ROOT), *_environment_limits()])


def _forget() -> None:
    _default.cache_clear()
    for forget in on_change:
        forget()


# A worker may be given other cores than its parent's before its first call.
forks.on_fork(after_in_child=_forget)


def _affinity() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _environment_limits() -> list[int]:
    # OMP_NUM_THREADS may list one count for each level of nesting.
    counts = [os.environ.get(f"{x}_NUM_THREADS", "").split(",")[0] for x in ("NUMBA", "OMP")]
    return [int(count) for count in counts if count.strip().isdecimal() and int(count)]


def cpu_quotas(root: str) -> list[int]:
    """The CPU quotas of this process's control groups (v1 or v2) and their ancestors."""
    groups = [""]
    with contextlib.suppress(OSError):
        for line in _read(f"{root}/proc/self/cgroup").splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                groups += accumulate(path.split("/"), os.path.join)
    quotas, mount = [], f"{root}/sys/fs/cgroup"
    for group in groups:
        version_1 = [f"{mount}/cpu/{group}/cpu.cfs_{x}_us" for x in ("quota", "period")]
        for files in ([f"{mount}/{group}/cpu.max"], version_1):
            with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
                quota, period = map(int, " ".join(map(_read, files)).split())
                quotas.append(math.ceil(quota / period))
    return [quota for quota in quotas if quota > 0]


def _read(path: str) -> str:
    """Importing pathlib would add a sixth to the time that importing fastops takes."""
    with open(path) as file:
        return file.read()
