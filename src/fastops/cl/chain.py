"""The commands of one call, each ordered after the one before."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from fastops.cl.device import stream_of
from fastops.errors import BackendError
from fastops.plan.base import DType, Shape, cached
from fastops.plan.window import span, window_of

HIDDEN_FROM_HOST = cl.mem_flags.HOST_NO_ACCESS | cl.mem_flags.HOST_WRITE_ONLY


@dataclass(slots=True)
class Bytes:
    """Device memory that only kernels see. It costs less to make than an Array."""

    base_data: Any
    nbytes: int
    offset: int = 0
    on_host: Any = None  # the bytes that it was copied from


def is_svm(array: Any) -> bool:
    """Kernels take shared virtual memory, but the commands that copy buffers do not."""
    return isinstance(array.base_data, cl.SVMPointer)


def is_readable(array: Any) -> bool:
    """Whether a command can copy it straight to the host."""
    return not (is_svm(array) or array.base_data.flags & HIDDEN_FROM_HOST)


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
    __slots__ = "events", "has_svm", "other_queues", "queue", "stream"

    def __init__(self, queue: cl.CommandQueue, arrays: Iterable[Any]) -> None:
        """Comes after the device arrays among these."""
        self.stream, self.queue = stream_of(queue), queue
        self.events: list[cl.Event] = []
        self.other_queues: list[cl.CommandQueue] = []
        self.has_svm = False
        for array in arrays:
            if isinstance(array, Array):
                if array.nbytes:
                    low, high = _bounds(array.shape, array.strides, array.dtype.itemsize)
                    if array.offset + low < 0 or array.offset + high > array.base_data.size:
                        raise _outside_its_buffer(array)
                self.events += array.events
                self.has_svm |= is_svm(array)
                if array.queue is not queue:
                    self._admit_from_elsewhere(array)

    def _admit_from_elsewhere(self, array: Array) -> None:
        if array.context in (None, self.stream.device.context):
            if array.queue not in (None, self.queue, *self.other_queues):
                self.other_queues.append(array.queue)
        elif array.nbytes:
            raise BackendError(
                "the device arrays belong to different OpenCL contexts; "
                "move them to one queue with to_host and to_device"
            )

    def empty(self, shape: Shape, dtype: DType) -> Array:
        array = object.__new__(Array)
        array.__dict__ = _array_fields(shape, dtype).copy()
        array.context, array.queue, array.dtype = self.stream.device.context, self.queue, dtype
        array.base_data, array.events = self.stream.allocate(array.nbytes), []
        return array

    def scratch(self, nbytes: int) -> Bytes:
        return Bytes(self.stream.allocate(nbytes), nbytes)

    def board(self, nbytes: int) -> Bytes:
        """At least this many zeros, for a kernel that leaves them as it found them."""
        if self.stream.in_order:
            return Bytes(self.stream.board(nbytes), nbytes)
        return self.zero(self.scratch(nbytes))

    def copy(self, source: Any, offset: int, target: Any, nbytes: int) -> None:
        copied = cl.enqueue_copy(
            self.queue,
            target.base_data,
            source.base_data,
            byte_count=nbytes,
            src_offset=source.offset + offset,
            dst_offset=target.offset,
            wait_for=self.events,
        )
        self.events = [copied]

    def zero(self, memory: Bytes) -> Bytes:
        pattern = np.zeros(math.gcd(memory.nbytes, 16), np.uint8)
        filled = cl.enqueue_fill_buffer(
            self.queue, memory.base_data, pattern, 0, memory.nbytes, self.events
        )
        self.events = [filled]
        return memory
