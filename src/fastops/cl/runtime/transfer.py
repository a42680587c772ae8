"""Moves arrays between host and device. Large ones pass through pinned memory, piece by piece.

The bus runs at full speed only from pinned memory. While it carries one piece, the CPU back
end's threads copy the next, which also packs or unpacks any strides.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from fastops.cl.runtime.call import Bytes, Call
from fastops.cl.runtime.launch import constant_buffer
from fastops.cl.runtime.queues import QueueState
from fastops.cpu import engine as cpu
from fastops.plan.base import Shape
from fastops.plan.copy import plan_copy

PIECE_BYTES = 16 << 20
SLOTS = 3
# Smaller inputs are copied as their buffer is made, which does not wait for the queue.
SMALL_BYTES = 64 << 10


def pinned(state: QueueState, shape: Shape) -> tuple[cl.Buffer, Any]:
    """A buffer, and its bytes on the host. Only such memory is sure to move in the background."""
    queue = state.new_queue()  # whichever thread drops the memory unmaps it there, with no lock
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR
    access = cl.map_flags.READ | cl.map_flags.WRITE
    buffer = cl.Buffer(queue.context, flags, math.prod(shape))
    return buffer, cl.enqueue_map_buffer(queue, buffer, access, 0, shape, np.uint8)[0]


class PinnedSlots:
    """The pinned memory of one queue, with the event after which each slot is free."""

    def __init__(self, state: QueueState) -> None:
        self.buffer, self.memory = pinned(state, (SLOTS, PIECE_BYTES))
        self.pending: list[cl.Event | None] = [None] * SLOTS

    def claim(self, turn: int, size: int) -> Any:
        if (event := self.pending[turn % SLOTS]) is not None:
            event.wait()
        return self.memory[turn % SLOTS, :size]


_slots_of = lru_cache(maxsize=4)(PinnedSlots)


def _as_bytes(x: Any) -> Any:
    """A view with each element's bytes as a last axis, so that pieces can split any element."""
    return x[..., None].view(np.uint8) if x.itemsize > PIECE_BYTES else x


def _pieces(x: Any) -> Iterator[Any]:
    """Views of at most PIECE_BYTES that cover `x` in C order."""
    if x.nbytes <= PIECE_BYTES:
        yield x
    elif rows := PIECE_BYTES * len(x) // x.nbytes:
        yield from (x[start : start + rows] for start in range(0, len(x), rows))
    else:
        for row in x:
            yield from _pieces(row)


def _copy(source: Any, target: Any) -> None:
    cpu.run(
        plan_copy(source.shape, source.strides, source.dtype, target.strides), (source,), [target]
    )


def upload(call: Call, x: Any) -> Array:
    """A C-contiguous copy. `x` may be changed as soon as this returns."""
    result = call.empty(x.shape, x.dtype)
    if not x.nbytes:
        return result
    slots, offset = _slots_of(call.state), 0
    for turn, piece in enumerate(_pieces(_as_bytes(x))):
        slot = slots.claim(turn, piece.nbytes)
        _copy(piece, np.ndarray(piece.shape, piece.dtype, slot))
        event = cl.enqueue_copy(
            call.queue,
            result.base_data,
            slot,
            dst_offset=offset,
            is_blocking=False,
            wait_for=call.events,
        )
        call.queue.flush()
        slots.pending[turn % SLOTS], call.events = event, [event]
        offset += piece.nbytes
    return result


def _spanned(x: Any) -> tuple[Any, int]:
    """The bytes from the lowest element to the highest, and where the first lies in them."""
    if x.flags.c_contiguous:  # the general way takes longer than a launch
        return x.reshape(-1).view(np.uint8), 0
    low, high = np.lib.array_utils.byte_bounds(x)
    lowest = x[(*(slice(-1, None) if s < 0 else slice(1) for s in x.strides), ...)]
    memory = np.lib.stride_tricks.as_strided(lowest.reshape(1).view(np.uint8), (high - low,), (1,))
    return memory, x.ctypes.data - low


def upload_in_place(call: Call, x: Any) -> Bytes:
    """A copy of the memory that `x` spans, so that the strides in its plan still hold."""
    if not x.nbytes:
        return Bytes(None, 0)
    memory, offset = _spanned(x)
    small = len(memory) <= SMALL_BYTES
    buffer = constant_buffer(call.state.device, memory) if small else upload(call, memory).base_data
    return Bytes(buffer, len(memory), offset, memory)


def download(call: Call, source: Array, target: Any) -> None:
    """From a C-contiguous device array into any host view. Returns when the data is there."""

    def read(into: Any, offset: int, blocking: bool) -> cl.Event:
        return cl.enqueue_copy(
            call.queue,
            into,
            source.base_data,
            src_offset=source.offset + offset,
            is_blocking=blocking,
            wait_for=call.events,
        )

    if not target.nbytes:
        return
    if target.nbytes <= SMALL_BYTES and target.flags.c_contiguous:
        read(target.reshape(-1).view(np.uint8), 0, True)
        return
    slots, pieces, offset = _slots_of(call.state), list(_pieces(_as_bytes(target))), 0
    for turn in range(len(pieces) + SLOTS - 1):
        if turn < len(pieces):
            size = pieces[turn].nbytes
            slots.pending[turn % SLOTS] = read(slots.claim(turn, size), offset, False)
            call.queue.flush()
            offset += size
        if (arrived := turn - SLOTS + 1) >= 0:
            piece = pieces[arrived]
            _copy(
                np.ndarray(piece.shape, piece.dtype, slots.claim(arrived, piece.nbytes)),
                piece,
            )
