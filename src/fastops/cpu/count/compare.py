"""Counts a few classes by comparing vectors of labels with each."""

from collections.abc import Callable

from numba import int32

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import call, load, memset, store, store_as
from fastops.cpu.compiler.simd import Vec, lane_numbers, lane_sum, resize, select, splat, vector
from fastops.cpu.compiler.target import VECTOR_BYTES
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.copy.inner import run_copy
from fastops.cpu.copy.turning import TRANSPOSE_SCRATCH
from fastops.cpu.count.routes import COMPARED_BLOCK, MAX_COMPARED, VOTE_BYTES, Arrays, Count, Source
from fastops.cpu.count.tally import write_counts
from fastops.cpu.runtime.status import BAD_DATA, DONE
from fastops.cpu.shared.classes import read_classes
from fastops.cpu.shared.memory import copy_bytes, prefetch_range
from fastops.cpu.shared.resolver import NO_CLASS
from fastops.cpu.shared.walker import locate
from fastops.plan.conversion import SIGNED, UNSIGNED

BYTES = vector(1)
TOGETHER = 4  # classes that share the load of a vector
_LABELS_BYTES = VOTE_BYTES + 2 * COMPARED_BLOCK
_COUNTS_BYTES = VOTE_BYTES + TOGETHER * COMPARED_BLOCK
_carve = carver(_LABELS_BYTES, _COUNTS_BYTES, VOTE_BYTES, TRANSPOSE_SCRATCH)


@helper
def _read(a: Count, labels: int, first: int, count: int, classes: int) -> bool:
    source = load(Source, a.sources)
    rule = source.depth, source.wrap, a.checks_data
    return read_classes(a.sources, labels, first, count, classes, *rule)


@helper
def _matches(start: int, count: int, step: int, label: int) -> tuple[Vec, Vec, Vec, Vec]:
    """In each lane, how often TOGETHER classes occur among `count` vectors."""
    p = q = r = s = splat(BYTES, 0)
    for i in range(count):
        classes = load(BYTES, start + i * step)
        p -= resize(BYTES, classes == label, True)
        q -= resize(BYTES, classes == label + 1, True)
        r -= resize(BYTES, classes == label + 2, True)
        s -= resize(BYTES, classes == label + 3, True)
    return p, q, r, s


@helper
def _add(counter: int, counts: Vec) -> None:
    store_as(int32, counter, load(int32, counter) + lane_sum(counts))


def runs() -> Callable[..., int]:
    """Vectors lie along the counted axis."""

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Count, arguments), load(Arrays, operands)
        staged, counters, _, _ = _carve(space)
        ready = load(Source, a.sources).ready
        for number in range(first, end):
            tile = locate(a.walk, number)
            memset(counters, 0, 4 * MAX_COMPARED)
            for done in range(0, tile.counts[0], COMPARED_BLOCK):
                count, position = min(COMPARED_BLOCK, tile.counts[0] - done), tile.source + done
                classes, last = arrays.labels_0 + position, (count - 1) & -VECTOR_BYTES
                if not ready or count % VECTOR_BYTES:
                    if not _read(a, arrays.labels_0, position, count, staged):
                        return BAD_DATA
                    real, classes = lane_numbers(BYTES) < count - last, staged
                    store(staged + last, select(real, load(BYTES, staged + last), NO_CLASS))
                for label in range(0, a.classes, TOGETHER):
                    p, q, r, s = _matches(classes, last // VECTOR_BYTES + 1, VECTOR_BYTES, label)
                    _add(counters + 4 * label, p)
                    _add(counters + 4 * label + 4, q)
                    _add(counters + 4 * label + 8, r)
                    _add(counters + 4 * label + 12, s)
            write_counts(arguments, arrays, tile, counters)
        return DONE

    return run


def votes() -> Callable[..., int]:
    """Vectors lie across a short counted axis. Each class gives a plane, to be transposed."""

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Count, arguments), load(Arrays, operands)
        staged, planes, counts, copying = _carve(space)
        lanes, ready, form = a.lines, load(Source, a.sources).ready, a.converter.conversion.target
        for number in range(first, end):
            tile = locate(a.walk, number)
            back = lanes - tile.counts[1]  # a tile at an edge moves back until it is whole
            for row in range(a.length):
                position, line = tile.source - back + row * a.inner, staged + row * lanes
                if ready:
                    prefetch_range(arrays.labels_0 + position + lanes, lanes)
                    copy_bytes(line, arrays.labels_0 + position, lanes)
                elif not _read(a, arrays.labels_0, position, lanes, line):
                    return BAD_DATA
            for i in range(0, lanes, VECTOR_BYTES):
                for label in range(0, a.classes, TOGETHER):
                    p, q, r, s = _matches(staged + i, a.length, lanes, label)
                    store(planes + label * lanes + i, p)
                    store(planes + (label + 1) * lanes + i, q)
                    store(planes + (label + 2) * lanes + i, r)
                    store(planes + (label + 3) * lanes + i, s)
            target = arrays.result + (tile.target - back) * a.classes * form.width
            in_bytes = form.width == 1 and SIGNED <= form.kind <= UNSIGNED
            run_copy(a.transpose, planes, target if in_bytes else counts, copying)
            if not in_bytes:
                call(a.converter.convert, (arguments, counts, target, lanes * a.classes, 0, 0))
        return DONE

    return run
