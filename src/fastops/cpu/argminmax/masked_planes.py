"""The search with a mask down a stack of planes, which needs no copy of them.

A tile keeps running bests as `columns` does. A lane's step is -1 until it has had a candidate.
"""

from collections.abc import Callable

from fastops.cpu.argminmax.jobs import Arrays, Search
from fastops.cpu.argminmax.lanes import RUNNING_BYTES
from fastops.cpu.argminmax.routes import PlaneMask
from fastops.cpu.argminmax.traversals import COLUMN_BYTES, TOGETHER
from fastops.cpu.argminmax.winners import FINISHING_BYTES, WINNERS_BYTES
from fastops.cpu.compiler.internals import helper
from fastops.cpu.compiler.intrinsics import call, load, prefetch, store
from fastops.cpu.compiler.simd import WORD_LANES, WORDS, below, resize, select, splat, vector
from fastops.cpu.compiler.workspace import carver
from fastops.cpu.runtime.status import DONE
from fastops.cpu.shared.scores import scorer
from fastops.cpu.shared.walker import locate

_carve = carver(WINNERS_BYTES, WINNERS_BYTES, RUNNING_BYTES, FINISHING_BYTES)


def masked_planes(width: int, floating: bool) -> Callable[..., int]:
    kind, narrow, scores_of = vector(width), vector(width, WORD_LANES), scorer(width, floating)
    lanes, flags = kind.lanes, vector(1, kind.lanes)

    @helper
    def scan(a: Search, m: PlaneMask, x: int, where: int, count: int, running: int) -> None:
        steps, stride, mask_stride = a.run.extent, a.run.source, m.run
        if a.from_end:
            x, where = x + (steps - 1) * stride, where + (steps - 1) * mask_stride
            stride, mask_stride = -stride, -mask_stride
        for step in range(0, steps, TOGETHER):
            # The next planes, or the tile beside this one.
            planes, beside = (TOGETHER, 0) if step + TOGETHER < steps else (-step, count)
            ahead, mask_ahead = planes * stride + beside * width, planes * mask_stride + beside
            for start in range(0, count, lanes):
                i = min(start, count - lanes)  # meeting a plane twice changes nothing
                at = running + i * width
                best = load(kind, at) if step else splat(kind, 0)
                found = load(kind, at + COLUMN_BYTES) if step else splat(kind, -1)
                for j in range(TOGETHER):
                    if step + j < steps:
                        source = x + (step + j) * stride + i * width
                        mask = where + (step + j) * mask_stride + i
                        prefetch(source + ahead)
                        prefetch(mask + mask_ahead)
                        score = scores_of(load(kind, source), a.ordering)
                        flag = resize(kind, load(flags, mask), False)
                        allowed = select(below(flag, 1), flag, 1) != m.hides
                        wins = allowed & ((score > best) | (found == -1))
                        best, found = select(wins, score, best), select(wins, step + j, found)
                store(at, best)
                store(at + COLUMN_BYTES, found)

    @helper
    def collect(a: Search, running: int, count: int, down: int, scores: int, indices: int) -> None:
        for i in range(0, count, WORD_LANES):
            found = load(narrow, running + COLUMN_BYTES + i * width)
            index = resize(WORDS, found, False)
            index = splat(WORDS, a.run.extent - 1) - index if down else index
            store(scores + 8 * i, resize(WORDS, load(narrow, running + i * width), True))
            store(indices + 8 * i, select(found == -1, a.output.nobody, index))

    def run(arguments: int, operands: int, space: int, first: int, end: int) -> int:
        a, arrays = load(Search, arguments), load(Arrays, operands)
        m, down = load(PlaneMask, a.masking), a.counts_down ^ a.from_end
        scores, indices, running, finishing = _carve(space)
        for number in range(first, end):
            tile, where = locate(a.kept, number), locate(m.kept, number).source + m.offset
            back = max(lanes - tile.counts[0], 0)  # a short last tile moves back
            source, count = tile.source - back * width, tile.counts[0] + back
            scan(a, m, arrays.x + a.x_offset + source, arrays.where + where - back, count, running)
            delivery = arguments, operands, tile.target, count, running, down
            if a.deliver and not back and call(a.deliver, delivery):
                continue
            collect(a, running, count, down, scores, indices)
            own = tile.source, tile.target, 0, count - back, scores + 8 * back, indices + 8 * back
            failure = call(a.output.finish, (arguments, operands, finishing, *own))
            if failure:
                return failure
        return DONE

    return run
