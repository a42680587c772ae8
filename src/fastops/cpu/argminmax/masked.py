"""The search with a mask. Masked places become losers, and another kernel searches each tile."""

from collections.abc import Callable

from numba import uint8

from fastops.cpu.argminmax.jobs import Arrays, Search
from fastops.cpu.argminmax.routes import MASKED_BYTES, REPEATED_BYTES, Masking
from fastops.cpu.argminmax.winners import SEARCHING_BYTES, WINNERS_BYTES
from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    load,
    prefetch,
    quotient,
    record_bytes,
    scratch,
    store,
    store_as,
)
from fastops.cpu.compiler.simd import (
    SIGNED,
    WORD_LANES,
    WORDS,
    Vec,
    bits,
    lane_numbers,
    maximum,
    resize,
    select,
    vector,
)
from fastops.cpu.compiler.target import LINE_BYTES, READ_AHEAD_BYTES, VECTOR_BYTES
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.runtime.launch import Inner
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.scores import wins
from fastops.cpu.shared.walker import locate

LOWEST = -(2**63)
OPERANDS_BYTES = record_bytes(Arrays)
REPEATED_MASK_BYTES = REPEATED_BYTES + VECTOR_BYTES
_PARTIALS_BYTES = 2 * WINNERS_BYTES + VECTOR_BYTES
_WINNERS_BYTES = WINNERS_BYTES + VECTOR_BYTES
_carve = carver(
    MASKED_BYTES, _WINNERS_BYTES, _WINNERS_BYTES, _PARTIALS_BYTES, _PARTIALS_BYTES, SEARCHING_BYTES
)


