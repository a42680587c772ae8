"""How a kernel tells the host that it refuses its data."""

import numpy as np
import pyopencl as cl

from fastops.cl.chain import Chain
from fastops.cl.transfer import pinned

FLAG_BYTES = 4


class Verdict:
    """A flag that kernels take as an array, and set. It can be read while later ones run."""

    def __init__(self, chain: Chain) -> None:
        self.base_data, self.offset = chain.zero(chain.scratch(FLAG_BYTES)).base_data, 0
        # On the call's own queue, the read would hold up the next kernel.
        self._queue = chain.stream.new_queue()
        self._buffer, memory = pinned(self._queue, (FLAG_BYTES,))
        self._flag = memory.view(np.uint32)
        self._arrival: cl.Event | None = None

    def request(self, chain: Chain) -> cl.Event:
        """No later kernel may be given the flag: it could be serving another call by then."""
        if self._arrival is None:
            chain.queue.flush()
            self._arrival = cl.enqueue_copy(
                self._queue, self._flag, self.base_data, is_blocking=False, wait_for=chain.events
            )
            self._queue.flush()
        return self._arrival

    def refuses(self, chain: Chain) -> bool:
        self.request(chain).wait()
        self._arrival = None
        return bool(self._flag[0])
