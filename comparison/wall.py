"""The memory wall: parallel loops with no logic that move the bytes a workload must move."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from fastops.cpu.compiler.intrinsics import load, move_piece, prefetch, store
from fastops.cpu.compiler.simd import highest_lane, splat, vector

LINE = 64
LINE_VECTOR = vector(8, 8)
AHEAD = 32
BLOCK = 1024


@numba.njit(parallel=True)
def _stream(source: Any, result: Any, pieces: int) -> int:
    """`source` is (runs, words). Reading and writing alternate, as in a real operator."""
    runs, lines = len(source), -(-source.shape[1] // 8)
    start, pitch = numba.int64(source.ctypes.data), source.strides[0]
    target, written = (numba.int64(result.ctypes.data) + LINE - 1) & -LINE, len(result) // 8 - 1
    ahead = pitch * (64 // lines + 1) if runs > 1 else 4096
    total = 0
    for piece in numba.prange(pieces):
        i, folded = numba.int64(piece), splat(LINE_VECTOR, 0)
        first, end = runs * i // pieces, runs * (i + 1) // pieces
        low, high = 0, lines
        if runs == 1:
            first, end, low, high = 0, 1, (lines - 1) * i // pieces, (lines - 1) * (i + 1) // pieces
        for run in range(first, end):
            row = (start + run * pitch) & -LINE
            for line in range(low, high):
                prefetch(row + line * LINE + ahead)
                folded ^= load(LINE_VECTOR, row + line * LINE)
        for line in range(written * i // pieces, written * (i + 1) // pieces):
            store(target + line * LINE, folded)
        total += highest_lane(folded)
    return total


@numba.njit(parallel=True)
def _scattered(table: Any, probes: Any, rows: Any, chosen: Any, result: Any) -> int:
    """One random read of `table` for each probe, and a copy of each chosen row (-1: none)."""
    total, count, size = 0, len(chosen), rows.strides[0]
    base, source = numba.int64(table.ctypes.data), numba.int64(rows.ctypes.data)
    target, pitch = numba.int64(result.ctypes.data), size if len(result) else 0
    ahead = max(2 * AHEAD * LINE // (size + LINE), 4)
    for piece in numba.prange(-(-count // BLOCK)):
        first = numba.int64(piece) * BLOCK
        end, folded = min(first + BLOCK, count), 0
        for i in range(first, end if len(probes) else first):
            prefetch(base + 8 * probes[numba.uint64(min(i + 2 * AHEAD, count - 1))])
            folded ^= load(numba.int64, base + 8 * probes[numba.uint64(i)])
        for i in range(first, end):
            soon = source + size * max(chosen[numba.uint64(min(i + ahead, count - 1))], 0)
            row = source + size * max(chosen[numba.uint64(i)], 0)
            prefetch(soon + size - 1)
            if size < LINE:
                folded ^= load(numba.int32, row)
                if pitch:
                    move_piece(target + i * pitch, row, 4)
            for offset in range(0, size - LINE + 1, LINE):
                prefetch(soon + offset)
                if pitch:
                    move_piece(target + i * pitch + offset, row + offset, LINE)
                else:
                    folded ^= load(numba.int32, row + offset)
        total += folded
    return total


def touched_lines(view: Any) -> Any:
    """Runs of words in the view's memory that are about the cache lines that it touches."""
    axes = sorted((abs(s), n) for s, n in zip(view.strides, view.shape, strict=True) if n > 1 and s)
    low, high = np.lib.array_utils.byte_bounds(view)
    run, runs = view.itemsize, 1
    for stride, extent in axes:
        if runs == 1 and stride - run < LINE:
            run += stride * (extent - 1)
        else:
            runs *= extent
    pitch = (high - low - run) // max(runs - 1, 1) // 8 * 8
    lowest = view[tuple(slice(None, None, -1 if s < 0 else 1) for s in view.strides)]
    memory = np.lib.stride_tricks.as_strided(
        lowest, ((high - low) // view.itemsize,), (view.itemsize,)
    )
    words = memory.view(np.uint8)[: (high - low) // 8 * 8].view(np.int64)
    if runs == 1:
        return words[None]
    return np.lib.stride_tricks.as_strided(words, (runs - 1, -(-run // 8)), (pitch, 8))


def picked_bytes(work: Any) -> int:
    """Of the cache lines that a take_along_axis with random indices touches, on average."""
    length, item = work.shape[work.axis], np.dtype(work.dtype).itemsize
    row = item * math.prod(work.shape[work.axis + 1 :])
    own = item * math.prod(work.picks[work.axis + 1 :])  # bytes in which neighbours pick alone
    sharing = max(LINE // row, 1)  # positions along the axis in a line
    draws = work.picks[work.axis] * (min(own, LINE) // item)
    touched = 1 - (1 - min(sharing / length, 1)) ** draws
    return int(touched * item * math.prod(work.shape))


def streaming(view: Any, result_bytes: int) -> Callable[[], Any]:
    source = touched_lines(view)
    pieces = max((source.nbytes + result_bytes) >> 16, 1)

    def call() -> Any:
        result = np.empty(result_bytes // 8, np.int64)
        return _stream(source, result, pieces), result

    return call


def gathering(keys: int, rows: Any, chosen: Any, written_rows: int) -> Callable[[], Any]:
    """A table of 16 bytes a key is probed once for each lookup, unless there are no keys."""
    table = np.ones(2 * keys + 1, np.int64)
    probes = np.random.default_rng(0).integers(0, len(table), len(chosen) if keys else 0)
    rows = rows.reshape(len(rows), -1).view(np.uint8)  # Numba has no float16

    def call() -> Any:
        result = np.empty((written_rows, rows.shape[1]), rows.dtype)
        return _scattered(table, probes, rows, chosen, result), result

    return call