def blend(width: int) -> Callable[..., int]:
    """Brings a tile into scratch."""
    kind, element, lanes = vector(width), SIGNED[width], VECTOR_BYTES // width
    flags = vector(1, lanes)

    @helper
    def blended(m: Masking, source: int, mask: int, hides: bool) -> Vec:
        value, unset = load(kind, source), resize(kind, load(flags, mask), False) == 0
        return select(unset, value, m.loser) if hides else select(unset, m.loser, value)

    @helper
    def in_vectors(m: Masking, target: int, source: int, mask: int, hides: bool) -> None:
        last, i = m.line.extent - lanes, 0
        while i + 2 * LINE_BYTES // width <= last:
            prefetch(source + i * width + m.ahead.source)
            prefetch(source + i * width + m.ahead.source + LINE_BYTES)
            prefetch(mask + i + m.ahead.mask)
            if width == 1:
                prefetch(mask + i + m.ahead.mask + LINE_BYTES)
            for _ in range(2 * LINE_BYTES // VECTOR_BYTES):
                store(target + i * width, blended(m, source + i * width, mask + i, hides))
                i += lanes
        while True:
            i = min(i, last)
            prefetch(source + i * width + m.ahead.source)
            store(target + i * width, blended(m, source + i * width, mask + i, hides))
            if i == last:
                return
            i += lanes

    @helper
    def with_one_mask(m: Masking, target: int, source: int, where: int) -> None:
        """All lines as one, whose mask is read from wherever in a line each vector starts."""
        count, repeated = m.line.extent, scratch(REPEATED_MASK_BYTES)
        for i in range(count + lanes):
            flag = load(uint8, where + i * m.line.mask if i < count else repeated + i - count)
            store_as(uint8, repeated + i, flag)
        last, advance, phase = count * m.outer.extent - lanes, lanes % count, 0
        for i in range(0, last * width, VECTOR_BYTES):
            prefetch(source + i + READ_AHEAD_BYTES)
            store(target + i, blended(m, source + i, repeated + phase, m.hides != 0))
            phase += advance - (count if phase + advance >= count else 0)
        end = last * width
        store(target + end, blended(m, source + end, repeated + last % count, m.hides != 0))

    def run(arguments: int, target: int, x: int, where: int) -> int:
        a = load(Search, arguments)
        m = load(Masking, a.masking)
        if m.repeats and not a.ordering.swapped:
            with_one_mask(m, target, x, where)
            return DONE
        count = m.line.extent
        for _ in range(m.outer.extent):
            source = x
            in_place = m.line.mask == 1 and count >= lanes
            if m.line.source != width or a.ordering.swapped or not in_place:
                call(a.stage, (target, x, count, m.line.source, a.ordering.swapped))
                source = target
            if in_place and m.hides:
                in_vectors(m, target, source, where, True)
            elif in_place:
                in_vectors(m, target, source, where, False)
            elif m.line.mask or (load(uint8, where) == 0) != m.hides:
                for i in range(count):
                    allowed = (load(uint8, where + i * m.line.mask) == 0) == m.hides
                    place = target + i * width
                    store_as(element, place, select(allowed, load(element, place), m.loser))
            target, x, where = target + count * width, x + m.outer.source, where + m.outer.mask
        return DONE

    return run


@helper
def _search(job: Inner, source: int, partials: int, space: int) -> None:
    operands = scratch(OPERANDS_BYTES)
    store(operands, Arrays(source, 0, 0, 0, partials))
    call(job.kernel, (job.arguments, operands, space, 0, job.tiles))


@helper
def _settle_losers(m: Masking, found: int, where: int, firsts: int, space: int) -> None:
    """Where a loser has won, all candidates are equal, so the mask alone picks one or none."""
    count, searched = m.lane.extent, False
    for i in range(0, count, WORD_LANES):
        score, index = load(WORDS, found + 8 * i), load(WORDS, found + 8 * (count + i))
        lost = (score == m.loser_score) & (lane_numbers(WORDS) < count - i)
        if bits(lost):
            if not searched:
                _search(m.search_mask, where, firsts, space)
                searched = True
            allowed = load(WORDS, firsts + 8 * i) > m.masked_score
            first = select(allowed, load(WORDS, firsts + 8 * (count + i)), -1)
            store(found + 8 * (count + i), select(lost, first, index))


def masked() -> Callable[..., int]:
    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Search, arguments), load(Arrays, operands)
        m, lane = load(Masking, a.masking), a.output.lane
        staged, scores, indices, found, firsts, searching = _carve(space)
        count = m.lane.extent
        for number in range(first, end):
            place, part = quotient(number, a.parts), number % a.parts
            tile, start = locate(a.kept, place), part * a.part_segments
            # A tile at an edge moves back until it is whole.
            back = count - tile.counts[0]
            source = tile.source - back * lane.source
            mask = arrays.where + m.offset + locate(m.kept, place).source - back * m.lane.mask
            for segment in range(start, min(start + a.part_segments, a.reduced.tiles)):
                piece = locate(a.reduced, segment)
                early = m.run.extent - piece.counts[0]
                x = arrays.x + a.x_offset + source + piece.source - early * m.run.source
                where = mask + locate(m.reduced, segment).source - early * m.run.mask
                origin = a.index_offset + piece.target - early * a.run.target
                call(m.blend, (arguments, staged, x, where))
                _search(m.search, staged, found, searching)
                _settle_losers(m, found, where, firsts, searching)
                for i in range(0, 8 * count, 8 * WORD_LANES):
                    step = load(WORDS, found + 8 * count + i)
                    score = select(step < 0, LOWEST, load(WORDS, found + i))
                    index = step if a.run.target == 1 else step * a.run.target
                    index = select(step < 0, a.output.nobody, index + origin)
                    if segment > start:
                        old_score, old_index = load(WORDS, scores + i), load(WORDS, indices + i)
                        better = wins(score, index, old_score, old_index, a.tie)
                        score, index = maximum(score, old_score), select(better, index, old_index)
                    store(scores + i, score)
                    store(indices + i, index)
            own = tile.source, tile.target, part, tile.counts[0]
            winners = scores + 8 * back, indices + 8 * back
            failure = call(a.output.finish, (arguments, operands, searching, *own, *winners))
            if failure:
                return failure
        return DONE

    return run
