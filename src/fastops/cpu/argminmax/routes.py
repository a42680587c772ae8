"""The routes of argmin and argmax."""

from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from fastops.cpu.argminmax import traversals
from fastops.cpu.argminmax.jobs import DELIVER, FINISH, MERGE, search_job, with_merge
from fastops.cpu.argminmax.traversals import COLUMN_BYTES, MAX_WINNERS, Traversal
from fastops.cpu.compiler.target import READ_AHEAD_BYTES, VECTOR_BYTES
from fastops.cpu.runtime.blocks import attachable
from fastops.cpu.runtime.launch import Inner, Job, Launch, inner
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.shared.elements import EACH_WIDTH, SCORE_FORMATS, STAGE, read_cost
from fastops.cpu.shared.tiles import WHOLE, Cut, Walk, walk
from fastops.plan.argminmax import ArgMinMaxPlan
from fastops.plan.base import BOOL, remember
from fastops.plan.ordering import Ordering, ordering
from fastops.plan.routes import Route, always, general, pays_if
from fastops.plan.window import Axis, Window, even_block, in_memory_order, padded, size

KERNELS = {way: Kernel(f"argminmax.{way}.{way}", SCORE_FORMATS) for way in traversals.WAYS}
_options: dict[object, traversals.Option] = {}


@lru_cache(len(KERNELS))
def _best(way: str, plan: ArgMinMaxPlan) -> Any:
    """A kernel's cheapest traversal, or None. It keeps to that for plans that are alike."""
    options, traversal = traversals.WAYS[way]
    search = plan.ordering, padded(plan.kept, 1), padded(plan.reduced, 1)
    known = _options.get((way, plan.likeness))
    if known is not None and (chosen := traversal(*search, *known)):
        return chosen
    offered = [(t.cost, t, one) for one in options(*search) if (t := traversal(*search, *one))]
    _, chosen, option = min(offered, key=itemgetter(0), default=(0, None, None))
    if plan.likeness:
        remember(_options, (way, plan.likeness), option)
    return chosen


def _job(way: str, plan: ArgMinMaxPlan, is_inner: bool = False) -> Job:
    kernel = KERNELS[way].address(plan.ordering.width, plan.ordering.floating)
    return search_job(plan, kernel, _best(way, plan), is_inner)


def _route(way: str) -> Route:
    return Route(
        f"argminmax.{way}",
        applies=lambda plan: not plan.mask and _best(way, plan) is not None,
        cost=lambda plan: _best(way, plan).cost * size(plan.kept) * size(plan.reduced),
        bind=lambda plan: with_merge(plan, _job(way, plan)),
        kernels=(KERNELS[way], STAGE, FINISH, MERGE, DELIVER),
    )


# With a mask, each tile is brought into scratch with a loser in every masked place, and one of the
# other kernels searches it there.
MASKED_BYTES = 64 << 10  # of a tile. One that fits the first cache is no faster.
LINE_BYTES = 1024  # at least, of each row of a tile of columns, so that memory streams
REPEATED_BYTES = 256  # of a line whose mask is spelled out, to be read in whole vectors
WOVEN_SLAB = 64  # elements of rows that are woven together, from which they make a tile

MASKED = Kernel("argminmax.masked.masked")
BLEND = Kernel("argminmax.masked.blend", EACH_WIDTH)


class Side(NamedTuple):
    extent: int
    source: int
    mask: int


class Masking(NamedTuple):
    kept: Walk  # through the mask, with the search's tiles
    reduced: Walk
    offset: int
    lane: Side  # the sides of a tile
    run: Side
    outer: Side  # the same in the order of memory, and joined if they chain
    line: Side
    ahead: Side  # offsets to prefetch
    repeats: int  # whether the lines are short, adjoin, and all have one mask
    blend: int
    hides: int
    loser: int
    loser_score: int
    masked_score: int  # of a masked place, in a search of the mask
    search: Inner  # of a tile in scratch
    search_mask: Inner  # for the first place that a tile's mask allows, where a loser has won


def _tile_search(plan: ArgMinMaxPlan, order: Ordering, lane: Axis, run: Axis, tie: int) -> Inner:
    """Its indices count along the run, in the order of x's memory."""
    kept, x_offset, result_offset = in_memory_order([lane])
    reduced, reduced_offset, index_offset = in_memory_order([run])
    offsets = x_offset, result_offset, reduced_offset, index_offset
    results = (plan.results[-1]._replace(shape=(lane.extent,)),)
    tile = ArgMinMaxPlan(
        plan.operator, ("x",), results, order, kept, reduced, (), *offsets, tie, True, None
    )
    way = min(filter(lambda way: _best(way, tile), KERNELS), key=lambda way: _best(way, tile).cost)
    return inner(_job(way, tile, is_inner=True))


def _side(window: Window) -> int:
    """The densest axis that is not short."""
    return max(range(len(window)), key=lambda i: (min(window[i].extent, VECTOR_BYTES), i))


