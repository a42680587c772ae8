"""The kernel of lookup_pooled."""

from collections.abc import Callable

from fastops.cpu.compiler import floats
from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    load,
    quotient,
    record_bytes,
    set_word,
    store,
    word,
)
from fastops.cpu.compiler.simd import SIGNED, resize, select, splat, vector
from fastops.cpu.compiler.target import VECTOR_BYTES
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.pooled.routes import MAX_COLUMNS, Arrays, Pooled
from fastops.cpu.runtime.status import BAD_DATA, DONE
from fastops.cpu.shared.hashing import RESOLVING_BYTES
from fastops.cpu.shared.memory import copy_bytes, prefetch_range
from fastops.cpu.shared.resolver import BLOCK, Reader
from fastops.cpu.shared.rows import PREFETCHED_BYTES, ROWS_BYTES
from fastops.cpu.shared.scores import scorer
from fastops.cpu.shared.walker import locate

ROW_BYTES = 8 * MAX_COLUMNS
# A sum is carried over after this many rows, so its error is that of a bag no longer than this.
CARRIED_ROWS = 64
RESOLVER_OFFSET = record_bytes(Reader)


@helper
def _read_bounds(arguments: int, offsets: int, first: int, bags: int, bounds: int) -> bool:
    """Where each bag starts, and where the last ends. False if the offsets break a rule."""
    a = load(Pooled, arguments)
    if not a.ragged:
        for i in range(bags + 1):
            set_word(bounds, i, (first + i) * quotient(a.length, a.bags))
        return True
    call(a.offsets.read, (arguments, offsets, first, bags + 1, bounds))
    start, end = word(bounds, 0), word(bounds, bags)
    sound = (start >= 0 if first else start == 0) and (
        end <= a.length if first + bags < a.bags else end == a.length
    )
    for i in range(bags):
        sound &= word(bounds, i) <= word(bounds, i + 1)
    return sound


def pooled(format: str, takes_maximum: bool) -> Callable[..., int]:
    width = int(format[-2:]) // 8
    sum_width = width if takes_maximum else max(width, 4)
    kind, weight_type = vector(sum_width), SIGNED[sum_width]
    lanes, scores_of = kind.lanes, scorer(sum_width, True)
    stored = vector(width, lanes)
    widen, narrow = floats.CONVERSIONS[format] if sum_width > width else (floats.unchanged,) * 2
    carve = carver(ROWS_BYTES, ROWS_BYTES, ROW_BYTES, ROW_BYTES, ROW_BYTES, RESOLVING_BYTES)

    @helper
    def include(a: Pooled, totals: int, row: int, columns: int, weight: int, first: bool) -> None:
        for i in range(0, columns, lanes):
            value, total = (
                widen(resize(kind, load(stored, row + i * width), True)),
                load(kind, totals + i * sum_width),
            )
            if not takes_maximum:
                value = floats.add(total, floats.multiply(value, weight) if a.weighted else value)
            elif not first:
                value = select(
                    scores_of(value, a.ordering) > scores_of(total, a.ordering), value, total
                )
            store(totals + i * sum_width, value)

    @helper
    def carry(totals: int, carried: int, columns: int, first: bool) -> None:
        """Moves the totals into `carried`, and leaves in them what rounding kept out."""
        for i in range(0, columns * sum_width, VECTOR_BYTES):
            before = splat(kind, 0) if first else load(kind, carried + i)
            total, lost = floats.add_exactly(before, load(kind, totals + i))
            store(carried + i, total)
            store(totals + i, lost)

    @helper
    def bring_back(totals: int, carried: int, columns: int) -> None:
        for i in range(0, columns * sum_width, VECTOR_BYTES):
            store(totals + i, floats.add(load(kind, totals + i), load(kind, carried + i)))

    @helper
    def write(a: Pooled, target: int, totals: int, columns: int, hits: int, staged: int) -> None:
        """Also clears the totals for the next bag."""
        for i in range(0, columns, lanes):
            total = load(kind, totals + i * sum_width)
            if not takes_maximum and a.averages:
                total = floats.divide(total, floats.float_bits(total, max(hits, 1)))
            if a.unrounded:
                store(staged + i * sum_width, total)
            else:
                store(staged + i * width, resize(stored, narrow(total), False))
            store(totals + i * sum_width, splat(kind, 0))
        if a.unrounded:
            copy_bytes(target, staged, columns * sum_width)
        elif a.ordering.swapped:
            call(a.stage, (target, staged, columns, width, 1))
        else:
            copy_bytes(target, staged, columns * width)

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Pooled, arguments), load(Arrays, operands)
        values, weights = arrays.x, arrays.weights
        bounds, rows, totals, carried, staged, resolving = carve(space)
        for number in range(first, end):
            tile = locate(a.walk, number)
            bags, columns = min(tile.counts[0], a.bags), tile.counts[1]
            if not _read_bounds(arguments, arrays.offsets, tile.start, bags, bounds):
                return BAD_DATA
            for i in range(0, columns, lanes):
                store(totals + i * sum_width, splat(kind, 0))
            reach = (columns + lanes - 1 & -lanes) * width
            block = block_end = fetched = word(bounds, 0)
            for bag in range(bags if a.row_bytes else 0):
                hits = 0
                for position in range(word(bounds, bag), word(bounds, bag + 1)):
                    if position == block_end:
                        block, block_end = position, min(position + BLOCK, word(bounds, bags))
                        keys = arrays.indices, arrays.buckets, resolving
                        call(
                            a.resolver.resolve,
                            (arguments + RESOLVER_OFFSET, *keys, block, block_end - block, rows),
                        )
                        fetched = position
                    while fetched < min(position + a.ahead, block_end):
                        soon = word(rows, fetched - block)
                        row = values + tile.source + max(soon, 0) * a.source_step
                        prefetch_range(row, min(columns * width, PREFETCHED_BYTES))
                        fetched += 1
                    if word(rows, position - block) >= 0:
                        offset = tile.source + word(rows, position - block) * a.source_step
                        row = values + offset
                        if a.stages or offset + reach > a.limit:
                            call(
                                a.stage, (staged, row, columns, a.column_stride, a.ordering.swapped)
                            )
                            row = staged
                        weight = (
                            load(weight_type, weights + position * sum_width) if a.weighted else 0
                        )
                        include(a, totals, row, columns, weight, hits == 0)
                        hits += 1
                        if not takes_maximum and not hits & (CARRIED_ROWS - 1):
                            carry(totals, carried, columns, hits == CARRIED_ROWS)
                if not takes_maximum and hits >= CARRIED_ROWS:
                    bring_back(totals, carried, columns)
                write(
                    a,
                    arrays.result + tile.target + bag * a.row_bytes,
                    totals,
                    columns,
                    hits,
                    staged,
                )
        return DONE

    return run
