"""Resolves indices to rows, and gathers rows."""

from collections.abc import Callable
from functools import partial

from fastops.cpu.indices import BLOCK
from fastops.cpu.kernels.compiler import helper
from fastops.cpu.kernels.intrinsics import call, load, prefetch, scratch, store, word
from fastops.cpu.kernels.memory import copy_bytes, mover, prefetch_range, strided_mover
from fastops.cpu.kernels.simd import (
    WORD_LANES,
    WORDS,
    below,
    bits,
    lane_numbers,
    resize,
    select,
    vector,
)
from fastops.cpu.kernels.streaming import stream_all
from fastops.cpu.kernels.table import RESOLVING_BYTES
from fastops.cpu.kernels.walker import Tile, locate
from fastops.cpu.kernels.workspace import carver
from fastops.cpu.lookup import MAX_AHEAD, Find, Gather
from fastops.cpu.resolver import Resolver
from fastops.cpu.status import BAD_DATA, DONE
from fastops.cpu.target import LINE_BYTES, READ_AHEAD_BYTES

ROWS_BYTES = 8 * (BLOCK + MAX_AHEAD + WORD_LANES)
FLAGS = vector(1, WORD_LANES)
# The hardware follows a longer row by itself once it has seen the start.
PREFETCHED_BYTES = 1024


def bounded() -> Callable[..., int]:
    """Resolves a block of indices to rows. One that is out of range is bad data, and gives -1."""

    def run(
        resolver: int, indices: int, index: int, space: int, first: int, count: int, rows: int
    ) -> int:
        a = load(Resolver, resolver)
        call(a.reader.read, (resolver, indices, first, count, rows))
        outside = 0
        for i in range(0, count, WORD_LANES):
            row = load(WORDS, rows + 8 * i)
            row += (row >> 63) & a.wrap
            inside = below(row, a.limit)
            outside |= ~bits(inside) & bits(lane_numbers(WORDS) < count - i)
            store(rows + 8 * i, select(inside, row, -1))
        return BAD_DATA if outside else DONE

    return run


@helper
def _write_hits(target: int, rows: int, count: int) -> None:
    flags = scratch(BLOCK)
    for i in range(0, count, WORD_LANES):
        store(flags + i, resize(FLAGS, load(WORDS, rows + 8 * i) >= 0, False))
    copy_bytes(target, flags, count)


def find() -> Callable[..., int]:
    """Arrays: (lookups, index, result)."""
    carve = carver(ROWS_BYTES, RESOLVING_BYTES)

    def run(arguments: int, arrays: int, space: int, first: int, end: int) -> int:
        a = load(Find, arguments)
        rows, resolving = carve(space)
        for number in range(first, end):
            tile = locate(a.walk, number)
            count = tile.counts[0]
            keys = word(arrays, 0), word(arrays, 1)
            call(a.resolver.resolve, (arguments, *keys, resolving, tile.start, count, rows))
            if a.gives_rows:
                copy_bytes(word(arrays, 2) + 8 * tile.start, rows, 8 * count)
            else:
                _write_hits(word(arrays, 2) + tile.start, rows, count)
        return DONE

    return run


def gather(piece: int, exact: bool) -> Callable[..., int]:
    """Arrays: (indices, x, result), or (lookups, values, default, index, result, hits)."""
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
        a: Gather, tile: Tile, rows: int, sources: int, x: int, default: int, result: int
    ) -> None:
        count, size, inners, outers = tile.counts
        for inner in range(inners):
            for i in range(0, count, WORD_LANES):
                row = load(WORDS, rows + 8 * i)
                source = row * a.source_step + (x + inner * a.inner.source)
                if not a.strict:
                    miss = a.zeros or default + inner * a.inner.target
                    source = select(
                        row < 0, (lane_numbers(WORDS) + i) * a.default_step + miss, source
                    )
                store(sources + 8 * i, source)
            for outer in range(outers):
                target = result + inner * a.inner.target + outer * a.outer.target
                move_all(
                    target, a.target_step, sources, outer * a.outer.source, count, size, a.ahead
                )

    @helper
    def by_rows(a: Gather, tile: Tile, rows: int, x: int, default: int, result: int) -> None:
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
                    source = a.zeros or default + shift + i * a.default_step
                    stride = 0 if a.zeros else a.inner.target
                target, step = result + shift + i * a.target_step, a.inner.target
                if streams:
                    soon = plane + word(rows, min(i + a.ahead, count - 1)) * a.source_step
                    ahead = soon - source if size <= READ_AHEAD_BYTES else READ_AHEAD_BYTES
                    stream_all(target, step, source, stride, inners, size, ahead)
                else:
                    move_row(target, step, source, stride, inners, size)

    def run(arguments: int, arrays: int, space: int, first: int, end: int) -> int:
        a = load(Gather, arguments)
        rows, sources, resolving = carve(space)
        resolved = -1
        for number in range(first, end):
            tile = locate(a.walk, number)
            if tile.start != resolved:
                resolved, count = tile.start, tile.counts[0]
                keys = word(arrays, 0), word(arrays, 3)
                failure = call(
                    a.resolver.resolve, (arguments, *keys, resolving, resolved, count, rows)
                )
                if not a.strict:
                    _write_hits(word(arrays, 5) + resolved, rows, count)
                elif failure:
                    return failure
            x, result = (
                word(arrays, 1) + tile.source,
                word(arrays, 2 if a.strict else 4) + tile.target,
            )
            # The default is laid out like the result, or like one row of it.
            default = word(arrays, 2) + tile.target + resolved * (a.default_step - a.target_step)
            if a.moves and (a.by_rows or a.streams):  # either order suits such long rows
                by_rows(a, tile, rows, x, default, result)
            elif a.moves:
                by_columns(a, tile, rows, sources, x, default, result)
        return DONE

    return run
