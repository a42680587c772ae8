"""Binds a kernel to its arguments, and gives Python a cheap way to call it."""

from collections.abc import Callable
from functools import cache
from types import MethodType
from typing import Any, NamedTuple

from numpy.lib.array_utils import byte_bounds

from fastops.cpu.runtime import pool
from fastops.cpu.runtime.blocks import Attached, Block, attachable, pack
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.runtime.native import builtin
from fastops.system import cores, memory

Launch = Callable[..., int]  # takes a call's arrays; returns a status

LAUNCH = Kernel("runtime.entries.launch")

# Work is counted in bytes of memory traffic. Less than this takes about 10 µs on one core,
# and waking other threads would cost more than they save.
PARALLEL_WORK = 512 << 10
# Less than this is over before another Python thread could use the GIL.
GIL_FREE_WORK = 32 << 10
STREAMED_ALIGNMENT = 16  # NumPy's own. Streaming whole elements from a misaligned start crashes.

MAX_OPERANDS, SLOT_BITS = 10, 4


class Job(NamedTuple):
    """One kernel over some tiles."""

    kernel: int
    arrays: Any  # the record of its operands. One that the call lacks is 0.
    arguments: Any  # a record of integers, attached bytes and other records
    tiles: int
    work: int
    streams: bool = False  # whether `arguments.streams` pays, for a result in resident pages


class Inner(NamedTuple):
    """A job that another kernel runs, on operands of its own making."""

    kernel: int
    arguments: Attached
    tiles: int


def inner(job: Job) -> Inner:
    return Inner(job.kernel, attachable(job.arguments), job.tiles)


class Header(NamedTuple):
    """The start of every argument block. The kernel's own arguments follow."""

    kernel: int
    tiles: int
    work: int
    slots: int  # for each of the call's arrays, its place in the record of operands
    driver: int  # the parallel loop, or 0
    threads: int


def bind(job: Job | Launch, operands: tuple[str, ...]) -> Launch:
    """`operands` names the arrays that the launch will be given."""
    if not isinstance(job, Job):
        return job
    if job.streams:
        return _streaming_if_resident(job._replace(streams=False), operands)
    threads = min(cores.limit(), pool.MAX_TEAM)
    # The pieces of a length have at most twice the work of their longest.
    driver = pool.driver() if threads > 1 and 2 * job.work >= PARALLEL_WORK else 0
    header = Header(job.kernel, job.tiles, job.work, _slots(job.arrays, operands), driver, threads)
    return MethodType(builtin(LAUNCH.name), pack(header, job.arguments))


@cache
def _slots(arrays: Any, operands: tuple[str, ...]) -> int:
    return sum(arrays._fields.index(name) << SLOT_BITS * i for i, name in enumerate(operands))


def block_of(launch: Launch) -> Block | None:
    """None unless the launch is one kernel, with no Python around it."""
    return getattr(launch, "__self__", None)


def _streaming_if_resident(job: Job, operands: tuple[str, ...]) -> Launch:
    """The system clears a fresh page through the cache, so writing past that gains nothing."""
    cached, position = bind(job, operands), operands.index("result")
    streamed = bind(job._replace(arguments=job.arguments._replace(streams=True)), operands)

    def launch(*arrays: Any) -> int:
        start, end = byte_bounds(arrays[position])
        streams = start % STREAMED_ALIGNMENT == 0 and memory.is_resident((start + end) // 2)
        return (streamed if streams else cached)(*arrays)

    return launch
