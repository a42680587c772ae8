"""Gathers rows into another dtype: long items where they lie, and short ones through scratch."""

from collections.abc import Callable

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import call, load, memset, quotient, record_bytes, word
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.convert.routes import STAGED_BYTES
from fastops.cpu.gather.loops import Arrays
from fastops.cpu.gather.stages import Converted
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.hashing import RESOLVING_BYTES
from fastops.cpu.shared.memory import copy_bytes, prefetch_range
from fastops.cpu.shared.resolver import Resolver
from fastops.cpu.shared.rows import PREFETCHED_BYTES, ROWS_BYTES, write_hits
from fastops.cpu.shared.walker import locate

CONVERTER_OFFSET = record_bytes(Resolver)
_carve = carver(ROWS_BYTES, STAGED_BYTES, RESOLVING_BYTES)


@helper
def _convert_hits(arguments: int, rows: int, count: int, x: int, target: int, staged: int) -> int:
    a, converter = load(Converted, arguments), arguments + CONVERTER_OFFSET
    convert, formats = a.converter.convert, a.converter.conversion
    item, held, status = a.length * formats.source.width, 0, DONE
    capacity = quotient(STAGED_BYTES, formats.source.width) - a.length
    for i in range(-a.ahead, count):
        if i + a.ahead < count:
            soon = x + max(word(rows, i + a.ahead), 0) * a.source_step
            prefetch_range(soon, min(item, PREFETCHED_BYTES))
        for piece in range(a.inner.tiles if i >= 0 else 0):
            row = word(rows, i)
            source = x + row * a.source_step + locate(a.inner, piece).source
            if not a.stages:
                if row >= 0:
                    status |= call(convert, (converter, source, target, a.length, 0, 0))
                target += a.length * formats.target.width
                continue
            if row >= 0:
                copy_bytes(staged + held * formats.source.width, source, item)
            else:
                memset(staged + held * formats.source.width, 0, item)
            held += a.length
            if held > capacity:
                status |= call(convert, (converter, staged, target, held, 0, 0))
                target, held = target + held * formats.target.width, 0
    return status | call(convert, (converter, staged, target, held, 0, 0))


def converted() -> Callable[..., int]:
    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Converted, arguments), load(Arrays, operands)
        rows, staged, resolving = _carve(space)
        resolved = -1
        for number in range(first, end):
            tile = locate(a.walk, number)
            count, target = tile.counts[0], arrays.result + tile.target
            if tile.start != resolved:
                resolved, keys = tile.start, (arrays.indices, arrays.buckets, resolving)
                failure = call(a.resolver.resolve, (arguments, *keys, resolved, count, rows))
                if arrays.hits:
                    write_hits(arrays.hits + resolved, rows, count)
                elif failure and not arrays.fill:
                    return failure
            x = arrays.x + tile.source
            failure = _convert_hits(arguments, rows, count, x, target, staged)
            if failure:
                return failure
            for i in range(count if a.inner.tiles else 0):
                if word(rows, i) < 0 and arrays.fill:
                    fill = arrays.fill + (resolved + i) * a.fill_step
                    copy_bytes(target + i * a.target_step, fill, a.target_step)
                elif word(rows, i) < 0:
                    memset(target + i * a.target_step, 0, a.target_step)
        return DONE

    return run
