"""Gives a call its queues to itself.

NVIDIA's driver crashes or hangs if two threads add commands to one queue at once.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import pyopencl as cl

from fastops.cl.chain import Chain
from fastops.cl.device import Stream, stream_of


def in_turn(work: Callable[..., Any], chain: Chain, *arguments: Any) -> Any:
    if not chain.other_queues:
        with chain.stream.lock:
            return chain.run(work, arguments)
    # Locks that are always taken in one order cannot deadlock.
    streams = sorted([chain.stream, *map(stream_of, chain.other_queues)], key=id)
    return _holding(streams, partial(_between_queues, work, chain, arguments))


def _holding(streams: list[Stream], work: Callable[[], Any]) -> Any:
    """An ExitStack would leave a lock held if Ctrl-C came just after it was taken."""
    with streams[0].lock:
        return _holding(streams[1:], work) if streams[1:] else work()


def _between_queues(work: Callable[..., Any], chain: Chain, arguments: tuple[Any, ...]) -> Any:
    for queue in chain.other_queues:
        queue.flush()  # its events must be on their way
    result = chain.run(work, arguments)
    chain.queue.flush()
    for queue in chain.owners:
        # For commands that ignore an array's events, and for a pool of the user's.
        cl.enqueue_barrier(queue, wait_for=chain.events)
    return result
