"""Writes the whole lines of a run past the cache, and the bytes at its ends as usual.

The two are kept apart, since a line that gets both kinds of store makes two trips to memory.
"""

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import load, prefetch, prefetch_to_write, store, stream
from fastops.cpu.compiler.simd import Vec, below, vector
from fastops.cpu.compiler.target import LINE_BYTES
from fastops.cpu.shared.memory import copy_short

LINE = vector(1, LINE_BYTES)


@helper
def stream_all(
    target: int, step: int, source: int, stride: int, count: int, size: int, ahead: int
) -> None:
    """As a `strided_mover`. Each line of the source prefetches the one `ahead` bytes from it."""
    for _ in range(count):
        start = min(-target % LINE_BYTES, size)
        end = size - (size - start) % LINE_BYTES
        prefetch_to_write(target + step + size)
        copy_short(target, source, start)
        for offset in range(start, end, LINE_BYTES):
            prefetch(source + offset + ahead)
            stream(target + offset, load(LINE, source + offset))
        copy_short(target + end, source + end, size - end)
        target, source = target + step, source + stride


@helper
def streamed_lines(target: int, size: int, streams: int) -> tuple[int, int]:
    """The start and length of what to stream of a run with an unaligned vector at each end."""
    start = (target + 2 * LINE_BYTES - 1) & -LINE_BYTES
    end = (target + size - LINE_BYTES) & -LINE_BYTES
    if not streams:
        return start, 0
    prefetch_to_write(end)
    prefetch_to_write(end + LINE_BYTES)
    return start, max(end - start, 0)


@helper
def write_next(target: int, value: Vec, streamed: tuple[int, int], ahead: int) -> None:
    """Stores one of the aligned vectors between those ends, and prefetches if none is streamed."""
    start, length = streamed
    if not length:
        prefetch_to_write(target + ahead)
    if below(target - start, length):
        stream(target, value)
    else:
        store(target, value)
