"""The commands of one call, each ordered after the one before."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from fastops.cl.runtime.order import Order
from fastops.cl.runtime.usage import usage_of
from fastops.plan.base import DType, Shape, cached
from fastops.plan.window import c_strides

HIDDEN_FROM_HOST = cl.mem_flags.HOST_NO_ACCESS | cl.mem_flags.HOST_WRITE_ONLY


@dataclass(slots=True)
class Bytes:
    """Device memory that only kernels see. It costs less to make than an Array."""

    base_data: Any
    nbytes: int
    offset: int = 0
    on_host: Any = None  # the bytes that it was copied from


def is_svm(array: Any) -> bool:
    return isinstance(array.base_data, cl.SVMPointer)


def is_readable(array: Any) -> bool:
    """Whether a command can copy it straight to the host."""
    return not (is_svm(array) or array.base_data.flags & HIDDEN_FROM_HOST)


@cached
def _array_fields(shape: Shape, dtype: DType) -> dict[str, Any]:
    """PyOpenCL's constructor takes longer than a launch, so it runs once for each dtype."""
    if not shape:
        return vars(Array(None, (), dtype, data=()))
    size, strides = math.prod(shape), c_strides([n or 1 for n in shape], dtype.itemsize)
    layout = {"shape": shape, "strides": strides, "size": size, "nbytes": size * dtype.itemsize}
    return _array_fields((), dtype) | layout


class Call(Order):
    __slots__ = ()

    def empty(self, shape: Shape, dtype: DType) -> Array:
        array, fields = object.__new__(Array), _array_fields(shape, dtype).copy()
        array.__dict__ = fields  # which is quicker to fill than the attributes
        fields["context"], fields["queue"] = self.state.device.context, self.queue
        fields["dtype"], fields["events"] = dtype, []
        fields["base_data"] = self.state.allocate(fields["nbytes"])
        if fields["nbytes"]:
            usage = usage_of(array)
            fields["events"] = usage.events
            self._written.append(usage)
        return array

    def scratch(self, nbytes: int) -> Bytes:
        return Bytes(self.state.allocate(nbytes), nbytes)

    def zeros(self, nbytes: int) -> Bytes:
        """At least this many zeros, for a kernel that leaves them as it found them."""
        if self.state.in_order:
            return Bytes(self.state.partials(nbytes), nbytes)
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
