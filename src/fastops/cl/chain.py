"""The commands of one call, each ordered after the one before."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from fastops.cl.device import BOARD_BYTES, Stream
from fastops.errors import BackendError
from fastops.plan.base import DType, Shape, cached
from fastops.plan.window import c_strides, span, window_of


@dataclass(slots=True)
class Bytes:
    """Device memory that only kernels see. It costs less to make than an Array."""

    base_data: Any
    nbytes: int
    offset: int = 0


@cached
def _c_layout(shape: Shape, itemsize: int) -> tuple[int, Shape]:
    return math.prod(shape), c_strides(shape, itemsize)


@cached
def _bounds(shape: Shape, strides: Shape, itemsize: int) -> tuple[int, int]:
    return span(window_of(shape, strides, strides), itemsize)


class Chain:
    def __init__(self, stream: Stream) -> None:
        self.stream, self.queue = stream, stream.queue
        self.events: list[cl.Event] = []
        self._other_queues: list[cl.CommandQueue] = []

    def admit(self, array: Array) -> Array:
        """Order the call after a device array, and check what PyOpenCL's constructor does not."""
        if array.nbytes:
            low, high = _bounds(array.shape, array.strides, array.dtype.itemsize)
            if array.offset + low < 0 or array.offset + high > array.base_data.size:
                raise ValueError(
                    f"a device array of shape {array.shape}, strides {array.strides} and offset "
                    f"{array.offset} reaches outside its buffer of {array.base_data.size} bytes"
                )
        self.events += array.events
        if array.queue is not self.queue:
            self._admit_from_elsewhere(array)
        return array

    def _admit_from_elsewhere(self, array: Array) -> None:
        if array.nbytes and array.context not in (None, self.stream.device.context):
            raise BackendError(
                "the device arrays belong to different OpenCL contexts; "
                "move them to one queue with to_host and to_device"
            )
        if array.queue is not None and array.queue != self.queue:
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
        self, buffer: Any, shape: Shape, dtype: DType, strides: Shape, size: int, offset: int = 0
    ) -> Array:
        # PyOpenCL's checked constructor takes longer than a launch, and calling a class with
        # keywords takes half as long again as calling its method.
        array = object.__new__(Array)
        Array.__init__(
            array, None, shape, dtype, data=buffer, offset=offset, strides=strides,
            _fast=True, _size=size, _context=self.stream.device.context, _queue=self.queue,
        )  # fmt: skip
        return array

    def empty(self, shape: Shape, dtype: DType) -> Array:
        size, strides = _c_layout(shape, dtype.itemsize)
        return self.view(self.stream.allocate(size * dtype.itemsize), shape, dtype, strides, size)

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
