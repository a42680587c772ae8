"""What follows a search: merging partial winners and writing results.

Winners are two parallel int64 arrays, keys and indices, with room for a last whole vector.
Arrays: (partials, x, indices) or (partials, x, values, indices).
"""

from collections.abc import Callable

from fastops.cpu.argminmax import MAX_WINNERS, Merge, Output
from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import (
    call,
    load,
    scratch,
    set_word,
    store,
    swap_bytes,
    word,
)
from fastops.cpu.kernels.keys import wins
from fastops.cpu.kernels.memory import copy_short
from fastops.cpu.kernels.simd import WORD_LANES, WORDS, bits, resize, select, vector
from fastops.cpu.kernels.walker import locate

WINNERS_BYTES = 8 * MAX_WINNERS
BYTES, HALVES, QUADS = (vector(width, WORD_LANES) for width in (1, 2, 4))


@helper
def _write_indices(target: int, stride: int, width: int, indices: int, count: int) -> None:
    whole = count - count % WORD_LANES if stride == width else 0
    for i in range(0, whole, WORD_LANES):
        found = load(WORDS, indices + 8 * i)
        if width == 8:
            store(target + 8 * i, found)
        elif width == 4:
            store(target + 4 * i, resize(QUADS, found, False))
        elif width == 2:
            store(target + 2 * i, resize(HALVES, found, False))
        else:
            store(target + i, resize(BYTES, found, False))
    for i in range(whole, count):
        copy_short(target + i * stride, indices + 8 * i, width)


def finish() -> Callable[..., int]:
    """Write the winners of `count` neighbouring results, or keep them as one part's partials."""

    def run(
        output: int,
        arrays: int,
        source: int,
        target: int,
        part: int,
        count: int,
        keys: int,
        indices: int,
    ) -> int:
        a = load(Output, output)
        target += a.result_offset
        if a.partial:
            partials = word(arrays, 0) + 8 * (2 * part * a.results + target)
            _write_indices(partials, 8 * a.lane.target, 8, keys, count)
            _write_indices(partials + 8 * a.results, 8 * a.lane.target, 8, indices, count)
            return 1
        if a.returns_values:  # read back, because keys fold -0.0 and the payloads of NaNs
            x, values = word(arrays, 1) + a.x_offset + source, word(arrays, 2) + target * a.width
            for i in range(count):
                index = word(indices, i)
                offset = (
                    index * a.index_stride
                    if a.by_index.rank < 2
                    else locate(a.by_index, index).source
                )
                copy_short(
                    values + i * a.lane.target * a.width, x + i * a.lane.source + offset, a.width
                )
        if a.skips_nan:
            for i in range(0, count, WORD_LANES):
                empty = load(WORDS, keys + 8 * i) == a.nan_key
                if bits(empty) & ((1 << min(count - i, WORD_LANES)) - 1):
                    if not a.fills:
                        return 0
                    store(indices + 8 * i, select(empty, a.fill, load(WORDS, indices + 8 * i)))
        if a.index_swapped:
            for i in range(count):
                set_word(indices, i, swap_bytes(word(indices, i), 8) >> (64 - 8 * a.index_width))
        result = word(arrays, 2 + a.returns_values) + target * a.index_width
        _write_indices(result, a.lane.target * a.index_width, a.index_width, indices, count)
        return 1

    return run


def merge() -> Callable[..., int]:
    """Pick among the partial winners of each result."""

    def run(arguments: int, arrays: int, first: int, end: int) -> int:
        a = load(Merge, arguments)
        out = a.output
        keys, indices = scratch(WINNERS_BYTES), scratch(WINNERS_BYTES)
        for number in range(first, end):
            tile = locate(a.kept, number)
            count = tile.counts[0]
            for part in range(a.parts):
                partials = word(arrays, 0) + 8 * (
                    2 * part * out.results + out.result_offset + tile.target
                )
                for i in range(count):
                    key = word(partials, i * out.lane.target)
                    index = word(partials, i * out.lane.target + out.results)
                    better = (part == 0) | wins(key, index, word(keys, i), word(indices, i), a.tie)
                    set_word(keys, i, select(better, key, word(keys, i)))
                    set_word(indices, i, select(better, index, word(indices, i)))
            if not call(
                out.finish, (arguments, arrays, tile.source, tile.target, 0, count, keys, indices)
            ):
                return 0
        return 1

    return run
