"""Resolves a block of indices, and then moves their rows, of any layout."""

from collections.abc import Callable
from functools import partial

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import call, load, prefetch, quotient, store, word
from fastops.cpu.compiler.simd import (
    WORD_LANES,
    WORDS,
    lane_numbers,
    select,
)
from fastops.cpu.compiler.target import LINE_BYTES, READ_AHEAD_BYTES
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.gather.loops import Arrays, Gather
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.hashing import RESOLVING_BYTES
from fastops.cpu.shared.memory import mover, prefetch_range, strided_mover
from fastops.cpu.shared.rows import PREFETCHED_BYTES, ROWS_BYTES, write_hits
from fastops.cpu.shared.streaming import stream_all
from fastops.cpu.shared.walker import Tile, locate


def gather(piece: int, exact: bool) -> Callable[..., int]:
    move, move_row = mover(piece, exact), strided_mover(piece, exact)
    carve = carver(ROWS_BYTES, ROWS_BYTES, RESOLVING_BYTES)

    @helper
    def fetch(source: int, size: int) -> None:
        if piece == LINE_BYTES and not exact:
            prefetch_range(source, min(size, PREFETCHED_BYTES))
        else:
            prefetch(source)
            if piece > 8 or not exact:
                prefetch(source + size - 1)

    @partial(helper, unrolled=piece <= 16)
    def move_all(
        target: int, step: int, sources: int, shift: int, count: int, size: int, ahead: int
    ) -> None:
        for i in range(ahead):
            fetch(word(sources, i) + shift, size)
        fetching = count - ahead if ahead else 0
        for i in range(fetching):
            fetch(word(sources, i + ahead) + shift, size)
            move(target + i * step, word(sources, i) + shift, size, step == size)
        for i in range(max(fetching, 0), count):
            move(target + i * step, word(sources, i) + shift, size, step == size)

    @helper
    def by_columns(
        a: Gather, tile: Tile, rows: int, sources: int, x: int, fill: int, result: int
    ) -> None:
        count, size, inners, outers = tile.counts
        for inner in range(inners):
            for i in range(0, count, WORD_LANES):
                row = load(WORDS, rows + 8 * i)
                source = row * a.source_step + (x + inner * a.inner.source)
                if a.allows_misses:
                    miss = a.zeros or fill + inner * a.fill_inner
                    source = select(row < 0, (lane_numbers(WORDS) + i) * a.fill_step + miss, source)
                store(sources + 8 * i, source)
            for outer in range(outers):
                target = result + inner * a.inner.target + outer * a.outer.target
                move_all(
                    target, a.target_step, sources, outer * a.outer.source, count, size, a.ahead
                )

    @helper
    def by_rows(a: Gather, tile: Tile, rows: int, x: int, fill: int, result: int) -> None:
        count, size, inners, outers = tile.counts
        reach, streams = inners * a.inner.source, piece == LINE_BYTES and a.streams != 0
        for outer in range(outers):
            plane, shift = x + outer * a.outer.source, outer * a.outer.target
            for i in range(count):
                if a.ahead and i + a.ahead < count and not streams:
                    soon = plane + word(rows, i + a.ahead) * a.source_step
                    prefetch_range(soon + min(reach, 0), min(abs(reach), PREFETCHED_BYTES))
                source, stride = plane + word(rows, i) * a.source_step, a.inner.source
                if word(rows, i) < 0:
                    source = a.zeros or fill + outer * a.fill_outer + i * a.fill_step
                    stride = 0 if a.zeros else a.fill_inner
                target, step = result + shift + i * a.target_step, a.inner.target
                if streams:
                    soon = plane + word(rows, min(i + a.ahead, count - 1)) * a.source_step
                    ahead = soon - source if size <= READ_AHEAD_BYTES else READ_AHEAD_BYTES
                    stream_all(target, step, source, stride, inners, size, ahead)
                else:
                    move_row(target, step, source, stride, inners, size)

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Gather, arguments), load(Arrays, operands)
        rows, sources, resolving = carve(space)
        resolved = -1
        for number in range(first, end):
            tile = locate(a.walk, number)
            if tile.start != resolved:
                resolved, count = tile.start, tile.counts[0]
                keys = arrays.indices, arrays.buckets
                failure = call(
                    a.resolver.resolve, (arguments, *keys, resolving, resolved, count, rows)
                )
                if arrays.hits:
                    write_hits(arrays.hits + resolved, rows, count)
                elif failure and not a.allows_misses:
                    return failure
            x, result = arrays.x + a.offset + tile.source, arrays.result + tile.target
            # The fill is laid out like the result, or like one row of it.
            fill = arrays.fill + tile.target + resolved * a.fill_step
            if arrays.fill and a.moves:
                fill -= quotient(tile.target, a.target_step) * a.target_step
            if a.moves and (a.by_rows or a.streams):  # either order suits such long rows
                by_rows(a, tile, rows, x, fill, result)
            elif a.moves:
                by_columns(a, tile, rows, sources, x, fill, result)
        return DONE

    return run
