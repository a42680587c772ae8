"""Binds a kernel to its arguments."""

import threading
from array import array
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pyopencl as cl

from fastops.cl.runtime.arguments import flatten
from fastops.cl.runtime.call import Call, is_svm
from fastops.cl.runtime.device import PORTABLE, Device
from fastops.cl.runtime.program import Program, program
from fastops.system import loading

# Offsets and counts below this are 32-bit, which GPUs compute several times faster. The margin
# covers work-items that are rounded up past the end.
NARROW_REACH = 2**31 - 2**26
ARRAY_ARGUMENT_BYTES = 128

Operands = dict[str, Any]  # a kernel gets a null pointer for one that the call lacks
Offsets = dict[str, int]  # of the operands, modulo 16
Launch = Callable[[Call, Operands], None]


class Kernel:
    """A kernel object holds its arguments, so only one thread at a time may launch it."""

    def __init__(self, built: Program, block_bytes: int, *_svm: bool) -> None:
        self.handle, self.lock = cl.Kernel(built.built, built.function), threading.Lock()
        block = np.dtype((np.void, block_bytes)) if block_bytes else None
        # Without the types, PyOpenCL finds each by trial and error, at 10 µs an argument.
        self.handle.set_scalar_arg_dtypes([None, np.int64] * len(built.operands) + [block])
        self._block: object = None
        self._offsets: list[int | None] = []

    def set_arguments(self, arrays: list[Any], block: object) -> None:
        if block is self._block:  # in a loop only the buffers change, and they cost a third
            for i, x in enumerate(arrays):
                buffer = None if x is None else x.base_data
                if (None if buffer is None else x.offset) != self._offsets[i]:
                    break
                if buffer is not None:  # which an older PyOpenCL would refuse here
                    self.handle.set_arg(2 * i, buffer)
            else:
                return
        self._block = None
        operands: list[Any] = []
        for x in arrays:
            operands += (None, 0) if x is None else (x.base_data, x.offset)
        self.handle.set_args(*operands, block)
        self._offsets = [None if x is None or x.base_data is None else x.offset for x in arrays]
        self._block = block


_kernel = lru_cache(maxsize=1024)(loading.step(Kernel))


def bind(
    device: Device,
    file: str,
    macros: dict[str, int],
    arguments: Any,
    items: int,
    reach: int,
    language: str = PORTABLE,
    items_are_counted: bool = False,
) -> Launch:
    """`items` work-items are launched. No offset or count in the kernel exceeds `reach`.

    A shortened call launches them all, unless they are a `Count` too.
    """
    words: list[int] = []
    ranks: list[int] = []
    counts = flatten(arguments, words, ranks)
    in_buffer = 8 * len(words) + ARRAY_ARGUMENT_BYTES > device.argument_bytes
    block_bytes = 0 if in_buffer else 8 * len(words)

    def block_for(length: int, planned: int) -> Any:
        cut = array("Q", words)
        for position in counts:
            cut[position] = words[position] // planned * length
        return constant_buffer(device, cut) if in_buffer else cut.tobytes()

    block = block_for(1, 1)
    settings = (
        ("GROUP", device.group),
        ("OFFSET_BITS", 32 if max(reach, items) < NARROW_REACH else 64),
        ("ARGUMENTS_IN_BUFFER", in_buffer),
        *macros.items(),
    )
    built = program(device, file, settings, type(arguments), tuple(ranks), language)
    usual, names = _kernel(built, block_bytes), built.operands
    everyone, group = (-(-items // device.group) * device.group,), (device.group,)

    def launch(call: Call, operands: Operands) -> None:
        kernel, arrays = usual, list(map(operands.get, names))
        if call.has_svm:  # NVIDIA's driver refuses a buffer where a kernel once had a pointer
            kernel = _kernel(built, block_bytes, *(x is not None and is_svm(x) for x in arrays))
        grid = (
            (items // call.share[1] * call.share[0],)
            if call.share and items_are_counted
            else everyone
        )
        with kernel.lock:
            kernel.set_arguments(arrays, block_for(*call.share) if call.share else block)
            done = cl.enqueue_nd_range_kernel(
                call.queue, kernel.handle, grid, group, None, call.events
            )
        call.events = [done]

    return launch


def constant_buffer(device: Device, content: Any) -> cl.Buffer:
    """Filled as it is made, so that it waits for no queue."""
    flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
    return cl.Buffer(device.context, flags, hostbuf=content)
