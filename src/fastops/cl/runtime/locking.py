"""Gives a call its queues to itself.

NVIDIA's driver crashes or hangs if two threads add commands to one queue at once.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import pyopencl as cl

from fastops.cl.runtime.call import Call
from fastops.cl.runtime.queues import QueueState, state_of


def exclusively(work: Callable[..., Any], call: Call, *arguments: Any) -> Any:
    if not call.other_queues:
        with call.state.lock:
            return call.run(work, arguments)
    # Locks that are always taken in one order cannot deadlock.
    states = sorted([call.state, *map(state_of, call.other_queues)], key=id)
    return _holding(states, partial(_between_queues, work, call, arguments))


def _holding(states: list[QueueState], work: Callable[[], Any]) -> Any:
    """An ExitStack would leave a lock held if Ctrl-C came just after it was taken."""
    with states[0].lock:
        return _holding(states[1:], work) if states[1:] else work()


def _between_queues(work: Callable[..., Any], call: Call, arguments: tuple[Any, ...]) -> Any:
    for queue in call.other_queues:
        queue.flush()  # its events must be on their way
    result = call.run(work, arguments)
    call.queue.flush()
    for queue in call.owners:
        # For commands that ignore an array's events, and for a pool of the user's.
        cl.enqueue_barrier(queue, wait_for=call.events)
    return result
