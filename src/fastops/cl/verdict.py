"""How the host learns that a call's data is refused."""

from collections.abc import Callable
from typing import Any

import pyopencl as cl

from fastops.cl.chain import Chain
from fastops.cl.transfer import pinned

FLAG_BYTES = 4
# Fetching and judging this much data takes the host less time than launching a kernel for it.
EVIDENCE_BYTES = 32 << 10

Judge = Callable[[Any], bool]  # takes the evidence's bytes; True refuses the data


def _is_set(flag: Any) -> bool:
    return bool(flag.tobytes() != bytes(FLAG_BYTES))


class Verdict:
    """A flag that kernels take as an array, and set. It is read after the last of them.

    Every work-item sets the same bit and none reads it, so their order does not matter.
    A call that requests evidence sooner waits only for that, and gives no later kernel the flag.
    """

    def __init__(self, chain: Chain) -> None:
        self.base_data, self.offset = chain.stream.zeros(FLAG_BYTES), 0
        self._side_queue = chain.stream.new_queue()
        self._buffer, self._memory = pinned(chain.stream, (EVIDENCE_BYTES,))
        self._awaited: tuple[cl.Event | None, Any, Judge] | None = None

    def request(self, chain: Chain, array: Any, nbytes: int, judge: Judge) -> None:
        """Let the verdict rest on a contiguous array."""
        if (on_host := getattr(array, "on_host", None)) is not None:
            self._awaited = None, on_host, judge
        else:
            self._awaited = self._fetch(chain.queue, chain, array, nbytes, judge)

    def request_flag(self, chain: Chain) -> None:
        """Read the flag on the side, so that the next kernel need not wait for that."""
        chain.queue.flush()
        self._awaited = self._fetch(self._side_queue, chain, self, FLAG_BYTES, _is_set)
        self._side_queue.flush()

    def refuses(self, chain: Chain) -> bool:
        awaited = self._awaited or self._fetch(chain.queue, chain, self, FLAG_BYTES, _is_set)
        (arrival, evidence, judge), self._awaited = awaited, None
        if arrival is not None:
            arrival.wait()
        return judge(evidence)

    def _fetch(
        self, queue: cl.CommandQueue, chain: Chain, array: Any, nbytes: int, judge: Judge
    ) -> tuple[cl.Event, Any, Judge]:
        evidence = self._memory[:nbytes]
        arrival = cl.enqueue_copy(
            queue,
            evidence,
            array.base_data,
            src_offset=array.offset,
            is_blocking=False,
            wait_for=chain.events,
        )
        return arrival, evidence, judge
