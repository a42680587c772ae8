"""Reuses the buffers of one in-order queue, and holds memory that commands still need."""

from collections import deque
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

import pyopencl as cl
from pyopencl.tools import ImmediateAllocator, MemoryPool

from fastops.cl.runtime.usage import QueueTag, Usage, is_pending

# The recycler keeps at most this share of the device's memory for reuse.
SPARE_SHARE = 1 / 8
# With more than this share in use, it waits for a busy buffer and does not take another.
CROWDED_SHARE = 1 / 2

held: deque[tuple[Any, cl.Event]] = deque()  # each memory, until its event has ended


def release_finished() -> None:
    """Stops at the first that has not, which goes to the back so that it holds up no other."""
    with suppress(IndexError):
        while True:
            memory, event = held.popleft()
            if is_pending(event):
                held.append((memory, event))
                return


class Recycler:
    """An allocator. Its queue's commands are in order; for those of others it reads events."""

    def __init__(self, queue: cl.CommandQueue, tag: QueueTag) -> None:
        # A new buffer is claimed by a command, which crashes NVIDIA's driver behind a user event.
        self._claiming = cl.CommandQueue(queue.context, queue.device)
        self.buffers, self._tag = MemoryPool(ImmediateAllocator(self._claiming)), tag
        self._device_bytes = queue.device.global_mem_size
        self._usages: dict[int, Usage] = {}  # by handle, so that they outlast an array

    def __call__(self, size: int) -> Any:
        tag = self._tag
        while True:
            managed = self.buffers.managed_bytes
            buffer: Any = self.buffers.allocate(size)
            usage = self._usages.get(buffer.int_ptr)
            if usage is None or managed != self.buffers.managed_bytes:
                self._claiming.finish()
                usage = self._usages[buffer.int_ptr] = Usage(buffer, [], tag)
            buffer.fastops_usage = usage
            for event in usage.events:
                if event is usage.write and usage.writer is tag:
                    continue
                if event is not usage.reads.get(tag) and not self._outwait(event):
                    held.append((buffer, event))
                    break
            else:
                usage.events, usage.reads, usage.fits = [], {}, None
                return buffer

    def _outwait(self, event: cl.Event) -> bool:
        """Whether it has ended."""
        if is_pending(event) and self.buffers.active_bytes > CROWDED_SHARE * self._device_bytes:
            event.wait()
        return not is_pending(event)

    def trim(self) -> None:
        buffers = self.buffers
        if buffers.managed_bytes - buffers.active_bytes > SPARE_SHARE * self._device_bytes:
            in_use = WeakValueDictionary(self._usages)  # only their buffers keep these alive
            self._usages.clear()
            self._usages.update(in_use)
            buffers.free_held()
