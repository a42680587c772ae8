"""Ordering scores (see `fastops.plan.ordering`) and the rule that picks between candidates."""

from functools import cache
from typing import Any

from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import load, prefetch
from fastops.cpu.compiler.simd import Vec, below, bits, maximum, minimum, select, vector
from fastops.cpu.compiler.target import LINE_BYTES, READ_AHEAD_BYTES, VECTOR_BYTES
from fastops.plan.ordering import Ordering


@helper
def _integer_scores(value: Vec, order: Ordering) -> Vec:
    return value ^ order.flip


@helper
def _biased_scores(value: Vec, order: Ordering) -> Vec:
    """Times are the only elements with a bias, and they have 8 bytes."""
    return (value + order.bias) ^ order.flip


@helper
def _float_scores(value: Vec, order: Ordering) -> Vec:
    magnitude = value & order.magnitude
    score = select(value < 0, (magnitude ^ -1) + 1, magnitude) ^ order.flip
    return select(magnitude > order.infinity, order.nan_score, score)


@helper
def _bool_scores(value: Vec, order: Ordering) -> Vec:
    """Bools are the only floats of one byte."""
    return select(value == 0, value ^ order.flip, order.nan_score)


@helper
def _unsigned_maximum(x: Vec, y: Vec) -> Vec:
    return select(below(x, y), y, x)


def scorer(width: int, floating: bool) -> Any:
    """`scores_of(value, ordering)` turns a vector of elements into scores."""
    if floating:
        return _float_scores if width > 1 else _bool_scores
    return _biased_scores if width == 8 else _integer_scores


@cache
def top_finder(width: int, floating: bool) -> Any:
    """`top_scores(start, last, ordering)`: the lane-wise highest score of a range of vectors.

    The vectors lie at `start`, `start + VECTOR_BYTES` and so on before `last`, and at `last`.
    """
    kind, scores_of = vector(width), scorer(width, floating)

    # Vectors come in pairs, so that a running maximum's latency does not set the pace.
    @helper
    def pair_at(address: int) -> tuple[Vec, Vec]:
        for line in range(0, 2 * VECTOR_BYTES, LINE_BYTES):
            prefetch(address + line + READ_AHEAD_BYTES)
        return load(kind, address), load(kind, address + VECTOR_BYTES)

    @helper
    def by_scores(start: int, last: int, order: Ordering) -> Vec:
        top = scores_of(load(kind, last), order)
        if start < last:
            top = maximum(top, scores_of(load(kind, max(last - VECTOR_BYTES, start)), order))
        for address in range(start, last - VECTOR_BYTES, 2 * VECTOR_BYTES):
            x, y = pair_at(address)
            top = maximum(top, maximum(scores_of(x, order), scores_of(y, order)))
        return top

    @helper
    def by_extremes(start: int, last: int, order: Ordering) -> Vec:
        """The best float, and a NaN if there is one, is among three extremes of the raw bits."""
        if last - start < 4 * VECTOR_BYTES:
            return by_scores(start, last, order)
        x, y = pair_at(last - VECTOR_BYTES)
        highest, lowest, highest_unsigned = maximum(x, y), minimum(x, y), _unsigned_maximum(x, y)
        for address in range(start, last - VECTOR_BYTES, 2 * VECTOR_BYTES):
            x, y = pair_at(address)
            highest, lowest = maximum(highest, maximum(x, y)), minimum(lowest, minimum(x, y))
            highest_unsigned = _unsigned_maximum(highest_unsigned, _unsigned_maximum(x, y))
        p, q, r = (
            scores_of(highest, order),
            scores_of(lowest, order),
            scores_of(highest_unsigned, order),
        )
        if order.nan_score < 0 and bits(minimum(p, r) == order.nan_score):
            return by_scores(start, last, order)  # a NaN that loses may hide the winner
        return maximum(p, maximum(q, r))

    return by_extremes if floating and width > 1 else by_scores


@helper
def wins(score: Vec, index: Vec, best_score: Vec, best_index: Vec, tie: int) -> Vec:
    """For scalars or vectors."""
    return (score > best_score) | ((score == best_score) & ((index ^ tie) < (best_index ^ tie)))
