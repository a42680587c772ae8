"""Binds a kernel to its arguments, and gives Python a cheap way to call it."""

import ctypes
from array import array
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from fastops.cpu.runtime import team
from fastops.cpu.runtime.library import Kernel
from fastops.system import memory

Launch = Callable[..., int]  # takes a call's arrays; returns a status
Attached = Any  # bytes when a block is made, and their address inside a kernel

ENTRY = Kernel("runtime.driver.entry")

# Work is counted in bytes of memory traffic. Less than this takes about 10 µs on one core,
# and waking other threads would cost more than they save.
PARALLEL_WORK = 512 << 10
# Less than this is over before another Python thread could use the GIL.
GIL_FREE_WORK = 32 << 10
STREAMED_ALIGNMENT = 16  # NumPy's own. Streaming whole elements from a misaligned start crashes.

DATA_OFFSET = object.__basicsize__  # of the data pointer in NumPy's array struct
METH_FASTCALL = 0x80
MAX_OPERANDS, SLOT_BITS = 8, 4


class Job(NamedTuple):
    """One kernel over some tiles."""

    kernel: int
    arrays: Any  # the record of its operands. One that the call lacks is 0.
    arguments: Any  # a record of integers, attached bytes and other records
    tiles: int
    work: int
    streams: bool = False  # whether `arguments.streams` pays, for a result in resident pages


class Header(NamedTuple):
    """The start of every argument block. The kernel's own arguments follow."""

    kernel: int
    tiles: int
    releases_gil: int
    slots: int  # for each of the call's arrays, its place in the record of operands


def bind(job: Job | Launch, operands: tuple[str, ...]) -> Launch:
    """`operands` names the arrays that the launch will be given."""
    if not isinstance(job, Job):
        return job
    if job.streams:
        return _streaming_if_resident(job._replace(streams=False), operands)
    slots = sum(job.arrays._fields.index(name) << SLOT_BITS * i for i, name in enumerate(operands))
    block = _pack((Header(job.kernel, job.tiles, job.work >= GIL_FREE_WORK, slots), job.arguments))
    if job.work >= PARALLEL_WORK and job.tiles > 1:
        return partial(team.run, _entry(), block, job.work)
    return partial(_entry(), block, team.ALONE)


def _streaming_if_resident(job: Job, operands: tuple[str, ...]) -> Launch:
    """The system clears a fresh page through the cache, so writing past that gains nothing."""
    cached, position = bind(job, operands), operands.index("result")
    streamed = bind(job._replace(arguments=job.arguments._replace(streams=True)), operands)

    def launch(*arrays: Any) -> int:
        start, end = byte_bounds(arrays[position])
        streams = start % STREAMED_ALIGNMENT == 0 and memory.is_resident((start + end) // 2)
        return (streamed if streams else cached)(*arrays)

    return launch


def _flatten(fields: tuple[Any, ...], words: list[int], attached: dict[int, bytes]) -> None:
    for field in fields:
        if isinstance(field, tuple):
            _flatten(field, words, attached)
        elif type(field) is bytes:
            attached[len(words)] = field
            words.append(0)
        else:
            words.append(field)


def _pack(fields: tuple[Any, ...]) -> NDArray[np.int64]:
    """Lay named fields out as 64-bit words. Attached bytes go behind them, in the same array."""
    words: list[int] = []
    attached: dict[int, bytes] = {}
    _flatten(fields, words, attached)
    block = array("q", words)
    for word, content in attached.items():
        block[word] = 8 * len(block)
        block.frombytes(content + bytes(-len(content) % 8))
    address = block.buffer_info()[0]
    for word in attached:
        block[word] += address
    return np.frombuffer(block, np.int64)


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_method = _MethodDef(b"fastops_kernel", None, METH_FASTCALL, None)


@cache
def _entry() -> Callable[..., int]:
    """The compiled entry point as a built-in function: a tenth of a ctypes call's cost."""
    probe = np.empty(1)
    if ctypes.c_void_p.from_address(id(probe) + DATA_OFFSET).value != probe.ctypes.data:
        raise RuntimeError("fastops needs CPython and NumPy's usual array struct")
    _method.function = ENTRY.address()
    signature = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)
    new_builtin = signature(("PyCFunction_NewEx", ctypes.pythonapi))
    entry: Callable[..., int] = new_builtin(ctypes.addressof(_method), None, None)
    return entry
