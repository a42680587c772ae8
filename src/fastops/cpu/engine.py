"""Runs plans on the CPU."""

import logging
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from numpy import empty, zeros

from fastops.cpu.argminmax import routes as argminmax
from fastops.cpu.convert import routes as convert
from fastops.cpu.copy import routes as copy
from fastops.cpu.count import routes as count
from fastops.cpu.gather import routes as gather
from fastops.cpu.one_hot import routes as one_hot
from fastops.cpu.pooled import routes as pooled
from fastops.cpu.runtime import launch, pool, recycling, shortcut, store
from fastops.cpu.runtime.blocks import Block
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.runtime.shortcut import Pieces
from fastops.cpu.runtime.status import DONE, NO_MEMORY
from fastops.cpu.table import routes as table
from fastops.cpu.top_k import routes as top_k
from fastops.errors import BadDataError
from fastops.plan import routes
from fastops.plan.argminmax import ArgMinMaxPlan
from fastops.plan.base import CACHED_PLANS, DType, Plan, Shape
from fastops.plan.copy import ConvertPlan, CopyPlan
from fastops.plan.count import CountPlan
from fastops.plan.gather import FindPlan, GatherPlan
from fastops.plan.one_hot import OneHotPlan
from fastops.plan.pooled import PooledPlan
from fastops.plan.table import BuildPlan, ChangePlan
from fastops.plan.text import TextPlan
from fastops.plan.top_k import TopKPlan
from fastops.system import cores

if TYPE_CHECKING:
    import fastops.cpu.catalog  # noqa: F401

log = logging.getLogger("fastops")

ROUTES: dict[type[Plan], routes.Routes] = {
    ArgMinMaxPlan: argminmax.ROUTES,
    ConvertPlan: convert.ROUTES,
    CopyPlan: copy.ROUTES,
    CountPlan: count.ROUTES,
    GatherPlan: gather.ROUTES,
    OneHotPlan: one_hot.ROUTES,
    PooledPlan: pooled.ROUTES,
    BuildPlan: table.BUILD_ROUTES,
    FindPlan: gather.FIND_ROUTES,
    ChangePlan: table.CHANGE_ROUTES,
    TextPlan: table.TEXT_ROUTES,
    TopKPlan: top_k.ROUTES,
}


def kernels() -> list[Kernel]:
    runtime = launch.LAUNCH, *shortcut.KERNELS, *pool.KERNELS, *recycling.KERNELS
    routed = [kernel for own in ROUTES.values() for route in own for kernel in route.kernels]
    return list({k.name: k for k in (*runtime, *routed)}.values())


def cache_all() -> Iterator[tuple[int, int]]:
    """Load and save every variant, and yield how many are done of how many."""
    variants = [(kernel, variant) for kernel in kernels() for variant in kernel.variants]
    for done, (kernel, variant) in enumerate(variants, 1):
        kernel.save(*variant)
        yield done, len(variants)


def cache_folders() -> list[str]:
    return list(map(str, store.FOLDERS))


_route_for = routes.Chooser(ROUTES)


def route_of(plan: Plan) -> str:
    return _route_for(plan).name if plan.has_work else "none"


@lru_cache(CACHED_PLANS)
def _launch_for(plan: Plan) -> launch.Launch:
    if not plan.has_work:
        return lambda *arrays: DONE
    return launch.bind(_route_for(plan).bind(plan), plan.operands)


def forget_launches() -> None:
    _launch_for.cache_clear()
    _route_for.forget()


cores.on_change.append(forget_launches)


def _block_for(plan: Plan, reach: int = 1) -> Block | None:
    """None if results `reach` times as large need more than a shortcut does."""
    ordinary = reach * plan.total_bytes < recycling.FRESH_BYTES
    return launch.block_of(_launch_for(plan)) if ordinary else None


def shortcut_for(plan: Plan, scalars: bool) -> Callable[..., Any] | None:
    block = _block_for(plan)
    return None if block is None else shortcut.shortcut(plan, block, scalars)


def with_pieces(
    known: Pieces | None, plan: Plan, step: int, resized: Callable[[int], Plan]
) -> Pieces | None:
    """A shortcut for this plan's class that serves its length. `step` is the first input's."""
    length = plan.results[0].shape[0]
    if known is None:
        steps = [step, *plan.input_steps, *(r.nbytes // length for r in plan.results)]
        known = Pieces(plan, steps)
    for bit in reversed(range(length.bit_length())):
        if length >> bit & 1 and bit not in known.blocks:
            if (block := _block_for(resized(1 << bit), reach=2)) is None:
                return None
            known.add(bit, block)
    return known


def new_array(shape: Shape, dtype: DType) -> Any:
    return recycling.allocate(empty, shape, dtype)


def run(
    plan: Plan, inputs: tuple[Any, ...], outs: list[Any] | None = None, dtype: DType | None = None
) -> list[Any]:
    """Fill `outs`, and a new array for each that is None. `dtype` is the first one's, if given."""
    large = plan.total_bytes >= recycling.FRESH_BYTES
    if large and not outs and type(plan) is OneHotPlan and one_hot.prefers_zeros(plan):
        plan = plan.on_zeros
    if log.isEnabledFor(logging.DEBUG):
        log.debug("%s takes the route %s on the CPU", plan.operator, route_of(plan))
    results: list[Any] = []
    for _, shape, planned, zeroed in plan.results:
        make = zeros if zeroed else empty
        if results or dtype is None:
            dtype = planned
        if outs and outs[len(results)] is not None:
            results.append(outs[len(results)])
        else:
            results.append(recycling.allocate(make, shape, dtype) if large else make(shape, dtype))
    if failure := _launch_for(plan)(*inputs, *results):
        if failure == NO_MEMORY:
            raise MemoryError(f"{plan.operator}: no memory is left for scratch")
        raise BadDataError
    return results
