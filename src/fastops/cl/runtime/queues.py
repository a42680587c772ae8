"""What fastops keeps for each queue."""

import threading
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

import pyopencl as cl

from fastops.cl.runtime.device import describe
from fastops.cl.runtime.recycling import Recycler
from fastops.cl.runtime.usage import QueueTag
from fastops.errors import BackendError

OUT_OF_ORDER = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
LARGE_BUFFER = 1 << 20


class QueueState:
    """A queue, and the memory that its calls reuse."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        self.queue, self.device = queue, describe(queue.context, queue.device)
        self.lock = threading.Lock()  # see locking.py
        self.in_order = not queue.properties & OUT_OF_ORDER
        self.tag = QueueTag()
        self.recycler = Recycler(queue, self.tag) if self.in_order else None
        self.clear_flag: Any = None  # one that was never set, and so can serve again
        self._partials: Any = None

    def new_queue(self) -> cl.CommandQueue:
        return cl.CommandQueue(self.device.context, self.device.device)

    def zeros(self, size: int) -> cl.Buffer:
        """Filled as it is made: a command to do that could come late, or fail with an event."""
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(self.device.context, flags, hostbuf=bytes(size))

    def partials(self, size: int) -> Any:
        if self._partials is None or self._partials.size < size:
            self._partials = self.zeros(size)
        return self._partials

    def allocate(self, size: int) -> Any:
        recycler = self.recycler
        if size >= LARGE_BUFFER:
            if size > self.device.buffer_bytes:
                raise BackendError(
                    f"an array of {size} bytes does not fit on {self.queue.device.name}, whose "
                    f"limit is {self.device.buffer_bytes}; split the data, or use backend='cpu'"
                )
            if recycler is not None:
                recycler.trim()
            # The recycler rounds sizes up by as much as a sixteenth.
            if size > 0.9 * self.device.buffer_bytes:
                recycler = None
        if not size:
            return None
        if recycler is None:
            return cl.Buffer(self.device.context, cl.mem_flags.READ_WRITE, size)
        return recycler(size)


_states: WeakValueDictionary[int, QueueState] = WeakValueDictionary()
_states_lock = threading.Lock()


@lru_cache(maxsize=32)  # bounded, so that queues which a program has dropped give their memory back
def state_of(queue: cl.CommandQueue) -> QueueState:
    """A queue never has two states, since they would not share a lock."""
    with _states_lock:
        return _states.setdefault(queue.int_ptr, QueueState(queue))