def _masked(plan: ArgMinMaxPlan) -> Job | Launch:
    mask: Any = plan.mask
    order, width = plan.ordering, plan.ordering.width
    kept, reduced, mask_kept, mask_reduced = (
        padded(w, 1) for w in (plan.kept, plan.reduced, *mask[:2])
    )
    i, j = _side(kept), _side(reduced)
    slab = kept[-1].extent * reduced[j].extent
    if reduced[j].source == kept[-1].extent * kept[-1].source and slab >= WOVEN_SLAB:
        i = len(kept) - 1
    across, along = kept[i], reduced[j]
    by_rows = across.extent == 1 or (along.extent > 1 and along.source <= across.source)
    if by_rows:
        length = even_block(along.extent, MASKED_BYTES // width)
        count = even_block(across.extent, min(MASKED_BYTES // (length * width), MAX_WINNERS))
    else:
        most = min(max(MASKED_BYTES // along.extent, LINE_BYTES) // width, MAX_WINNERS)
        count = min(even_block(across.extent, most, VECTOR_BYTES), across.extent)
        length = even_block(along.extent, MASKED_BYTES // (count * width))
    lane, run = (
        Side(count, across.source, mask_kept[i].source),
        Side(length, along.source, mask_reduced[j].source),
    )
    outer, line = (lane, run) if by_rows else (run, lane)
    if outer[1:] == (line.extent * line.source, line.extent * line.mask):
        outer, line = Side(1, 0, 0), line._replace(extent=count * length)
    beside = count if length == along.extent and not by_rows and outer.extent > 1 else 0
    ahead = Side(0, beside * lane.source, beside * lane.mask)
    if not beside:
        lines = READ_AHEAD_BYTES // (line.extent * width) + 1
        far = outer.extent > 1
        ahead = (
            Side(0, lines * outer.source, lines * outer.mask)
            if far
            else Side(0, READ_AHEAD_BYTES, READ_AHEAD_BYTES // width)
        )

    cuts, tie = (Cut(i, count), Cut(j, length)), -plan.prefers_end(along)
    steps = (length * width, width) if by_rows else (width, count * width)
    dense = Axis(count, steps[0], 1), Axis(length, steps[1], 1)
    of_mask = Axis(count, lane.mask, 1), Axis(length, run.mask, 1)
    mask_order = ordering(plan.operator, BOOL, mask.hides, True)
    masking = Masking(
        walk(mask_kept, cuts[:1]),
        walk(mask_reduced, cuts[1:]),
        mask.offset,
        lane,
        run,
        outer,
        line,
        ahead,
        outer[1:] == (line.extent * width, 0)
        and line.source == width
        and line.extent * width <= REPEATED_BYTES
        and outer.extent * line.extent * width >= VECTOR_BYTES,
        BLEND.address(width),
        mask.hides,
        *order.loser(),
        mask_order.loser()[1],
        _tile_search(plan, order._replace(swapped=False), *dense, tie),
        _tile_search(plan, mask_order, *of_mask, tie),
    )
    chosen = Traversal(2 * read_cost(Axis(1, line.source, 0), order), *cuts, stages=True)
    job = search_job(plan, MASKED.address(), chosen)
    return with_merge(
        plan, job._replace(arguments=job.arguments._replace(masking=attachable(masking)))
    )


MASKED_PLANES = Kernel("argminmax.masked_planes.masked_planes", SCORE_FORMATS)
MAX_PLANES = 254  # that a lane of one byte can count, besides having no candidate


class PlaneMask(NamedTuple):
    kept: Walk  # through the mask, with the search's tiles
    offset: int
    run: int
    hides: int


def _has_masked_planes(plan: ArgMinMaxPlan) -> bool:
    if not (plan.mask and plan.kept and len(plan.reduced) == 1) or plan.ordering.swapped:
        return False
    lane, width = plan.kept[-1], plan.ordering.width
    dense = lane.source == width and plan.mask.kept[-1].source == 1
    return dense and lane.extent * width >= VECTOR_BYTES and plan.reduced[0].extent <= MAX_PLANES


def _masked_planes(plan: ArgMinMaxPlan) -> Job:
    mask: Any = plan.mask
    order, lane = plan.ordering, plan.kept[-1]
    cut = Cut(-1, even_block(lane.extent, min(COLUMN_BYTES // order.width, MAX_WINNERS), 64))
    chosen = Traversal(2 * read_cost(lane, order), cut, Cut(0, WHOLE), False, in_lanes=True)
    job = search_job(plan, MASKED_PLANES.address(order.width, order.floating), chosen)
    own = PlaneMask(walk(mask.kept, [cut]), mask.offset, mask.reduced[0].source, mask.hides)
    return job._replace(arguments=job.arguments._replace(masking=attachable(own)))


ROUTES = (
    *map(_route, KERNELS),
    Route(
        "argminmax.masked_planes",
        _has_masked_planes,
        pays_if(always),
        _masked_planes,
        (MASKED_PLANES,),
    ),
    Route("argminmax.masked", lambda plan: bool(plan.mask), general, _masked, (MASKED, BLEND)),
)
