"""top_k with vectors that run along a row.

One pass takes the lane-wise maxima of each block of a row. At least k elements reach the k-th
highest of those, so a second pass lists only elements that do, from the few blocks that have one.
"""

from collections.abc import Callable
from typing import Any

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    free,
    load,
    lowest_bit,
    malloc,
    quotient,
    scratch,
    set_word,
    store,
    store_as,
    word,
)
from fastops.cpu.compiler.simd import (
    SIGNED,
    bits,
    lane_numbers,
    maximum,
    select,
    shift_right,
    splat,
    vector,
)
from fastops.cpu.compiler.target import VECTOR_BYTES
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.runtime.status import DONE, NO_MEMORY
from fastops.cpu.shared.memory import prefetch_range
from fastops.cpu.shared.scores import scorer, top_finder
from fastops.cpu.top_k.parts import emitter, locate_part
from fastops.cpu.top_k.ranking import lane_ranker, pruner, sorter, threshold_finder
from fastops.cpu.top_k.routes import MAX_BLOCK_BYTES, Arrays, TopK
from fastops.plan.ordering import Ordering

# Sorting this many more candidates than needed is cheaper than leaving them out.
SPARE_CANDIDATES = 16
# Up to this many vectors of maxima, a small k takes its bar from their lane-wise maxima.
FOLDED_VECTORS = 32
VECTORS_BYTES = 8 * MAX_BLOCK_BYTES // VECTOR_BYTES
STAGED_BYTES = MAX_BLOCK_BYTES + VECTOR_BYTES


def rows(width: int, floating: bool) -> Callable[..., int]:
    kind, element = vector(width), SIGNED[width]
    lanes, floor = kind.lanes, -(1 << (8 * width - 1))
    scores_of, top_scores = scorer(width, floating), top_finder(width, floating)
    threshold, prune, sort = threshold_finder(width), pruner(width), sorter(width)
    kth_lane, emit = lane_ranker(width), emitter(width)
    carve = carver(STAGED_BYTES, VECTORS_BYTES)

    @helper
    def readable(a: TopK, x: int, offset: int, count: int, staged: int) -> int:
        """The address of `count` elements that can be read as whole vectors."""
        if a.stages or offset + count * width + VECTOR_BYTES > a.limit:
            call(a.stage, (staged, x + offset, count, a.run.source, a.ordering.swapped))
            return staged
        return x + offset

    @helper
    def first_pass(a: TopK, x: int, offset: int, length: int, maxima: int, staged: int) -> int:
        """Stores the maxima, and gives a score that k elements reach. A last block may be short."""
        start, taken, overall = 0, 0, splat(kind, floor)
        while start < length:
            count = min(a.block, length - start)
            block, whole = (
                readable(a, x, offset + start * a.run.source, count, staged),
                count & -lanes,
            )
            top = splat(kind, floor)
            if whole:
                top = top_scores(block, block + whole * width - VECTOR_BYTES, a.ordering)
            if whole < count:
                rest = scores_of(load(kind, block + whole * width), a.ordering)
                top = select(lane_numbers(kind) < count - whole, maximum(top, rest), top)
            store(maxima + taken * width, top)
            start, taken, overall = start + count, taken + min(count, lanes), maximum(overall, top)
        if 4 * a.k <= 3 * lanes and taken <= FOLDED_VECTORS * lanes:
            return kth_lane(overall, a.k)
        if taken > a.k + SPARE_CANDIDATES // 2:
            return threshold(maxima, taken, a.k, a.k // 8 + 2)
        return floor

    @helper
    def reaching(vectors: int, count: int, bar: int, order: Ordering, raw: bool, found: int) -> int:
        """Lists the vectors in which a score reaches the bar, with no branch to mispredict."""
        listed = 0
        for i in range(count):
            score = load(kind, vectors + i * VECTOR_BYTES)
            set_word(found, listed, i)
            listed += bits((scores_of(score, order) if raw else score) >= bar) != 0
        return listed

    @helper
    def list_candidates(
        a: TopK, x: int, offset: int, length: int, highest_bar: int, lists: Any
    ) -> int:
        space, maxima, blocks, scores, indices = lists
        (staged, vectors), lane_scores = carve(space), scratch(VECTOR_BYTES)
        bar, listed = min(first_pass(a, x, offset, length, maxima, staged), highest_bar), 0
        chosen = reaching(maxima, quotient(length - 1, a.block) + 1, bar, a.ordering, False, blocks)
        for n in range(chosen):
            start = word(blocks, n) * a.block
            top = load(kind, maxima + word(blocks, n) * VECTOR_BYTES)
            # Once k are listed, a later element has to beat the bar, not only reach it.
            if not bits(top > bar) | (bits(top == bar) & -(listed < a.k)):
                continue
            if a.fetched_bytes:
                soon = word(blocks, min(n + 2, chosen - 1)) * a.block
                prefetch_range(x + offset + soon * width, a.fetched_bytes)
            count = min(a.block, length - start)
            if listed + count > a.capacity:
                bar, listed = prune(scores, indices, listed, a.k), a.k
            block = readable(a, x, offset + start * a.run.source, count, staged)
            held = (count + lanes - 1) // lanes
            for m in range(reaching(block, held, bar, a.ordering, True, vectors)):
                i = word(vectors, m) * lanes
                score = scores_of(load(kind, block + i * width), a.ordering)
                above = bits(score > bar)
                marks = above | (bits(score == bar) & -(listed < a.k))
                marks &= shift_right(-1, max(i + 64 - count, 0))
                store(lane_scores, score)
                while marks:
                    lane = lowest_bit(marks)
                    store_as(
                        element, scores + listed * width, load(element, lane_scores + lane * width)
                    )
                    set_word(indices, listed, start + i + lane)
                    listed += 1
                    marks &= (marks - 1) & (above | -(listed < a.k))
        if listed > a.k + a.k // 2 + SPARE_CANDIDATES:
            prune(scores, indices, listed, a.k)
            return a.k
        return listed

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(TopK, arguments), load(Arrays, operands)
        scores_bytes = (a.capacity * width + 2 * VECTOR_BYTES) & -VECTOR_BYTES
        list_bytes = scores_bytes + 8 * a.capacity
        blocks = quotient(quotient(a.run.extent, a.parts), a.block) + 3
        scores = malloc(2 * list_bytes + blocks * (VECTOR_BYTES + 8))
        if not scores:
            return NO_MEMORY
        indices, spare, maxima = scores + scores_bytes, scores + list_bytes, scores + 2 * list_bytes
        lists = space, maxima, maxima + blocks * VECTOR_BYTES, scores, indices
        for number in range(first, end):
            part = locate_part(a, number)
            for row in range(part.rows):
                offset = part.source + row * a.lane.source + part.start * a.run.source
                # Too few reach the bar only if another thread changes x. All reach the floor.
                listed, highest_bar = 0, ~floor
                while listed < a.k:
                    listed = list_candidates(a, arrays.x, offset, part.length, highest_bar, lists)
                    highest_bar = floor
                best = sort(scores, indices, listed, spare, spare + scores_bytes)
                for rank in range(a.k):
                    emit(a, arrays, part, row, rank, word(best, rank))
        free(scores)
        return DONE

    return run
