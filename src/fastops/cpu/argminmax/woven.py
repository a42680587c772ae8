"""The search of argmin and argmax over an axis that comes just before a short one.

The few rows are woven together. A step covers whole positions, which keeps each lane with one of
them, and a lane's best stays in a register until the rows end.
"""

from collections.abc import Callable

from numba import int8

from fastops.cpu.argminmax.jobs import Arrays, Search
from fastops.cpu.argminmax.winners import FINISHING_BYTES, SEARCHING_BYTES, WINNERS_BYTES
from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import (
    call,
    highest_bit,
    load,
    lowest_bit,
    prefetch,
    quotient,
    scratch,
    set_word,
    store_as,
)
from fastops.cpu.compiler.simd import (
    SIGNED,
    Vec,
    bits,
    highest_lane,
    maximum,
    select,
    splat,
    vector,
)
from fastops.cpu.compiler.target import READ_AHEAD_BYTES, VECTOR_BYTES
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.memory import copy_short
from fastops.cpu.shared.scores import scorer
from fastops.cpu.shared.walker import locate

_carve = carver(WINNERS_BYTES, WINNERS_BYTES, FINISHING_BYTES, within=SEARCHING_BYTES)


def woven(width: int, floating: bool) -> Callable[..., int]:
    kind, element, scores_of = vector(width), SIGNED[width], scorer(width, floating)
    floor = -(1 << (8 * width - 1))

    @helper
    def scan(a: Search, row: int, last: int, steps: int, spare: int) -> tuple[Vec, Vec]:
        """Each lane's best, and a mark of its step. Marks fall, so the highest came first."""
        step = a.lanes.step_rows * a.run.source
        high = row + last * a.run.source
        address, start, final = row, row, spare or high
        if a.from_end:
            address, start, final, step = high, final, row, -step
        best = scores_of(load(kind, start), a.ordering)
        mark = marks = splat(kind, ~floor)
        for _ in range(steps - 2):
            address, mark = address + step, mark - 1
            prefetch(address + READ_AHEAD_BYTES)
            score = scores_of(load(kind, address), a.ordering)
            best, marks = maximum(best, score), select(score > best, mark, marks)
        prefetch(row + READ_AHEAD_BYTES)
        prefetch(high + READ_AHEAD_BYTES)
        score = scores_of(load(kind, final), a.ordering)
        return maximum(best, score), select(score > best, mark - 1, marks)

    @helper
    def winner(a: Search, best: Vec, marks: Vec, own: Vec, last: int) -> tuple[int, int, int]:
        """Among some lanes: the score, the position of its step, and its lane."""
        score = highest_lane(select(own, best, floor))
        tied = own & (best == score)
        mark = highest_lane(select(tied, marks, floor))
        found = bits(tied & (marks == mark))
        passed = min((~floor - mark) * a.lanes.step_rows, last)  # a last step moves back
        if a.from_end:
            return score, last - passed, highest_bit(found)
        return score, passed, lowest_bit(found)

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Search, arguments), load(Arrays, operands)
        scores, indices, finishing = _carve(space)
        few, positions = a.woven, a.lanes.step_rows
        owners, places, spare = scratch(VECTOR_BYTES), scratch(VECTOR_BYTES), scratch(VECTOR_BYTES)
        for lane in range(VECTOR_BYTES // width):
            place = quotient(lane, few.extent)
            owner = lane - place * few.extent if place < positions else -1
            store_as(element, owners + lane * width, owner)
            store_as(int8, places + lane, place)
        last = a.run.extent - positions
        steps = quotient(a.run.extent - 1, positions) + 1
        for number in range(first, end):
            tile = locate(a.kept, number)
            rows = tile.counts[0]
            for i in range(rows):
                offset = a.x_offset + tile.source + i * a.output.lane.source
                high = offset + last * a.run.source
                overruns = high + VECTOR_BYTES > a.limit
                if overruns:
                    copy_short(spare, arrays.x + high, a.limit - high)
                best, marks = scan(a, arrays.x + offset, last, steps, spare if overruns else 0)
                for j in range(few.extent):
                    score, passed, lane = winner(a, best, marks, load(kind, owners) == j, last)
                    position = passed + load(int8, places + lane)
                    set_word(scores, j * rows + i, score)
                    set_word(indices, j * rows + i, a.index_offset + position * a.run.target)
            # From the last, since finishing may write a whole vector over the winners that follow.
            for j in range(few.extent - 1, -1, -1):
                own = tile.source + j * few.source, tile.target + j * few.target, 0, rows
                winners = scores + 8 * j * rows, indices + 8 * j * rows
                failure = call(a.output.finish, (arguments, operands, finishing, *own, *winners))
                if failure:
                    return failure
        return DONE

    return run
