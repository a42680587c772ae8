"""The commands of one call, each ordered after the one before."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from fastops.cl.device import BOARD_BYTES, stream_of
from fastops.errors import BackendError
from fastops.plan.base import DType, Shape, cached
from fastops.plan.window import span, window_of


@dataclass(slots=True)
class Bytes:
    """Device memory that only kernels see. It costs less to make than an Array."""

    base_data: Any
    nbytes: int
    offset: int = 0


@cached
def _bounds(shape: Shape, strides: Shape, itemsize: int) -> tuple[int, int]:
    return span(window_of(shape, strides, strides), itemsize)


def _outside_its_buffer(array: Array) -> ValueError:
    """PyOpenCL's constructor does not check this."""
    return ValueError(
        f"a device array of shape {array.shape}, strides {array.strides} and offset "
        f"{array.offset} reaches outside its buffer of {array.base_data.size} bytes"
    )


@cached
def _array_fields(shape: Shape, dtype: DType) -> dict[str, Any]:
    """PyOpenCL's constructor takes longer than a launch, so it runs once for each layout."""
    return vars(Array(None, shape, dtype, data=()))


class Chain:
    """Commands may be added only while `lock` is held."""

    __slots__ = "events", "lock", "queue", "stream"

    def __init__(self, queue: cl.CommandQueue, arrays: Iterable[Any]) -> None:
        """Comes after the device arrays among these."""
        self.stream, self.queue = stream_of(queue), queue
        self.events: list[cl.Event] = []
        others = []
        for array in arrays:
            if isinstance(array, Array):
                if array.nbytes:
                    low, high = _bounds(array.shape, array.strides, array.dtype.itemsize)
                    if array.offset + low < 0 or array.offset + high > array.base_data.size:
                        raise _outside_its_buffer(array)
                self.events += array.events
                if array.queue is not queue:
                    others.append(array)
        self.lock = self._joining(others) if others else self.stream.lock

    @contextlib.contextmanager
    def _joining(self, arrays: list[Array]) -> Iterator[None]:
        """Also holds the queues of these arrays."""
        context = self.stream.device.context
        if any(x.nbytes and x.context not in (None, context) for x in arrays):
            raise BackendError(
                "the device arrays belong to different OpenCL contexts; "
                "move them to one queue with to_host and to_device"
            )
        others = {x.queue for x in arrays if x.context == context} - {None, self.queue}
        # Locks that are always taken in one order cannot deadlock.
        streams = sorted([self.stream, *map(stream_of, others)], key=id)
        with contextlib.ExitStack() as held:
            for stream in streams:
                held.enter_context(stream.lock)
            for queue in others:
                queue.flush()  # its events must be on their way
            yield
            self.queue.flush()
            for queue in others:  # it could otherwise change or recycle an array that is still read
                cl.enqueue_barrier(queue, wait_for=self.events)

    def empty(self, shape: Shape, dtype: DType) -> Array:
        array = object.__new__(Array)
        array.__dict__ = _array_fields(shape, dtype).copy()
        array.context, array.queue, array.dtype = self.stream.device.context, self.queue, dtype
        array.base_data, array.events = self.stream.allocate(array.nbytes), []
        return array

    def scratch(self, nbytes: int) -> Bytes:
        return Bytes(self.stream.allocate(nbytes), nbytes)

    def board(self) -> Bytes:
        """Zeros, for a kernel that leaves them as it found them."""
        if self.stream.in_order:
            return Bytes(self.stream.board, BOARD_BYTES)
        return self.zero(self.scratch(BOARD_BYTES))

    def zero(self, memory: Bytes) -> Bytes:
        pattern = np.zeros(math.gcd(memory.nbytes, 16), np.uint8)
        filled = cl.enqueue_fill_buffer(
            self.queue, memory.base_data, pattern, 0, memory.nbytes, self.events
        )
        self.events = [filled]
        return memory
