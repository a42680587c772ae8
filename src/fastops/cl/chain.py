"""The commands of one call, each ordered after the one before."""

import math
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from fastops.cl.device import Stream
from fastops.plan.base import DType, Shape, cached
from fastops.plan.window import c_strides


class Bytes(NamedTuple):
    """Device memory that only kernels see. It costs less to make than an Array."""

    base_data: Any
    nbytes: int
    offset: int = 0


@cached
def _c_layout(shape: Shape, itemsize: int) -> tuple[int, Shape]:
    return math.prod(shape) * itemsize, c_strides(shape, itemsize)


class Chain:
    def __init__(self, stream: Stream) -> None:
        self.stream, self.queue = stream, stream.queue
        self.events: list[cl.Event] = []
        self._other_queues: list[cl.CommandQueue] = []

    def after(self, array: Array) -> None:
        """Wait for whatever the array's content depends on."""
        self.events += array.events
        if array.queue is not self.queue and array.queue is not None and array.queue != self.queue:
            array.queue.flush()  # an event from another queue must be on its way
            self._other_queues.append(array.queue)

    def close(self, results: list[Array]) -> None:
        for result in results:
            # The last event follows all earlier ones. `add_event` would block now and then.
            result.events[:] = self.events
        for queue in self._other_queues:
            # That queue could otherwise change or recycle an array that this call still reads.
            self.queue.flush()
            cl.enqueue_barrier(queue, wait_for=self.events)

    def view(
        self, buffer: Any, shape: Shape, dtype: DType, strides: Shape, offset: int = 0
    ) -> Array:
        # PyOpenCL's checked constructor takes longer than a launch.
        context, size = self.stream.device.context, math.prod(shape)
        return Array(
            None, shape, dtype, data=buffer, offset=offset, strides=strides,
            _fast=True, _size=size, _context=context, _queue=self.queue,
        )  # fmt: skip

    def empty(self, shape: Shape, dtype: DType) -> Array:
        nbytes, strides = _c_layout(shape, dtype.itemsize)
        return self.view(self.stream.allocate(nbytes), shape, dtype, strides)

    def scratch(self, nbytes: int) -> Bytes:
        return Bytes(self.stream.allocate(nbytes), nbytes)

    def zero(self, memory: Bytes) -> Bytes:
        pattern = np.zeros(math.gcd(memory.nbytes, 16), np.uint8)
        filled = cl.enqueue_fill_buffer(
            self.queue, memory.base_data, pattern, 0, memory.nbytes, self.events
        )
        self.events = [filled]
        return memory
