"""The search of argmin and argmax whose vectors lie across the reduced run.

A tile keeps a running best for each of its lanes, which cover neighbouring results. Where those are
too few to fill vectors, each result gets several lanes, its folds, which are merged at the end.
What a view skips between them may be searched too and then ignored, which costs less than staging.
"""

from collections.abc import Callable
from typing import Any

from fastops.cpu.argminmax.jobs import Arrays, Search
from fastops.cpu.argminmax.lanes import RUNNING_BYTES
from fastops.cpu.argminmax.traversals import COLUMN_BYTES, TOGETHER
from fastops.cpu.argminmax.winners import FINISHING_BYTES, SEARCHING_BYTES, WINNERS_BYTES
from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    load,
    nth,
    prefetch,
    quotient,
    scratch,
    set_word,
    store,
    word,
)
from fastops.cpu.compiler.simd import (
    WORD_LANES,
    WORDS,
    maximum,
    minimum,
    resize,
    select,
    splat,
    vector,
)
from fastops.cpu.compiler.target import VECTOR_BYTES
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.scores import scorer, wins
from fastops.cpu.shared.walker import locate

STAGED_ROWS_BYTES = TOGETHER * COLUMN_BYTES


@helper
def _course(a: Search, rows: int) -> tuple[int, int, int, int]:
    """The steps over a segment, from its preferred end: their count, start, stride and limit.

    A step that would pass the limit moves back over rows already seen, which changes nothing.
    """
    step_rows = a.lanes.step_rows
    steps = quotient(rows - 1, step_rows) + 1
    if a.from_end:
        return steps, (steps - 1) * step_rows, -step_rows, rows - step_rows
    return steps, 0, step_rows, rows - step_rows


@helper
def _unfold(a: Search, results: int, scores: int, indices: int) -> None:
    """Bring each result's best fold to the front, over lanes that have been read."""
    for i in range(results):
        first = i * a.lanes.spacing
        best, best_index = word(scores, first), word(indices, first)
        # Broadcast results all share the first one's lanes, and its winner is already there.
        for fold in range(1, a.folds if first or not i else 1):
            lane = first + word(a.fold_offsets, 2 * fold)
            score, index = (
                word(scores, lane),
                word(indices, lane) + word(a.fold_offsets, 2 * fold + 1),
            )
            better = wins(score, index, best, best_index, a.tie)
            best, best_index = max(best, score), select(better, index, best_index)
        set_word(scores, i, best)
        set_word(indices, i, best_index)


def columns(width: int, floating: bool) -> Callable[..., int]:
    kind, narrow = vector(width), vector(width, WORD_LANES)
    scores_of = scorer(width, floating)
    floor = -(1 << (8 * width - 1))
    carve = carver(
        WINNERS_BYTES,
        WINNERS_BYTES,
        RUNNING_BYTES,
        STAGED_ROWS_BYTES,
        FINISHING_BYTES,
        within=SEARCHING_BYTES,
    )

    @helper
    def advance(
        a: Search, starts: Any, count: int, step: int, size: int, ahead: int, running: int
    ) -> None:
        """Takes the running bests through `count` more steps."""
        for c in range(0, size, VECTOR_BYTES):
            best = load(kind, running + c) if step else splat(kind, floor)
            found = load(kind, running + COLUMN_BYTES + c) if step else splat(kind, 0)
            for j in range(TOGETHER):
                if j < count:
                    prefetch(nth(starts, j) + c + ahead)
                    score = scores_of(load(kind, nth(starts, j) + c), a.ordering)
                    found = select(score > best, step + j, found)
                    best = maximum(best, score)
            store(running + c, best)
            store(running + COLUMN_BYTES + c, found)

    @helper
    def scan(
        a: Search, x: int, origin: int, rows: int, lanes: int, running: int, staged: int
    ) -> None:
        sources = scratch(64)
        size = (lanes * width + VECTOR_BYTES - 1) & -VECTOR_BYTES
        steps, first_row, stride, last_row = _course(a, rows)
        for step in range(0, steps, TOGETHER):
            for j in range(min(TOGETHER, steps - step)):
                row = min(first_row + (step + j) * stride, last_row)
                offset = origin + row * a.run.source
                set_word(sources, j, x + offset)
                if a.stages or offset + size > a.limit:
                    copy = staged + j * COLUMN_BYTES
                    call(a.stage, (copy, x + offset, lanes, a.lanes.stride, a.ordering.swapped))
                    set_word(sources, j, copy)
            starts = word(sources, 0), word(sources, 1), word(sources, 2), word(sources, 3)
            ahead = a.ahead * stride * a.run.source
            if step + TOGETHER >= steps:  # the next tile probably begins beside this one
                ahead = size - step * stride * a.run.source
            if step + TOGETHER <= steps:  # with a constant, its loop has no branch
                advance(a, starts, TOGETHER, step, size, ahead, running)
            else:
                advance(a, starts, steps - step, step, size, ahead, running)

    @helper
    def collect(
        a: Search,
        running: int,
        rows: int,
        lanes: int,
        origin: int,
        merges: bool,
        scores: int,
        indices: int,
    ) -> None:
        """Widen a segment's running bests to winners, whose indices count from `origin`."""
        _, first_row, stride, last_row = _course(a, rows)
        for i in range(0, lanes, WORD_LANES):
            score = resize(WORDS, load(narrow, running + i * width), True)
            index = resize(WORDS, load(narrow, running + COLUMN_BYTES + i * width), False)
            if stride != 1 or a.run.target != 1:
                index = minimum(index * stride + first_row, last_row) * a.run.target
            index += origin
            if merges:
                old_score, old_index = load(WORDS, scores + 8 * i), load(WORDS, indices + 8 * i)
                index = select(wins(score, index, old_score, old_index, a.tie), index, old_index)
                score = maximum(score, old_score)
            store(scores + 8 * i, score)
            store(indices + 8 * i, index)

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Search, arguments), load(Arrays, operands)
        scores, indices, running, staged, finishing = carve(space)
        for number in range(first, end):
            tile = locate(a.kept, quotient(number, a.parts))
            part, results = number % a.parts, tile.counts[0]
            start, lanes = part * a.part_segments, (results - 1) * a.lanes.spacing + a.lanes.extent
            delivered = 0
            for segment in range(start, min(start + a.part_segments, a.reduced.tiles)):
                piece = locate(a.reduced, segment)
                rows, origin = piece.counts[0], a.index_offset + piece.target
                offset = a.x_offset + tile.source + piece.source
                scan(a, arrays.x, offset, rows, lanes, running, staged)
                if a.deliver:
                    down = a.counts_down ^ a.from_end
                    delivered = call(
                        a.deliver, (arguments, operands, tile.target, results, running, down)
                    )
                if not delivered:
                    collect(a, running, rows, lanes, origin, segment > start, scores, indices)
            if delivered:
                continue
            if a.folds > 1 or a.lanes.spacing != 1:
                _unfold(a, results, scores, indices)
            winners = tile.source, tile.target, part, results, scores, indices
            failure = call(a.output.finish, (arguments, operands, finishing, *winners))
            if failure:
                return failure
        return DONE

    return run
