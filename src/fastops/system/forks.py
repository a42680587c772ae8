"""What a forked child has inherited, and so must not use."""

import concurrent.futures.thread  # noqa: F401  (see the last comment)
import contextlib
import logging  # noqa: F401
import os
import re
import sys
import threading
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

OPENCL_DRIVER = r"(?i)/lib(pocl|oclgrind|amdocl|intelocl|igdrcl|mali|[\w-]+opencl)[^/\n]*\.so"

# Held during each `loading.step`, and across a fork, so that no child inherits
# a half-done import or a compiler lock whose owner is gone.
LOADING = threading.RLock()

_locks: WeakSet[Any] = WeakSet()
_registering = threading.RLock()
_held: list[Any] = []
_opencl_inherited = False


def on_fork(**hooks: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):  # Windows has no forks
        os.register_at_fork(**hooks)


def _has_loaded(library: str) -> bool:
    with contextlib.suppress(OSError), open("/proc/self/maps", errors="replace") as maps:
        return bool(re.search(library, maps.read()))
    return False


def inherited_opencl() -> bool:
    """Whether a parent had started OpenCL. Even listing devices starts a driver's threads."""
    return _opencl_inherited


def lock() -> Any:
    """One that a fork waits for, so that no child finds what it guards half changed."""
    new = threading.RLock()
    with _registering:
        _locks.add(new)
    return new


def _before() -> None:
    """A holder of one of `_locks` may load, so those come first."""
    _registering.acquire()
    _held.extend([*_locks, LOADING])
    for each in _held:
        each.acquire()


def _after() -> None:
    while _held:
        _held.pop().release()
    _registering.release()


def _in_child() -> None:
    global _opencl_inherited
    _after()
    if "pyopencl" in sys.modules:
        _opencl_inherited |= "fastops.cl.engine" in sys.modules or _has_loaded(OPENCL_DRIVER)


# Two modules that loading uses have fork hooks, which must be registered before these. Hooks run
# in reverse order before a fork, so logging's would hold a lock that loading needs. The executor's,
# if registered while a fork waits here, would release a lock that it never took.
on_fork(before=_before, after_in_parent=_after, after_in_child=_in_child)
