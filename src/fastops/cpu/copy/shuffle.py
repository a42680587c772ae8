"""Copies by permuting the bytes of vectors, as `patterns` has worked out."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    load,
    move_piece,
    nth,
    prefetch,
    prefetch_to_write,
    quotient,
    scratch,
    store,
    word,
)
from fastops.cpu.compiler.simd import Vec, below, permute, select, vector
from fastops.cpu.compiler.target import PERMUTE_BATCH, PERMUTE_BYTES
from fastops.cpu.copy.jobs import Arrays
from fastops.cpu.copy.patterns import MAX_SHUFFLE_LOADS
from fastops.cpu.copy.routes import Shuffle
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.memory import copy_bytes, part_storer
from fastops.cpu.shared.walker import locate

TABLES_BYTES = 2 * PERMUTE_BYTES * MAX_SHUFFLE_LOADS
SHORT_ROW_BYTES = 256


@helper
def _safe_range(a: Shuffle, chunks: int) -> tuple[int, int]:
    """The offsets from which this many chunks can be loaded as whole vectors: start and length."""
    travel = (chunks - 1) * a.advance
    return a.safe_start - min(travel, 0), max(a.safe_length - abs(travel), 0)


def shuffle(loads: int) -> Callable[..., int]:
    """Rows that repeat a short pattern: each chunk is picked from a few vectors by a table."""
    kind = vector(1, PERMUTE_BYTES)
    store_part = part_storer(PERMUTE_BYTES)

    @helper
    def vectors_at(source: int, starts: Any) -> Any:
        """Those beyond `loads` are never used, and so never read."""
        return (
            load(kind, source + starts[0]),
            load(kind, source + starts[1]),
            load(kind, source + starts[2]),
            load(kind, source + starts[3]),
        )

    @helper
    def pick(vectors: Any, lanes: int, owners: Vec) -> Vec:
        """Written out, since wide permutations look too large to LLVM for it to unroll a loop."""
        chunk = permute(kind, vectors[0], lanes)
        if loads > 1:
            chunk = select(owners == 1, permute(kind, vectors[1], lanes), chunk)
        if loads > 2:
            chunk = select(owners == 2, permute(kind, vectors[2], lanes), chunk)
        if loads > 3:
            chunk = select(owners == 3, permute(kind, vectors[3], lanes), chunk)
        return chunk

    @partial(helper, unrolled=True)
    def store_batch(target: int, step: int, batch: Any, lanes: int) -> None:
        owners = load(kind, lanes + PERMUTE_BYTES)
        for i in range(PERMUTE_BATCH):
            store(target + i * step, pick(nth(batch, i), lanes, owners))

    @helper
    def shuffle_batch(a: Shuffle, source: int, starts: Any, target: int, tables: int) -> None:
        for i in range(loads):
            prefetch(source + nth(starts, i) + i * PERMUTE_BATCH // loads * a.advance + a.ahead)
        batch = (
            vectors_at(source, starts),
            vectors_at(source + a.advance, starts),
            vectors_at(source + 2 * a.advance, starts),
            vectors_at(source + 3 * a.advance, starts),
        )
        for output in range(a.outputs if loads > 1 else 1):
            lanes = tables + output * 2 * PERMUTE_BYTES
            prefetch_to_write(target + output * a.output_step + a.target_ahead)
            store_batch(target + output * a.output_step, a.chunk, batch, lanes)

    @helper
    def shuffle_chunk(
        a: Shuffle, source: int, starts: Any, target: int, room: int, tables: int
    ) -> None:
        for i in range(loads):
            prefetch(source + nth(starts, i) + a.ahead)
        vectors = vectors_at(source, starts)
        for output in range(a.outputs if loads > 1 else 1):
            lanes = tables + output * 2 * PERMUTE_BYTES
            chunk = pick(vectors, lanes, load(kind, lanes + PERMUTE_BYTES))
            prefetch_to_write(target + output * a.output_step + a.target_ahead)
            if room >= PERMUTE_BYTES:
                store(target + output * a.output_step, chunk)
            else:
                store_part(target + output * a.output_step, chunk, room)

    @helper
    def shuffle_row(
        a: Shuffle, x: int, offset: int, target: int, size: int, limit: int, tables: int
    ) -> None:
        """Before `limit`, a chunk is stored as a whole vector: later ones overwrite the excess."""
        starts = word(a.starts, 0), word(a.starts, 1), word(a.starts, 2), word(a.starts, 3)
        end = target + size
        last = end - PERMUTE_BYTES - (PERMUTE_BATCH - 1) * a.chunk
        safe_start, safe_length = _safe_range(a, PERMUTE_BATCH)
        while True:
            while target <= last and below(offset - safe_start, safe_length):
                shuffle_batch(a, x + offset, starts, target, tables)
                offset += PERMUTE_BATCH * a.advance
                target += PERMUTE_BATCH * a.chunk
            if target >= end:
                break
            if below(offset - a.safe_start, a.safe_length):
                shuffle_chunk(a, x + offset, starts, target, limit - target, tables)
            else:  # whole vectors would reach outside x
                for output in range(a.outputs):
                    for i in range(min(a.chunk, end - target)):
                        byte = x + offset + word(a.offsets, output * PERMUTE_BYTES + i)
                        move_piece(target + output * a.output_step + i, byte, 1)
            offset += a.advance
            target += a.chunk

    @helper
    def shuffle_short_rows(
        a: Shuffle, x: int, offset: int, target: int, size: int, rows: int, tables: int
    ) -> int:
        """Rows that adjoin in the result, for as long as whole vectors fit. Returns how many."""
        starts = word(a.starts, 0), word(a.starts, 1), word(a.starts, 2), word(a.starts, 3)
        chunks = quotient(size - 1, a.chunk) + 1
        safe_start, safe_length = _safe_range(a, chunks)
        if not below(offset - safe_start, safe_length):
            return 0
        room = offset - safe_start if a.row.source < 0 else safe_start + safe_length - 1 - offset
        safe_rows = quotient(room, max(abs(a.row.source), 1)) + 1
        rows = max(min(rows - quotient(PERMUTE_BYTES, size) - 1, safe_rows), 0)
        if chunks == 2:  # an inner loop this short would double the time
            for row in range(rows):
                source, at = x + offset + row * a.row.source, target + row * size
                shuffle_chunk(a, source, starts, at, PERMUTE_BYTES, tables)
                shuffle_chunk(a, source + a.advance, starts, at + a.chunk, PERMUTE_BYTES, tables)
            return rows
        for row in range(rows):
            source, at = x + offset + row * a.row.source, target + row * size
            for i in range(chunks):
                shuffle_chunk(
                    a, source + i * a.advance, starts, at + i * a.chunk, PERMUTE_BYTES, tables
                )
        return rows

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Shuffle, arguments), load(Arrays, operands)
        tables = scratch(TABLES_BYTES)  # aligned, since they are read for every chunk
        copy_bytes(tables, a.tables, a.outputs * 2 * PERMUTE_BYTES)
        for number in range(first, end):
            tile = locate(a.walk, number)
            periods, rows, _, _ = tile.counts
            x, result = arrays.x + a.offset, arrays.result + tile.target
            size = periods * a.period
            done = 0
            if a.row.target == size and size < SHORT_ROW_BYTES:
                done = shuffle_short_rows(a, x, tile.source, result, size, rows, tables)
            for row in range(done, rows):
                offset, target = tile.source + row * a.row.source, result + row * a.row.target
                limit = result + rows * size if a.row.target == size else target + size
                shuffle_row(a, x, offset, target, size, limit, tables)
        return DONE

    return run
