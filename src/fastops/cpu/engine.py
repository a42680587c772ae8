"""Runs plans on the CPU."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from numpy import empty, zeros

from fastops.cpu.argminmax import routes as argminmax
from fastops.cpu.copy import routes as copy
from fastops.cpu.gather import routes as gather
from fastops.cpu.one_hot import routes as one_hot
from fastops.cpu.pooled import routes as pooled
from fastops.cpu.runtime import launch, recycling, store, team
from fastops.cpu.runtime.library import Kernel
from fastops.cpu.runtime.status import DONE, NO_MEMORY
from fastops.cpu.table import routes as table
from fastops.cpu.top_k import routes as top_k
from fastops.errors import BadDataError
from fastops.plan import routes
from fastops.plan.argminmax import ArgMinMaxPlan
from fastops.plan.base import CACHED_PLANS, DType, Plan
from fastops.plan.copy import CopyPlan
from fastops.plan.gather import FindPlan, GatherPlan
from fastops.plan.one_hot import OneHotPlan
from fastops.plan.pooled import PooledPlan
from fastops.plan.table import BuildPlan
from fastops.plan.text import TextPlan
from fastops.plan.top_k import TopKPlan
from fastops.system import cores

if TYPE_CHECKING:
    import fastops.cpu.catalog  # noqa: F401

ROUTES: dict[type[Plan], routes.Routes] = {
    ArgMinMaxPlan: argminmax.ROUTES,
    CopyPlan: copy.ROUTES,
    GatherPlan: gather.ROUTES,
    OneHotPlan: one_hot.ROUTES,
    PooledPlan: pooled.ROUTES,
    BuildPlan: table.BUILD_ROUTES,
    FindPlan: table.FIND_ROUTES,
    TextPlan: table.TEXT_ROUTES,
    TopKPlan: top_k.ROUTES,
}


def kernels() -> list[Kernel]:
    routed = [kernel for own in ROUTES.values() for route in own for kernel in route.kernels]
    return list(
        {k.name: k for k in (launch.ENTRY, team.DRIVER, *recycling.KERNELS, *routed)}.values()
    )


def cache_all() -> Iterator[tuple[int, int]]:
    """Load and save every variant, and yield how many are done of how many."""
    variants = [(kernel, variant) for kernel in kernels() for variant in kernel.variants]
    team.driver()
    for done, (kernel, variant) in enumerate(variants, 1):
        kernel.save(*variant)
        yield done, len(variants)


def cache_folders() -> list[str]:
    return list(map(str, store.FOLDERS))


def route_of(plan: Plan) -> str:
    return routes.choose(ROUTES[type(plan)], plan).name if plan.has_work else "none"


@lru_cache(CACHED_PLANS)
def _launch_for(plan: Plan) -> launch.Launch:
    if not plan.has_work:
        return lambda *arrays: DONE
    return launch.bind(routes.choose(ROUTES[type(plan)], plan).bind(plan), plan.operands)


forget_launches = _launch_for.cache_clear
cores.on_change.append(forget_launches)


def run(
    plan: Plan, inputs: tuple[Any, ...], outs: list[Any] | None = None, dtype: DType | None = None
) -> list[Any]:
    """Fill `outs`, and a new array for each that is None. `dtype` is the first one's, if given."""
    large = plan.largest_bytes >= recycling.FRESH_BYTES
    if large and not outs and type(plan) is OneHotPlan and one_hot.prefers_zeros(plan):
        plan = plan.on_zeros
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
