"""Remembers which commands use a buffer.

PyOpenCL shares one list of events among an array's views, and waits for all of them. fastops adds
its reads to that list, so that any write follows them. It also notes here which they are, since
reads need not wait for each other. Threads share the list, so each only appends and removes.
"""

from typing import Any

import pyopencl as cl

from fastops.cl.runtime.placement import Placement, placement_of

COMPLETE = cl.command_execution_status.COMPLETE  # a failure is below it

QueueTag = object  # stands for a queue, without keeping that alive


class Usage:
    __slots__ = (
        "__weakref__",
        "events",
        "fits",
        "home",
        "placement",
        "plain",
        "reads",
        "write",
        "writer",
    )

    def __init__(self, buffer: Any, events: list[cl.Event], home: QueueTag | None = None) -> None:
        self.events, self.home = events, home  # `home` is the queue whose recycler made it
        self.placement: Placement = placement_of(buffer)
        self.plain = self.placement.plain
        self.reads: dict[QueueTag, cl.Event] = {}  # each follows that queue's earlier reads
        self.write: cl.Event | None = None  # the last, which the queue `writer` made
        self.writer: QueueTag | None = None
        self.fits: object = None  # the last layout that was found to lie inside the buffer

    def is_read(self, event: cl.Event) -> bool:
        return event in list(self.reads.values())

    def forget(self, event: cl.Event) -> None:
        discard(self.events, event)
        for tag, read in list(self.reads.items()):
            if read is event:
                self.reads.pop(tag, None)


def usage_of(array: Any) -> Usage:
    """Kept on the buffer, which every view has in common, and which cannot be a weak key."""
    buffer = array.base_data
    try:
        usage: Usage = buffer.fastops_usage
    except AttributeError:
        first = Usage(buffer, getattr(array, "events", []))
        usage = vars(buffer).setdefault("fastops_usage", first)
    return usage


def discard(events: list[cl.Event], event: cl.Event) -> None:
    try:  # noqa: SIM105, since `suppress` is several times slower
        events.remove(event)
    except ValueError:
        pass


def is_pending(event: cl.Event) -> bool:
    return bool(event.command_execution_status > COMPLETE)
