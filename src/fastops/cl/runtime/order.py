"""Orders a call after the uses of its arrays, and later uses after the call."""

from collections.abc import Callable, Iterable
from typing import Any

import pyopencl as cl
from pyopencl.array import Array

from fastops.cl.runtime.placement import HOST
from fastops.cl.runtime.queues import state_of
from fastops.cl.runtime.recycling import held, release_finished
from fastops.cl.runtime.usage import COMPLETE, Usage, discard, is_pending, usage_of
from fastops.errors import BackendError
from fastops.plan.base import Shape, cached
from fastops.plan.window import Axis, span


@cached
def _bounds(shape: Shape, strides: Shape, itemsize: int) -> tuple[int, int]:
    return span(tuple(map(Axis, shape, strides, strides)), itemsize)


def _check_bounds(array: Any) -> None:
    """PyOpenCL's constructor does not check this."""
    low, high = _bounds(array.shape, array.strides, array.dtype.itemsize)
    if array.offset + low < 0 or array.offset + high > array.base_data.size:
        raise ValueError(
            f"a device array of shape {array.shape}, strides {array.strides} and offset "
            f"{array.offset} reaches outside its buffer of {array.base_data.size} bytes"
        )


class Order:
    __slots__ = (
        "_awaited",
        "_read",
        "_replaced",
        "_written",
        "events",
        "has_svm",
        "other_queues",
        "owners",
        "queue",
        "share",
        "state",
        "unusual",
    )

    def __init__(self, queue: cl.CommandQueue, inputs: Iterable[Any], outs: Iterable[Any]) -> None:
        """Comes after the writes of its device inputs, and after every use of its device outs."""
        self.state, self.queue = state_of(queue), queue
        self.events: list[cl.Event] = []
        self.other_queues: list[cl.CommandQueue] = []  # with events that it waits for, or owners
        self.owners: list[cl.CommandQueue] = []  # the other queues of its arrays
        self.unusual: list[Array] = []  # whose placement is not plain
        self.has_svm = False
        self.share: tuple[int, int] | None = None  # its length, and its plan's if that is longer
        self._awaited = self.events
        self._read: list[Usage] = []
        self._written: list[Usage] = []
        # Lists of events, each with those in it that the call's last event will stand for.
        self._replaced: list[tuple[list[cl.Event], list[cl.Event]]] = []
        if held:
            release_finished()
        for array in inputs:
            if isinstance(array, Array) and array.nbytes:
                self._read.append(self._admit(array, False))
        for array in outs:
            if isinstance(array, Array) and array.nbytes:
                self._written.append(self._admit(array, True))

    def _admit(self, array: Any, writes: bool) -> Usage:
        usage, tag = usage_of(array), self.state.tag
        layout = array.offset, array.shape, array.strides, array.nbytes
        if layout != usage.fits:
            _check_bounds(array)
            usage.fits = layout
        if array.queue is not self.queue:
            self._admit_from_elsewhere(array)
        if not usage.plain:
            self.unusual.append(array)
            self.has_svm |= usage.placement.svm
        events = usage.events[:]
        for event in events:
            if event is usage.write and usage.writer is tag:
                self.events.append(event)
            elif writes or event is not usage.reads.get(tag):
                self._follow_use(usage, event, writes)
        if writes:
            if usage.placement.flags & cl.mem_flags.READ_ONLY:
                raise ValueError("out lies in a READ_ONLY buffer; it must be writable")
            self._replaced.append((usage.events, events))
        if array.events is not usage.events:  # it was put over the buffer by hand
            self._replaced.append((array.events, array.events[:]))
            for event in self._replaced[-1][1]:
                self._follow(event)
        return usage

    def _admit_from_elsewhere(self, array: Array) -> None:
        if array.context not in (None, self.state.device.context):
            raise BackendError(
                "the device arrays belong to different OpenCL contexts; "
                "move them to one queue with to_host and to_device"
            )
        self._note_other(self.owners, array.queue)
        self._note_other(self.other_queues, array.queue)

    def _note_other(self, queues: list[cl.CommandQueue], queue: Any) -> None:
        if queue not in (None, self.queue, *queues):
            queues.append(queue)

    def _follow_use(self, usage: Usage, event: cl.Event, writes: bool) -> None:
        status, is_read = event.command_execution_status, usage.is_read(event)
        if status == COMPLETE:
            event.wait()  # asking does not synchronise memory
            usage.forget(event)
        elif status < COMPLETE and is_read:  # its failure did not harm this array
            usage.forget(event)
        elif writes or not is_read:
            self._follow(event)

    def _follow(self, event: cl.Event) -> None:
        self.events.append(event)
        if is_pending(event):  # or else its queue may be gone
            self._note_other(self.other_queues, event.command_queue)

    def run(self, work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        try:
            return work(self, *arguments)
        finally:  # a call that fails may have commands under way too
            if self.events is not self._awaited:
                self._record()

    def _record(self) -> None:
        """Leaves the last event, which follows all the others, with every array of the call."""
        (done,), tag, visiting = self.events, self.state.tag, False
        for usage in self._read:
            earlier, read = usage.reads.get(tag), done
            if not self.state.in_order and earlier is not None and is_pending(earlier):
                read = cl.enqueue_marker(self.queue, [earlier, done])
            usage.reads[tag] = read
            usage.events.append(read)  # `add_event` would block now and then
            if earlier is not None:
                discard(usage.events, earlier)
            if usage.home is not tag and usage.home is not None:
                visiting = True
        for usage in self._written:
            usage.write, usage.writer = done, tag
            if usage.reads:  # if the buffer was an input too, the event must count as a write
                usage.reads = {}
            usage.events.append(done)
        for events, followed in self._replaced:
            if done not in events:
                events.append(done)
            for event in followed:
                discard(events, event)
        for array in self.unusual:
            if usage_of(array).placement.root == HOST:  # the driver keeps only its own memory alive
                held.append((array.base_data, done))
        if visiting:  # PyOpenCL does not flush before it waits on the array's first queue
            self.queue.flush()
