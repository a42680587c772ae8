"""Selects among, and sorts, candidates that are listed in index order.

A list is two parallel arrays: scores of one width, and int64 indices. Both have room for a vector
beyond their ends. Every step is stable, so equal scores stay in index order.
"""

from functools import cache
from typing import Any

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    count_bits,
    load,
    scratch,
    set_word,
    store,
    store_as,
    word,
)
from fastops.cpu.compiler.simd import (
    SIGNED,
    Vec,
    bits,
    highest_lane,
    lane_numbers,
    maximum,
    minimum,
    select,
    splat,
    vector,
)
from fastops.cpu.compiler.target import VECTOR_BYTES

# Up to this many vectors of scores, counting each score's betters beats a radix sort.
COUNTED_VECTORS = 12
DIGITS_BYTES = 8 * 256


@cache
def threshold_finder(width: int) -> Any:
    """`threshold(scores, count, k, slack)` gives a score that at least k scores reach.

    It is the k-th highest, or one that at most `k + slack` reach.
    """
    kind, element = vector(width), SIGNED[width]

    @helper
    def threshold(scores: int, count: int, k: int, slack: int) -> int:
        end = scores + count * width
        store(end, splat(kind, load(element, scores)))
        lowest = highest = load(kind, scores)
        for address in range(scores, end, VECTOR_BYTES):
            lowest, highest = (
                minimum(lowest, load(kind, address)),
                maximum(highest, load(kind, address)),
            )
        low, high = ~highest_lane(lowest ^ -1), highest_lane(highest)
        store(end, splat(kind, low))  # below every score that is tried
        while low < high:
            middle, reached = (low | high) - ((low ^ high) >> 1), 0  # rounds up, never overflows
            for address in range(scores, end, VECTOR_BYTES):
                reached += count_bits(bits(load(kind, address) >= middle))
            low, high = select(reached >= k, middle, low), select(reached >= k, high, middle - 1)
            if (reached >= k) & (reached <= k + slack):
                break
        return low

    return threshold


@cache
def lane_ranker(width: int) -> Any:
    """`kth_lane(scores, k)` gives the k-th highest score of one vector, without a branch."""
    kind, element = vector(width), SIGNED[width]

    @helper
    def kth_lane(scores: Vec, k: int) -> int:
        stored, reached = scratch(VECTOR_BYTES), splat(kind, 0)
        store(stored, scores)
        for lane in range(VECTOR_BYTES // width):
            reached = select(scores > load(element, stored + lane * width), reached, reached + 1)
        return highest_lane(select(reached >= k, scores, -(1 << (8 * width - 1))))

    return kth_lane


@cache
def pruner(width: int) -> Any:
    """`prune(scores, indices, count, k)` keeps the best k, and gives their lowest score."""
    element, threshold = SIGNED[width], threshold_finder(width)

    @helper
    def prune(scores: int, indices: int, count: int, k: int) -> int:
        bar, equals, kept = threshold(scores, count, k, -1), k, 0
        for i in range(count):
            equals -= load(element, scores + i * width) > bar
        for i in range(count):
            score = load(element, scores + i * width)
            store_as(element, scores + kept * width, score)
            set_word(indices, kept, word(indices, i))
            kept += (score > bar) | ((score == bar) & (equals > 0))
            equals -= score == bar
        return bar

    return prune


@cache
def sorter(width: int) -> Any:
    """`sort(scores, indices, count, spare_scores, spare_indices)` gives the indices, best first."""
    kind, element = vector(width), SIGNED[width]
    lanes, top = kind.lanes, (1 << (8 * width - 1)) - 1

    @helper
    def by_counting(scores: int, indices: int, count: int, ordered: int) -> None:
        store(scores + count * width, splat(kind, ~top))
        for i in range(count):
            score, rank = load(element, scores + i * width), 0
            for j in range(0, count, lanes):
                others, earlier = load(kind, scores + j * width), max(min(i - j, lanes), 0)
                rank += count_bits(
                    bits((others > score) | ((others == score) & (lane_numbers(kind) < earlier)))
                )
            set_word(ordered, rank, word(indices, i))

    @helper
    def sort(scores: int, indices: int, count: int, spare_scores: int, spare_indices: int) -> int:
        if count * width <= COUNTED_VECTORS * VECTOR_BYTES and count <= 256:
            by_counting(scores, indices, count, spare_indices)
            return spare_indices
        places = scratch(DIGITS_BYTES)
        for shift in range(0, 8 * width, 8):
            for digit in range(256):
                set_word(places, digit, 0)
            for i in range(count):
                digit = (load(element, scores + i * width) ^ top) >> shift & 255
                set_word(places, digit, word(places, digit) + 1)
            if word(places, (load(element, scores) ^ top) >> shift & 255) == count:
                continue
            place = 0
            for digit in range(256):
                place += word(places, digit)
                set_word(places, digit, place - word(places, digit))
            for i in range(count):
                score = load(element, scores + i * width)
                digit = (score ^ top) >> shift & 255
                place = word(places, digit)
                set_word(places, digit, place + 1)
                store_as(element, spare_scores + place * width, score)
                set_word(spare_indices, place, word(indices, i))
            scores, indices, spare_scores, spare_indices = (
                spare_scores,
                spare_indices,
                scores,
                indices,
            )
        return indices

    return sort
