"""What follows a search: merging partial winners and writing results.

Winners are two parallel int64 arrays, scores and indices, with room for a last whole vector.
"""

from collections.abc import Callable

from numba import int8, int16, int32, int64

from fastops.cpu.argminmax.jobs import Arrays, Merge, Output
from fastops.cpu.argminmax.traversals import MAX_WINNERS
from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    load,
    set_word,
    store,
    store_as,
    swap_bytes,
    word,
)
from fastops.cpu.compiler.simd import WORD_LANES, WORDS, bits, resize, select, vector
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.runtime.status import BAD_DATA, DONE
from fastops.cpu.shared.memory import write_ahead
from fastops.cpu.shared.scores import wins
from fastops.cpu.shared.walker import locate

WINNERS_BYTES = 8 * MAX_WINNERS
FINISHING_BYTES = WINNERS_BYTES  # the space that `finish` needs
SEARCHING_BYTES = 80 << 10  # and that a kernel without a mask does
BYTES, HALVES, QUADS = (vector(width, WORD_LANES) for width in (1, 2, 4))


@helper
def _element(address: int, width: int) -> int:
    if width == 4:
        return load(int32, address)
    if width == 8:
        return load(int64, address)
    return load(int16, address) if width == 2 else load(int8, address)


@helper
def _write_words(target: int, stride: int, width: int, words: int, count: int) -> None:
    """Write the low `width` bytes of each word."""
    whole = count - count % WORD_LANES if stride == width else 0
    for i in range(0, whole, WORD_LANES):
        some = load(WORDS, words + 8 * i)
        if width == 8:
            write_ahead(target + 8 * i)
            store(target + 8 * i, some)
        elif width == 4:
            store(target + 4 * i, resize(QUADS, some, False))
        elif width == 2:
            store(target + 2 * i, resize(HALVES, some, False))
        else:
            store(target + i, resize(BYTES, some, False))
    for i in range(whole, count):
        if width == 8:
            store(target + i * stride, word(words, i))
        elif width == 4:
            store_as(int32, target + i * stride, word(words, i))
        elif width == 2:
            store_as(int16, target + i * stride, word(words, i))
        else:
            store_as(int8, target + i * stride, word(words, i))


def finish() -> Callable[..., int]:
    """Write the winners of `count` neighbouring results, or keep them as one part's partials."""

    def run(
        output: int,
        operands: int,
        space: int,
        source: int,
        target: int,
        part: int,
        count: int,
        scores: int,
        indices: int,
    ) -> int:
        a, arrays = load(Output, output), load(Arrays, operands)
        target += a.result_offset
        if a.partial:
            partials = arrays.partials + 8 * (2 * part * a.results + target)
            _write_words(partials, 8 * a.lane.target, 8, scores, count)
            _write_words(partials + 8 * a.results, 8 * a.lane.target, 8, indices, count)
            return DONE
        if arrays.values:  # read back, because scores fold -0.0 and the payloads of NaNs
            x, values = arrays.x + a.x_offset + source, arrays.values + target * a.width
            for i in range(count):
                index = word(indices, i)
                if index == a.nobody:
                    set_word(space, i, a.blank)
                    continue
                offset = (
                    index * a.index_stride
                    if a.by_index.rank < 2
                    else locate(a.by_index, index).source
                )
                set_word(space, i, _element(x + i * a.lane.source + offset, a.width))
            _write_words(values, a.lane.target * a.width, a.width, space, count)
        if a.skips_nan or arrays.where:
            for i in range(0, count, WORD_LANES):
                empty = load(WORDS, indices + 8 * i) == a.nobody
                if a.skips_nan:
                    empty |= load(WORDS, scores + 8 * i) == a.nan_score
                if bits(empty) & ((1 << min(count - i, WORD_LANES)) - 1):
                    if not a.fills:
                        return BAD_DATA
                    store(indices + 8 * i, select(empty, a.fill, load(WORDS, indices + 8 * i)))
        if a.index_swapped:
            for i in range(count):
                set_word(indices, i, swap_bytes(word(indices, i), 8) >> (64 - 8 * a.index_width))
        result = arrays.indices + target * a.index_width
        _write_words(result, a.lane.target * a.index_width, a.index_width, indices, count)
        return DONE

    return run


def merge() -> Callable[..., int]:
    """Pick among the partial winners of each result."""
    carve = carver(WINNERS_BYTES, WINNERS_BYTES, FINISHING_BYTES)

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Merge, arguments), load(Arrays, operands)
        out = a.output
        scores, indices, finishing = carve(space)
        for number in range(first, end):
            tile = locate(a.kept, number)
            count = tile.counts[0]
            for part in range(a.parts):
                partials = arrays.partials + 8 * (
                    2 * part * out.results + out.result_offset + tile.target
                )
                for i in range(count):
                    score = word(partials, i * out.lane.target)
                    index = word(partials, i * out.lane.target + out.results)
                    better = (part == 0) | wins(
                        score, index, word(scores, i), word(indices, i), a.tie
                    )
                    set_word(scores, i, select(better, score, word(scores, i)))
                    set_word(indices, i, select(better, index, word(indices, i)))
            winners = tile.source, tile.target, 0, count, scores, indices
            failure = call(out.finish, (arguments, operands, finishing, *winners))
            if failure:
                return failure
        return DONE

    return run
