"""How the host learns that a call has bad data."""

from collections.abc import Callable
from typing import Any

import pyopencl as cl

from fastops.cl.runtime.call import Call
from fastops.cl.runtime.transfer import pinned

FLAG_BYTES = 4
# Fetching and judging this much data takes the host less time than launching a kernel for it.
EVIDENCE_BYTES = 32 << 10

Judge = Callable[[Any], bool]  # takes the evidence's bytes; True if the data is bad


def _is_set(flag: Any) -> bool:
    return bool(flag.tobytes() != bytes(FLAG_BYTES))


class ErrorFlag:
    """A flag that kernels take as an array, and set. It is read after the last of them.

    Every work-item sets the same bit and none reads it, so their order does not matter.
    A call that requests evidence sooner waits only for that, and gives no later kernel the flag.
    """

    def __init__(self, call: Call) -> None:
        self.base_data, self.offset = call.state.zeros(FLAG_BYTES), 0
        self._side_queue = call.state.new_queue()
        self._buffer, self._memory = pinned(call.state, (EVIDENCE_BYTES,))
        self._awaited: tuple[cl.Event | None, Any, Judge] | None = None

    def request(self, call: Call, array: Any, nbytes: int, judge: Judge) -> None:
        """Let the outcome rest on a contiguous array."""
        if (on_host := getattr(array, "on_host", None)) is not None:
            self._awaited = None, on_host, judge
        else:
            self._awaited = self._fetch(call.queue, call, array, nbytes, judge)

    def request_flag(self, call: Call) -> None:
        """Read the flag on the side, so that the next kernel need not wait for that."""
        call.queue.flush()
        self._awaited = self._fetch(self._side_queue, call, self, FLAG_BYTES, _is_set)
        self._side_queue.flush()

    def is_raised(self, call: Call) -> bool:
        awaited = self._awaited or self._fetch(call.queue, call, self, FLAG_BYTES, _is_set)
        (arrival, evidence, judge), self._awaited = awaited, None
        if arrival is not None:
            arrival.wait()
        return judge(evidence)

    def _fetch(
        self, queue: cl.CommandQueue, call: Call, array: Any, nbytes: int, judge: Judge
    ) -> tuple[cl.Event, Any, Judge]:
        evidence = self._memory[:nbytes]
        arrival = cl.enqueue_copy(
            queue,
            evidence,
            array.base_data,
            src_offset=array.offset,
            is_blocking=False,
            wait_for=call.events,
        )
        return arrival, evidence, judge
