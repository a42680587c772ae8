"""What each back end offers. Each is loaded on first use, so that importing fastops loads neither.

The imports are plain statements, which a freezer can follow.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, Protocol

from fastops.errors import BackendError
from fastops.plan.base import DType, Plan, Shape
from fastops.system import forks, loading

# PyOpenCL may not be installed, so its types cannot be named.
Array = Any  # NumPy's or PyOpenCL's
Queue = Any
Inputs = tuple[Array, ...]  # in the order of the plan's
Outs = list[Array | None] | None  # one for each of the plan's results, with None for a new array


class Pieces(Protocol):
    """Serves every length of a class of shapes."""

    @property
    def call(self) -> Callable[..., Any]: ...


class Cpu(Protocol):
    def run(
        self, plan: Plan, inputs: Inputs, outs: Outs = None, dtype: DType | None = None
    ) -> list[Array]: ...

    def shortcut_for(self, plan: Plan, scalars: bool) -> Callable[..., Any] | None: ...

    def with_pieces(
        self, known: Any, plan: Plan, step: int, resized: Callable[[int], Plan]
    ) -> Pieces | None: ...

    def new_array(self, shape: Shape, dtype: DType) -> Array: ...

    def cache_folders(self) -> list[str]: ...

    def cache_all(self) -> Iterator[tuple[int, int]]: ...


class OpenCl(Protocol):
    def run(
        self, plan: Plan, inputs: Inputs, outs: Outs, queue: Queue, resident: bool
    ) -> list[Array]: ...

    def run_shortened(
        self, plan: Plan, inputs: Inputs, queue: Queue, length: int
    ) -> list[Array]: ...

    def new_array(self, shape: Shape, dtype: DType, queue: Queue) -> Array: ...

    def to_device(self, x: Array, queue: Queue) -> Array: ...

    def to_host(self, array: Array, out: Array | None, queue: Queue) -> Array: ...

    def overlap(self, first: Array, second: Array) -> bool: ...

    def queue_or_default(self, queue: Queue | None) -> Queue: ...

    def has_accelerator(self) -> bool: ...

    def descriptions(self) -> Iterator[str]: ...


@cache
@loading.step
def cpu() -> Cpu:
    from fastops.cpu import engine

    return engine


def opencl() -> OpenCl:
    if forks.inherited_opencl():
        raise BackendError(
            "OpenCL cannot be used in a process that was forked after OpenCL started; start "
            "workers with the 'spawn' method, or keep their data on the host"
        )
    return _opencl()


@cache
@loading.step
def _opencl() -> OpenCl:
    try:
        from fastops.cl import engine
    except ImportError as error:
        raise BackendError(
            "PyOpenCL could not be imported; install fastops' `opencl` extra, or use backend='cpu'"
        ) from error
    return engine
